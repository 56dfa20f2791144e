"""Free-form dates."""

import contextlib
from datetime import datetime

from dateutil import parser

SOURCE = ("dateutil",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        parser.parse(data.decode("utf-8", "replace"), default=datetime(2020, 1, 31))
