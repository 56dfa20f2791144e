"""The options that more than one command takes."""

import re
from collections.abc import Callable
from typing import Any

import click

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}


class Duration(click.ParamType):  # type: ignore[type-arg]
    name = "duration"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        match = re.fullmatch(r"(\d*\.?\d+)([smh]?)", str(value))
        if not match or not float(match[1]):
            self.fail(f"{value!r} is not a duration such as 30, 30s, 5m or 2h.", param, ctx)
        return float(match[1]) * _UNITS[match[2]]


class _Count(click.IntRange):
    name = "n"


COUNT = _Count(min=1)
python = click.option(
    "--python",
    metavar="PATH",
    help="The target's interpreter. By default the active virtual environment, "
    "then the project's .venv, then gexplore's own.",
)
_FILES = {
    "--json": "Write the report.",
    "--emit-tests": "Write a pytest file that keeps the coverage and the findings.",
    "--html": "Write a page with the source, its inputs and the findings.",
    "--markdown": "Write a summary for a CI job.",
    "--junit": "Write the findings as JUnit XML.",
    "--coverage-data": "Write coverage.py's data file.",
    "--cobertura": "Write coverage as Cobertura XML.",
    "--lcov": "Write coverage as LCOV.",
    "--baseline": "Accepted findings, which do not fail the run.",
}
_FOR_RUNNING = (
    python,
    click.option(
        "--harness", is_flag=True, help="Any exception from the named function is a finding."
    ),
    click.option(
        "--source",
        "sources",
        multiple=True,
        metavar="MODULE|PATH",
        help="What to measure besides the target. By default, the project's code that it imports.",
    ),
    click.option(
        "--out", default=".gexplore", metavar="DIR", help="Holds the corpus and the findings."
    ),
    *(click.option(name, metavar="FILE", help=purpose) for name, purpose in _FILES.items()),
    click.option("--update-baseline", is_flag=True, help="Add this run's findings to --baseline."),
    click.option(
        "--fail-under",
        type=click.FloatRange(0, 100),
        default=0,
        metavar="PERCENT",
        help="Exit with 1 under this branch coverage, by coverage.py's count.",
    ),
    click.option("--timeout", type=Duration(), default="1s", help="A longer call is a hang."),
    click.option(
        "--memory",
        "memory_mb",
        type=click.IntRange(16),
        default=1024,
        metavar="MB",
        help="Limit, beyond what importing takes.",
    ),
    click.option(
        "--allow-read",
        multiple=True,
        type=click.Path(exists=True),
        help="Let the target read this part of your home.",
    ),
    click.option(
        "--allow-write",
        multiple=True,
        type=click.Path(exists=True),
        help="Let the target change files here.",
    ),
    click.option(
        "--allow-env", multiple=True, metavar="NAME", help="Pass this variable to the target."
    ),
    click.option("--allow-network", is_flag=True, help="Let the target open connections."),
    click.option("--allow-subprocess", is_flag=True, help="Let the target start processes."),
)


def for_running(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_FOR_RUNNING):
        command = option(command)
    return command


def gathered(settings: dict[str, Any]) -> dict[str, Any]:
    """The options as the API takes them."""
    from gexplore.engine.settings import Allow

    allowed = {
        key.removeprefix("allow_"): value
        for key, value in settings.items()
        if key.startswith("allow_")
    }
    rest = {key: value for key, value in settings.items() if not key.startswith("allow_")}
    return rest | {"allow": Allow(**allowed)}
