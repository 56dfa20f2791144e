"""Demonstrations: search tries actions for real, and the best is noted as the one to take."""

from collections.abc import Iterable, Iterator
from random import Random
from typing import cast

from gexplore.engine.draft import ActionDraft
from gexplore.engine.exploration import Exploration
from gexplore.engine.frontier import Tactic
from gexplore.engine.leads import Lead
from gexplore.engine.replay import Replay
from gexplore.engine.tokens import CONSTANTS, FRESH, TOKEN_COUNT, Verb
from gexplore.environment import Observation
from gexplore.inputs.values import Input
from gexplore.policy.network import HISTORY_STEPS, Decision, lead_features
from gexplore.training.arena import is_covered

_LEADS_SEARCHED = 3
_NEARBY_HOPS = 4
_DETOUR_BONUS = 0.6  # a branch that the parent does not take is the harder one to get later
_EDIT_PENALTY = 0.01

Choices = tuple[int, ...]


def single_inputs(world: Exploration, steps: int) -> list[Decision]:
    """An episode with one input to a step, each the best that a greedy search over edits finds."""
    episode = []
    for step in range(steps):
        world.steps_left = steps - step
        observation = world.observe()
        leads = cast(list[Lead], observation.leads)
        by_parent = {id(lead.parent): index for index, lead in reversed(list(enumerate(leads)))}
        found = [(*_best_edits(leads[i]), i) for i in sorted(by_parent.values())[:_LEADS_SEARCHED]]
        gain, choices, index = max(found, key=lambda result: result[0])
        if gain <= 0:
            break
        episode.append(_take(world, observation, index, (*choices, Tactic.TRY)))
        if is_covered(world):
            break
    return episode


def campaign(world: Exploration, rng: Random) -> list[Decision]:
    """A stretch of a campaign: the heuristic's choice, unless another suggestion gains more."""
    world.seed([])
    heuristic = world.heuristic()
    for _ in range(int(rng.random() ** 2 * 60)):
        world.step(heuristic.act(world.observe(), 2))
    episode = []
    for _ in range(HISTORY_STEPS):
        observation = world.observe()
        leads = cast(list[Lead], observation.leads)
        tactic = leads[0].prospect.tactic
        index, choices = 0, cast(Choices, (tactic,))
        if tactic == Tactic.TRY:
            options = [
                (i, rank, s)
                for i, lead in enumerate(leads[:2])
                for rank, s in enumerate(lead.suggestions[:4])
            ]
            reached = _measure(world, [s.edit.apply(leads[i].parent.input) for i, _, s in options])
            gains = [bool(probes - world.coverage.probes) for probes in reached]
            index, rank, _ = options[gains.index(max(gains))]
            choices = (TOKEN_COUNT + list(leads[index].staging.suggestions)[rank], tactic)
        episode.append(_take(world, observation, index, choices))
    return episode


def _take(world: Exploration, observation: Observation, index: int, choices: Choices) -> Decision:
    lead = observation.leads[index]
    offer, draft, spelling = lead_features(observation), lead.draft(), []
    for choice in choices:
        spelling.append((int(choice), draft.legal()))
        draft.push(choice)
    world.step([draft.action()])
    return Decision(offer, index, lead.scene(), spelling)


def _measure(world: Exploration, inputs: list[Input]) -> list[frozenset[int]]:
    probes = Replay(world.pool, inputs).probes
    return [probes.get(index, frozenset()) for index in range(len(inputs))]


def _best_edits(lead: Lead) -> tuple[float, Choices]:
    world, draft = lead.world, lead.draft()
    (baseline,) = _measure(world, [lead.parent.input])

    def worth(probes: Iterable[int]) -> float:
        new = [probe for probe in probes if probe not in world.coverage.probes]
        return sum(1 + _DETOUR_BONUS * (probe not in baseline) for probe in new)

    best, taken = worth(baseline) if Tactic.TRY in draft.legal() else 0, cast(Choices, ())
    candidates = list(_candidate_edits(lead))
    while True:
        openings = set(draft.legal())
        trials: dict[str, tuple[Choices, ActionDraft]] = {}
        for choices in candidates:
            if choices[0] in openings and (trial := _extended(draft, choices)):
                trials.setdefault(repr(trial.action().input), (choices, trial))
        reached = _measure(world, [trial.action().input for _, trial in trials.values()])
        scores = [
            worth(probes) - _EDIT_PENALTY * len(c)
            for (c, _), probes in zip(trials.values(), reached, strict=True)
        ]
        if not scores or max(scores) <= best:
            return best, taken
        winner = scores.index(max(scores))
        choices, draft = list(trials.values())[winner]
        best, taken = worth(reached[winner]), taken + choices


def _extended(draft: ActionDraft, choices: Choices) -> ActionDraft | None:
    trial = draft.copy()
    for position, choice in enumerate(choices):
        if position and not trial.allows(choice):
            return None
        trial.push(choice)
    return trial


def _candidate_edits(lead: Lead) -> Iterator[Choices]:
    """Every suggestion, and each slot with the operands near it in the graph, nearest first."""
    staging = lead.staging
    yield from ((TOKEN_COUNT + node,) for node in staging.suggestions)
    neighbours: dict[int, list[int]] = {}
    for source, destination, _ in staging.scene.edges.tolist():
        neighbours.setdefault(source, []).append(destination)
        neighbours.setdefault(destination, []).append(source)
    for node, slot in staging.slots.items():
        near, ring = {node: None}, [node]
        for _ in range(_NEARBY_HOPS):
            ring = list(
                dict.fromkeys(
                    n for inner in ring for n in neighbours.get(inner, ()) if n not in near
                )
            )
            near |= dict.fromkeys(ring)
        operands = [TOKEN_COUNT + n for n in near if n in staging.literals or n in staging.slots][
            1:9
        ]
        yield from ((TOKEN_COUNT + node, operand, verb) for operand in operands for verb in Verb)
        fitting = [token for token, value in CONSTANTS.items() if slot.allowed.holds(value)]
        yield from ((TOKEN_COUNT + node, token, Verb.SET) for token in (*fitting, FRESH))
        yield (TOKEN_COUNT + node, min(CONSTANTS), Verb.RESIZE)
