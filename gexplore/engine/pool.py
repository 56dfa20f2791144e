"""Run batches of jobs on workers, and replace the workers that die."""

import math
import select
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from gexplore.engine import files
from gexplore.engine.atlas import Atlas
from gexplore.engine.process import WorkerProcess
from gexplore.engine.settings import Program, WorkerSettings
from gexplore.errors import TargetError
from gexplore.inputs.entry import Entry, entries_from_plain
from gexplore.inputs.values import Input
from gexplore.worker.protocol import BUSY, FORGET, JOB, Execution, Failure, FileMap, Job

TICK = 0.02
IMPORT_SECONDS = 120
_LEAST_IMPORT_SECONDS = 15  # however little of the budget is left
_MAX_IDLE_DEATHS = 10


class _LethalImport(TargetError):
    pass


class Listener(Protocol):
    def executed(self, job: int, execution: Execution) -> None: ...

    def failed(self, job: int, input: Input, failure: Failure) -> None: ...


class _Deaf:
    def executed(self, job: int, execution: Execution) -> None: ...

    def failed(self, job: int, input: Input, failure: Failure) -> None: ...


class Limits:
    """When to stop waiting for workers. A signal handler may set `interrupted`."""

    def __init__(self, deadline: float = math.inf) -> None:
        self.deadline = deadline
        self.interrupted = False

    def reached(self) -> bool:
        return self.interrupted or time.monotonic() >= self.deadline


@dataclass
class Knowledge:
    """What workers have learnt of the program, whichever pool they are in."""

    atlas: Atlas = field(default_factory=Atlas)
    entries: dict[str, Entry] = field(default_factory=dict)
    plain_entries: tuple[Any, ...] = ()
    skipped: list[str] = field(default_factory=list)
    lethal: dict[str, str] = field(default_factory=dict)  # by module: what importing it did
    protection: str = ""
    blocked: dict[tuple[str, str], None] = field(default_factory=dict)


@dataclass
class _Seat:
    process: WorkerProcess | None = None
    importing: str = ""
    is_ready: bool = False
    is_spoilt: bool = False  # it ran out of memory, and may not have got it back
    shared: int = 0  # how much of the pool's `shared` it has been sent
    jobs: list[int] = field(default_factory=list)
    runs_before: int = 0


