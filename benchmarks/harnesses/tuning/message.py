"""MIME messages."""

import contextlib
import email

SOURCE = ("email",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        for part in email.message_from_bytes(data).walk():
            part.get_filename()
            part.get_payload(decode=True)
