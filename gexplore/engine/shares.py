"""Share effort among rivals in proportion to what each has lately yielded."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Generic, TypeVar

Rival = TypeVar("Rival", bound=Hashable)
_MEMORY = 0.2  # of the whole history


class Shares(Generic[Rival]):
    """Each has a clock that runs with its costs, faster the less it yields. The slowest is due."""

    def __init__(self, idle_shares: Mapping[Rival, float]) -> None:
        """`idle_shares` are the proportions while nobody is gaining anything."""
        # With no gains, a share settles at the square root of the gain that is taken on trust.
        self._trusted = {rival: share**2 for rival, share in idle_shares.items()}
        self._clocks = dict.fromkeys(idle_shares, 0.0)
        self._gains = dict.fromkeys(idle_shares, 0.0)
        self._costs = dict.fromkeys(idle_shares, 0.0)
        self._spent = 0.0

    def due(self, available: Iterable[Rival]) -> Rival:
        rival = min(available, key=self._clocks.__getitem__)
        for other, clock in self._clocks.items():  # no saving up while there is nothing to do
            self._clocks[other] = max(clock, self._clocks[rival])
        return rival

    def credit(self, rival: Rival, gain: float) -> None:
        self._gains[rival] += gain

    def charge(self, rival: Rival, cost: float, gain: float) -> None:
        self._spent += cost
        fading = 1 - min(0.5, cost / (_MEMORY * self._spent or 1))
        for other in self._clocks:
            self._gains[other] *= fading
            self._costs[other] *= fading
        self._gains[rival] += gain
        self._costs[rival] += cost
        mean_gain = sum(self._gains.values()) / len(self._gains)
        hoped = self._gains[rival] + self._trusted[rival] * (1 + mean_gain)
        relative_cost = self._costs[rival] / (sum(self._costs.values()) or 1)
        self._clocks[rival] += cost * relative_cost * (1 + mean_gain) / hoped
