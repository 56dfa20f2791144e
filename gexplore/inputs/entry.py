"""An entry point: something to call, and the shape of its inputs."""

import builtins
import keyword
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from random import Random
from typing import Any, NamedTuple

from gexplore.inputs.expressions import Namer, is_expression, render
from gexplore.inputs.shapes import BYTES, Shape
from gexplore.inputs.values import Input, Value

METHOD_FIELDS = ("self", "(before)")  # an object to make, and the calls on it that come first


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", "_", name).lower()


class Entry(NamedTuple):
    shape: Shape  # a record whose tag is "module:function", with a field for each parameter
    parameters: tuple[str, ...]  # the names; "*args" and "**kwargs" keep their stars
    template: str  # of the call; a method's does not count METHOD_FIELDS among its children
    harness: bool = False
    is_offered: bool = True  # to users; if not, it is public only by its name

    @property
    def name(self) -> str:
        return self.shape.tag

    @property
    def function(self) -> str:
        return self.name.rpartition(":")[2]

    @property
    def is_method(self) -> bool:
        return self.parameters[:2] == METHOD_FIELDS

    @property
    def takes_bytes(self) -> bool:
        return self.shape.parts == (BYTES,)

    @property
    def subject(self) -> str:
        """A name for the object whose methods are called."""
        owner = self.function.rpartition(".")[0].rpartition(".")[2]
        name = snake_case(owner)
        reserved = (*vars(builtins), *keyword.kwlist, *sys.stdlib_module_names, "pytest", owner)
        return "subject" if name in reserved or name == "result" else name

    def ordinary(self, rng: Random) -> Input:
        input: Input = self.shape.ordinary(rng)
        return (*input[:2], input[2][:1], *input[3:]) if self.is_method else input

    def object_in(self, input: Input) -> Value:
        """What a method is called on; for anything else, the whole call as a value."""
        return input[1] if self.is_method else (self.template, *input[1:])

    def statements(self, input: Input, namer: Namer) -> list[str]:
        """One for each thing that the call does, in order."""
        if not self.is_method:
            return [render((self.template, *input[1:]), "", namer)]
        _, maker, (_, *before), *arguments = input
        calls = [
            render(call, self.subject, namer) for call in (*before, (self.template, *arguments))
        ]
        return [f"{self.subject} = {render(maker, '', namer)}", *calls]

    def render(self, input: Input) -> str:
        """The call as source that can be pasted."""
        home = re.split("[.:]", self.name)[0]

        def namer(module: str, name: str) -> str:
            return name if module.partition(".")[0] in (home, "builtins") else f"{module}.{name}"

        made, *calls = statements = self.statements(input, namer)
        is_simple = len(calls) == 1 and is_expression(calls[0]) and "$s" not in repr(input)
        if is_simple and self.template.startswith("$s."):
            return made.partition(" = ")[2] + calls[0].removeprefix(self.subject)
        return "\n".join(statements)

    def to_plain(self) -> tuple[Any, ...]:
        return (self.shape.to_plain(), *self[1:])


def beginnings(input: Input, entries: Mapping[str, Entry]) -> Iterator[Input]:
    """A method's input cut short after each statement, as an input of that statement's entry."""
    if not entries[input[0]].is_method:
        return
    _, maker, (tag, *before), *_ = input
    cuts = [(maker[0], maker[1:])]
    cuts += [(call[0], (maker, (tag, *before[:at]), *call[1:])) for at, call in enumerate(before)]
    for template, fields in cuts:
        for entry in entries.values():
            if entry.template == template and entry.shape.holds(shorter := (entry.name, *fields)):
                yield shorter


def entries_from_plain(plains: Iterable[tuple[Any, ...]]) -> list[Entry]:
    shapes: dict[int, Shape] = {}
    return [Entry(Shape.from_plain(plain[0], shapes), *plain[1:]) for plain in plains]
