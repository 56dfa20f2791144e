"""Replay a C target under gcov, so that the figure and the files are the ones that users know."""

import json
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gexplore.engine.files import write_output
from gexplore.engine.pool import Limits, Pool
from gexplore.engine.replay import Replay
from gexplore.engine.results import Figure
from gexplore.engine.scratch import Scratch
from gexplore.inputs.values import Input
from gexplore.languages.c.program import CProgram
from gexplore.languages.c.toolchain import run
from gexplore.worker.protocol import ARCS, Job

_BATCH = 50  # a process that dies takes its counts with it


def measure(
    search: Pool, program: CProgram, inputs: Sequence[Input], xml: Path | None, lcov: Path | None
) -> Figure:
    counting = program.for_gcov()
    settings = replace(search.settings, timeout=10 * search.settings.timeout)
    with Scratch() as name:
        folder = Path(shutil.copytree(counting.build, Path(name, "build")))
        with Pool(counting, settings, Limits()) as pool:
            pool.wait_until_ready()
            for first in range(0, len(inputs) or 1, _BATCH):
                Replay(pool, inputs[first : first + _BATCH])
                for file, counts in pool.ask([Job(("",), ARCS)]).get(0, {}).items():
                    (folder / Path(file).name).write_bytes(counts)
        tool = "llvm-cov gcov" if program.toolchain.is_clang else "gcov"
        command = [
            sys.executable,
            "-m",
            "gcovr",
            "--root",
            program.project,
            "--gcov-executable",
            tool,
        ]
        command += [f"--filter={_exactly(path)}" for path in search.known.atlas.paths]
        command += ["--gcov-ignore-errors=all", "--gcov-ignore-parse-errors=all"]
        command += ["--merge-mode-functions=separate", f"--gcov-object-directory={folder}"]
        command += [f"--{kind}={folder / kind}" for kind in ("json-summary", "cobertura", "lcov")]
        run([*command, folder], f"measure coverage with {tool}", folder)
        for kind, path in {"cobertura": xml, "lcov": lcov}.items():
            if path:
                write_output(path, (folder / kind).read_bytes())
        totals = json.loads((folder / "json-summary").read_bytes())
    return Figure(totals["branch_covered"], totals["branch_total"], "gcov")


def _exactly(path: str) -> str:
    """As a pattern with no backslash, which gcovr would take for a Windows path's."""
    return "".join(c if c.isalnum() or c in "/_- " else "." for c in path) + "$"
