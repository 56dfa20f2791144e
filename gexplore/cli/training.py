"""The displays of `gexplore train` and `gexplore eval`."""

import json as json_module
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
from rich.progress import Progress
from rich.table import Table

from gexplore import policies as named
from gexplore.cli.summary import console
from gexplore.engine.files import prepare_file, write_output
from gexplore.training.evaluation import evaluate


def show_training(out: Path, chosen: dict[str, Any]) -> None:
    from gexplore.training.trainer import Recipe, Round, train  # it imports torch

    screen = console()
    with Progress(console=screen, disable=not screen.is_terminal) as bar:
        task = bar.add_task("training", total=None)

        def show(round: Round) -> None:
            figures = f"{round.phase}: loss {round.loss:.3f}, coverage {round.coverage:.1%}"
            bar.update(task, description=figures, completed=round.number, total=round.total)
            if not screen.is_terminal:
                speed = f"{round.decisions_per_second:.0f} decisions/s"
                click.echo(f"round {round.number}/{round.total} {figures}, {speed}")

        try:
            train(out, Recipe(**chosen), show)
        except KeyboardInterrupt:
            screen.print("The same command goes on from the last finished round.")
            raise
    screen.print(f"Wrote {out}. Use it with `gexplore fuzz --policy {out}`.", soft_wrap=True)


def show_evaluation(policies: tuple[str, ...], json: Path | None, **settings: Any) -> None:
    if json:
        prepare_file(json)
    results = [evaluate(policy, **settings) for policy in policies or named.NAMES]
    table = Table("Policy", "Uncovered", "Branches", "Coverage", box=None, pad_edge=False)
    for result in results:
        coverage = f"{1 - result.uncovered / result.branches:.1%}"
        table.add_row(result.policy, str(result.uncovered), str(result.branches), coverage)
    console().print(table)
    if json:
        write_output(
            json, json_module.dumps({"version": 1, "results": list(map(asdict, results))}).encode()
        )
