"""Spend a budget: ask a policy, take the step, look into the failures, and keep the score."""

import time
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Protocol

from gexplore.engine.exploration import Exploration
from gexplore.engine.harvest import Harvest
from gexplore.engine.results import NetworkShare, Progress, Step
from gexplore.engine.settings import Budget
from gexplore.engine.shares import Shares
from gexplore.engine.triage import Triage
from gexplore.environment import Policy
from gexplore.inputs.values import Input

SLICE_SECONDS, _MAX_STRETCH = 0.008, 32
_SLOW_SECONDS = 0.003  # for an execution. A target so slow is scheduled as if runs were counted
_COUNTED_BATCH, _ONE_AT_A_TIME, _DECISION_COST = 8, 200, 60
MAX_STEPS, _SPARSE_SECONDS = 10_000, 5  # past so many, those with no reward are kept this far apart
_PATIENCE, _PATIENCE_WHEN_COVERED, _MAX_PATIENCE = 5.0, 1.5, 60.0


class Mover(IntEnum):
    RULES = 0
    INPUTS = 1  # a policy that reads menus, choosing single inputs
    BURSTS = 2  # the same, choosing what to mutate


_TIMED_BATCHES = {Mover.RULES: 64, Mover.INPUTS: 24, Mover.BURSTS: 12}
_IDLE_SHARES = {  # by whether executions are scarce
    False: {Mover.RULES: 1.0, Mover.INPUTS: 0.15, Mover.BURSTS: 1.0},
    True: {Mover.RULES: 1.0, Mover.INPUTS: 1.0, Mover.BURSTS: 0.03},
}


class Pending(Protocol):
    """A policy that may still be loading."""

    uses_menus: bool

    def get(self, wait: bool, hurry: bool) -> Policy | None: ...


