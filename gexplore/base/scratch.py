"""Temporary folders and processes that do not outlive us, even after `kill -9`."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from gexplore.base.errors import UsageError

# It reads a process group, and acts if its input then ends with no word that all is well.
# The subshell outlives a supervisor, such as Ray, that kills our direct children.
_JANITOR = """(
while read -r line; do
    case $line in done) exit;; clean) group=; break;; *) group=$line;; esac
done
[ -z "$group" ] || kill -9 "-$group"
rm -rf -- "$1" || { sleep 1; chmod -R u+rwx -- "$1"; rm -rf -- "$1"; }
); :"""


class Scratch:
    def __init__(self, parent: Path | None = None) -> None:
        self._janitor: subprocess.Popen[bytes] | None = None
        try:
            self.path = Path(parent or tempfile.gettempdir(), f"gexplore-{os.urandom(8).hex()}")
            self.path = self.path.resolve()
            self._janitor = subprocess.Popen(
                ["/bin/sh", "-c", _JANITOR, "gexplore-janitor", self.path],
                bufsize=0,
                cwd="/",
                env={"PATH": os.environ.get("PATH", "") + os.pathsep + os.defpath},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            self.path.mkdir(mode=0o700)
        except OSError as error:
            self._dismiss()
            raise UsageError(f"Cannot make a temporary folder: {error}") from None

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self.close()

    def adopt(self, group: int) -> None:
        """Have this process group killed too, if we die before `close`."""
        self._tell(f"{group}\n")

    def close(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        self._tell("clean\n" if self.path.exists() else "done\n")  # a target may lock its folders
        self._dismiss()

    def _tell(self, line: str) -> None:
        if self._janitor and self._janitor.stdin:
            with contextlib.suppress(BrokenPipeError):
                self._janitor.stdin.write(line.encode())

    def _dismiss(self) -> None:
        if self._janitor and self._janitor.stdin:
            self._janitor.stdin.close()
            self._janitor.wait()
        self._janitor = None
