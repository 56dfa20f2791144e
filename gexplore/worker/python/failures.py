"""Tell a bug from behaviour: whether the author would want to hear of an exception."""

import dis
from collections import Counter
from collections.abc import Container
from types import CodeType
from typing import Any

from gexplore.inputs.entry import Entry
from gexplore.worker.protocol import Failure

MAX_FRAMES = 20
MAX_MESSAGE = 300
_RAISE = dis.opmap["RAISE_VARARGS"]
# A library raises these on purpose too, but they tell of a slip in the code that called it.
_SLIPS = (AttributeError, IndexError, KeyError, ZeroDivisionError)
_CONVERSIONS = (
    "invalid literal for ",
    "could not convert ",
    "non-hexadecimal number",
    "Exceeds the limit",
)


class Judge:
    def __init__(self, measured: Container[str]) -> None:
        self._measured = measured
        self._known: dict[tuple[Any, ...], Failure] = {}

    def failure(self, error: BaseException, entry: Entry, fresh: bool) -> Failure | None:
        """None if the exception is behaviour. With `fresh`, the message is this very error's."""
        trail: list[tuple[CodeType, int]] = []
        last = step = error.__traceback__
        while step is not None:
            trail.append((step.tb_frame.f_code, step.tb_lineno))
            last, step = step, step.tb_next
        assert last is not None
        code = trail[-1][0]
        was_raised = code.co_code[last.tb_lasti] == _RAISE
        if not entry.harness and _is_behaviour(
            error, entry, was_raised, code.co_filename in self._measured
        ):
            return None
        frames = [
            (c.co_filename, line, c.co_name) for c, line in trail if c.co_filename in self._measured
        ]
        if isinstance(error, RecursionError) and frames:
            # The stack may run out anywhere, so blame the cycle, always by the same member.
            counts = Counter(frames)
            cycle = [frame for frame, count in counts.items() if 8 * count > max(counts.values())]
            frames = frames[: frames.index(min(cycle)) + 1]
        key = (type(error), *frames[-1:])
        if fresh or key not in self._known:
            kind = "memory" if isinstance(error, MemoryError) else "exception"
            self._known[key] = Failure(
                kind, type(error).__name__, message_of(error), tuple(frames[-MAX_FRAMES:])
            )
        return self._known[key]


def _is_behaviour(error: BaseException, entry: Entry, was_raised: bool, in_user_code: bool) -> bool:
    if isinstance(error, AssertionError):
        return not in_user_code
    if isinstance(error, SystemExit | OSError | UnicodeError):
        return True  # these speak of the arguments or the machine, not of the code
    if entry.guessed and isinstance(error, TypeError | AttributeError):
        return True
    if was_raised:
        return in_user_code or type(error) not in _SLIPS
    if isinstance(error, ValueError):
        return type(error) is not ValueError or message_of(error).startswith(_CONVERSIONS)
    return False


def message_of(error: BaseException) -> str:
    try:
        return str.__str__(str(error))[:MAX_MESSAGE]
    except Exception:
        return "<the exception's __str__ failed>"
