"""Record the operands of one traced call, to be read afterwards if the call turns out to matter."""

import math
from collections import Counter
from collections.abc import Callable
from random import Random
from typing import Any

from gexplore.inputs.operands import Fact
from gexplore.worker.protocol import PROBE_KINDS, FileMap
from gexplore.worker.python.facts import FactReader
from gexplore.worker.python.provider import Handout
from gexplore.worker.python.snapshots import Table, snapshot

MAX_RECORDS = 4000
MAX_MARKS = 24  # for each site, so that a cache or a user's dict cannot flood the corpus
_CLOSER, _FOUND_KEY, _REACHED = 8, 9, 10  # kinds of feature, beside those of `search`
_FAR = 72


class Tracer:
    def __init__(self) -> None:
        self.records: list[list[Any]] = []  # a site, then its operands; in order of completion
        self.handouts: list[Handout] = []  # what a FuzzedDataProvider gave the harness
        self._sites: dict[int, tuple[str, Any]] = {}  # kind and detail
        self._conditions: dict[int, int] = {}  # the true branch that a comparison decides
        self._open: dict[int, list[Any]] = {}
        self._tables: dict[tuple[int, int], Table] = {}
        self._marks: set[int] = set()
        self._marks_at: Counter[int] = Counter()
        self._learnt: set[tuple[Any, ...]] = set()

    def register(self, file: FileMap) -> None:
        for index, (kind, *_, condition, detail) in enumerate(file.sites):
            if kind not in PROBE_KINDS:
                self._sites[file.base + index] = (kind, detail)
            if kind == "compare" and condition >= 0:
                self._conditions[file.base + index] = file.base + condition

    def reset(self) -> None:
        self.records.clear()
        self.handouts.clear()
        self._open.clear()
        self._tables.clear()

    def see(self, site: int, place: int, value: Any) -> Any:
        """Called by the traced copy of an expression, with each operand as it is evaluated."""
        if len(self.records) < MAX_RECORDS:
            kind = type(value)
            plain = kind is str or kind is int or kind is bytes or kind is float
            seen = value if plain else snapshot(value, self._tables)
            if place == 0:
                self._open[site] = [site, seen]
                # An operation that waits for more operands is listed after those inside them.
                self.records.append(self._open[site])
            elif (record := self._open.get(site)) is not None and len(record) == place + 1:
                record.append(seen)
                if self.records[-1] is not record:
                    self.records.append(record)
        return value

    def _completed(self) -> list[list[Any]]:
        last_mentions = {id(record): record for record in reversed(self.records)}
        return list(reversed(last_mentions.values()))

    def facts(self, rng: Random) -> list[Fact]:
        reader = FactReader(self.handouts, rng)
        for site, *operands in self._completed():
            reader.read(site, *self._sites[site], operands)
        return reader.facts()

    def is_first(self, fact: Fact) -> bool:
        """Whether this is the first time that the site has wanted these values."""
        key = (fact.site, fact.wants)
        if key in self._learnt or len(self._learnt) > 50_000:
            return False
        self._learnt.add(key)
        return True

    def marks(self, is_covered: Callable[[int], bool]) -> set[int]:
        """Features for progress that takes no new branch."""
        reached = {record[0] for record in self.records}  # an exception may cut a block short
        marks = self._keys_found() | {site << 4 | _REACHED for site in reached}
        undecided = {
            site
            for site in reached & self._conditions.keys()
            if not (is_covered(self._conditions[site]) and is_covered(self._conditions[site] + 1))
        }
        for site, gap in self.gaps(undecided).items():
            # Being this close counts as having been at every greater distance too.
            bits = min(int(abs(gap)).bit_length(), _FAR)
            nearest = bits if bits < 8 else 7 + bits // 8
            marks.update(hash((site, far)) << 4 | _CLOSER for far in range(nearest, 7 + _FAR // 8))
        return marks

    def _keys_found(self) -> set[int]:
        marks = set()
        for record in self.records:
            if len(record) < 3:
                continue
            site, table, key = record[:3]
            if type(key) is Table:
                table, key = key, table
            elif type(table) is not Table or table.kind is not dict:
                continue
            if type(key) in (str, bytes, int) and table.size > 2 and key in table.keys:
                mark = hash((site, key)) << 4 | _FOUND_KEY
                if mark not in self._marks and self._marks_at[site] < MAX_MARKS:
                    self._marks.add(mark)
                    self._marks_at[site] += 1
                if mark in self._marks:
                    marks.add(mark)
        return marks

    def gaps(self, only: set[int] | None = None) -> dict[int, float]:
        """How far each numeric comparison was from equal, and each divisor from zero, at best."""
        gaps: dict[int, float] = {}
        records = self._completed() if only is None else [r for r in self.records if r[0] in only]
        for site, *operands in records:
            kind = self._sites[site][0]
            if kind == "divide":
                operands = [operands[-1], 0]
            elif kind != "compare" or len(operands) < 2:
                continue
            left, right = operands[-2:]
            if all(type(n) in (int, float) and abs(n) < 1e300 for n in (left, right)):
                gaps[site] = min(gaps.get(site, math.inf), left - right, key=abs)
        return gaps
