"""The network, its checkpoint and its training."""

from dataclasses import replace

import pytest
import safetensors.numpy

import gexplore
from gexplore.engine.shares import Shares
from gexplore.policy.checkpoint import read_checkpoint, shipped_path

NESTED = """
def f(code: int, name: str):
    if code == 4242:
        if name.startswith("adm"):
            return 1
"""


def test_the_shipped_policy_halves_what_the_baselines_leave_uncovered():
    left = {
        p: gexplore.evaluate(p, 80, seed=5).uncovered for p in ("learned", "untrained", "random")
    }
    assert left["learned"] <= min(left["untrained"], left["random"]) / 2


def test_under_a_counted_budget_the_network_makes_every_decision(explore):
    report = explore(NESTED, policy="learned", runs=100)
    assert report.network.decisions == len(report.steps)
    assert report.covered == 4


def test_with_no_mutation_a_step_is_one_input(explore):
    report = explore(NESTED, policy="learned", mutation=False, runs=None, steps=5)
    assert [step.executions for step in report.steps] == [1, 2, 3, 4, 5]
    assert sum(step.reward for step in report.steps) == 1


def test_the_shipped_checkpoint_is_small_and_made_by_the_default_recipe():
    assert shipped_path().stat().st_size < 10 << 20
    recipe = read_checkpoint(shipped_path()).description["training"]["recipe"]
    assert gexplore.Recipe(**recipe) == gexplore.Recipe()


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda content: content[:-100], "damaged"),
        (lambda content: b"", "damaged"),
        (lambda content: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:], "checksum"),
        (lambda content: content.replace(b'format":"1"', b'format":"7"'), "format version 7"),
        (lambda content: safetensors.numpy.save({}), "not one of gexplore's"),
    ],
)
def test_a_bad_checkpoint_is_an_error_however_short_the_run(explore, workspace, damage, reason):
    (workspace / "bad").write_bytes(damage(shipped_path().read_bytes()))
    with pytest.raises(gexplore.CheckpointError, match=reason):
        explore(NESTED, policy="bad", runs=None, time=0.01)


def test_training_learns_and_resumes_after_an_interruption(workspace):
    recipe, rounds = gexplore.Recipe(imitation=6, reinforcement=2, programs=16), []

    def interrupt(round):
        rounds.append(round)
        if round.number == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gexplore.train("mine", recipe, interrupt)
    with pytest.raises(gexplore.UsageError, match="other options"):
        gexplore.train("mine", replace(recipe, seed=1))
    gexplore.train("mine", recipe, rounds.append)
    assert [round.number for round in rounds] == list(range(1, 9))
    assert rounds[-1].phase == "reinforcement"
    assert [path.name for path in workspace.iterdir()] == ["mine"]
    assert gexplore.evaluate("mine", 30).uncovered < gexplore.evaluate("untrained", 30).uncovered


def test_a_network_that_is_late_and_finds_nothing_keeps_a_small_share():
    shares, turns = Shares({False: 1.0, True: 0.03}), []
    for step in range(3000):
        turns.append(shares.due((True, False) if step > 400 else (False,)))
        shares.charge(turns[-1], 0.03, 0)
    assert 0.015 < sum(turns) / len(turns) < 0.05
