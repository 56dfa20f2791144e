"""Pickle opcodes, disassembled and never run (binary)."""

import contextlib
import io
import pickletools

SOURCE = ("pickletools",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        pickletools.dis(io.BytesIO(data), io.StringIO())
