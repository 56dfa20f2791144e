"""A compiled target: hand it batches of inputs, and say how each batch ended."""

import ctypes
import marshal
import math
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from time import perf_counter
from types import FrameType
from typing import Any

from gexplore.base.errors import TargetError
from gexplore.inputs.entry import Entry, entries_from_plain
from gexplore.inputs.mutation import Mutator
from gexplore.inputs.shapes import slots
from gexplore.inputs.values import Input, Value
from gexplore.worker.c import reports
from gexplore.worker.c.arguments import encode
from gexplore.worker.c.child import MAX_BATCH, NEWS, REPORTED, Child, Shared
from gexplore.worker.c.plan import PLAN, Plan
from gexplore.worker.c.traces import Probes, Tracer
from gexplore.worker.protocol import (
    BUSY,
    CONDEMNED,
    HEADER,
    MAX_INPUT_BYTES,
    MISUSE,
    OPERANDS,
    RUNS,
    Behaviour,
    Channel,
    Failure,
    FileMap,
    Journal,
    Setup,
    Site,
    file_key,
)

_DATA = ctypes.sizeof(Shared)
_FIRST_BATCH = 8  # what is left of a batch after a find is dropped, so batches start small
_MAX_MICROSECONDS = 10_000_000
_VAST = 1000  # as an index into a buffer of ours


