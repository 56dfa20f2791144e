"""A network as a policy."""

import torch

from gexplore.environment import Action, Observation, Schema
from gexplore.errors import CheckpointError
from gexplore.policy.checkpoint import Checkpoint
from gexplore.policy.network import Architecture, Network

# One input should be the best guess. Several should differ from each other.
_SINGLE_TEMPERATURE, _BATCH_TEMPERATURE = 0.3, 1.0


class LearnedPolicy:
    def __init__(self, network: Network, seed: int) -> None:
        self._network = network
        self._rng = torch.Generator().manual_seed(seed % 2**63)
        self._past: list[torch.Tensor] = []

    def act(self, observation: Observation, count: int) -> list[Action]:
        temperature = _SINGLE_TEMPERATURE if count == 1 else _BATCH_TEMPERATURE
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # the tensors are tiny, and the other cores are the workers'
        try:
            ((_, actions),) = self._network.decide(
                [observation], [self._past], count, temperature, self._rng
            )
        finally:
            torch.set_num_threads(threads)
        return actions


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
