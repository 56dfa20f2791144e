"""Find a module's entry points, and call them with inputs."""

import contextlib
import inspect
from collections.abc import Callable, Iterator
from itertools import islice
from types import AsyncGeneratorType, CoroutineType, GeneratorType, ModuleType
from typing import Any

from gexplore.inputs import shapes
from gexplore.inputs.entry import Entry
from gexplore.inputs.values import OMITTED, Input, build
from gexplore.worker.python.annotations import ShapeReader, Unsupported

MAX_YIELDS = 256
Caller = Callable[[Input], Any]


def public_functions(module: ModuleType) -> Iterator[tuple[str, Any]]:
    """Those that the module defines under a public name, and those in its `__all__`."""
    exported = getattr(module, "__all__", ())
    package = module.__name__.partition(".")[0]
    for name, value in list(vars(module).items()):
        if name.startswith("_") or isinstance(value, type) or not callable(value):
            continue
        inner = inspect.getattr_static(value, "__wrapped__", value)
        if inspect.isfunction(inner) or inspect.isfunction(value):
            home = getattr(value, "__module__", None) or ""
            is_own = home == module.__name__ or (
                hasattr(module, "__path__") and home.startswith(f"{module.__name__}.")
            )
            if is_own or (name in exported and home.partition(".")[0] == package):
                yield name, value


def harness_entry(name: str, function: Any) -> Entry:
    """A harness takes bytes, unless its annotations ask for something else."""
    entry = None
    with contextlib.suppress(Unsupported, ValueError):
        entry = function_entry(name, function)
    if entry and not entry.guessed and entry.parameters:
        return entry._replace(harness=True)
    return bytes_harness(name)


def bytes_harness(name: str) -> Entry:
    return Entry(shapes.record(name, shapes.BYTES), ("data",), 1, guessed=False, harness=True)


def function_entry(name: str, function: Any) -> Entry:
    """Raises Unsupported if a parameter with no default has a type that cannot be built."""
    parameters = inspect.signature(function).parameters.values()
    reader = ShapeReader(getattr(inspect.unwrap(function), "__globals__", {}))
    # An argument can be left out only where nothing after it is passed by position.
    positional = max(
        (
            i + 1
            for i, p in enumerate(parameters)
            if p.kind in (p.POSITIONAL_ONLY, p.VAR_POSITIONAL)
        ),
        default=0,
    )
    names, fields = [], []
    for index, parameter in enumerate(parameters):
        has_default = parameter.default is not parameter.empty
        is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        try:
            if parameter.annotation is parameter.empty:
                shape = reader.guess(parameter.default if has_default else None)
            else:
                shape = reader.shape_of(parameter.annotation)
        except Unsupported as error:
            if not (has_default or is_variadic):
                raise Unsupported(f"cannot build {error} for `{parameter.name}`") from None
            positional = min(positional, index)
            continue
        if (
            parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL)
            and index >= positional
        ):
            continue
        if parameter.kind == parameter.VAR_POSITIONAL:
            shape = shapes.sequence("tuple", shape)
        elif parameter.kind == parameter.VAR_KEYWORD:
            shape = shapes.mapping(shapes.STR, shape)
        elif has_default and index >= positional:
            shape = shapes.union(shapes.choice(OMITTED), shape)
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")  # type: ignore[call-overload]
        names.append(stars + parameter.name)
        fields.append(shape)
    return Entry(shapes.record(name, *fields), tuple(names), positional, reader.guessed, False)


def caller(entry: Entry, function: Any) -> Caller:
    """Calls the function just as `Entry.render` writes the call."""
    if entry.takes_bytes and (
        entry.positional or _takes_by_position(function, entry.parameters[0])
    ):
        return lambda input: function(input[1])

    def call(input: Input) -> Any:
        arguments: list[Any] = []
        keywords: dict[str, Any] = {}
        for index, name in enumerate(entry.parameters):
            value = input[index + 1]
            if value is OMITTED:
                continue
            if name.startswith("**"):
                keywords |= {k: v for k, v in build(value).items() if k not in entry.parameters}
            elif name.startswith("*"):
                arguments += build(value)
            elif index < entry.positional:
                arguments.append(build(value))
            else:
                keywords[name] = build(value)
        return function(*arguments, **keywords)

    return call


def _takes_by_position(function: Any, name: str) -> bool:
    first = next(iter(inspect.signature(function).parameters.values()))
    return first.name == name and first.kind == first.POSITIONAL_OR_KEYWORD


def finish(result: Any) -> None:
    """Run the body of a generator or coroutine, which a call alone does not."""
    kind = type(result)
    if kind is GeneratorType:
        for _ in islice(result, MAX_YIELDS):
            pass
        result.close()
    elif kind is CoroutineType or kind is AsyncGeneratorType:
        import asyncio  # slow to import, and most targets have no use for it

        asyncio.run(result if kind is CoroutineType else _drain(result))


async def _drain(generator: Any) -> None:
    for _ in range(MAX_YIELDS):
        if await anext(generator, generator) is generator:
            break
