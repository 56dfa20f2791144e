"""Features for the progress that a trace shows although it takes no new branch."""

from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any

from gexplore.worker.descent import closeness
from gexplore.worker.python.snapshots import Table
from gexplore.worker.python.tracer import Tracer

MAX_MILESTONES = 24  # for each site, so that a cache or a user's dict cannot flood the corpus
_MILESTONE, _REACHED = 9, 10  # kinds of feature, beside those of `search`


class Marks:
    def __init__(self, tracer: Tracer, is_covered: Callable[[int], bool]) -> None:
        self._tracer, self._is_covered = tracer, is_covered
        self._known: set[int] = set()
        self._known_at: Counter[int] = Counter()

    def of_last_trace(self) -> set[int]:
        reached = {record[0] for record in self._tracer.records}
        marks = {site << 4 | _REACHED for site in reached}  # an exception may cut a block short
        return marks | self._milestones() | self._distances(reached)

    def _distances(self, reached: set[int]) -> set[int]:
        conditions, is_covered = self._tracer.conditions, self._is_covered
        undecided = {
            site
            for site in reached & conditions.keys()
            if not (is_covered(conditions[site]) and is_covered(conditions[site] + 1))
        }
        return closeness(self._tracer.gaps(undecided))

    def _milestones(self) -> set[int]:
        marks, sites = set(), self._tracer.sites
        for record in self._tracer.records:
            site = record[0]
            if type(record[1]) in _WHOLES or type(record[-1]) is Table:
                milestone = _milestone(*sites[site], record[1:])
                if milestone is None:
                    continue
                mark = hash((site, milestone)) << 4 | _MILESTONE
                if mark not in self._known and self._known_at[site] < MAX_MILESTONES:
                    self._known.add(mark)
                    self._known_at[site] += 1
                if mark in self._known:
                    marks.add(mark)
        return marks


_WHOLES = (Table, bytes)


def _milestone(kind: str, detail: Any, operands: list[Any]) -> Hashable | None:
    """A key that was found, the parts of a sequence that matched, or a slice that was full."""
    first, last = operands[0], operands[-1]
    if kind == "slice":
        has_end = detail[1] and type(first) is bytes and type(last) is int
        return 0 < last <= len(first) if has_end else None
    if kind == "match" and type(first) is Table:
        return tuple(_is_met(first, *wanted) for wanted in detail)
    if len(operands) < 2:
        return None
    second = operands[1]
    if type(first) is Table and type(second) is Table:
        pairs = zip(first.keys[:8], second.keys, strict=False)
        return (first.size == second.size, *(left == right for left, right in pairs))
    table, key = (second, first) if type(second) is Table else (first, second)
    is_look_up = type(table) is Table and (table is second or table.kind is dict)
    if is_look_up and type(key) in (str, bytes, int) and table.size > 2 and key in table.keys:
        found: Hashable = key
        return found
    return None


def _is_met(subject: Table, kind: str, *details: Any) -> bool:
    if kind == "item":
        return subject.keys[details[0] : details[0] + 1] == (details[1],)
    return bool(subject.size == details[0]) if kind == "length" else details[0] in subject.keys
