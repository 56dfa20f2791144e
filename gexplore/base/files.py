"""Write files so that a reader, or a kill, never meets half of one."""

import contextlib
import os
import shutil
import time
import zlib
from functools import cache
from pathlib import Path

from gexplore.base.errors import UsageError

_CACHE_SECONDS, _WRITING_SECONDS = 30 * 24 * 3600, 600


def write_atomically(path: Path, content: bytes) -> None:
    partial = _partial_in(path.parent)
    try:
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise UsageError(f"Cannot write {path}: {error.strerror}") from None


def prepare_folder(folder: Path) -> None:
    """Fail now, and not after the budget is spent, if nothing can be written there."""
    trial = _partial_in(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        trial.touch()
        trial.unlink()
    except OSError as error:
        raise UsageError(f"Cannot write to the folder {folder}: {error.strerror}") from None


def sweep(folder: Path) -> None:
    """Remove what killed runs had half written."""
    for partial in folder.glob(".gexplore-*.tmp"):
        with contextlib.suppress(OSError):
            if partial.stat().st_mtime < time.time() - _WRITING_SECONDS:
                partial.unlink()


def _partial_in(folder: Path) -> Path:
    """Not by process number, which runs in two containers may share."""
    return folder / f".gexplore-{os.urandom(8).hex()}.tmp"


def prepare_file(path: Path) -> None:
    if path.is_dir():
        raise UsageError(f"Cannot write {path}: it is a folder.")
    if path.is_file() or not path.exists():
        prepare_folder(path.parent)


def write_output(path: Path, content: bytes) -> None:
    """For a file that the user named. A link, a pipe or a device is written to, not replaced."""
    if path.is_symlink() or (path.exists() and not path.is_file()):
        try:
            path.write_bytes(content)
        except OSError as error:
            raise UsageError(f"Cannot write {path}: {error.strerror}") from None
    else:
        write_atomically(path, content)


def recall(slot: str, version: bytes) -> bytes | None:
    """Instrumented code from the cache, if it was made from this very version of the file."""
    with contextlib.suppress(OSError):
        content = _cache_file(slot).read_bytes()
        if content.startswith(_header(version, code := content[len(version) + 4 :])):
            return code
    return None


def remember(slot: str, version: bytes, code: bytes) -> None:
    with contextlib.suppress(OSError, UsageError):  # without a cache we are only slower
        prune(_cache_file(slot).parent)
        write_atomically(_cache_file(slot), _header(version, code) + code)


def _header(version: bytes, code: bytes) -> bytes:
    return version + zlib.crc32(code).to_bytes(4)


def cache_folder(kind: str) -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gexplore", kind)


def _cache_file(slot: str) -> Path:
    return cache_folder("code") / bytes.fromhex(slot).hex()  # a worker chose it: it must be no path


@cache
def prune(folder: Path) -> None:
    with contextlib.suppress(OSError):  # another run may be pruning too
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        for entry in os.scandir(folder):
            if entry.stat().st_mtime < time.time() - _CACHE_SECONDS:
                (shutil.rmtree if entry.is_dir() else os.unlink)(entry.path)
