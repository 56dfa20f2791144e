"""Kills, full disks, damaged files and rival runs lose nothing, and leave nothing behind."""

import json
import os
import resource
import signal
import subprocess
import time
from random import Random

import pytest

from benchmarks.runs import eventually, losses

TARGET = """
import tomllib
def load(text: str):
    if text == "boom":
        return [][0]
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        pass
"""
FUZZ = ("fuzz", "target.py", "--source=tomllib", "--policy=heuristic", "--jobs=2", "--time=60")


def assert_all_is_kept(workspace, output):
    assert "branches" in output
    assert not losses(output, workspace / "target.py", workspace / ".gexplore", sources="tomllib")


@pytest.mark.parametrize("seed", range(3))
def test_killing_the_coordinator_loses_nothing(launch, write_target, workspace, seed):
    write_target(TARGET)
    run = launch(*FUZZ)
    output = run.read_until("found IndexError")
    time.sleep(Random(seed).random())
    run.process.kill()
    output += run.finish()[1]
    assert run.has_left_nothing()
    assert_all_is_kept(workspace, output)


def test_killing_the_coordinator_ends_what_the_target_started(launch, write_target):
    write_target("import subprocess\nsubprocess.Popen(['sleep', '600'])\ndef f(n: int): pass")
    run = launch("fuzz", "target.py", "--allow-subprocess", "--time=60")
    assert eventually(lambda: any(b"600" in command for command in run.helpers().values()))
    run.process.kill()
    assert run.has_left_nothing()


def test_killed_workers_are_replaced_and_are_no_finding(launch, write_target, workspace):
    write_target(TARGET)
    run = launch(*FUZZ, "--json=report.json")
    output = run.read_until("found IndexError")
    for _ in range(4):
        assert eventually(lambda: len(run.workers()) >= 2)
        time.sleep(0.3)
        subprocess.run(["kill", "-9", *map(str, run.workers())], check=False)
    time.sleep(0.5)
    assert eventually(run.workers)
    run.process.terminate()
    status, rest = run.finish()
    report = json.loads((workspace / "report.json").read_text())
    assert (status, report["interrupted"]) == (1, True)
    assert "crash" not in [finding["kind"] for finding in report["findings"]]
    assert run.has_left_nothing()
    assert_all_is_kept(workspace, output + rest)


def test_a_disk_that_fills_up_ends_the_run_clearly(launch, write_target, workspace):
    write_target(TARGET)
    run = launch(*FUZZ)
    output = run.read_until("step ")
    resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE, (10, 10))  # each write now stops short
    status, rest = run.finish()
    assert (status, "Traceback" in rest) == (2, False)
    assert "File too large" in rest
    assert run.has_left_nothing()
    assert_all_is_kept(workspace, output + rest)
    assert not list(workspace.glob(".gexplore/*/.*"))


def test_a_run_takes_up_what_another_adds_to_its_folder(launch, write_target, workspace):
    write_target("""
        import hashlib
        def f(data: bytes):
            assert not hashlib.md5(data).hexdigest().startswith("c8dae1c50e09")
            return 1 if data else 0
    """)
    run = launch("fuzz", "target.py", "--policy=heuristic", "--jobs=1", "--time=60")
    run.read_until("step ")
    (workspace / "secret").write_bytes(b"sesame")
    second = launch("fuzz", "target.py", "--policy=heuristic", "--runs=50", "--corpus=secret")
    assert second.finish()[0] == 1
    assert "AssertionError" in run.read_until("found")
    run.process.send_signal(signal.SIGINT)
    assert run.finish()[0] == 1


@pytest.mark.parametrize(
    "content", [b"", b'{"version": 1, "entry": "tar', b"\xff" * 9, b"[" * 9**6]
)
def test_a_damaged_input_is_named_and_set_aside(explore, workspace, content):
    (corpus := workspace / ".gexplore" / "corpus").mkdir(parents=True)
    (corpus / "broken.call.json").write_bytes(content)
    (corpus / "newer.call.json").write_text('{"version": 2}')
    notes = explore("def f(n: int): pass", runs=20).notes
    (aside,) = (corpus / ".damaged").iterdir()
    assert aside.read_bytes() == content
    assert any("broken.call.json is damaged" in note and aside.name in note for note in notes)
    assert (corpus / "newer.call.json").exists()
    assert not (corpus / "broken.call.json").exists()