class CTarget:
    def __init__(
        self, setup: Setup, channel: Channel, journal: Journal, has_landlock: bool
    ) -> None:
        self._plan = plan = Plan(*marshal.loads(Path(setup.build, PLAN).read_bytes()))
        self.entries = {entry.name: entry for entry in entries_from_plain(plan.entries)}
        self.skipped, self.wants_fresh_messages, self.has_returned = plan.skipped, False, True
        is_guarded = not setup.allow_uncontained and not all(
            e.harness for e in self.entries.values()
        )
        if is_guarded and not has_landlock:
            raise TargetError(
                "This kernel has no Landlock, so C functions that are called with arbitrary "
                "arguments cannot be contained. Write a harness, or pass --allow-uncontained."
            )
        self._files = {file_key(file[1]): FileMap(*file) for file in plan.files}
        for file in plan.files:
            channel.send("measured", file)
        self._journal, self._numbers = journal, {name: at for at, name in enumerate(self.entries)}
        self._child = Child(setup, plan)
        self._child.shared.needs_seccomp = is_guarded
        self.probes = Probes(self._child, plan.sites)
        self.tracer = Tracer(self._child, plan.sites, cache(self._site))
        self._runs_before, self._was_condemned = 0, False
        self._child.start()

    def _site(self, number: int) -> Site:
        file = self._files[file_key(number)]
        site = Site(*file.sites[number - file.base])
        return site._replace(partner=file.base + site.partner if site.partner >= 0 else 0)

    @property
    def runs(self) -> int:
        return self._journal.counters[RUNS]

    def execute(self, input: Input) -> Failure | None:
        failure = self._run(self.entries[input[0]], [input], math.inf)
        if not self.probes.log and not failure and self.wants_fresh_messages:
            self.probes.read()
        return failure

    def execute_until_news(
        self, entry: str, inputs: Iterable[Input], deadline: float
    ) -> tuple[Input, Failure | None]:
        is_traced = self.probes.level == OPERANDS
        size, last, failure = 1 if is_traced else _FIRST_BATCH, (), None
        while batch := list(islice(inputs, size)):
            failure = self._run(self.entries[entry], batch, deadline)
            last = batch[self.runs - self._runs_before - 1]
            if failure or self.probes.log or last is not batch[-1] or perf_counter() > deadline:
                break
            size = min(2 * size, MAX_BATCH // 4)
        return last, failure

    def _run(self, entry: Entry, batch: list[Input], deadline: float) -> Failure | None:
        child, counters, shared = self._child, self._journal.counters, self._child.shared
        is_raw = entry.name in self._plan.raw
        encoded = [input[1] for input in batch] if is_raw else list(map(encode, batch))
        while len(data := b"".join(encoded)) > MAX_INPUT_BYTES:
            del encoded[len(encoded) // 2 :]
        child.start()
        child.memory[_DATA : _DATA + len(data)] = data
        shared.sizes[: len(encoded)] = list(map(len, encoded))
        shared.entry, shared.is_harness = self._numbers[entry.name], entry.harness
        shared.count, shared.started, shared.level = len(encoded), 0, self.probes.level
        shared.microseconds = int(min(max(deadline - perf_counter(), 0) * 1e6, _MAX_MICROSECONDS))
        self._journal.memory.seek(HEADER)
        self._journal.memory.write(marshal.dumps(batch[0]))
        self._runs_before, self._was_condemned = self.runs, False
        counters[BUSY] = self.runs + 1
        is_alive = child.run()
        started = min(max(shared.started, 1), len(encoded))
        counters[RUNS], counters[BUSY] = self._runs_before + started, 0
        self.probes.log.clear()
        self.tracer.data = encoded[started - 1]
        if is_alive and shared.ending == NEWS:
            self.probes.read()
        if is_alive and shared.ending != REPORTED and not self._was_condemned:
            return None
        return self._failure(entry, batch[started - 1], is_alive)

    def _failure(self, entry: Entry, input: Input, is_alive: bool) -> Failure | None:
        # UBSan goes on after a report, and makes each only once in a process's life.
        restarts = not is_alive or self.wants_fresh_messages or self._was_condemned
        status = self._child.stop(gently=not is_alive) if restarts else 0
        text = self._child.report()
        failure = reports.read_report(text, status, self._plan)
        if self._was_condemned:
            return Failure("hang", "", "", failure.frames)
        if failure.exception == "exit" and not entry.harness:
            return None
        return MISUSE if self._is_our_doing(entry, input, failure, text) else failure

    def _is_our_doing(self, entry: Entry, input: Input, failure: Failure, text: str) -> bool:
        if entry.harness:
            return False
        if failure.exception == "assertion":
            return len(failure.frames) == 1 and failure.frames[0][:2] in self._plan.preconditions
        if entry.name not in self._plan.roomy:
            return False
        numbers = [slot.value for slot in slots(entry.shape, input) if type(slot.value) is int]
        is_wild = failure.exception.startswith(("SIG", "heap-", "pointer-", "unknown-"))
        return reports.overran_our_buffer(text) or (
            is_wild and any(not 0 <= n <= _VAST for n in numbers)
        )

    def on_nudge(self, signal_number: int, frame: FrameType | None) -> None:
        """The coordinator times one value of BUSY, so that follows the batch's progress."""
        counters = self._journal.counters
        if busy := counters[BUSY]:
            counters[BUSY] = self._runs_before + max(self._child.shared.started, 1)
            if counters[CONDEMNED] == busy == counters[BUSY]:
                self._child.interrupt(by_force=self._was_condemned)
                self._was_condemned = True

    def marks(self) -> set[int]:
        """None of an input that the harness refused, which leaves no log."""
        return self.tracer.marks(self.probes.is_covered) if self.probes.log else set()

    def mutants(self, mutator: Mutator, parent: Input) -> Iterator[Input]:
        return mutator.mutants(self.entries[parent[0]].shape, parent)

    def constants_behind(self, probes: Iterable[int]) -> Iterator[Value]:
        for probe in sorted(probes):
            file = self._files[file_key(probe)]
            yield from file.literals.get(probe - file.base, ())

    def observe(self, input: Input) -> tuple[Failure | None, Behaviour]:
        return self.execute(input), Behaviour()

    def standard_coverage(self) -> Any:
        """gcov's counts, which the target writes as it ends."""
        self._child.stop(gently=True)
        return {path.name: path.read_bytes() for path in Path().rglob("*.gcda")}

    def forget(self) -> None:
        self.probes.rearm()
