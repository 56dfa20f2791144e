"""C translation units."""

import contextlib

import pycparser

SOURCE = ("pycparser",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        pycparser.CParser().parse(data.decode("utf-8", "replace"))
