"""SQL statements."""

import contextlib

from sqlparse import parse

SOURCE = ("sqlparse",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        parse(data.decode("utf-8", "replace"))
