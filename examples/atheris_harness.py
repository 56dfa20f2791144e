"""A harness written for Atheris. gexplore runs it as it is, with or without Atheris installed."""

import contextlib
import sys

import atheris

with atheris.instrument_imports():
    import tomllib


def TestOneInput(data: bytes) -> None:
    text = atheris.FuzzedDataProvider(data).ConsumeUnicodeNoSurrogates(atheris.ALL_REMAINING)
    with contextlib.suppress(tomllib.TOMLDecodeError):
        tomllib.loads(text)


if __name__ == "__main__":
    atheris.Setup(sys.argv, TestOneInput)
    atheris.Fuzz()
