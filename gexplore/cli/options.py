"""The options that more than one command takes."""

import re
from collections.abc import Callable
from functools import reduce
from pathlib import Path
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


COUNT, ROUNDS = _Count(min=1), _Count(min=0)
FILE = click.Path(dir_okay=False, path_type=Path)
PLACE = click.Path(readable=False)  # a shell completes it as a path; it is checked where it is used


def offering(*names: str) -> Callable[[click.Context, click.Parameter, str], list[Any]]:
    """Shell completion: those names, or else a file."""
    return lambda context, parameter, typed: (
        [name for name in names if name.startswith(typed)]
        or PLACE.shell_complete(context, parameter, typed)
    )


_python = click.option(
    "--python",
    metavar="PATH",
    type=PLACE,
    help="The target's interpreter. By default the active virtual environment, "
    "then the project's .venv, then gexplore's own.",
)
_FILES = {
    "--json": "Write the report.",
    "--emit-tests": "Write a pytest file of the coverage and findings; for C, a reproducer.",
    "--html": "Write a page with the source, its inputs and the findings.",
    "--markdown": "Write a summary for a CI job.",
    "--junit": "Write the findings as JUnit XML.",
    "--coverage-data": "Write coverage.py's data file.",
    "--cobertura": "Write coverage as Cobertura XML.",
    "--lcov": "Write coverage as LCOV.",
    "--baseline": "Accepted findings, which do not fail the run.",
}
_FOR_LOADING = (
    _python,
    click.option(
        "-I",
        "build_include",
        multiple=True,
        metavar="DIR",
        type=PLACE,
        help="For C: look for headers here.",
    ),
    click.option(
        "-D", "build_define", multiple=True, metavar="NAME[=VALUE]", help="For C: a macro."
    ),
    click.option("-l", "build_link", multiple=True, metavar="LIBRARY", help="For C: link with it."),
    click.option(
        "-L",
        "build_library_path",
        multiple=True,
        metavar="DIR",
        type=PLACE,
        help="For C: look for libraries here.",
    ),
    click.option(
        "--compile-commands",
        "build_compile_commands",
        metavar="FILE",
        type=PLACE,
        help="For C. By default, the compile_commands.json of the project or its build folder.",
    ),
    click.option(
        "--sanitize",
        "build_sanitize",
        default="address,undefined",
        metavar="LIST|none",
        help="For C.",
    ),
)
_FOR_RUNNING = (
    *_FOR_LOADING,
    click.option(
        "--harness", is_flag=True, help="Any exception from the named function is a finding."
    ),
    click.option(
        "--source",
        "sources",
        multiple=True,
        metavar="MODULE|PATH",
        type=PLACE,
        help="What to measure besides the target. By default, the project's code that it imports. "
        "For C, more files to compile.",
    ),
    click.option(
        "--out",
        default=".gexplore",
        metavar="DIR",
        type=PLACE,
        help="Holds the corpus and the findings.",
    ),
    *(
        click.option(name, metavar="FILE", type=PLACE, help=purpose)
        for name, purpose in _FILES.items()
    ),
    click.option("--update-baseline", is_flag=True, help="Add this run's findings to --baseline."),
    click.option(
        "--fail-under",
        type=click.FloatRange(0, 100),
        default=0,
        metavar="PERCENT",
        help="Exit with 1 under this branch coverage, as coverage.py or gcov counts it.",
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
    click.option(
        "--allow-uncontained",
        is_flag=True,
        help="Call C functions even if the kernel cannot contain them.",
    ),
)


def _adding(*options: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


for_loading, for_running = _adding(*_FOR_LOADING), _adding(*_FOR_RUNNING)
for_worlds = _adding(
    click.option(
        "--data", metavar="FILE|DIR", type=PLACE, help="A world's programs, or recorded apps."
    ),
    click.option("--size", type=COUNT, help="Of a generated maze's side, or app's screens."),
)


def gathered(settings: dict[str, Any]) -> dict[str, Any]:
    """The options as the API takes them."""
    from gexplore.engine.settings import Allow
    from gexplore.languages.seam import BuildOptions

    for group, record in {"allow": Allow, "build": BuildOptions}.items():
        if keys := [key for key in settings if key.startswith(f"{group}_")]:
            settings[group] = record(**{key.partition("_")[2]: settings.pop(key) for key in keys})
    return settings
