"""From a type hint to the shape of its values."""

import collections
import collections.abc as abc
import contextlib
import enum
import sys
import types
import typing
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

from gexplore.inputs import expressions, shapes
from gexplore.inputs.shapes import BOOL, BYTES, FLOAT, INT, NONE, STR, Shape, record
from gexplore.worker.python.library_types import library_shape
from gexplore.worker.python.source import has_stand_ins, module_namespace, typing_namespace
from gexplore.worker.python.usage import Duck

MAX_DEPTH = 5  # of nesting, at which a recursive type is cut off
_SEQUENCES: dict[Any, str] = {
    **dict.fromkeys((list, abc.Sequence, abc.MutableSequence, abc.Iterable), "list"),
    **dict.fromkeys((abc.Collection, abc.Container, abc.Reversible, abc.Sized), "list"),
    **dict.fromkeys((set, abc.Set, abc.MutableSet), "set"),
    frozenset: "frozenset",
}
_FROM_LISTS = {
    abc.Iterator: "iter($0)",
    abc.Generator: "(item for item in $0)",
    collections.deque: "`collections:deque`($0)",
    collections.Counter: "`collections:Counter`($0)",
}
_FROM_DICTS = {
    collections.OrderedDict: "`collections:OrderedDict`($0)",
    collections.defaultdict: "`collections:defaultdict`(None, $0)",
}
# Either way the result is made at once, in the source as in the call.
_RETURNS_LEAF = "lambda *args, result=$0, **kwargs: result"
_RETURNS_OBJECT = "`functools:partial`(lambda result, /, *args, **kwargs: result, $0)"
_WRAPPERS = (typing.Annotated, typing.Final, typing.ClassVar, typing.Required, typing.NotRequired)
_LITERALS = (int, str, bytes, bool, types.NoneType)
_SCALAR = shapes.union(INT, STR)
ANYTHING = shapes.union(
    *(INT, STR, FLOAT, BYTES, BOOL, NONE),
    shapes.sequence("list", _SCALAR),
    shapes.mapping(STR, _SCALAR),
)


class Unsupported(Exception):
    """No value of the type can be built. The message is the type."""


class Place(NamedTuple):
    """Where a hint stands."""

    module: str
    owner: type | None = None  # what `Self` means
    depth: int = 0
    bound: tuple[tuple[Any, Any], ...] = ()  # the values of a generic class's type variables

    def inner(self) -> "Place":
        return self._replace(depth=self.depth + 1)


def name_of(value: Any) -> str:
    """A reference to a class or function. Raises Unsupported if it cannot be imported by name."""
    with contextlib.suppress(Exception):
        if expressions.resolve(value.__module__, value.__qualname__) == value:
            return expressions.reference(value.__module__, value.__qualname__)
    raise Unsupported(_name(value))


def evaluated(hint: Any, place: Place) -> Any:
    """A name that cannot be resolved costs the hint, and no more."""
    for _ in range(MAX_DEPTH):
        if isinstance(hint, str | typing.ForwardRef):
            source = hint if isinstance(hint, str) else hint.__forward_arg__
            own = {place.owner.__name__: place.owner} if place.owner else {}
            hint = _looked_up(source, place.module, own)
    return place.owner if hint is typing.Self else hint


def _looked_up(source: str, module: str, own: dict[str, type]) -> Any:
    namespaces = (module_namespace, typing_namespace)  # the second may import a great deal
    for names_of in namespaces[:: -1 if has_stand_ins(module) else 1]:
        with contextlib.suppress(Exception):
            return eval(source, names_of(module), own)
    return Any


@cache
def nearby(module: str) -> tuple[Shape, ...]:
    """The library types that a module imports, which is a sign that it may be handed them."""
    kinds = (value for value in module_namespace(module).values() if isinstance(value, type))
    return tuple(filter(None, map(library_shape, kinds)))


def any_of(makers: Iterable[Callable[[], Shape]], name: str) -> Shape:
    """The union of those that can be made."""
    found = []
    for make in makers:
        with contextlib.suppress(Unsupported):
            found.append(make())
    if not found:
        raise Unsupported(name)
    return shapes.union(*sorted(found, key=lambda shape: shape != NONE))


