"""The seam through which a language comes in. The engine knows no more of one than this."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from gexplore.base.configuration import Configuration
from gexplore.base.errors import UsageError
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
