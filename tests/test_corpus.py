"""Stored inputs: their formats, replay and merging."""

import json
from pathlib import Path

import pytest

import gexplore

PARSER = """
def f(data: bytes):
    if hash(data) == hash(b"deep"[::-1]):
        return 1
    if len(data) > 5000:
        return 2
    if data[:1] == b"a":
        return 3
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def seeds(workspace):
    folder = workspace / "my seeds"
    (folder / "nested").mkdir(parents=True)
    files = {"nested/x": b"peed", "empty": b"", "big": b"z" * 6000, "a1": b"a1", "a2": b"a22"}
    for name, content in {**files, "huge": bytes(9 << 20)}.items():
        (folder / name).write_bytes(content)
    return folder


def test_a_users_corpus_is_read_whole_and_left_as_it_is(explore, seeds):
    before = contents(seeds)
    report = explore(PARSER, corpus=seeds, runs=20)
    assert report.covered == report.total
    assert contents(seeds) == before
    assert ["huge" in note and "limit" in note for note in report.notes] == [True]


@pytest.mark.parametrize("first", ["pass", "isinstance(data, str)", "'''>>> f(b'x')'''"])
def test_a_bytes_entry_point_stores_raw_bytes(explore, workspace, first):
    explore(f"def f(data: bytes):\n    {first}\n    if data == b'magic': return 1")
    assert b"magic" in contents(workspace / ".gexplore" / "corpus").values()


def test_raw_bytes_are_replayed_by_their_own_function_until_it_is_renamed(explore, write_target):
    source = "".join(f"def f{n}(data: bytes):\n    if data == b'n{n}': return\n" for n in range(5))
    first, stored = explore(source), len(contents(Path(".gexplore/corpus")))
    again = gexplore.replay("target.py")
    assert (again.covered, again.executions) == (first.total, stored)
    write_target(source.replace("f3", "renamed"))
    assert gexplore.replay("target.py").covered == first.total


def test_a_merge_keeps_the_coverage_in_fewer_files(write_target, seeds, workspace):
    target = write_target(PARSER)
    whole = gexplore.replay(target, seeds, merge_into="small")
    assert len(contents(workspace / "small")) == 4
    assert gexplore.replay(target, "small").covered == whole.covered == 6
    gexplore.replay(target, seeds, merge_into="small")
    assert len(contents(workspace / "small")) == 4


def test_one_file_can_be_replayed_and_shrunk(command, write_target, workspace):
    write_target("def f(data: bytes):\n    assert b'!' not in data")
    (workspace / "crash-1").write_bytes(b"a long input ! with one mark")
    result = command("replay", "target.py", "crash-1", "--shrink")
    assert (result.returncode, "f(data=b'!')" in result.stdout) == (1, True)
    assert list(contents(workspace / ".gexplore" / "findings").values()) == [b"!"]


def store(workspace, **call):
    (workspace / "x.call.json").write_text(json.dumps({"entry": "target:f", **call}))
    return gexplore.replay("target.py", "x.call.json")


def test_version_1_of_a_stored_call_opens(write_target, workspace):
    write_target("def f(a: dict[str, float], b: bytes, c: str, d: int = 1): assert False")
    pairs = {"dict": [{"tuple": ["k", {"float": "inf"}]}]}
    arguments = {"a": pairs, "b": {"bytes": "00ff"}, "c": {"utf8": "c3a9"}}
    (finding,) = store(workspace, version=1, arguments=arguments).findings
    assert finding.call == r"f(a={'k': float('inf')}, b=b'\x00\xff', c='é')"


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ({"version": 2, "arguments": {}}, "version 2 is unknown"),
        ({"version": 1}, "not a stored call"),
        ({"version": 1, "arguments": {"n": "text"}}, "fit no entry point"),
        ({"version": 1, "arguments": {"n": [1]}}, "fit no entry point"),
    ],
)
def test_a_stored_call_that_cannot_be_used_is_named(write_target, workspace, call, reason):
    write_target("def f(n: int): pass")
    assert reason in store(workspace, **call).notes[0]
