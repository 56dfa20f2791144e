"""Several workers on one corpus, frontier and policy."""

import os

import pytest

import gexplore
from benchmarks.runs import eventually
from gexplore.base.machine import usable_bytes, usable_cores

LADDER = """
def climb(data: bytes, n: int):
    if data[:4] == b"open":
        if data[4:9] == b"-the-":
            if data[9:] == b"gate":
                if n % 1000 == 617:
                    return 1 // (n - 5617)
"""


@pytest.mark.parametrize("policy", ["heuristic", "learned"])
def test_a_budget_of_runs_is_spent_exactly_by_several_workers(explore, policy):
    report = explore(LADDER, runs=20_000, jobs=3, policy=policy)
    assert report.executions == report.steps[-1].executions == 20_000
    assert report.covered == report.total
    assert [finding.exception for finding in report.findings] == ["ZeroDivisionError"]


def test_a_budget_of_steps_is_kept_by_several_workers(explore):
    report = explore("import time\ndef f(n: int): time.sleep(0.005)", runs=None, steps=30, jobs=3)
    assert (len(report.steps), report.steps[-1].executions) == (30, report.executions)


def test_workers_run_at_the_same_time(explore, workspace):
    (workspace / "met").mkdir()
    source = f"""
        import os, time
        def f(n: int):
            os.mkdir(mine := f"{workspace}/met/{{os.getpid()}}")
            time.sleep(0.02)
            company = len(os.listdir(os.path.dirname(mine)))
            os.rmdir(mine)
            assert company < 3
    """
    report = explore(source, runs=400, jobs=3, allow=gexplore.Allow(write=["met"]))
    assert [finding.exception for finding in report.findings] == ["AssertionError"]


def test_there_is_a_worker_for_each_usable_core(launch, write_target):
    run = launch("fuzz", write_target("def f(n: int): pass"), "--time=60", "--memory=16")
    assert eventually(lambda: len(run.workers()) == usable_cores())


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
    ],
)
def test_a_containers_quota_limits_the_cores(write_target, workspace, files, cores):
    for name, content in {**files, "memory.max": "1048576"}.items():
        write_target(content, name)
    assert usable_cores(workspace) == (cores or len(os.sched_getaffinity(0)))
    assert usable_bytes(workspace) == 1 << 20


def test_a_budget_that_loading_has_used_up_is_an_error_and_no_pass(explore):
    with pytest.raises(gexplore.UsageError, match="nothing was run"):
        explore("import time\ntime.sleep(0.3)\ndef f(): pass", runs=None, time=0.2)
