"""The course on a world: follow its teacher's advice, then earn its reward."""

from collections.abc import Container, Iterator
from random import Random

import numpy as np

from gexplore.cluster.parcel import Parcel
from gexplore.environment import Environment, Scene
from gexplore.policy.network import Decision, Network
from gexplore.training.course import Lesson
from gexplore.worlds.world import Playground, World


class WorldCourse:
    def __init__(self, world: World, excluded: Container[str]) -> None:
        self.schema, self._world, self._excluded = world.schema, world, excluded

    def packed(self, parcel: Parcel) -> "WorldCourse":
        return self

    def unpacked(self, mirror: str) -> "WorldCourse":
        return self

    def graphs(self, rng: Random) -> list[Scene]:
        leads = (ground.observe().lead(0) for ground, _ in self._grounds(40, rng))
        return [lead.scene() for lead in leads if not lead.is_complete]

    def lessons(self, network: Network, round: int, size: int, rng: Random) -> Iterator[Lesson]:
        for ground, steps in self._grounds(size, rng):
            episode = list(_advised(ground, steps))
            yield Lesson(episode, ground.covered)

    def games(self, size: int, rng: Random) -> Iterator[tuple[Environment, int]]:
        return self._grounds(size, rng)

    def _grounds(self, count: int, rng: Random) -> Iterator[tuple[Playground, int]]:
        drawn = (self._world.for_training(Random(rng.random())) for _ in range(count))
        return ((ground, steps) for ground, steps in drawn if ground.name not in self._excluded)


def _advised(ground: Playground, steps: int) -> Iterator[Decision]:
    for ground.steps_left in range(steps, 0, -1):
        observation = ground.observe()
        if ground.covered >= 1 or not (advice := ground.advice(observation)):
            return
        lead = observation.lead(advice.lead)
        decision, draft = Decision(observation.menu, advice.lead), lead.draft()
        if advice.yields:
            decision.yields = np.array(advice.yields, np.float32)
            decision.stands_for = np.ones_like(decision.yields)
        for choice in advice.choices:
            decision.scene = lead.scene()
            decision.spelling.append((choice, draft.legal()))
            draft.push(choice)
        yield decision
        ground.step([draft.action()])
