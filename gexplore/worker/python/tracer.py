"""Record the operands of one traced call, to be read afterwards if the call turns out to matter."""

import math
from random import Random
from typing import Any

from gexplore.inputs.operands import Fact
from gexplore.worker.protocol import PROBE_KINDS, FileMap
from gexplore.worker.python.facts import FactReader
from gexplore.worker.python.provider import Handout
from gexplore.worker.python.snapshots import Table, snapshot

MAX_RECORDS = 4000


class Tracer:
    def __init__(self) -> None:
        self.records: list[list[Any]] = []  # a site, then its operands; in order of completion
        self.handouts: list[Handout] = []  # what a FuzzedDataProvider gave the harness
        self.sites: dict[int, tuple[str, Any]] = {}  # kind and detail
        self.conditions: dict[int, int] = {}  # the true branch that a comparison decides
        self._open: dict[int, list[Any]] = {}
        self._tables: dict[tuple[int, int], Table] = {}

    def register(self, file: FileMap) -> None:
        for index, (kind, *_, condition, detail) in enumerate(file.sites):
            if kind not in PROBE_KINDS:
                self.sites[file.base + index] = (kind, detail)
            if kind == "compare" and condition >= 0:
                self.conditions[file.base + index] = file.base + condition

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
            reader.read(site, *self.sites[site], operands)
        return reader.facts()

    def gaps(self, only: set[int] | None = None) -> dict[int, float]:
        """How far each numeric comparison was from equal, and each divisor from zero, at best."""
        gaps: dict[int, float] = {}
        records = self._completed() if only is None else [r for r in self.records if r[0] in only]
        for site, *operands in records:
            kind = self.sites[site][0]
            if kind == "divide":
                operands = [operands[-1], 0]
            elif kind != "compare" or len(operands) < 2:
                continue
            left, right = operands[-2:]
            if all(type(n) in (int, float) and abs(n) < 1e300 for n in (left, right)):
                gaps[site] = min(gaps.get(site, math.inf), left - right, key=abs)
        return gaps
