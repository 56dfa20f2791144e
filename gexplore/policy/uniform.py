"""The `random` policy: the same leads and legal choices as a network, all equally likely."""

from random import Random

from gexplore.environment import Action, Observation


class RandomPolicy:
    def __init__(self, seed: int) -> None:
        self._rng = Random(seed)

    def act(self, observation: Observation, count: int) -> list[Action]:
        lead = self._rng.choice(observation.leads)
        drafts = [lead.draft() for _ in range(min(count, 8))]
        for draft in drafts:
            while choices := draft.legal():
                draft.push(self._rng.choice(choices))
        return [draft.action() for draft in drafts]
