"""Know an input again, in memory that grows neither with its size nor with a campaign's length."""

from collections.abc import Iterable

from gexplore.inputs.values import Input, fingerprint

_GENERATION = 30_000


class RecentInputs:
    """The last `_GENERATION` at least. Forgetting an older one only costs a repeated execution."""

    def __init__(self) -> None:
        self._newer: set[int] = set()
        self._older: set[int] = set()

    def __contains__(self, input: Input) -> bool:
        key = hash(fingerprint(input))
        return key in self._newer or key in self._older

    def update(self, inputs: Iterable[Input]) -> None:
        for input in inputs:
            self.add(input)

    def add(self, input: Input) -> bool:
        """Whether it is new."""
        key = hash(fingerprint(input))
        is_new = key not in self._newer and key not in self._older
        if len(self._newer) == _GENERATION:
            self._older, self._newer = self._newer, set()
        self._newer.add(key)
        return is_new
