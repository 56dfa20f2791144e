"""INI files, with interpolation."""

import configparser
import contextlib

SOURCE = ("configparser",)


def target(data: bytes) -> None:
    with contextlib.suppress(Exception):
        parser = configparser.ConfigParser()
        parser.read_string(data.decode("utf-8", "replace"))
        for section in parser.values():
            dict(section)
