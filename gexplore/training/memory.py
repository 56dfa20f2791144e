"""The lessons so far: one file for each round, so that a resumed training has them all."""

import io
import math
import pickle
from collections.abc import Iterable
from pathlib import Path
from random import Random
from typing import Any

from gexplore.base.errors import UsageError
from gexplore.base.files import write_atomically
from gexplore.policy.network import Decision, Episode

_WINDOW = 32  # steps of a long episode that are learnt from together
_BATCH_COST = 100  # in labelled menus
_SPELLING_COST = 3
_LOADABLE = {"Decision", "Menu", "Scene", "dtype", "_frombuffer", "ndarray", "_reconstruct"}


class _Unpickler(pickle.Unpickler):
    """It makes records and arrays, and nothing else, whoever wrote the file."""

    def find_class(self, module: str, name: str) -> Any:
        if name not in _LOADABLE or module.partition(".")[0] not in ("gexplore", "numpy"):
            raise pickle.UnpicklingError(f"it holds a {name}")
        return super().find_class(module, name)


class Memory:
    def __init__(self, folder: Path, rounds: int) -> None:
        """It starts with what that many rounds have left in the folder."""
        self._folder = folder
        self._episodes: list[Episode] = []
        self._weights: list[float] = []  # cumulative
        for path in filter(Path.exists, map(self._file, range(rounds))):
            try:
                self._learn(_Unpickler(io.BytesIO(path.read_bytes())).load())
            except (EOFError, OSError, ValueError, pickle.UnpicklingError) as error:
                raise UsageError(f"{path} is damaged ({error}). Delete it to go on.") from None

    def __bool__(self) -> bool:
        return bool(self._episodes)

    def _file(self, round: int) -> Path:
        return self._folder / f"lessons-{round}.pickle"

    def add(self, round: int, episodes: list[Episode]) -> None:
        write_atomically(self._file(round), pickle.dumps(episodes, protocol=5))
        self._learn(episodes)

    def _learn(self, episodes: Iterable[Episode]) -> None:
        for episode in filter(None, episodes):
            self._episodes.append(episode)
            self._weights.append(sum(self._weights[-1:]) + math.ceil(len(episode) / _WINDOW))

    def batch(self, rng: Random) -> list[Episode]:
        windows: list[Episode] = []
        cost = 0.0
        while cost < _BATCH_COST:
            (episode,) = rng.choices(self._episodes, cum_weights=self._weights)
            start = _WINDOW * rng.randrange(math.ceil(len(episode) / _WINDOW))
            windows.append(episode[start : start + _WINDOW])
            cost += sum(map(_cost, windows[-1]))
        return windows


def _cost(decision: Decision) -> float:
    return 0.1 + (decision.yields is not None) + _SPELLING_COST * (decision.scene is not None)
