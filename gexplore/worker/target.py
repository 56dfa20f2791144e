"""What the search needs of a loaded target, in any language."""

from collections.abc import Iterable, Iterator
from random import Random
from types import FrameType
from typing import Any, Protocol

from gexplore.inputs.entry import Entry
from gexplore.inputs.mutation import Mutator
from gexplore.inputs.operands import Fact
from gexplore.inputs.values import Input, Value
from gexplore.worker.protocol import Behaviour, Failure


class Probes(Protocol):
    log: list[int]  # what the last call hit; empty if the level says that none of it is news

    def watch(self, level: int) -> None: ...

    def disarm(self, probes: Iterable[int]) -> None: ...

    def overflowed(self) -> bool: ...

    def hits(self) -> int: ...


class Tracer(Protocol):
    """Of the last call, if it was traced."""

    def facts(self, rng: Random) -> list[Fact]: ...

    def gaps(self) -> dict[int, float]: ...


class Target(Protocol):
    entries: dict[str, Entry]
    skipped: list[str]
    wants_fresh_messages: bool

    @property
    def probes(self) -> Probes: ...

    @property
    def tracer(self) -> Tracer: ...

    @property
    def runs(self) -> int: ...

    @property
    def has_returned(self) -> bool: ...

    def execute(self, input: Input) -> Failure | None: ...

    def execute_until_news(
        self, entry: str, inputs: Iterable[Input], deadline: float
    ) -> tuple[Input, Failure | None]:
        """Until an input fires a probe or fails, or the time or inputs run out. Gives the last."""
        ...

    def marks(self) -> set[int]:
        """Features for the progress that the last trace shows, branches apart."""
        ...

    def mutants(self, mutator: Mutator, parent: Input) -> Iterator[Input]: ...

    def constants_behind(self, probes: Iterable[int]) -> Iterator[Value]: ...

    def observe(self, input: Input) -> tuple[Failure | None, Behaviour]: ...

    def standard_coverage(self) -> Any:
        """What the language's own coverage tool has counted."""
        ...

    def forget(self) -> None: ...

    def on_nudge(self, signal_number: int, frame: FrameType | None) -> None: ...
