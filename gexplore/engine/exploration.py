"""A program as an environment. Fuzzing, training and evaluation all drive this class."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING

from gexplore.engine.coverage import Coverage
from gexplore.engine.frontier import Frontier, Parent, Prospect, Tactic
from gexplore.engine.harvest import Harvest
from gexplore.engine.heuristic import Heuristic
from gexplore.engine.jobs import JobMaker, Pace
from gexplore.engine.leads import Action, Lead, Outcome
from gexplore.engine.openings import Openings
from gexplore.engine.pool import Pool
from gexplore.engine.recent import RecentInputs
from gexplore.engine.shares import Shares
from gexplore.engine.situation import Situation
from gexplore.engine.store import InputFolder
from gexplore.inputs.entry import Entry
from gexplore.inputs.operands import Fact
from gexplore.inputs.values import Input, as_text, fingerprint, size
from gexplore.worker.protocol import Execution, Failure, Job

if TYPE_CHECKING:
    from gexplore.engine.menu.maker import MenuMaker

# Under a counted budget the first executions are scarce, and how slow they are is no matter.
_FRUGAL_EXECUTIONS = 3000
_IDLE_SHARES = {Tactic.TRY: 0.05, Tactic.MUTATE: 1.0, Tactic.EXPLORE: 0.08, Tactic.DESCEND: 0.015}
_FRUGAL_SHARES = {Tactic.TRY: 1.0, Tactic.MUTATE: 0.5, Tactic.EXPLORE: 0.2, Tactic.DESCEND: 0.05}
_PROGRESS_GAIN = 0.002  # of an input that is kept without a new branch, against a branch's 1
_MAX_GAIN = 2  # that one action counts for: how many branches follow a find is luck
_MAX_UNASKED = 64  # after each step
_MAX_NEWEST = 64


class Exploration:
    def __init__(
        self,
        pool: Pool,
        entries: dict[str, Entry],
        coverage: Coverage,
        seed: int,
        mutation: bool = True,
        corpus: InputFolder | None = None,
        on_failure: Callable[[Input, Failure], None] = lambda input, failure: None,
    ) -> None:
        self.pool, self.entries, self.coverage, self.mutation = pool, entries, coverage, mutation
        self.atlas, self.max_length = coverage.atlas, pool.settings.max_length
        self.rng = Random(seed)
        self.frontier = Frontier(coverage)
        self.executions = self.steps = 0
        self.pace = Pace()
        self.executions_left: float = math.inf
        self.steps_left: float = math.inf
        self.kept: list[Input] = []
        self.newest = deque[Parent](maxlen=_MAX_NEWEST)  # until a menu takes them in
        self.costs = deque[float](maxlen=5)  # seconds for an execution, in the latest batches
        self.useful_tokens: dict[bytes, None] = {}  # wanted values that led to new branches
        self._corpus, self._on_failure = corpus, on_failure
        self._usual_shares, self._frugal_shares = Shares(_IDLE_SHARES), Shares(_FRUGAL_SHARES)
        self._features: set[int] = set()
        self._tried = RecentInputs()
        self._offered: list[Prospect] = []
        self.jobs = JobMaker(self.frontier, self.pace, self.rng)
        self._observed_at = 0.0
        self._openings, self.unasked = Openings(entries, self.rng), deque[Input]()
        self.urgent: list[Input] = []  # to be run after this step, whatever the policy chose
        self.starts = {name: Parent(entry.ordinary(self.rng)) for name, entry in entries.items()}
        for start in self.starts.values():
            self.frontier.push(Prospect(Tactic.MUTATE, start))

    def heuristic(self) -> Heuristic:
        return Heuristic(Random(self.rng.random()))

    def was_tried(self, input: Input) -> bool:
        return input in self._tried

    @property
    def covered(self) -> float:
        return self.coverage.covered / total if (total := self.coverage.total) else 1.0

    @cached_property
    def menus(self) -> "MenuMaker":
        from gexplore.engine.menu.maker import MenuMaker  # it needs numpy, which rules do not

        return MenuMaker(self)

    def seed(self, stored: Sequence[Input], opens: bool = True) -> None:
        """Run the stored inputs, then an ordinary, a full and an empty one of each entry point.

        Unless it `opens`, those three wait among the `unasked`, for a policy to choose from.
        """
        shapes, starts = [entry.shape for entry in self.entries.values()], self.starts.values()
        extremes = [*(s.distinctive(self.rng) for s in shapes), *(s.simplest() for s in shapes)]
        first = [*(start.input for start in starts), *extremes]
        inputs = {fingerprint(input): input for input in (*stored, *first * opens)}
        self._tried.update(inputs.values())
        self.unasked += first * (not opens)
        for start in starts:
            self.unasked += self._openings.variations(start.input)
        self.try_out(list(inputs.values()))
        self.pool.drain()

    def try_out(self, inputs: Sequence[Input]) -> None:
        """Have them run, with no policy's say."""
        if len(inputs) > 2 * _MAX_UNASKED:
            self.pool.use_all()
        for first in range(0, len(inputs), _MAX_UNASKED):
            self._submit([Job(input) for input in inputs[first : first + _MAX_UNASKED]])

    def observe(self) -> Situation:
        self._observed_at = time.monotonic()
        frontier = self.frontier
        # A slow parent is a deep one, which is the better bet for each execution.
        # Among several entry points, a fast one is only a trivial one.
        frontier.speed_exponent = -1 if self.is_frugal else 2 * (len(self.entries) == 1)
        for prospect in self._offered:
            frontier.push(prospect)
        self._offered = []
        if self.steps % 64 == 0:
            frontier.refresh()
        return Situation(self)

    def due_leads(self) -> list[Lead]:
        """Of the tactic that has had less than the share that its yield has earned."""
        tactics = list(Tactic) if self.mutation else [Tactic.TRY, Tactic.MUTATE]
        leads: list[Lead] = []
        while not leads:
            available = [tactic for tactic in tactics if self.frontier.has(tactic)]
            due = self._shares.due(available) if self.mutation else available[0]
            is_wide = due == Tactic.TRY and self.pace.is_timed
            leads = self.leads(due, self.pace.breadth * (4 if is_wide else 1))
        return leads

    def leads(self, tactic: Tactic, count: int) -> list[Lead]:
        """The most promising that have not been offered in this step."""
        leads: list[Lead] = []
        sites: Counter[int] = Counter()
        while len(leads) < count and (prospect := self.frontier.pop(tactic)):
            parent = prospect.parent
            if tactic == Tactic.MUTATE and prospect.goal:
                parent = self.rng.choice(self.frontier.reachers(prospect.goal) or [parent])
            lead = Lead(self, prospect, parent)
            if tactic == Tactic.TRY and not lead.suggestions:
                prospect.is_exhausted = True
                self.frontier.push(prospect)
                continue
            self._offered.append(prospect)
            sites[prospect.goal] += tactic == Tactic.TRY
            if sites[prospect.goal] <= 2 or len(self._offered) > 8 * count:
                leads.append(lead)
        return leads

    def step(self, actions: Sequence[Action]) -> float:
        before = self.coverage.covered
        self.begin(actions)
        self.pool.drain()
        return (self.coverage.covered - before) / (self.coverage.total or 1)

    def begin(
        self, actions: Sequence[Action], on_done: Callable[[Harvest], None] | None = None
    ) -> None:
        """A step that ends when the pool hears from its worker. Others may begin meanwhile."""
        distinct = {
            (fingerprint(a.input), a.tactic, a.tactic and id(a.lead)): a for a in reversed(actions)
        }
        fresh = [
            a
            for a in reversed(distinct.values())
            if a.tactic != Tactic.TRY or not self.was_tried(a.input)
        ]
        taken = fresh or actions[:1]
        for action in actions:
            if action.on_outcome and not any(action is other for other in taken):
                action.on_outcome(Outcome(0))
        jobs = [self.jobs.job(action, self.is_frugal) for action in taken]
        began, slice_seconds = self._observed_at, self.pace.seconds
        surcharge = self.pace.surcharge(time.monotonic() - began)
        for action in taken:  # now, so that the next step does not take the same
            action.lead.prospect.picks += 1
            if action.tactic == Tactic.TRY:
                self._tried.add(action.input)

        def account(harvest: Harvest) -> None:
            seconds = (time.monotonic() - began + surcharge) / len(taken)
            for index, action in enumerate(taken):
                spent = sum(harvest.batch.spent[index : index + 1])  # none, past the budget
                if (
                    self.pace.is_timed
                    and action.tactic == Tactic.MUTATE
                    and not harvest.gains[index]
                ):
                    self.frontier.note_rate(action.lead.prospect, spent / slice_seconds)
                self._account(action, seconds if self.pace.is_timed else spent, harvest, index)
            if on_done:
                on_done(harvest)

        self._submit(jobs, account)
        self.steps += 1

    def run_openings(self) -> None:
        """A few of the inputs that no policy has to ask for."""
        limit = _MAX_UNASKED if self.pace.is_timed else self.pace.burst
        if count := min(len(self.unasked), limit):
            self._submit([Job(self.unasked.popleft()) for _ in range(count)])

    def _account(self, action: Action, cost: float, harvest: Harvest, index: int) -> None:
        gain, prospect = harvest.gains[index], action.lead.prospect
        if action.on_outcome:
            action.on_outcome(Outcome(gain, *harvest.batch.answers.get(index, ())))
        else:
            self._shares.charge(prospect.tactic, cost, min(gain, _MAX_GAIN))
        if gain >= 1 and prospect.tactic != Tactic.TRY:  # the find has new operands to try
            self._shares.credit(Tactic.TRY, 0.5)
        # A call that hangs or kills its worker costs as much as thousands that return.
        prospect.picks += 8 * harvest.fatal[index] - 0.5 * (gain >= 1)
        for suggestion in action.used:
            self.frontier.note_try(suggestion.fact, suggestion.want)
            self.frontier.site_wins[suggestion.fact.site] += gain >= 1
            if gain >= 1 and type(suggestion.want) in (str, bytes) and suggestion.want:
                self.useful_tokens[as_text(suggestion.want, bytes)] = None
            if suggestion.fact is prospect.fact and (gain or suggestion.tries >= 2):
                prospect.tried.add(suggestion.want)

    @property
    def is_frugal(self) -> bool:
        is_early = not self.pace.is_timed and self.executions < _FRUGAL_EXECUTIONS
        return is_early or self.pace.is_slow or not self.mutation

    @property
    def _shares(self) -> Shares[Tactic]:
        return self._frugal_shares if self.is_frugal else self._usual_shares

    def _submit(self, jobs: list[Job], on_done: Callable[[Harvest], None] | None = None) -> None:
        """The executions are set aside now, and those that are not spent come back."""
        allowed = []
        for job in jobs:
            if self.executions_left > 0:
                allowed.append(
                    job._replace(executions=int(min(job.executions, self.executions_left)))
                )
                self.executions_left -= allowed[-1].executions

        def settle() -> None:
            spent = sum(harvest.batch.spent)
            if spent and harvest.batch.seconds:
                self.costs.append(harvest.batch.seconds / spent)
            self.executions += spent
            self.executions_left += sum(job.executions for job in allowed) - spent
            if on_done:
                on_done(harvest)

        harvest = Harvest(allowed, self._keep, self._note_failure, settle)
        self.pool.submit(harvest.batch)

    def _keep(self, execution: Execution) -> tuple[float, int]:
        before = self.coverage.covered
        new_probes = self.coverage.add(execution.probes, execution.input)
        if not new_probes and execution.features <= self._features:
            return 0, 0
        self._features |= execution.features
        input = execution.input
        self.kept.append(input)
        if execution.returned:
            self.unasked += self._openings.following(input)
        if self._corpus:
            self._corpus.save(input)
        facts = list(map(Fact._make, execution.facts))
        parent = Parent(
            input,
            execution.probes,
            facts,
            execution.cost,
            size(input),
            len(new_probes),
            execution.failed,
            execution.returned,
        )
        self.newest.append(parent)
        self.frontier.add(parent, new_probes)
        return len(new_probes) or _PROGRESS_GAIN, self.coverage.covered - before

    def _note_failure(self, input: Input, failure: Failure) -> None:
        if failure.kind in ("hang", "memory"):
            self.jobs.strained.add(input[0])
        self._on_failure(input, failure)
