"""Turn what a trace saw into edits: find an operand in the input, and put the other one there."""

import math
import re
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, NamedTuple

from gexplore.inputs import regex
from gexplore.inputs.shapes import Slot, padding
from gexplore.inputs.text_mutation import is_binary
from gexplore.inputs.values import Edit, Text, Value, as_text, length

MAX_PLACES = 3  # tried for one operand, when it occurs in several
RELATIONS = ("equal", "prefix", "suffix", "contains", "pattern", "length", "member")


class Fact(NamedTuple):
    """At `site` the program held `have`, and would have gone another way with any of `wants`.

    The relation says what `have` should be to a wanted value: "equal" to it, have it as its
    "prefix" or "suffix", hold it ("contains" for text, "member" for a container, whose size is
    `have`), have it as its "length", or match it: a "pattern" wants `(source, flags)` pairs.
    """

    site: int
    relation: str
    have: Value
    wants: tuple[Value, ...]
    cursor: int  # about where in its text the program was reading, or -1
    matched: int  # how much of `have` a pattern matched, or -1
    age: int  # how many operations followed it; the last ones are often why an input was rejected
    spans: tuple[tuple[Any, ...], ...]  # (want, bytes, start, end), from a FuzzedDataProvider

    def values(self) -> Sequence[Value]:
        """The wanted values, with patterns written out as samples."""
        return regex.samples(*self.wants[0]) if self.relation == "pattern" else self.wants


class Placement(NamedTuple):
    edit: Edit
    certainty: float  # how likely it is that the operand came from there


def place(
    fact: Fact, want: Value, slots: Sequence[Slot], max_length: int, rng: Random
) -> list[Placement]:
    """Edits that may make the program meet `want` at the fact's site, the likeliest first."""
    found = [
        Placement(Edit((1,), data, start, end), 1.0)
        for wanted, data, start, end in fact.spans
        if wanted == want
    ]
    for slot in slots:
        if fact.relation == "member":
            if type(slot.value) is tuple and length(slot.value) == fact.have:
                found += _placed(slot.add_member(want, rng), 0.9)
        elif not isinstance(fact.have, str | bytes):
            found += _place_number(fact, want, slot, max_length, rng)
        elif slot.shape.kind in ("str", "bytes"):
            placed = list(_place_text(fact, want, slot, max_length, rng))
            found += placed
            if placed and type(slot.value) is bytes and is_binary(slot.value):
                found += _with_lengths_mended(placed[0], slot.value, len(fact.have))
        elif slot.value == fact.have and fact.relation == "equal":
            found += _placed(slot.set_to(want), 1.0)
    found.sort(key=lambda placement: -placement.certainty)
    # Beside a clear source for the operand, the far-fetched ones only waste executions.
    return [p for p in found[: MAX_PLACES + 1] if p.certainty >= found[0].certainty / 4]


def _placed(edit: Edit | None, certainty: float) -> list[Placement]:
    return [] if edit is None else [Placement(edit, certainty)]


def _place_text(
    fact: Fact, want: Value, slot: Slot, max_length: int, rng: Random
) -> Iterator[Placement]:
    text, kind = slot.value, type(slot.value)
    for start, end, certainty in _locate_text(text, fact.have, fact.cursor):
        if fact.relation == "length":
            missing = want - len(fact.have)
            if want < 0 or len(text) + missing > max_length:
                return
            filler = padding(text[start:end], max(missing, 0), rng)
            yield Placement(
                Edit(slot.path, filler, max(start, end + min(missing, 0)), end), certainty
            )
            if missing > 0 and start < end:  # what is there may be a trailer
                yield Placement(Edit(slot.path, filler, start, start), certainty * 0.3)
            continue
        if not isinstance(want, str | bytes):
            return
        new = as_text(want, kind)
        spans: list[tuple[int, int, float]]
        if fact.relation == "equal":
            spans = [(start, end, 1.0)]
            if end - start == 1 < len(text):
                spans.append((start, start, 0.6))
        elif fact.relation == "prefix":
            spans = [(start, start, 1.0), (start, min(end, start + len(new)), 0.6)]
        elif fact.relation == "suffix":
            spans = [(end, end, 1.0)]
        elif fact.relation == "contains":
            middle = rng.randint(start, end)
            spans = [(end, end, 1.0), (middle, middle, 0.8), (start, start, 0.4)]
        elif fact.matched > 0:
            spans = [(start, min(end, start + fact.matched), 1.0), (start, end, 0.3)]
        else:
            spans = [(start, end, 1.0), (start, start, 0.6)]
        for (low, high), weight in {span[:2]: span[2] for span in reversed(spans)}.items():
            if text[low:high] != new and len(text) + len(new) - (high - low) <= max_length:
                yield Placement(Edit(slot.path, new, low, high), certainty * weight)


