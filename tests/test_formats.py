"""What version 1 of each format stored must always open. Never make `formats/v1` again."""

import json
import shutil
from pathlib import Path

import pytest

import gexplore


@pytest.fixture
def stored(workspace):
    shutil.copytree(Path(__file__).with_name("formats") / "v1", workspace, dirs_exist_ok=True)


@pytest.mark.usefixtures("stored")
def test_a_corpus_its_findings_and_a_baseline_open_whole(workspace):
    report = gexplore.replay("target.py", out="out", baseline="baseline.json")
    assert report.notes == []
    assert report.executions == len(list(workspace.glob("out/*/*")))
    assert report.covered == report.total == 8
    found = sorted((finding.exception, finding.accepted) for finding in report.findings)
    assert found == [("IndexError", True), ("ZeroDivisionError", True)]


@pytest.mark.usefixtures("stored")
def test_a_checkpoint_opens_and_decides():
    report = gexplore.fuzz("target.py", policy="tiny.safetensors", runs=30, seed=0)
    assert report.executions == 30
    assert report.network.executions >= 24  # the rest try a divisor of zero


@pytest.mark.parametrize("dtype", ["BF16", "F8_E4M3"])
def test_another_programs_tensors_are_refused(explore, workspace, dtype):
    size = {"BF16": 2, "F8_E4M3": 1}[dtype]
    header = json.dumps({"w": {"dtype": dtype, "shape": [1], "data_offsets": [0, size]}}).encode()
    (workspace / "other").write_bytes(len(header).to_bytes(8, "little") + header + bytes(size))
    with pytest.raises(gexplore.CheckpointError):
        explore("def f(): pass", policy="other")


@pytest.mark.parametrize(
    ("name", "start", "options"),
    [("pyproject.toml", "a = ", {}), ("known.json", "", {"baseline": "known.json"})],
)
def test_a_file_that_is_nested_without_end_is_refused(explore, workspace, name, start, options):
    (workspace / name).write_text(start + "[" * 100_000)
    with pytest.raises(gexplore.UsageError, match=name):
        explore("def f(): pass", **options)


def test_an_evaluation_in_a_world_is_written(command, workspace):
    command("eval", "--world=maze", "--programs=3", "--policy=heuristic", "--json=scores.json")
    written = json.loads((workspace / "scores.json").read_text())
    assert (written["version"], len(written["results"][0]["trials"])) == (1, 3)
