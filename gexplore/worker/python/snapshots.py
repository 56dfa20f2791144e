"""Look at the target's objects without running any of their code, or keeping them alive.

Every access here goes through a built-in type's own method, so no override is ever called.
"""

import collections
import gc
import io
import re
import struct
import types
from itertools import islice
from typing import Any, NamedTuple

from gexplore.inputs import regex
from gexplore.inputs.values import MAX_INT_BITS, Value

SCALARS = frozenset({str, bytes, int, float})
MAX_KEYS = 512
_MAX_HARVEST, _MAX_VISITS = 1500, 20_000
_CONTAINERS = (dict, list, tuple, set, frozenset, collections.deque)
_UNWRAP: dict[type, Any] = {str: str.__str__, bytes: bytes.__bytes__, int: int.__index__}
_NOT_DATA = (types.ModuleType, types.FunctionType, types.CodeType, types.FrameType)
_class_mro = type.__dict__["__mro__"].__get__
_class_dict = type.__dict__["__dict__"].__get__


class Table(NamedTuple):
    size: int
    keys: tuple[Value, ...]  # None stands for an item that is not a scalar
    kind: type  # one of _CONTAINERS


class Stream(NamedTuple):
    position: int
    content: Value


def snapshot(value: Any, tables: dict[tuple[int, int], Table]) -> Any:
    """A scalar, Table, Stream, range, pattern or struct for the value; or else its type."""
    kind = type(value)
    if kind is re.Pattern or kind is range or kind is struct.Struct:
        return value
    if kind is bytearray:
        return bytes(value)
    if kind is bool:
        return kind
    if kind is io.BytesIO or kind is io.StringIO:
        return kind if value.closed else Stream(value.tell(), value.getvalue())
    if kind is types.BuiltinMethodType:
        owner = value.__self__
        return owner if type(owner) is re.Pattern or type(owner) is struct.Struct else kind
    for base in _class_mro(kind):
        if type(base) is not type:
            continue
        if base in _CONTAINERS:
            key = (id(value), base.__len__(value))
            if key[1] <= 16:  # small ones come and go, so their ids say nothing
                return _table(value, base, key[1])
            if key not in tables:
                tables[key] = _table(value, base, key[1])
            return tables[key]
        if base in _UNWRAP:
            return _UNWRAP[base](value)
    return kind


def _table(container: Any, base: Any, size: int) -> Table:
    step = size // MAX_KEYS + 1
    items = islice(base.__iter__(container), 0, 8 * MAX_KEYS, min(step, 8))
    keys = [k if (t := type(k)) is str or t is int or t is bytes else _scalar(k) for k in items]
    return Table(size, tuple(keys), base)


def _scalar(value: Any) -> Value:
    kind = type(value)
    if kind is float:
        return value
    base = next((base for base in _UNWRAP if issubclass(kind, base)), None)
    return None if base is None or kind is bool else _UNWRAP[base](value)


def attribute_names(kind: type) -> list[str]:
    names = (name for base in _class_mro(kind) for name in _class_dict(base))
    return [name for name in names if type(name) is str and not name.startswith("__")]


def harvest(module: types.ModuleType) -> list[Value]:
    """Constants in a module's live state: its tables, enums, classes and compiled patterns."""
    namespace = vars(module)
    pending = collections.deque(value for key, value in namespace.items() if key[:2] != "__")
    visited: set[int] = set()
    found: dict[Value, None] = {}
    while pending and len(found) < _MAX_HARVEST and len(visited) < _MAX_VISITS:
        value = pending.popleft()
        kind = type(value)
        if id(value) in visited or issubclass(kind, _NOT_DATA):
            continue
        visited.add(id(value))
        if kind is re.Pattern:
            found.update(dict.fromkeys(regex.samples(value.pattern, value.flags)[:12]))
        elif (scalar := _scalar(value)) is not None:
            if type(scalar) is not int or scalar.bit_length() < MAX_INT_BITS:
                found[scalar] = None
        elif issubclass(kind, type):
            members = _class_dict(value)
            owner = members.get("__module__")
            if type(owner) is str and owner == namespace.get("__name__"):
                pending += [member for key, member in members.items() if str(key)[:2] != "__"]
        elif kind is dict:
            pending += [part for item in islice(value.items(), 200) for part in item]
        elif kind is set or kind is frozenset:
            pending += islice(value, 200)
        else:  # the collector lists what any object holds, and asks the object nothing
            pending += gc.get_referents(value)[-200:]
    return list(found)
