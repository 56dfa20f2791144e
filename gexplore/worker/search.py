"""The hot loop: carry out a job at full speed, and speak only of what is new.

Almost no execution finds anything, so those are cheap. At the lowest watch level a probe is silent
once its branch is covered, and an empty log means that there is nothing to look at. An input that
does find something is run once more, traced, to learn all about it.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from random import Random
from time import perf_counter

from gexplore.inputs.mutation import Mutator
from gexplore.inputs.shapes import slots
from gexplore.inputs.shrink import deletions
from gexplore.inputs.values import Input, size
from gexplore.worker.descent import descend
from gexplore.worker.protocol import (
    ARCS,
    ATTEMPT,
    COUNTS,
    DESCEND,
    FORGET,
    MEASURE,
    MISUSE,
    NEW_BRANCHES,
    OBSERVE,
    OPERANDS,
    PROPOSE,
    RUN,
    Channel,
    Execution,
    Failure,
    Job,
    Setup,
)
from gexplore.worker.target import Target

CALL_COST = 20  # of a call that hits no probe, in probes
MAX_TRIMS = 40
_MAX_REMEMBERED_PATHS, _MAX_TOPICS = 200_000, 50_000
# A feature is a probe's id times 16, plus one of these: how often it was hit, or that it failed.
_BUCKETS = [0, 0, 1, 2, *[3] * 4, *[4] * 8, *[5] * 16]
_MANY_HITS, _FAILED = 6, 7


class _Spent(Exception):
    """The job has no executions left."""


class Search:
    def __init__(self, target: Target, channel: Channel, setup: Setup) -> None:
        self._target, self._channel = target, channel
        self._probes, self._tracer = target.probes, target.tracer
        self._rng, self._dictionary, self._max_length = Random(), setup.dictionary, setup.max_length
        self._job, self._index, self._left, self._until = Job(()), 0, 0, 0.0
        self._forget()

    def _forget(self) -> None:
        self._target.forget()
        self._learnt: set[tuple[object, ...]] = set()
        self._mutator = Mutator(self._rng, self._max_length)
        self._mutator.learn(self._dictionary)
        self._features: set[int] = set()
        self._paths: set[int] = set()
        self._failures: set[object] = set()

    def absorb(self, shared: list[tuple[Input, frozenset[int], bool]]) -> None:
        """Take in what other workers, or this one's predecessors, have found."""
        for find in shared:
            self._remember(*find)

    def perform(self, index: int, job: Job) -> int:
        """Carry out the job, and return the executions that it took."""
        self._job, self._index, self._left = job, index, job.executions
        self._until = perf_counter() + job.seconds
        self._rng.seed(job.seed)
        self._target.wants_fresh_messages = job.tactic == MEASURE
        try:
            if job.tactic == RUN:
                self._probes.watch(job.watch)
                self._consider(job.input, self._run(job.input), job.watch)
            elif job.tactic == ATTEMPT:
                self._attempt(job.input)
            elif job.tactic == PROPOSE:
                self._channel.send("answer", index, list(islice(self._mutants(job), self._left)))
            elif job.tactic == FORGET:
                self._forget()
            elif job.tactic == MEASURE:
                self._measure(job.input)
            elif job.tactic == OBSERVE:
                self._observe(job.input)
            elif job.tactic == ARCS:
                self._channel.send("answer", index, self._target.standard_coverage())
            elif job.tactic == DESCEND:
                self._descend(job)
            else:
                self._mutate(job)
        except _Spent:
            pass
        return job.executions - self._left

    def _attempt(self, input: Input) -> None:
        self._probes.watch(OPERANDS)
        failure = self._run(input)
        path, returned = hash(frozenset(self._probes.log)), self._target.has_returned
        self._channel.send("answer", self._index, (path, returned))
        self._consider(input, failure, OPERANDS)

    def _measure(self, input: Input) -> None:
        self._probes.watch(COUNTS)
        failure = self._run(input)
        if failure is None or failure.kind == "exception":
            self._report(input, set(self._probes.log), set(), failure is not None, traced=False)

    def _observe(self, input: Input) -> None:
        self._probes.watch(COUNTS)
        self._left -= 1
        failure, behaviour = self._target.observe(input)
        if failure is not None:
            self._channel.send("failed", self._index, input, tuple(failure))
        self._report(input, set(self._probes.log), set(), failure is not None, traced=False)
        self._channel.send("answer", self._index, tuple(behaviour))

    def _mutants(self, job: Job) -> Iterator[Input]:
        extra = self._rng.sample(self._dictionary, min(len(self._dictionary), 16))
        self._mutator.focus((*job.focus, *extra), job.swaps)
        self._mutator.limit_texts(size(job.input) + job.growth)
        self._mutator.largest_number = job.largest_number
        return self._target.mutants(self._mutator, job.input)

    def _mutate(self, job: Job) -> None:
        self._probes.watch(job.watch)
        target, mutants = self._target, self._mutants(job)
        while self._left > 0:
            before = target.runs
            input, failure = target.execute_until_news(
                job.input[0], islice(mutants, self._left), self._until
            )
            self._left -= target.runs - before
            if failure is not None:
                self._note_failure(input, failure)
            if self._probes.log:
                self._consider(input, failure, job.watch)
            if perf_counter() > self._until or (failure and failure.kind == "crash"):
                return

    def _descend(self, job: Job) -> None:
        self._probes.watch(OPERANDS)

        def measure(input: Input) -> dict[int, float]:
            if perf_counter() > self._until:
                raise _Spent
            failure = self._run(input)
            gaps = self._tracer.gaps()
            self._consider(input, failure, OPERANDS)
            return gaps

        shape = self._target.entries[job.input[0]].shape
        descend(job.input, shape, job.goal, measure, self._mutator.max_length, self._rng)

    def _run(self, input: Input) -> Failure | None:
        if self._left <= 0:
            raise _Spent
        self._left -= 1
        failure = self._target.execute(input)
        if failure is not None:
            self._note_failure(input, failure)
        return failure

    def _note_failure(self, input: Input, failure: Failure) -> None:
        # A call that was cut short is dear, and may only be slow, so the coordinator hears of each.
        key = (input[0], failure.signature)  # from another entry point it may be in less doubt
        is_news = failure.kind != "exception" or key not in self._failures
        if failure is not MISUSE and (is_news or self._job.tactic == MEASURE):
            self._failures.add(key)
            self._channel.send("failed", self._index, input, tuple(failure))

    def _consider(self, input: Input, failure: Failure | None, watch: int) -> None:
        """Report the execution that has just ended if anything in it is new."""
        if failure is not None and failure.kind != "exception":
            return  # how far it got depends on the clock or on the machine
        features = self._new_features(failure is not None, watch)
        if not features:
            return
        probes = set(self._probes.log)
        branches = {feature >> 4 for feature in features if not feature & 15}
        may_trim = branches and failure is None and self._job.trims and self._left > 1
        if self._left > 0 and (watch < OPERANDS or may_trim):
            if may_trim:
                whole = input
                input = self._trimmed(input, branches)
                probes, features = branches, {probe << 4 for probe in branches} - self._features
            self._probes.watch(OPERANDS)
            failure = self._run(input)
            probes.update(self._probes.log)  # a target with state may not go the same way twice
            features |= self._new_features(failure is not None, OPERANDS)
            self._report(input, probes, features, failure is not None, traced=True)
            if may_trim and input is not whole:
                # Trimming often cuts off an ending that made the input valid.
                self._mutator.add_texts(self._target.entries[whole[0]].shape, whole)
            self._probes.watch(watch)
        else:
            self._report(input, probes, features, failure is not None, watch == OPERANDS)

    def _new_features(self, failed: bool, watch: int) -> set[int]:
        log = self._probes.log
        if failed:  # kept apart, so that a branch also gets an input that passes
            return {probe << 4 | _FAILED for probe in set(log)} - self._features
        if watch == NEW_BRANCHES or self._probes.overflowed():
            return {probe << 4 for probe in set(log)} - self._features
        if watch == COUNTS:
            path = hash(tuple(log))
            if path in self._paths:
                return set()
            if len(self._paths) > _MAX_REMEMBERED_PATHS:
                self._paths.clear()
            self._paths.add(path)
        counts = Counter(log)
        features = {probe << 4 for probe in counts}
        for probe, hits in counts.items():
            if hits > 1:
                features.add(probe << 4 | (_BUCKETS[hits] if hits < 32 else _MANY_HITS))
        if watch == OPERANDS:
            features |= self._target.marks()
        return features - self._features

    def _trimmed(self, input: Input, branches: set[int]) -> Input:
        """Cut what the new branches do not need: small parents are fast, and easy to edit."""
        if size(input) < 8:
            return input
        self._probes.watch(NEW_BRANCHES)
        shape = self._target.entries[input[0]].shape
        allowance = min(MAX_TRIMS, self._left - 1)

        def cuts() -> Iterator[Input]:
            return (edit.apply(input) for slot in slots(shape, input) for edit in deletions(slot))

        candidates = cuts()
        for _ in range(allowance):
            candidate = next(candidates, None)
            if candidate is None:
                break
            if self._run(candidate) is None and branches.issubset(self._probes.log):
                input = candidate
                candidates = cuts()
        return input

    def _report(
        self, input: Input, probes: set[int], features: set[int], failed: bool, traced: bool
    ) -> None:
        facts = self._tracer.facts(self._rng) if traced else []
        cost = CALL_COST + self._probes.hits()
        returned = self._target.has_returned
        execution = Execution(
            input,
            frozenset(probes),
            frozenset(features),
            cost,
            failed,
            returned,
            tuple(map(tuple, facts)),
        )
        self._channel.send("executed", self._index, tuple(execution))
        if features:
            self._remember(input, execution.features, returned)
            for fact in facts:
                is_first = (topic := (fact.site, fact.wants)) not in self._learnt
                if is_first and fact.relation != "length" and len(self._learnt) < _MAX_TOPICS:
                    self._learnt.add(topic)
                    self._mutator.learn(fact.values())

    def _remember(self, input: Input, features: frozenset[int], returned: bool) -> None:
        self._features |= features
        covered = [feature >> 4 for feature in features if not feature & 15]
        self._mutator.learn(self._target.constants_behind(covered))
        self._probes.disarm(covered)
        entry = self._target.entries[input[0]]
        self._mutator.add_texts(entry.shape, input)
        if returned:
            self._mutator.add_nodes(entry.shape, input, entry.object_in(input))
