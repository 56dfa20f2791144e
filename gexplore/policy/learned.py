"""A network as a policy, for one episode."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gexplore.base.errors import CheckpointError
from gexplore.environment import Action, Draft, Menu, Observation, Scene, Schema
from gexplore.policy.checkpoint import Checkpoint
from gexplore.policy.decoder import Spelling
from gexplore.policy.encoder import Encoded
from gexplore.policy.network import Architecture, Decision, Network


@contextmanager
def one_thread() -> Iterator[None]:
    """The tensors are tiny, and the other cores are the workers'."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class LearnedPolicy:
    def __init__(self, network: Network, seed: int) -> None:
        self._network, self._rng = network.eval(), np.random.default_rng(seed % 2**63)
        width = network.architecture.width
        self._history = torch.zeros(1, 1, width)
        self._landmarks = torch.zeros(1, 2 * width)  # the first row is for none
        self._leads = self._recalled = torch.zeros(1, width)  # of the menu that was last ranked

    def act(self, observation: Observation, count: int) -> list[Action]:
        with one_thread():
            return self.take(observation, self.ranked(observation.menu), count)

    @torch.no_grad()
    def ranked(self, menu: Menu, temperature: float = 0) -> NDArray[np.intp]:
        network = self._network
        if unseen := menu.landmarks[len(self._landmarks) - 1 :]:
            self._landmarks = torch.cat([self._landmarks, network.embed_landmarks(unseen)])
        landmarks = self._landmarks.index_select(0, torch.as_tensor(menu.places + 1))
        self._leads = network.embed_leads([menu], landmarks)
        self._recalled = network.recall(self._history[0])
        logits = network.lead_logits(self._leads, self._recalled).numpy(force=True)
        return np.argsort(-logits - temperature * self._rng.gumbel(size=len(logits)), kind="stable")

    def take(self, observation: Observation, order: NDArray[np.intp], count: int) -> list[Action]:
        """The best leads. Spelling is dear, so only the very best may be one that needs it."""
        first, *rest = ranking = order.tolist()
        lead = observation.lead(first)
        drafts, scene = [lead.draft()], None
        if not lead.is_complete:
            scene = self.encode(lead.scene())
            drafts = self.best_drafts(first, scene, drafts[0], max(count // 4, 1))
        self.remember(first, scene)
        others = (observation.lead(i) for i in _distinct(rest, observation.menu.groups, first))
        drafts += islice((o.draft() for o in others if o.is_complete), count - len(drafts))
        observation.shortlist(ranking)
        return [draft.action() for draft in drafts]

    @torch.no_grad()
    def encode(self, scene: Scene) -> Encoded:
        encoded: Encoded = self._network.encoder([scene], self._network.architecture.rounds)
        return encoded

    @torch.no_grad()
    def best_drafts(self, lead: int, scene: Encoded, draft: Draft, count: int) -> list[Draft]:
        """No wider a beam than is asked for: the likeliest of many is merely the shortest."""
        beams = self._network.decoder.beam_search(scene, self._state(lead, scene), draft, count)
        return [beam.draft for beam in beams]

    @torch.no_grad()
    def play(self, observation: Observation, temperature: float) -> tuple[Decision, Action]:
        """One action, drawn with the network's own probabilities if the temperature is 1."""
        order = self.ranked(observation.menu, temperature).tolist()
        lead = observation.lead(order[0])
        draft, scene, encoded, spelling = lead.draft(), None, None, Spelling()
        if not lead.is_complete:
            encoded = self.encode(scene := lead.scene())
            state = self._state(order[0], encoded)
            (spelling,) = self._network.decoder.sample(encoded, state, [draft], self._rng)
        self.remember(order[0], encoded)
        observation.shortlist(order)
        return Decision(observation.menu, order[0], scene, spelling), draft.action()

    @torch.no_grad()
    def remember(self, lead: int, scene: Encoded | None) -> None:
        _, self._history = self._network.history(self._moment(lead, scene)[None], self._history)

    def _moment(self, lead: int, scene: Encoded | None) -> Tensor:
        taken = self._leads[lead : lead + 1]
        return torch.cat([scene.summary if scene else torch.zeros_like(taken), taken], dim=-1)

    def _state(self, lead: int, scene: Encoded) -> Tensor:
        context = torch.cat([self._moment(lead, scene), self._recalled], dim=-1)
        state: Tensor = self._network.begin(context)
        return state


def _distinct(order: Iterable[int], groups: NDArray[np.integer], first: int) -> Iterator[int]:
    seen = {groups[first]}
    for index in order:
        if groups[index] not in seen:
            seen.add(groups[index])
            yield index


def untrained_network(schema: Schema, seed: int) -> Network:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed % 2**63)
        return Network(schema, Architecture())


def restore_network(checkpoint: Checkpoint, schema: Schema) -> Network:
    try:
        if Schema(**checkpoint.description["schema"]) != schema:
            raise CheckpointError(
                f"The checkpoint {checkpoint.path} is for another kind of environment."
            )
        network = Network(schema, Architecture(**checkpoint.description["architecture"]))
        network.load_state_dict(
            {key: torch.tensor(checkpoint.arrays[key]) for key in network.state_dict()}
        )
    except (KeyError, RuntimeError, TypeError) as error:
        raise CheckpointError(
            f"The checkpoint {checkpoint.path} does not fit the network: {error}"
        ) from None
    return network
