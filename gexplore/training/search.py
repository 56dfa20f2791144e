"""Find the edits that the decoder should have spelt, by trying them for real."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import cast

from gexplore.engine.exploration import Exploration
from gexplore.engine.leads import Lead
from gexplore.engine.menu.draft import ActionDraft
from gexplore.engine.menu.tokens import CONSTANTS, END, FRESH, TOKEN_COUNT, Verb
from gexplore.engine.replay import Replay
from gexplore.inputs.values import Input

_NEARBY_HOPS, _MAX_TRIALS = 4, 360
_DETOUR_BONUS = 0.6  # a branch that the parent does not take is the harder one to get later
_EDIT_PENALTY = 0.01

Choices = tuple[int, ...]


def measure(world: Exploration, inputs: list[Input]) -> list[frozenset[int]]:
    """The probes that each would reach. The environment does not learn of it."""
    probes = Replay(world.pool, inputs).probes
    return [probes.get(index, frozenset()) for index in range(len(inputs))]


def best_edits(lead: Lead) -> tuple[float, Choices]:
    """What they are worth, and their spelling, by a greedy search that keeps no needless edit."""
    world, draft = lead.world, ActionDraft(lead)
    (baseline,) = measure(world, [lead.parent.input])

    def worth(probes: Iterable[int]) -> float:
        new = [probe for probe in probes if probe not in world.coverage.probes]
        return sum(1 + _DETOUR_BONUS * (probe not in baseline) for probe in new)

    best, taken = worth(baseline) if END in draft.legal() else 0, cast(Choices, ())
    candidates = list(islice(_candidate_edits(lead), _MAX_TRIALS))
    while True:
        openings = set(draft.legal())
        trials: dict[str, tuple[Choices, ActionDraft]] = {}
        for choices in candidates:
            if choices[0] in openings and (trial := _extended(draft, choices)):
                trials.setdefault(repr(trial.action().input), (choices, trial))
        reached = measure(world, [trial.action().input for _, trial in trials.values()])
        scores = [
            worth(probes) - _EDIT_PENALTY * len(c)
            for (c, _), probes in zip(trials.values(), reached, strict=True)
        ]
        if not scores or max(scores) <= best:
            return best, (*taken, END)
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
