"""A real cluster of two nodes, on loopback."""

import json
import socket
from pathlib import Path

import pytest

from benchmarks.cluster import loopback_cluster
from benchmarks.runs import eventually

PROJECT = {
    "pyproject.toml": "",
    ".env": "SECRET=1",
    "shop/__init__.py": "",
    "shop/.token": "secret",
    "shop/words.txt": "sesame",
    "shop/lock.py": """
        import os, pathlib
        HERE = pathlib.Path(__file__).parent
        WORD = (HERE / "words.txt").read_text()
        def turn(word: str, n: int):
            if word == WORD and "gexplore-" in __file__:
                assert not (HERE / ".token").exists() and not (HERE.parent / ".env").exists()
                return "on a node"
            if word == "write":
                (HERE / "mark").touch()
            if word == "abort":
                os.abort()
            if word == "spin":
                while True: pass
            return 100 // (n - 4321)
    """,
}


@pytest.fixture(scope="module")
def nodes():
    with loopback_cluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(nodes, monkeypatch):
    for name, value in nodes.variables.items():
        monkeypatch.setenv(name, value)
    return nodes


def test_fuzzing_on_nodes_finds_the_same_and_is_contained(
    cluster, command, write_target, workspace
):
    for name, source in PROJECT.items():
        write_target(source, name)
    options = ("--runs=6000", "--policy=heuristic", "--timeout=0.3", "--json=report.json")
    result = command("fuzz", "shop", "--ray", cluster.address, *options)
    assert result.returncode == 1, result.stderr
    report = json.loads((workspace / "report.json").read_text())
    found = {(f["kind"], f["location"], f["status"]) for f in report["findings"]}
    places = {"crash": 11, "hang": 13, "exception": 14}
    assert found == {(kind, f"shop/lock.py:{line}", "confirmed") for kind, line in places.items()}
    assert report["executions"] == 6000
    assert report["branches"]["covered"] == 8  # with one that only a node takes, less two fatal
    assert report["containment"]["blocked"] == [
        {"action": "write", "subject": str(workspace / "shop" / "mark")}
    ]
    assert eventually(lambda: not list(cluster.temporary.glob("gexplore-*")))


def test_a_c_target_travels(cluster, command):
    example = Path(__file__).parents[1] / "examples" / "records.c"
    result = command("fuzz", example, "--ray", cluster.address, "--runs=5000", "--policy=heuristic")
    assert (result.returncode, "buffer-overflow" in result.stdout) == (1, True), result.stderr


def test_training_plays_on_nodes(cluster, command, write_target, workspace):
    target = write_target("def f(a: int, b: str):\n    if a > 3 and b == 'x' and a < 9: return 1")
    rounds = ("--imitation=2", "--review=0", "--reinforcement=1", "--programs=2")
    result = command("train", target, "--init=default", "--ray", cluster.address, *rounds)
    assert result.returncode == 0, result.stderr
    metrics = (workspace / "policy.metrics.jsonl").read_text().splitlines()
    assert [json.loads(line)["coverage"] > 0 for line in metrics] == [True] * 3


def test_a_run_outlives_a_node(cluster, launch, write_target, workspace):
    """It comes last, as it leaves one node."""
    (flags := workspace / "flags").mkdir()
    write_target(f"""
        import os
        def f(n: int):
            open(f"{flags}/{{os.getpid()}}", "w").close()
            assert not os.path.exists("{flags}/late")
    """)
    options = ("--time=100", "--policy=heuristic", "--allow-write=flags", "--json=report.json")
    run = launch("fuzz", "target.py", "--ray", cluster.address, *options)
    assert eventually(lambda: len(list(flags.iterdir())) == 2)
    cluster.kill_second_node()
    assert eventually(lambda: not all(Path("/proc", f.name).exists() for f in flags.iterdir()))
    (flags / "late").touch()
    run.read_until("found AssertionError")
    run.process.terminate()
    assert run.finish()[0] == 1
    assert json.loads((workspace / "report.json").read_text())["interrupted"]
    assert eventually(lambda: not list(cluster.temporary.glob("gexplore-*")))


def test_a_wrong_address_is_refused(command, write_target):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        silent = f"127.0.0.1:{unused.getsockname()[1]}"
        for address, words in {silent: "No Ray cluster answers", "local": "HOST:PORT"}.items():
            result = command("fuzz", write_target("def f(): pass"), "--ray", address)
            assert (result.returncode, words in result.stderr) == (2, True)
