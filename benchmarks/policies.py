"""Race the learned policy against the other policies, and against Atheris with few executions."""

import json
import math
import os
from statistics import fmean, median
from typing import Any

import click
import numpy as np

from benchmarks.pages import fill_in, table
from benchmarks.publish import Record
from benchmarks.race import HARNESSES, SEEDS, race, result_file
from benchmarks.tools import PEERS
from gexplore.training.statistics import geometric, ratio

MAIN = sorted(HARNESSES.glob("main/*.py"))
TRIALS = {
    "time": ("gexplore", "heuristic", "untrained"),
    "slow": ("gexplore", "heuristic"),
    "few": ("gexplore", *PEERS),
}


def _finals(tool: str, kind: str) -> np.ndarray:
    return np.array([[c[-1][1] for c in Record.read(h, tool, kind).curves] for h in MAIN], float)


def _against(kind: str, *rivals: str) -> str:
    """The better rival on each harness, if there are several."""
    tables = np.array([_finals(rival, kind) for rival in rivals])
    best = tables[tables.mean(2).argmax(0), np.arange(len(MAIN))]
    found = ratio(_finals("gexplore", kind), best, geometric)
    return f"{found.value:.3f}x ({found.low:.3f} to {found.high:.3f})"


def _reports(kind: str) -> list[dict[str, Any]]:
    files = (result_file(h, "gexplore", kind, seed) for h in MAIN for seed in SEEDS)
    return [json.loads(file.with_name("report.json").read_text()) for file in files]


def _milliseconds_for_each(unit: str) -> float:
    networks = (report["network"] for report in _reports("runs"))
    return median(1000 * network["seconds"] / network[unit] for network in networks)


def _network_shares() -> tuple[float, float, float]:
    """Of the time spent deciding, of the executions, and of the branches."""
    reports = _reports("time")
    return (
        fmean(r["network"]["seconds"] / r["seconds"] for r in reports),
        fmean(r["network"]["executions"] / r["executions"] for r in reports),
        fmean(r["network"]["branches_first_covered"] / r["branches"]["covered"] for r in reports),
    )


def _seconds_to_match() -> list[float]:
    goals = (Record.read(harness, "heuristic", "slow").branches() for harness in MAIN)
    return [
        Record.read(h, "gexplore", "slow").seconds_to(n) for h, n in zip(MAIN, goals, strict=True)
    ]


def _publish() -> None:
    times = _seconds_to_match()
    reached = [seconds for seconds in times if seconds < math.inf]
    matched = f"Reached on {len(reached)} of {len(MAIN)}"
    matched += f", in a median of {median(reached):.1f} s" if reached else ""
    rows = [
        ["Branches at 30 s, against `heuristic`", _against("time", "heuristic")],
        ["Branches at 30 s, against `untrained`", _against("time", "untrained")],
        [
            "The network's share of that time, the executions and the branches",
            ", ".join(f"{share:.1%}" for share in _network_shares()),
        ],
        ["At 10 ms a call: branches at 30 s, against `heuristic`", _against("slow", "heuristic")],
        ["At 10 ms a call: the `heuristic`'s coverage at 30 s", matched],
        ["Branches after 100 executions, against Atheris", _against("few", *PEERS)],
        [
            "Deciding, under `--runs 1000`: for each decision, and for each input that it runs",
            ", ".join(f"{_milliseconds_for_each(u):.1f} ms" for u in ("decisions", "executions")),
        ],
    ]
    fill_in({"clock": table(["`learned`", "Result"], rows)})


@click.command()
@click.argument("chosen", nargs=-1, metavar="[KIND:TOOL...]")
@click.option("--core", type=int, default=max(os.sched_getaffinity(0)), help="Keep it idle.")
def main(chosen: tuple[str, ...], core: int) -> None:
    """Run those trials alone, or else all of them, and then write the table."""
    os.sched_setaffinity(0, {core})
    every = [f"{kind}:{tool}" for kind, tools in TRIALS.items() for tool in tools]
    for seed in SEEDS:
        for harness in MAIN:
            for kind, tool in (trial.split(":") for trial in chosen or every):
                race(harness, tool, kind, seed)
    if not chosen:
        _publish()


if __name__ == "__main__":
    main()
