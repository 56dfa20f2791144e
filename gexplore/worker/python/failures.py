"""Tell a bug from behaviour: whether the author would want to hear of an exception."""

import dis
import linecache
import re
from collections import Counter
from collections.abc import Container
from functools import cache
from types import CodeType
from typing import Any

from gexplore.inputs.entry import Entry
from gexplore.inputs.shapes import Doubt
from gexplore.inputs.values import Input
from gexplore.worker.protocol import MISUSE, Failure

MAX_FRAMES = 20
MAX_MESSAGE = 300
_RAISE = dis.opmap["RAISE_VARARGS"]
# A library raises these on purpose too, but they tell of a slip in the code that called it.
_SLIPS = (AttributeError, IndexError, KeyError, ZeroDivisionError)
# These speak of the arguments or the machine, not of the code.
_REJECTIONS = (SystemExit, OSError, UnicodeError, OverflowError, ImportError, Warning)
# Any other ValueError from a built-in is how Python rejects a bad value.
_ACCIDENTS = (
    "values to unpack",
    "empty sequence",
    "is empty",
    "not in list",
    "substring not found",
    "math domain",
)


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
        trail: list[tuple[CodeType, int]] = []
        last = step = error.__traceback__
        while step is not None:
            trail.append((step.tb_frame.f_code, step.tb_lineno))
            last, step = step, step.tb_next
        assert last is not None
        frames = [
            (c.co_filename, line, c.co_name) for c, line in trail if c.co_filename in self._measured
        ]
        if not entry.harness:
            code = trail[-1][0]
            was_raised = code.co_code[last.tb_lasti] == _RAISE
            is_own = code.co_filename in self._measured
            if was_raised and is_own and not isinstance(error, AssertionError):
                return None
            if not frames or _is_misuse(error, doubt := entry.shape.doubt(input)):
                return MISUSE
            is_assertion = doubt and isinstance(error, AssertionError)
            if is_assertion and "isinstance(" in linecache.getline(code.co_filename, trail[-1][1]):
                return MISUSE
            if (
                doubt
                and isinstance(error, LookupError)
                and _indexes_by_argument(code, last.tb_lasti)
            ):
                return None
            if _is_behaviour(error, entry, was_raised, is_own) or self._is_documented(error, trail):
                return None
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

    def _is_documented(self, error: BaseException, trail: list[tuple[CodeType, int]]) -> bool:
        """Whether the function that was called says that it raises this."""
        called = next(code for code, _ in trail if code.co_filename in self._measured)
        docstring = called.co_consts[0] if called.co_consts else None
        name = type(error).__name__
        return isinstance(docstring, str) and bool(
            re.search(rf"(?is)\braise.{{0,200}}\b{name}\b", docstring)
        )


@cache
def _indexes_by_argument(code: CodeType, offset: int) -> bool:
    """With no types to go by, a key or index that the caller passed is the caller's affair."""
    _, line, _, end = list(code.co_positions())[offset // 2]
    key = re.search(rb"\[(\w+)\]$", linecache.getline(code.co_filename, line or 0).encode()[:end])
    return bool(key and key[1].decode() in code.co_varnames[: code.co_argcount])


def _is_misuse(error: BaseException, doubt: Doubt) -> bool:
    if doubt == Doubt.GUESSED:
        return isinstance(error, TypeError | AttributeError)
    return doubt == Doubt.MISFIT


def _is_behaviour(error: BaseException, entry: Entry, was_raised: bool, is_own: bool) -> bool:
    if isinstance(error, AssertionError):
        return not is_own
    if isinstance(error, _REJECTIONS) or _is_protocol(error, entry.function.rpartition(".")[2]):
        return True
    if was_raised:
        return type(error) not in _SLIPS
    if type(error) is ValueError:
        return not any(words in message_of(error) for words in _ACCIDENTS)
    # A native library's own class of error, such as struct.error, is its way to say no.
    return type(error).__module__ != "builtins" or type(error) is LookupError


def _is_protocol(error: BaseException, name: str) -> bool:
    """Whether it is how Python's own containers and numbers answer such a call."""
    if isinstance(error, LookupError):
        return name in ("__getitem__", "__setitem__", "__delitem__", "pop", "popitem", "remove")
    if isinstance(error, ZeroDivisionError):
        return name.startswith("__") and any(part in name for part in ("div", "mod", "pow"))
    return isinstance(error, StopIteration) and name == "__next__"


def message_of(error: BaseException) -> str:
    try:
        return str.__str__(str(error))[:MAX_MESSAGE]
    except Exception:
        return "<the exception's __str__ failed>"
