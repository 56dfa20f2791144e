"""The displays of `gexplore train` and `gexplore eval`."""

import json as json_module
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click
from rich.progress import Progress
from rich.table import Table

from gexplore import evaluate
from gexplore.api.episodes import evaluate_world
from gexplore.base.files import prepare_file, write_output
from gexplore.base.text import printable
from gexplore.cli.summary import console
from gexplore.training.recipe import Round, usual_recipe
from gexplore.training.statistics import Estimate


def show_training(
    out: Path,
    sources: tuple[str, ...],
    init: str | None,
    world: str | None,
    exclude: str | None,
    keep_lessons: bool,
    ray: str | None,
    **chosen: int | None,
) -> None:
    from gexplore import train  # it imports torch

    changes: dict[str, Any] = {name: value for name, value in chosen.items() if value is not None}
    recipe, screen = replace(usual_recipe(bool(init), world), **changes), console()
    with Progress(console=screen, disable=not screen.is_terminal) as bar:
        task = bar.add_task("training", total=None)

        def show(round: Round) -> None:
            figures = f"{round.phase}: loss {round.loss:.3f}"
            figures += "" if round.coverage is None else f", coverage {round.coverage:.1%}"
            bar.update(task, description=figures, completed=round.number, total=round.total)
            if not screen.is_terminal:
                speed = f"{round.examples / (round.seconds or 1):.0f} examples/s"
                click.echo(f"round {round.number}/{round.total} {figures}, {speed}")

        try:
            train(
                out,
                recipe,
                show,
                sources=sources,
                init=init,
                keep_lessons=keep_lessons,
                world=world,
                exclude=exclude,
                ray=ray,
            )
        except KeyboardInterrupt:
            screen.print("The same command goes on from the last finished round.")
            raise
    said = f"Wrote {out}, with its metrics and curves beside it. Use it with `--policy {out}`."
    screen.print(printable(said), soft_wrap=True)


def show_evaluation(json: Path | None, **settings: Any) -> None:
    if json:
        prepare_file(json)
    for_worlds = {key: settings.pop(key) for key in ("world", "data", "size")}
    if for_worlds["world"]:
        shared = {key: settings[key] for key in ("policies", "steps", "programs", "seeds")}
        scores = evaluate_world(**for_worlds, **shared)
    else:
        scores = evaluate(**settings)
    table = Table("Measure", "Policy", "Value", "Ratio (95% interval)", box=None, pad_edge=False)
    for score in scores:
        ratios = "\n".join(f"{_shown(r)} of {rival}" for rival, r in score.ratios.items())
        table.add_row(score.measure, printable(score.policy), f"{score.value:,.4g}", ratios)
    console().print(table)
    if json:
        results = {"version": 1, "results": list(map(asdict, scores))}
        write_output(json, json_module.dumps(results, indent=1).encode())


def _shown(ratio: Estimate) -> str:
    return f"{ratio.value:.3f} ({ratio.low:.3f} to {ratio.high:.3f})"
