"""From an exception to a failure: the user's own frames, and the place to blame."""

import errno
from collections import Counter
from collections.abc import Container
from types import TracebackType
from typing import Any

from gexplore.inputs.entry import Entry
from gexplore.inputs.values import Input
from gexplore.worker.protocol import MISUSE, Failure
from gexplore.worker.python.verdicts import Incident

MAX_FRAMES = 20
MAX_MESSAGE = 300


class Judge:
    def __init__(self, measured: Container[str], expected: tuple[type, ...]) -> None:
        self._measured, self._expected = measured, expected
        self._known: dict[tuple[Any, ...], Failure] = {}

    def failure(
        self, error: BaseException, entry: Entry, input: Input, fresh: bool
    ) -> Failure | None:
        """None if the exception is behaviour. With `fresh`, the message is this very error's."""
        if isinstance(error, self._expected):
            return None
        trail: list[TracebackType] = []
        step = error.__traceback__
        while step is not None:
            trail.append(step)
            step = step.tb_next
        own = [
            (code, s.tb_lineno)
            for s in trail
            if (code := s.tb_frame.f_code).co_filename in self._measured
        ]
        is_exhausted = _is_exhaustion(error)
        if not (entry.harness or is_exhausted):
            is_own = trail[-1].tb_frame.f_code.co_filename in self._measured
            incident = Incident(error, trail[-1], is_own)
            if incident.is_deliberate():
                return None
            if not own or incident.is_misuse(doubt := entry.shape.doubt(input)):
                return MISUSE
            if incident.is_behaviour(own[0][0], doubt):
                return None
        frames = [(code.co_filename, line, code.co_name) for code, line in own]
        if isinstance(error, RecursionError) and frames:
            # The stack may run out anywhere, so blame the cycle, always by the same member.
            counts = Counter(frames)
            cycle = [frame for frame, count in counts.items() if 8 * count > max(counts.values())]
            frames = frames[: frames.index(min(cycle)) + 1]
        key = (type(error), is_exhausted, *frames[-1:])
        if fresh or key not in self._known:
            kind = "memory" if is_exhausted or isinstance(error, MemoryError) else "exception"
            self._known[key] = Failure(
                kind, type(error).__name__, message_of(error), tuple(frames[-MAX_FRAMES:])
            )
        return self._known[key]


def _is_exhaustion(error: BaseException) -> bool:
    """Of descriptors or threads, which earlier calls may have used up."""
    if isinstance(error, OSError):
        return error.errno in (errno.EMFILE, errno.ENOMEM)
    return type(error) is RuntimeError and error.args == ("can't start new thread",)


def message_of(error: BaseException) -> str:
    try:
        return str.__str__(str(error))[:MAX_MESSAGE]
    except Exception:
        return "<the exception's __str__ failed>"
