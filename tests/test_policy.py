"""The network, its checkpoint and its training."""

import math
import re
import sys
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import safetensors.numpy
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import gexplore
from gexplore.base.names import WORLDS
from gexplore.engine.shares import Shares
from gexplore.environment import Scene, Schema
from gexplore.graph import splits
from gexplore.policy.checkpoint import read_checkpoint, shipped_path
from gexplore.policy.learned import untrained_network
from gexplore.policy.uniform import RandomPolicy
from gexplore.training import arena
from gexplore.training.greet import Greet, Settings, Unlabelled
from gexplore.training.memory import Memory
from gexplore.training.probe import predictions
from gexplore.training.recipe import PHASES, usual_recipe
from gexplore.training.sources import PARTS, Source, manifest

NESTED = """
def f(code: int, name: str):
    if code == 4242:
        if name.startswith("adm"):
            return 1
"""


def values(*arguments, **options):
    return {score.policy: score.value for score in gexplore.evaluate(*arguments, **options)}


def test_the_shipped_policy_halves_what_the_baselines_leave_uncovered():
    left = values("generated", ["learned", "untrained", "random"], programs=40)
    assert left["learned"] <= min(left["untrained"], left["random"]) / 2


def test_on_a_module_that_it_never_saw_it_covers_a_quarter_more_than_the_heuristic():
    covered = values("modules", ["learned", "heuristic"], sources=["getopt"], runs=[40], seeds=4)
    assert covered["learned"] >= 1.25 * covered["heuristic"]


def test_the_same_seed_repeats_a_learned_campaign_in_another_process(command, write_target):
    for out in "12":
        options = ("--runs", 80, "--seed", 4, "--out", out)
        command("fuzz", "shlex::split", *options, PYTHONHASHSEED=out)
    first, second = ({file.name for file in Path(out, "corpus").iterdir()} for out in "12")
    assert first == second != set()


def test_every_lead_and_every_spelling_is_well_typed(write_target):
    write_target("""
        from typing import Literal
        class Box:
            def put(self, mode: Literal["in", "out"], items: list[int] | list[str], tag="a"):
                if mode == "in" and tag.startswith("x") and items[:1] == [7]: return 1
            def peek(self, key: bytes | None):
                if key == b"top": return 2
    """)
    with arena.real(Source("target.py")) as place:
        world, policy = place.open(place.entries, 0, True), RandomPolicy(0)
        world.seed([], opens=False)
        for _ in range(60):
            situation = world.observe()
            actions = policy.act(situation, len(situation.candidates))
            assert all(world.entries[a.input[0]].shape.holds(a.input) for a in actions)
            world.step(actions[:4])


def test_the_menus_memory_stays_level_and_the_search_goes_on(monkeypatch):
    monkeypatch.setattr("gexplore.engine.menu.maker._MAX_KEYS", 2000)
    with arena.real(Source("difflib")) as place:
        world, policy, keys, covered = place.open(place.entries, 0, True), RandomPolicy(0), [], []
        world.seed([], opens=False)
        for _ in range(80):
            situation = world.observe()
            keys.append(situation.menu.groups.max())
            world.step(policy.act(situation, 2))
            covered.append(world.coverage.covered)
    assert 2000 < max(keys) < 5000
    assert covered[-1] > covered[next(step for step, many in enumerate(keys) if many > 2000)]


@pytest.mark.parametrize("seed", range(4))
def test_a_divisor_of_zero_is_tried_although_it_earns_no_branch(explore, seed):
    source = "def f(n: int):\n    if n > 5:\n        return 1 // (n - 12)"
    report = explore(source, policy="learned", runs=60, seed=seed)
    assert [finding.call for finding in report.findings] == ["f(n=12)"]


def test_a_slow_target_is_the_networks_alone(explore):
    source = "import time\ndef f(text: str):\n    time.sleep(0.01)\n    if text == 'go': return 1"
    report = explore(source, policy="learned", runs=None, time=8)
    assert report.network.executions > report.executions / 3
    assert report.covered == 2


