"""An input as the stream of numbers and bytes that a generated driver reads."""

import struct

from gexplore.inputs.values import Value

NULL = -1  # in the place of a count


def encode(value: Value) -> bytes:
    kind = type(value)
    if kind is float:
        return struct.pack("d", value)
    if kind is bytes:
        return struct.pack(f"q{len(value)}s", len(value), value)
    if kind is tuple:
        return b"".join([struct.pack("q", len(value) - 1), *map(encode, value[1:])])
    return struct.pack("Q", (NULL if value is None else value) % (1 << 64))
