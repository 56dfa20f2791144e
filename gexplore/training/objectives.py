"""What the network is trained to do: follow demonstrations, then earn the coverage reward."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from gexplore.engine.exploration import Exploration
from gexplore.policy.network import Decision, Network, Scores
from gexplore.training.arena import is_covered

DISCOUNT = 0.9
_VALUE_WEIGHT, _ENTROPY_WEIGHT = 1.0, 0.002


@dataclass(slots=True)
class Rollout:
    decisions: list[Decision] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)

    def returns(self) -> list[float]:
        rewards = self.rewards
        return [
            sum(r * DISCOUNT**ahead for ahead, r in enumerate(rewards[t:]))
            for t in range(len(rewards))
        ]


def imitation_loss(network: Network, episodes: Sequence[Sequence[Decision]]) -> Tensor:
    scores = network.score(episodes)
    return -(scores.lead_log_prob + scores.spelling_log_prob).mean()


def play(
    network: Network, worlds: Sequence[Exploration], steps: int, rng: torch.Generator
) -> list[Rollout]:
    """One sampled episode in each environment, all in step so that they share each forward pass."""
    rollouts = [Rollout() for _ in worlds]
    pasts: list[list[Tensor]] = [[] for _ in worlds]
    for step in range(steps):
        active = [index for index, world in enumerate(worlds) if not is_covered(world)]
        if not active:
            break
        for world in worlds:
            world.steps_left = steps - step
        observations = [worlds[index].observe() for index in active]
        decided = network.decide(observations, [pasts[index] for index in active], 1, 1.0, rng)
        for index, (decision, actions) in zip(active, decided, strict=True):
            rollouts[index].decisions.append(decision)
            rollouts[index].rewards.append(worlds[index].step(actions))
    return [rollout for rollout in rollouts if rollout.decisions]


def actor_critic_loss(network: Network, rollouts: Sequence[Rollout]) -> Tensor:
    """Each choice is judged against the value as it stood just before that choice was made."""
    scores: Scores = network.score([rollout.decisions for rollout in rollouts])
    returns = torch.tensor([value for rollout in rollouts for value in rollout.returns()])
    before, after = returns - scores.value_before, returns - scores.value_after
    actor = -_standardised(before) * scores.lead_log_prob
    actor = actor - _standardised(after) * scores.spelling_log_prob
    critic = before.square() + after.square()
    return (actor + _VALUE_WEIGHT * critic - _ENTROPY_WEIGHT * scores.entropy).mean()


def _standardised(advantages: Tensor) -> Tensor:
    centred = advantages.detach() - advantages.detach().mean()
    return centred / (centred.square().mean().sqrt() + 1e-3)
