"""A world of one's own: `gexplore train --world examples.lock_world:WORLD`.

Each dial of a lock shows a digit, and opens when it is turned to the digit after that.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from gexplore.environment import Observation, Policy, Scene, Schema
from gexplore.worlds.world import Advice, OneScene, Rule, World

DIGITS = 4  # they are the tokens; the dial i is the choice DIGITS + i


@dataclass
class Turn:
    """An action being spelt: point at a dial, then generate a digit."""

    dials: int
    choices: tuple[int, ...] = ()

    def legal(self) -> list[int]:
        return list([range(DIGITS, DIGITS + self.dials), range(DIGITS), ()][len(self.choices)])

    def push(self, choice: int) -> None:
        self.choices += (choice,)

    def copy(self) -> "Turn":
        return replace(self)

    def action(self) -> tuple[int, ...]:
        return self.choices


class Lock:
    def __init__(self, rng: Random, size: int | None = None) -> None:
        self.shown = rng.choices(range(DIGITS), k=size or 3)
        self.name, self.open, self.steps_left = str(self.shown), set[int](), math.inf

    @property
    def count(self) -> int:
        return len(self.open)

    @property
    def covered(self) -> float:
        return self.count / len(self.shown)

    def observe(self) -> Observation:
        categories = np.array([[1 + digit] for digit in self.shown])
        features = np.array([[dial in self.open] for dial in range(len(self.shown))], np.float32)
        scene = Scene(categories, features, edges=np.zeros((0, 3), np.int64))
        return OneScene(scene, Turn(len(self.shown)), progress=[self.covered])

    def step(self, actions: Sequence[tuple[int, ...]]) -> float:
        ((pointed, digit),), before = actions, self.covered
        if digit == (self.shown[pointed - DIGITS] + 1) % DIGITS:
            self.open.add(pointed - DIGITS)
        return self.covered - before

    def advice(self, observation: Observation) -> Advice:
        dial = min(set(range(len(self.shown))) - self.open)
        return Advice(choices=(DIGITS + dial, (self.shown[dial] + 1) % DIGITS))

    def heuristic(self) -> Policy:
        return Rule(lambda observation: self.advice(observation).choices)

    def baselines(self) -> dict[str, Policy]:
        return {}

    def picture(self) -> str:
        return " ".join("*" if at in self.open else str(n) for at, n in enumerate(self.shown))


SCHEMA = Schema(tokens=DIGITS, categories=1 + DIGITS, node_features=1, edge_types=1)
WORLD = World("lock", SCHEMA, steps=3, generate=Lock, for_training=lambda rng: (Lock(rng), 3))
