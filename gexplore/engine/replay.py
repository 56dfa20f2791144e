"""Run stored inputs again, and choose the few that keep their coverage."""

import heapq
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from gexplore.engine.pool import Pool
from gexplore.inputs.values import Input, size
from gexplore.worker.protocol import ARCS, MEASURE, Execution, Failure, Job

_BATCH = 256


class Replay:
    def __init__(self, pool: Pool, inputs: Sequence[Input], tactic: int = MEASURE) -> None:
        self.probes: dict[int, frozenset[int]] = {}  # by the input's index, as are the next two
        self.failures: dict[int, Failure] = {}
        self.answers: dict[int, Any] = {}
        self.executions = 0
        self.inputs = inputs
        pool.wait_for_memory = tactic == MEASURE
        for self._first in range(0, len(inputs), _BATCH):
            batch = inputs[self._first : self._first + _BATCH]
            done = pool.run([Job(input, tactic) for input in batch], self)
            self.executions += sum(done.spent)
            self.answers |= {self._first + job: answer for job, answer in done.answers.items()}

    def executed(self, job: int, execution: Execution) -> None:
        self.probes[self._first + job] = execution.probes

    def failed(self, job: int, input: Input, failure: Failure) -> None:
        self.failures[self._first + job] = failure

    def covered(self) -> set[int]:
        return set().union(*self.probes.values())

    def essentials(self, covered: set[int]) -> list[Input]:
        """A small set that covers every other probe. Inputs that pass are preferred."""
        picks = greedy_cover(
            self.probes, covered, lambda i: (i in self.failures, size(self.inputs[i]))
        )
        return [self.inputs[index] for index, _ in picks]


def tool_counts(pool: Pool, inputs: Sequence[Input], batch: int) -> Iterator[dict[str, Any]]:
    """What the language's own coverage tool has counted, by file, after each batch.

    A worker that dies takes what it has measured since the last batch with it.
    """
    for first in range(0, len(inputs) or 1, batch):
        Replay(pool, inputs[first : first + batch])
        yield from pool.ask([Job(("",), ARCS)]).values()


def greedy_cover(
    probes: Mapping[int, frozenset[int]],
    covered: set[int],
    drawback: Callable[[int], tuple[bool, int]],
) -> Iterator[tuple[int, set[int]]]:
    """Each pick, with what it adds. `drawback` says whether one is a last resort, and its size."""
    missing = set().union(*probes.values()) - covered
    queue = []
    for index, reached in probes.items():
        is_last_resort, bulk = drawback(index)
        queue.append((is_last_resort, -len(reached), bulk, index))
    heapq.heapify(queue)
    while missing and queue:
        is_last_resort, promised, bulk, index = heapq.heappop(queue)
        gain = missing & probes[index]
        if gain and len(gain) == -promised:
            missing -= gain
            yield index, gain
        elif gain:
            heapq.heappush(queue, (is_last_resort, -len(gain), bulk, index))
