"""Internationalised domain names."""

import contextlib

from idna import core, uts46data  # noqa: F401  (or the first call would import it)

SOURCE = ("idna",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        core.encode(data.decode("utf-8", "replace"), uts46=True)
