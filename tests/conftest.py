import os
import subprocess
import sys
import textwrap

import pytest
from hypothesis import settings

import gexplore
from benchmarks.runs import Run

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def workspace(tmp_path, tmp_path_factory, monkeypatch):
    """Each test has its own project folder, and none touches the user's cache."""
    project = tmp_path / "project"
    project.mkdir()
    monkeypatch.chdir(project)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    return project


@pytest.fixture
def write_target(workspace):
    def write(source, name="target.py"):
        path = workspace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source).lstrip("\n"), encoding="utf-8")
        return path

    return write


@pytest.fixture
def explore(write_target):
    """Fuzz some source, repeatably, with the policy that needs no torch."""

    def run(source, function="", **options):
        target = f"{write_target(source)}::{function}".removesuffix("::")
        return gexplore.fuzz(target, **{"seed": 0, "runs": 500, "policy": "heuristic", **options})

    return run


@pytest.fixture
def command():
    def run(*arguments, **environment):
        return subprocess.run(
            [sys.executable, "-m", "gexplore", *map(str, arguments)],
            capture_output=True,
            text=True,
            env={**os.environ, **environment},
            timeout=120,
            check=False,
        )

    return run


@pytest.fixture
def launch(tmp_path):
    """Start the command, with a temporary folder that is its alone."""
    (temporary := tmp_path / "tmp").mkdir()
    runs = []

    def start(*arguments):
        runs.append(Run(arguments, temporary))
        return runs[-1]

    yield start
    for run in runs:
        run.process.kill()
        run.process.communicate()
