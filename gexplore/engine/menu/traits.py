"""Describe a candidate by how it differs from its parent, and from all that has been run."""

import math
import re
import string
import struct
import zlib
from functools import lru_cache
from itertools import compress, count
from operator import ne
from typing import Any, NamedTuple

from gexplore.engine.exploration import Exploration
from gexplore.engine.frontier import Parent, topic_of
from gexplore.engine.menu.candidates import Candidate, Origin
from gexplore.engine.menu.formats import FORMATS
from gexplore.engine.menu.places import Places, scaled
from gexplore.engine.menu.tallies import Tallies
from gexplore.inputs.entry import snake_case
from gexplore.inputs.values import OMITTED, Edit, Input, Path, Value

FACT_FEATURES, NUMBERS, CATEGORIES, KEYS, BUCKETS = 7, 42, 10, 13, 2048
GROUP_KEY = 2
_NUMBERS, _CODES = struct.Struct(f"{NUMBERS}f"), struct.Struct(f"{1 + CATEGORIES + KEYS}i")
_WINDOW = 64
_PIECES = re.compile(r"[A-Za-z]+|\d+|.", re.DOTALL).findall
_RUNS = re.compile(r"(?<=a)a+|(?<=A)A+|(?<=0)0+").sub
_CLASSES = str.maketrans(string.ascii_letters + string.digits, "a" * 26 + "A" * 26 + "0" * 10)
_FORMATS = {text.encode().decode("latin-1") for text in FORMATS} | set(FORMATS)


class Difference(NamedTuple):
    path: Path  # to the last thing that differs
    old: Value
    new: Value
    others: int


def difference(old: Value, new: Value) -> Difference:
    path, others = [], 0
    while type(old) is tuple and type(new) is tuple and len(old) == len(new) and old[0] == new[0]:
        pairs = enumerate(zip(old, new, strict=True))
        changed = [at for at, (a, b) in pairs if a != b or type(a) is not type(b)]
        if not changed:
            break
        path.append(changed[-1])
        others, old, new = others + len(changed) - 1, old[changed[-1]], new[changed[-1]]
    return Difference(tuple(path), old, new, others)


@lru_cache(maxsize=50_000)
def _bucket(role: int, name: str) -> int:
    return 1 + zlib.crc32(name.encode(errors="replace"), role) % (BUCKETS - 1) if name else 0


@lru_cache(maxsize=10_000)
def _words(name: str) -> list[str]:
    return re.findall("[a-z]+", snake_case(name.rpartition(":")[2].rpartition(".")[2])) or [""]


def _plain(value: Value) -> Any:
    return value.decode("latin-1") if type(value) is bytes else value


def _shared(first: str, second: str) -> int:
    """The length of their common beginning."""
    return next(compress(count(), map(ne, first, second)), min(len(first), len(second)))


@lru_cache(maxsize=4096)
def _skeleton(text: str) -> str:
    return _RUNS("", text.translate(_CLASSES))


@lru_cache(maxsize=4096)
def _grams(skeleton: str) -> frozenset[str]:
    return frozenset({skeleton[at : at + 3] for at in range(len(skeleton) - 1)})


def _kind(value: Value) -> str:
    """A value's type, with the little else that often decides a branch."""
    kind = type(value)
    if kind is str or kind is bytes:
        return f"{kind.__name__}{min(len(value), 2)}"
    if kind is tuple:
        return f"{value[0] if value[0].isalpha() else 'object'}{min(len(value), 4)}"
    if kind is int or kind is float:
        size = (
            "nan" if value != value else sum(abs(value) > bound for bound in (0, 1, 99, 1e6, 1e300))
        )
        return f"{kind.__name__}{'-' * (value < 0)}{size}"
    return repr(value)


def _imbalance(text: str) -> int:
    many = text.count
    return (
        abs(many("(") + many("[") + many("{") - many(")") - many("]") - many("}")) + many('"') % 2
    )


