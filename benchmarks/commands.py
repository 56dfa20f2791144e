"""Time each command, and the Python API, on an input of the usual size and on ten times that."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from benchmarks.pages import fill_in, table
from gexplore.training.c_programs import PRELUDE, c_program
from gexplore.training.programs import branching_function

_FUNCTIONS = 30  # about 600 lines of Python, or 3,000 of C
_REPORTS = "--emit-tests t.py --html r.html --lcov r.lcov --junit r.xml --json r.json"
_TRAINING = "--init default --imitation 1 --review 1 --reinforcement 1"
_COMMANDS = {
    "`fuzz --runs 1000`": "fuzz m.py --runs 1000 --seed 1 --out a",
    "The same, with `heuristic`": "fuzz m.py --runs 1000 --seed 1 --policy heuristic --out b",
    "`fuzz --time 5`, with tests and every report": f"fuzz m.py --time 5 {_REPORTS}",
    "`replay` of that corpus": "replay m.py",
    "`graph --graphml`": "graph m.py --graphml g.graphml",
    "`graph --dot`": "graph m.py --dot g.dot",
    "`graph` of C, which builds it": "graph m.c",
    "`fuzz --time 5` of C": "fuzz m.c --time 5 --out c",
    "`replay` of C": "replay m.c --out c",
    "`train`, one round of each phase": f"train m.py {_TRAINING}",
    "`eval`, 20 or 200 programs": "eval --programs {twenty}",
    "`explore maze`, 20 or 200 episodes": "explore maze --episodes {twenty}",
    "`explore karel`, 20 or 200 episodes": "explore karel --episodes {twenty}",
}
_CALLS = {
    "`gexplore.fuzz(runs=1000)`": "fuzz('m.py', runs=1000, seed=1, out='d')",
    "`gexplore.replay`": "replay('m.py')",
    "`gexplore.program_graph`": "program_graph('m.py')",
}


def _seconds(scale: int) -> dict[str, float]:
    numbers = range(_FUNCTIONS * scale)
    runs = {
        n: ["-m", "gexplore", *c.format(twenty=20 * scale).split()] for n, c in _COMMANDS.items()
    }
    runs |= {name: ["-c", f"import gexplore; gexplore.{call}"] for name, call in _CALLS.items()}
    found = {}
    with tempfile.TemporaryDirectory() as name:
        python = (branching_function(f"f{n}", Random(f"timing-{n}")) for n in numbers)
        Path(name, "m.py").write_text("\n".join(["import re", *python]))
        c = (c_program(f"f{n}", Random(f"timing-{n}")) for n in numbers)
        Path(name, "m.c").write_text("\n".join([PRELUDE, *c]))
        for title, arguments in runs.items():
            began = time.monotonic()
            ended = subprocess.run(
                [sys.executable, *arguments],
                cwd=name,
                env={**os.environ, "XDG_CACHE_HOME": f"{name}/cache"},
                capture_output=True,
                check=False,
            )
            assert ended.returncode in (0, 1), ended.stderr
            found[title] = time.monotonic() - began
            print(scale, title, f"{found[title]:.1f}", flush=True)
    return found


def main() -> None:
    usual, large = _seconds(1), _seconds(10)
    rows = ([title, f"{usual[title]:.1f}", f"{large[title]:.1f}"] for title in usual)
    header = ["Seconds for", f"{_FUNCTIONS} functions", f"{10 * _FUNCTIONS} functions"]
    fill_in({"commands": table(header, rows)})


if __name__ == "__main__":
    main()
