"""A C program to explore: its build, how to start a worker on it, and its graph."""

from __future__ import annotations

import copy
import marshal
import os
import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from gexplore.base.configuration import read_configuration
from gexplore.base.errors import TargetError, UsageError
from gexplore.graph.graph import Graph
from gexplore.inputs.entry import Entry
from gexplore.inputs.values import Input
from gexplore.languages.c.build import Build, cached
from gexplore.languages.c.entries import Callee, Chooser
from gexplore.languages.c.graph_builder import build_graph, literals_of
from gexplore.languages.c.parsing import Function, Unit, files_named, parse_unit, preprocess
from gexplore.languages.c.toolchain import Toolchain
from gexplore.languages.launch import project_root, worker_command
from gexplore.languages.seam import BuildOptions
from gexplore.worker.c.plan import PLAN, Plan
from gexplore.worker.protocol import FileMap


class CProgram:
    def __init__(
        self, arguments: Sequence[str], sources: Sequence[str], options: BuildOptions, harness: bool
    ) -> None:
        named = [argument.partition("::") for argument in arguments]
        self.targets = tuple(
            ("", file, name) for given, _, name in named for file in _c_files(given)
        )
        others = [file for source in sources for file in _c_files(source)]
        self._files = list(dict.fromkeys([*(file for _, file, _ in self.targets), *others]))
        root = project_root(Path(self._files[0]).parent)
        self.project, self.configuration = str(root), read_configuration(root)
        self.command, self.toolchain = worker_command(sys.executable), Toolchain(options, root)
        self.sources: tuple[str, ...] = tuple(map(os.path.abspath, options.library_path))
        self.import_paths: tuple[str, ...] = ()
        self.file_import_paths: tuple[str, ...] = ()
        self.fallback_paths: tuple[str, ...] = ()
        self._chooser = Chooser(self.configuration, harness)
        self._texts = {file: preprocess(file, self.toolchain) for file in self._files}
        settings = (self.targets, options, harness, self.configuration, self.toolchain.database)
        self._key = [self.toolchain.version, repr(settings), *self._texts.values(), *self._stamps()]
        self.build = str(cached(self._key, self._build))
        self._plan = Plan(*marshal.loads(Path(self.build, PLAN).read_bytes()))
        self.notes = Path(self.build, "notes").read_text().splitlines()

    def _stamps(self) -> Iterator[str]:
        """Of what the preprocessed text does not show: attributes, libraries and other files."""
        paths = [Path(file) for text in self._texts.values() for file in files_named(text)]
        paths += [library for folder in self.sources for library in Path(folder).glob("lib*.a")]
        if self.toolchain.database:
            paths += [*map(Path, self.toolchain.database), *Path(self.project).rglob("*.h")]
        yield from (f"{path} {path.stat().st_mtime_ns}" for path in sorted(paths) if path.exists())

    def _build(self, folder: Path) -> None:
        literals = {
            function.name: literals_of(function, unit) for function, unit in self._functions
        }
        build = Build(self.toolchain, self._files, list(self.callees.values()))
        build.for_search(folder, literals, self._chooser.skipped)
        unread = [function.name for function, _ in self._functions if not function.tree]
        notes = (
            f"{name} could not be parsed. It is counted, but has no graph.\n" for name in unread
        )
        (folder / "notes").write_text("".join(notes))

    def files(self) -> list[str]:
        return self._files

    def linked(self) -> list[str]:
        """The C files that have code in the build."""
        compiled = [path for path, *_ in self._plan.files if path in self.toolchain.database]
        return list(dict.fromkeys([*self._files, *compiled]))

    def for_gcov(self) -> CProgram:
        twin, build = (
            copy.copy(self),
            Build(self.toolchain, self._files, list(self.callees.values())),
        )
        twin.build = str(cached([*self._key, "gcov"], build.for_gcov))
        return twin

    @cached_property
    def _units(self) -> dict[str, Unit]:
        return {file: parse_unit(file, text) for file, text in self._texts.items()}

    @cached_property
    def _functions(self) -> list[tuple[Function, Unit]]:
        units = self._units.values()
        return list(
            {(f.file, f.name): (f, unit) for unit in units for f in unit.functions}.values()
        )

    @cached_property
    def callees(self) -> dict[str, Callee]:
        targets = [(self._units[file], name) for _, file, name in self.targets]
        return {callee.entry.name: callee for callee in self._chooser.callees(targets)}

    @cached_property
    def _graph(self) -> Graph:
        return build_graph(self._functions, [FileMap(*file) for file in self._plan.files])

    def graph(self, path: str) -> Graph:
        return self._graph

    def whole_graph(self) -> Graph:
        return self._graph

    def render(self, entry: Entry, input: Input) -> str:
        return self.callees[entry.name].call(input)


def _c_files(given: str) -> list[str]:
    path = Path(given)
    if path.is_dir():
        found = [
            f
            for f in sorted(path.resolve().rglob("*.c"))
            if "build" not in f.relative_to(path.resolve()).parts
        ]
        if not found:
            raise TargetError(f"There is no C file in {given}.")
        return list(map(str, found))
    if not path.is_file():
        raise TargetError(f"No such file or folder: {given}")
    if path.suffix not in (".c", ".h"):
        raise UsageError(f"{given} is not a C file. Fuzz C and Python in separate runs.")
    return [str(path.resolve())]
