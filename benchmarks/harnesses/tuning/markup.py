"""HTML."""

import contextlib
from html import parser

SOURCE = ("html",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        reader = parser.HTMLParser()
        reader.feed(data.decode("utf-8", "replace"))
        reader.close()
