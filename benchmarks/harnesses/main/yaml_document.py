"""YAML, by the pure-Python safe loader."""

import contextlib

from yaml import safe_load

SOURCE = ("yaml",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        safe_load(data.decode("utf-8", "replace"))
