"""Run batches of jobs on workers, and replace the workers that die.

A batch goes to one worker. No worker waits for another, so several batches may be under way.
"""

import math
import select
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from gexplore.base.errors import TargetError
from gexplore.engine.knowledge import Knowledge
from gexplore.engine.link import TICK, Death, Launch, Link, Patience, Starter
from gexplore.engine.process import WorkerProcess
from gexplore.engine.settings import WorkerSettings
from gexplore.inputs.values import Input
from gexplore.languages.seam import Program
from gexplore.worker.protocol import FORGET, Execution, Failure, Job

IMPORT_SECONDS = 120
_LEAST_IMPORT_SECONDS = 15  # however little of the budget is left
_MAX_IDLE_DEATHS = 10  # in a row, for each worker


class _LethalImport(TargetError):
    pass


class Listener(Protocol):
    def executed(self, job: int, execution: Execution) -> None: ...

    def failed(self, job: int, input: Input, failure: Failure) -> None: ...


class Limits:
    """When to stop waiting for workers. A signal handler may set `interrupted`."""

    def __init__(self, deadline: float = math.inf) -> None:
        self.deadline = deadline
        self.interrupted = False

    def reached(self) -> bool:
        return self.interrupted or time.monotonic() >= self.deadline


class Batch:
    def __init__(
        self,
        jobs: Sequence[Job],
        listener: Listener | None = None,
        on_done: Callable[[], None] = lambda: None,
    ) -> None:
        self.jobs, self.listener, self.on_done = jobs, listener, on_done
        self.spent = [0] * len(jobs)  # executions: fewer than asked, if a job was cut short
        self.answers: dict[int, Any] = {}  # of the jobs that ask a question
        self.seconds = 0.0  # that its workers were busy, by their own clocks
        self.first = 0  # of the jobs that are left

    @property
    def is_done(self) -> bool:
        return self.first == len(self.jobs)

    def advance(self, count: int) -> None:
        self.first = min(self.first + count, len(self.jobs))
        if self.is_done:
            self.on_done()


@dataclass(eq=False)
class _Seat:
    link: Link
    importing: str = ""
    is_ready: bool = False
    is_spoilt: bool = False  # it ran out of memory, and may not have got it back
    shared: int = 0  # how much of the pool's `shared` it has been sent
    batch: Batch | None = None


