"""What has come of the inputs run so far, counted under every key that they share with others.

This is how a policy adapts to its target: it has learnt to read these figures, whatever the keys.
"""

import math
from collections.abc import Hashable, Iterable

import numpy as np

from gexplore.engine.leads import Outcome

# Tries; then how often of late: a new branch, kept, a new path, a return, the parent's own path.
COLUMNS = 6
_MEMORY = 32


class Tallies:
    def __init__(self) -> None:
        self.table = np.zeros((1024, COLUMNS), np.float32)
        self._rows: dict[Hashable, int] = {}
        self._tries: dict[int, int] = {}
        self._paths: set[int] = set()

    def __len__(self) -> int:
        return len(self._rows)

    def clear(self) -> None:
        self.table[:] = 0
        for known in (self._rows, self._tries, self._paths):
            known.clear()

    def rows(self, keys: Iterable[Hashable]) -> list[int]:
        known = self._rows
        rows = [known.setdefault(key, len(known)) for key in enumerate(keys)]
        if len(known) > len(self.table):
            self.table = np.concatenate([self.table, np.zeros_like(self.table)])
        return rows

    def record(self, rows: list[int], outcome: Outcome, parent_path: int) -> None:
        is_new = outcome.path not in self._paths
        self._paths.add(outcome.path)
        tries = [self._tries.get(row, 0) + 1 for row in rows]
        self._tries.update(zip(rows, tries, strict=True))
        is_idle = outcome.path == parent_path
        now = np.array([outcome.gain >= 1, outcome.gain > 0, is_new, outcome.returned, is_idle])
        weights = np.array([[1 / min(count + 1, _MEMORY)] for count in tries])
        self.table[rows, 1:] += (2 * now - self.table[rows, 1:]) * weights
        self.table[rows, 0] = [math.log1p(min(count, 500)) / 2 for count in tries]
