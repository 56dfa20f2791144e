"""Undo what calls do to the whole process, and say when it is past saving."""

import contextlib
import operator
import os
import signal
import sys
import traceback
from _thread import _count as thread_count
from collections.abc import Callable
from itertools import islice
from time import monotonic
from types import FrameType

from gexplore.worker.protocol import NUDGE

_MAX_NEW_THREADS = 64
_MAX_FILES, _MAX_BYTES, _SURVEY_SECONDS = 20_000, 1 << 30, 2


class Housekeeper:
    """It is made once the target is imported: what importing did is how things should be."""

    def __init__(self, scratch: str, on_nudge: Callable[[int, FrameType | None], None]) -> None:
        self._scratch, self._on_nudge = scratch, on_nudge
        self._folder, self._depth = os.getcwd(), sys.getrecursionlimit()
        self._threads, self._surveyed = thread_count(), monotonic()
        self._streams = {name: getattr(sys, name) for name in ("stdin", "stdout", "stderr")}
        self._set_depth = sys.setrecursionlimit
        sys.setrecursionlimit = self._never_lower
        self.tidy()

    def _never_lower(self, limit: int) -> None:
        """Our own code runs on the same stack."""
        self._set_depth(self._depth if 0 < operator.index(limit) < self._depth else limit)

    def tidy(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)  # it would go off in some other call
        signal.signal(NUDGE, self._on_nudge)
        self._set_depth(self._depth)
        with contextlib.suppress(OSError):
            os.chdir(self._folder)
        for number, (name, stream) in enumerate(self._streams.items()):
            with contextlib.suppress(OSError, ValueError):
                if not os.path.exists(number):
                    os.open(os.devnull, os.O_RDWR)  # it takes the lowest free number
                if getattr(stream, "closed", False):
                    self._streams[name] = open(number, "w" if number else "r", closefd=False)  # noqa: SIM115
        vars(sys).update(self._streams)

    def is_worn(self) -> bool:
        """Whether calls have left so much behind that a fresh process would do better."""
        if thread_count() > self._threads + _MAX_NEW_THREADS:
            return True
        if monotonic() < self._surveyed + _SURVEY_SECONDS:
            return False
        self._surveyed = monotonic()
        try:
            return self._is_cluttered()
        except OSError:
            return True

    def _is_cluttered(self) -> bool:
        walk = os.walk(self._scratch)
        paths = (f"{folder}/{name}" for folder, inner, files in walk for name in (*inner, *files))
        sizes = [os.lstat(path).st_blocks * 512 for path in islice(paths, _MAX_FILES)]
        return len(sizes) == _MAX_FILES or sum(sizes) > _MAX_BYTES

    def is_targets_doing(self, error: BaseException) -> bool:
        """Of an exception that was raised in our own code, between calls."""
        running = {frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)}
        handlers = (signal.getsignal(number) for number in signal.valid_signals())
        is_handlers = any(getattr(handler, "__code__", None) in running for handler in handlers)
        return is_handlers or not isinstance(error, Exception)
