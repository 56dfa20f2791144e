"""Jinja templates."""

import contextlib

import jinja2

ENVIRONMENT = jinja2.Environment()

SOURCE = ("jinja2",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        ENVIRONMENT.parse(data.decode("utf-8", "replace"))
