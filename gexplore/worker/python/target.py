"""The loaded Python target: call it on an input, and say how the call ended."""

import errno
import marshal
import math
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import takewhile
from time import perf_counter
from types import FrameType
from typing import Any

from gexplore.base.errors import TargetError
from gexplore.inputs.mutation import Mutator
from gexplore.inputs.values import Input, Value
from gexplore.worker.containment import Containment
from gexplore.worker.protocol import (
    BUSY,
    CONDEMNED,
    HEADER,
    OPERANDS,
    RUNS,
    Behaviour,
    Channel,
    Failure,
    Journal,
    Setup,
)
from gexplore.worker.python.arcs import ArcMeter
from gexplore.worker.python.atheris import Atheris
from gexplore.worker.python.calling import Caller, caller, finish
from gexplore.worker.python.failures import MAX_FRAMES, Judge, message_of
from gexplore.worker.python.importer import Importer
from gexplore.worker.python.loading import Loader, configured
from gexplore.worker.python.marks import Marks
from gexplore.worker.python.observation import Observer
from gexplore.worker.python.probes import Probes
from gexplore.worker.python.provider import FuzzedDataProvider
from gexplore.worker.python.snapshots import harvest
from gexplore.worker.python.tracer import Tracer

_EXTENSION = 1 << 48  # added to BUSY, it restarts the coordinator's clock for the same call
_MAX_EXTENSIONS = 2000
_BALLAST = 8 << 20  # never touched, and dropped to make room for reporting a MemoryError


class _OutOfTime(BaseException):
    """Not an Exception, so that the target is unlikely to swallow it."""


