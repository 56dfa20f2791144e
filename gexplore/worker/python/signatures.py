"""From a function's signature to the template of a call, and the shapes of its arguments."""

import ast
import contextlib
import inspect
import types
from collections.abc import Callable
from typing import Any, NamedTuple

from gexplore.inputs import shapes
from gexplore.inputs.shapes import FLOAT, INT, NONE, STR, Shape
from gexplore.worker.python.annotations import (
    ANYTHING,
    Place,
    ShapeReader,
    Unsupported,
    evaluated,
    nearby,
)
from gexplore.worker.python.source import definition, unwrapped
from gexplore.worker.python.usage import Usage

_STARS: dict[Any, str] = {
    inspect.Parameter.VAR_POSITIONAL: "*",
    inspect.Parameter.VAR_KEYWORD: "**",
}
_MISFITS = shapes.union(NONE, STR, INT, FLOAT, shapes.record("list"))
_MAX_EXAMPLES = 12
Extras = Callable[[Any], list[Shape]]  # more ways to come by an argument, given its hint


class Arguments(NamedTuple):
    template: str  # what goes between the brackets
    names: tuple[str, ...]
    shapes: tuple[Shape, ...]


def read_arguments(
    reader: ShapeReader,
    function: Any,
    place: Place,
    skip: int = 0,
    extras: Extras = lambda hint: [],
    by_position: bool = False,
) -> Arguments:
    """Raises Unsupported if a parameter with no default has a type that cannot be built."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        raise Unsupported("arguments with no signature") from None
    if parameters and parameters[0].kind not in _STARS:
        del parameters[:skip]
    body = _body(function)
    place = place._replace(module=getattr(body, "__module__", None) or place.module)
    # An argument can be left out only where nothing after it is passed by position.
    kinds = [parameter.kind for parameter in parameters]
    leading = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.VAR_POSITIONAL)
    positional = max((at + 1 for at, kind in enumerate(kinds) if kind in leading), default=0)
    if by_position or _takes_no_keywords(body):
        positional = sum(kind <= inspect.Parameter.VAR_POSITIONAL for kind in kinds)
    labels, names = [], []
    fields: list[Shape] = []
    for index, parameter in enumerate(parameters):
        has_default, stars = (
            parameter.default is not parameter.empty,
            _STARS.get(parameter.kind, ""),
        )
        if parameter.kind in leading and index >= positional:
            continue
        try:
            examples = _examples(function, body, index, parameter)
            shape = _shape(reader, body, parameter, place, examples, extras)
        except Unsupported as error:
            if not (has_default or stars):
                raise Unsupported(f"a `{error}` for `{parameter.name}`") from None
            positional = min(positional, index)
            continue
        if stars:
            shape = shapes.sequence("tuple", shape) if stars == "*" else shapes.mapping(STR, shape)
            # With no type to go by, even passing none may be wrong.
            is_untyped = parameter.annotation in (parameter.empty, Any, "Any")
            shape = shapes.guess(shape) if is_untyped else shape
        elif has_default and index >= positional:
            shape = shapes.optional(shape)
        label = stars if stars or index < positional else f"{parameter.name}="
        labels.append(f"{label}${len(fields)}")
        names.append(stars + parameter.name)
        fields.append(shape)
    return Arguments(", ".join(labels), tuple(names), tuple(fields))


def _body(function: Any) -> Any:
    """What receives the arguments."""
    if not isinstance(function, type):
        return function
    makers = (vars(base).get(name) for base in function.__mro__ for name in ("__new__", "__init__"))
    return next((m for m in makers if m and inspect.isfunction(unwrapped(m))), function)


def _takes_no_keywords(function: Any) -> bool:
    code = getattr(function, "__code__", None)
    variadic = code and code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    return hasattr(function, "__wrapped__") and variadic == inspect.CO_VARARGS


def _shape(
    reader: ShapeReader,
    function: Any,
    parameter: inspect.Parameter,
    place: Place,
    examples: list[Any],
    extras: Extras,
) -> Shape:
    hint: Any = (
        Any if parameter.annotation is parameter.empty else evaluated(parameter.annotation, place)
    )
    if type(hint).__name__ == "InitVar":
        hint = hint.type
    usage = Usage()
    usage.read_parameter(function, parameter.name, place.owner)
    leaves = tuple(example for example in examples if type(example) in (int, float, str, bytes))
    hint = Any if hint is object else hint
    if hint is not Any:
        declared = shapes.union(reader.shape_of(hint, place), *extras(hint))
        declared = shapes.with_examples(declared, leaves)
        if not (usage.checked or _catches(function)):
            return declared
        # The code is ready for other types, and only those reach its checks.
        checked = reader.union_of([*usage.checked, None], place.inner())
        return shapes.doubted(declared, checked, _MISFITS)
    default = parameter.default
    if default is not parameter.empty and default is not None and type(default) is not object:
        is_function = isinstance(default, types.FunctionType | types.BuiltinFunctionType | type)
        kind: Any = Callable if is_function else type(default)
        is_record = kind is tuple and 1 < len(default) <= 4
        if is_record:
            kind = types.GenericAlias(tuple, tuple(map(type, default)))
        usage.vote(kind, weight=12 if is_record else 3)
    usage.vote(
        *dict.fromkeys(type(example) for example in examples if example is not None), weight=2
    )
    hints = [] if parameter.kind in _STARS else usage.hints()
    found = list(extras(Any))
    for each in hints[:8]:
        with contextlib.suppress(Unsupported):
            found.append(reader.shape_of(each, place.inner()))
    if not hints:
        found += [INT, STR]
    if not found:
        raise Unsupported(getattr(hints[0], "__name__", str(hints[0])))
    likely = shapes.union(*found, *[NONE] * (default is None))
    return shapes.guess(shapes.with_examples(likely, leaves), ANYTHING, *nearby(place.module))


def _catches(function: Any) -> bool:
    found = definition(function)
    handlers = (n for n in ast.walk(found[1]) if isinstance(n, ast.ExceptHandler)) if found else ()
    return any("TypeError" in ast.dump(handler.type) for handler in handlers if handler.type)


def _examples(function: Any, body: Any, index: int, parameter: inspect.Parameter) -> list[Any]:
    """The literals that the docstrings' examples, and the module itself, pass for the parameter."""
    found, examples = definition(body), []
    for call in found[0].calls.get(getattr(function, "__name__", ""), ()) if found else ():
        given = [keyword.value for keyword in call.keywords if keyword.arg == parameter.name]
        if parameter.kind <= parameter.VAR_POSITIONAL:
            given += call.args[index : index + 1]
        for node in given:
            with contextlib.suppress(TypeError, ValueError):
                examples.append(ast.literal_eval(node))
    return examples[:_MAX_EXAMPLES]
