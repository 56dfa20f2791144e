"""The `gexplore` command. Each subcommand imports what it needs, to keep `--help` quick."""

import os
import sys
import time
import traceback
from pathlib import Path
from typing import Any

import click

from gexplore.cli import options
from gexplore.errors import GexploreError

STARTED = time.monotonic() - time.process_time()  # a budget counts from the launch


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="gexplore")
def main() -> None:
    """A fuzzer for Python, driven by a learned policy."""


@main.command()
@click.argument("targets", nargs=-1, required=True, metavar="TARGET...")
@click.option("--time", type=options.Duration(), help="Budget in time: 30, 30s, 5m or 2h.")
@click.option("--runs", type=options.COUNT, help="Budget in executions.")
@click.option("--steps", type=options.COUNT, help="Budget in steps of the policy.")
@click.option("--seed", type=int, help="Makes a run under --runs or --steps repeatable.")
@click.option("--jobs", type=click.IntRange(1, 256), default=1, metavar="N", help="Workers.")
@click.option(
    "--policy",
    default="learned",
    metavar="NAME|FILE",
    help="learned, heuristic, random, untrained, or a checkpoint.",
)
@click.option("--no-mutation", is_flag=True, help="Run one input a step, made by the policy.")
@click.option(
    "--corpus", multiple=True, metavar="PATH", help="More inputs to start from; only read."
)
@click.option("--since", metavar="GIT_REF", help="Aim the budget at code changed since then.")
@click.option("--findings", metavar="DIR", help="Store failing inputs here, not in OUT/findings.")
@click.option(
    "--dict", "dictionaries", multiple=True, metavar="FILE", help="A libFuzzer dictionary."
)
@click.option(
    "--write-dict", "write_dictionary", metavar="FILE", help="Write the tokens that found branches."
)
@click.option(
    "--max-len",
    "max_length",
    type=click.IntRange(1, 1 << 20),
    default=4096,
    metavar="N",
    help="Longest text to make.",
)
@options.for_running
def fuzz(targets: tuple[str, ...], no_mutation: bool, fail_under: float, **settings: Any) -> int:
    """Explore TARGET, and report coverage growth per step.

    A TARGET is file.py, file.py::function, dotted.module or a folder. With no budget, the run ends
    when coverage and findings have stalled.
    """
    from gexplore import api
    from gexplore.cli import growth

    with growth.display() as show:
        report = api.fuzz(
            targets,
            mutation=not no_mutation,
            on_progress=show,
            started=STARTED,
            coverage_py=fail_under > 0,
            **options.gathered(settings),
        )
    from gexplore.cli.summary import conclude

    return conclude(report, fail_under)


@main.command()
@click.argument("arguments", nargs=-1, required=True, metavar="TARGET... [INPUT...]")
@click.option("--corpus", multiple=True, metavar="PATH", help="A file or folder of inputs.")
@click.option("--shrink", is_flag=True, help="Shrink failing inputs into OUT/findings.")
@click.option(
    "--merge-into", metavar="DIR", help="Add to DIR the few inputs that keep the coverage."
)
@options.for_running
def replay(
    arguments: tuple[str, ...], corpus: tuple[str, ...], fail_under: float, **settings: Any
) -> int:
    """Run stored inputs again: files, folders, or by default the corpus and findings in OUT."""
    from gexplore import api
    from gexplore.cli.summary import conclude

    inputs = [argument for argument in arguments[1:] if _holds_inputs(Path(argument))]
    targets = [argument for argument in arguments if argument not in inputs]
    return conclude(
        api.replay(
            targets, [*inputs, *corpus], coverage_py=fail_under > 0, **options.gathered(settings)
        ),
        fail_under,
    )


def _holds_inputs(path: Path) -> bool:
    if path.is_dir():
        return not any(path.rglob("*.py"))
    return path.suffix != ".py" and "::" not in path.name and (path.exists() or len(path.parts) > 1)


@main.command()
@click.argument("target")
@click.option(
    "--graphml", type=click.Path(dir_okay=False, path_type=Path), help="Export as GraphML."
)
@click.option("--dot", type=click.Path(dir_okay=False, path_type=Path), help="Export for Graphviz.")
@options.python
def graph(target: str, graphml: Path | None, dot: Path | None, python: str | None) -> None:
    """Summarise or export the graph of TARGET, without running it."""
    from gexplore import api
    from gexplore.cli.summary import show_graph

    show_graph(api.program_graph(target, graphml=graphml, dot=dot, python=python))


@main.command()
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="policy.safetensors",
    help="The checkpoint to write.",
)
@click.option(
    "--imitation", type=click.IntRange(0), metavar="ROUNDS", help="Rounds of imitating search."
)
@click.option(
    "--reinforcement", type=click.IntRange(0), metavar="ROUNDS", help="Rounds of actor-critic."
)
@click.option("--programs", type=options.COUNT, help="New programs in each round.")
@click.option("--seed", type=int, help="Of the programs and the first weights.")
def train(out: Path, **chosen: int | None) -> None:
    """Train a checkpoint on generated programs. The defaults made the shipped one.

    After an interruption, the same command goes on from the last finished round.
    """
    from gexplore.cli.training import show_training

    show_training(out, {name: value for name, value in chosen.items() if value is not None})


@main.command("eval")
@click.option(
    "--policy",
    "policies",
    multiple=True,
    metavar="NAME|FILE",
    help="Repeatable. By default, all four.",
)
@click.option(
    "--programs", type=options.COUNT, default=500, help="Generated, and never trained on."
)
@click.option("--steps", type=options.COUNT, default=5, help="Inputs for each program.")
@click.option("--seed", type=int, default=0)
@click.option("--json", type=click.Path(dir_okay=False, path_type=Path), help="Write the results.")
def evaluate(**settings: Any) -> None:
    """Compare policies on held-out programs, with one input to a step."""
    from gexplore.cli.training import show_evaluation

    show_evaluation(**settings)


def run() -> None:
    try:
        status = main(standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        status = 2
    except GexploreError as error:
        from gexplore.text import printable

        click.echo(f"Error: {printable(str(error), keep_lines=True)}", err=True)
        status = 2
    except click.Abort:
        click.echo("Interrupted.", err=True)
        status = 130
    except Exception:
        traceback.print_exc()
        click.echo("This is a fault in gexplore itself. Please report it.", err=True)
        status = 3
    sys.stdout.flush()
    os._exit(status)  # a short run does not wait for torch to finish loading
