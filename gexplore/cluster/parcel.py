"""The target's code, packed for another machine. There it keeps its paths, under one folder."""

import copy
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from gexplore.base.errors import UsageError
from gexplore.base.scratch import Scratch
from gexplore.languages.launch import worker_command
from gexplore.languages.seam import Program
from gexplore.worker.python.importer import is_installed

MAX_BYTES = 512 << 20


@dataclass(frozen=True, slots=True)
class Parcel:
    files: dict[str, tuple[bytes, int]] = field(default_factory=dict)  # content and mode, by path
    name: str = field(default_factory=lambda: os.urandom(8).hex())

    def add(self, paths: Iterable[Path]) -> None:
        found = {file: file.stat() for path in paths for file in _visible_files(path)}
        sizes = {file: status.st_size for file, status in found.items()}
        if sum(sizes.values()) + sum(len(c) for c, _ in self.files.values()) > MAX_BYTES:
            raise UsageError(
                f"The code to send to the cluster is over {MAX_BYTES >> 20} MB. "
                f"Its largest file is {max(sizes, key=sizes.__getitem__)}."
            )
        for file, status in found.items():
            self.files[str(file)] = file.read_bytes(), status.st_mode & 0o700

    def add_program(self, program: Program, measured: Iterable[str]) -> Program:
        """Returns the program as it will find what was added, once it is `moved`."""
        if program.build:
            self.add([Path(program.build)])
            return program
        folders = [
            Path(path).resolve() for path in (*program.import_paths, *program.fallback_paths)
        ]
        tops = {_top_level(Path(file), folders) for file in measured}
        # What the project imports without measuring it, or has not imported yet.
        for folder in folders:
            if not is_installed(f"{folder}/") and not Path.home().resolve().is_relative_to(folder):
                self.add(folder.glob("*.py"))
                tops.update(marker.parent for marker in folder.glob("*/__init__.py"))
        self.add(tops)
        twin, homes = copy.copy(program), sorted({top.parent for top in tops} - set(folders))
        twin.import_paths = tuple(map(os.path.realpath, (*program.import_paths, *map(str, homes))))
        return twin

    def unpack(self) -> str:
        """Returns the folder, which goes when this process does."""
        mirror = _scratch().path / self.name
        if not mirror.exists():
            for name, (content, mode) in self.files.items():
                (path := Path(f"{mirror}{name}")).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                path.chmod(mode | 0o400)
        return str(mirror)


def moved(program: Program, mirror: str) -> Program:
    def under(paths: Iterable[str]) -> tuple[str, ...]:
        return tuple(mirror + path if os.path.isabs(path) else path for path in paths)

    twin, interpreter = copy.copy(program), program.command[0]
    twin.command = worker_command(interpreter if os.path.exists(interpreter) else sys.executable)
    twin.project, twin.build = under((program.project, program.build))
    if not program.build:  # a compiled target's paths are only names
        twin.targets = tuple((m, *under([file]), f) for m, file, f in program.targets)  # type: ignore[misc]
        twin.sources, twin.import_paths = under(program.sources), under(program.import_paths)
        twin.fallback_paths = under(program.fallback_paths)
    return twin


@cache
def _scratch() -> Scratch:
    scratch = Scratch()
    os.environ["XDG_CACHE_HOME"] = str(scratch.path / "cache")  # no code stays on the node
    return scratch


def _top_level(file: Path, folders: list[Path]) -> Path:
    """The package that the file is in, or else the file."""
    for inner, outer in zip((file, *file.parents), file.parents, strict=False):
        if outer.name in ("site-packages", "dist-packages"):
            return inner
        if outer in folders and not is_installed(str(file)):
            return inner
    while (file.parent / "__init__.py").exists():
        file = file.parent
    return file


def _visible_files(path: Path) -> Iterator[Path]:
    """Hidden files may hold secrets, and a link may lead anywhere."""
    if path.name.startswith(".") or path.name == "__pycache__" or path.is_symlink():
        return
    if path.is_file() and os.access(path, os.R_OK):
        yield path
    elif path.is_dir():
        for entry in path.iterdir():
            yield from _visible_files(entry)
