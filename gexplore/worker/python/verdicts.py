"""Tell a bug from behaviour: whether the author would want to hear of an exception."""

import dis
import linecache
import re
from functools import cache
from types import CodeType, TracebackType
from typing import NamedTuple

from gexplore.inputs.shapes import Doubt

_RAISE = dis.opmap["RAISE_VARARGS"]
# A library raises these on purpose too, but they tell of a slip in the code that called it.
_SLIPS = (AttributeError, IndexError, KeyError, ZeroDivisionError)
# These speak of the arguments or the machine, not of the code.
_REJECTIONS = (
    SystemExit,
    OSError,
    EOFError,
    UnicodeError,
    OverflowError,
    ImportError,
    Warning,
    StopIteration,
    SyntaxError,
)
# Any other ValueError from a built-in is how Python rejects a bad value.
_UNPACKING = "values to unpack"
_ACCIDENTS = ("empty sequence", "is empty", "not in list", "substring not found", "math domain")
_LOOKUPS = ("__getitem__", "__setitem__", "__delitem__", "pop", "popitem", "remove")


class Incident(NamedTuple):
    error: BaseException
    origin: TracebackType  # the innermost frame
    is_own: bool  # that frame is in measured code

    @property
    def was_raised(self) -> bool:
        return self.origin.tb_frame.f_code.co_code[self.origin.tb_lasti] == _RAISE

    def is_deliberate(self) -> bool:
        return self.is_own and self.was_raised and type(self.error) is not AssertionError

    def is_misuse(self, doubt: Doubt) -> bool:
        """Whether it only shows that we passed the wrong type."""
        if doubt != Doubt.GUESSED:
            return doubt == Doubt.MISFIT
        if isinstance(self.error, AssertionError):
            file = self.origin.tb_frame.f_code.co_filename
            return "isinstance(" in linecache.getline(file, self.origin.tb_lineno)
        return isinstance(self.error, TypeError | AttributeError)

    def is_behaviour(self, called: CodeType, doubt: Doubt) -> bool:
        error = self.error
        if isinstance(error, _REJECTIONS) or _is_customary(error, called):
            return True
        if isinstance(error, AssertionError):
            return not self.is_own
        if self.was_raised:
            return type(error) not in _SLIPS
        if type(error) is ValueError:
            accidents = (_UNPACKING, *(() if doubt else _ACCIDENTS))
            return not any(words in str(error) for words in accidents)
        if doubt and type(error) in (IndexError, KeyError):
            return _indexes_by_argument(self.origin.tb_frame.f_code, self.origin.tb_lasti)
        # A native library's own class of error, such as struct.error, is its way to say no.
        return type(error).__module__ != "builtins" or type(error) is LookupError


def _is_customary(error: BaseException, called: CodeType) -> bool:
    """Whether the function says that it raises this, or Python's own types answer so."""
    name, docstring = called.co_name, next(iter(called.co_consts), None)
    promise = rf"(?is)\braise.{{0,200}}\b{re.escape(type(error).__name__)}\b"
    if isinstance(docstring, str) and re.search(promise, docstring):
        return True
    if isinstance(error, ZeroDivisionError):
        return name.startswith("__") and any(part in name for part in ("div", "mod", "pow"))
    return isinstance(error, LookupError) and name in _LOOKUPS


@cache
def _indexes_by_argument(code: CodeType, offset: int) -> bool:
    """With no types to go by, a key or index that the caller passed is the caller's affair."""
    _, line, _, end = list(code.co_positions())[offset // 2]
    key = re.search(rb"\[(\w+)\]$", linecache.getline(code.co_filename, line or 0).encode()[:end])
    return bool(key and key[1].decode() in code.co_varnames[: code.co_argcount])
