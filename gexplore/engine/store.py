"""Folders of inputs. Files are named by their content and only ever added."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from gexplore.engine.files import prepare_folder, write_atomically
from gexplore.errors import UsageError
from gexplore.inputs import storage
from gexplore.inputs.entry import Entry
from gexplore.inputs.values import Input
from gexplore.worker.protocol import MAX_INPUT_BYTES


class InputFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        prepare_folder(path)

    def save(self, entry: Entry, input: Input, prefix: str = "") -> Path:
        content, suffix = storage.encode(entry, input)
        path = self.path / f"{prefix}{hashlib.sha1(content).hexdigest()}{suffix}"
        if not path.exists():
            write_atomically(path, content)
        return path


def read_inputs(
    paths: Iterable[Path], entries: Mapping[str, Entry], notes: list[str]
) -> Iterator[tuple[Path, Input]]:
    """The inputs in these files and folders, smallest first. What is left out goes in `notes`."""
    files = dict.fromkeys(file for path in paths for file in _files_in(path))
    unused = 0
    for size, file in sorted((file.stat().st_size, file) for file in files):
        try:
            if size > MAX_INPUT_BYTES // 2:
                raise ValueError(f"it is over the limit of {MAX_INPUT_BYTES >> 21} MB")
            inputs = storage.decode(file.name, file.read_bytes(), entries)
        except (OSError, ValueError) as error:
            notes.append(f"Passed over {file}: {error}")
            continue
        unused += not inputs
        yield from ((file, input) for input in inputs)
    if unused:
        notes.append(f"{unused} stored inputs fit no entry point of this target.")


def _files_in(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
        return
    if not path.is_dir():
        raise UsageError(f"No such file or folder: {path}")
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        found = (Path(folder, name) for name in names if not name.startswith("."))
        yield from filter(Path.is_file, found)
