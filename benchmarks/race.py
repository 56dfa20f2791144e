"""Race gexplore against Atheris. Each finished trial is kept, so a second call goes on."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from benchmarks.tools import PEERS, Trial, perform, sources_of

HARNESSES = Path(__file__).resolve().parent / "harnesses"
RESULTS = Path(__file__).resolve().parents[1] / "build" / "benchmark"
SECONDS, RUNS, SEEDS = 30, 1000, (1, 2, 3)
_BUDGETS: dict[str, Any] = {"runs": {"runs": RUNS}, "few": {"runs": 100}}
_BUDGETS |= {"time": {"seconds": SECONDS}, "slow": {"seconds": SECONDS}}
_SLOWING = """
import time
_quick = target
def target(data: bytes) -> None:
    time.sleep(0.01)
    _quick(data)
"""
_FIXED_HARNESS = """\
import itertools, pathlib, runpy
SOURCE = {sources}
_real = runpy.run_path({harness!r})["target"]
_inputs = itertools.cycle([f.read_bytes() for f in sorted(pathlib.Path({corpus!r}).iterdir())])
def target(data: bytes) -> None:
    _real(next(_inputs))
"""


def kept(name: str, measure: Callable[[], Any]) -> Any:
    file = RESULTS / f"{name}.json"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(measure()))
    return json.loads(file.read_text())


def result_file(harness: Path, tool: str, kind: str, seed: int) -> Path:
    return RESULTS / harness.stem / f"{tool}-{kind}-{seed}" / "result.json"


def race(harness: Path, tool: str, kind: str, seed: int) -> None:
    file = result_file(harness, tool, kind, seed)
    if file.exists():
        return
    shutil.rmtree(file.parent, ignore_errors=True)
    result: dict[str, Any]
    if kind == "fixed":
        result = {"rate": _steady_rate(_on_fixed_corpus(harness), tool, file.parent)}
    else:
        played = _slowed(harness) if kind == "slow" else harness
        outcome = perform(Trial(played, tool, seed, **_BUDGETS[kind]), file.parent)
        judge = [sys.executable, "-m", "benchmarks.judge", str(harness)]
        curve = subprocess.check_output(judge, input=json.dumps(outcome.arrivals).encode())
        result = {"rate": outcome.executions / outcome.seconds, "curve": json.loads(curve)}
    file.write_text(json.dumps(result))
    print(harness.stem, file.parent.name, f"{result['rate']:.0f}/s", flush=True)


def _slowed(harness: Path) -> Path:
    script = RESULTS / harness.stem / "slow" / "slowed.py"
    script.parent.mkdir(parents=True, exist_ok=True)
    script.write_text(harness.read_text() + _SLOWING)
    return script


def _steady_rate(harness: Path, tool: str, folder: Path) -> float:
    """Once the tool has started: Atheris has then instrumented, and gexplore has its network."""
    if tool in PEERS:
        outcome = perform(Trial(harness, tool, 1, 8), folder)
        return outcome.executions / (outcome.seconds - outcome.arrivals[0][0])
    perform(Trial(harness, tool, 1, 14), folder)
    steps = json.loads((folder / "report.json").read_text())["steps"]
    first, *_, last = (step for step in steps if step["seconds"] >= 9)
    return float((last["executions"] - first["executions"]) / (last["seconds"] - first["seconds"]))


def _on_fixed_corpus(harness: Path) -> Path:
    """A harness that ignores its argument, and goes round the inputs that both tools kept."""
    corpus = RESULTS / harness.stem / "fixed" / "inputs"
    for tool in ("atheris", "gexplore"):
        kept = result_file(harness, tool, "time", SEEDS[0]).with_name("corpus")
        shutil.copytree(kept, corpus, dirs_exist_ok=True)
    script = corpus.with_name("fixed_corpus.py")
    sources = tuple(sources_of(harness))
    copy = shutil.copy(harness, corpus.parent)  # within what a contained target may read
    script.write_text(_FIXED_HARNESS.format(sources=sources, harness=copy, corpus=str(corpus)))
    return script


@click.command()
@click.argument("harnesses", nargs=-1, type=click.Path(exists=True, resolve_path=True))
@click.option("--tool", "tools", multiple=True, default=[*PEERS, "gexplore"])
@click.option("--core", type=int, default=max(os.sched_getaffinity(0)), help="Keep it idle.")
def main(harnesses: tuple[str, ...], tools: tuple[str, ...], core: int) -> None:
    os.sched_setaffinity(0, {core})
    reported = [*sorted(HARNESSES.glob("main/*.py")), *sorted(HARNESSES.glob("held_out/*.py"))]
    for harness in list(map(Path, harnesses)) or reported:
        for kind in ("time", "runs"):
            for seed in SEEDS:
                for tool in tools:
                    race(harness, tool, kind, seed)
        if {"atheris", "gexplore"}.issubset(tools):
            race(harness, "atheris", "fixed", 1)
            race(harness, "gexplore", "fixed", 1)


if __name__ == "__main__":
    main()