class Digits:
    """A draft of three different tokens."""

    def __init__(self, chosen=()):
        self.chosen = chosen

    def legal(self):
        return [n for n in range(4) if n not in self.chosen] * (len(self.chosen) < 3)

    def push(self, choice):
        self.chosen += (choice,)

    def copy(self):
        return Digits(self.chosen)


@torch.no_grad()
def test_a_wide_beam_finds_every_legal_spelling_with_the_probability_that_training_gives_it():
    network = untrained_network(Schema(2, 2, 1, 1), 0)
    nodes = Scene(np.ones((2, 1), int), np.eye(2)[:, :1], np.array([[0, 1, 0]]))
    state, scene = torch.randn(1, 128), network.encoder([nodes], 2)
    beams = network.decoder.beam_search(scene, state, Digits(), 50)
    assert sorted(beam.draft.chosen for beam in beams) == list(permutations(range(4), 3))
    assert sum(math.exp(beam.log_prob) for beam in beams) == pytest.approx(1, abs=1e-4)
    best = beams[0].draft.chosen
    spelling = [(choice, Digits(best[:at]).legal()) for at, choice in enumerate(best)]
    assert network.decoder.score(scene, state, [spelling])[0] == pytest.approx(
        beams[0].log_prob, abs=1e-4
    )


def test_under_a_counted_budget_the_network_makes_every_decision(explore):
    report = explore(NESTED, policy="learned", runs=100)
    assert report.network.decisions == len(report.steps)
    assert report.covered == 4


def test_with_no_mutation_a_step_is_one_input(explore):
    report = explore(NESTED, policy="learned", mutation=False, runs=None, steps=5)
    assert [step.executions for step in report.steps] == [1, 2, 3, 4, 5]
    assert sum(step.reward for step in report.steps) == 1


@pytest.mark.parametrize("world", [None, *WORLDS])
def test_a_shipped_checkpoint_is_small_and_made_by_the_default_recipe(world):
    path = shipped_path(world or "default")
    assert path.stat().st_size < 10 << 20
    recipe = read_checkpoint(path).description["training"]["plan"]["recipe"]
    assert gexplore.Recipe(**recipe) == usual_recipe(False, world)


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


def test_training_on_ones_own_code_learns_and_resumes_after_an_interruption(write_target):
    recipe, rounds = gexplore.Recipe(2, 4, 1, 1, programs=6), []
    sources = [write_target(NESTED)]

    def interrupt(round):
        rounds.append(round)
        if round.number == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gexplore.train("mine", recipe, interrupt, sources=sources)
    with pytest.raises(gexplore.UsageError, match="other options"):
        gexplore.train("mine", replace(recipe, seed=1), sources=sources)
    gexplore.train("mine", recipe, rounds.append, sources=sources)
    assert [round.number for round in rounds] == list(range(1, 8))
    assert list(dict.fromkeys(round.phase for round in rounds)) == list(PHASES)
    assert len(Path("mine.metrics.jsonl").read_text().splitlines()) == 7
    assert {path.name for path in Path().glob("mine*")} == {
        "mine",
        "mine.metrics.jsonl",
        "mine.curves.svg",
    }
    left = values("generated", ["mine", "untrained"], programs=20)
    assert left["mine"] < left["untrained"]


def test_the_command_fine_tunes_the_shipped_checkpoint(command, write_target):
    few = ("--imitation", 1, "--review", 0, "--reinforcement", 0, "--programs", 1)
    assert command("train", write_target(NESTED), "--init", "default", *few).returncode == 0
    tuned, shipped = (
        read_checkpoint(p).arrays for p in (Path("policy.safetensors"), shipped_path())
    )
    assert 0 < max(abs(tuned[key] - shipped[key]).max() for key in shipped) < 0.01


