"""Explore a graph that shows itself only as it is walked: a maze, or an app's screens.

Each lead is an action that has not been tried, and taking it is one step on the way there. All that
a policy sees is worked out from `exits`, which holds only what has been seen, in the order seen.
"""

import math
from collections import Counter, deque
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from random import Random
from statistics import fmean
from typing import NamedTuple, Protocol

import numpy as np

from gexplore.environment import Menu, Observation, Policy, Scene, Schema
from gexplore.worlds.world import Advice, Rule

RESTART = -1
LABELS, FEATURES = 16, 16
_MAX_SCENE, _ROLLOUTS = 10, 3
State = Hashable
Exits = dict[State, list[State | None]]  # where each action was seen to lead


def schema(extra_features: int = 0) -> Schema:
    return Schema(1, 3, 5, 1, FEATURES + extra_features, LABELS + 1, progress_features=3)


class Place(Protocol):
    """What is being explored."""

    can_restart: bool

    def go(self, state: State | None, action: int) -> State:
        """From no state, to the first one."""
        ...

    def labels(self, state: State) -> Sequence[int]:
        """One for each action on offer, below LABELS. 0 says nothing of it."""
        ...

    def way_back(self, state: State, action: int) -> int | None:
        """The action that plainly undoes this one, where it leads."""
        ...


class Route(NamedTuple):
    state: State
    distance: int
    first: int | None  # the action to begin with


def routes(exits: Exits, here: State, start: State | None) -> Iterator[Route]:
    """To each state that known actions reach, the nearest first. A restart leads to `start`."""
    queue, seen = deque([Route(here, 0, None)]), {here}
    while queue:
        yield (route := queue.popleft())
        ways = [*enumerate(exits[route.state]), (RESTART, start)]
        for action, state in ways:
            if state is not None and state not in seen:
                seen.add(state)
                first = action if route.first is None else route.first
                queue.append(Route(state, route.distance + 1, first))


@dataclass(frozen=True, slots=True)
class _Untried:
    route: Route
    exit: int
    is_complete = True

    def draft(self) -> "_Untried":
        return self

    copy = draft

    def legal(self) -> list[int]:
        return []

    def push(self, choice: int) -> None:
        raise ValueError("the action is complete")

    def scene(self) -> Scene:
        raise ValueError("the action is complete")

    def action(self) -> int:
        return self.exit if self.route.first is None else self.route.first


@dataclass(frozen=True, slots=True)
class _Offer:
    leads: list[_Untried]
    walk: "Walk"
    made: list[Menu]

    @property
    def menu(self) -> Menu:
        self.made[:] = self.made or [self.walk.menu(self.leads)]
        return self.made[0]

    def lead(self, index: int) -> _Untried:
        return self.leads[index]

    def shortlist(self, order: Sequence[int]) -> None: ...


