"""Read a trace: for each operation, what the program had and what would have sent it elsewhere.

A number is often computed from the input and not found in it. So the reader remembers how each
number was last made (arithmetic, `len`, `unpack`), and carries the wanted values back through that.
"""

import contextlib
import operator
import re
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from random import Random
from typing import Any

from gexplore.inputs.operands import Fact
from gexplore.inputs.values import MAX_INT_BITS, Value, as_text
from gexplore.worker.python import operations
from gexplore.worker.python.provider import Handout
from gexplore.worker.python.snapshots import Stream, Table, attribute_names

MAX_WANTS = 48
MAX_FACTS = 400
MAX_TEXT = 8192
_MAX_FIELD = 16
_TEXTS, _NUMBERS = (str, bytes), (int, float)
_BASES = {2: "b", 8: "o", 16: "x"}
_ORDERS = {"Lt": operator.lt, "LtE": operator.le, "Gt": operator.gt, "GtE": operator.ge}
_FORWARD: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "Div": operator.truediv,
    "FloorDiv": operator.floordiv,
    "Mod": operator.mod,
    "BitAnd": operator.and_,
    "BitXor": operator.xor,
    "LShift": lambda x, c: x << min(c, 128),
    "RShift": operator.rshift,
}
# The x' for which `x' op c` is w, given that `x op c` was computed.
_BACKWARD: dict[str, Callable[[Any, Any, Any], Any]] = {
    "Add": lambda x, c, w: w - c,
    "Sub": lambda x, c, w: w + c,
    "Mult": lambda x, c, w: w / c if type(x) is float else (-(-w // c) if w > x * c else w // c),
    "Div": lambda x, c, w: type(x)(w * c),
    "FloorDiv": lambda x, c, w: w * c,
    "Mod": lambda x, c, w: x - x % c + w,
    "BitAnd": lambda x, c, w: x & ~c | w & c,
    "BitXor": lambda x, c, w: w ^ c,
    "LShift": lambda x, c, w: w >> c,
    "RShift": lambda x, c, w: w << min(c, 128) | x & (1 << min(c, 128)) - 1,
}
_PASSES_TEXT_TEST = {
    "isalnum": ("a1", "-"),
    "isalpha": ("ab", "1"),
    "isascii": ("a", "\xe9"),
    "isdecimal": ("12", "a"),
    "isdigit": ("12", "a"),
    "isidentifier": ("a", "1"),
    "islower": ("ab", "A"),
    "isnumeric": ("12", "a"),
    "isspace": (" ", "a"),
    "istitle": ("Ab", "a"),
    "isupper": ("AB", "a"),
}

Origin = Callable[[int, list[Value], int], None]  # states a number's wants in terms of its source


class FactReader:
    def __init__(self, handouts: list[Handout], rng: Random) -> None:
        self._handouts, self._rng = handouts, rng
        self._clock = 0
        self._cursor = -1
        self._cut_at: dict[Value, int] = {}  # where each piece of text was last cut from
        self._moduli: dict[Value, int] = {}  # what each number was last reduced by
        self._origins: dict[Value, Origin] = {}
        self._found: defaultdict[tuple[Any, ...], dict[Any, Fact]] = defaultdict(dict)

    def read(self, site: int, kind: str, detail: Any, operands: list[Any]) -> None:
        self._clock += 1
        # The operands are the target's: what failed for it may fail here.
        with contextlib.suppress(ArithmeticError, TypeError, ValueError, struct.error, re.error):
            if kind == "compare":
                for index in range(len(operands) - 1):
                    pair = slice(index, index + 2)
                    self._compare(site, detail[0][index], operands[pair], detail[1][pair])
                if len(operands) == 3 and all(type(number) in _NUMBERS for number in operands):
                    low, between, high = operands
                    self._want_number(site, between, [type(between)((low + high) / 2)])
            elif kind == "call":
                self._call(site, detail, operands[0], operands[1:])
            elif kind == "match":
                self._match(site, detail, operands[0])
            elif kind == "nonzero" and type(operands[0]) is int:
                self._want_number(site, operands[0], [0] if operands[0] else [1, -1])
            elif kind == "slice":
                self._slice(site, detail, operands[0], operands[1:])
            elif kind == "subscript" and len(operands) == 2:
                self._subscript(site, detail, *operands)
            elif len(operands) == 2:
                self._arithmetic(site, kind, *detail, *operands)

    def facts(self) -> list[Fact]:
        """For each thing that a site wanted: its first occasion and its last two."""
        kept = [fact for seen in self._found.values() for fact in _ends(list(seen.values()))]
        kept.sort(key=lambda fact: -fact.age)
        return [self._finished(fact) for fact in kept[:MAX_FACTS]]

    def _finished(self, fact: Fact) -> Fact:
        wants = fact.wants
        if fact.relation != "pattern":
            wants = _representatives(wants, fact.have, self._rng)
        fact = fact._replace(wants=wants, age=self._clock - fact.age)
        spans = tuple(span for handout in self._handouts[-64:] for span in handout.spans(fact))
        return fact._replace(spans=spans) if spans else fact

    def _want(
        self,
        site: int,
        relation: str,
        have: Value,
        wants: Iterable[Value],
        at: int = -1,
        matched: int = -1,
    ) -> None:
        if type(have) in _TEXTS and len(have) > MAX_TEXT:
            return
        if at < 0:
            at = self._cut_at.get(have, self._cursor)
        wants = tuple(wants)
        seen = self._found[site, relation, wants if len(wants) < 8 else (wants[0], len(wants))]
        seen.pop(have, None)
        seen[have] = Fact(site, relation, have, wants, at, matched, self._clock, ())

    def _want_number(self, site: int, have: Value, wants: list[Value], depth: int = 0) -> None:
        if not abs(have) < 2.0 ** (MAX_INT_BITS - 1):
            return
        if len(wants) == 1 and type(wants[0]) is int and (modulus := self._moduli.get(have)):
            # The remainder may be what let the program get this far.
            above = wants[0] + (have - wants[0]) % modulus
            wants = [*wants, above if wants[0] > have else above - modulus]
        self._want(site, "equal", have, wants)
        if depth < 3 and (origin := self._origins.get(have)):
            origin(site, [want for want in wants[:16] if type(want) in _NUMBERS], depth + 1)

    def _compare(self, site: int, name: str, pair: list[Any], fixed: tuple[bool, bool]) -> None:
        if name in ("In", "NotIn"):
            self._membership(site, pair[0], pair[1], fixed[0])
            return
        if type(pair[0]) is Table and type(pair[1]) is Table:
            left, right = pair
            self._want(site, "equal", left.size, [right.size])
            for items in zip(left.keys[:8], right.keys, strict=False):
                self._compare(site, "Eq", list(items), fixed)
            return
        for side in (0, 1):
            have, other = pair[side], pair[1 - side]
            if fixed[side]:
                continue
            if type(have) in _TEXTS and type(other) is type(have):
                self._want(
                    site,
                    "equal",
                    have,
                    [other if have != other else other + as_text("~", type(other))],
                )
            elif type(have) in _NUMBERS and type(other) in _NUMBERS:
                near = [other, other + 1, other - 1]
                if name in _ORDERS:
                    test = _ORDERS[name]
                    outcome = test(*pair)
                    near = [
                        n for n in near if test(*((other, n) if side else (n, other))) != outcome
                    ]
                self._want_number(site, have, [n for n in near if n != have][:1])

    def _membership(self, site: int, item: Any, container: Any, item_is_fixed: bool) -> None:
        if type(container) is Table:
            self._look_up(site, container, item, item_is_fixed)
        elif type(container) is range and type(item) is int:
            self._want_number(site, item, [container.start, container.stop - 1, container.stop])
        elif type(container) in _TEXTS and type(item) is type(container):
            if item_is_fixed or len(item) != 1:
                self._want(site, "contains", container, [item])
            else:
                self._want(site, "equal", item, _units(container))
        elif type(container) is bytes and type(item) is int:
            if item_is_fixed:
                self._want(site, "contains", container, [bytes([item])])
            else:
                self._want_number(site, item, list(container[:256]))

    def _look_up(self, site: int, table: Table, key: Any, key_is_fixed: bool) -> None:
        if type(key) not in _TEXTS + _NUMBERS:
            return
        if table.size <= 16 and key not in table.keys:
            self._want(site, "member", table.size, [key])
        if not key_is_fixed and type(key) in _TEXTS:
            self._want(site, "equal", key, table.keys)
        elif not key_is_fixed:
            self._want_number(site, key, list(table.keys))

    def _slice(self, site: int, has_ends: tuple[bool, bool], text: Any, ends: list[Any]) -> None:
        if type(text) not in _TEXTS or not ends:
            return
        if has_ends[0]:
            self._note_cut(text, ends[0])
        has_end = has_ends[1] and type(text) is bytes and type(ends[-1]) is int
        # Further than that, the end is a size that was read from the input, and not a field's.
        if has_end and 0 < ends[-1] - len(text) <= _MAX_FIELD:
            self._want(site, "length", text, [ends[-1]])

    def _note_cut(self, text: Any, at: Any) -> None:
        if type(at) is int and 0 <= at <= len(text) and len(text) > 1:
            self._cursor = at
            if at < len(text):
                self._cut_at[text[at]] = at

    def _subscript(self, site: int, is_fixed: bool, container: Any, key: Any) -> None:
        if type(container) is Table and container.kind is dict:
            self._look_up(site, container, key, is_fixed)
        elif type(key) is int and type(container) in _TEXTS:
            self._note_cut(container, key)
            if key >= len(container):
                self._want(site, "length", container, [key + 1])
        elif type(key) is int and type(container) is Table:
            if not -container.size <= key < container.size:
                self._want(site, "equal", container.size, [abs(key) + (key >= 0)])
                if not is_fixed and container.size:
                    self._want_number(site, key, [0])
            elif not is_fixed:
                self._want_number(site, key, [container.size])

    def _arithmetic(
        self, site: int, kind: str, name: str, fixed: tuple[bool, bool], left: Any, right: Any
    ) -> None:
        if not all(type(n) in _NUMBERS and abs(n) < 1e300 for n in (left, right)):
            return
        if kind == "divide" and right:
            self._want_number(site, right, [type(right)(0)])
        result = _FORWARD[name](left, right)
        if fixed[0] and name not in ("Add", "Mult", "BitAnd", "BitXor"):
            return
        source, constant = (right, left) if fixed[0] else (left, right)
        earlier = self._origins.get(source)
        if name == "Mod" and type(result) is int:
            self._moduli[source] = abs(constant)

        def origin(site: int, wants: list[Value], depth: int) -> None:
            wants = [_BACKWARD[name](source, constant, want) for want in wants]
            self._want(site, "equal", source, wants)
            if earlier and depth < 3:
                earlier(site, wants, depth + 1)

        self._origins[result] = origin

    def _call(self, site: int, name: str, receiver: Any, arguments: list[Any]) -> None:
        first = arguments[0] if arguments else None
        if type(receiver) is re.Pattern:
            self._pattern(site, name, receiver.pattern, receiver.flags, arguments)
        elif type(receiver) in _TEXTS:
            self._text_method(site, name, receiver, arguments)
        elif type(receiver) is Table and first is not None:
            if receiver.kind is dict or name in ("index", "count"):
                self._look_up(site, receiver, first, False)
        elif type(receiver) is Stream and name in ("read", "seek"):
            self._stream(site, name, receiver, first)
        elif type(receiver) is struct.Struct:
            self._unpack(site, receiver.format, *arguments[:2])
        elif name in operations.UNPACKS:
            self._unpack(site, *arguments)
        elif name in operations.MATCHES and len(arguments) > 1:
            pattern, flags = (
                (first.pattern, first.flags) if type(first) is re.Pattern else (first, 0)
            )
            if type(pattern) in _TEXTS:
                self._pattern(site, name, pattern, flags, arguments[1 : 2 + name.startswith("sub")])
        else:
            self._function(site, name, arguments)

    def _stream(self, site: int, name: str, stream: Stream, amount: Any) -> None:
        """Going past the end is mended by a longer text, or by a smaller number."""
        self._cursor = stream.position
        start, size = stream.position if name == "read" else 0, len(stream.content)
        if type(amount) is int and start + abs(amount) > size:
            self._want(site, "length", stream.content, [start + abs(amount)])
            if amount > 1:
                self._want_number(site, amount, [max(size - start, 0) // 2, 1, 0])

    def _function(self, site: int, name: str, arguments: list[Any]) -> None:
        first, second = _first_two(arguments)
        if name == "len" and type(first) in _TEXTS:
            self._origins[len(first)] = lambda at, wants, _: self._want(
                at, "length", first, [want for want in wants if type(want) is int]
            )
        elif name in ("int", "float") and type(first) in _TEXTS:
            examples = ["7", "-1"] if name == "int" else ["7", "1.5", "nan", "inf"]
            self._want(site, "equal", first, [as_text(text, type(first)) for text in examples])
            if form := _BASES.get(second):
                self._origins[int(first, second)] = lambda at, wants, _: self._want(
                    at, "equal", first, [as_text(format(want, form), type(first)) for want in wants]
                )
        elif name in ("getattr", "hasattr") and type(second) is str and isinstance(first, type):
            names = attribute_names(first)
            cuts = [cut + 1 for cut in range(len(second)) if second[cut] == "_"]
            shared = [cut for cut in cuts if any(n.startswith(second[:cut]) for n in names)]
            cut = min(shared, default=0)
            self._want(
                site, "equal", second[cut:], [n[cut:] for n in names if n.startswith(second[:cut])]
            )
        elif name in operations.BISECTS and type(first) is Table:
            self._look_up(site, first, second, False)

    def _text_method(self, site: int, name: str, text: Any, arguments: list[Any]) -> None:
        first, start = _first_two(arguments)
        wants = [key for key in first.keys if key] if type(first) is Table else [first]
        wants = [bytes([want]) if type(want) is int else want for want in wants]
        if name in operations.TEXT_TESTS:
            example = _PASSES_TEXT_TEST[name][getattr(text, name)() if hasattr(text, name) else 0]
            self._want(site, "equal", text, [as_text(example[: len(text) or 1], type(text))])
        elif not all(type(want) is type(text) for want in wants):
            return
        elif name in operations.SUFFIXES:
            self._want(site, "suffix", text, wants)
        elif name in operations.PREFIXES or name in operations.SEARCHES:
            offset = type(start) is int and start >= 0 and "split" not in name
            relation = "prefix" if name in operations.PREFIXES else "contains"
            self._want(
                site, relation, text[start:] if offset else text, wants, start if offset else -1
            )

    def _pattern(
        self, site: int, name: str, pattern: Value, flags: int, arguments: list[Any]
    ) -> None:
        text, start = _first_two(arguments[name.startswith("sub") :])
        if type(text) is not type(pattern) or len(text) > MAX_TEXT:
            return
        offset = type(start) is int and name != "split" and not name.startswith("sub")
        if offset:
            self._cursor = start
        matched = -1
        if name == "match" and (found := _matcher(pattern, flags)(text, start if offset else 0)):
            matched = found.end() - found.start()
        have = text[start:] if offset else text
        self._want(site, "pattern", have, [(pattern, flags)], start if offset else -1, matched)

    def _unpack(self, site: int, layout: Any, data: Any = None, offset: Any = 0) -> None:
        if type(data) is not bytes or type(layout) not in _TEXTS or type(offset) is not int:
            return
        size = struct.calcsize(layout)
        if len(data) < offset + size:
            self._want(site, "length", data, [offset + size])
            return
        fields = struct.unpack_from(layout, data, offset)
        if any(type(field) is int and abs(field) > MAX_TEXT for field in fields):
            # Sizes, counts and offsets lead nowhere until they are all small at once.
            tame = [
                [small if type(f) is int and abs(f) > 8 else f for f in fields] for small in (0, 1)
            ]
            packed = [struct.pack(layout, *values) for values in tame]
            self._want(site, "equal", data[offset : offset + size], packed)

        def origin(index: int, site: int, wants: list[Value], depth: int) -> None:
            packed = [
                struct.pack(layout, *fields[:index], want, *fields[index + 1 :]) for want in wants
            ]
            self._want(site, "equal", data[offset : offset + size], packed)

        for index, field in enumerate(fields[:64]):
            if type(field) in _NUMBERS:
                self._origins[field] = partial(origin, index)

    def _match(self, site: int, wanted: tuple[tuple[Any, ...], ...], subject: Any) -> None:
        for kind, *details in wanted:
            if type(subject) is not Table:
                if kind == "value":
                    self._compare(site, "Eq", [subject, details[0]], (False, True))
            elif kind == "length":
                self._want(site, "equal", subject.size, details)
            elif kind == "key":
                self._look_up(site, subject, details[0], True)
            elif kind == "item" and details[0] < len(subject.keys):
                self._compare(site, "Eq", [subject.keys[details[0]], details[1]], (False, True))


def _first_two(arguments: list[Any]) -> list[Any]:
    return [*arguments, None, None][:2]


def _matcher(pattern: Value, flags: int) -> Callable[..., Any]:
    return re.compile(pattern, flags & ~re.DEBUG).match


def _ends(facts: list[Fact]) -> list[Fact]:
    return facts if len(facts) <= 3 else [facts[0], *facts[-2:]]


def _units(text: Any) -> list[Any]:
    return [text[at : at + 1] for at in range(min(len(text), 256))]


def _representatives(wants: tuple[Value, ...], have: Value, rng: Random) -> tuple[Value, ...]:
    """The wants that are of use: of the right type, and not a whole alphabet."""
    kinds = _TEXTS if type(have) in _TEXTS else _NUMBERS
    usable = [want for want in wants if want is not None and (want != have or len(wants) == 1)]
    if len(usable) > 1:
        usable = [want for want in usable if type(want) in kinds]
    singles = [
        want for want in usable if type(want) in _TEXTS and len(want) == 1 and want.isalnum()
    ]
    if len(singles) >= 10:
        by_class = {(want.isdigit(), want.isupper()): want for want in singles}
        usable = [*by_class.values(), *(want for want in usable if want not in singles)]
    usable = [want for want in usable if type(want) is not int or want.bit_length() < MAX_INT_BITS]
    return tuple(usable if len(usable) <= MAX_WANTS else rng.sample(usable, MAX_WANTS))