class Campaign:
    def __init__(
        self,
        world: Exploration,
        triage: Triage | None,
        budget: Budget,
        started: float,
        on_progress: Callable[[Progress], None],
        from_others: Callable[[], Sequence[Input]] = tuple,
    ) -> None:
        """`from_others` gives what other runs have added to the corpus since it was last called."""
        self._from_others = from_others
        self.steps: list[Step] = []
        self.network = NetworkShare()
        self._world, self._triage, self._budget = world, triage, budget
        self._started, self._on_progress = started, on_progress
        self._last_find = 0.0
        self._shares = {is_frugal: Shares(idle) for is_frugal, idle in _IDLE_SHARES.items()}
        world.pace.is_timed = not budget.is_counted

    def run(self, policy: Pending, is_network: bool, stored: Sequence[Input] = ()) -> None:
        """Where executions are scarce, the policy makes every decision.

        Against the clock on a fast target, a network shares the steps with the heuristic.
        """
        world, pace, is_counted = self._world, self._world.pace, self._budget.is_counted
        is_alone = is_counted or not world.mutation or not is_network
        world.seed(stored, opens=world.mutation and not (is_alone and policy.uses_menus))
        heuristic = world.heuristic()
        while not self._is_over():
            pace.is_slow = not is_counted and min(world.costs, default=0) > _SLOW_SECONDS
            pace.is_timed = not (is_counted or pace.is_slow)
            chosen = policy.get(is_alone, hurry=pace.is_slow and len(self.steps) > 4)
            movers = (
                [] if chosen and policy.uses_menus and (is_alone or pace.is_slow) else [Mover.RULES]
            )
            if chosen and policy.uses_menus:
                movers += [Mover.INPUTS, Mover.BURSTS] if world.mutation else [Mover.INPUTS]
            mover = self._shares[world.is_frugal].due(movers)
            self._step(chosen if chosen and mover else heuristic, mover, is_network and bool(mover))
            if world.mutation and (Mover.RULES in movers or not world.is_frugal):
                world.run_openings()
            world.try_out([*world.urgent, *self._from_others()])
            world.urgent.clear()
            self._wait()
            self._finish_step()
        if world.pool.is_busy or not self.steps:  # the stored inputs may take the whole budget
            world.pool.drain()
            self._finish_step()

    def _wait(self) -> None:
        world = self._world
        if world.pace.workers > 1 and world.steps_left > 1:
            world.pool.wait_for_room()
        if world.pace.workers == 1 or world.steps_left <= 1 or world.executions_left <= 0:
            world.pool.drain()

    def _step(self, policy: Policy, mover: Mover, is_network: bool) -> None:
        world, count = self._world, self._set_pace(mover)
        began, shares = time.monotonic(), self._shares[world.is_frugal]
        actions = policy.act(world.observe(), count)
        deciding = time.monotonic() - began

        def charge(harvest: Harvest) -> None:
            spent, seconds = sum(harvest.batch.spent), time.monotonic() - began
            # In counted costs, deciding is as dear as many executions, once those are plentiful.
            counted = spent + _DECISION_COST * (not world.is_frugal)
            timed = seconds + world.pace.surcharge(deciding)
            shares.charge(mover, timed if world.pace.is_timed else counted, harvest.branches)
            if is_network:
                self.network.decisions += 1
                self.network.seconds += deciding
                self.network.executions += spent
                self.network.branches_first_covered += harvest.branches

        world.begin(actions, charge)
        if world.pace.workers == 1:
            world.pool.drain()

    def _set_pace(self, mover: Mover) -> int:
        """Returns how many actions to ask for."""
        world, pace, budget = self._world, self._world.pace, self._budget
        world.steps_left = budget.steps - self._taken if budget.steps else float("inf")
        pace.offers_bursts = mover == Mover.BURSTS
        if not world.mutation:
            return 1
        # While executions are scarce and quick, each should be chosen knowing of the last.
        if not world.is_frugal or min(world.costs, default=0) > _SLOW_SECONDS:
            pace.workers = world.pool.size
            world.pool.use_all()
        if pace.is_timed:
            # Longer actions for more workers, so that deciding takes no more of our time.
            longest = SLICE_SECONDS * min(pace.workers * (1 + world.pool.is_remote), _MAX_STRETCH)
            # Short ones at first, when each changes what is best to do next.
            pace.seconds = min(longest, (0.0005 + self._elapsed() / 400) * pace.workers)
            return _TIMED_BATCHES[mover]
        pace.burst = max(4, min(world.executions // 100, 2000))
        least = 1 if mover and world.executions < _ONE_AT_A_TIME else 2
        return max(least, min(world.executions // 200, _COUNTED_BATCH))

    def _finish_step(self) -> None:
        world, findings = self._world, self._triage.findings if self._triage else {}
        known, seconds = len(findings), self._elapsed()
        if self._triage:
            self._triage.process()
        covered, total = world.coverage.covered, world.coverage.total
        gained = covered - (self.steps[-1].covered if self.steps else 0)
        if gained or len(findings) > known:
            self._last_find = self._elapsed()
        step = Step(
            self._taken + 1, round(seconds, 4), world.executions, covered, gained / (total or 1)
        )
        is_crowded = (
            len(self.steps) > MAX_STEPS and seconds < self.steps[-2].seconds + _SPARSE_SECONDS
        )
        if is_crowded and not self.steps[-1].reward:
            self.steps.pop()
        self.steps.append(step)
        self._on_progress(Progress(step, total, tuple(findings.values())))

    @property
    def _taken(self) -> int:
        return self.steps[-1].step if self.steps else 0

    def _elapsed(self) -> float:
        return time.monotonic() - self._started

    def _is_over(self) -> bool:
        world, budget = self._world, self._budget
        if world.pool.limits.reached() or world.executions_left <= 0:
            return True
        if budget != Budget():
            return self._taken == budget.steps
        patience = min(max(_PATIENCE, self._last_find), _MAX_PATIENCE)
        if world.coverage.covered == world.coverage.total:
            patience = _PATIENCE_WHEN_COVERED
        return (
            bool(self.steps)
            and self._elapsed() > max(self._last_find, self.steps[0].seconds) + patience
        )