class _Change(NamedTuple):
    gone: Any
    come: Any
    left: str = ""
    right: str = ""
    start: int = 0
    outline: Any = None  # of the whole new value
    pieces: set[str] = set()  # noqa: RUF012  (the words and signs that no input has had)
    numbers: tuple[float, ...] = (0,) * 8


class Traits:
    def __init__(self, world: Exploration, places: Places, tallies: Tallies) -> None:
        self._world, self._places, self._tallies = world, places, tallies
        self._seen_pieces: set[str] = set()
        self._seen_grams: set[str] = set()
        self._seen_calls: set[str] = set()
        self._wanted: dict[Value, int] = {}  # a site that would like to see the value
        self._topics: set[Any] = set()
        self._entered: set[int] = set()

    def take_in(self, parent: Parent) -> None:
        self.note(parent.input)
        frontier, atlas = self._world.frontier, self._world.atlas
        for probe in sorted(parent.probes - self._entered):
            for literal in atlas.literals(probe) if not atlas.is_branch(probe) else ():
                self._wanted.setdefault(_plain(literal), probe)
        self._entered |= parent.probes
        for fact in parent.facts:
            if fact.relation != "length" and (topic := topic_of(fact)) not in self._topics:
                self._topics.add(topic)
                for want in map(_plain, fact.values()):
                    if want not in self._wanted or frontier.open_outcome(fact.site):
                        self._wanted[want] = fact.site

    def note(self, value: Value) -> None:
        """An input has been run."""
        if type(value) is tuple:
            entry = self._world.entries.get(value[0])
            self._seen_calls.add(entry.template if entry else value[0])
            for child in value[1:]:
                self.note(child)
        elif type(value) in (str, bytes):
            text = _plain(value[: 4 * _WINDOW])
            self._seen_pieces.update(_PIECES(text))
            self._seen_grams |= _grams(_skeleton(f"^{text}$"))

    def forget_what_was_run(self) -> None:
        self._seen_pieces.clear()
        self._seen_grams.clear()

    def describe(self, candidate: Candidate) -> None:
        world, lead, input = self._world, candidate.lead, candidate.input
        entry, parent, prospect = world.entries[input[0]], lead.parent, lead.prospect
        path, old, new, others = difference(parent.input, input)
        is_text = type(old) is type(new) and type(new) in (str, bytes)
        if is_text:
            change = self._text_change(_plain(old), _plain(new))
        else:
            gone, come = (v[0] if type(v) is tuple else _plain(v) for v in (old, new))
            outline = tuple(v[0] if type(v) is tuple else _kind(v) for v in input)
            change = _Change(gone if path else None, come if path else None, outline=outline)
        if path and not others:
            end = len(old) - len(new) + change.start + len(change.come) if is_text else 0
            candidate.edit = (
                Edit(path, new[change.start : change.start + len(change.come)], change.start, end)
                if is_text
                else Edit(path, new)
            )
        come = change.come if change.come == change.come else "nan"
        asked = sorted(change.pieces & self._wanted.keys())
        wanting = self._wanted.get(come) or (self._wanted[max(asked, key=len)] if asked else 0)
        if not candidate.ranks:
            candidate.sites = (prospect.goal, wanting)
        site, wanting = candidate.sites
        landmark = self._places.landmark(site or wanting or world.atlas.definition(entry))
        parameter = entry.parameters[path[0] - 1].lstrip("*") if path else ""
        calls = input[2][1:] if entry.is_method else ()
        speed = math.log(min(max(prospect.speed or 1, 0.01), 10))
        candidate.numbers = _NUMBERS.pack(
            *self._fact_numbers(candidate, change.start),
            *change.numbers,
            *(self._whereabouts(parent, path, change) if is_text else (0,) * 9),
            *map(scaled, (others, len(path), len(change.pieces), len(asked), len(calls))),
            scaled(len({call[0] for call in calls} - self._seen_calls)),
            scaled(sum(value is not OMITTED for value in input[1:])),
            self._doubt(input, path),
            landmark.nearness.get(parameter, 0),
            landmark.nearness.get(new if type(new) is not tuple else None, 0),
            bool(wanting) and world.atlas.site(wanting).guard in parent.probes,
            come in self._wanted,
            *(4 / (4 + rank) for rank in candidate.ranks or (math.inf, math.inf)),
            scaled(prospect.picks),
            scaled(world.frontier.priority(prospect)) if candidate.origin == Origin.BURST else 0,
            speed,
            candidate.origin == Origin.UNSPELT,
        )
        manner = f"{candidate.origin}/{prospect.tactic}/{prospect.fact and prospect.fact.relation}"
        kind, left, right = _kind(new), change.left, change.right
        is_known = is_text and (len(come) < 2 or come in _FORMATS)
        token = (come if is_known else _skeleton(come[:12])[:3]) if is_text else ""
        whole = _plain(new) if is_text and _plain(new) in _FORMATS else ""
        site_kind = world.atlas.site(site).kind if site else ""
        names = (manner, _kind(old), kind, whole or token, left, right, site_kind)
        words = (_words(parameter)[-1], _words(input[0])[0], _words(input[0])[-1])
        is_whole = candidate.origin in (Origin.OPENING, Origin.UNSPELT, Origin.BURST)
        keys = (
            manner,
            (site, manner),
            (site, come) if not is_whole else (manner, site, input[0], path[:1], parent),
            (parent, candidate.origin == Origin.BURST),
            input[0],
            (input[0], path[:1], kind),
            come,
            (left, come, right),
            change.outline,
            (parent, path, change.start),
            (parent, path, change.start // 6),
            (change.gone, come),
            (left, token, right)
            if is_text
            else (parameter, kind, change.come if kind[0] == "o" else 0),
        )
        candidate.codes = _CODES.pack(
            landmark.number,
            *map(_bucket, range(CATEGORIES), names + words),
            *self._tallies.rows(keys),
        )

    def _text_change(self, old: str, new: str) -> _Change:
        start, end = _shared(old, new), 0
        if new in _FORMATS:
            start = 0
        elif start < min(len(old), len(new)):
            end = _shared(old[start:][::-1], new[start:][::-1])
        stop = len(new) - end
        framed = f"^{new}$"
        around = _skeleton(framed[max(start - 2, 0) : min(stop, start + _WINDOW) + 4])
        come, gone = new[start:stop], old[start : len(old) - end]
        grams = _grams(around)
        counts = (len(gone), len(come), len(new), len(grams - self._seen_grams), len(grams))
        return _Change(
            gone,
            come,
            framed[start].translate(_CLASSES),
            framed[stop + 1].translate(_CLASSES),
            start,
            _skeleton(new[:_WINDOW]),
            set(_PIECES(come[:_WINDOW])) - self._seen_pieces,
            (*map(scaled, counts), start / (len(old) or 1), scaled(_imbalance(new)), 1),
        )

    def _whereabouts(self, parent: Parent, path: Path, change: _Change) -> list[float]:
        """An edit beyond what the target reads changes nothing, and one far before it, too much."""
        tip = self._places.tip(parent)
        marks = (tip[1] if tip and tip[0] == path else -1, *self._places.reading(parent))
        numbers = [scaled(change.start), change.right == "$", change.left == "^"]
        for mark in marks:
            ahead = change.start - mark
            numbers += (scaled(max(ahead, 0) + 1), scaled(max(-ahead, 0))) if mark >= 0 else (0, 0)
        return numbers

    def _fact_numbers(self, candidate: Candidate, start: int) -> tuple[float, ...]:
        if not candidate.used:
            return (0,) * FACT_FEATURES
        _, certainty, fact, _, tries = candidate.used[0]
        distance = abs(start - fact.cursor) + 1 if fact.cursor >= 0 else 0
        counts = (tries, fact.age, len(fact.wants), distance, len(candidate.used))
        return (2 * certainty, fact.matched > 0, *map(scaled, counts))

    def _doubt(self, input: Input, path: Path) -> int:
        if not path:
            return 0
        field = self._world.entries[input[0]].shape.parts[path[0] - 1]
        return int(field.doubt(input[path[0]])) if field.kind == "union" else 0
