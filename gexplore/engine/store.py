"""Folders of inputs. Files are named by content and only ever added, so runs can share one."""

import contextlib
import hashlib
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from gexplore.base.errors import UsageError
from gexplore.base.files import prepare_folder, sweep, write_atomically
from gexplore.inputs import storage
from gexplore.inputs.entry import Entry
from gexplore.inputs.values import Input
from gexplore.worker.protocol import MAX_INPUT_BYTES

DAMAGED = ".damaged"  # inside a folder of ours
_LOOK_SECONDS = 3


class InputFolder:
    def __init__(self, path: Path, entries: Mapping[str, Entry]) -> None:
        self.path, self._entries = path, entries
        self._several_take_bytes = sum(entry.takes_bytes for entry in entries.values()) > 1
        self._seen: set[str] = set()
        self._next_look = 0.0
        prepare_folder(path)
        sweep(path)

    def save(self, input: Input, prefix: str = "") -> Path:
        content, suffix = storage.encode(self._entries[input[0]], input, self._several_take_bytes)
        path = self.path / f"{prefix}{hashlib.sha1(content).hexdigest()}{suffix}"
        self._seen.add(path.name)
        if not path.exists():
            write_atomically(path, content)
        return path

    def unseen(self, notes: list[str]) -> list[Input]:
        """At first all that it holds. Then, every so often, what other runs have added."""
        if (began := time.monotonic()) < self._next_look:
            return []
        names = {name for name in os.listdir(self.path) if name[0] != "."} - self._seen
        self._seen |= names
        paths = filter(Path.exists, (self.path / name for name in names))
        inputs = [i for _, i in read_inputs(paths, self._entries, notes, self.path / DAMAGED)]
        self._next_look = (
            time.monotonic() + _LOOK_SECONDS + 50 * (time.monotonic() - began) * (not names)
        )
        return inputs


def read_inputs(
    paths: Iterable[Path], entries: Mapping[str, Entry], notes: list[str], aside: Path | None = None
) -> Iterator[tuple[Path, Input]]:
    """The inputs in these files and folders, smallest first. What is left out goes in `notes`.

    Damaged files are moved `aside`, if that is given.
    """
    sizes, unused = {}, 0
    for file in (file for path in paths for file in _files_in(path)):
        with contextlib.suppress(FileNotFoundError):  # another run has set it aside
            sizes[file] = file.stat().st_size
    for file in sorted(sizes, key=lambda file: (sizes[file], file)):
        try:
            if sizes[file] > MAX_INPUT_BYTES // 2:
                raise ValueError(f"it is over the limit of {MAX_INPUT_BYTES >> 21} MB")
            inputs = storage.decode(file.name, file.read_bytes(), entries)
        except (OSError, ValueError) as error:
            is_damaged = isinstance(error, storage.DamagedInput)
            if aside and is_damaged and (place := _set_aside(file, aside)):
                notes.append(f"{file} is damaged ({error}), and has been moved to {place}.")
            else:
                notes.append(f"Passed over {file}: {error}")
            continue
        unused += not inputs
        yield from ((file, input) for input in inputs)
    if unused:
        notes.append(f"{unused} stored inputs fit no entry point of this target.")


def _set_aside(file: Path, folder: Path) -> Path | None:
    place = folder / f"{os.urandom(4).hex()}-{file.name[-200:]}"  # it replaces no namesake
    try:
        folder.mkdir(exist_ok=True)
        return file.rename(place)
    except OSError:
        return None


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
