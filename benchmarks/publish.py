"""Write the race's results, and the quicker measurements, into `docs/benchmarks.md`."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

from matplotlib.figure import Figure

from benchmarks import footprint
from benchmarks.pages import DOCS, fill_in, table
from benchmarks.race import HARNESSES, SECONDS, SEEDS, result_file
from benchmarks.tools import PEERS, sources_of

_COLOURS = {"atheris": "tab:gray", "atheris-profile": "tab:orange", "gexplore": "tab:blue"}


@dataclass(frozen=True, slots=True)
class Record:
    """One tool on one harness, over the seeds."""

    curves: list[list[tuple[float, int]]]
    rate: float

    @staticmethod
    def read(harness: Path, tool: str, kind: str) -> "Record":
        files = (result_file(harness, tool, kind, seed) for seed in SEEDS)
        results = [json.loads(file.read_text()) for file in files if file.exists()]
        return Record([r["curve"] for r in results], median(r["rate"] for r in results))

    def branches(self, by: float = math.inf) -> int:
        return int(median(max((n for t, n in c if t <= by), default=0) for c in self.curves))

    def seconds_to(self, branches: int) -> float:
        return median(
            min((t for t, n in c if n >= branches), default=math.inf) for c in self.curves
        )


def _comparisons(harness: Path) -> list[tuple[float, float, float]]:
    """For each column: Atheris's figure, ours, and how many times better ours is."""
    peers = [Record.read(harness, tool, "time") for tool in PEERS]
    peer = max(peers, key=lambda p: (p.branches(), -p.seconds_to(p.branches())))
    ours, goal = Record.read(harness, "gexplore", "time"), peer.branches()
    early = [Record.read(harness, tool, "runs").branches() for tool in (*PEERS, "gexplore")]
    fixed = [result_file(harness, tool, "fixed", 1) for tool in ("atheris", "gexplore")]
    theirs_fixed, ours_fixed = (json.loads(file.read_text())["rate"] for file in fixed)
    pairs = [
        (goal, ours.branches()),
        (max(early[:-1]), early[-1]),
        (peer.rate, ours.rate),
        (theirs_fixed, ours_fixed),
    ]
    theirs_took, ours_took = peer.seconds_to(goal), ours.seconds_to(goal)
    return [*((a, b, b / a) for a, b in pairs), (theirs_took, ours_took, theirs_took / ours_took)]


def _race_table(harnesses: Sequence[Path]) -> str:
    results = list(map(_comparisons, harnesses))
    rows = []
    for harness, columns in zip(harnesses, results, strict=True):
        *counts, (theirs, ours, sooner) = columns
        cells = [f"{a:,.0f} → {b:,.0f} ({ratio:.2f}x)" for a, b, ratio in counts]
        cells.append(f"{theirs:.1f} → " + (f"{ours:.1f} ({sooner:.1f}x)" if sooner else "never"))
        rows.append([sources_of(harness)[0], *cells])
    *ratios, times = ([column[2] for column in figure] for figure in zip(*results, strict=True))
    means = [f"**{geometric_mean(figure):.2f}x**" for figure in ratios]
    rows.append(["Geometric mean", *means, f"**{median(times):.1f}x** (median)"])
    header = ["Library", f"Branches at {SECONDS} s", "Branches after 1,000 executions"]
    header += ["Executions a second", "The same, on one corpus", "Seconds to Atheris's coverage"]
    return table(header, rows)


def _plot(harnesses: Sequence[Path]) -> None:
    figure = Figure(figsize=(12, 7.5), layout="constrained")
    times = [0.1 * (10 * SECONDS) ** (step / 100) for step in range(101)]
    for index, harness in enumerate(harnesses, 1):
        axes = figure.add_subplot(math.ceil(len(harnesses) / 4), 4, index)
        for tool, colour in _COLOURS.items():
            record = Record.read(harness, tool, "time")
            axes.plot(times, list(map(record.branches, times)), color=colour, label=tool)
        axes.set(title=sources_of(harness)[0], xscale="log", ylim=(0, None))
        axes.set_xticks([0.1, 1, 10, SECONDS], ["0.1", "1", "10", str(SECONDS)])
    figure.axes[0].legend()
    figure.supxlabel("Seconds since launch")
    figure.supylabel("Branches covered (median of the seeds)")
    figure.savefig(DOCS / "coverage.png", dpi=80)


def main() -> None:
    groups = {name: sorted(HARNESSES.glob(f"{name}/*.py")) for name in ("main", "held_out")}
    tables = {name: _race_table(harnesses) for name, harnesses in groups.items()}
    _plot([*groups["main"], *groups["held_out"]])
    sizes = ([name, f"{value:.3g}"] for name, value in footprint.measure().items())
    fill_in(tables | {"footprint": table(["Measure", "Median"], sizes)})


if __name__ == "__main__":
    main()
