"""Measure each world's policies, and write the table and the growth curves of `docs/worlds.md`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
from matplotlib.figure import Figure

import gexplore
from benchmarks.pages import DOCS, fill_in, table
from benchmarks.race import kept

POLICIES = ("learned", "heuristic", "untrained", "random", "mutation")


def _measured(title: str, world: str, options: dict[str, Any]) -> dict[str, Any]:
    """Each policy's score."""
    scores = kept(
        f"worlds/{title}", lambda: [*map(asdict, gexplore.evaluate_world(world, **options))]
    )
    unit = "number" if "screens" in title else "%"
    return {score["policy"]: score for score in scores if score["measure"].startswith(unit)}


def _cell(score: dict[str, Any] | None) -> str:
    if not score:
        return ""
    ratio = score["ratios"].get("heuristic") if score["policy"] == "learned" else None
    interval = " ({low:.3f} to {high:.3f})".format(**ratio) if ratio else ""
    return f"{score['value']:.1f}{interval}"


@click.command()
@click.argument("karel", type=click.Path(exists=True, path_type=Path))
@click.argument("apps", type=click.Path(exists=True, path_type=Path))
def main(karel: Path, apps: Path) -> None:
    trials = {
        "Karel, 1 input, %": ("karel", {"data": karel, "steps": 1}),
        "Karel, 5 inputs, %": ("karel", {"data": karel}),
        "RobustFill, 1,000 programs, 1 input, %": ("robustfill", {"steps": 1}),
        "RobustFill, 1,000 programs, 5 inputs, %": ("robustfill", {}),
        "1,000 mazes of 6 x 6, 36 steps, %": ("maze", {}),
        "150 mazes of 10 x 10, 100 steps, %": ("maze", {"size": 10, "programs": 150}),
        "Recorded apps, 15 steps, screens": ("app", {"data": apps, "seeds": 40}),
        "1,000 generated apps, 15 steps, screens": ("app", {}),
    }
    results = {title: _measured(title, *trial) for title, trial in trials.items()}
    rows = ([title, *(_cell(found.get(p)) for p in POLICIES)] for title, found in results.items())
    fill_in({"worlds": table(["Test", *(f"`{policy}`" for policy in POLICIES)], rows)})
    figure = Figure(figsize=(12, 6), layout="constrained")
    grown = {title: found for title, found in results.items() if "1 input" not in title}
    for index, (title, found) in enumerate(grown.items(), 1):
        axes = figure.add_subplot(2, 3, index)
        for policy in (policy for policy in POLICIES if policy in found):
            growth = found[policy]["growth"]
            axes.plot(range(1, len(growth) + 1), growth, label=policy)
        axes.set(title=title.rpartition(",")[0], ylim=(0, None))
    figure.axes[0].legend()
    figure.supxlabel("Step")
    figure.supylabel("Mean number covered")
    figure.savefig(DOCS / "worlds.png", dpi=80)


if __name__ == "__main__":
    main()
