"""Where progress is possible, and how promising each place is.

There is a queue for each tactic. A prospect's priority falls as effort is spent on it without
result, so hopeless ones are given up gradually, and never for good.
"""

import heapq
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import count
from typing import Any

from gexplore.engine.changes import names_leading_to
from gexplore.engine.coverage import Coverage
from gexplore.inputs.operands import Fact
from gexplore.inputs.values import Input, Value
from gexplore.worker.protocol import HAZARD_KINDS

MAX_REACHERS = 6
MAX_WAITING = 24  # clues on one topic; more are dropped unless they came late in their trace


class Tactic(IntEnum):
    TRY = 0  # run exactly this input
    MUTATE = 1  # run its mutants as fast as can be, watching for new branches alone
    EXPLORE = 2  # run its mutants, and keep those that change a loop's count too
    DESCEND = 3  # follow the distance to flipping the goal


@dataclass(slots=True, eq=False)
class Parent:
    input: Input
    probes: frozenset[int] = frozenset()  # empty for a starting point that has not been run
    facts: list[Fact] = field(default_factory=list)
    cost: int = 1
    size: int = 1
    new_branches: int = 0
    failed: bool = False
    returned: bool = False


@dataclass(slots=True, eq=False)
class Prospect:
    tactic: Tactic
    parent: Parent
    goal: int = 0  # a site; 0 for a parent that is promising in itself
    fact: Fact | None = None
    picks: float = 0
    speed: float = 0  # of its mutants, against the typical one; measured only against the clock
    tried: set[Value] = field(default_factory=set)  # of the fact's values, on this parent
    is_exhausted: bool = False