def test_stored_lessons_cannot_run_code(workspace):
    Path("lessons-0.pickle").write_bytes(b"cos\nmkdir\n(S'made'\ntR.")
    with pytest.raises(gexplore.UsageError, match="damaged"):
        Memory(workspace, 1)
    assert not Path("made").exists()


def test_the_manifest_is_pinned_split_by_package_and_free_of_benchmark_code():
    parts = [{module.partition(".")[0] for module in manifest()[part]} for part in PARTS]
    assert sum(map(len, parts)) == len(set().union(*parts))
    assert len({details.get("pin") for details in manifest()["train"].values()}) > 50
    for module, details in manifest()["train"].items():
        assert "==" in details.get("pin", "") or module.partition(".")[0] in sys.stdlib_module_names
    harnesses = Path(__file__).parents[1].glob("benchmarks/harnesses/[mh]*/*.py")
    measured = {re.search(r'SOURCE = ."(\w+)', file.read_text())[1] for file in harnesses}
    assert len(measured) == 12
    modules = ["textwrap", "colorsys", "fractions", "graphlib", "humanize", "semver", "stdnum"]
    assert parts[0].isdisjoint([*measured, *modules, "tomli", "pip", "setuptools"])


@given(st.integers(0, 1000), st.integers(2, 5))
@settings(max_examples=40)
def test_hiding_any_fold_keeps_each_component_connected(seed, folds):
    rng, graph = np.random.default_rng(seed), nx.gnm_random_graph(30, 45, seed)
    edges = np.array([(*edge, 0) for edge in graph.edges])
    by_edge = splits.by_edge(edges, np.ones(len(edges), bool), folds, rng)
    by_node = splits.by_node(edges, np.ones(30, bool), folds, rng)
    assert set(by_edge) == set(by_node) == {splits.NEVER, *range(folds)}
    for fold in range(folds):
        hidden = edges[by_edge == fold, :2].tolist(), np.flatnonzero(by_node == fold).tolist()
        for rest in (
            nx.restricted_view(graph, [], map(tuple, hidden[0])),
            nx.restricted_view(graph, hidden[1], []),
        ):
            assert nx.number_connected_components(rest) == nx.number_connected_components(graph)


def test_greet_tells_two_communities_apart_from_noisy_features():
    torch.manual_seed(0)
    graph = nx.planted_partition_graph(2, 60, 0.15, 0.005, seed=0).to_directed()
    labels, known = torch.arange(120) // 60, torch.arange(120) % 6 == 0
    features = (
        torch.rand(120, 40) < 0.2 + 0.1 * (torch.arange(40) // 20 == labels[:, None])
    ).float()
    unlabelled, greet = Unlabelled(features, np.array(graph.edges), 2), Greet(40, Settings(32))
    for _ in range(40):
        greet.epoch(unlabelled)
    raw, learnt = (
        (predictions(x, labels, known).argmax(1) == labels).float().mean()
        for x in (features, greet.embed(unlabelled))
    )
    assert learnt > raw + 0.1


def test_eval_scores_the_encoder_in_folds():
    scores = gexplore.evaluate("encoder", ["learned"], sources=["difflib"])
    assert [len(score.trials["difflib"]) for score in scores] == [5, 5]
    assert all(0.5 < score.value <= 1 for score in scores)


def test_eval_says_why_a_small_source_cannot_score_the_encoder():
    with pytest.raises(gexplore.UsageError, match="covers 20 branches and misses 20"):
        gexplore.evaluate("encoder", ["learned"], sources=["colorsys"])


def test_a_network_that_is_late_and_finds_nothing_keeps_a_small_share():
    shares, turns = Shares({False: 1.0, True: 0.03}), []
    for step in range(3000):
        turns.append(shares.due((True, False) if step > 400 else (False,)))
        shares.charge(turns[-1], 0.03, 0)
    assert 0.015 < sum(turns) / len(turns) < 0.05