class PythonTarget:
    def __init__(
        self, setup: Setup, channel: Channel, journal: Journal, containment: Containment
    ) -> None:
        self._meter = (
            ArcMeter(setup.coverage_home, setup.coverage_files) if setup.coverage_home else None
        )
        self.tracer = Tracer()
        self.probes = Probes(self.tracer)
        self.wants_fresh_messages = False
        self.containment = containment
        self._memory, self._counters = journal.memory, journal.counters
        self._importer = Importer(setup, channel, self.probes)
        self._atheris = Atheris(self._importer)
        self._harvested: set[str] = set()
        self._lasting_frames: tuple[int, list[FrameType]] = (0, [])
        self._hang: Failure | None = None
        self._ballast = bytes(_BALLAST)
        loader = Loader(setup, self._importer, self._atheris, partial(channel.send, "importing"))
        self.entries = {entry.name: entry for entry in loader.entries()}
        self._last_raise = 0  # the number of the last run that ended in an exception
        self.skipped = loader.skipped
        self.results: list[Any] = []
        self.callers = {name: caller(entry, self.results) for name, entry in self.entries.items()}
        self._judge = Judge(
            self._importer.modules, tuple(map(configured, setup.expected_exceptions))
        )

    def execute(self, input: Input) -> Failure | None:
        return self.call_until_news(self.callers[input[0]], (input,))[1]

    def execute_until_news(
        self, entry: str, inputs: Iterable[Input], deadline: float
    ) -> tuple[Input, Failure | None]:
        return self.call_until_news(self.callers[entry], inputs, deadline)

    def call_until_news(
        self, call: Caller, inputs: Iterable[Input], deadline: float = math.inf
    ) -> tuple[Input, Failure | None]:
        """This is the hot loop: every line in it shows in the rate."""
        memory, counters, log = self._memory, self._counters, self.probes.log
        containment, runs = self.containment, self.runs
        seek, write, dumps = memory.seek, memory.write, marshal.dumps
        is_traced = self.probes.level == OPERANDS
        FuzzedDataProvider.handouts = self.tracer.handouts if is_traced else None
        failure = None
        log.clear()
        for input in inputs:
            seek(HEADER)
            write(dumps(input))
            if is_traced:
                self.tracer.reset()
            blocked = containment.attempts
            counters[RUNS] = counters[BUSY] = runs = runs + 1
            try:
                try:
                    result = call(input)
                    if result is not None:
                        finish(result)
                except BaseException as error:
                    failure = self._failure(error, input, containment.attempts != blocked)
                counters[BUSY] = 0
            except _OutOfTime:
                counters[BUSY] = 0
            if log or failure or self._hang or perf_counter() > deadline:
                break
        if self._hang is not None:
            failure, self._hang, self._lasting_frames = self._hang, None, (0, [])
        elif not self._ballast:
            self._ballast = bytes(_BALLAST)
        return input, failure

    def _failure(self, error: BaseException, input: Input, was_blocked: bool) -> Failure | None:
        self._last_raise = self.runs
        if isinstance(error, MemoryError):
            self._ballast = b""
        if was_blocked or (isinstance(error, PermissionError) and error.errno):
            return None  # our doing, or the kernel's on our behalf
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return None  # the machine's
        return self._judge.failure(error, self.entries[input[0]], input, self.wants_fresh_messages)

    @property
    def runs(self) -> int:
        return self._counters[RUNS]

    @property
    def has_returned(self) -> bool:
        """Whether the last call ended with no exception, deliberate or not."""
        return self._last_raise != self.runs

    def forget(self) -> None:
        self._harvested.clear()
        self._marks = Marks(self.tracer, self.probes.is_covered)
        self.probes.rearm()

    def marks(self) -> set[int]:
        return self._marks.of_last_trace()

    def observe(self, input: Input) -> tuple[Failure | None, Behaviour]:
        return Observer(self).observe(input)

    def standard_coverage(self) -> Any:
        return self._meter and self._meter.arcs()

    def on_nudge(self, signal_number: int, frame: FrameType | None) -> None:
        """The coordinator signals every so often while one call goes on."""
        busy = self._counters[BUSY]
        if not busy:
            return
        self.probes.compact()
        stack = list(takewhile(lambda f: f.f_code is not _EXECUTE, _outward(frame)))[::-1]
        if any(f.f_code.co_name == "_find_and_load" for f in stack):  # a slow import is no hang
            self._counters[BUSY] += _EXTENSION if busy < _EXTENSION * _MAX_EXTENSIONS else 0
            return
        # Helpers come and go. The innermost frame that was there all along holds the loop.
        call, earlier = self._lasting_frames
        if call == self.runs:
            stack = [now for now, before in zip(stack, earlier, strict=False) if now is before]
        self._lasting_frames = (self.runs, stack)
        if self._counters[CONDEMNED] == busy:
            frames = [(f.f_code.co_filename, f.f_lineno, f.f_code.co_name) for f in stack]
            own = [where for where in frames if where[0] in self._importer.modules]
            self._hang = Failure("hang", "", "", tuple(own[-MAX_FRAMES:]))
            raise _OutOfTime

    def constants_behind(self, probes: Iterable[int]) -> Iterator[Value]:
        """The literals of each function as it is first entered, and its module's live state."""
        for probe in sorted(probes):
            if file := self.probes.file_of(probe):
                yield from file.literals.get(probe - file.base, ())
                if file.path not in self._harvested:
                    self._harvested.add(file.path)
                    yield from harvest(self._importer.modules[file.path])

    def mutants(self, mutator: Mutator, parent: Input) -> Iterator[Input]:
        entry = self.entries[parent[0]]
        if entry.harness and (self._atheris.custom_mutator or self._atheris.custom_crossover):
            return self._custom_mutants(mutator, parent)
        return mutator.mutants(entry.shape, parent)

    def _custom_mutants(self, mutator: Mutator, parent: Input) -> Iterator[Input]:
        atheris, texts, rng = self._atheris, mutator.texts[bytes], mutator.rng
        atheris.mutate = texts.mutate
        name, limit = parent[0], mutator.max_length
        while True:
            data = parent[1]
            for _ in range(rng.randint(1, 4)):  # libFuzzer stacks mutations too
                seed = rng.getrandbits(32)
                try:
                    if atheris.custom_crossover and rng.random() < 0.2:
                        data = atheris.custom_crossover(data, rng.choice(texts.donors), limit, seed)
                    elif atheris.custom_mutator:
                        data = atheris.custom_mutator(data, limit, seed)
                    else:
                        data = atheris.mutate(data)
                    data = bytes(memoryview(data))[:limit]
                except Exception as error:
                    cause = f"{type(error).__name__}: {message_of(error)}"
                    raise TargetError(f"The harness's custom mutator failed: {cause}") from None
                yield (name, data)


_EXECUTE = PythonTarget.call_until_news.__code__


def _outward(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back
