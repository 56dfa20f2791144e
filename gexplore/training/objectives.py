"""What the network is trained to do: learn from hindsight, then earn the coverage reward."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from gexplore.environment import Environment
from gexplore.policy.decoder import entropy
from gexplore.policy.learned import LearnedPolicy
from gexplore.policy.network import Decision, Episode, Network

DISCOUNT = 0.9
_VALUE_WEIGHT, _ENTROPY_WEIGHT = 1.0, 0.002
_SPELLING_WEIGHT = 0.5


@dataclass(slots=True)
class Rollout:
    decisions: list[Decision] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    coverage: float = 0

    def returns(self) -> list[float]:
        rewards = self.rewards
        return [
            sum(r * DISCOUNT**ahead for ahead, r in enumerate(rewards[t:]))
            for t in range(len(rewards))
        ]


def imitation_loss(network: Network, episodes: Sequence[Episode], landmarks: bool = True) -> Tensor:
    """Point at each lead in proportion to its yield, and spell what search found."""
    scores = network.score(episodes, landmarks)
    decisions = [decision for episode in episodes for decision in episode]
    targets, offsets = np.zeros((2, *scores.leads.shape), np.float32)
    for row, decision in enumerate(decisions):
        if decision.yields is not None and decision.stands_for is not None:
            worth = decision.yields * decision.stands_for
            targets[row, : len(worth)] = worth / worth.sum()
            offsets[row, : len(worth)] = np.log(decision.stands_for)
    log_probs = (scores.leads + torch.as_tensor(offsets)).log_softmax(-1).clamp(min=-100)
    # Less the least that it can be, so that the figure does not depend on the menus' sizes.
    wanted = torch.as_tensor(targets)
    pointing = (torch.xlogy(wanted, wanted) - wanted * log_probs).sum()
    lessons = sum(d.yields is not None or d.scene is not None for d in decisions)
    return (pointing - _SPELLING_WEIGHT * scores.spelling_log_prob.sum()) / (lessons or 1)


def play(network: Network, world: Environment, steps: int, seed: int) -> Rollout:
    policy, rollout = LearnedPolicy(network, seed), Rollout()
    while len(rollout.rewards) < steps and world.covered < 1:
        world.steps_left = steps - len(rollout.rewards)
        decision, action = policy.play(world.observe(), 1.0)
        rollout.decisions.append(decision)
        rollout.rewards.append(world.step([action]))
    rollout.coverage = world.covered
    return rollout


def actor_critic_loss(network: Network, rollouts: Sequence[Rollout]) -> Tensor:
    """Each choice is judged against the value as it stood just before that choice was made."""
    scores = network.score([rollout.decisions for rollout in rollouts])
    returns = torch.as_tensor([value for rollout in rollouts for value in rollout.returns()])
    picks = torch.as_tensor([[d.lead] for rollout in rollouts for d in rollout.decisions])
    log_probs = scores.leads.log_softmax(-1)
    before, after = returns - scores.value_before, returns - scores.value_after
    actor = -_standardised(before) * log_probs.gather(1, picks)[:, 0]
    actor = actor - _standardised(after) * scores.spelling_log_prob
    critic = before.square() + after.square()
    spread = entropy(log_probs) + scores.spelling_entropy
    return (actor + _VALUE_WEIGHT * critic - _ENTROPY_WEIGHT * spread).mean()


def _standardised(advantages: Tensor) -> Tensor:
    centred = advantages.detach() - advantages.detach().mean()
    return centred / (centred.square().mean().sqrt() + 1e-3)
