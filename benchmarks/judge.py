"""Score a corpus with coverage.py, so that no tool counts its own branches.

Reads `[[seconds, file], ...]` on standard input, and writes `[[seconds, branches], ...]`.
"""

import importlib.util
import json
import runpy
import signal
import sys
from pathlib import Path

import coverage
from coverage.python import PythonFileReporter

from benchmarks.tools import sources_of


def growth(harness: Path, arrivals: list[tuple[float, str]]) -> list[tuple[float, int]]:
    specs = [importlib.util.find_spec(name) for name in sources_of(harness)]
    files = [str(spec.origin).replace("__init__.py", "**") for spec in specs if spec]
    meter = coverage.Coverage(data_file=None, branch=True, config_file=False, include=files)
    reporters: dict[str, PythonFileReporter] = {}
    branches: dict[str, set[tuple[int, int]]] = {}
    taken: dict[tuple[str, int], int] = {}  # by file and number of raw arcs, which only grows

    def total() -> int:
        data, found = meter.get_data(), 0
        for file in data.measured_files():
            arcs = data.arcs(file) or []
            if file not in reporters:
                reporters[file] = PythonFileReporter(file, meter)
                forks = {line for line, ways in reporters[file].exit_counts().items() if ways > 1}
                branches[file] = {arc for arc in reporters[file].arcs() if arc[0] in forks}
            if (file, len(arcs)) not in taken:
                taken[file, len(arcs)] = len(branches[file] & reporters[file].translate_arcs(arcs))
            found += taken[file, len(arcs)]
        return found

    with meter.collect():
        target = runpy.run_path(str(harness))["target"]
    at_import = total()
    signal.signal(signal.SIGALRM, _give_up)
    curve: list[tuple[float, int]] = []
    # libFuzzer runs these two without storing them, so every tool is credited with them.
    pending = [b"", b"\n"]
    for index, (seconds, file) in enumerate(arrivals):
        pending.append(Path(file).read_bytes())
        if index + 1 == len(arrivals) or not curve or seconds > 1.02 * curve[-1][0]:
            with meter.collect():
                for data in pending:
                    signal.alarm(5)
                    target(data)
            signal.alarm(0)
            curve.append((round(seconds, 3), total() - at_import))
            pending = []
    return curve


def _give_up(*_: object) -> None:
    raise TimeoutError  # the harness swallows it


if __name__ == "__main__":
    json.dump(growth(Path(sys.argv[1]), json.load(sys.stdin)), sys.stdout)
