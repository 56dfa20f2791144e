"""Source files as they are shown to the user."""

import contextlib
import linecache
import os
from functools import lru_cache
from pathlib import Path


def source_lines(file: str) -> list[str]:
    with contextlib.suppress(OSError, SyntaxError, ValueError):
        if file.endswith(".py"):
            return linecache.getlines(file)
        return _c_lines(file, Path(file).stat().st_mtime_ns)
    return []


@lru_cache(maxsize=64)
def _c_lines(file: str, version: int) -> list[str]:
    return Path(file).read_text("utf-8-sig", "replace").removesuffix("\n").split("\n")


def source_line(file: str, line: int) -> str:
    return "".join(source_lines(file)[line - 1 : line])


def short_path(path: str) -> str:
    """Relative, for a file under the working folder."""
    relative = os.path.relpath(path)
    return path if relative.startswith("..") else relative