class Pool:
    def __init__(
        self,
        program: Program,
        settings: WorkerSettings,
        limits: Limits,
        size: int = 1,
        known: Knowledge | None = None,
    ) -> None:
        self.program, self.settings, self.limits = program, settings, limits
        self.known = known or Knowledge()
        self.size = size
        self.timeouts: dict[str, float] = {}  # shorter ones, for entry points known to hang
        self.wait_for_memory = False
        self.answers: dict[int, Any] = {}  # of the last batch's jobs that ask a question
        self._seats = [_Seat() for _ in range(size)]
        self._shared: list[tuple[_Seat, Input, frozenset[int], bool]] = []
        self._idle_deaths = 0

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the workers. The next batch, if there is one, gets fresh ones."""
        for seat in self._seats:
            self._vacate(seat)

    def forget(self) -> None:
        """Begin another campaign on the same workers."""
        self._shared.clear()
        for seat in self._seats:
            seat.shared = 0
        self.ask([Job(("",), FORGET)] * self.size)

    def ask(self, jobs: Sequence[Job]) -> dict[int, Any]:
        """The answers to jobs that execute nothing."""
        self.run(jobs, _Deaf())
        return self.answers

    def launch(self) -> None:
        """Start the workers without waiting for them."""
        for seat in self._seats:
            self._fill(seat)

    def _fill(self, seat: _Seat) -> None:
        learnt = (self.known.plain_entries, tuple(self.known.lethal))
        seat.process = seat.process or WorkerProcess(self.program, self.settings, *learnt)

    def wait_until_ready(self) -> None:
        """A module whose import kills or stalls the worker is left out, if there are others."""
        while waiting := [seat for seat in self._seats if not seat.is_ready]:
            self.launch()
            try:
                self._await_import(waiting[0])
            except _LethalImport as error:
                module, named = waiting[0].importing, [name for name, _, _ in self.program.targets]
                if not module or set(named) <= {module, *self.known.lethal}:
                    raise
                self.known.lethal[module] = str(error)
                self.close()

    def run(self, jobs: Sequence[Job], listener: Listener) -> list[int]:
        """Returns how many executions each job took: fewer than asked if it was cut short."""
        spent, self.answers = [0] * len(jobs), {}
        for number, seat in enumerate(self._seats):
            seat.jobs = list(range(number, len(jobs), len(self._seats)))
            self._dispatch(seat, jobs)
        while busy := {
            seat.process.channel.incoming: seat
            for seat in self._seats
            if seat.jobs and seat.process
        }:
            if self.limits.reached():
                for seat in busy.values():
                    self._write_off(seat, jobs, spent)
                    seat.jobs = []
                break
            readable, _, _ = select.select(list(busy), [], [], TICK)
            for descriptor, seat in busy.items():
                if descriptor in readable:
                    self._read(seat, jobs, spent, listener)
                else:
                    self._check_clock(seat, jobs, spent, listener)
        return spent

    def _dispatch(self, seat: _Seat, jobs: Sequence[Job]) -> None:
        if seat.jobs and not seat.is_ready and not self.limits.reached():
            self._fill(seat)
            self._await_import(seat)
        if not (seat.jobs and seat.is_ready and seat.process):
            seat.jobs = []
            return
        news = self._shared[seat.shared :]
        shared = [tuple(find) for finder, *find in news if finder is not seat or not seat.shared]
        seat.shared, seat.runs_before = len(self._shared), seat.process.runs
        seat.process.journal.counters[JOB] = 0
        seat.process.send([tuple(jobs[index]) for index in seat.jobs], shared)
        seat.process.reset_clock()

    def _await_import(self, seat: _Seat) -> None:
        process, started = seat.process, time.monotonic()
        assert process
        is_first = not self.known.entries
        allowed = min(IMPORT_SECONDS, max(_LEAST_IMPORT_SECONDS, self.limits.deadline - started))
        while not seat.is_ready:
            if self.limits.interrupted and is_first:
                raise KeyboardInterrupt
            if self.limits.reached() and not is_first:
                return
            if time.monotonic() - started > allowed:
                raise _LethalImport(f"The target was still being imported after {allowed:.0f} s.")
            if select.select([process.channel.incoming], [], [], TICK)[0]:
                try:
                    self._handle_common(seat, process, *process.channel.receive())
                except EOFError:
                    raise _LethalImport(self._failed_import(process)) from None

    def _failed_import(self, process: WorkerProcess) -> str:
        death = process.cause_of_death(self.known.atlas.paths)
        if not self.known.protection:
            said = process.stderr().strip().rpartition("\n")[2] or death.message
            return f"Cannot start a worker with {self.program.command[0]}: {said}"
        where = " ({}, line {})".format(*death.frames[-1][:2]) if death.frames else ""
        return f"Importing the target killed the interpreter: {death.message}{where}"

    def _handle_common(self, seat: _Seat, process: WorkerProcess, kind: str, *details: Any) -> None:
        known = self.known
        if kind == "recall":
            process.send(files.recall(*details))
        elif kind == "remember":
            if self.settings.use_cache:
                files.remember(*details)
        elif kind == "measured":
            known.atlas.add(FileMap(*details[0]))
        elif kind == "importing":
            seat.importing = details[0]
        elif kind == "blocked":
            known.blocked[details[0], details[1]] = None
        elif kind == "contained":
            known.protection = details[0]
        elif kind == "ready":
            seat.is_ready = True
            if not known.entries:
                known.plain_entries = tuple(details[0])
                known.entries = {entry.name: entry for entry in entries_from_plain(details[0])}
                known.skipped = [*(f"{m}: {why}" for m, why in known.lethal.items()), *details[1]]
            if not known.entries:
                reasons = "".join(f"\n  {reason}" for reason in known.skipped)
                raise TargetError(
                    "The target has no entry point: no public function or class can be called. "
                    f"Name one as file.py::function.{reasons}"
                )
        elif kind == "refused":
            raise TargetError(details[0])
        else:
            raise RuntimeError(f"A worker failed:\n{details[0]}")

    def _read(self, seat: _Seat, jobs: Sequence[Job], spent: list[int], listener: Listener) -> None:
        process = seat.process
        assert process
        try:
            kind, *details = process.channel.receive()
        except EOFError:
            self._recover(
                seat, process.cause_of_death(self.known.atlas.paths), jobs, spent, listener
            )
            return
        if kind == "executed":
            execution = Execution(*details[1])
            if execution.features:
                self._shared.append((seat, execution.input, execution.features, execution.returned))
            listener.executed(seat.jobs[details[0]], execution)
        elif kind == "answer":
            self.answers[seat.jobs[details[0]]] = details[1]
        elif kind == "failed":
            failure = Failure(*details[2])
            seat.is_spoilt |= failure.kind == "memory"
            listener.failed(seat.jobs[details[0]], details[1], failure)
        elif kind == "done":
            for index, executions in zip(seat.jobs, details[0], strict=True):
                spent[index] = executions
            seat.jobs, self._idle_deaths = [], 0
            if seat.is_spoilt:
                self._vacate(seat)
        else:
            self._handle_common(seat, process, kind, *details)

    def _check_clock(
        self, seat: _Seat, jobs: Sequence[Job], spent: list[int], listener: Listener
    ) -> None:
        process = seat.process
        assert process
        if process.stalled_for() < TICK / 2:
            return
        entry = jobs[seat.jobs[process.journal.counters[JOB]]].input[0]
        if not process.hold_to(
            self.timeouts.get(entry, self.settings.timeout), self.wait_for_memory
        ):
            self._recover(seat, process.kill_hung(self.known.atlas.paths), jobs, spent, listener)

    def _recover(
        self,
        seat: _Seat,
        failure: Failure,
        jobs: Sequence[Job],
        spent: list[int],
        listener: Listener,
    ) -> None:
        """Blame the input that the worker died on, and go on with the job after it."""
        assert seat.process
        journal = seat.process.journal
        current = journal.counters[JOB]
        if journal.counters[BUSY]:
            listener.failed(seat.jobs[current], journal.current_input(), failure)
        elif (deaths := self._idle_deaths + 1) > _MAX_IDLE_DEATHS:
            cause = failure.message or "it stopped answering"
            raise TargetError(f"The target keeps breaking its worker between calls: {cause}.")
        else:
            self._idle_deaths = deaths
        self._write_off(seat, jobs, spent)
        seat.jobs = seat.jobs[current + 1 :]
        self._dispatch(seat, jobs)

    def _write_off(self, seat: _Seat, jobs: Sequence[Job], spent: list[int]) -> None:
        """Stop the worker, and charge its executions to the jobs that it had begun."""
        assert seat.process
        seat.process.kill()
        runs = seat.process.runs - seat.runs_before
        for index in seat.jobs:
            spent[index] = min(runs, jobs[index].executions)
            runs -= spent[index]
        self._vacate(seat)

    def _vacate(self, seat: _Seat) -> None:
        if seat.process:
            seat.process.close()
        seat.process, seat.is_ready, seat.is_spoilt, seat.shared = None, False, False, 0