class Frontier:
    def __init__(self, coverage: Coverage) -> None:
        self.coverage, self.atlas = coverage, coverage.atlas
        self.speed_exponent = 0.0  # how strongly fast parents are favoured
        self.want_tries: Counter[tuple[int, Value]] = Counter()
        self.site_tries: Counter[int] = Counter()
        self.site_wins: Counter[int] = Counter()
        self._topic_tries: Counter[Any] = Counter()
        self._waiting: Counter[Any] = Counter()
        self._descents: Counter[int] = Counter()
        self._queues: dict[Tactic, list[tuple[float, int, Prospect]]] = {t: [] for t in Tactic}
        self._order = count()
        self._reachers: defaultdict[int, list[Parent]] = defaultdict(list)  # by probe
        self._worth: dict[int, float] = {}
        self._behind: dict[int, int] = {}
        self._goals: set[int] = set()
        self._typical_cost = self._typical_rate = 0.0
        self._rates = 0
        self._changed: set[int] = set()
        self._leading: set[str] = set()

    def add(self, parent: Parent, new_probes: list[int]) -> None:
        if new_probes:
            self._worth.clear()
            weight = 0.02 if self._typical_cost else 1
            self._typical_cost += (parent.cost - self._typical_cost) * weight
        for probe in new_probes:
            self._open_goals(probe, parent)
        if not parent.failed:
            for probe in parent.probes.intersection(self._reachers):
                reachers = self._reachers[probe]
                if len(reachers) >= MAX_REACHERS:
                    reachers.remove(max(reachers, key=lambda other: other.cost))
                reachers.append(parent)
        self.push(Prospect(Tactic.EXPLORE, parent))
        self.push(Prospect(Tactic.MUTATE, parent))
        for fact in parent.facts:
            topic = topic_of(fact)
            if self._waiting[topic] < MAX_WAITING or (fact.age < 8 and parent.new_branches):
                self._waiting[topic] += 1
                self.push(Prospect(Tactic.TRY, parent, fact.site, fact))
            is_numeric = type(fact.have) in (int, float) and fact.relation == "equal"
            if is_numeric and self._descents[fact.site] < 4 and self.open_outcome(fact.site):
                self._descents[fact.site] += 1
                self.push(Prospect(Tactic.DESCEND, parent, fact.site))

    def _open_goals(self, probe: int, parent: Parent) -> None:
        atlas, covered = self.atlas, self.coverage.probes
        following = [goal for goal in atlas.guarded_by(probe) if not self._is_paired(goal)]
        for goal in (atlas.site(probe).partner, *following):
            if goal and goal not in covered and goal not in self._goals:
                self._goals.add(goal)
                self._reachers[probe] = self._reachers[probe] or [parent] * parent.failed
                self.push(Prospect(Tactic.MUTATE, parent, goal))

    def _is_paired(self, number: int) -> bool:
        """A branch with a partner is reached when its partner is, which is more exact."""
        return self.atlas.is_branch(number) and bool(self.atlas.site(number).partner)

    def reachers(self, goal: int) -> list[Parent]:
        site = self.atlas.site(goal)
        return self._reachers.get(site.partner if self._is_paired(goal) else site.guard, [])

    def is_goal(self, number: int) -> bool:
        return number in self._goals and number not in self.coverage.probes

    def open_outcome(self, operation: int) -> int:
        """The uncovered branch that the operation decides; or itself, if it can fail; or 0."""
        site, covered = self.atlas.site(operation), self.coverage.probes
        if site.kind == "match":
            outcomes = [
                n
                for n in self.atlas.guarded_by(site.guard)
                if self.atlas.site(n).kind in ("case", "jump")
            ]
        else:
            outcomes = [site.partner, site.partner + 1] if site.partner else []
        uncovered = next((outcome for outcome in outcomes if outcome not in covered), 0)
        return uncovered or operation * (site.kind == "divide")

    def behind(self, goal: int) -> int:
        if goal not in self._behind:
            self._behind[goal] = self.atlas.behind(goal, self.coverage.probes)
        return self._behind[goal]

    def refresh(self) -> None:
        """Count what is behind each goal anew, when it is next asked for."""
        self._behind.clear()

    def worth(self, operation: int) -> float:
        if operation not in self._worth:
            worth = 1.0
            if outcome := self.open_outcome(operation):
                worth = 3 + math.log2(1 + self.behind(outcome))
            elif not self.coverage.probes.issuperset(self.atlas.branches_beside(operation)):
                worth = 1.5
            self._worth[operation] = worth
        return self._worth[operation]

    def rounds(self, fact: Fact) -> float:
        """How many times over the values that the fact wants have been tried, on any parent."""
        return self._topic_tries[topic_of(fact)] / (
            6 if fact.relation == "pattern" else len(fact.wants) or 1
        )

    def priority(self, prospect: Prospect) -> float:
        """Zero when nothing is left to gain."""
        promise = self._promise(prospect)
        if not self._changed:
            return promise
        names = prospect.parent.input[0].rpartition(":")[2].split(".")
        is_inside = prospect.goal and self.atlas.site(prospect.goal).function in self._changed
        return promise * (10 if is_inside else 0.01 if self._leading.isdisjoint(names) else 1)

    def aim(self, changed: set[int]) -> None:
        """Favour these functions, and the entry points that may call them."""
        self._changed, self._leading = changed, names_leading_to(self.atlas, changed)

    def _promise(self, prospect: Prospect) -> float:
        parent, goal, fact = prospect.parent, prospect.goal, prospect.fact
        if prospect.is_exhausted:
            return 0
        if fact is not None:
            record = (1 + 2 * self.site_wins[goal]) / (1 + self.site_tries[goal] / 3)
            lateness = 1 + 2 / (1 + fact.age / 4)
            quality = (1 if parent.new_branches else 0.6) / math.sqrt(1 + parent.size / 32)
            novelty = 1 / (1 + self.rounds(fact)) / (1 + prospect.picks / 4)
            return self.worth(goal) * math.sqrt(min(record, 3)) * lateness * quality * novelty
        if prospect.tactic == Tactic.DESCEND:
            return self.worth(goal) / (1 + prospect.picks) ** 2 if self.open_outcome(goal) else 0
        if not goal:
            quality = (1 if parent.new_branches or not parent.probes else 0.25) * (
                0.3 if parent.failed else 1
            )
            return quality * self._speed(prospect) / (1 + prospect.picks)
        if goal in self.coverage.probes:
            return 0
        if self.atlas.site(goal).kind in HAZARD_KINDS:
            return 0.3 * self._speed(prospect) / (1 + prospect.picks)
        return math.sqrt(1 + self.behind(goal)) * self._speed(prospect) / (1 + prospect.picks)

    def cheapness(self, parent: Parent) -> float:
        """How many of its executions cost as much as one of a typical parent, within bounds."""
        return min(max(self._typical_cost / parent.cost, 0.02), 3) if parent.probes else 1

    def note_rate(self, prospect: Prospect, rate: float) -> None:
        self._rates += 1
        self._typical_rate += (rate - self._typical_rate) / min(self._rates, 200)
        speed = rate / (self._typical_rate or 1)
        prospect.speed = (speed + (prospect.speed or speed)) / 2

    def _speed(self, prospect: Prospect) -> float:
        parent = prospect.parent
        speed = prospect.speed or math.sqrt(100 / max(parent.cost, 20))
        return math.pow(speed, self.speed_exponent) / (1 + parent.size / 64)

    def push(self, prospect: Prospect) -> None:
        if (priority := self.priority(prospect)) > 0:
            heapq.heappush(self._queues[prospect.tactic], (-priority, next(self._order), prospect))
        elif prospect.fact is not None:
            self._waiting[topic_of(prospect.fact)] -= 1

    def has(self, tactic: Tactic) -> bool:
        return bool(self._queues[tactic])

    def pop(self, tactic: Tactic) -> Prospect | None:
        """The best prospect, which must be pushed again to stay. Priorities are updated lazily."""
        queue = self._queues[tactic]
        while queue:
            stale, _, prospect = heapq.heappop(queue)
            if self.priority(prospect) >= -0.85 * stale:
                return prospect
            self.push(prospect)
        return None

    def note_try(self, fact: Fact, want: Value) -> None:
        self.want_tries[fact.site, want] += 1
        self.site_tries[fact.site] += 1
        self._topic_tries[topic_of(fact)] += 1


def topic_of(fact: Fact) -> tuple[Any, ...]:
    """What a site wants, whichever input it was looking at."""
    return (fact.site, fact.relation, fact.wants if len(fact.wants) < 8 else len(fact.wants))
