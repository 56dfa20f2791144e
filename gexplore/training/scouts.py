"""Who plays the episodes that training learns from: this process, or a Ray cluster."""

import contextlib
import copy
import math
from collections.abc import Callable, Iterator
from random import Random
from typing import Any

from gexplore.cluster.connection import connected, node_errors
from gexplore.cluster.parcel import Parcel
from gexplore.policy.learned import one_thread
from gexplore.policy.network import Network
from gexplore.training.course import Course, Lesson
from gexplore.training.objectives import Rollout, play


class Scouts:
    def __init__(self, course: Course) -> None:
        self._course = course

    def lessons(self, network: Network, rounds: range, size: int, seed: int) -> list[Lesson]:
        """For the first of the `rounds` that are left."""
        return _lessons(self._course, network, rounds[0], size, seed)

    def rollouts(self, network: Network, size: int, rng: Random) -> list[Rollout]:
        return _rollouts(self._course, network, size, rng.getrandbits(64))


class _OnRay(Scouts):
    """Each CPU gathers a later round's lessons, so those are played by a slightly older network.

    Rollouts are always the current network's. Ray runs a task again if its node is lost.
    """

    def __init__(self, course: Course, cpus: int) -> None:
        import ray

        parcel = Parcel()
        packed = course.packed(parcel)
        self._ray, self._cpus = ray, cpus
        self._cargo = ray.put(parcel), ray.put(packed)
        self._task: Any = ray.remote(_on_node).options(scheduling_strategy="SPREAD")
        self._coming: dict[int, Any] = {}

    def lessons(self, network: Network, rounds: range, size: int, seed: int) -> list[Lesson]:
        for round in rounds[: self._cpus]:
            if round not in self._coming:
                self._coming[round] = self._begin(_lessons, network, round, size, seed)
        return self._gathered([self._coming.pop(rounds[0])])

    def rollouts(self, network: Network, size: int, rng: Random) -> list[Rollout]:
        share = math.ceil(size / self._cpus)
        sizes = (min(share, size - first) for first in range(0, size, share))
        return self._gathered(
            [self._begin(_rollouts, network, n, rng.getrandbits(64)) for n in sizes]
        )

    def _begin(self, work: Callable[..., Any], network: Network, *arguments: int) -> Any:
        return self._task.remote(*self._cargo, work, copy.deepcopy(network).cpu(), *arguments)

    def _gathered(self, tasks: list[Any]) -> list[Any]:
        with node_errors():
            return [item for part in self._ray.get(tasks) for item in part]


@contextlib.contextmanager
def scouts_for(course: Course, address: str | None) -> Iterator[Scouts]:
    if address is None:
        yield Scouts(course)
        return
    with connected(address) as cpus:
        yield _OnRay(course, cpus)


def _on_node(parcel: Parcel, course: Course, work: Callable[..., Any], *arguments: Any) -> Any:
    with one_thread():
        return work(course.unpacked(parcel.unpack()), *arguments)


def _lessons(course: Course, network: Network, round: int, size: int, seed: int) -> list[Lesson]:
    return list(course.lessons(network, round, size, Random(f"lessons-{seed}-{round}")))


def _rollouts(course: Course, network: Network, size: int, seed: int) -> list[Rollout]:
    games = course.games(size, rng := Random(seed))
    played = (play(network, world, steps, rng.getrandbits(32)) for world, steps in games)
    return [rollout for rollout in played if rollout.decisions]
