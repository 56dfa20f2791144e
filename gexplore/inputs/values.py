"""Inputs as immutable trees of plain values, and the one kind of edit that changes them.

A leaf is None, a bool, int, float, str or bytes, or OMITTED for an argument left to its default.
Any other node is a tuple `(tag, *children)`: `("list", 1, 2)`, or `("dict", ("tuple", "k", 0))`.
A tag may also be a template, which stands for any object: see `expressions`.
An input is the node whose tag names an entry point and whose children are its arguments.
Plain tuples are used because they hash, compare and marshal at C speed.
"""

import marshal
from typing import Any, NamedTuple

Value = Any
Input = tuple[Any, ...]
Path = tuple[int, ...]  # indices from the root; the first child is 1, after the tag
Text = str | bytes

OMITTED = ...
MAX_INT_BITS = 1024  # well under what Python agrees to print in decimal


class Edit(NamedTuple):
    """Replace the node at `path`, or only its items from `start` to `end`."""

    path: Path
    value: Value  # for a span of a tuple node, the tuple of new children
    start: int | None = None
    end: int | None = None

    def apply(self, tree: Value) -> Value:
        if self.start is None:
            return replace(tree, self.path, self.value)
        old = node_at(tree, self.path)
        return replace(tree, self.path, old[: self.start] + self.value + old[self.end :])


def node_at(tree: Value, path: Path) -> Value:
    for index in path:
        tree = tree[index]
    return tree


def replace(tree: Value, path: Path, value: Value) -> Value:
    if not path:
        return value
    index = path[0]
    return (*tree[:index], replace(tree[index], path[1:], value), *tree[index + 1 :])


def length(value: Value) -> int:
    """What `len` gives for the object that a text or container node builds."""
    return len(value) - 1 if type(value) is tuple else len(value)


def size(value: Value) -> int:
    """A rough measure of how much there is to read."""
    kind = type(value)
    if kind is tuple:
        return 1 + sum(map(size, value[1:]))
    return len(value) if kind is str or kind is bytes else 1


def fingerprint(value: Value) -> bytes:
    """Unlike `==`, it tells 0 from False. Format 2 does not depend on which objects are shared."""
    return marshal.dumps(value, 2)


def as_text(text: Text, kind: type) -> Any:
    """The same text as `str` or as `bytes`, through UTF-8."""
    if type(text) is kind:
        return text
    if isinstance(text, str):
        return text.encode("utf-8", "surrogatepass")
    return text.decode("utf-8", "replace")
