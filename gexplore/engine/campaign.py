"""Spend a budget: ask a policy, take the step, look into the failures, and keep the score."""

import time
from collections.abc import Callable
from typing import Protocol

from gexplore.engine.exploration import Exploration
from gexplore.engine.results import NetworkShare, Progress, Step
from gexplore.engine.settings import Budget
from gexplore.engine.shares import Shares
from gexplore.engine.triage import Triage
from gexplore.environment import Policy

SLICE_SECONDS = 0.008
NETWORK_BATCH = 8
_PATIENCE, _PATIENCE_WHEN_COVERED, _MAX_PATIENCE = 5.0, 1.5, 60.0


class Pending(Protocol):
    """A policy that may still be loading."""

    def get(self, wait: bool) -> Policy | None: ...


class Campaign:
    def __init__(
        self,
        world: Exploration,
        triage: Triage,
        budget: Budget,
        started: float,
        on_progress: Callable[[Progress], None],
    ) -> None:
        self.steps: list[Step] = []
        self.network = NetworkShare()
        self._world, self._triage, self._budget = world, triage, budget
        self._started, self._on_progress = started, on_progress
        self._last_find = 0.0
        world.pace.is_timed = not budget.is_counted

    def run(self, policy: Pending, is_network: bool) -> None:
        """Against the clock, a network shares the steps with the heuristic by their yields.

        Under a counted budget, or with no mutation, the policy makes every decision.
        """
        world = self._world
        shares_time = is_network and world.pace.is_timed and world.mutation
        heuristic = world.heuristic()
        shares = Shares({False: 1.0, True: 0.03})
        while not self._is_over():
            chosen = policy.get(wait=not shares_time)
            rivals = (True, False) if chosen else (False,)
            by_chosen = not shares_time or shares.due(rivals)
            began, before = time.monotonic(), world.coverage.covered
            self._step(chosen if chosen and by_chosen else heuristic, is_network and by_chosen)
            shares.charge(by_chosen, time.monotonic() - began, world.coverage.covered - before)
            world.run_openings()
            self._finish_step()
        if not self.steps:
            self._finish_step()  # the stored inputs took the whole budget

    def _step(self, policy: Policy, is_network: bool) -> None:
        world = self._world
        count = self._set_pace(is_network)
        began = time.monotonic()
        executions, covered = world.executions, world.coverage.covered
        actions = policy.act(world.observe(), count)
        decided = time.monotonic()
        world.step(actions)
        if is_network:
            self.network.decisions += 1
            self.network.seconds += decided - began
            self.network.executions += world.executions - executions
            self.network.branches_first_covered += world.coverage.covered - covered

    def _set_pace(self, is_network: bool) -> int:
        """Returns how many actions to ask for."""
        world, budget = self._world, self._budget
        world.steps_left = budget.steps - len(self.steps) if budget.steps else float("inf")
        if not world.mutation:
            return 1
        if world.pace.is_timed:
            # Short actions at first, when each one changes what is best to do next.
            world.pace.seconds = min(SLICE_SECONDS, 0.0005 + self._elapsed() / 400)
            world.pace.breadth = 1 if is_network else 4 * world.pool.size
            return NETWORK_BATCH if is_network else 64 * world.pool.size
        world.pace.burst = max(4, min(world.executions // 100, 2000))
        return max(2, min(world.executions // 200, NETWORK_BATCH)) * world.pool.size

    def _finish_step(self) -> None:
        world, findings = self._world, self._triage.findings
        known, seconds = len(findings), self._elapsed()
        self._triage.process()
        covered, total = world.coverage.covered, world.coverage.total
        gained = covered - (self.steps[-1].covered if self.steps else 0)
        if gained or len(findings) > known:
            self._last_find = self._elapsed()
        step = Step(
            len(self.steps) + 1, round(seconds, 4), world.executions, covered, gained / (total or 1)
        )
        self.steps.append(step)
        self._on_progress(Progress(step, total, tuple(findings.values())))

    def _elapsed(self) -> float:
        return time.monotonic() - self._started

    def _is_over(self) -> bool:
        world, budget = self._world, self._budget
        if world.pool.limits.reached() or world.executions_left <= 0:
            return True
        if budget != Budget():
            return len(self.steps) == budget.steps
        patience = min(max(_PATIENCE, self._last_find), _MAX_PATIENCE)
        if world.coverage.covered == world.coverage.total:
            patience = _PATIENCE_WHEN_COVERED
        return (
            bool(self.steps)
            and self._elapsed() > max(self._last_find, self.steps[0].seconds) + patience
        )
