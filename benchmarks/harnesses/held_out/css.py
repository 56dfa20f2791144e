"""CSS style sheets."""

import contextlib

import tinycss2

SOURCE = ("tinycss2",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        for rule in tinycss2.parse_stylesheet(data.decode("utf-8", "replace")):
            tinycss2.parse_blocks_contents(getattr(rule, "content", None) or [])
