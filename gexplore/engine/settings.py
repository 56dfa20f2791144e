"""What a caller can choose about a campaign, and the seam through which a language comes in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from gexplore.configuration import Configuration
from gexplore.errors import UsageError
from gexplore.inputs.entry import Entry
from gexplore.inputs.values import Input

if TYPE_CHECKING:
    from gexplore.graph.graph import Graph


class Program(Protocol):
    """A target in some language: how to start a worker on it, and the graph of each file."""

    command: list[str]  # the worker's three descriptors are appended
    project: str
    targets: tuple[tuple[str, str, str], ...]
    sources: tuple[str, ...]
    import_paths: tuple[str, ...]
    file_import_paths: tuple[str, ...]  # those of them that targets named by a path need
    fallback_paths: tuple[str, ...]
    configuration: Configuration

    build: str  # the folder of what was compiled, if anything was
    notes: list[str]

    def files(self) -> list[str]:
        """The targets' own."""
        ...

    def graph(self, path: str) -> Graph: ...

    def whole_graph(self) -> Graph: ...

    def render(self, entry: Entry, input: Input) -> str:
        """The call as source that can be pasted."""
        ...


@dataclass(frozen=True, slots=True)
class Allow:
    """What a target may do beyond its scratch folder. By default, nothing."""

    read: Sequence[str] = ()
    write: Sequence[str] = ()
    env: Sequence[str] = ()
    network: bool = False
    subprocess: bool = False
    uncontained: bool = False  # C functions may be called on a kernel that cannot contain them


@dataclass(frozen=True, slots=True)
class BuildOptions:
    """For a C target."""

    include: Sequence[str] = ()
    define: Sequence[str] = ()
    link: Sequence[str] = ()
    library_path: Sequence[str] = ()
    sanitize: str = "address,undefined"
    compile_commands: str | None = None

    def sanitizers(self) -> list[str]:
        names = [] if self.sanitize == "none" else self.sanitize.split(",")
        if not set(names) <= {"address", "undefined"}:
            raise UsageError("--sanitize takes address, undefined, both with a comma, or none.")
        return names


@dataclass(frozen=True, slots=True)
class WorkerSettings:
    harness: bool = False
    allow: Allow = Allow()
    timeout: float = 1.0  # seconds for one call
    memory_mb: int = 1024  # beyond what importing the target took
    max_length: int = 4096
    dictionary: tuple[bytes, ...] = ()
    hash_seed: int = 0
    mirror: str = ""  # for these three, see `Setup`
    coverage_home: str = ""
    coverage_files: tuple[str, ...] = ()
    use_cache: bool = True  # off for programs that are generated and thrown away
    use_kernel: bool = True  # off only to test the audit hooks alone


@dataclass(frozen=True, slots=True)
class Budget:
    """The campaign ends at the first limit reached; with none, when it has stalled."""

    seconds: float | None = None
    runs: int | None = None
    steps: int | None = None

    def __post_init__(self) -> None:
        if any(
            limit is not None and not limit > 0 for limit in (self.seconds, self.runs, self.steps)
        ):
            raise UsageError("A budget must be more than zero.")

    @property
    def is_counted(self) -> bool:
        """Whether to schedule by counts, and not by the clock, so that a seed repeats."""
        return self.runs is not None or self.steps is not None
