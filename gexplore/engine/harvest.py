"""What one batch of the search has brought, job by job."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from gexplore.engine.pool import Batch
from gexplore.inputs.values import Input
from gexplore.worker.protocol import Execution, Failure, Job


class Harvest:
    def __init__(
        self,
        jobs: Sequence[Job],
        keep: Callable[[Execution], tuple[float, int]],  # gives its gain, and its new branches
        on_failure: Callable[[Input, Failure], None],
        on_done: Callable[[], None],
    ) -> None:
        self.batch = Batch(jobs, self, on_done)
        self.gains: defaultdict[int, float] = defaultdict(float)
        self.fatal: Counter[int] = Counter()
        self.branches = 0
        self._keep, self._on_failure = keep, on_failure

    def executed(self, job: int, execution: Execution) -> None:
        gain, branches = self._keep(execution)
        self.gains[job] += gain
        self.branches += branches

    def failed(self, job: int, input: Input, failure: Failure) -> None:
        self.fatal[job] += failure.kind != "exception"
        self._on_failure(input, failure)
