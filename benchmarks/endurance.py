"""Kill runs at random moments, and let one run for half an hour."""

import contextlib
import json
import os
import signal
import tempfile
import time
from collections import Counter
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

import click

from benchmarks.pages import fill_in, table
from benchmarks.race import HARNESSES, kept
from benchmarks.runs import Run, harness_arguments, losses

_BUGGY = """\
import contextlib, tomllib
def load(text: str) -> None:
    assert text != "boom"
    with contextlib.suppress(tomllib.TOMLDecodeError):
        tomllib.loads(text)
"""
_KILLS = ("`kill -9` of the coordinator", "`kill -9` of a worker", "SIGTERM")
_MINUTES, _WINDOW = 30, 120  # seconds, round five minutes and before the end


def _kill(how: str, rng: Random, folder: Path) -> list[str]:
    """What went wrong."""
    options = ["--source=tomllib", "--jobs=2", "--time=3", f"--out={folder / 'out'}"]
    run = Run(["fuzz", folder / "target.py", *options], folder)
    time.sleep(rng.uniform(0.05, 2))
    if how == _KILLS[1]:
        while not (workers := run.workers()):
            time.sleep(0.01)
        with contextlib.suppress(ProcessLookupError):
            os.kill(rng.choice(workers), signal.SIGKILL)
    else:
        run.process.send_signal(signal.SIGKILL if how == _KILLS[0] else signal.SIGTERM)
    status, output = run.finish()
    problems = [] if run.has_left_nothing() else ["left something behind"]
    stopped_while_loading = how == "SIGTERM" and status == 130 and "step" not in output
    if (status > 1 and not stopped_while_loading) or "crash" in output:
        problems.append(f"status {status}")
    return problems + losses(output, folder / "target.py", folder / "out", sources="tomllib")


def _kills(count: int = 100) -> list[list[str]]:
    rng, tried, failed = Random(0), Counter[str](), Counter[str]()
    for _ in range(count // 2):
        with tempfile.TemporaryDirectory() as name:
            Path(name, "target.py").write_text(_BUGGY)
            for how in rng.choices(_KILLS, (2, 1, 1), k=2):  # the second run resumes the first
                tried[how] += 1
                if problems := _kill(how, rng, Path(name)):
                    failed[how] += 1
                    print(how, problems, flush=True)
    return [[how, str(tried[how]), str(failed[how])] for how in _KILLS]


def _long_run() -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as name:
        report, began, memory = Path(name, "report.json"), time.monotonic(), []
        options = [f"--time={_MINUTES}m", "--seed=1", f"--out={name}", f"--json={report}"]
        run = Run(
            [*harness_arguments(HARNESSES / "main" / "yaml_document.py"), *options], Path(name)
        )
        while run.process.poll() is None:
            memory.append((time.monotonic() - began, run.megabytes()))
            time.sleep(5)
        return {"memory": memory[:-1], "steps": json.loads(report.read_text())["steps"]}


def _around(run: dict[str, Any], start: float) -> tuple[float, float, float]:
    first, *_, last = (s for s in run["steps"] if start <= s["seconds"] <= start + _WINDOW)
    rate = (last["executions"] - first["executions"]) / (last["seconds"] - first["seconds"])
    return (
        median(mb for at, mb in run["memory"] if start <= at <= start + _WINDOW),
        rate,
        last["covered"],
    )


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(["kills", "long"]))
@click.option("--core", type=int, default=max(os.sched_getaffinity(0)), help="Keep it idle.")
def main(parts: tuple[str, ...], core: int) -> None:
    os.sched_setaffinity(0, {core})
    if "kills" in parts or not parts:
        header = ["Kill", "Runs", "That lost anything, or left anything behind"]
        fill_in({"kills": table(header, kept("kills", _kills))})
    if "long" in parts or not parts:
        run = kept("long", _long_run)
        early, late = _around(run, 300 - _WINDOW / 2), _around(run, 60 * _MINUTES - _WINDOW)
        names = ("Memory, MB", "Executions a second", "Branches")
        rows = (
            [name, f"{a:,.0f}", f"{b:,.0f}", f"{b / a - 1:+.1%}"]
            for name, a, b in zip(names, early, late, strict=True)
        )
        fill_in({"long": table(["", "Minutes 4 to 6", "Minutes 28 to 30", "Change"], rows)})


if __name__ == "__main__":
    main()