def _with_lengths_mended(placement: Placement, data: bytes, operand_size: int) -> list[Placement]:
    """The edit, with the bytes that seem to give the size of what it resizes changed to match."""
    path, new, start, end = placement.edit
    assert start is not None and end is not None
    growth = len(new) - (end - start)
    frames = [
        at for at in range(max(0, start - 255), start) if at + 1 + data[at] in (end, len(data))
    ]
    # A size may also be stated far from what it measures, as in a trailer.
    elsewhere = [
        at
        for at in (data.rfind(operand_size & 255, 0, start), data.find(operand_size & 255, end))
        if at >= 0
    ]
    found = []
    for sizes in filter(None, (frames, *([at] for at in elsewhere if at not in frames))):
        if growth and all(0 <= data[at] + growth < 256 for at in sizes):
            mended = bytearray(data)
            for at in sizes:
                mended[at] += growth
            mended[start:end] = new
            weight = 0.95 if sizes is frames else 0.7
            found.append(Placement(Edit(path, bytes(mended)), placement.certainty * weight))
    return found


def _locate_text(text: Any, operand: Text, cursor: int) -> list[tuple[int, int, float]]:
    """Spans of `text` that the operand may have been cut from, with how likely each is."""
    needle = as_text(operand, type(text))
    if needle == text:
        return [(0, len(text), 1.0)]
    if not needle:
        spot = cursor if 0 <= cursor < len(text) else len(text)
        return [(spot, spot, 0.5)]
    found = _occurrences(text, needle, cursor) or _occurrences(text.lower(), needle.lower(), cursor)
    if not found and isinstance(operand, str) and not operand.isascii() and type(text) is bytes:
        found = _occurrences(text, operand.encode("latin-1", "replace"), cursor)
    if found:
        return found
    if len(needle) == 1:  # probably a sentinel that stands for the end
        return [(len(text), len(text), 0.4)]
    if 0 <= cursor <= len(text):
        return [(cursor, min(len(text), cursor + len(needle)), 0.2)]
    return []


def _occurrences(text: Any, needle: Any, cursor: int) -> list[tuple[int, int, float]]:
    width = len(needle)
    if cursor >= 0 and text.startswith(needle, cursor):
        return [(cursor, cursor + width, 0.95)]
    starts: list[int] = []
    end = len(text)
    while len(starts) < 32 and (start := text.rfind(needle, 0, end)) >= 0:
        starts.append(start)
        end = start + width - 1
    if cursor >= 0:
        starts.sort(key=lambda start: abs(start + width / 2 - cursor))
    certainty = 0.9 / math.sqrt(len(starts) or 1)
    return [(s, s + width, certainty * 0.6**rank) for rank, s in enumerate(starts[:MAX_PLACES])]


def _place_number(
    fact: Fact, want: Value, slot: Slot, max_length: int, rng: Random
) -> list[Placement]:
    have, value = fact.have, slot.value
    if type(value) is type(have) and value == have:
        return _placed(slot.set_to(want), 1.0)
    if type(have) not in (int, float) or type(want) not in (int, float):
        return []
    if type(value) in (int, float):
        if abs(value) == abs(have):
            return _placed(slot.set_to(want if value == have else -want), 0.8)
        return _placed(slot.set_to(value + want - have), 0.1)  # perhaps a term of a sum
    if slot.shape.kind not in ("str", "bytes", "sequence"):  # a choice's text is not to be edited
        return []
    found: list[Placement] = []
    if type(want) is int and length(value) == have and want <= max_length:
        found += _placed(slot.resize(want, rng), 0.6 if type(value) is tuple else 0.3)
    if type(value) is not tuple:
        for needle, new, weight in _disguises(have, want, value):
            for start, end, certainty in _occurrences(value, needle, fact.cursor):
                found.append(Placement(Edit(slot.path, new, start, end), certainty * weight))
    return found


def _disguises(have: Any, want: Any, text: Any) -> Iterator[tuple[Any, Any, float]]:
    """Pairs of ways to write both numbers in `text`, with how telling a match is."""
    kind = type(text)
    if type(have) is float and have.is_integer():
        have = int(have)
    if padded := re.search(as_text(f"0+{re.escape(str(have))}", kind), text):
        yield padded[0], as_text(str(want).zfill(len(padded[0])), kind), 0.9
    yield as_text(str(have), kind), as_text(str(want), kind), 0.85
    if len(str(want)) < len(str(have)):  # the field may have a fixed width
        yield as_text(str(have), kind), as_text(str(want).zfill(len(str(have))), kind), 0.6
    if type(have) is not int or type(want) is not int:
        return
    if have > 9:
        for form in "xX":
            old = format(have, form)
            yield as_text(old, kind), as_text(format(want, form).zfill(len(old)), kind), 0.7
    if 0 <= have < 0x110000 and 0 <= want < 0x110000 and (kind is str or max(have, want) > 127):
        yield as_text(chr(have), kind), as_text(chr(want), kind), 0.7
    if kind is not bytes:
        return
    for width in (8, 4, 3, 2, 1):
        span = 1 << 8 * width
        if -span // 2 <= min(have, want) and max(have, want) < span:
            for order in ("little", "big")[:width]:
                old_bytes, new_bytes = ((n % span).to_bytes(width, order) for n in (have, want))  # type: ignore[arg-type]
                yield old_bytes, new_bytes, 0.8 + width / 40
