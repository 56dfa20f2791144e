"""A Python program to explore: how to start a worker for it, and its graphs."""

from __future__ import annotations

import contextlib
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gexplore.base.configuration import read_configuration
from gexplore.base.errors import TargetError, UsageError
from gexplore.inputs.entry import Entry
from gexplore.inputs.values import Input
from gexplore.languages.launch import project_root, worker_command
from gexplore.languages.python.targets import interpreter, resolve

if TYPE_CHECKING:
    from gexplore.graph.graph import Graph


class PythonProgram:
    def __init__(
        self,
        arguments: Sequence[str],
        sources: Sequence[str] = (),
        python: str | os.PathLike[str] | None = None,
    ) -> None:
        if not arguments:
            raise UsageError("Name a target: a file, file.py::function, a module or a folder.")
        found = list(
            dict.fromkeys(target for argument in arguments for target in resolve(argument))
        )
        files = {target.module: target.file for target in found}
        for target in found:
            if files[target.module] != target.file:
                raise TargetError(
                    f"{target.file} and {files[target.module]} are both the module "
                    f"`{target.module}`. Fuzz them in separate runs."
                )
        root = project_root(found[0].import_path)
        self.project, self.configuration = str(root), read_configuration(root)
        self.targets = tuple((t.module, str(t.file or ""), t.function) for t in found)
        self.sources = tuple(map(_source, sources))
        self.command = worker_command(
            interpreter(None if python is None else os.fspath(python), root)
        )
        self.build, self.notes = "", list[str]()
        inherited = [path for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
        paths = [*(t.import_path for t in found), *map(os.path.abspath, inherited)]
        self.import_paths = tuple(dict.fromkeys(map(str, paths)))
        self.file_import_paths = tuple(dict.fromkeys(str(t.import_path) for t in found if t.file))
        # Searched last, so that they never hide an installed or standard module.
        self.fallback_paths = tuple(str(path) for path in (root, root / "src") if path.is_dir())
        self._graphs: dict[str, Graph] = {}

    def files(self) -> list[str]:
        """The targets' source files. A dotted name is looked up, and nothing is imported."""
        found = []
        for module, path, _ in self.targets:
            found += [path] if path else self._files_of(module)
        return found

    def _files_of(self, module: str) -> list[str]:
        asked = subprocess.run(
            [self.command[0], "-P", "-c", "import sys; print(*sys.path, sep='\\0', end='')"],
            capture_output=True,
            check=False,
        )
        for folder in (
            *self.import_paths,
            *os.fsdecode(asked.stdout).split("\0"),
            *self.fallback_paths,
        ):
            stem = Path(folder, *module.split("."))
            for place in (stem.with_suffix(".py"), stem):
                if place.exists():
                    return [str(target.file) for target in resolve(str(place))]
        raise TargetError(f"There is no source for the module {module} in {self.command[0]}.")

    def graph(self, path: str) -> Graph:
        """Empty if the file uses syntax that is newer than our own interpreter."""
        from gexplore.graph.graph import Graph  # numpy is slow to import
        from gexplore.languages.python.graph_builder import build_graph

        if path not in self._graphs:
            self._graphs[path] = Graph()
            with contextlib.suppress(TargetError):
                self._graphs[path] = build_graph([path])
        return self._graphs[path]

    def whole_graph(self) -> Graph:
        from gexplore.languages.python.graph_builder import build_graph

        return build_graph(self.files(), self.targets[0][2])

    def render(self, entry: Entry, input: Input) -> str:
        return entry.render(input)


def _source(source: str) -> str:
    if os.path.isfile(source) or (os.path.isdir(source) and not source.isidentifier()):
        return os.path.realpath(source)
    if not all(part.isidentifier() for part in source.split(".")) or source.endswith(".py"):
        raise UsageError(f"--source {source}: no such module or path.")
    is_plain_folder = os.path.isdir(source) and not os.path.exists(f"{source}/__init__.py")
    return os.path.realpath(source) if is_plain_folder else source
