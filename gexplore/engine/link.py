"""The seam between a pool and one worker, which may be a child process or on another machine."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

from gexplore.engine.settings import WorkerSettings
from gexplore.inputs.values import Input
from gexplore.languages.seam import Program
from gexplore.worker.protocol import Failure

TICK = 0.02  # seconds between two looks at a silent worker
Message = tuple[Any, ...]  # its kind, then the details


class Launch(NamedTuple):
    settings: WorkerSettings
    entries: tuple[Any, ...]  # for these two, see `Setup`
    lethal: tuple[str, ...]


class Patience(NamedTuple):
    timeouts: Mapping[str, float]  # shorter ones, for entry points known to hang
    waits_for_memory: bool


class Death(NamedTuple):
    """The details of the message "died". "lost" has none: the machine is gone, not the worker."""

    failure: Failure
    job: int  # of the batch
    input: Input | None  # that it was running, if any
    last_words: str


class Link(Protocol):
    @property
    def runs(self) -> int:
        """Executions since the batch began."""
        ...

    def fileno(self) -> int:
        """Readable when there is something to `receive`."""
        ...

    def begin(self, jobs: list[Any], shared: list[Any]) -> None: ...

    def receive(self) -> Message | None: ...

    def tick(self, patience: Patience) -> Message | None:
        """Hold the clock. To be called while there is nothing to receive."""
        ...

    def close(self) -> None: ...


Starter = Callable[[Program, Launch], Link]
