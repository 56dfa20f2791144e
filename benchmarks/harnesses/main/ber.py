"""ASN.1 BER with no schema (binary)."""

import contextlib

import pyasn1.codec.ber.decoder

SOURCE = ("pyasn1",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        pyasn1.codec.ber.decoder.decode(data)
