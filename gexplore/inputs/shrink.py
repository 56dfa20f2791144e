"""Make an input smaller while it keeps some property, such as failing in the same way."""

import math
from collections.abc import Callable, Iterator

from gexplore.inputs.shapes import Shape, Slot, slots
from gexplore.inputs.values import Edit, Input, Value, as_text


def shrink(input: Input, shape: Shape, keeps: Callable[[Input], bool], attempts: int) -> Input:
    """The simplest input found in `attempts` calls of `keeps`.

    Every edit tried makes its slot strictly simpler, so this ends without the limit too.
    """
    tried = {repr(input)}  # by text, because 0, 0.0 and False are equal
    improved = True
    while improved:
        improved, index = False, 0
        while index < len(places := list(slots(shape, input))):
            for edit in _simplifications(places[index]):
                candidate = edit.apply(input)
                if (text := repr(candidate)) in tried:
                    continue
                if len(tried) > attempts:
                    return input
                tried.add(text)
                if keeps(candidate):
                    input, improved = candidate, True
                    break
            else:
                index += 1
    return input


def deletions(slot: Slot) -> Iterator[Edit]:
    """Cuts of a text or container, from all of it down to single items, the last ones first."""
    if slot.shape.kind not in ("str", "bytes", "sequence"):
        return
    first = int(slot.shape.kind == "sequence")
    width = len(slot.value) - first
    while width:
        for end in range(len(slot.value), first, -width):
            yield Edit(slot.path, slot.value[:0], max(first, end - width), end)
        width //= 2


def _simplifications(slot: Slot) -> Iterator[Edit]:
    value, shape = slot.value, slot.shape
    if slot.allowed.kind == "union":
        for earlier in slot.allowed.parts[: slot.allowed.parts.index(shape)]:
            yield Edit(slot.path, earlier.simplest())
    if shape.kind == "choice":
        yield from (Edit(slot.path, part) for part in shape.parts[: shape.parts.index(value)])
    elif shape.kind in ("int", "float"):
        yield from (Edit(slot.path, number) for number in _simpler_numbers(value))
    yield from deletions(slot)
    if shape.kind in ("str", "bytes"):
        plain = as_text("a", type(value))
        for index in range(len(value)):
            yield Edit(slot.path, plain, index, index + 1)


def _simpler_numbers(number: Value) -> Iterator[Value]:
    kind = type(number)
    yield from map(kind, (0, 1)[: 1 + (not abs(number) <= 1)])
    if kind is float and not math.isfinite(number):
        return
    if number < 0:
        yield -number
    whole = int(number)
    if whole != number:
        yield kind(whole)
    sign, magnitude = (-1 if whole < 0 else 1), abs(whole)
    bits = magnitude.bit_length()
    if bits > 16:
        yield kind(sign * (magnitude >> bits // 2))
    for shift in range(1, min(bits, 32)):
        yield kind(sign * (magnitude - (magnitude >> shift)))