class Walk:
    max_leads = 8
    neutral_yield = 4.0  # it keeps yields positive, and their order that of the expected gains

    def __init__(self, place: Place, total: int, rng: Random, name: str = "") -> None:
        """`total` is the number of states. It is for the score, and no policy sees it."""
        self.place, self.name, self._total, self._rng = place, name, total, rng
        self.exits: Exits = {}
        self.here = self.start = place.go(None, RESTART)
        self.steps, self.steps_left = 0, math.inf
        self._home = self.start if place.can_restart else None
        self._depth, self._found_at = {self.start: 0}, {self.start: 0}
        self._visits: Counter[State] = Counter()
        self._tries: Counter[Hashable] = Counter()  # by state and by label, as are the wins
        self._wins: Counter[Hashable] = Counter()
        self._scenes: list[Scene] = []
        self._arrive(self.exits, self.start)

    @property
    def count(self) -> int:
        return len(self.exits)

    @property
    def covered(self) -> float:
        return self.count / self._total

    def _arrive(self, exits: Exits, state: State) -> None:
        exits.setdefault(state, [None] * len(self.place.labels(state)))

    def _take(self, exits: Exits, state: State, action: int) -> State:
        self._arrive(exits, reached := self.place.go(state, action))
        if action != RESTART:
            exits[state][action] = reached
            if (back := self.place.way_back(state, action)) is not None:
                exits[reached][back] = state
        return reached

    def step(self, actions: Sequence[int]) -> float:
        (action,), state, before = actions, self.here, self.count
        is_first = action != RESTART and self.exits[state][action] is None
        self.here = self._take(self.exits, state, action)
        self.steps += 1
        self._visits[self.here] += 1
        self._depth.setdefault(self.here, self._depth[state] + 1)
        self._found_at.setdefault(self.here, self.steps)
        for key in (("state", state), self.place.labels(state)[action]) if is_first else ():
            self._tries[key] += 1
            self._wins[key] += self.count - before
        return (self.count - before) / self._total

    def _untried(self, exits: Exits, here: State) -> Iterator[_Untried]:
        for route in routes(exits, here, self._home):
            if None in (ways := exits[route.state]):
                labels = self.place.labels(route.state)
                waiting = [at for at, way in enumerate(ways) if way is None]
                self._rng.shuffle(waiting)
                # Of those that look alike, one stands for all.
                alike = {labels[at]: at for at in waiting}
                yield from (_Untried(route, at) for at in sorted(alike.values(), key=waiting.index))

    def observe(self) -> Observation:
        leads = list(islice(self._untried(self.exits, self.here), self.max_leads))
        idle = _Untried(Route(self.here, 0, RESTART if self._home is not None else 0), 0)
        return _Offer(leads or [idle], self, [])

    def menu(self, leads: list[_Untried]) -> Menu:
        places: dict[State, int] = {}
        for state in dict.fromkeys(lead.route.state for lead in leads):
            places[state] = len(self._scenes)
            self._scenes.append(self._scene(state))
        labels = [[1 + self._label(lead)] for lead in leads]
        left = min(self.steps_left, 200)
        return Menu(
            np.array([self.features(lead, leads[0]) for lead in leads], np.float32),
            np.array(labels),
            np.array([places[lead.route.state] for lead in leads]),
            np.arange(len(leads)),
            (math.log1p(left) / 2, math.log1p(self.steps) / 2, self.count / (1 + self.steps)),
            self._scenes,
        )

    def _label(self, lead: _Untried) -> int:
        return (*self.place.labels(lead.route.state), 0)[lead.exit]

    def features(self, lead: _Untried, nearest: _Untried) -> list[float]:
        (state, distance, first), label = lead.route, self._label(lead)
        ways, key = self.exits[state], ("state", lead.route.state)
        backward = sum(way is not None and self._depth[way] < self._depth[state] for way in ways)
        counts = (
            *(distance, distance - nearest.route.distance, len(ways), ways.count(None), backward),
            *(self._depth[state], self._visits[state], self.steps - self._found_at[state]),
            *(self._wins[key], self._tries[key] - self._wins[key]),
        )
        return [
            *map(math.log1p, counts),
            (self._wins[label] + 1) / (self._tries[label] + 2),
            *map(float, (not distance, first == RESTART, state == self.start)),
            float(distance >= self.steps_left),
            distance / min(self.steps_left, 200),
        ]

    def _scene(self, centre: State) -> Scene:
        near = list(islice(routes(self.exits, centre, None), _MAX_SCENE))
        rows = {route.state: row for row, route in enumerate(near)}
        ways = [self.exits[state] for state in rows]
        features = [
            (
                each.count(None),
                len(each),
                route.distance,
                route.state == self.here,
                self._visits[route.state],
            )
            for route, each in zip(near, ways, strict=True)
        ]
        edges = [(row, rows[to], 0) for row, each in enumerate(ways) for to in each if to in rows]
        categories = np.array([[1 + (state == self.start)] for state in rows])
        return Scene(
            categories, np.log1p(features, dtype=np.float32), np.array(edges, int).reshape(-1, 3)
        )

    def heuristic(self) -> Policy:
        """Go to the nearest untried action."""

        def choose(observation: Observation) -> int:
            (state, _, first), rng = observation.lead(0).route, self._rng  # type: ignore[attr-defined]
            waiting = [at for at, way in enumerate(self.exits[state]) if way is None]
            return rng.choice(waiting) if first is None else int(first)

        return Rule(choose)

    def baselines(self) -> Mapping[str, Policy]:
        return {
            "random": Rule(
                lambda _: self._rng.choice(range(len(self.exits[self.here])) or [RESTART])
            )
        }

    def advice(self, observation: Observation) -> Advice:
        """What each lead would come to in the real graph, if the heuristic went on from it."""
        assert isinstance(observation, _Offer)
        if len(observation.leads) == 1:
            return Advice()
        values = [
            fmean(self._played_out(lead) for _ in range(_ROLLOUTS)) for lead in observation.leads
        ]
        yields = [max(self.neutral_yield + value - fmean(values), 0) for value in values]
        # Mostly the heuristic's lead, so that the states are ones that a pupil will meet.
        lead = values.index(max(values)) if self._rng.random() < 0.3 else 0
        return Advice(lead, yields=yields if max(values) > min(values) else ())

    def _played_out(self, first: _Untried) -> int:
        exits = {state: list(ways) for state, ways in self.exits.items()}
        left, lead = self.steps_left, first
        while (left := left - lead.route.distance - 1) >= 0:
            here = self._take(exits, lead.route.state, lead.exit)
            if not (following := next(self._untried(exits, here), None)):
                break
            lead = following
        return len(exits)

    def picture(self) -> str:
        numbers = {state: number for number, state in enumerate(self.exits)}
        return "\n".join(
            f"{'>' if state == self.here else ' '} screen {number}: "
            + " ".join(str(numbers.get(way, "?")) for way in self.exits[state])
            for state, number in numbers.items()
        )
