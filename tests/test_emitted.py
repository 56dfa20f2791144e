"""The tests that gexplore writes pass, lint clean, keep the coverage and do no harm."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import gexplore

SAMPLE = """
import argparse, datetime, random
from collections.abc import Callable
class Stack:
    def __init__(self) -> None:
        self.items: list[int] = []
    def push(self, item: int) -> None:
        if item == 13:
            raise ValueError("unlucky")
        self.items.append(item)
    def __len__(self) -> int:
        return len(self.items)
    def mean(self) -> float:
        return sum(self.items) / len(self.items)
def test_like(n: int): return [n] if n > 3 else None
def unsteady(n: int):
    if n == 1: return datetime.date.today().isoformat()
    if n == 2: return random.random() < 0.999
    if n == 3: return list({"a", "b", "c", "d", "e", "f"})
    return repr(object())
def countdown(n: int):
    return (i for i in range(n % 3))
def spin(n: int):
    while n == 99: pass
def rows(fetch: "Callable[[], Stack]"):
    return len(fetch())
def ask():
    return argparse.ArgumentParser().parse_args(), input()
def refuse():
    raise Exception("never")
def save(n: int):
    open("here", "w").close()
"""


def run(*arguments, **environment):
    result = subprocess.run(
        [sys.executable, "-m", *arguments],
        capture_output=True,
        text=True,
        env={**os.environ, **environment},
        check=False,
    )
    assert result.returncode == 0, result.stdout
    return result.stdout


def test_the_file_passes_elsewhere_and_says_what_it_should(explore):
    explore(SAMPLE, emit_tests="tests/test_it.py", runs=1500, timeout=0.2)
    text = Path("tests/test_it.py").read_text()
    for seed in ("11", "12"):
        assert "1 skipped, 1 xfailed" in run("pytest", "-q", "tests", PYTHONHASHSEED=seed)
    run("ruff", "check", "--isolated", "tests")
    assert "with pytest.raises(ValueError):\n        stack.push(item=13)" in text
    assert "raises=ZeroDivisionError, strict=True" in text
    assert "assert isinstance(unsteady(n=1), str)" in text
    assert "assert isinstance(unsteady(n=2), bool)" in text
    assert "assert caught.type is Exception" in text
    assert "len(stack)" in text
    assert "import gexplore" not in text
    assert not Path("here").exists()


def test_the_file_keeps_the_coverage_of_a_dotted_target():
    options = {"runs": 3000, "seed": 0, "policy": "heuristic", "standard_coverage": True}
    report = gexplore.fuzz("tomllib::loads", emit_tests="test_it.py", **options)
    assert "sys.path" not in Path("test_it.py").read_text()
    run("coverage", "run", "--branch", "--include=*/tomllib/*", "-m", "pytest", "test_it.py")
    total = run("coverage", "json", "-o", "-")
    assert (
        f'"covered_branches": {report.standard_coverage.covered},'
        in total.rpartition('"totals"')[2]
    )


def test_a_blocked_call_is_never_written(explore, tmp_path):
    source = f"""
        def f(n: int):
            if n == 5:
                try: open({str(tmp_path / "outside")!r}, "w")
                except OSError: return 1
    """
    assert explore(source, emit_tests="test_it.py").covered == 3
    assert "1 passed" in run("pytest", "-q", "test_it.py")
    assert not (tmp_path / "outside").exists()


def test_only_an_unedited_file_is_replaced(explore):
    for _ in range(2):
        explore("def f(n: int): return n", emit_tests="test_it.py")
    edited = Path("test_it.py").read_text() + "# mine\n"
    Path("test_it.py").write_text(edited)
    with pytest.raises(gexplore.UsageError, match="by hand"):
        explore("def f(n: int): return n", emit_tests="test_it.py")
    assert Path("test_it.py").read_text() == edited
