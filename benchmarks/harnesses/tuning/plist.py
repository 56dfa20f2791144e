"""Property lists (binary)."""

import contextlib
import plistlib

SOURCE = ("plistlib",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        plistlib.loads(data)