def test_a_damaged_cache_is_made_again(explore, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    source = "def f(n: int):\n    if n: return 1"
    explore(source, runs=20)
    (cached,) = tmp_path.glob("cache/gexplore/code/*")
    os.truncate(cached, cached.stat().st_size // 2)
    assert explore(source, runs=20).percent == 100


HARD = {
    "leaks memory": "KEPT.append(b'x' * (1 << 20))",
    "leaks threads": "threading.Thread(target=time.sleep, args=(600,), daemon=True).start()",
    "leaks descriptors": "KEPT.extend(os.open('/dev/null', os.O_RDONLY) for _ in range(64))",
    "works in a thread": "KEPT or KEPT.append(threading.Thread(target=spin, daemon=True).start())",
    "is not deterministic": "1 if os.urandom(1) > b'a' else 0",
    "closes its output": "sys.stdout.close(), os.closerange(0, 3)",
    "floods its output": "print('x' * 100_000), print('x' * 100_000, file=sys.stderr)",
    "reads its input": "sys.stdin.read()",
    "changes folder": "os.chdir('/')",
    "lowers the recursion limit": "sys.setrecursionlimit(30)",
    "ignores signals": "[signal.signal(n, signal.SIG_IGN) for n in (2, 12, 15, 23)]",
    "leaves an alarm set": "signal.signal(14, ring), signal.setitimer(0, 0.05)",
}


@pytest.mark.parametrize("habit", HARD)
def test_a_hard_target_gives_its_bug_and_no_other(explore, habit):
    source = f"""
        import os, signal, sys, threading, time
        KEPT = []
        def ring(*_):
            raise TimeoutError
        def spin():
            while len(KEPT) < 2:
                time.sleep(0.0001)
        def f(word: str, n: int):
            {HARD[habit]}
            if word == "sesame":
                return 100 // (n - 4321)
    """
    report = explore(source, "f", runs=1500, memory_mb=128)
    assert [(f.exception, f.status) for f in report.findings] == [
        ("ZeroDivisionError", "confirmed")
    ]
    assert report.executions == 1500
    assert habit != "leaks memory" or any("may leak" in note for note in report.notes)


def test_a_failure_that_needs_earlier_calls_is_flaky(explore):
    source = """
        CALLS = []
        def f(n: int):
            CALLS.append(n)
            assert len(CALLS) != 100
    """
    assert [finding.status for finding in explore(source).findings] == ["flaky"]


def test_a_target_cannot_fill_the_disk_with_small_files(launch, write_target):
    write_target("""
        import os
        def f(n: int):
            open(os.urandom(8).hex(), "w").close()
    """)
    run = launch("fuzz", "target.py", "--policy=heuristic", "--jobs=1", "--time=100")
    assert eventually(run.workers)
    first = run.workers()
    assert eventually(lambda: run.workers() not in ([], first))
    assert len(list(run.temporary.glob("gexplore-*"))) == 1


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("x = 1\n" * (3 << 20), "16 MB"),
        ("x = " + "(" * 300 + ")" * 300, "too many nested"),
        ("x = " + "-" * 100_000 + "1", "nested too deeply"),
        ("x = " + "1 + " * 100_000 + "1", "nested too deeply"),
    ],
    ids=["large", "brackets", "signs", "sum"],
)
@pytest.mark.parametrize("verb", ["fuzz", "graph"])
def test_source_past_a_limit_is_refused(command, workspace, verb, source, words):
    (workspace / "target.py").write_text(source)
    result = command(verb, "target.py")
    assert (result.returncode, words in result.stderr) == (2, True), result.stderr[-300:]


def test_a_long_runs_idle_steps_are_thinned(explore, monkeypatch):
    monkeypatch.setattr("gexplore.engine.campaign.MAX_STEPS", 10)
    report = explore("def f(n: int):\n    if n: return 1", runs=None, steps=200)
    assert report.steps[-1].step == 200
    assert len(report.steps) < 50
    assert sum(step.reward for step in report.steps) == 1
