"""Share effort among rivals by what each has lately yielded."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Generic, TypeVar

Rival = TypeVar("Rival", bound=Hashable)
_MEMORY = 0.25  # of a rival's whole history


class Shares(Generic[Rival]):
    """Each has a clock that runs with its costs, the faster the less it yields. The slowest is due."""

    def __init__(self, weights: Mapping[Rival, float], least: float, most: float) -> None:
        """A rival's weight is multiplied by its yield over the average, within `least` and `most`."""
        self._weights, self._least, self._most = weights, least, most
        self._clocks = dict.fromkeys(weights, 0.0)
        self._gains = dict.fromkeys(weights, 0.0)
        self._costs = dict.fromkeys(weights, 0.0)
        self._spent = 0.0

    def due(self, available: Iterable[Rival]) -> Rival:
        rival = min(available, key=self._clocks.__getitem__)
        for other, clock in self._clocks.items():  # no saving up while there is nothing to do
            self._clocks[other] = max(clock, self._clocks[rival])
        return rival

    def charge(self, rival: Rival, cost: float, gain: float) -> None:
        self._spent += cost
        fading = 1 - min(0.5, cost / (_MEMORY * self._spent or 1))
        for other in self._weights:
            self._gains[other] *= fading
            self._costs[other] *= fading
        self._gains[rival] += gain
        self._costs[rival] += cost
        # One find's worth of cost at the average yield is the prior, so luck alone moves little.
        prior = sum(self._costs.values()) / (sum(self._gains.values()) + 1)
        advantage = (self._gains[rival] + 1) * prior / (self._costs[rival] + prior or 1)
        self._clocks[rival] += cost / (
            self._weights[rival] * min(max(advantage, self._least), self._most)
        )
