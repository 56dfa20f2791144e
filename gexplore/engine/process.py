"""One worker process, from outside: start it, hold its clock, and say how it died."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gexplore.base import files
from gexplore.base.errors import UsageError
from gexplore.base.scratch import Scratch
from gexplore.engine.link import TICK, Launch, Message, Patience
from gexplore.engine.settings import WorkerSettings
from gexplore.languages.seam import Program
from gexplore.worker.protocol import (
    BUSY,
    CONDEMNED,
    DUMP_STACK,
    JOB,
    NUDGE,
    RUNS,
    Channel,
    Failure,
    Journal,
    Setup,
    memory_file,
)

GRACE = 0.2  # seconds for a condemned call to stop by itself
STUCK_SECONDS = 60  # outside any call: in a custom mutator, say, or a finaliser
_GROWTH_PER_SECOND = 32 << 20
_PASSED_VARIABLES = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "LD_LIBRARY_PATH", "PYTHONHOME")
_FRAME = re.compile(r'File "(.*)", line (\d+) in (.*)')


class WorkerProcess:
    def __init__(self, program: Program, launch: Launch) -> None:
        self._settings = settings = launch.settings
        self._measured: set[str] = set()
        self._entries: list[str] = []  # of each job of the batch
        self._runs_before, self._since, self._ticked = 0, 0.0, 0.0
        self._runs_at_close: int | None = None
        self._scratch, self._stderr = Scratch(), memory_file()
        (from_us, to_worker), (from_worker, to_us) = os.pipe(), os.pipe()
        self._channel = Channel(from_worker, to_worker)
        os.ftruncate(shared := memory_file(), Journal.SIZE)
        self._journal, descriptors = Journal(shared), (from_us, to_us, shared)
        try:
            self._process = subprocess.Popen(
                [*program.command, *map(str, descriptors)],
                cwd=self._scratch.path,
                env=_environment(str(self._scratch.path), settings),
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
            for descriptor in descriptors:
                os.close(descriptor)
        self._scratch.adopt(self._process.pid)
        self._send(*_setup(program, launch))
        self._reset_clock()

    @property
    def runs(self) -> int:
        total = self._journal.counters[RUNS] if self._runs_at_close is None else self._runs_at_close
        return total - self._runs_before

    def fileno(self) -> int:
        return self._channel.incoming

    def begin(self, jobs: list[Any], shared: list[Any]) -> None:
        self._entries = [job[0][0] for job in jobs]
        self._runs_before, self._journal.counters[JOB] = self._journal.counters[RUNS], 0
        self._send(jobs, shared)
        self._reset_clock()

    def receive(self) -> Message | None:
        try:
            kind, *details = message = self._channel.receive()
        except EOFError:
            return self._died(self._cause_of_death())
        self._reset_clock()  # it may have been waiting for us
        if kind == "recall":
            self._send(files.recall(*details))
        elif kind == "remember":
            if self._settings.use_cache:
                files.remember(*details)
        else:
            self._measured.update([details[0][0]] if kind == "measured" else ())
            return message
        return None

    def tick(self, patience: Patience) -> Message | None:
        now, counters = time.monotonic(), self._journal.counters
        if not self._entries or now - self._ticked < TICK / 2:
            return None
        if (moment := (counters[RUNS], counters[BUSY])) != self._moment:
            self._reset_clock(moment)
            return None
        self._ticked = now
        timeout = patience.timeouts.get(self._entries[counters[JOB]], self._settings.timeout)
        if self._hold_to(timeout, now - self._since, patience.waits_for_memory):
            return None
        return self._died(self._kill_hung())

    def _send(self, *message: object) -> None:
        with contextlib.suppress(BrokenPipeError):  # its death shows at the next read
            self._channel.send(*message)

    def _died(self, failure: Failure) -> Message:
        counters = self._journal.counters
        input = self._journal.current_input() if counters[BUSY] else None
        last_words = self._dump().strip().rpartition("\n")[2]
        return ("died", tuple(failure), counters[JOB], input, last_words)

    def _reset_clock(self, moment: tuple[int, int] = (-1, 0)) -> None:
        """It times one call, or one gap between calls."""
        self._moment, self._resident = moment, 0
        self._since = self._ticked = time.monotonic()

    def _hold_to(self, timeout: float, stalled: float, waits_for_memory: bool) -> bool:
        """Hurry a stalled worker along. False once it is beyond help."""
        if not (busy := self._moment[1]):
            return stalled < STUCK_SECONDS
        if waits_for_memory and self._is_growing(stalled):
            timeout *= 20  # let it meet the memory limit, if that is where it is going
        if stalled > timeout and self._journal.counters[CONDEMNED] != busy:
            self._journal.counters[CONDEMNED] = busy
            self._since = time.monotonic() - timeout  # its grace starts now, if we were away
            stalled = timeout
        self._signal(NUDGE)
        return stalled < timeout + GRACE

    def _is_growing(self, stalled: float) -> bool:
        with contextlib.suppress(OSError):
            pages = int(Path(f"/proc/{self._process.pid}/statm").read_text().split()[1])
            resident = pages * os.sysconf("SC_PAGE_SIZE")
            self._resident = self._resident or resident
            return resident - self._resident > _GROWTH_PER_SECOND * max(stalled, 1)
        return False

    def _kill_hung(self) -> Failure:
        self._signal(DUMP_STACK)
        time.sleep(0.03)
        self._kill()
        return Failure("hang", "", "", self._frames())

    def _cause_of_death(self) -> Failure:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)  # its pipes close a moment before it is gone
        self._kill()
        status, frames = self._process.returncode, self._frames()
        if status >= 0:
            return Failure("crash", "exit", f"the process exited with status {status}", frames)
        name = (
            signal.Signals(-status).name if -status in set(signal.Signals) else f"signal {-status}"
        )
        return Failure("crash", name, signal.strsignal(-status) or "", frames)

    def _dump(self) -> str:
        return os.pread(self._stderr, 1 << 16, 0).decode(errors="replace")

    def _frames(self) -> tuple[tuple[str, int, str], ...]:
        """From faulthandler's dump, which writes what is not ASCII as escapes."""
        found = [
            (_unescaped(file), int(line), _unescaped(name))
            for file, line, name in _FRAME.findall(self._dump())
        ]
        return tuple(frame for frame in reversed(found) if frame[0] in self._measured)[-20:]

    def _signal(self, number: int) -> None:
        self._process.send_signal(number)

    def _kill(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def close(self) -> None:
        if self._process.returncode is None:
            self._kill()
        self._release()

    def _release(self) -> None:
        self._runs_at_close = self._journal.counters[RUNS]
        self._journal.close()
        for descriptor in (self._channel.incoming, self._channel.outgoing, self._stderr):
            os.close(descriptor)
        self._scratch.close()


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
        "PYTHONUTF8": str(sys.flags.utf8_mode),  # so that both of us read a path alike
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    } | {name: os.environ[name] for name in names if name in os.environ}


def _setup(program: Program, launch: Launch) -> Setup:
    settings, entries, lethal = launch
    allow = settings.allow
    return Setup(
        targets=program.targets,
        import_paths=program.import_paths,
        fallback_paths=program.fallback_paths,
        sources=program.sources,
        project=program.project,
        harness=settings.harness,
        readable=tuple(allow.read),
        writable=tuple(allow.write),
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
        mirror=settings.mirror,
        **asdict(program.configuration),
    )
