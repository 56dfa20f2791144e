"""Run an input, and say what a test of it could assert."""

import contextlib
import enum
import errno
import math
import re
import sys
from types import FrameType
from typing import TYPE_CHECKING, Any

from gexplore.inputs.values import MAX_INT_BITS, Input, Value
from gexplore.worker.protocol import Behaviour, Failure
from gexplore.worker.python.annotations import Unsupported, constant, name_of
from gexplore.worker.python.calling import CONSUMERS, finish

if TYPE_CHECKING:
    from gexplore.worker.python.target import PythonTarget

MAX_LITERAL = 160
_VOLATILE = frozenset(
    {"time", "time_ns", "monotonic", "perf_counter", "now", "utcnow", "today", "localtime"}
    | {"gmtime", "urandom", "random", "getrandbits", "getpid", "getcwd", "uname", "gethostname"}
    | {"_getframe", "get_objects", "get_referrers"}
)
_KEEPS_IT_TO_ITSELF = ("/asyncio/", "/logging/", "/threading.py", "/queue.py")


class Observer:
    def __init__(self, target: "PythonTarget") -> None:
        self._target = target
        self._behaviour = Behaviour()
        self._is_volatile = False

    def observe(self, input: Input) -> tuple[Failure | None, Behaviour]:
        target = self._target
        blocked, self._is_volatile = target.containment.attempts, False
        self._behaviour = Behaviour(is_safe=False)
        _, failure = target.call_until_news(self._call, (input,))
        is_safe = self._behaviour.is_safe and target.containment.attempts == blocked
        return failure, self._behaviour._replace(is_safe=is_safe)

    def _call(self, input: Input) -> None:
        target, consumer = self._target, "$s"
        target.results.clear()
        sys.setprofile(self._watch)
        try:
            result = target.callers[input[0]](input)
            consumer = CONSUMERS.get(type(result), "$0").replace("$0", "$s")
            result = finish(result)
        except BaseException as error:
            sys.setprofile(None)
            was_denied = isinstance(error, OSError) and error.errno in _DENIALS
            is_safe = not (was_denied or self._is_volatile or isinstance(error, KeyboardInterrupt))
            raised = _nearest_named(type(error))
            self._behaviour = Behaviour(is_safe, consumer, raised, len(target.results))
            raise
        sys.setprofile(None)
        logged = len(target.probes.log)
        is_state = result is None and bool(target.results)
        checks = _checks(target.results[0] if is_state else result, self._is_volatile)
        del target.probes.log[logged:]  # a check may be dropped, so its branches are not counted on
        self._behaviour = Behaviour(True, consumer, checks=checks, checks_subject=is_state)

    def _watch(self, frame: FrameType, event: str, function: Any) -> None:
        if event == "c_call" and function.__name__ in _VOLATILE:
            file = frame.f_code.co_filename
            self._is_volatile |= not any(part in file for part in _KEEPS_IT_TO_ITSELF)


_DENIALS = (errno.EACCES, errno.EPERM, errno.EBADF)


def _nearest_named(kind: type) -> str:
    for base in kind.__mro__:
        with contextlib.suppress(Unsupported):
            return name_of(base)
    return name_of(object)


def _checks(value: Any, is_volatile: bool) -> tuple[Value, ...]:
    """Conditions on `$s`. The last is the weakest, and stands if the others prove unsteady."""
    is_type = (
        ("$s is None",) if value is None else (f"isinstance($s, {_nearest_named(type(value))})",)
    )
    if is_volatile or value is None:
        return (is_type,)
    if exact := _equality(value, "$s"):
        return (exact, is_type)
    with contextlib.suppress(Exception):
        if len(text := repr(value)) <= MAX_LITERAL and not re.search(" at 0x|<locals>", text):
            return (("repr($s) == $0", str.__str__(text)), is_type)
    found: list[Value] = []
    with contextlib.suppress(Exception):
        found.append(("len($s) == $0", len(value)))
    with contextlib.suppress(Exception):
        fields = [name for name in vars(value) if name.isidentifier() and name[0] != "_"]
        found += filter(None, (_equality(getattr(value, name), f"$s.{name}") for name in fields))
    return (*found[:3], is_type)


def _equality(value: Any, of: str) -> Value | None:
    if value is None or type(value) is bool:
        return (f"{of} is $0", value)
    if type(value) is float and math.isnan(value):
        return (f"`math:isnan`({of})",)
    if type(value) is float:
        return (f"{of} == `pytest:approx`($0)", value)
    with contextlib.suppress(RecursionError, TypeError, Unsupported):
        if isinstance(value, enum.Enum) and value.name in type(value).__members__:
            return (f"{of} is {constant(value).tag}",)
        if len(repr(literal := _literal(value))) <= MAX_LITERAL:
            return (f"{of} == $0", literal)
    return None


def _literal(value: Any) -> Value:
    kind = type(value)
    if kind in (list, tuple, set, frozenset, dict) and len(value) <= MAX_LITERAL:
        items = list(map(_literal, value.items() if kind is dict else value))
        return (kind.__name__, *(sorted(items, key=repr) if kind in (set, frozenset) else items))
    is_number = (kind is int and value.bit_length() < MAX_INT_BITS) or (
        kind is float and value == value
    )
    if is_number or value is None or kind in (str, bytes, bool):
        return value
    raise TypeError
