"""PEP 508 requirements."""

import contextlib

from packaging import requirements

SOURCE = ("packaging",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        requirements.Requirement(data.decode("utf-8", "replace"))
