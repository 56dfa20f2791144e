"""Infer a parameter's type from what the code does with it.

Each use votes for the types that it would work on, and those with the most votes win. A value that
is handed to another function, or kept in an attribute, is followed there.
"""

import ast
import collections.abc as abc
import contextlib
import datetime
import inspect
import io
import re
from collections import Counter
from typing import Any, NamedTuple

from gexplore.worker.python.sites import Function
from gexplore.worker.python.source import Source, attributes_of, definition, last_name, unwrapped

_MAX_DEPTH = 3
_NUMBERS, _TEXTS = (int, float), (str, bytes)
_SEQUENCES = (list, str, tuple, bytes)
_COLLECTIONS = (*_SEQUENCES, set, dict)
_WITH_ATTRIBUTES = (
    *(str, bytes, list, dict, set, tuple, int, float, io.StringIO, io.BytesIO),
    *(datetime.datetime, datetime.timedelta, re.Pattern),
)
_TAKEN_BY = {
    name: kinds
    for names, kinds in {
        "len iter enumerate sorted list tuple set frozenset zip any all reversed": _COLLECTIONS,
        "sum join extend": (list, tuple),
        "range chr hex bin oct gcd": (int,),
        "abs round divmod pow floor ceil sqrt log exp log10 isnan isinf isfinite": _NUMBERS,
        "int float Decimal Fraction": (*_NUMBERS, str),
        "ord open Path match fullmatch search startswith endswith split findall": (str,),
        "bytearray memoryview hexlify unpack": (bytes,),
        "callable": (abc.Callable,),
        "dict update": (dict,),
    }.items()
    for name in names.split()
}
_BY_NAME = {
    re.compile(r"(.*_)?(text|s|string|name|line|path|url|word|prefix|suffix|sep|fmt)$"): str,
    re.compile(r"(.*_)?(n|i|pos|count|size|width|index|length|offset|year|month|day)$"): int,
}


class Duck(NamedTuple):
    """An object of no known class, and what is asked of it."""

    attributes: tuple[tuple[str, bool], ...]  # each name, and whether it is called


class _Scope(NamedTuple):
    source: Source
    function: Function
    names: dict[str, Any]
    owner: type | None


