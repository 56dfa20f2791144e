"""The run-time side of the probes: which are armed, and the log of those that fired."""

import builtins
from collections.abc import Iterable
from typing import Any

from gexplore.worker.protocol import NEW_BRANCHES, OPERANDS, FileMap, file_key
from gexplore.worker.python.rewrite import HIT, SEE, TRACING, armed_name
from gexplore.worker.python.tracer import Tracer

MAX_COUNTED_HITS = 100_000
_NAMES: dict[str, Any] = vars(builtins)


class Probes:
    def __init__(self, tracer: Tracer) -> None:
        self.log: list[int] = []
        self.files: dict[int, FileMap] = {}
        self.level = OPERANDS
        self._tracer = tracer
        self._uncovered: dict[str, list[bool]] = {}
        self._all: dict[str, list[bool]] = {}
        self._covered_early: set[int] = set()  # in files that this process has not imported yet
        _NAMES.update({HIT: self.log.append, SEE: tracer.see})
        self.watch(NEW_BRANCHES)

    def register(self, file: FileMap) -> None:
        name = armed_name(file.base)
        self.files[file_key(file.base)] = file
        self._tracer.register(file)
        self._all[name] = [True] * len(file.sites)
        self._uncovered[name] = [True] * len(file.sites)
        _NAMES[name] = (self._uncovered if self.level == NEW_BRANCHES else self._all)[name]
        early, self._covered_early = self._covered_early, set()
        self.disarm(early)

    def file_of(self, site: int) -> FileMap | None:
        return self.files.get(file_key(site))

    def watch(self, level: int) -> None:
        if level != self.level:
            self.level = level
            _NAMES.update(self._uncovered if level == NEW_BRANCHES else self._all)
            _NAMES[TRACING] = level == OPERANDS

    def disarm(self, probes: Iterable[int]) -> None:
        for probe in probes:
            if file := self.file_of(probe):
                self._uncovered[armed_name(file.base)][probe - file.base] = False
            else:
                self._covered_early.add(probe)

    def rearm(self) -> None:
        self._covered_early.clear()
        for name, armed in self._uncovered.items():
            armed[:] = self._all[name]

    def is_covered(self, probe: int) -> bool:
        file = self.files[file_key(probe)]
        return not self._uncovered[armed_name(file.base)][probe - file.base]

    def overflowed(self) -> bool:
        """Whether the log is too long for its counts to be trusted: see `compact`."""
        return len(self.log) > MAX_COUNTED_HITS

    def hits(self) -> int:
        return min(len(self.log), MAX_COUNTED_HITS)

    def compact(self) -> None:
        """Keep a long-running call's log from filling memory, without losing a branch."""
        if self.overflowed():
            keep = MAX_COUNTED_HITS + 1
            self.log[keep:] = set(self.log[keep:])
