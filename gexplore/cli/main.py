"""The `gexplore` command. Each subcommand imports what it needs, to keep `--help` quick."""

import io
import os
import sys
import time
import traceback
from pathlib import Path
from typing import Any

import click

from gexplore.base.errors import GexploreError
from gexplore.base.names import POLICIES, WORLDS
from gexplore.cli import options

_SOURCES = (".py", ".c", ".h")
STARTED = time.monotonic() - time.process_time()  # a budget counts from the launch


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="gexplore")
def main() -> None:
    """A fuzzer for Python and C, driven by a learned policy."""


@main.command()
@click.argument("targets", nargs=-1, required=True, metavar="TARGET...", type=options.PLACE)
@click.option("--time", type=options.Duration(), help="Budget in time: 30, 30s, 5m or 2h.")
@click.option("--runs", type=options.COUNT, help="Budget in executions.")
@click.option("--steps", type=options.COUNT, help="Budget in steps of the policy.")
@click.option("--seed", type=int, help="Makes a run under --runs or --steps repeatable.")
@click.option("--jobs", type=options.COUNT, help="Workers. By default, one for each usable core.")
@click.option("--ray", metavar="ADDRESS", help="Run the workers on this Ray cluster.")
@click.option(
    "--policy",
    default="learned",
    metavar="NAME|FILE",
    shell_complete=options.offering(*POLICIES),
    help="learned, heuristic, random, untrained, or a checkpoint.",
)
@click.option("--no-mutation", is_flag=True, help="Run one input a step, made by the policy.")
@click.option(
    "--corpus",
    multiple=True,
    metavar="PATH",
    type=options.PLACE,
    help="More inputs to start from; only read.",
)
@click.option("--since", metavar="GIT_REF", help="Aim the budget at code changed since then.")
@click.option(
    "--findings",
    metavar="DIR",
    type=options.PLACE,
    help="Store failing inputs here, not in OUT/findings.",
)
@click.option(
    "--dict",
    "dictionaries",
    multiple=True,
    metavar="FILE",
    type=options.PLACE,
    help="A libFuzzer dictionary.",
)
@click.option(
    "--write-dict",
    "write_dictionary",
    metavar="FILE",
    type=options.PLACE,
    help="Write the tokens that found branches.",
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

    A TARGET is file.py, file.py::function, dotted.module, file.c or a folder. With no budget,
    the run ends when coverage and findings have stalled.
    """
    from gexplore.api import fuzzing
    from gexplore.cli import growth

    with growth.display() as show:
        report = fuzzing.fuzz(
            targets,
            mutation=not no_mutation,
            on_progress=show,
            started=STARTED,
            standard_coverage=fail_under > 0,
            **options.gathered(settings),
        )
    from gexplore.cli.summary import conclude

    return conclude(report, fail_under)


@main.command()
@click.argument(
    "arguments", nargs=-1, required=True, metavar="TARGET... [INPUT...]", type=options.PLACE
)
@click.option(
    "--corpus",
    multiple=True,
    metavar="PATH",
    type=options.PLACE,
    help="A file or folder of inputs.",
)
@click.option("--shrink", is_flag=True, help="Shrink failing inputs into OUT/findings.")
@click.option(
    "--merge-into",
    metavar="DIR",
    type=options.PLACE,
    help="Add to DIR the few inputs that keep the coverage.",
)
@options.for_running
def replay(
    arguments: tuple[str, ...], corpus: tuple[str, ...], fail_under: float, **settings: Any
) -> int:
    """Run stored inputs again: files, folders, or by default the corpus and findings in OUT."""
    from gexplore.api import fuzzing
    from gexplore.cli.summary import conclude

    inputs = [argument for argument in arguments[1:] if _holds_inputs(Path(argument))]
    targets = [argument for argument in arguments if argument not in inputs]
    return conclude(
        fuzzing.replay(
            targets,
            [*inputs, *corpus],
            standard_coverage=fail_under > 0,
            **options.gathered(settings),
        ),
        fail_under,
    )


def _holds_inputs(path: Path) -> bool:
    if path.is_dir():
        return not any(file.suffix in _SOURCES for file in path.rglob("*"))
    return (
        path.suffix not in _SOURCES
        and "::" not in path.name
        and (path.exists() or len(path.parts) > 1)
    )


@main.command()
@click.argument("target", type=options.PLACE)
@click.option("--graphml", type=options.FILE, help="Export as GraphML.")
@click.option("--dot", type=options.FILE, help="Export for Graphviz.")
@options.for_loading
def graph(target: str, **settings: Any) -> None:
    """Summarise or export the graph of TARGET, without running it."""
    from gexplore.api import fuzzing
    from gexplore.cli.summary import show_graph

    show_graph(fuzzing.program_graph(target, **options.gathered(settings)))


@main.command()
@click.argument("world", shell_complete=options.offering(*WORLDS))
@options.for_worlds
@click.option("--url", help="A live web app to explore, in the world `app`.")
@click.option("--allow-remote", is_flag=True, help="Let --url be other than a loopback address.")
@click.option("--steps", type=options.COUNT, help="In each episode.")
@click.option(
    "--episodes", type=options.COUNT, help="By default one, or one for each item of --data."
)
@click.option(
    "--policy",
    default="learned",
    metavar="NAME|FILE",
    shell_complete=options.offering(*POLICIES),
    help="As for `fuzz`.",
)
@click.option("--seed", type=int, default=0)
@click.option("--json", type=options.FILE, help="Write the report.")
@click.option("--graph", type=options.FILE, help="Draw the states of the last episode, as SVG.")
def explore(world: str, **settings: Any) -> int:
    """Run a policy in WORLD: karel, robustfill, maze, app, or your own module:VARIABLE."""
    from gexplore.cli.worlds import show_exploration

    return show_exploration(world, **settings)


@main.command()
@click.argument("sources", nargs=-1, metavar="[SOURCE...]", type=options.PLACE)
@click.option(
    "--out", type=options.FILE, default="policy.safetensors", help="The checkpoint to write."
)
@click.option(
    "--world",
    metavar="WORLD",
    shell_complete=options.offering(*WORLDS),
    help="Train for this world, and not for programs.",
)
@click.option(
    "--exclude",
    metavar="FILE",
    type=options.PLACE,
    help="A world's programs that are never to be trained on.",
)
@click.option(
    "--init",
    metavar="default|FILE",
    shell_complete=options.offering("default"),
    help="Fine-tune this checkpoint.",
)
@click.option("--pretraining", type=options.ROUNDS, help="Batches of graphs, with no labels.")
@click.option("--imitation", type=options.ROUNDS, help="Rounds of gathering lessons and learning.")
@click.option("--review", type=options.ROUNDS, help="Rounds of learning alone.")
@click.option("--reinforcement", type=options.ROUNDS, help="Rounds of actor-critic.")
@click.option("--programs", type=options.COUNT, help="Generated for each round.")
@click.option("--seed", type=int, help="Of the programs and the first weights.")
@click.option("--ray", metavar="ADDRESS", help="Play the episodes on this Ray cluster.")
@click.option("--keep-lessons", is_flag=True, help="Leave them in OUT.resume at the end.")
def train(**settings: Any) -> None:
    """Train a checkpoint on generated programs, and on each SOURCE: a file, folder or module.

    With no SOURCE, it installs and uses the packages that made the shipped checkpoint. After an
    interruption, the same command goes on from the last finished round.
    """
    from gexplore.cli.training import show_training

    show_training(**settings)


@main.command("eval")
@click.argument("sources", nargs=-1, metavar="[SOURCE...]", type=options.PLACE)
@click.option(
    "--suite",
    type=click.Choice(["generated", "functions", "parsers", "modules", "encoder"]),
    help="By default `generated`, or with a SOURCE, `modules`.",
)
@click.option(
    "--policy",
    "policies",
    multiple=True,
    metavar="NAME|FILE",
    shell_complete=options.offering(*POLICIES),
    help="By default, all four.",
)
@click.option(
    "--part",
    type=click.Choice(["validation", "test"]),
    default="test",
    help="Of the held-out packages.",
)
@click.option("--programs", type=options.COUNT, help="So many programs, functions or episodes.")
@click.option("--steps", type=options.COUNT, help="Inputs for each: 5 if generated, else 10.")
@click.option(
    "--runs",
    type=options.COUNT,
    multiple=True,
    default=[100, 1000],
    help="For each parser or module.",
)
@click.option(
    "--world",
    metavar="WORLD",
    shell_complete=options.offering(*WORLDS),
    help="Compare in this world, and not on programs.",
)
@options.for_worlds
@click.option("--seeds", type=options.COUNT, help="Repeats: 1 if generated, else 5.")
@click.option("--json", type=options.FILE, help="Write the results.")
def evaluate(**settings: Any) -> None:
    """Compare policies on code that training has not seen, or on each SOURCE."""
    from gexplore.cli.training import show_evaluation

    show_evaluation(**settings)


def run() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the terminal may know only ASCII
    try:
        status = main(standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        status = 2
    except GexploreError as error:
        from gexplore.base.text import printable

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
