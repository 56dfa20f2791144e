"""DNS messages (binary)."""

import contextlib

import dns.message

SOURCE = ("dns",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        dns.message.from_wire(data)
