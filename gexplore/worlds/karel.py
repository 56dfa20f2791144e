"""Karel as a world: cover both outcomes of each condition, with grids that do not crash."""

import copy
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from random import Random

import numpy as np

from gexplore.environment import Observation, Policy, Scene, Schema
from gexplore.graph.schema import EdgeType
from gexplore.worlds import karel_language as language
from gexplore.worlds.karel_drafts import END, TOKENS, GridDraft, Undecided
from gexplore.worlds.karel_language import Block, Crash, Grid, Robot, Statement
from gexplore.worlds.world import Advice, Maker, OneScene, Rule, World, read_programs

_WORDS = ("", *language.ACTIONS, *language.CONSTRUCTS, *language.SENSES, "not", "true", "false")
_SEARCHES = 24


class Karel:
    def __init__(self, source: str, rng: Random) -> None:
        self.name, self._rng = " ".join(source.split()), rng
        self._program = language.parse(source)
        self._total = 2 * sum(bool(s.sense) for s in language.statements(self._program))
        self._outcomes: set[int] = set()
        self._kept: list[Grid] = []
        self._last: Grid | None = None
        self._steps, self.steps_left = 0, math.inf

    @property
    def count(self) -> int:
        return len(self._outcomes)

    @property
    def covered(self) -> float:
        return self.count / self._total

    def observe(self) -> Observation:
        progress = (self.covered, 1 / self.steps_left, 1 / (1 + self._steps))
        return OneScene(self._scene(), GridDraft(self._program), progress)

    def _scene(self) -> Scene:
        nodes: list[tuple[str, ...]] = [("false", "", ""), ("true", "", "")] * (self._total // 2)
        features = [(outcome not in self._outcomes, 0.0) for outcome in range(self._total)]
        edges: list[tuple[int, int, int]] = []

        def add(block: Block, owner: int) -> int:
            previous = owner
            for statement in block:
                node = len(nodes)
                nodes.append((statement.word, statement.sense, "not" * statement.is_negated))
                features.append((False, 0 if statement.sense else statement.number / 4))
                edges.extend(
                    [(owner, node, EdgeType.SYNTAX), (previous, node, EdgeType.CONTROL_FLOW)]
                )
                ways = (
                    [2 * statement.number + 1, 2 * statement.number] if statement.sense else [node]
                )
                edges.extend(
                    (node, way, EdgeType.CONTROL_DEPENDENCE) for way in ways if way != node
                )
                for way, inner in zip(ways, statement.blocks, strict=False):
                    last = add(inner, way)
                    if statement.word in ("WHILE", "REPEAT"):
                        edges.append((last, node, EdgeType.CALL))
                previous = node
            return previous

        nodes.append(("", "", ""))
        features.append((False, -1))
        add(self._program, self._total)
        categories = [[_WORDS.index(word) for word in words] for words in nodes]
        return Scene(np.array(categories), np.array(features, np.float32), np.array(edges))

    def step(self, actions: Sequence[Grid]) -> float:
        (self._last,), before = actions, self.count
        robot = Robot(copy.deepcopy(self._last), self._last.place, self._last.facing)
        self._steps += 1
        try:
            robot.run(self._program)
        except Crash:
            return 0
        self._outcomes.update(robot.outcomes)
        self._kept += [self._last] * (self.count > before)
        return (self.count - before) / self._total

    def _decided(self, whimsy: float) -> tuple[Undecided, bool]:
        """Take an outcome that is still wanted, entering a loop before leaving it."""

        def decide(test: Statement, robot: Robot) -> bool:
            false, true = (
                outcome not in self._outcomes and outcome not in robot.outcomes
                for outcome in (2 * test.number, 2 * test.number + 1)
            )
            if self._rng.random() < whimsy or (test.word != "WHILE" and true == false):
                return self._rng.random() < 0.5
            inner = (s.number for s in language.statements(test.blocks[0]) if s.sense)
            wanted = {2 * number + way for number in inner for way in (0, 1)} - self._outcomes
            return true or (
                test.word == "WHILE"
                and not wanted <= robot.outcomes.keys()
                and self._rng.random() < 0.8
            )

        ground = Undecided(decide)
        return ground, ground.follow(self._program)

    def heuristic(self) -> Policy:
        return Rule(lambda _: self._decided(0.15 * bool(self._steps))[0].grid())

    def advice(self, observation: Observation) -> Advice | None:
        def worth(trial: tuple[Undecided, bool]) -> tuple[int, int]:
            ground, ends_well = trial
            return ends_well * len(ground.robot.outcomes.keys() - self._outcomes), -len(
                ground.choices
            )

        best = max((self._decided(0.3) for _ in range(_SEARCHES)), key=worth)
        return Advice(choices=[*best[0].choices, END]) if worth(best)[0] else None

    def baselines(self) -> Mapping[str, Policy]:
        return {
            "random": Rule(lambda _: self._random()),
            "mutation": Rule(lambda _: self._mutant()),
        }

    def _random(self) -> Grid:
        rng, cells = self._rng, [(row, column) for row in range(10) for column in range(10)]
        grid = Grid(10, 10, rng.choice(cells), rng.choice(list(language.DIRECTIONS.values())))
        grid.walls = {cell for cell in cells if cell != grid.place and rng.random() < 0.1}
        marked = (cell for cell in cells if cell not in grid.walls and rng.random() < 0.3)
        grid.markers = Counter({cell: rng.randint(1, 9) for cell in marked})
        return grid

    def _mutant(self) -> Grid:
        """Of a grid that covered something, with a few cells near the robot changed."""
        if not self._kept:
            return self._random()
        rng, grid = self._rng, copy.deepcopy(self._rng.choice(self._kept))
        for _ in range(rng.randint(2, 6)):
            row, column = (at + rng.choice((-2, -1, -1, 0, 0, 1, 1, 2)) for at in grid.place)
            grid.markers[row, column] = 0 if grid.markers[row, column] else rng.randint(1, 9)
            grid.walls ^= {(row, column)} - {grid.place} if rng.random() < 0.4 else set()
        return grid

    def picture(self) -> str:
        return f"{self.name}\n{self._last or ''}"


def _maker(source: str) -> Maker | None:
    has_condition = any(s.sense for s in language.statements(language.parse(source)))
    return partial(Karel, source) if has_condition else None


def _read(path: Path) -> list[Maker]:
    return read_programs(path, _maker)


WORLD = World(
    "karel",
    Schema(TOKENS, len(_WORDS), node_features=2, edge_types=len(EdgeType), progress_features=3),
    steps=5,
    generate=lambda rng, size: Karel(language.generate(rng), rng),
    for_training=lambda rng: (Karel(language.generate(rng), rng), rng.choice((1, 5))),
    read=_read,
)
