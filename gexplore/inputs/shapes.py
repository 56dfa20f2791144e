"""Shapes say which values a place in an input may hold, so that every edit stays well typed."""

from collections.abc import Iterator
from enum import IntEnum
from random import Random
from typing import Any, NamedTuple

from gexplore.inputs.values import (
    MAX_INT_BITS,
    OMITTED,
    Edit,
    Path,
    Value,
    as_text,
    length,
    node_at,
)

SCALAR_TYPES: dict[str, type] = {"int": int, "float": float, "str": str, "bytes": bytes}
MAX_ITEMS = 512  # in a container that one edit resizes
_LETTERS = "abcdefghijklmnopqrstuvwxyz"


_EXAMPLES = "examples"


class Doubt(IntEnum):
    """How sure it is that a value has the type that its code was written for."""

    NONE = 0
    GUESSED = 1
    MISFIT = 2  # it probably has not, and is tried for the sake of the code's type checks


class Shape(NamedTuple):
    """`kind` is a key of SCALAR_TYPES, or one of:

    - "choice": one of the leaves in `parts`;
    - "union": a value of one of the shapes in `parts`, whose `doubts` rise from first to last;
    - "sequence": a `tag` node with any number of children, each of shape `parts[0]`;
    - "record": a `tag` node with one child for each shape in `parts`.
    """

    kind: str
    parts: tuple[Any, ...] = ()
    tag: str = ""
    doubts: tuple[int, ...] = ()

    def __hash__(self) -> int:
        """Shallow, because a class's shape shares its parts and is vast when written out."""
        return hash((self.kind, self.tag, len(self.parts)))

    def doubt(self, value: Value) -> Doubt:
        """The greatest, anywhere in the value."""
        if self.kind == "union":
            index = self.parts.index(part := self.narrow(value))
            return Doubt(max(self.doubts[index], part.doubt(value)))
        if type(value) is not tuple:
            return Doubt.NONE
        parts = self.parts * length(value) if self.kind == "sequence" else self.parts
        return max(map(Shape.doubt, parts, value[1:]), default=Doubt.NONE)

    @property
    def likely(self) -> tuple["Shape", ...]:
        """A union's alternatives, less the misfits."""
        return self.parts[: len(self.parts) - self.doubts.count(Doubt.MISFIT)]

    def holds(self, value: Value) -> bool:
        """Whether the value is of this shape, all the way down."""
        if self.kind == "union":
            return any(part.holds(value) for part in self.parts)
        if self.kind == "choice":
            return any(type(value) is type(part) and value == part for part in self.parts)
        if self.kind in SCALAR_TYPES:
            return type(value) is SCALAR_TYPES[self.kind]
        if type(value) is not tuple or value[0] != self.tag:
            return False
        if self.kind == "sequence":
            return all(map(self.parts[0].holds, value[1:]))
        return length(value) == len(self.parts) and all(map(Shape.holds, self.parts, value[1:]))

    def narrow(self, value: Value) -> "Shape":
        """The alternative of a union that holds the value."""
        if self.kind != "union":
            return self
        found: Shape = next(part for part in self.parts if part.holds(value))
        return found

    def simplest(self) -> Value:
        if self.kind in SCALAR_TYPES:
            return SCALAR_TYPES[self.kind]()
        if self.kind == "choice":
            return self.parts[0]
        if self.kind == "union":
            return self.parts[0].simplest()
        if self.kind == "sequence":
            return (self.tag,)
        return (self.tag, *(part.simplest() for part in self.parts))

    def distinctive(self, rng: Random) -> Value:
        """A small value that is easy to recognise when it turns up as an operand."""
        if self.kind == "int":
            return rng.randrange(11, 100)
        if self.kind == "float":
            return rng.randrange(11, 100) + 0.5
        if self.kind in SCALAR_TYPES:
            return as_text("".join(rng.sample(_LETTERS, 3)), SCALAR_TYPES[self.kind])
        if self.kind == "choice":
            return self.parts[0]
        if self.kind == "union":
            richest = next((part for part in self.likely if part.kind != "choice"), self.parts[0])
            return richest.distinctive(rng)
        return (self.tag, *(part.distinctive(rng) for part in self.parts))

    def ordinary(self, rng: Random) -> Value:
        """What a user might write first: examples where there are some, and every default."""
        if self.kind == "union":
            first = self.parts[0]
            examples = [part for part in self.parts if part.tag == _EXAMPLES]
            if examples and not first.holds(OMITTED):
                return examples[0].parts[0]
            return next((part for part in self.parts if part != NONE), first).ordinary(rng)
        if self.kind in ("sequence", "record"):
            return (self.tag, *(part.ordinary(rng) for part in self.parts))
        return self.distinctive(rng)

    def admit(self, leaf: Value) -> Value:
        """The leaf, converted to this shape with no loss, or REFUSED."""
        kind = type(leaf)
        if kind is int and leaf.bit_length() >= MAX_INT_BITS:
            return REFUSED
        if self.holds(leaf):
            return leaf
        if self.kind == "union":
            admitted = (part.admit(leaf) for part in self.parts)
            return next((value for value in admitted if value is not REFUSED), REFUSED)
        if self.kind == "float" and kind is int:
            return float(leaf)
        if self.kind == "int" and kind is float and leaf.is_integer():
            return self.admit(int(leaf))
        if self.kind in ("str", "bytes") and kind in (str, bytes):
            return as_text(leaf, SCALAR_TYPES[self.kind])
        return REFUSED

    def to_plain(self) -> tuple[Any, ...]:
        """The shape as bare tuples, which can be marshalled."""
        return _plain(self)

    @staticmethod
    def from_plain(plain: tuple[Any, ...], known: dict[int, "Shape"]) -> "Shape":
        if id(plain) not in known:
            kind, parts, *rest = plain
            if kind != "choice":
                parts = tuple(Shape.from_plain(part, known) for part in parts)
            known[id(plain)] = Shape(kind, parts, *rest)
        return known[id(plain)]


