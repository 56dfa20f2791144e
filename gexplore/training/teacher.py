"""Lessons from hindsight. The network plays, and what it might have done is tried on the side."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import cast

import numpy as np
from numpy.typing import NDArray

from gexplore.engine.leads import Action
from gexplore.engine.menu.candidates import Candidate
from gexplore.engine.situation import Situation
from gexplore.environment import Menu, Observation
from gexplore.inputs.values import size
from gexplore.policy.learned import LearnedPolicy
from gexplore.policy.network import Decision, Network
from gexplore.training.search import best_edits, measure

_BEST, _OTHERS = 20, 28  # leads that are tried on the side, at one step
_TEMPERATURE, _BURST_TEMPERATURE = 0.3, 1.0
_CONCAVITY = 0.75  # how many branches follow the first is partly luck
_ROOMY = 16  # the size at which a find is worth half as much
_PATIENCE = 30  # steps in a row at which nothing that was tried would have gained anything
_HASTY_FROM = 60  # executions, after which steps are twice their usual size


class Teacher:
    """A policy that notes an episode's lessons as it goes."""

    def __init__(self, network: Network, rng: Random, labelling: float, searching: float) -> None:
        """The last two are the shares of steps at which to label the menu, and to search edits."""
        self._policy, self._rng = LearnedPolicy(network, rng.getrandbits(32)), rng
        self._labelling, self._searching = labelling, searching
        self._episode: list[Decision] = []
        self._reached: dict[Candidate, frozenset[int]] = {}
        self._bursts: Situation | None = None
        self._barren = 0

    def episode(self) -> list[Decision]:
        """Up to its last lesson."""
        self._label_bursts()
        while self._episode and self._episode[-1].yields is None and not self._episode[-1].scene:
            self._episode.pop()
        return self._episode

    def act(self, observation: Observation, count: int) -> list[Action]:
        self._label_bursts()
        situation = cast(Situation, observation)
        world, menu = situation.world, situation.menu
        is_bursts = world.pace.offers_bursts
        order = self._policy.ranked(menu, _BURST_TEMPERATURE if is_bursts else _TEMPERATURE)
        unspelt = [i for i in order.tolist() if not situation.candidates[i].is_complete]
        shown = self._search(situation, unspelt) if self._rng.random() < self._searching else None
        first = shown[0] if shown else int(order[0])
        decision = Decision(_sample(menu, [first]), 0)
        if is_bursts:
            self._bursts = situation
        elif self._rng.random() < self._labelling:
            decision = self._labelled(situation, order, first) or decision
        self._episode.append(decision)
        if self._barren > _PATIENCE and not world.pace.is_timed:
            world.executions_left = 0
        if not shown:
            return self._policy.take(
                situation, order, count * (1 + (world.executions > _HASTY_FROM))
            )
        draft, decision.scene = situation.lead(first).draft(), situation.lead(first).scene()
        for choice in shown[1]:
            decision.spelling.append((int(choice), [int(legal) for legal in draft.legal()]))
            draft.push(choice)
        self._policy.remember(first, self._policy.encode(decision.scene))
        situation.shortlist(order.tolist())
        return [draft.action()]

    def _search(
        self, situation: Situation, unspelt: list[int]
    ) -> tuple[int, tuple[int, ...]] | None:
        for index in unspelt[:1]:
            worth, choices = best_edits(situation.candidates[index].lead)
            if worth > 0:
                return index, choices
        return None

    def _labelled(
        self, situation: Situation, order: NDArray[np.intp], first: int
    ) -> Decision | None:
        world, candidates = situation.world, situation.candidates
        ranked = [i for i in order.tolist() if i != first and candidates[i].is_complete]
        others = self._rng.sample(ranked[_BEST:], min(_OTHERS, len(ranked[_BEST:])))
        rows = [first, *ranked[:_BEST]]
        if self._rng.random() < 0.5:
            unspelt = [i for i, c in enumerate(candidates) if not c.is_complete and i != first]
            rows += self._rng.sample(unspelt, min(len(unspelt), 1))
        weights = [1.0] * len(rows) + [len(ranked[_BEST:]) / (len(others) or 1)] * len(others)
        rows += others
        unknown = [row for row in rows if candidates[row] not in self._reached]
        reached = measure(world, [self._action(situation, row).input for row in unknown])
        self._reached.update(zip((candidates[row] for row in unknown), reached, strict=True))
        gains = [len(self._reached[candidates[row]] - world.coverage.probes) for row in rows]
        self._barren = 0 if any(gains) else self._barren + 1
        # A find becomes a parent, and most edits of a bloated one fall where nothing reads them.
        bloat = [1 + world.mutation * size(candidates[row].input) / _ROOMY for row in rows]
        return _lesson(situation.menu, rows, np.divide(gains, bloat).tolist(), weights)

    def _action(self, situation: Situation, row: int) -> Action:
        """An unspelt lead is worth what the decoder makes of it today."""
        lead = situation.lead(row)
        draft = lead.draft()
        if not lead.is_complete:
            (draft,) = self._policy.best_drafts(row, self._policy.encode(lead.scene()), draft, 1)
        action: Action = draft.action()
        return action

    def _label_bursts(self) -> None:
        """Bursts are too dear to try on the side, so only those that were run are labelled."""
        if self._bursts:
            run = {i: c.outcome for i, c in enumerate(self._bursts.candidates) if c.outcome}
            gains = [min(outcome.gain, 2) // 1 for outcome in run.values()]
            lesson = _lesson(self._bursts.menu, list(run), gains, [1.0] * len(run))
            self._episode[-1], self._bursts = lesson or self._episode[-1], None


def _lesson(
    menu: Menu, rows: list[int], gains: Sequence[float], weights: list[float]
) -> Decision | None:
    if min(gains, default=0) == max(gains, default=0):
        return None
    yields = np.array(gains, np.float32) ** _CONCAVITY
    return Decision(_sample(menu, rows), 0, yields=yields, stands_for=np.array(weights, np.float32))


def _sample(menu: Menu, rows: list[int]) -> Menu:
    return replace(
        menu,
        features=menu.features[rows].astype(np.float16),
        categories=menu.categories[rows].astype(np.int16),
        places=menu.places[rows],
        groups=menu.groups[:0].copy(),
    )
