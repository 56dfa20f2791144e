"""From gcov's counts to the figure and the files that users know."""

import json
import shutil
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from gexplore.base.files import write_output
from gexplore.base.scratch import Scratch
from gexplore.languages.c.program import CProgram
from gexplore.languages.c.toolchain import run


def summarise(
    counting: CProgram,
    counts: Mapping[str, bytes],  # by the name of the file that gcov keeps them in
    measured: Iterable[str],
    xml: Path | None,
    lcov: Path | None,
) -> tuple[int, int]:
    """The branches that are covered, and how many there are."""
    with Scratch() as scratch:
        folder = Path(shutil.copytree(counting.build, scratch / "build"))
        for name, content in counts.items():
            (folder / Path(name).name).write_bytes(content)
        tool = "llvm-cov gcov" if counting.toolchain.is_clang else "gcov"
        command = [sys.executable, "-m", "gcovr", "--root", counting.project]
        command += ["--gcov-executable", tool, *(f"--filter={_exactly(path)}" for path in measured)]
        command += ["--gcov-ignore-errors=all", "--gcov-ignore-parse-errors=all"]
        command += ["--merge-mode-functions=separate", f"--gcov-object-directory={folder}"]
        command += [f"--{kind}={folder / kind}" for kind in ("json-summary", "cobertura", "lcov")]
        run([*command, folder], f"measure coverage with {tool}", folder)
        for kind, path in {"cobertura": xml, "lcov": lcov}.items():
            if path:
                write_output(path, (folder / kind).read_bytes())
        totals = json.loads((folder / "json-summary").read_bytes())
    return totals["branch_covered"], totals["branch_total"]


def _exactly(path: str) -> str:
    """As a pattern with no backslash, which gcovr would take for a Windows path's."""
    return "".join(c if c.isalnum() or c in "/_- " else "." for c in path) + "$"