_plains: dict[int, tuple[Shape, tuple[Any, ...]]] = {}


def _plain(shape: Shape) -> tuple[Any, ...]:
    if id(shape) not in _plains:
        parts = shape.parts if shape.kind == "choice" else tuple(map(_plain, shape.parts))
        _plains[id(shape)] = (shape, (shape.kind, parts, *shape[2:]))
    return _plains[id(shape)][1]


REFUSED: Any = object()
INT, FLOAT, STR, BYTES = map(Shape, SCALAR_TYPES)


def choice(*leaves: Value) -> Shape:
    return Shape("choice", leaves, repr(leaves))  # the tag keeps (0, 1) apart from (False, True)


NONE, BOOL = choice(None), choice(False, True)


def _merged(*groups: tuple[Doubt, Shape]) -> Shape:
    found: dict[Shape, int] = {}
    for floor, shape in groups:
        is_union = shape.kind == "union"
        for part, doubt in (
            zip(shape.parts, shape.doubts, strict=True) if is_union else [(shape, 0)]
        ):
            found[part] = min(found.get(part, Doubt.MISFIT), max(int(floor), doubt))
    parts = tuple(sorted(found, key=found.__getitem__))
    doubts = tuple(int(found[part]) for part in parts)
    return parts[0] if doubts == (0,) else Shape("union", parts, "", doubts)


def union(*shapes: Shape) -> Shape:
    return _merged(*((Doubt.NONE, shape) for shape in shapes))


def doubted(declared: Shape, *misfits: Shape) -> Shape:
    return _merged((Doubt.NONE, declared), *((Doubt.MISFIT, shape) for shape in misfits))


def guess(likely: Shape, *misfits: Shape) -> Shape:
    return doubted(_merged((Doubt.GUESSED, likely)), *misfits)


