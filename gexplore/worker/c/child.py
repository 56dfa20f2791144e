"""The process that runs a compiled target, and the memory shared with it. See `runtime.c`."""

import contextlib
import ctypes
import fcntl
import mmap
import os
import resource
import signal
import subprocess
from collections.abc import Iterator
from ctypes import c_uint8, c_uint32

from gexplore.base.errors import TargetError
from gexplore.worker.c.plan import PROGRAM, TABLES, Plan
from gexplore.worker.containment import lower_limit
from gexplore.worker.protocol import MAX_INPUT_BYTES, Setup, memory_file

MAX_BATCH, MAX_SITES, MAX_RECORDS, RECORD_BYTES = 1024, 1 << 20, 2048, 72
FINISHED, NEWS, REPORTED = range(3)
_HEADER = (
    *("entry", "count", "level", "started", "ending", "touched_count", "record_count"),
    *("is_harness", "allows_network", "allows_processes", "needs_seccomp", "microseconds"),
    "memory_mb",
)
_SANITIZERS = "symbolize=0:print_stacktrace=1:print_summary=1:report_error_type=1:color=never"


class Shared(ctypes.Structure):
    _fields_ = (
        *((name, c_uint32) for name in _HEADER),
        ("sizes", c_uint32 * MAX_BATCH),
        ("touched", c_uint32 * MAX_SITES),
        ("hits", c_uint32 * MAX_SITES),
        ("known", c_uint8 * MAX_SITES),
        ("records", c_uint8 * (MAX_RECORDS * RECORD_BYTES)),
    )


class Child:
    def __init__(self, setup: Setup, plan: Plan) -> None:
        self._setup, self._plan = setup, plan
        self._file, self._reports = memory_file(), memory_file()
        fcntl.fcntl(self._reports, fcntl.F_SETFL, os.O_APPEND)
        os.ftruncate(self._file, ctypes.sizeof(Shared) + MAX_INPUT_BYTES)
        self.memory = mmap.mmap(self._file, 0)
        self.shared = Shared.from_buffer(self.memory)
        self.shared.allows_network = setup.allow_network
        self.shared.allows_processes = setup.allow_subprocess
        self.shared.memory_mb = setup.memory_bytes >> 20
        self._process: subprocess.Popen[bytes] | None = None
        signal.signal(signal.SIGALRM, signal.SIG_IGN)

    def start(self) -> None:
        if self._process:
            return
        (commands, self._commands), (self._replies, replies) = os.pipe(), os.pipe()
        tables = os.open(f"{self._setup.build}/{TABLES}", os.O_RDONLY)
        # High numbers, which a target that is handed a small one will not write to or close.
        low = (commands, replies, self._file, tables)
        passed = [fcntl.fcntl(descriptor, fcntl.F_DUPFD, 200) for descriptor in low]
        self.shared.touched_count = self.shared.record_count = 0
        ctypes.memset(self.shared.hits, 0, 4 * len(self._plan.sites))
        self._process = subprocess.Popen(
            [f"{self._setup.build}/{PROGRAM}"],
            env={**os.environ, **dict(self._environment(passed))},
            stderr=self._reports,
            pass_fds=passed,
            preexec_fn=None if self._plan.has_address_sanitizer else self._limit_memory,
        )
        for descriptor in (*passed, commands, replies, tables):
            os.close(descriptor)
        if not os.read(self._replies, 1):
            said = self.report().strip() or "it gave no reason"
            raise TargetError(f"The compiled target ended before its first input: {said[:1000]}")

    def _environment(self, descriptors: list[int]) -> Iterator[tuple[str, str]]:
        megabytes = self._setup.memory_bytes >> 20
        memory = f"hard_rss_limit_mb={megabytes + 256}:quarantine_size_mb=10:malloc_context_size=8"
        yield "GEXPLORE", " ".join(map(str, [*descriptors, int(self._plan.forks)]))
        yield "ASAN_OPTIONS", f"{_SANITIZERS}:{memory}:leak_check_at_exit=0:handle_abort=0"
        yield "UBSAN_OPTIONS", _SANITIZERS
        yield "GCOV_PREFIX", os.getcwd()

    def _limit_memory(self) -> None:
        """Not under AddressSanitizer, which maps terabytes and has a limit of its own."""
        lower_limit(resource.RLIMIT_DATA, self._setup.memory_bytes + (64 << 20))

    def run(self) -> bool:
        """Run the batch that is in memory. False if the process died of it."""
        with contextlib.suppress(BrokenPipeError):
            os.write(self._commands, b"\0")
        is_alive = bool(os.read(self._replies, 1))
        if is_alive and self.shared.ending != REPORTED and os.lseek(self._reports, 0, os.SEEK_END):
            os.ftruncate(self._reports, 0)  # a chatty target would fill it
        return is_alive

    def interrupt(self, by_force: bool) -> None:
        if by_force and self._process:
            self._process.kill()
        else:  # it, or the process that it has forked for this input, writes its stack and ends
            os.killpg(os.getpgrp(), signal.SIGALRM)

    def stop(self, gently: bool = False) -> int:
        """Returns its exit status."""
        process, status = self._process, 0
        if process:
            os.close(self._commands)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(10 if gently else 0)
            process.kill()
            status, self._process = process.wait(), None
            os.close(self._replies)
        return status

    def report(self) -> str:
        """The end of what it has written since the last time of asking."""
        size = os.fstat(self._reports).st_size
        text = os.pread(self._reports, 1 << 16, max(size - (1 << 16), 0))
        os.ftruncate(self._reports, 0)
        return text.decode(errors="replace")
