"""Read what the runtime recorded of the last call: its edges, and the operands of its tests."""

import math
import struct
from collections.abc import Callable, Iterable, Iterator
from random import Random
from typing import Any

from gexplore.inputs.operands import Fact
from gexplore.worker.c.child import MAX_RECORDS, RECORD_BYTES, Child, Shared
from gexplore.worker.descent import closeness
from gexplore.worker.protocol import NEW_BRANCHES, Site

_NUMBERS, _CONSTANT, _EQUAL, _CONTAINS = range(4)
_RECORD = struct.Struct("I4B32s32s")
_MAX_REPEATS, _MAX_FACTS = 32, 200
_LOOK_AHEAD = 12  # bytes past the last operand, within which the next is expected


class Probes:
    def __init__(self, child: Child, sites: list[int]) -> None:
        self.log: list[int] = []
        self.level = NEW_BRANCHES
        self._shared, self._sites = child.shared, sites
        self._numbers = {site: number for number, site in enumerate(sites)}
        self._hits = 0

    def read(self) -> None:
        shared, sites = self._shared, self._sites
        touched = [
            n for n in shared.touched[: min(shared.touched_count, len(sites))] if n < len(sites)
        ]
        counts = list(map(shared.hits.__getitem__, touched))
        self._hits = sum(counts)
        self.log += map(sites.__getitem__, touched)
        for number, count in zip(touched, counts, strict=True):
            if count > 1 and self.level != NEW_BRANCHES:
                self.log += [sites[number]] * (min(count, _MAX_REPEATS) - 1)

    def watch(self, level: int) -> None:
        self.level = level

    def disarm(self, probes: Iterable[int]) -> None:
        for probe in probes:
            self._shared.known[self._numbers[probe]] |= 1

    def rearm(self) -> None:
        self._shared.known[: len(self._sites)] = bytes(len(self._sites))

    def is_covered(self, probe: int) -> bool:
        return bool(self._shared.known[self._numbers[probe]] & 1)

    def overflowed(self) -> bool:
        return False

    def hits(self) -> int:
        return self._hits // 8  # a compiled branch costs far less than an interpreted one


class Tracer:
    def __init__(self, child: Child, sites: list[int], site_of: Callable[[int], Site]) -> None:
        self.data = b""  # of the last call
        self._child, self._sites, self._site_of = child, sites, site_of

    def _records(self) -> Iterator[tuple[int, int, Any, Any]]:
        start, count = Shared.records.offset, min(self._child.shared.record_count, MAX_RECORDS)
        for fields in _RECORD.iter_unpack(self._child.memory[start : start + count * RECORD_BYTES]):
            number, kind, width, left_size, right_size, left, right = fields
            left, right = left[:left_size], right[:right_size]
            if width:  # a byte is a character more often than it is a negative number
                left = int.from_bytes(left, "little", signed=width > 1)
                right = int.from_bytes(right, "little", signed=width > 1)
            elif kind == _NUMBERS:
                left, right = struct.unpack("2d", left + right)
            if number < len(self._sites):
                yield self._sites[number], kind, left, right

    def gaps(self) -> dict[int, float]:
        gaps: dict[int, float] = {}
        for site, kind, left, right in self._records():
            if kind < _EQUAL and abs(gap := left - right) < abs(gaps.get(site, math.inf)):
                gaps[site] = gap
        return gaps

    def marks(self, is_covered: Callable[[int], bool]) -> set[int]:
        def is_open(site: int) -> bool:
            first = self._site_of(site).partner
            return bool(first) and not (is_covered(first) and is_covered(first + 1))

        return closeness({site: gap for site, gap in self.gaps().items() if is_open(site)})

    def facts(self, rng: Random) -> list[Fact]:
        records, cursor = list(self._records()), 0
        cases: dict[int, dict[int, None]] = {}  # a switch lists them only the first time
        found: dict[Any, Fact] = {}
        for clock, (site, kind, left, right) in enumerate(records):
            at = self._whereabouts(left, cursor) if kind != _NUMBERS else -1
            cursor = max(at, 0) if at >= 0 else cursor
            wanted = list(self._wanted(site, kind, left, right, cases))
            for relation, have, wants in wanted:
                key = (site, have, None if site in cases else wants)
                found[key] = Fact(site, relation, have, wants, at, -1, len(records) - clock, ())
        return sorted(found.values(), key=lambda fact: fact.age)[:_MAX_FACTS]

    def _wanted(
        self, site: int, kind: int, left: Any, right: Any, cases: dict[int, dict[int, None]]
    ) -> Iterator[tuple[str, Any, tuple[Any, ...]]]:
        details = self._site_of(site)
        if details.kind == "match":
            cases.setdefault(site, {})[right] = None
            yield "equal", left, tuple(case for case in cases[site] if case != left)
        elif kind == _CONTAINS and len(right) == 1 and right in self.data and left not in self.data:
            yield "equal", right, tuple(left[at : at + 1] for at in range(len(left)))
        elif kind == _CONTAINS:
            yield "contains", left, (right,)
        elif kind == _EQUAL:
            for have, want in ((left, right), (right, left)):
                if have != want and (have in self.data or want not in self.data):
                    yield "equal", have, (want,)
        elif math.isfinite(left - right):
            for have, other in ((left, right), (right, left))[: 1 + (kind == _NUMBERS)]:
                beyond = other + (1 if have <= other else -1)
                is_equality = details.detail
                near = (other, other - 1, beyond) if have == other else (other, beyond)
                yield "equal", have, tuple(n for n in near if n != have)[: 1 if is_equality else 2]

    def _whereabouts(self, operand: Any, cursor: int) -> int:
        """Compiled code shows no indexing, but a parser's operands mostly follow one another."""
        if type(operand) is int and 0 <= operand < 1 << 32:
            width = 1 if operand < 1 << 8 else 2 if operand < 1 << 16 else 4
            needles = [operand.to_bytes(width, order) for order in ("little", "big")[:width]]  # type: ignore[arg-type]
        else:
            needles = [operand] if type(operand) is bytes and operand else []
        for needle in needles:
            at = self.data.find(needle, cursor, cursor + _LOOK_AHEAD + len(needle))
            if at < 0 and self.data.count(needle) == 1:
                at = self.data.find(needle)
            if at >= 0:
                return at
        return -1
