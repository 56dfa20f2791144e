"""From a policy's name to the policy, with torch imported only when it will not be in the way."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING

from gexplore.base.errors import UsageError
from gexplore.base.machine import usable_cores
from gexplore.base.names import POLICIES
from gexplore.engine.exploration import Exploration
from gexplore.environment import Environment, Policy
from gexplore.policy.uniform import RandomPolicy

if TYPE_CHECKING:
    from gexplore.policy.checkpoint import Checkpoint
    from gexplore.policy.network import Network
    from gexplore.worlds.world import World

PolicyMaker = Callable[[Environment, int], Policy]  # for one campaign, with a seed
# Importing torch takes a core for a second or more. With none to spare, the opening burst of
# finds goes first.
_SHARED_CORE_DELAY = 4.0


def is_network(name: str) -> bool:
    return name not in ("heuristic", "random")


def check_name(name: str) -> None:
    if name not in POLICIES and not Path(name).exists():
        raise UsageError(
            f"--policy {name}: no such checkpoint file, and not one of {', '.join(POLICIES)}."
        )


def checkpoint_of(name: str, world: "World | None" = None) -> "Checkpoint | None":
    if name in POLICIES and name != "learned":
        return None
    from gexplore.policy.checkpoint import read_checkpoint, shipped_path

    return read_checkpoint(
        shipped_path(world.name if world else "default") if name == "learned" else Path(name)
    )


def network_maker(name: str, world: "World | None" = None) -> "Callable[[int], Network]":
    from gexplore.engine.menu.maker import SCHEMA
    from gexplore.policy.learned import restore_network, untrained_network

    schema = world.schema if world else SCHEMA
    if checkpoint := checkpoint_of(name, world):
        trained = restore_network(checkpoint, schema)
        return lambda seed: trained
    return lambda seed: untrained_network(schema, seed)


def load(name: str, world: "World | None" = None) -> PolicyMaker:
    """Slow, for a network. With no world, it is for programs."""
    if name == "heuristic":
        return lambda environment, seed: environment.heuristic()
    if name == "random":
        return lambda environment, seed: RandomPolicy(seed)
    from gexplore.policy.learned import LearnedPolicy

    network = network_maker(name, world)
    return lambda environment, seed: LearnedPolicy(network(seed), seed)


class PendingPolicy:
    """Loads in a thread of its own, unless a campaign has to wait for it."""

    def __init__(self, name: str, world: Exploration, seed: int) -> None:
        checkpoint_of(name)  # a bad one is refused now, however short the run
        self.uses_menus = name != "heuristic"
        self._make: Callable[[], Policy] = lambda: load(name)(world, seed)
        self._future: Future[Policy] | None = None
        self._start_at = time.monotonic() + (0 if usable_cores() > 1 else _SHARED_CORE_DELAY)

    def get(self, wait: bool, hurry: bool) -> Policy | None:
        if self._future is None and (wait or hurry or time.monotonic() >= self._start_at):
            self._future = Future()
            threading.Thread(
                target=self._load, args=(self._future,), name="gexplore-policy"
            ).start()
        return self._future.result() if self._future and (wait or self._future.done()) else None

    def _load(self, future: Future[Policy]) -> None:
        try:
            future.set_result(self._make())
        except BaseException as error:
            future.set_exception(error)
