"""An entry point: something to call, and the shape of its inputs."""

from typing import Any, NamedTuple

from gexplore.inputs.shapes import BYTES, Shape
from gexplore.inputs.values import OMITTED, Input, render


class Entry(NamedTuple):
    shape: Shape  # a record whose tag is "module:function", with a field for each parameter
    parameters: tuple[str, ...]  # the names; "*args" and "**kwargs" keep their stars
    positional: int  # how many leading parameters must be passed by position
    guessed: bool  # some parameter's type is only a guess
    harness: bool

    @property
    def name(self) -> str:
        return self.shape.tag

    @property
    def function(self) -> str:
        return self.name.rpartition(":")[2]

    @property
    def takes_bytes(self) -> bool:
        return self.shape.parts == (BYTES,)

    def render(self, input: Input) -> str:
        """The call as source that can be pasted."""
        arguments = []
        for index, (name, value) in enumerate(zip(self.parameters, input[1:], strict=True)):
            stars = name[: name.count("*")]
            if value is OMITTED or (stars and len(value) == 1):
                continue
            label = stars if stars or index < self.positional else f"{name}="
            arguments.append(label + render(value))
        return f"{self.function}({', '.join(arguments)})"

    def to_plain(self) -> tuple[Any, ...]:
        return (self.shape.to_plain(), *self[1:])

    @staticmethod
    def from_plain(plain: tuple[Any, ...]) -> "Entry":
        return Entry(Shape.from_plain(plain[0]), *plain[1:])
