"""Turn failures into findings: one for each cause, shrunk, and confirmed in a fresh process.

It has a worker of its own, so that a crash being shrunk never costs the search its state.
"""

from collections import Counter
from dataclasses import replace
from typing import Any

from gexplore.base.listings import short_path
from gexplore.engine.doubts import Doubts
from gexplore.engine.pool import Pool
from gexplore.engine.results import Finding, Frame
from gexplore.engine.store import InputFolder
from gexplore.inputs.entry import beginnings
from gexplore.inputs.shapes import Doubt, slots
from gexplore.inputs.shrink import shrink
from gexplore.inputs.values import Input, Value
from gexplore.worker.protocol import MEASURE, Execution, Failure, Job

MAX_FINDINGS = 200
_ATTEMPTS = {"exception": 1000, "memory": 60, "crash": 120, "hang": 60}
# Each of these costs a worker, a timeout or a gigabyte.
_REPEATS = {"exception": 1000, "memory": 8, "crash": 24, "hang": 8}
_TRIES = 3  # of one cause, while it looks like a slow call or is in doubt
_VAST = 10_000


class Triage:
    def __init__(self, search: Pool, folder: InputFolder | None) -> None:
        self.findings: dict[Any, Finding] = {}
        self.inputs: dict[Any, Input] = {}  # under the same keys
        self.doubtful: dict[Any, Finding] = {}
        self.strained: dict[str, None] = {}  # entry points that vast numbers were too much for
        self.mishaps: Counter[str] = Counter()  # that no one input accounts for
        self.executions = 0
        self.overflowed = False
        self._search, self._folder, self._known = search, folder, search.known
        self._pool = Pool(search.program, search.settings, search.limits, known=search.known)
        self._doubts = Doubts(search.known.atlas)
        self._queue: list[tuple[Input, Failure, bool]] = []
        self._tries: Counter[Any] = Counter()
        self._outcome: Failure | None = None
        # A call that outlasts this is given its full time here, if it is worth it.
        guessing = (name for name, entry in search.known.entries.items() if not entry.takes_bytes)
        search.timeouts = dict.fromkeys(guessing, self._short_timeout())

    def close(self) -> None:
        self._pool.close()

    def submit(self, input: Input, failure: Failure) -> None:
        key, entry = _key(input, failure), self._known.entries[input[0]]
        if not entry.harness and failure.kind != "exception" and self._is_our_doing(input, failure):
            return
        if key in self.findings or self._tries[key, entry.is_offered] >= _TRIES:
            return
        if len(self.findings) + len(self._queue) >= MAX_FINDINGS:
            self.overflowed = True
            return
        self._tries[key, entry.is_offered] += 1
        self._queue.append((input, failure, input[0] in self._search.timeouts))
        if failure.kind == "hang":  # no more long waits there until this one is judged
            self._search.timeouts[input[0]] = self._short_timeout()

    def _is_our_doing(self, input: Input, failure: Failure) -> bool:
        """Nobody promises to cope with the wrong type, or to be quick with a vast count."""
        entry, atlas = self._known.entries[input[0]], self._known.atlas
        shape, probe = entry.shape, atlas.definition(entry)
        vast = any(_is_vast(slot.value) for slot in slots(shape, input))
        # A vast number that the code itself asks for is another matter.
        asked_for = probe and any(map(_is_vast, atlas.literals(probe)))
        is_strain = vast and not asked_for and failure.kind != "crash"
        if is_strain:
            self.strained[input[0]] = None
            self._search.timeouts[input[0]] = self._short_timeout()
        return is_strain or shape.doubt(input) == Doubt.MISFIT

    def process(self) -> None:
        while self._queue:
            input, failure, was_hurried = self._queue.pop(0)
            if _key(input, failure) not in self.findings:
                self._judge(input, failure, was_hurried)

    def review(self, input: Input, failure: Failure, path: str) -> None:
        """For a stored input that has just failed, and that is to be reported as it is."""
        entry = self._known.entries[input[0]]
        if _key(input, failure) in self.findings:
            return
        is_plain = entry.harness or failure.kind != "exception"
        if not self._is_doubtful(*((input, failure) if is_plain else self._shrink(input, failure))):
            self._record(input, failure, "confirmed", path)

    def _is_doubtful(self, small: Input, failure: Failure) -> bool:
        if doubt := self._doubts.reason(self._known.entries[small[0]], small, failure):
            finding = replace(self._finding(small, failure, "unconfirmed", ""), doubt=doubt)
            if len(self.doubtful) < MAX_FINDINGS:
                self.doubtful.setdefault(_key(small, failure), finding)
        return bool(doubt)

    def _record(self, input: Input, failure: Failure, status: str, path: str = "") -> None:
        key = _key(input, failure)
        if not path and self._folder:
            path = str(self._folder.save(input, f"{failure.kind}-"))
        self.findings.setdefault(key, self._finding(input, failure, status, path))
        self.inputs.setdefault(key, input)
        self.doubtful.pop(key, None)

    def _finding(self, input: Input, failure: Failure, status: str, path: str) -> Finding:
        entry = self._known.entries[input[0]]
        frames = tuple(Frame(*frame) for frame in failure.frames) or self._definition(input)
        location = f"{short_path(frames[-1].file)}:{frames[-1].line}" if frames else entry.name
        return Finding(
            *failure[:3], location, self._pool.program.render(entry, input), path, frames, status
        )

    def _judge(self, input: Input, failure: Failure, was_hurried: bool) -> None:
        limits = self._pool.limits
        if failure.kind == "hang":
            # It may be only slow, or eating memory.
            actual = None if limits.reached() else self._run(input, patiently=True)
            if actual is None:
                if limits.reached() and not was_hurried:
                    self._record(input, failure, "unconfirmed")
                elif not self._has_run_away(input[0]):
                    self._search.timeouts.pop(input[0], None)
                return
            self._tries[_key(input, failure), self._known.entries[input[0]].is_offered] = _TRIES
            failure = actual
            if _key(input, failure) in self.findings:
                return
        elif failure.kind == "memory" or failure.exception == "SIGKILL":
            # Earlier calls may have used the memory up, and anybody may have killed the worker.
            self._pool.close()
            if not self._run(input, patiently=True):
                self.mishaps["memory" if failure.kind == "memory" else "killed"] += 1
                return
        small, latest = self._shrink(input, failure)
        if self._is_doubtful(small, latest):
            return
        for candidate in dict.fromkeys((small, input)):
            self._pool.close()
            again = self._run(candidate, patiently=True)
            if again and again.signature == failure.signature:
                self._record(candidate, again, "confirmed")
                return
            if again and _key(candidate, again) in self.findings:
                return  # it follows from that one, which a sanitizer does not report twice
            if limits.reached():
                self._record(candidate, latest, "unconfirmed")
                return
        self._record(input, failure, "flaky")

    def _has_run_away(self, name: str) -> bool:
        return any(key[0] in ("hang", "memory") and i[0] == name for key, i in self.inputs.items())

    def _shrink(self, input: Input, failure: Failure) -> tuple[Input, Failure]:
        seen = [failure]

        def fails_alike(candidate: Input) -> bool:
            if len(seen) > _REPEATS[failure.kind] or self._pool.limits.reached():
                return False
            outcome = self._run(candidate, patiently=failure.kind == "memory")
            if outcome and outcome.signature == failure.signature:
                seen.append(outcome)
            return outcome is seen[-1]

        input = next(filter(fails_alike, beginnings(input, self._known.entries)), input)
        shape = self._known.entries[input[0]].shape
        return shrink(input, shape, fails_alike, _ATTEMPTS[failure.kind]), seen[-1]

    def _run(self, input: Input, patiently: bool) -> Failure | None:
        self._outcome = None
        self._pool.timeouts = {} if patiently else {input[0]: self._short_timeout()}
        self._pool.wait_for_memory = patiently
        self.executions += sum(self._pool.run([Job(input, MEASURE)], self).spent)
        return self._outcome

    def _short_timeout(self) -> float:
        return self._pool.settings.timeout / 10

    def _definition(self, input: Input) -> tuple[Frame, ...]:
        """For a failure with no stack: where its entry point is defined."""
        atlas, entry = self._known.atlas, self._known.entries[input[0]]
        probe = atlas.definition(entry)
        return (
            (Frame(atlas.file(probe).path, atlas.site(probe).line, entry.function),)
            if probe
            else ()
        )

    def executed(self, job: int, execution: Execution) -> None:
        """Shrinking adds nothing to the corpus."""

    def failed(self, job: int, input: Input, failure: Failure) -> None:
        self._outcome = failure


def _is_vast(value: Value) -> bool:
    return type(value) in (int, float) and abs(value) >= _VAST


def _key(input: Input, failure: Failure) -> tuple[Any, ...]:
    return failure.signature if failure.frames else (*failure.signature, failure.message, input[0])
