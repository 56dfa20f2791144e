"""One worker process, from outside: start it, hold its clock, and say how it died."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Container
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gexplore.engine.settings import Program, WorkerSettings
from gexplore.errors import UsageError
from gexplore.worker.protocol import (
    BUSY,
    CONDEMNED,
    DUMP_STACK,
    NUDGE,
    RUNS,
    Channel,
    Failure,
    Journal,
    Setup,
)

GRACE = 0.2  # seconds for a condemned call to stop by itself
STUCK_SECONDS = 60  # outside any call: in a custom mutator, say, or a finaliser
_GROWTH_PER_SECOND = 32 << 20
_PASSED_VARIABLES = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "LD_LIBRARY_PATH", "PYTHONHOME")
_FRAME = re.compile(r'File "(.*)", line (\d+) in (.*)')


class WorkerProcess:
    def __init__(
        self,
        program: Program,
        settings: WorkerSettings,
        entries: tuple[Any, ...],
        lethal: tuple[str, ...],
    ) -> None:
        self._scratch = tempfile.mkdtemp(prefix="gexplore-")
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115  (closed in `close`)
        (from_us, to_worker), (from_worker, to_us) = os.pipe(), os.pipe()
        self.channel = Channel(from_worker, to_worker)
        with tempfile.TemporaryFile() as shared:
            shared.truncate(Journal.SIZE)
            self.journal = Journal(shared.fileno())
            descriptors = (from_us, to_us, shared.fileno())
            try:
                self._process = subprocess.Popen(
                    [*program.command, *map(str, descriptors)],
                    cwd=self._scratch,
                    env=_environment(self._scratch, settings),
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=self._stderr,
                    pass_fds=descriptors,
                    start_new_session=True,  # Ctrl-C is for us alone
                )
            except OSError as error:
                self._release()
                raise UsageError(f"Cannot run {program.command[0]}: {error.strerror}") from None
            finally:
                os.close(from_us)
                os.close(to_us)
        self.send(*_setup(program, settings, entries, lethal))
        self.reset_clock()

    @property
    def runs(self) -> int:
        return self.journal.counters[RUNS]

    def send(self, *message: object) -> None:
        with contextlib.suppress(BrokenPipeError):  # its death shows at the next read
            self.channel.send(*message)

    def reset_clock(self) -> None:
        self._moment, self._since = (0, 0), time.monotonic()
        self._resident = 0

    def stalled_for(self) -> float:
        """Seconds that it has been seen to spend in one call, or in one gap between calls."""
        moment = (self.runs, self.journal.counters[BUSY])
        if moment != self._moment:
            self.reset_clock()
            self._moment = moment
        return time.monotonic() - self._since

    def hold_to(self, timeout: float, wait_for_memory: bool) -> bool:
        """Hurry a stalled worker along. False once it is beyond help."""
        stalled, busy = self.stalled_for(), self._moment[1]
        if not busy:
            return stalled < STUCK_SECONDS
        if wait_for_memory and self._is_growing(stalled):
            timeout *= 20  # let it meet the memory limit, if that is where it is going
        if stalled > timeout:
            self.journal.counters[CONDEMNED] = busy
        self._signal(NUDGE)
        return stalled < timeout + GRACE

    def _is_growing(self, stalled: float) -> bool:
        with contextlib.suppress(OSError):
            pages = int(Path(f"/proc/{self._process.pid}/statm").read_text().split()[1])
            resident = pages * os.sysconf("SC_PAGE_SIZE")
            self._resident = self._resident or resident
            return resident - self._resident > _GROWTH_PER_SECOND * max(stalled, 1)
        return False

    def kill_hung(self, measured: Container[str]) -> Failure:
        self._signal(DUMP_STACK)
        time.sleep(0.03)
        self.kill()
        return Failure("hang", "", "", self._frames(measured))

    def cause_of_death(self, measured: Container[str]) -> Failure:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)  # its pipes close a moment before it is gone
        self.kill()
        status, frames = self._process.returncode, self._frames(measured)
        if status >= 0:
            return Failure("crash", "exit", f"the process exited with status {status}", frames)
        name = (
            signal.Signals(-status).name if -status in set(signal.Signals) else f"signal {-status}"
        )
        return Failure("crash", name, signal.strsignal(-status) or "", frames)

    def stderr(self) -> str:
        return os.pread(self._stderr.fileno(), 1 << 16, 0).decode(errors="replace")

    def _frames(self, measured: Container[str]) -> tuple[tuple[str, int, str], ...]:
        """From faulthandler's dump, which writes what is not ASCII as escapes."""
        found = [
            (_unescaped(file), int(line), _unescaped(name))
            for file, line, name in _FRAME.findall(self.stderr())
        ]
        return tuple(frame for frame in reversed(found) if frame[0] in measured)[-20:]

    def _signal(self, number: int) -> None:
        self._process.send_signal(number)

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def close(self) -> None:
        if self._process.returncode is None:
            self.kill()
        self._release()

    def _release(self) -> None:
        os.close(self.channel.incoming)
        os.close(self.channel.outgoing)
        self.journal.close()
        self._stderr.close()
        shutil.rmtree(self._scratch, ignore_errors=True)


def _unescaped(text: str) -> str:
    return re.sub(
        r"\\(?:x(\w\w)|u(\w{4})|U(\w{8}))", lambda m: chr(int(m[m.lastindex or 0], 16)), text
    )


def _environment(scratch: str, settings: WorkerSettings) -> dict[str, str]:
    names = (*_PASSED_VARIABLES, *settings.allow.env)
    home = str(Path.home())
    return {
        "HOME": scratch,
        "TMPDIR": scratch,
        "GEXPLORE_USER_HOME": home,
        "PYTHONHASHSEED": str(settings.hash_seed),
        "PYTHONUSERBASE": os.environ.get("PYTHONUSERBASE", f"{home}/.local"),
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    } | {name: os.environ[name] for name in names if name in os.environ}


def _setup(
    program: Program, settings: WorkerSettings, entries: tuple[Any, ...], lethal: tuple[str, ...]
) -> Setup:
    allow = settings.allow
    return Setup(
        targets=program.targets,
        import_paths=program.import_paths,
        fallback_paths=program.fallback_paths,
        sources=program.sources,
        project=program.project,
        harness=settings.harness,
        readable=tuple(map(os.path.abspath, allow.read)),
        writable=tuple(map(os.path.abspath, allow.write)),
        allow_network=allow.network,
        allow_subprocess=allow.subprocess,
        use_kernel=settings.use_kernel,
        memory_bytes=settings.memory_mb << 20,
        max_length=settings.max_length,
        dictionary=settings.dictionary,
        entries=entries,
        lethal=lethal,
        coverage_home=settings.coverage_home,
        coverage_files=settings.coverage_files,
        build=program.build,
        allow_uncontained=allow.uncontained,
        **asdict(program.configuration),
    )
