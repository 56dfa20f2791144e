"""Markdown, rendered as HTML."""

import contextlib

import mistune

SOURCE = ("mistune",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        mistune.html(data.decode("utf-8", "replace"))
