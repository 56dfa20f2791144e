"""From what the user typed to module names, files, import paths and an interpreter."""

import os
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from gexplore.base.errors import TargetError, UsageError
from gexplore.languages.launch import PROJECT_MARKERS
from gexplore.worker.protocol import is_target_name

_NOT_SOURCE_FOLDERS = ("build", "docs", "dist", "node_modules", "site-packages", "venv")


@dataclass(frozen=True, slots=True)
class Target:
    module: str
    file: Path | None  # None for a dotted name, which the target's interpreter resolves
    function: str
    import_path: Path


def resolve(argument: str) -> list[Target]:
    """`file.py`, `file.py::name`, `dotted.module` or a folder."""
    location, _, function = argument.partition("::")
    path = Path(location)
    if location and path.is_dir() and not function:
        files = _source_files(path.resolve())
        if not files:
            raise TargetError(f"There is no Python file in {location}.")
        return [_file_target(file, "") for file in files]
    if path.is_file():
        if path.suffix != ".py":
            raise TargetError(f"{location} is not a Python file: its name must end in .py.")
        return [_file_target(path.resolve(), function)]
    if path.suffix != ".py" and all(part.isidentifier() for part in location.split(".")):
        return [Target(location, None, function, Path.cwd())]
    raise TargetError(f"No such file or folder: {location}")


def _file_target(file: Path, function: str) -> Target:
    parts = [] if file.stem == "__init__" else [file.stem.replace(".", "_")]
    folder = file.parent
    # A namespace package has no __init__.py. It shows by lying under `src`, or by relative imports.
    dots = re.findall(rb"(?m)^from (\.+)", file.read_bytes()) if os.access(file, os.R_OK) else []
    nested = [at for at, parent in enumerate(file.parents) if parent.name == "src"][:1]
    is_layout = nested and any((file.parents[nested[0] + 1] / m).exists() for m in PROJECT_MARKERS)
    levels = max([0, *map(len, dots), *(nested if is_layout else ())])
    while folder.name and ((folder / "__init__.py").is_file() or levels > 0):
        levels -= 1
        parts.insert(0, folder.name)
        folder = folder.parent
    return Target(".".join(parts), file, function, folder)


def _source_files(folder: Path) -> list[Path]:
    found = []
    for entry in sorted(folder.iterdir()):
        if entry.is_dir():
            is_foreign = entry.name in _NOT_SOURCE_FOLDERS or (entry / "pyvenv.cfg").exists()
            is_hidden = entry.name.startswith(".") or entry.is_symlink()
            if is_target_name(entry.name) and not (is_foreign or is_hidden):
                found += _source_files(entry)
        elif entry.suffix == ".py" and is_target_name(entry.stem):
            found.append(entry)
    return found


def interpreter(chosen: str | None, project: Path) -> str:
    """Links are not followed: a virtual environment's `python` is one."""
    if chosen is not None:
        found = shutil.which(f"{chosen}/bin/python" if os.path.isdir(chosen) else chosen)
        if found is None:
            raise UsageError(f"--python {chosen}: there is no such interpreter.")
        return os.path.abspath(found)
    for environment in (os.environ.get("VIRTUAL_ENV"), project / ".venv"):
        if environment and (found := shutil.which(f"{environment}/bin/python")):
            return os.path.abspath(found)
    return sys.executable
