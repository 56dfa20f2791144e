"""The `random` policy: the same leads and legal choices as a network, all equally likely."""

from random import Random

from gexplore.environment import Action, Observation


class RandomPolicy:
    def __init__(self, seed: int) -> None:
        self._rng = Random(seed)

    def act(self, observation: Observation, count: int) -> list[Action]:
        order = list(range(len(observation.menu.places)))
        self._rng.shuffle(order)
        observation.shortlist(order)
        drafts = [observation.lead(index).draft() for index in order[:count]]
        for draft in drafts:
            while choices := draft.legal():
                draft.push(self._rng.choice(choices))
        return [draft.action() for draft in drafts]
