"""MessagePack, by the pure-Python unpacker (binary)."""

import contextlib

from msgpack import fallback

SOURCE = ("msgpack",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        fallback.unpackb(data, strict_map_key=False)
