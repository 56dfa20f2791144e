"""The user's compiler, and the flags that each of their files needs."""

import json
import os
import platform
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from gexplore.base.errors import TargetError, UsageError
from gexplore.languages.seam import BuildOptions

_WITH_PATH = ("-I", "-isystem", "-iquote", "-idirafter", "-include")
_MAX_SAID = 12  # lines of a tool's complaint


def run(command: Sequence[str | Path], purpose: str, folder: Path | None = None) -> str:
    """`purpose` completes "Cannot ..."."""
    try:
        ended = subprocess.run(
            command, cwd=folder, capture_output=True, env={**os.environ, "LC_ALL": "C"}, check=False
        )
    except OSError as error:
        raise TargetError(f"Cannot {purpose}: {command[0]}: {error.strerror}") from None
    if ended.returncode:
        lines = ended.stderr.decode(errors="replace").strip().splitlines()
        first = next((at for at, line in enumerate(lines) if "error" in line), 0)
        said = "\n".join(lines[max(first - 2, 0) :][:_MAX_SAID])
        raise TargetError(f"Cannot {purpose}:\n{said}")
    return ended.stdout.decode(errors="surrogateescape")


class Toolchain:
    def __init__(self, options: BuildOptions, project: Path) -> None:
        if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
            raise TargetError("C targets need Linux on x86-64.")
        default = next(filter(shutil.which, ("cc", "gcc", "clang")), "")
        self.compiler = shlex.split(os.environ.get("CC") or default)
        if not self.compiler or not shutil.which(self.compiler[0]):
            raise TargetError(
                f"No C compiler was found{f' named {self.compiler[0]}' if self.compiler else ''}.\n"
                "Install gcc or clang, or name one in the CC environment variable."
            )
        self.version = run([*self.compiler, "--version"], "run the compiler")
        self.is_clang, self.options = "clang" in self.version, options
        usual = (project / "compile_commands.json", project / "build" / "compile_commands.json")
        chosen = options.compile_commands or next(filter(Path.exists, usual), None)
        self.database = dict(read_database(Path(chosen))) if chosen else {}

    def flags(self, file: str) -> list[str]:
        included = (f"-I{os.path.abspath(folder)}" for folder in self.options.include)
        defined = (f"-D{definition}" for definition in self.options.define)
        return [*included, *self.database.get(file, ()), *defined]

    def link_flags(self) -> list[str]:
        folders = list(map(os.path.abspath, self.options.library_path))
        paths = [flag for f in folders for flag in (f"-L{f}", "-Xlinker", f"-rpath={f}")]
        return [*paths, *(f"-l{name}" for name in self.options.link), "-lm", "-pthread"]


def read_database(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Of each C file, the flags that say what its source means. Nothing in the file is run."""
    try:
        for item in json.loads(path.read_bytes()):
            folder = path.resolve().parent / item["directory"]
            words = item.get("arguments") or shlex.split(item["command"])
            if item["file"].endswith(".c"):
                yield (
                    os.path.realpath(folder / item["file"]),
                    list(_meaningful(iter(words), folder)),
                )
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}") from None
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise UsageError(f"{path} is not a compilation database: {error!r}") from None


def _meaningful(words: Iterator[str], folder: Path) -> Iterator[str]:
    for word in words:
        if flag := next((flag for flag in _WITH_PATH if word.startswith(flag)), None):
            yield from (flag, str(folder / (word.removeprefix(flag) or next(words, ""))))
        elif word.startswith(("-D", "-U")):
            yield word if word[2:] else word + next(words, "")
        elif word.startswith("-std=") or word in ("-fwrapv", "-funsigned-char", "-fcommon"):
            yield word
