"""An HTTP/1.1 request, as a server reads it."""

import contextlib

import h11

SOURCE = ("h11",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        server = h11.Connection(our_role=h11.SERVER)
        for chunk in (data, b""):
            server.receive_data(chunk)
        for event in iter(server.next_event, h11.NEED_DATA):
            if event is h11.PAUSED or type(event) is h11.ConnectionClosed:
                return
