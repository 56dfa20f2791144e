"""Call an entry point on an input, and run the bodies that a call alone does not."""

import inspect
from collections.abc import Callable
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any

from gexplore.inputs.entry import Entry
from gexplore.inputs.expressions import build, function_of
from gexplore.inputs.values import Input
from gexplore.worker.python.source import unwrapped

Caller = Callable[[Input], Any]
ITERATED = "list(`itertools:islice`($0, 256))"
CONSUMERS: dict[type, str] = {
    GeneratorType: ITERATED,
    CoroutineType: "`asyncio:run`($0)",
    AsyncGeneratorType: """\
async def consume(items):
    for _ in range(256):
        if await anext(items, items) is items:
            break
`asyncio:run`(consume($0))""",
}
ENTERED = "with $0:\n    pass"
ENTERED_ASYNCHRONOUSLY = """\
async def enter(manager):
    async with manager:
        pass
`asyncio:run`(enter($0))"""


def consumed(call: str, function: Any) -> str:
    """The template of a call, inside whatever it takes to run the function's body."""
    inner, wrapper = unwrapped(function), getattr(function, "__code__", None)
    if wrapper and wrapper.co_filename.endswith("contextlib.py"):
        if inspect.isgeneratorfunction(inner):
            return ENTERED.replace("$0", call)
        if inspect.isasyncgenfunction(inner):
            return ENTERED_ASYNCHRONOUSLY.replace("$0", call)
    for is_kind, kind in (
        (inspect.isgeneratorfunction, GeneratorType),
        (inspect.iscoroutinefunction, CoroutineType),
        (inspect.isasyncgenfunction, AsyncGeneratorType),
    ):
        if is_kind(function):
            return CONSUMERS[kind].replace("$0", call)
    return call


def finish(result: Any) -> Any:
    """For a function that turns out to return a generator or a coroutine."""
    consumer = CONSUMERS.get(type(result))
    return result if consumer is None else build((consumer.replace("$0", "$s"),), result)


def caller(entry: Entry, results: list[Any]) -> Caller:
    """For a method, `results` is left with one item for each statement that was completed."""
    template = entry.template
    if entry.takes_bytes:
        direct: Caller = function_of(template, "input", ["input[1]"])
        return direct
    if not entry.is_method:
        return lambda input: build((template, *input[1:]))

    def call(input: Input) -> Any:
        results.clear()
        results.append(subject := build(input[1]))
        for earlier in input[2][1:]:
            results.append(build(earlier, subject))
        return build((template, *input[3:]), subject)

    return call
