"""Every way to come by an instance of a class: constructors, factories and subclasses."""

import ast
import collections.abc as abc
import inspect
import re
import typing
from abc import ABC
from collections.abc import Callable, Container, Iterator
from functools import partial
from typing import Any

from gexplore.inputs import shapes
from gexplore.inputs.shapes import STR, Shape, record
from gexplore.worker.python.annotations import (
    Place,
    ShapeReader,
    Unsupported,
    any_of,
    evaluated,
    is_standard_type,
    name_of,
)
from gexplore.worker.python.signatures import read_arguments
from gexplore.worker.python.source import definition, last_name, module_namespace

_MAX_OF_A_KIND = 4  # of factories, and of subclasses
_BASES = (int, float, str, bytes, list, tuple, dict, set, frozenset)


class Objects:
    def __init__(self, factories: dict[type, Any], measured: Container[str]) -> None:
        """`factories` are the user's. A type that has one is made in no other way."""
        self.reader = ShapeReader(self.instances, factories)
        self._factories, self._measured = factories, measured
        self._known: dict[tuple[Any, ...], Shape | None] = {}

    def instances(self, kind: type, place: Place) -> Shape:
        key = (kind, place.depth, repr(place.bound))
        if key not in self._known:
            self._known[key] = None
            inside = place.inner()._replace(module=kind.__module__, owner=kind)
            self._known[key] = any_of(self._makers(kind, inside), kind.__qualname__)
        if (shape := self._known[key]) is None:
            raise Unsupported(kind.__qualname__)
        return shape

    def _call(self, function: Any, place: Place, callee: str = "") -> Shape:
        callee = callee or name_of(function)
        arguments = read_arguments(self.reader, function, place)
        return record(f"{callee}({arguments.template})", *arguments.shapes)

    def _makers(self, kind: type, place: Place) -> Iterator[Callable[[], Shape]]:
        if kind in self._factories:
            yield partial(self._call, self._factories[kind], place)
            return
        namespace = module_namespace(kind.__module__)
        if is_standard_type(kind) and namespace.get("__file__") not in self._measured:
            if issubclass(kind, Exception):
                yield lambda: record(f"{name_of(kind)}($0)", STR)
            return
        subclasses: list[type] = type.__subclasses__(kind)
        is_private_base = kind.__name__.startswith("_") and subclasses
        if vars(kind).get("_is_protocol"):
            yield lambda: shapes.guess(self._stand_in(kind, place))
        elif inspect.isabstract(kind) or is_private_base:
            pass
        elif _is_meant_as_base(kind):  # it may count on a subclass's attributes
            yield lambda: shapes.guess(self._constructed(kind, place))
        else:
            yield partial(self._constructed, kind, place)
        for subclass in subclasses[:_MAX_OF_A_KIND]:
            yield partial(self.instances, subclass, place._replace(depth=place.depth - 1, bound=()))
        if place.depth > 2:
            return
        members = [(name, getattr(kind, name)) for name in _class_level_names(kind)]
        for name, method in [m for m in members if _returns(m[1], kind, place)][:_MAX_OF_A_KIND]:
            yield lambda name=name, method=method: self._call(
                method, place, f"{name_of(kind)}.{name}"
            )  # type: ignore[misc]
        public = {name: value for name, value in namespace.items() if not name.startswith("_")}
        functions = [
            f for f in public.values() if inspect.isfunction(f) and _returns(f, kind, place)
        ]
        yield from (partial(self._call, function, place) for function in functions[:_MAX_OF_A_KIND])

    def _constructed(self, kind: type, place: Place) -> Shape:
        makers = (kind.__new__, kind.__init__)  # type: ignore[misc]
        if any(map(inspect.isfunction, makers)):
            return self._call(kind, place)
        if issubclass(kind, BaseException):
            return record(f"{name_of(kind)}($0)", STR)
        base = next((base for base in _BASES if issubclass(kind, base)), None)
        if base is None:
            return record(f"{name_of(kind)}()")
        return record(f"{name_of(kind)}($0)", self.reader.shape_of(base, place))

    def _stand_in(self, protocol: type, place: Place) -> Shape:
        fields = dict(getattr(protocol, "__annotations__", {}))
        for name, member in vars(protocol).items():
            function = member.fget if isinstance(member, property) else member
            if inspect.isfunction(function) and (name == "__call__" or not name.startswith("_")):
                returned = evaluated(function.__annotations__.get("return", Any), place)
                fields[name] = returned if member is not function else abc.Callable[..., returned]
        if "__call__" in fields:
            return self.reader.shape_of(fields["__call__"], place)
        if not fields:  # it asks only for operators, as "comparable" does
            return self.reader.shape_of(Any, place)
        return self.reader.namespace(fields, place)


def _is_meant_as_base(kind: type) -> bool:
    is_described_so = re.match(r"(?i)\s*(an? |the )?(abstract|mixin)\b", str(kind.__doc__))
    is_declared_so = ABC in kind.__bases__ or is_described_so
    is_named_so = re.search("Abstract|Base|Interface|Mixin", kind.__name__)
    return bool(is_named_so or (is_declared_so and type.__subclasses__(kind)))


def _class_level_names(kind: type) -> list[str]:
    return [
        name
        for name, member in vars(kind).items()
        if isinstance(member, classmethod | staticmethod) and not name.startswith("_")
    ]


def _returns(function: Any, kind: type, place: Place) -> bool:
    hint = getattr(function, "__annotations__", {}).get("return")
    if hint is not None:
        hint = evaluated(hint, place._replace(module=function.__module__))
        return (typing.get_origin(hint) or hint) is kind and not inspect.iscoroutinefunction(
            function
        )
    found = definition(function)
    returned = [n.value for n in ast.walk(found[1]) if isinstance(n, ast.Return)] if found else []
    made = [last_name(value.func) if isinstance(value, ast.Call) else "" for value in returned]
    return bool(made) and all(name in ("cls", kind.__name__) for name in made)
