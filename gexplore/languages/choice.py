"""Tell a target's language from its name."""

import os
from collections.abc import Sequence
from pathlib import Path

from gexplore.languages.python.program import PythonProgram
from gexplore.languages.seam import BuildOptions, Program


def open_program(
    targets: Sequence[str],
    sources: Sequence[str] = (),
    python: str | os.PathLike[str] | None = None,
    build: BuildOptions = BuildOptions(),
    harness: bool = False,
) -> Program:
    if not any(is_c(Path(target.partition("::")[0])) for target in targets):
        return PythonProgram(targets, sources, python)
    from gexplore.languages.c.program import CProgram  # its libraries are slow to import

    return CProgram(targets, sources, build, harness)


def is_c(path: Path) -> bool:
    if path.is_dir():
        return not any(path.rglob("*.py")) and any(path.rglob("*.c"))
    return path.suffix in (".c", ".h")
