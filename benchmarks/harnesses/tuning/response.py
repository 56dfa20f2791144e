"""HTTP responses, read from memory."""

import contextlib
import io
from http import client
from types import SimpleNamespace

SOURCE = ("http", "email")


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        reply = client.HTTPResponse(SimpleNamespace(makefile=lambda mode: io.BytesIO(data)))
        reply.begin()
        reply.read(256)
