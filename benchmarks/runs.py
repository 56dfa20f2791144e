"""A run of the real command, watched from outside. The tests use it too."""

import contextlib
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from hashlib import sha1
from pathlib import Path
from typing import Any

import gexplore
from benchmarks.tools import sources_of


def eventually(condition: Callable[[], object], seconds: float = 40) -> bool:
    deadline = time.monotonic() + seconds
    while not (is_met := bool(condition())) and time.monotonic() < deadline:
        time.sleep(0.02)
    return is_met


def harness_arguments(harness: Path) -> list[str]:
    return ["fuzz", f"{harness}::target", *(f"--source={name}" for name in sources_of(harness))]


def losses(output: str, target: Path, out: Path, **options: Any) -> list[str]:
    """What a run has reported, and its folder cannot show again."""
    stored = list(out.glob("*/[!.]*"))
    lost = [f"{f} is not whole" for f in stored if sha1(f.read_bytes()).hexdigest() not in f.name]
    if counts := list(map(int, re.findall(r"(\d+)/\d+ branches", output))):
        replayed = gexplore.replay(target, out=out, **options)
        lost += ["branches"] * (replayed.covered < max(counts))
        lost += set(re.findall(r"found (.*)", output)) - {f.headline for f in replayed.findings}
    return lost


class Run:
    def __init__(self, arguments: Iterable[object], temporary: Path) -> None:
        self.temporary = temporary
        self.process = subprocess.Popen(
            [sys.executable, "-m", "gexplore", *map(str, arguments)],
            env={**os.environ, "TMPDIR": str(temporary)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def read_until(self, words: str) -> str:
        assert self.process.stdout
        lines = [""]
        while words not in lines[-1]:
            lines.append(self.process.stdout.readline())
            assert lines[-1], "".join(lines)
        return "".join(lines)

    def finish(self) -> tuple[int, str]:
        assert self.process.stdout
        output = self.process.stdout.read()
        return self.process.wait(), output

    def helpers(self) -> dict[int, bytes]:
        """The command line of each live process that has a temporary folder of this run's."""
        found, mark = {}, os.fsencode(self.temporary / "gexplore-")
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                command = (folder / "cmdline").read_bytes()
                if mark in command or mark in (folder / "environ").read_bytes():
                    found[int(folder.name)] = command
        return found

    def workers(self) -> list[int]:
        return [pid for pid, command in self.helpers().items() if b"worker.main" in command]

    def own_cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self) -> float:
        """Resident, in all its processes."""
        pages = 0
        for pid in (self.process.pid, *self.helpers()):
            with contextlib.suppress(OSError):
                pages += int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6

    def has_left_nothing(self) -> bool:
        return eventually(
            lambda: not self.helpers() and not [*self.temporary.glob("gexplore*")], 10
        )