class Usage:
    """What is known of one value."""

    def __init__(self, depth: int = 0) -> None:
        self.checked: list[Any] = []  # by `isinstance`
        self._votes: Counter[Any] = Counter()
        self._attributes: dict[str, bool] = {}
        self._arity = 0
        self._depth = depth
        self._items: Usage | None = None
        self._seen: set[ast.AST] = set()

    def vote(self, *kinds: Any, weight: float = 1) -> None:
        for kind in kinds:
            self._votes[kind] += weight  # type: ignore[assignment]

    def read_parameter(self, function: Any, name: str, owner: type | None, hops: int = 0) -> None:
        if (found := definition(function)) and hops <= _MAX_DEPTH:
            names = getattr(unwrapped(function), "__globals__", {})
            self._read_name(name, _Scope(*found, names, owner), hops)
            self.vote(*(kind for words, kind in _BY_NAME.items() if words.match(name)), weight=0.5)

    def hints(self) -> list[Any]:
        """Types, the likeliest first; none if nothing tells."""
        best = max(self._votes.values(), default=0)
        kinds = [kind for kind, votes in self._votes.items() if votes == best]
        if str in kinds and bytes in kinds:
            kinds.remove(bytes)
        if list in kinds:
            kinds = [kind for kind in kinds if kind not in (tuple, set, dict)]
        known = [kind for kind in (*kinds, *self.checked) if isinstance(kind, type)]
        if self._attributes and not any(attributes_of(k) & self._attributes.keys() for k in known):
            return [Duck(tuple(self._attributes.items())), *self.checked]
        items = self._items.hints() if self._items else []
        if list in kinds and items and str not in items:
            kinds = [kind for kind in kinds if kind is not str]
        item = items[0] if items else Any
        generic: dict[Any, Any] = {list: list[item], set: set[item], dict: dict[str, item]}  # type: ignore[valid-type]
        if self._arity:
            generic[list] = generic[tuple] = tuple[(item,) * self._arity]  # type: ignore[misc]
        return [*(generic.get(kind, kind) for kind in kinds[:3]), *self.checked]

    def _read_name(self, name: str, scope: _Scope, hops: int) -> None:
        nodes = [n for n in ast.walk(scope.function) if isinstance(n, ast.Name) and n.id == name]
        # Once the name is bound afresh for certain, it is another value.
        rebound = [
            statement.end_lineno or 0
            for statement in scope.function.body
            if isinstance(statement, ast.Assign) and any(t in nodes for t in statement.targets)
        ]
        is_parameter = any(getattr(n, "arg", "") == name for n in ast.walk(scope.function.args))
        for node in nodes:
            if not (is_parameter and rebound and node.lineno > rebound[0]):
                self._read(node, scope, hops)

    def _item(self) -> "Usage":
        self._items = self._items or Usage(self._depth + 1)
        return self._items

    def _read(self, node: ast.expr, scope: _Scope, hops: int) -> None:
        is_read = type(getattr(node, "ctx", ast.Load())) is ast.Load
        if node in self._seen or not is_read or self._depth > 2:
            return
        self._seen.add(node)
        match parent := scope.source.parents[node]:
            case ast.Attribute(attr=name):
                self._read_attribute(name, parent, scope)
            case ast.Call(func=callee) if callee is node:
                self.vote(abc.Callable, weight=2)
            case ast.Call():
                self._read_argument(parent, parent.args.index(node), scope, hops)
            case ast.keyword(arg=None):
                self.vote(dict)
            case ast.keyword(arg=str(name)) if isinstance(
                c := scope.source.parents[parent], ast.Call
            ):
                self._read_argument(c, name, scope, hops)
            case ast.Subscript(value=container, slice=key) if container is node:
                self.vote(*((dict,) if _literal_type(key) is str else _SEQUENCES))
                if not isinstance(key, ast.Slice):
                    self._item()._read(parent, scope, hops)
            case ast.Subscript() | ast.Slice():
                self.vote(int, weight=0.4 + isinstance(parent, ast.Slice))
            case ast.For(target=target) | ast.comprehension(target=target) if node is parent.iter:
                self.vote(*_COLLECTIONS)
                self._item()._read_binding(target, scope, hops)
            case ast.Starred():
                self.vote(list, tuple)
            case ast.Assign(targets=[target, *_]) | ast.AnnAssign(target=target):
                self._read_binding(target, scope, hops)
            case ast.BinOp(left, operator, right) | ast.AugAssign(left, operator, right):
                self._read_arithmetic(operator, right if left is node else left, left is node)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
                self.vote(*_NUMBERS)
            case ast.Compare():
                self._read_comparison(parent, node, scope)
            case ast.BoolOp() | ast.IfExp() if node is not getattr(parent, "test", None):
                self._read(parent, scope, hops)
            case ast.If() | ast.IfExp() | ast.UnaryOp():
                self.vote(bool, weight=0.1)

    def _read_attribute(self, name: str, node: ast.Attribute, scope: _Scope) -> None:
        if not name.startswith("__"):
            self._attributes[name] = getattr(scope.source.parents[node], "func", None) is node
            package = str(scope.names.get("__name__")).partition(".")[0]
            classes = [value for value in scope.names.values() if isinstance(value, type)]
            own = [kind for kind in classes if str(kind.__module__).partition(".")[0] == package]
            self.vote(*(k for k in (*_WITH_ATTRIBUTES, *own) if name in attributes_of(k)), weight=2)

    def _read_binding(self, target: ast.expr, scope: _Scope, hops: int) -> None:
        if isinstance(target, ast.Name):
            self._read_name(target.id, scope, hops)
        elif isinstance(target, ast.Tuple):
            self._arity = len(target.elts)
            self.vote(tuple, weight=2)
            self._item()._read_binding(target.elts[0], scope, hops)
        elif isinstance(target, ast.Attribute) and (owner := scope.source.owner(scope.function)):
            for method in (member for member in owner.body if isinstance(member, Function)):
                for node in ast.walk(method):
                    if isinstance(node, ast.Attribute) and node.attr == target.attr:
                        self._read(node, scope._replace(function=method), hops + 1)

    def _read_arithmetic(self, operator: ast.operator, other: ast.expr, is_left: bool) -> None:
        kind = _literal_type(other)
        if isinstance(operator, ast.BitAnd | ast.BitOr | ast.BitXor | ast.LShift | ast.RShift):
            self.vote(int)
        elif kind in _TEXTS and isinstance(operator, ast.Mod):
            pass  # formatting takes anything
        elif kind in (*_TEXTS, list, tuple):
            self.vote(int if isinstance(operator, ast.Mult) else kind)
        elif kind is float:
            self.vote(float, int)
            self.vote(float, weight=0.2)
        elif kind is int or not isinstance(operator, ast.Add | ast.Mod):
            self.vote(*_NUMBERS)
        else:
            self.vote(*_NUMBERS, str, *(list,) * is_left, weight=0.5)

    def _read_comparison(self, comparison: ast.Compare, node: ast.expr, scope: _Scope) -> None:
        operator, last = comparison.ops[0], comparison.comparators[-1]
        other = comparison.left if node is last else last
        if isinstance(operator, ast.In | ast.NotIn):
            if node is last:
                self.vote(*_COLLECTIONS)
                self._item().vote(*filter(None, [_literal_type(other)]))
                return
            other = next(iter(getattr(other, "elts", ())), other)
            table = scope.names.get(last_name(other))
            if type(table) in _COLLECTIONS and table:
                self.vote(type(next(iter(table))))
        if kind := _literal_type(other):
            self.vote(*(_NUMBERS if kind in _NUMBERS else (kind,)))
        elif isinstance(operator, ast.Lt | ast.LtE | ast.Gt | ast.GtE):
            self.vote(*_NUMBERS, weight=0.6)

    def _read_argument(self, call: ast.Call, place: int | str, scope: _Scope, hops: int) -> None:
        name = last_name(call.func)
        if name in ("isinstance", "issubclass") and place == 0 and len(call.args) == 2:
            kinds = getattr(call.args[1], "elts", call.args[1:])
            for kind in (_evaluated(each, scope) for each in kinds):
                for each in kind if type(kind) is tuple else filter(None, [kind]):
                    self.checked.append(each if name == "isinstance" else type[each])
            return
        callee = _evaluated(call.func, scope)
        owner = callee if isinstance(callee, type) else scope.owner
        is_bound = (
            isinstance(callee, type) or last_name(getattr(call.func, "value", call)) == "self"
        )
        callee = callee.__init__ if isinstance(callee, type) else callee  # type: ignore[misc]
        if name in _TAKEN_BY and not _is_beside(callee, scope):
            self.vote(*_TAKEN_BY[name])
        elif inspect.isfunction(callee) or inspect.ismethod(callee):
            parameters = list(inspect.signature(callee).parameters.values())
            parameters = parameters[is_bound and inspect.isfunction(callee) :]
            for index, parameter in enumerate(parameters):
                if place in (index, parameter.name) and parameter.kind != parameter.VAR_POSITIONAL:
                    if parameter.annotation in (*_NUMBERS, *_TEXTS):
                        self.vote(parameter.annotation, weight=2)
                    self.read_parameter(callee, parameter.name, owner, hops + 1)


def _is_beside(function: Any, scope: _Scope) -> bool:
    return getattr(function, "__globals__", None) is scope.names


def _evaluated(node: ast.expr, scope: _Scope) -> Any:
    """What a dotted name stands for, or None."""
    if isinstance(node, ast.Name):
        if node.id in ("self", "cls"):
            return scope.owner
        return scope.names.get(node.id, scope.names.get("__builtins__", {}).get(node.id))
    if isinstance(node, ast.Attribute):
        holder = _evaluated(node.value, scope)
        if isinstance(holder, type) or inspect.ismodule(holder):
            with contextlib.suppress(Exception):
                return getattr(holder, node.attr)
    return None


def _literal_type(node: ast.expr) -> type | None:
    if isinstance(node, ast.UnaryOp):
        return _literal_type(node.operand)
    if isinstance(node, ast.Constant):
        return None if node.value is None or node.value is ... else type(node.value)
    return {ast.List: list, ast.Tuple: tuple, ast.JoinedStr: str}.get(type(node))