def without_misfits(shape: Shape) -> Shape:
    if shape.kind == "choice":
        return shape
    parts = tuple(map(without_misfits, shape.likely))
    return shape._replace(parts=parts, doubts=shape.doubts[: len(parts)])


def is_just_bytes(shape: Shape) -> bool:
    """Whether it was declared as `bytes`, whatever examples and misfits have been added."""
    declared = [part for part in shape.likely if part.tag != _EXAMPLES]
    return shape == BYTES or (declared == [BYTES] and shape.doubts[:1] == (Doubt.NONE,))


def optional(shape: Shape) -> Shape:
    return union(choice(OMITTED), shape)


def with_examples(shape: Shape, leaves: tuple[Value, ...]) -> Shape:
    fitting = tuple(leaf for leaf in leaves if shape.holds(leaf) and not shape.doubt(leaf))
    return union(shape, Shape("choice", fitting, _EXAMPLES)) if fitting else shape


def sequence(tag: str, item: Shape) -> Shape:
    return Shape("sequence", (item,), tag)


def record(tag: str, *fields: Shape) -> Shape:
    return Shape("record", fields, tag)


def mapping(key: Shape, item: Shape) -> Shape:
    return sequence("dict", record("tuple", key, item))


class Slot(NamedTuple):
    """One place in an input."""

    path: Path
    value: Value
    allowed: Shape  # all that may stand here
    shape: Shape  # the alternative that stands here now

    def within(self, tree: Value) -> "Slot | None":
        """This place in an edited input; None if the edit did away with it."""
        try:
            value = node_at(tree, self.path)
        except (IndexError, TypeError):
            return None
        if value is self.value:
            return self
        fits = self.allowed.holds(value)
        return Slot(self.path, value, self.allowed, self.allowed.narrow(value)) if fits else None

    def set_to(self, leaf: Value) -> Edit | None:
        admitted = self.allowed.admit(leaf)
        return None if admitted is REFUSED else Edit(self.path, admitted)

    def add_member(self, leaf: Value, rng: Random) -> Edit | None:
        """Append an item to a container, or a key to a dict."""
        if self.shape.kind != "sequence":
            return None
        item = self.shape.parts[0]
        is_dict = self.shape.tag == "dict"
        member = (item.parts[0] if is_dict else item).admit(leaf)
        if member is REFUSED:
            return None
        if is_dict:
            member = ("tuple", member, item.parts[1].distinctive(rng))
        return Edit(self.path, (member,), len(self.value), len(self.value))

    def resize(self, count: int, rng: Random) -> Edit | None:
        """Cut or pad a text or container at its end."""
        is_container = self.shape.kind == "sequence"
        if count < 0 or not (is_container or self.shape.kind in ("str", "bytes")):
            return None
        end = len(self.value)
        missing = count - length(self.value)
        if missing <= 0:
            return Edit(self.path, self.value[:0], end + missing, end)
        if not is_container:
            return Edit(self.path, padding(self.value, missing, rng), end, end)
        if count > MAX_ITEMS:
            return None
        added = tuple(self.shape.parts[0].distinctive(rng) for _ in range(missing))
        return Edit(self.path, added, end, end)


def padding(text: Any, count: int, rng: Random) -> Any:
    """Filler for `text`: more digits after digits, else varied letters that can be found again."""
    alphabet = "123456789" if text.isdigit() else _LETTERS
    return as_text("".join(rng.choices(alphabet, k=count)), type(text))


def slots(shape: Shape, tree: Value, path: Path = ()) -> Iterator[Slot]:
    """Every place below the root of `tree`, parents before their children."""
    for index in range(1, len(tree)):
        value = tree[index]
        allowed = shape.parts[index - 1 if shape.kind == "record" else 0]
        slot = Slot((*path, index), value, allowed, allowed.narrow(value))
        yield slot
        if type(value) is tuple:
            yield from slots(slot.shape, value, slot.path)
