"""E-mail address lists."""

import contextlib
from email import _header_value_parser

SOURCE = ("email",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        _header_value_parser.get_address_list(data.decode("utf-8", "replace"))
