"""IP networks and URLs."""

import contextlib
import ipaddress
from urllib import parse

SOURCE = ("ipaddress", "urllib")


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        parts = parse.urlparse(data.decode("utf-8", "replace"))
        parse.parse_qs(parts.query)
        ipaddress.ip_network(f"{parts.hostname}{parts.path}")
