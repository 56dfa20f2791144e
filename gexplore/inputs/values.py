"""Inputs as immutable trees of plain values, and the one kind of edit that changes them.

A leaf is None, a bool, int, float, str or bytes, or OMITTED for an argument left to its default.
Any other node is a tuple `(tag, *children)`: `("list", 1, 2)`, or `("dict", ("tuple", "k", 0))`.
An input is the node whose tag names an entry point and whose children are its arguments.
Plain tuples are used because they hash, compare and marshal at C speed.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

Value = Any
Input = tuple[Any, ...]
Path = tuple[int, ...]  # indices from the root; the first child is 1, after the tag
Text = str | bytes

OMITTED = ...
MAX_INT_BITS = 1024  # well under what Python agrees to print in decimal

_BUILDERS: dict[str, Callable[[list[Any]], Any]] = {
    "list": list,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "dict": dict,
    "bytearray": lambda children: bytearray(children[0]),
}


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


def as_text(text: Text, kind: type) -> Any:
    """The same text as `str` or as `bytes`, through UTF-8."""
    if type(text) is kind:
        return text
    if isinstance(text, str):
        return text.encode("utf-8", "surrogatepass")
    return text.decode("utf-8", "replace")


def build(value: Value) -> Any:
    """Make live objects, afresh, because the target may change them."""
    if type(value) is not tuple:
        return value
    return _BUILDERS[value[0]]([build(child) for child in value[1:]])


def render(value: Value) -> str:
    """Python source for the object that `build` makes."""
    if type(value) is float and not math.isfinite(value):
        return f"float('{value}')"
    if type(value) is not tuple:
        return repr(value)
    tag, *children = value
    if tag == "dict":
        return "{" + ", ".join(f"{render(key)}: {render(item)}" for _, key, item in children) + "}"
    items = ", ".join(map(render, children))
    if tag == "list":
        return f"[{items}]"
    if tag == "tuple":
        return f"({items},)" if len(children) == 1 else f"({items})"
    if tag in ("set", "frozenset") and children:
        return f"{{{items}}}" if tag == "set" else f"frozenset({{{items}}})"
    return f"{tag}({items})"
