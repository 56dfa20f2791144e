"""From a parameter's annotation, or failing that its default, to the shape of its values."""

import collections.abc as abc
import types
import typing
from typing import Any

from gexplore.inputs import shapes
from gexplore.inputs.shapes import BOOL, BYTES, FLOAT, INT, NONE, STR, Shape

_MAX_DEPTH = 4  # at which a recursive alias is cut off
_LEAVES: dict[Any, Shape] = {
    int: INT,
    float: FLOAT,
    str: STR,
    bytes: BYTES,
    bool: BOOL,
    types.NoneType: NONE,
    bytearray: shapes.record("bytearray", BYTES),
}
_SEQUENCES: dict[Any, str] = {
    **dict.fromkeys((list, abc.Sequence, abc.MutableSequence, abc.Iterable), "list"),
    **dict.fromkeys((abc.Collection, abc.Container, abc.Reversible, abc.Sized), "list"),
    **dict.fromkeys((set, abc.Set, abc.MutableSet), "set"),
    frozenset: "frozenset",
}
_MAPPINGS = (dict, abc.Mapping, abc.MutableMapping)
_SCALAR = shapes.union(INT, STR)
_ANYTHING = shapes.union(
    *(INT, STR, FLOAT, BYTES, BOOL, NONE),
    shapes.sequence("list", _SCALAR),
    shapes.mapping(STR, _SCALAR),
)


class Unsupported(Exception):
    """No value of the type can be built. The message is the type."""


class ShapeReader:
    """Reads the parameters of one function, and notes whether it had to guess."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.guessed = False
        self._namespace = namespace

    def guess(self, example: Any = None) -> Shape:
        """For a parameter with no annotation: a value like its default, or else anything."""
        self.guessed = True
        try:
            return _ANYTHING if example is None else self.shape_of(type(example))
        except Unsupported:
            return _ANYTHING

    def shape_of(self, hint: Any, depth: int = 0, hashable: bool = False) -> Shape:
        if isinstance(hint, str | typing.ForwardRef):
            try:
                source = hint if isinstance(hint, str) else hint.__forward_arg__
                hint = eval(source, dict(self._namespace))
            except Exception:  # a name that only a type checker sees costs the hint, no more
                hint = Any
            if isinstance(hint, str):
                return self.shape_of(hint, depth + 1, hashable) if depth < _MAX_DEPTH else NONE
        hint = types.NoneType if hint is None else hint
        origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if origin is Any or origin is object or isinstance(hint, typing.TypeVar):
            self.guessed = True
            return _SCALAR if depth else _ANYTHING
        if origin is typing.Annotated or (origin is typing.Final and arguments):
            return self.shape_of(arguments[0], depth, hashable)
        if isinstance(hint, typing.NewType):
            return self.shape_of(hint.__supertype__, depth, hashable)
        if type(hint).__name__ == "TypeAliasType" and depth <= _MAX_DEPTH:
            return self.shape_of(hint.__value__, depth, hashable)
        if origin is typing.Literal and all(type(value) in _LEAVES for value in arguments):
            return shapes.choice(*arguments)
        if origin is typing.Union or origin is types.UnionType:
            return self._union(hint, arguments, depth, hashable)
        if (
            isinstance(origin, type)
            and origin in _LEAVES
            and not (hashable and origin is bytearray)
        ):
            return _LEAVES[origin]
        if isinstance(origin, type) and depth < _MAX_DEPTH:
            return self._container(hint, origin, arguments, depth + 1, hashable)
        raise Unsupported(_name(hint))

    def _union(self, hint: Any, members: tuple[Any, ...], depth: int, hashable: bool) -> Shape:
        found = []
        for member in members:
            try:
                found.append(self.shape_of(member, depth, hashable))
            except Unsupported:
                continue
        if not found:
            raise Unsupported(_name(hint))
        return shapes.union(*sorted(found, key=lambda shape: shape != NONE))

    def _container(
        self, hint: Any, origin: type, arguments: tuple[Any, ...], depth: int, hashable: bool
    ) -> Shape:
        first, second = [*arguments, Any, Any][:2]
        if origin is tuple:
            if second is ... or hint is tuple or hint is typing.Tuple:  # noqa: UP006
                return shapes.sequence("tuple", self.shape_of(first, depth, hashable))
            return shapes.record("tuple", *(self.shape_of(a, depth, hashable) for a in arguments))
        if origin in _SEQUENCES and (not hashable or origin is frozenset):
            tag = _SEQUENCES[origin]
            return shapes.sequence(tag, self.shape_of(first, depth, hashable=tag != "list"))
        if origin in _MAPPINGS and not hashable:
            return shapes.mapping(self.shape_of(first, depth, True), self.shape_of(second, depth))
        raise Unsupported(_name(hint))


def _name(hint: Any) -> str:
    return str(hint.__qualname__ if isinstance(hint, type) else hint)
