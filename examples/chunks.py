"""A binary format with a magic number, length prefixes and a trailer. It has one bug."""

import struct


def read_chunks(data: bytes) -> dict[bytes, bytes]:
    if not data.startswith(b"\x89CHK") or not data.endswith(b"END."):
        raise ValueError("not a chunk file")
    chunks, at = {}, 4
    while at + 6 <= len(data) - 4:
        name, size = struct.unpack_from(">4sH", data, at)
        body = data[at + 6 : at + 6 + size]
        if name == b"PLTE" and size == 3:
            chunks[b"background"] = bytes([body[2], body[1], body[3]])
        chunks[name] = body
        at += 6 + size
    return chunks