class Pool:
    def __init__(
        self,
        program: Program,
        settings: WorkerSettings,
        limits: Limits,
        known: Knowledge | None = None,
    ) -> None:
        self.program, self.settings, self.limits = program, settings, limits
        self.known = known or Knowledge()
        self.size, self.is_remote = 1, False
        self.timeouts: dict[str, float] = {}  # for these two, see `Patience`
        self.wait_for_memory = False
        self.losses = 0  # of workers whose machines went away
        self._start: Starter = WorkerProcess
        self._wanted = 1  # the others are started when there is work for them
        self._seats: list[_Seat] = []
        self._waiting: deque[Batch] = deque()
        self._shared: list[tuple[_Seat, Input, frozenset[int], bool]] = []
        self._idle_deaths = 0

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the workers. The next batch, if there is one, gets fresh ones."""
        while self._seats:
            self._seats.pop().link.close()

    def move(self, start: Starter, size: int) -> None:
        """From now on, start workers elsewhere."""
        self.close()
        self._start, self.size, self._wanted, self.is_remote = start, size, size, True

    def forget(self) -> None:
        """Begin another campaign on a pool of one."""
        self._shared.clear()
        for seat in self._seats:
            seat.shared = 0
        self.ask([Job(("",), FORGET)])

    def wait_until_ready(self) -> None:
        """A module whose import kills or stalls the worker is left out, if there are others."""
        while not any(seat.is_ready for seat in self._seats):
            self._feed()
            seat, began = self._seats[0], time.monotonic()
            allowed = min(IMPORT_SECONDS, max(_LEAST_IMPORT_SECONDS, self.limits.deadline - began))
            try:
                while seat in self._seats and not seat.is_ready:
                    if self.limits.interrupted:
                        raise KeyboardInterrupt
                    if time.monotonic() - began > allowed:
                        said = f"The target was still being imported after {allowed:.0f} s."
                        raise _LethalImport(said)
                    self._listen([seat])
            except _LethalImport as error:
                module, named = seat.importing, [name for name, _, _ in self.program.targets]
                if not module or set(named) <= {module, *self.known.lethal}:
                    raise
                self.known.lethal[module] = str(error)
                self.close()

    def submit(self, batch: Batch) -> None:
        if batch.is_done:
            batch.on_done()
        else:
            self._waiting.append(batch)
            self._feed()

    def run(self, jobs: Sequence[Job], listener: Listener | None = None) -> Batch:
        """Other batches are not heard from meanwhile, if a worker is free for this one."""
        self.submit(batch := Batch(jobs, listener))
        self._wait(lambda: batch.is_done, batch)
        return batch

    def ask(self, jobs: Sequence[Job]) -> dict[int, Any]:
        """The answers to jobs that execute nothing."""
        return self.run(jobs).answers

    def use_all(self) -> None:
        self._wanted = self.size

    def wait_for_room(self) -> None:
        """Until a worker has nothing to do."""
        self._wait(lambda: not self._waiting and any(self._idle()))

    def drain(self) -> None:
        self._wait(lambda: not self.is_busy)

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting) or any(seat.batch for seat in self._seats)

    def _idle(self) -> list[_Seat]:
        return [seat for seat in self._seats if seat.is_ready and not seat.batch]

    def _wait(self, is_enough: Callable[[], bool], favoured: Batch | None = None) -> None:
        manned = time.monotonic()
        while not is_enough():
            if self.limits.reached():
                self._abandon()
                return
            self._feed()
            if any(seat.is_ready for seat in self._seats):
                manned = time.monotonic()
            elif time.monotonic() - manned > IMPORT_SECONDS:
                cause = "had a free CPU" if self.is_remote else "finished importing the target"
                raise TargetError(f"No worker has {cause} for {IMPORT_SECONDS} s.")
            own = [seat for seat in self._seats if favoured and seat.batch is favoured]
            self._listen(own or [seat for seat in self._seats if seat.batch or not seat.is_ready])

    def _feed(self) -> None:
        if self.limits.reached() and self.known.entries:
            return
        while len(self._seats) < self._wanted:
            launch = Launch(self.settings, self.known.plain_entries, tuple(self.known.lethal))
            self._seats.append(_Seat(self._start(self.program, launch)))
        for seat in self._idle()[: len(self._waiting)]:
            seat.batch = batch = self._waiting.popleft()
            news = [tuple(find) for by, *find in self._shared[seat.shared :] if by is not seat]
            seat.shared = len(self._shared)
            seat.link.begin(list(map(tuple, batch.jobs[batch.first :])), news)

    def _listen(self, seats: list[_Seat]) -> None:
        poller = select.poll()
        for seat in seats:
            poller.register(seat.link, select.POLLIN)
        readable = dict(poller.poll(1000 * TICK))
        patience = Patience(self.timeouts, self.wait_for_memory)
        for seat, has_news in [(seat, seat.link.fileno() in readable) for seat in seats]:
            if message := seat.link.receive() if has_news else seat.link.tick(patience):
                self._hear(seat, *message)

    def _hear(self, seat: _Seat, kind: str, *details: Any) -> None:
        if kind in ("executed", "failed", "answer", "done"):
            self._hear_of_batch(seat, kind, *details)
        elif kind == "importing":
            seat.importing = details[0]
        elif kind == "died":
            self._bury(seat, Death(Failure(*details[0]), *details[1:]))
        elif kind == "lost":
            self.losses += 1
            self._vacate(seat, finished=0)
        else:
            seat.is_ready |= kind == "ready"
            self.known.hear(kind, *details)

    def _hear_of_batch(self, seat: _Seat, kind: str, *details: Any) -> None:
        batch = seat.batch
        assert batch
        if kind == "done":
            batch.spent[batch.first :], seconds, is_worn = details
            batch.seconds += seconds
            seat.batch, self._idle_deaths = None, 0
            if seat.is_spoilt or is_worn:
                self._vacate(seat, finished=0)
            batch.advance(len(batch.jobs))
        elif kind == "answer":
            batch.answers[batch.first + details[0]] = details[1]
        elif kind == "executed" and batch.listener:
            execution = Execution(*details[1])
            if execution.features:
                self._shared.append((seat, execution.input, execution.features, execution.returned))
            batch.listener.executed(batch.first + details[0], execution)
        elif batch.listener:
            failure = Failure(*details[2])
            seat.is_spoilt |= failure.kind == "memory"
            batch.listener.failed(batch.first + details[0], details[1], failure)

    def _bury(self, seat: _Seat, death: Death) -> None:
        """Blame the input that the worker died on, and go on with the job after it."""
        failure, batch = death.failure, seat.batch
        if death.input is None and not (batch and seat.link.runs):
            self._idle_deaths += 1
        is_retried = (
            failure.exception == "SIGKILL" and self._idle_deaths == 1
        )  # it may be another's
        if not (self.known.entries or is_retried):
            raise _LethalImport(self._failed_import(death))
        if self._idle_deaths > _MAX_IDLE_DEATHS * self.size:
            cause = death.last_words or failure.message or "it stopped answering"
            raise TargetError(f"The target keeps breaking its worker between calls: {cause}.")
        if batch and batch.listener and death.input is not None:
            batch.listener.failed(batch.first + death.job, death.input, failure)
        self._vacate(seat, finished=death.job + 1 if seat.link.runs or death.input else 0)

    def _failed_import(self, death: Death) -> str:
        failure = death.failure
        if not self.known.protection:
            said = death.last_words or failure.message
            return f"Cannot start a worker with {self.program.command[0]}: {said}"
        where = " ({}, line {})".format(*failure.frames[-1][:2]) if failure.frames else ""
        return f"Importing the target killed the interpreter: {failure.message}{where}"

    def _abandon(self) -> None:
        for seat in [seat for seat in self._seats if seat.batch]:
            self._vacate(seat, finished=0, is_charged=True)
        while self._waiting:
            batch = self._waiting.pop()
            batch.advance(len(batch.jobs))

    def _vacate(self, seat: _Seat, finished: int, is_charged: bool = False) -> None:
        """Stop the worker. The jobs after the `finished` ones wait for another."""
        self._seats.remove(seat)
        seat.link.close()
        if batch := seat.batch:
            runs, end = seat.link.runs, len(batch.jobs) if is_charged else batch.first + finished
            for index in range(batch.first, min(end, len(batch.jobs))):
                batch.spent[index] = min(runs, batch.jobs[index].executions)
                runs -= batch.spent[index]
            batch.advance(finished)
            if not batch.is_done:
                self._waiting.appendleft(batch)
