"""Steer an input by how far a numeric condition is from flipping.

Each knob (a number, a length, a character, a run of digits) is nudged to find its slope, then moved
by Newton's rule. If moving it breaks an equality that held on the way to the condition, another
knob repairs that first, which is how several related values are found.
"""

import contextlib
import re
from collections.abc import Callable
from functools import partial
from random import Random

from gexplore.inputs.shapes import Shape, Slot, slots
from gexplore.inputs.values import Edit, Input, as_text, length

Gaps = dict[int, float]  # left operand minus right, by site, in the order reached
Knob = Callable[[Input, float], Input | None]  # turned by an amount; None if it will not go there

_MAX_CHARACTER_KNOBS = 24
_MAX_REPAIRERS = 4
_CLOSER = 8  # a kind of feature, beside those of `search`
_FAR = 72  # bits


def closeness(gaps: Gaps) -> set[int]:
    """As features. Being this close counts as having been at every greater distance too."""
    marks: set[int] = set()
    for site, gap in gaps.items():
        bits = min(int(abs(gap)).bit_length(), _FAR)
        nearest = bits if bits < 8 else 7 + bits // 8
        marks.update(hash((site, far)) << 4 | _CLOSER for far in range(nearest, 7 + _FAR // 8))
    return marks


def descend(
    start: Input, shape: Shape, goal: int, measure: Callable[[Input], Gaps], limit: int, rng: Random
) -> None:
    """Try to bring the gap at `goal` to zero and across it. `measure` reports what it finds."""
    knobs = _knobs(start, shape, limit, rng)
    best, gaps = start, measure(start)
    improved = goal in gaps
    while improved:
        improved = False
        for knob in knobs:
            others = [other for other in knobs if other is not knob][:_MAX_REPAIRERS]
            while moved := _newton(best, gaps, goal, knob, partial(_repairing, others, measure)):
                (best, gaps), improved = moved, True
                if gaps[goal] == 0:
                    for step in (1, -1):  # a strict inequality flips one step further
                        if (crossed := knob(best, step)) is not None:
                            measure(crossed)
                    return


Measure = Callable[[Input | None, Gaps, int], tuple[Input, Gaps] | None]


def _newton(
    input: Input, gaps: Gaps, site: int, knob: Knob, probe: Measure
) -> tuple[Input, Gaps] | None:
    """A turn of the knob that narrows the gap, if there is one."""
    gap = gaps[site]
    for step in (1, -1, 2, 3, 10):
        nudged = probe(knob(input, step), gaps, site)
        if nudged is not None and nudged[1][site] != gap:
            break
        if nudged is not None and step == 1 and type(gap) is int and abs(gap) > 1 << 12:
            return None  # a distant goal that ignores this knob is not worth more tries
    else:
        return None
    with contextlib.suppress(OverflowError):
        change = nudged[1][site] - gap
        exact = isinstance(gap, int) and isinstance(change, int) and gap * step % change == 0
        turn = -gap * step // change if exact else -gap * step / change
        for _ in range(5):
            jumped = probe(knob(input, turn), gaps, site)
            if jumped is not None and abs(jumped[1][site]) < abs(gap):
                return jumped
            turn /= 4
            if abs(turn) < 1:
                break
    return nudged if abs(nudged[1][site]) < abs(gap) else None


def _repairing(
    repairers: list[Knob],
    measure: Callable[[Input], Gaps],
    input: Input | None,
    before: Gaps,
    site: int,
) -> tuple[Input, Gaps] | None:
    """Measure the input. If it no longer gets to `site`, first mend the equality that it broke."""
    if input is None:
        return None
    gaps = measure(input)
    if site in gaps:
        return input, gaps
    broken = next((other for other, gap in gaps.items() if gap and before.get(other) == 0), None)
    if broken is None:
        return None
    for knob in repairers:
        mended = _newton(input, gaps, broken, knob, partial(_repairing, [], measure))
        if mended is not None and site in mended[1]:
            return mended
    return None


def _knobs(input: Input, shape: Shape, limit: int, rng: Random) -> list[Knob]:
    numbers: list[Knob] = []
    characters: list[Knob] = []
    for slot in slots(shape, input):
        if slot.shape.kind in ("int", "float"):
            numbers.append(partial(_turn_number, slot))
        elif slot.shape.kind in ("str", "bytes", "sequence"):
            numbers.append(partial(_turn_length, slot, limit, rng))
        if slot.shape.kind in ("str", "bytes"):
            runs = len(re.findall(as_text(r"[0-9]+", type(slot.value)), slot.value))
            numbers += [partial(_turn_digits, slot, run) for run in range(min(runs, 8))]
            characters += [partial(_turn_character, slot, at) for at in range(len(slot.value))]
    rng.shuffle(numbers)
    return numbers + rng.sample(characters, min(len(characters), _MAX_CHARACTER_KNOBS))


def _turn_number(slot: Slot, input: Input, amount: float) -> Input | None:
    now = slot.within(input)
    edit = now and now.set_to(now.value + (round(amount) if type(now.value) is int else amount))
    return edit.apply(input) if edit else None


def _turn_length(slot: Slot, limit: int, rng: Random, input: Input, amount: float) -> Input | None:
    now = slot.within(input)
    edit = now and now.resize(min(length(now.value) + round(amount), limit), rng)
    return edit.apply(input) if edit else None


def _turn_digits(slot: Slot, run: int, input: Input, amount: float) -> Input | None:
    now = slot.within(input)
    runs = list(re.finditer(as_text(r"[0-9]{1,64}", type(slot.value)), now.value)) if now else []
    if run >= len(runs) or abs(amount) > 1e30:
        return None
    digits = as_text(str(int(runs[run][0]) + round(amount)), type(slot.value))
    turned: Input = Edit(slot.path, digits, *runs[run].span()).apply(input)
    return turned


def _turn_character(slot: Slot, at: int, input: Input, amount: float) -> Input | None:
    now = slot.within(input)
    if now is None or at >= len(now.value):
        return None
    code = max(0, ord(now.value[at : at + 1]) + round(amount))
    unit = bytes([min(code, 255)]) if type(now.value) is bytes else chr(min(code, 0x10FFFF))
    turned: Input = Edit(slot.path, unit, at, at + 1).apply(input)
    return turned
