"""Mazes carved depth-first. A policy knows which way it has walked, and not where the edges are."""

import math
from collections.abc import Sequence
from random import Random
from typing import Any, cast

from gexplore.base.errors import UsageError
from gexplore.worlds import unknown
from gexplore.worlds.unknown import State, Walk
from gexplore.worlds.world import World

Cell = tuple[int, int]
USUAL_SIZE, MAX_SIZE = 6, 300
_MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))
_FURTHEST = 6


def _around(cell: Cell) -> list[Cell]:
    return [(cell[0] + down, cell[1] + across) for down, across in _MOVES]


class Maze:
    can_restart = False

    def __init__(self, size: int, rng: Random) -> None:
        if not 2 <= size <= MAX_SIZE:
            raise UsageError(f"A maze's size must be from 2 to {MAX_SIZE}.")
        cells = [(row, column) for row in range(size) for column in range(size)]
        self.size, self.passages = size, {cell: list[Cell]() for cell in cells}
        trail = [rng.choice(cells)]
        while trail:
            if whole := [c for c in _around(trail[-1]) if self.passages.get(c) == []]:
                trail.append(rng.choice(whole))
                self.passages[trail[-2]].append(trail[-1])
                self.passages[trail[-1]].append(trail[-2])
            else:
                trail.pop()
        for cell, passages in self.passages.items():
            passages.sort(key=_around(cell).index)  # the order of carving would tell of the rest
        self._labels = {c: [_around(c).index(to) for to in p] for c, p in self.passages.items()}
        self._start = rng.choice(cells)

    def go(self, state: Any, action: int) -> State:
        return self._start if state is None else self.passages[state][action]

    def labels(self, state: Any) -> Sequence[int]:
        return self._labels[state]

    def way_back(self, state: Any, action: int) -> int:
        return self.passages[self.passages[state][action]].index(state)


class MazeWalk(Walk):
    max_leads, neutral_yield = 3, 1.5

    def __init__(self, size: int, rng: Random) -> None:
        self._maze = Maze(size, rng)
        self._surveyed: tuple[int, dict[Cell, list[float]]] = (0, {})
        super().__init__(self._maze, size * size, rng)

    def _ahead(self, cell: Cell, exit: int) -> Cell:
        """By dead reckoning."""
        return _around(cell)[self._maze.labels(cell)[exit]]

    def _survey(self) -> dict[Cell, list[float]]:
        """Features of each cell that lies beyond an untried exit."""
        exits = cast(dict[Cell, list[Cell | None]], self.exits)
        untried = ((c, at) for c, ways in exits.items() for at, to in enumerate(ways) if to is None)
        glimpsed = dict.fromkeys(self._ahead(*each) for each in untried)
        spans = [range(min(axis), max(axis) + 1) for axis in zip(*glimpsed, *exits, strict=True)]
        side = math.isqrt(int(self.steps + min(self.steps_left, 10**6)))  # if a step is a cell
        slack = [max(side - len(span), 0) for span in spans]

        def chance(cell: Cell) -> float:
            """That it is inside the maze."""
            beyond = (
                max(s.start - at, at - s.stop + 1, 0) for s, at in zip(spans, cell, strict=True)
            )
            return math.prod(
                max(1 - far / (1 + more), 0) for far, more in zip(beyond, slack, strict=True)
            )

        # Each unseen cell is put down to the nearest exit: by sure cells, next ones, and all.
        owners, sizes = {cell: (cell, 0) for cell in glimpsed}, {c: [0.0] * 3 for c in glimpsed}
        for cell in (queue := list(glimpsed)):
            owner, distance = owners[cell]
            for near in _around(cell) if distance < _FURTHEST else ():
                if near not in owners and near not in exits and (inside := chance(near)):
                    owners[near] = (owner, distance + 1)
                    queue.append(near)
                    for at, counts in enumerate((inside == 1, not distance, True)):
                        sizes[owner][at] += inside * counts
        return {
            cell: [
                *size,
                sum(c in glimpsed for c in _around(cell)),
                sum(c in exits for c in _around(cell)),
                len(glimpsed),
                *sorted(slack),
            ]
            for cell, size in sizes.items()
        }

    def features(self, lead: Any, nearest: Any) -> list[float]:
        if self._surveyed[0] != self.count:
            self._surveyed = (self.count, self._survey())
        counts = self._surveyed[1][self._ahead(lead.route.state, lead.exit)]
        return [*super().features(lead, nearest), *map(math.log1p, counts)]

    def picture(self) -> str:
        side = 2 * self._maze.size + 1
        canvas = [["██"] * side for _ in range(side)]
        for cell, passages in self._maze.passages.items():
            shade = "()" if cell == self.here else "  " if cell in self.exits else "░░"
            canvas[2 * cell[0] + 1][2 * cell[1] + 1] = shade
            for other in passages:
                is_seen = cell in self.exits or other in self.exits
                canvas[cell[0] + other[0] + 1][cell[1] + other[1] + 1] = "  " if is_seen else "░░"
        return "\n".join(map("".join, canvas))


def _for_training(rng: Random) -> tuple[MazeWalk, int]:
    size = rng.choice((4, 5, 6, 6, 6, 6, 6, 7, 8))
    return MazeWalk(size, rng), size * size


WORLD = World(
    "maze",
    unknown.schema(extra_features=8),
    steps=USUAL_SIZE**2,
    generate=lambda rng, size: MazeWalk(size or USUAL_SIZE, rng),
    for_training=_for_training,
)
