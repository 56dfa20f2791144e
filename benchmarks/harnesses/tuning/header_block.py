"""HPACK header blocks (binary)."""

import contextlib

import hpack

SOURCE = ("hpack",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        hpack.Decoder().decode(data)
