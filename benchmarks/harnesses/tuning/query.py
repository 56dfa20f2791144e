"""JMESPath expressions."""

import contextlib

import jmespath

SOURCE = ("jmespath",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        jmespath.search(data.decode("utf-8", "replace"), {"a": [1, {"b": "c"}]})
