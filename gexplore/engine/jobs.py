"""From an action to a worker's job: how long it runs, what it watches, and what it favours."""

import math
from dataclasses import dataclass
from random import Random

from gexplore.engine.frontier import Frontier, Parent, Tactic
from gexplore.engine.leads import Action
from gexplore.inputs.values import Text, Value
from gexplore.worker import protocol
from gexplore.worker.protocol import Job

_UNLIMITED = 1 << 30
_TRIMMED_TRY_EXECUTIONS = 64
_DESCENT_EXECUTIONS = (24, 200)
_TRACED_EXPLORATION = 0.3
_GROWTH, _FRUGAL_GROWTH = 8, 48
_MAX_FOCUS = 48
_TAME_NUMBER, _TAME_SHARE = 5000, 0.5


@dataclass(slots=True)
class Pace:
    """How large a step is. The campaign sets it."""

    is_timed: bool = False  # whether effort is measured in seconds, and not in executions
    burst: int = 4  # executions of a typical parent, in one action that mutates it
    seconds: float = 0.001  # or, against the clock, how long such an action lasts
    breadth: int = 4  # leads on offer for the tactic that is due
    is_slow: bool = False  # whether the target is, so that executions stay scarce
    offers_bursts: bool = False  # on the menu, and not single inputs
    workers: int = 1  # that take steps at the same time

    def surcharge(self, deciding: float) -> float:
        """The coordinator's time is dearer than a worker's, as any of them may be waiting."""
        return deciding * max(self.workers / 2 - 1, 0)


class JobMaker:
    def __init__(self, frontier: Frontier, pace: Pace, rng: Random) -> None:
        self._frontier, self._pace, self._rng = frontier, pace, rng
        self.strained: set[str] = set()  # entry points that have run out of time or memory

    def job(self, action: Action, is_frugal: bool) -> Job:
        """When executions are scarce, all are traced and none is spent on trimming."""
        if action.tactic == Tactic.TRY and action.on_outcome:
            return Job(action.input, protocol.ATTEMPT)
        if action.tactic == Tactic.TRY:
            executions = 1 if is_frugal else _TRIMMED_TRY_EXECUTIONS
            return Job(action.input, executions=executions, trims=not is_frugal)
        pace, rng = self._pace, self._rng
        parent, goal = action.lead.parent, action.lead.prospect.goal
        burst = pace.burst if is_frugal else round(pace.burst * self._frontier.cheapness(parent))
        job = Job(
            action.input,
            executions=_UNLIMITED if pace.is_timed else max(burst, 1),
            seconds=pace.seconds if pace.is_timed else math.inf,
            seed=rng.getrandbits(32),
            goal=goal,
        )
        if action.tactic == Tactic.DESCEND:
            least, most = _DESCENT_EXECUTIONS
            executions = min(max(job.executions, least), most)
            return job._replace(
                tactic=protocol.DESCEND, executions=executions, seconds=4 * job.seconds
            )
        watch = protocol.NEW_BRANCHES
        if action.tactic == Tactic.EXPLORE:
            watch = protocol.OPERANDS if rng.random() < _TRACED_EXPLORATION else protocol.COUNTS
        is_tame = action.input[0] in self.strained or rng.random() < _TAME_SHARE
        room = (_FRUGAL_GROWTH if is_frugal else _GROWTH) + parent.size / 4
        return job._replace(
            tactic=protocol.MUTATE,
            watch=protocol.OPERANDS if is_frugal else watch,
            focus=self._focus(parent, goal),
            swaps=self._swaps(parent),
            # Long inputs are slow, so each doubling of the room gets half as many actions.
            growth=int(room / (1 - rng.random())),
            largest_number=_TAME_NUMBER if is_tame else math.inf,
            trims=not is_frugal,
        )

    def _focus(self, parent: Parent, goal: int) -> tuple[Value, ...]:
        """Constants of the goal's function, and values that the parent's trace asked for."""
        rng, facts = self._rng, parent.facts
        literals = self._frontier.atlas.literals(goal) if goal else ()
        found = rng.sample(literals, min(len(literals), _MAX_FOCUS // 3))
        for fact in rng.sample(facts, min(len(facts), _MAX_FOCUS - len(found))):
            if fact.relation != "length" and (values := fact.values()):
                found.append(rng.choice(values))
        return tuple(found)

    def _swaps(self, parent: Parent) -> tuple[tuple[Text, Text], ...]:
        """Texts that the parent's trace compared, most often where a branch is still open."""
        facts = [
            fact
            for fact in parent.facts
            if fact.relation == "equal" and type(fact.have) in (str, bytes) and fact.wants
        ]
        weights = [self._frontier.worth(fact.site) ** 2 for fact in facts]
        chosen = self._rng.choices(facts, weights, k=_MAX_FOCUS // 2) if facts else []
        pairs = ((fact.have, self._rng.choice(fact.wants)) for fact in chosen)
        return tuple(pair for pair in pairs if type(pair[1]) in (str, bytes))
