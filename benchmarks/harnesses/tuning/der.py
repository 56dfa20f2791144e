"""ASN.1 values, read by asn1crypto (binary)."""

import contextlib

from asn1crypto import core

SOURCE = ("asn1crypto",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        str(core.load(data).native)
