"""From a policy's name to the policy, with torch imported only when it will not be in the way."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from gexplore.engine.exploration import Exploration
from gexplore.environment import Policy
from gexplore.errors import UsageError

NAMES = ("learned", "heuristic", "random", "untrained")
PolicyMaker = Callable[[Exploration, int], Policy]  # for one campaign, with a seed
# Importing torch takes a core for a second or more. With none to spare, the opening burst of
# finds goes first.
_SHARED_CORE_DELAY = 4.0


def is_network(name: str) -> bool:
    return name not in ("heuristic", "random")


def check_name(name: str) -> None:
    if name not in NAMES and not Path(name).exists():
        raise UsageError(
            f"--policy {name}: no such checkpoint file, and not one of {', '.join(NAMES)}."
        )


def prepare(name: str) -> Callable[[], PolicyMaker]:
    """Check the checkpoint now, and return the slow part of loading it."""
    from gexplore.policy.uniform import RandomPolicy

    if name == "heuristic":
        return lambda: lambda world, seed: world.heuristic()
    if name == "random":
        return lambda: lambda world, seed: RandomPolicy(seed)
    from gexplore.policy.checkpoint import read_checkpoint, shipped_path

    checkpoint = (
        None
        if name == "untrained"
        else read_checkpoint(shipped_path() if name == "learned" else Path(name))
    )

    def load() -> PolicyMaker:
        from gexplore.engine.scene import SCHEMA
        from gexplore.policy.learned import LearnedPolicy, restore_network, untrained_network

        trained = None if checkpoint is None else restore_network(checkpoint, SCHEMA)
        return lambda world, seed: LearnedPolicy(trained or untrained_network(SCHEMA, seed), seed)

    return load


class PendingPolicy:
    """Loads in a thread of its own, unless a campaign has to wait for it."""

    def __init__(self, name: str, world: Exploration, seed: int) -> None:
        load = prepare(name)
        self._make: Callable[[], Policy] = lambda: load()(world, seed)
        self._future: Future[Policy] | None = None
        cores = (
            len(os.sched_getaffinity(0))
            if hasattr(os, "sched_getaffinity")
            else os.cpu_count() or 1
        )
        self._start_at = time.monotonic() + (0 if cores > world.pool.size else _SHARED_CORE_DELAY)

    def get(self, wait: bool) -> Policy | None:
        if self._future is None and (wait or time.monotonic() >= self._start_at):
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
