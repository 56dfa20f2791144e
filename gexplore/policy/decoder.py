"""A sequence decoder that, at each step, generates a token or points at a node to copy it."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from gexplore.environment import Draft
from gexplore.policy.encoder import Encoded

HOPS = 4
Spelling = list[tuple[int, list[int]]]  # each choice, with all that were legal then


class Decoder(nn.Module):
    def __init__(self, tokens: int, width: int) -> None:
        super().__init__()
        self.token_count = tokens
        self.tokens = nn.Embedding(tokens + 1, width)  # the extra one begins every sequence
        self.recurrence = nn.GRU(width, 2 * width, batch_first=True)
        self.mix = nn.Sequential(nn.Linear(3 * width, 2 * width), nn.ReLU())
        self.generate = nn.Linear(2 * width, tokens)
        self.query = nn.Linear(2 * width, width)
        self.nearness = nn.Linear(2 * width, 2 * (HOPS + 1))

    def log_probs(
        self,
        scene: Encoded,
        previous: Tensor,  # (B, T)          B sequences, T steps; -1 begins a sequence
        legal: Tensor,  # (B, T, K + N)      bool; K tokens, N nodes; each row has a True
        state: Tensor,  # (B, 2D)
        visited: Tensor,  # (B, N)           1 at the nodes pointed at before these steps
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Log-probabilities of the next choice at each step, and the new `state` and `visited`."""
        node_count = scene.nodes.shape[1]
        pointed = (previous[..., None] == torch.arange(node_count) + self.token_count).float()
        is_token = (previous < self.token_count)[..., None]  # (B, T, 1)
        token = self.tokens(previous.clamp(max=self.token_count - 1) + 1)
        inputs = token * is_token + pointed @ scene.nodes  # (B, T, D)
        outputs, last = self.recurrence(inputs, state[None])  # (B, T, 2D)
        outputs = self.mix(torch.cat([outputs, inputs], dim=-1))

        scores = self.query(outputs) @ scene.nodes.transpose(1, 2) / math.sqrt(inputs.shape[-1])
        # What to copy is usually close in the graph to what was chosen last, or earlier.
        so_far = (visited[:, None] + pointed.cumsum(1)).clamp(max=1)  # (B, T, N)
        reach = [torch.stack([pointed, so_far], dim=2).flatten(1, 2)]  # (B, 2T, N)
        for _ in range(HOPS):
            reach.append((reach[-1] + reach[-1] @ scene.adjacency).clamp(max=1))
        within = torch.stack(reach, dim=2).reshape(*previous.shape, -1, node_count)  # (B, T, 2H, N)
        scores = scores + 3 * torch.einsum("bth,bthn->btn", self.nearness(outputs), within)

        logits = torch.cat([self.generate(outputs), scores], dim=-1)  # (B, T, K + N)
        return logits.masked_fill(~legal, -math.inf).log_softmax(-1), last[0], so_far[:, -1]

    def score(
        self, scene: Encoded, state: Tensor, spellings: Sequence[Spelling]
    ) -> tuple[Tensor, Tensor]:
        """Each whole spelling's log-probability, and the entropy summed along it: both (B,)."""
        steps, node_count = max(map(len, spellings)), scene.nodes.shape[1]
        choices = np.zeros((len(spellings), steps), np.int64)
        legal = np.zeros((*choices.shape, self.token_count + node_count), bool)
        for row, spelling in enumerate(spellings):
            legal[row, len(spelling) :, 0] = True  # padding is a certain choice, and adds nothing
            for step, (choice, options) in enumerate(spelling):
                choices[row, step], legal[row, step, options] = choice, True
        chosen, mask = torch.from_numpy(choices), torch.from_numpy(legal)
        previous = torch.cat([torch.full_like(chosen[:, :1], -1), chosen[:, :-1]], dim=1)
        log_probs, _, _ = self.log_probs(
            scene, previous, mask, state, torch.zeros(len(chosen), node_count)
        )
        return log_probs.gather(-1, chosen[..., None]).sum((1, 2)), entropy(log_probs).sum(1)

    def sample(
        self,
        scene: Encoded,
        state: Tensor,
        drafts: Sequence[Draft],
        temperature: float,
        rng: torch.Generator,
    ) -> list[Spelling]:
        """Complete the drafts together, one to a row of the batch."""
        spellings: list[Spelling] = [[] for _ in drafts]
        previous, visited = torch.full((len(drafts), 1), -1), torch.zeros(scene.nodes.shape[:2])
        while any(options := [draft.legal() for draft in drafts]):
            legal = np.zeros((len(drafts), 1, self.token_count + visited.shape[1]), bool)
            for row, choices in enumerate(options):
                legal[row, 0, choices or 0] = True
            log_probs, state, visited = self.log_probs(
                scene, previous, torch.from_numpy(legal), state, visited
            )
            previous = draw(log_probs[:, 0], temperature, rng)
            for row, choice in enumerate(previous[:, 0].tolist()):
                if options[row]:
                    drafts[row].push(choice)
                    spellings[row].append((choice, options[row]))
        return spellings


def draw(log_probs: Tensor, temperature: float, rng: torch.Generator) -> Tensor:
    return torch.multinomial((log_probs / temperature).softmax(-1), 1, generator=rng)


def entropy(log_probs: Tensor) -> Tensor:
    return -(log_probs.exp() * log_probs.clamp(min=-100)).sum(-1)
