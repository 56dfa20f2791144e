"""Run stored inputs again, and choose the few that keep their coverage."""

import heapq
from collections.abc import Sequence

from gexplore.engine.pool import Pool
from gexplore.inputs.values import Input, size
from gexplore.worker.protocol import MEASURE, Execution, Failure, Job

_BATCH = 256


class Replay:
    def __init__(self, pool: Pool, inputs: Sequence[Input]) -> None:
        self.probes: dict[int, frozenset[int]] = {}  # by the input's index, as are the failures
        self.failures: dict[int, Failure] = {}
        self.executions = 0
        self._inputs = inputs
        pool.wait_for_memory = True
        for self._first in range(0, len(inputs), _BATCH):
            batch = inputs[self._first : self._first + _BATCH]
            self.executions += sum(pool.run([Job(i, MEASURE) for i in batch], self))

    def executed(self, job: int, execution: Execution) -> None:
        self.probes[self._first + job] = execution.probes

    def failed(self, job: int, input: Input, failure: Failure) -> None:
        self.failures[self._first + job] = failure

    def covered(self) -> set[int]:
        return set().union(*self.probes.values())

    def essentials(self, covered: set[int]) -> list[Input]:
        """A small set that covers every other probe. Inputs that pass are preferred."""
        missing = self.covered() - covered
        queue = [
            (i in self.failures, -len(p), size(self._inputs[i]), i) for i, p in self.probes.items()
        ]
        heapq.heapify(queue)
        chosen = []
        while missing and queue:
            failed, promised, bulk, index = heapq.heappop(queue)
            gain = len(missing & self.probes[index])
            if gain == -promised and gain:
                chosen.append(self._inputs[index])
                missing -= self.probes[index]
            elif gain:
                heapq.heappush(queue, (failed, -gain, bulk, index))
        return chosen
