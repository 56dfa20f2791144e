"""The `[tool.gexplore]` table of a project's `pyproject.toml`."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from gexplore.base.errors import UsageError

_LISTS = ("include", "exclude", "expected-exceptions")


@dataclass(frozen=True, slots=True)
class Configuration:
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    expected_exceptions: tuple[str, ...] = ()
    factories: tuple[tuple[str, str], ...] = ()  # a type, and the function that makes it


def read_configuration(project: Path) -> Configuration:
    path = project / "pyproject.toml"
    try:
        text = path.read_text(encoding="utf-8-sig") if path.is_file() else ""
        table = dict(tomllib.loads(text).get("tool", {}).get("gexplore", {}))
    except (AttributeError, OSError, RecursionError, TypeError, ValueError) as error:
        raise UsageError(f"Cannot read {path}: {error}") from None
    factories, lists = table.pop("factories", {}), {key: table.pop(key, []) for key in _LISTS}
    for key in table:
        known = ", ".join((*_LISTS, "factories"))
        raise UsageError(f"{path}: [tool.gexplore] has no key `{key}`. Its keys are {known}.")
    for key, names in lists.items():
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise UsageError(f"{path}: `{key}` in [tool.gexplore] must be a list of strings.")
    if not isinstance(factories, dict) or not all(isinstance(f, str) for f in factories.values()):
        raise UsageError(f'{path}: write each factory as "module.Type" = "module:function".')
    include, exclude, expected = map(tuple, lists.values())
    return Configuration(include, exclude, expected, tuple(factories.items()))
