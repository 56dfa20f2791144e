"""TOML documents."""

import contextlib
from tomllib import loads

SOURCE = ("tomllib",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        loads(data.decode("utf-8", "replace"))