class ShapeReader:
    def __init__(
        self, instances: Callable[[type, Place], Shape], factories: Iterable[type]
    ) -> None:
        self._instances, self._factories = instances, factories

    def union_of(self, hints: Iterable[Any], place: Place, name: str = "") -> Shape:
        return any_of((lambda hint=hint: self.shape_of(hint, place) for hint in hints), name)

    def shape_of(self, hint: Any, place: Place) -> Shape:
        hint = evaluated(hint, place)
        hint = types.NoneType if hint is None else hint
        origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if isinstance(hint, typing.TypeVar):
            given = dict(place.bound).get(hint, hint.__bound__ or Any)
            return self.union_of(
                hint.__constraints__ or [given], place._replace(bound=()), str(hint)
            )
        if origin is Any or origin is object:
            return shapes.guess(
                _SCALAR if place.depth else ANYTHING, NONE, FLOAT, *nearby(place.module)
            )
        if any(origin is wrapper for wrapper in _WRAPPERS) and arguments:
            return self.shape_of(arguments[0], place)
        if isinstance(hint, typing.NewType):
            return self.shape_of(hint.__supertype__, place)
        if type(origin).__name__ == "TypeAliasType" and place.depth < MAX_DEPTH:
            return self.shape_of(origin.__value__, place.inner())
        if origin is typing.Literal:
            return shapes.union(*map(constant, arguments))
        if origin is typing.Union or origin is types.UnionType:
            return self.union_of(arguments, place, _name(hint))
        if isinstance(hint, Duck):
            fields = {name: abc.Callable if called else Any for name, called in hint.attributes}
            return self.namespace(fields, place)
        if not isinstance(origin, type):
            raise Unsupported(_name(hint))
        if origin in self._factories:
            return self._instances(origin, place)
        if origin is typing.IO and arguments in ((str,), (bytes,)):
            origin = typing.TextIO if arguments[0] is str else typing.BinaryIO
        if shape := library_shape(origin):
            return shape
        if issubclass(origin, enum.Enum) and len(origin):
            return shapes.union(*map(constant, list(origin)[:64]))
        if place.depth >= MAX_DEPTH:
            raise Unsupported(_name(hint))
        return self._compound(hint, origin, arguments, place)

    def namespace(self, fields: dict[str, Any], place: Place) -> Shape:
        """An object that has these attributes, and nothing else."""
        keywords = ", ".join(f"{name}=${index}" for index, name in enumerate(fields))
        values = (self.shape_of(hint, place.inner()) for hint in fields.values())
        return record(f"`types:SimpleNamespace`({keywords})", *values)

    def _compound(self, hint: Any, origin: type, arguments: tuple[Any, ...], place: Place) -> Shape:
        first, second = [*arguments, Any, Any][:2]
        inner = place.inner()
        if origin is tuple:
            if second is ... or hint is tuple or hint is typing.Tuple:  # noqa: UP006
                return self._sequence("tuple", first, inner)
            return record("tuple", *(self.shape_of(argument, inner) for argument in arguments))
        if origin in _SEQUENCES:
            return self._sequence(_SEQUENCES[origin], first, inner)
        if origin in _FROM_LISTS:
            return record(_FROM_LISTS[origin], self._sequence("list", first, inner))
        if origin in (dict, abc.Mapping, abc.MutableMapping, *_FROM_DICTS):
            keys = shapes.guess(STR, INT) if first is Any else self.shape_of(first, inner)
            table = shapes.mapping(keys, self.shape_of(second, inner))
            return record(_FROM_DICTS[origin], table) if origin in _FROM_DICTS else table
        if origin is abc.Callable:  # type: ignore[comparison-overlap]
            result = self.shape_of(second, inner)
            parts = result.parts if result.kind == "union" else (result,)
            is_leaf = all(part.kind not in ("record", "sequence") for part in parts)
            returned = record(_RETURNS_LEAF if is_leaf else _RETURNS_OBJECT, result)
            identity = record("lambda value, *args, **kwargs: value")
            return shapes.guess(shapes.union(identity, returned)) if second is Any else returned
        if origin is type:
            kind = evaluated(first, place)
            kind = getattr(kind, "__bound__", kind)
            kinds = (int, str, ValueError) if kind in (Any, None, object) else (kind,)
            return shapes.union(*(record(name_of(each)) for each in kinds))
        if issubclass(origin, dict) and hasattr(origin, "__required_keys__"):
            return self._typed_dict(origin, inner._replace(module=origin.__module__))
        variables = getattr(origin, "__parameters__", ())
        given = (evaluated(argument, place) for argument in arguments)
        bound = tuple(zip(variables, given, strict=False)) if type(variables) is tuple else ()
        return self._instances(origin, place._replace(bound=bound))

    def _sequence(self, tag: str, item: Any, place: Place) -> Shape:
        try:
            return shapes.sequence(tag, self.shape_of(item, place))
        except Unsupported:
            if place.depth < 2:
                raise
            return record(tag)  # where a recursive type ends

    def _typed_dict(self, kind: Any, place: Place) -> Shape:
        entries, fields = [], []
        for index, (name, hint) in enumerate(kind.__annotations__.items()):
            shape, is_plain = self.shape_of(hint, place), expressions.is_name(name)
            is_marked = typing.get_origin(evaluated(hint, place)) is typing.NotRequired
            is_optional = is_plain and (is_marked or name not in kind.__required_keys__)
            fields.append(shapes.optional(shape) if is_optional else shape)
            entries.append(f"{name}=${index}" if is_plain else f"**{{{_quoted(name)}: ${index}}}")
        return record(f"dict({', '.join(entries)})", *fields)


def constant(value: Any) -> Shape:
    if isinstance(value, enum.Enum):
        holder = name_of(type(value))
        return record(
            f"{holder}.{value.name}"
            if expressions.is_name(value.name)
            else f"{holder}[{_quoted(value.name)}]"
        )
    if type(value) not in _LITERALS:
        raise Unsupported(repr(value))
    return shapes.choice(value)


def is_standard_type(kind: type) -> bool:
    return str(kind.__module__).partition(".")[0] in sys.stdlib_module_names


def _quoted(text: str) -> str:
    """A literal in which nothing has a meaning to a template."""
    return repr(text).replace("$", r"\x24").replace("`", r"\x60")


def _name(hint: Any) -> str:
    return str(hint.__qualname__ if isinstance(hint, type) else hint)
