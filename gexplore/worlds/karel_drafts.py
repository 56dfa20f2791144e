"""Spell a whole grid, deciding each cell when the program would first look at it.

The decoder points at an outcome of the condition that looks, and the cell is made to give it.
Cells that the robot steps on or picks from are made to allow that, and the rest are left empty.
"""

import contextlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from gexplore.worlds.karel_language import MAX_MARKERS, Block, Cell, Crash, Grid, Robot, Statement

MAX_SIDE, MAX_CHOICES = 16, 32
END, TOKENS = 0, 1  # an outcome's node has the outcome's number
_START, _NORTH = (0, 0), (1, 0)
Decide = Callable[[Statement, Robot], bool]


class Undecided:
    """A grid that asks what to be."""

    def __init__(self, decide: Decide) -> None:
        self.robot, self.choices = Robot(self, _START, _NORTH), list[int]()
        self._decide = decide
        self._clear = {_START: True}
        self._first: Counter[Cell] = Counter()  # markers that were there before the run
        self._now: Counter[Cell] = Counter()
        self._counted: set[Cell] = set()  # those of which no more can turn up
        self._low, self._high = [0, 0], [0, 0]

    def _ask(self, test: Statement | None, outcome: bool) -> bool:
        if test is None:
            return True
        wanted = len(self.choices) < MAX_CHOICES and self._decide(test, self.robot)
        self.choices += [TOKENS + 2 * test.number + wanted] * (len(self.choices) < MAX_CHOICES)
        return wanted == outcome

    def is_clear(self, cell: Cell, test: Statement | None, outcome: bool) -> bool:
        if cell not in self._clear:
            low, high = list(map(min, self._low, cell)), list(map(max, self._high, cell))
            fits = all(top - bottom < MAX_SIDE for bottom, top in zip(low, high, strict=True))
            self._clear[cell] = fits and self._ask(test, outcome)
            if self._clear[cell]:
                self._low, self._high = low, high
        return self._clear[cell]

    def has_marker(self, cell: Cell, test: Statement | None, outcome: bool) -> bool:
        if not self._now[cell] and cell not in self._counted:
            if self._first[cell] < MAX_MARKERS - 1 and self._ask(test, outcome):
                self._first[cell] += 1
                self._now[cell] += 1
            else:
                self._counted.add(cell)
        return self._now[cell] > 0

    def add_markers(self, cell: Cell, change: int) -> None:
        self._now[cell] += change
        if self._now[cell] > MAX_MARKERS:
            raise Crash

    def follow(self, program: Block) -> bool:
        """Whether the run ends well."""
        with contextlib.suppress(Crash):
            self.robot.run(program)
            return True
        return False

    def grid(self) -> Grid:
        def moved(cell: Cell) -> Cell:
            return cell[0] - self._low[0], cell[1] - self._low[1]

        last_row, last_column = moved((self._high[0], self._high[1]))
        grid = Grid(last_row + 1, last_column + 1, moved(_START), _NORTH)
        walls = (moved(cell) for cell, is_clear in self._clear.items() if not is_clear)
        grid.walls = {cell for cell in walls if grid.is_clear(cell, None, True)}
        grid.markers = Counter({moved(cell): many for cell, many in self._first.items()})
        return grid


class _Question(Exception):
    pass


@dataclass
class GridDraft:
    program: Block
    choices: tuple[int, ...] = ()

    def _followed(self) -> Undecided:
        answers = iter(self.choices)

        def decide(test: Statement, robot: Robot) -> bool:
            if (choice := next(answers, None)) is None:
                raise _Question(TOKENS + 2 * test.number)
            return bool((choice - TOKENS) % 2)

        ground = Undecided(decide)
        ground.follow(self.program)
        return ground

    def legal(self) -> list[int]:
        try:
            self._followed()
        except _Question as question:
            return [question.args[0], question.args[0] + 1]
        return [] if self.choices[-1:] == (END,) else [END]

    def push(self, choice: int) -> None:
        self.choices += (choice,)

    def copy(self) -> "GridDraft":
        return replace(self)

    def action(self) -> Grid:
        return self._followed().grid()
