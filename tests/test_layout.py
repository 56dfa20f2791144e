"""Imports follow the table in `docs/architecture.md`."""

import ast
import re
import sys
import tomllib
from pathlib import Path

import pytest

import gexplore

ROOT = Path(__file__).parents[1]
ROWS = re.findall(r"(?m)^\| `(\w+)` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text())
ALLOWED = {part: [part, "base", *re.findall(r"`(.*?)`", cell)] for part, cell in ROWS}
FILES = [file for file in (ROOT / "gexplore").rglob("*.py") if not file.match("gexplore/__*")]


def part_of(file):
    return file.relative_to(ROOT).parts[1].removesuffix(".py")


def imports(part):
    for file in (file for file in FILES if part_of(file) == part):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_the_table_has_every_part():
    assert set(ALLOWED) == set(map(part_of, FILES))


@pytest.mark.parametrize("part", ALLOWED)
def test_a_part_imports_only_what_it_may(part):
    public = gexplore.__all__ if part == "cli" else []
    prefixes = tuple(f"gexplore.{name}." for name in (*ALLOWED[part], *public))
    ours = [name for name in imports(part) if name.startswith("gexplore.")]
    assert [name for name in ours if not f"{name}.".startswith(prefixes)] == []


@pytest.mark.parametrize("part", ["base", "inputs", "worker"])
def test_what_runs_beside_the_target_needs_nothing_installed(part):
    packages = {name.partition(".")[0] for name in imports(part)}
    assert packages - sys.stdlib_module_names <= {"gexplore"}


def test_only_the_command_line_has_a_screen():
    for part in ALLOWED.keys() - {"cli"}:
        assert {"click", "rich"}.isdisjoint(name.partition(".")[0] for name in imports(part))


def test_the_wheel_has_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {".".join(file.parent.relative_to(ROOT).parts) for file in FILES}
    assert folders <= set(listed)
