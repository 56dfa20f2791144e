"""A sequence decoder that, at each step, generates a token or points at a node to copy it.

Pointing is after Vinyals et al. (2015). Only what a draft calls legal has any probability, in
training, sampling and beam search alike, so whatever is decoded is well formed.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from gexplore.environment import Draft
from gexplore.policy.encoder import Encoded

HOPS = 4
Spelling = list[tuple[int, Sequence[int]]]  # each choice, with all that were legal then


class Beam(NamedTuple):
    log_prob: float
    draft: Draft


class Decoder(nn.Module):
    def __init__(self, tokens: int, width: int) -> None:
        super().__init__()
        self.token_count = tokens
        self.tokens = nn.Embedding(tokens + 1, width)  # the extra one begins every sequence
        self.recurrence = nn.GRU(width, 2 * width, batch_first=True)
        self.mix = nn.Sequential(nn.Linear(3 * width, 2 * width), nn.ReLU())
        self.generate = nn.Linear(2 * width, tokens)
        self.query = nn.Linear(2 * width, 2 * width)
        self.key = nn.Linear(width, width)
        self.agreement = nn.Linear(width, 1, bias=False)
        self.nearness = nn.Linear(2 * width, 2 * (HOPS + 1))

    def log_probs(
        self,
        scene: Encoded,  # of B scenes, or of one that all the sequences share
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
        so_far = (visited[:, None] + pointed.cumsum(1)).clamp(max=1)  # (B, T, N)
        scores = self._point(scene, outputs, pointed, so_far, legal[..., self.token_count :])
        logits = torch.cat([self.generate(outputs), scores], dim=-1)  # (B, T, K + N)
        return logits.masked_fill(~legal, -math.inf).log_softmax(-1), last[0], so_far[:, -1]

    def _point(
        self, scene: Encoded, outputs: Tensor, pointed: Tensor, so_far: Tensor, legal: Tensor
    ) -> Tensor:
        """(B, T, N) scores. The paper's term is dear, so it is worked out only where legal."""
        if not legal.any():
            return torch.zeros_like(pointed)
        product, summand = self.query(outputs).chunk(2, dim=-1)  # (B, T, D) each
        scores: Tensor = product @ scene.nodes.transpose(1, 2) / math.sqrt(product.shape[-1])
        row, step, node = legal.nonzero(as_tuple=True)
        keys = self.key(scene.nodes).flatten(0, 1)  # (B * N, D)
        keys = keys.index_select(0, row % len(scene.nodes) * legal.shape[2] + node)
        queries = summand.flatten(0, 1).index_select(0, row * legal.shape[1] + step)
        agreement = 8 * self.agreement(torch.tanh(keys + queries))[:, 0]
        scores = scores.index_put((row, step, node), agreement, accumulate=True)
        # What to copy is usually close in the graph to what was chosen last, or earlier.
        reach = [torch.stack([pointed, so_far], dim=2).flatten(1, 2)]  # (B, 2T, N)
        adjacency = scene.adjacency.squeeze(0)
        for _ in range(HOPS):
            reach.append((reach[-1] + reach[-1] @ adjacency).clamp(max=1))
        within = torch.stack(reach, dim=2).reshape(*legal.shape[:2], -1, legal.shape[2])
        return scores + 3 * torch.einsum("bth,bthn->btn", self.nearness(outputs), within)

    def score(
        self, scene: Encoded, state: Tensor, spellings: Sequence[Spelling]
    ) -> tuple[Tensor, Tensor]:
        """Each whole spelling's log-probability, and the entropy summed along it: both (B,)."""
        steps, node_count = max(map(len, spellings)), scene.nodes.shape[1]
        padding: Spelling = [(0, (0,))]  # a certain choice, which adds nothing
        padded = [step for s in spellings for step in s + padding * (steps - len(s))]
        chosen = torch.as_tensor([choice for choice, _ in padded]).view(-1, steps)
        legal = self._mask([options for _, options in padded], node_count).view(*chosen.shape, -1)
        previous = torch.cat([torch.full_like(chosen[:, :1], -1), chosen[:, :-1]], dim=1)
        visited = torch.zeros(len(chosen), node_count)
        log_probs, _, _ = self.log_probs(scene, previous, legal, state, visited)
        return log_probs.gather(-1, chosen[..., None]).sum((1, 2)), entropy(log_probs).sum(1)

    def sample(
        self, scene: Encoded, state: Tensor, drafts: Sequence[Draft], rng: np.random.Generator
    ) -> list[Spelling]:
        """Complete the drafts together, one to a row of the batch."""
        spellings: list[Spelling] = [[] for _ in drafts]
        previous, visited = [-1] * len(drafts), torch.zeros(len(drafts), scene.nodes.shape[1])
        while any(options := [draft.legal() for draft in drafts]):
            log_probs, state, visited = self._step(scene, previous, options, state, visited)
            previous = (log_probs + rng.gumbel(size=log_probs.shape)).argmax(-1).tolist()
            for row, choice in enumerate(previous):
                if options[row]:
                    drafts[row].push(choice)
                    spellings[row].append((choice, options[row]))
        return spellings

    def beam_search(self, scene: Encoded, state: Tensor, draft: Draft, width: int) -> list[Beam]:
        """Up to `width` completions of one draft in one scene, the likeliest first."""
        live, options = [Beam(0.0, draft)], [draft.legal()]
        finished: list[Beam] = []
        previous, visited = [-1], torch.zeros(1, scene.nodes.shape[1])
        while live:
            log_probs, state, visited = self._step(scene, previous, options, state, visited)
            totals = (log_probs + np.array([[beam.log_prob] for beam in live])).ravel()
            allowed = np.flatnonzero(np.isfinite(totals))
            best = allowed[np.argsort(-totals[allowed], kind="stable")[: width - len(finished)]]
            parents, live, options, previous, rows = live, [], [], [], []
            for index in best.tolist():
                row, choice = divmod(index, log_probs.shape[1])
                beam = Beam(float(totals[index]), parents[row].draft.copy())
                beam.draft.push(choice)
                if following := beam.draft.legal():
                    live.append(beam)
                    options.append(following)
                    previous.append(choice)
                    rows.append(row)
                else:
                    finished.append(beam)
            state, visited = state[rows], visited[rows]
        return sorted(finished, key=lambda beam: -beam.log_prob)

    def _step(
        self,
        scene: Encoded,
        previous: list[int],
        options: Sequence[Sequence[int]],
        state: Tensor,
        visited: Tensor,
    ) -> tuple[NDArray[np.float32], Tensor, Tensor]:
        legal = self._mask([choices or (0,) for choices in options], visited.shape[1])
        log_probs, state, visited = self.log_probs(
            scene, torch.as_tensor(previous)[:, None], legal[:, None], state, visited
        )
        return log_probs[:, 0].numpy(force=True), state, visited

    def _mask(self, options: Sequence[Sequence[int]], node_count: int) -> Tensor:
        mask = np.zeros((len(options), self.token_count + node_count), bool)
        rows = np.repeat(np.arange(len(options)), list(map(len, options)))
        mask[rows, [choice for choices in options for choice in choices]] = True
        return torch.as_tensor(mask)


def entropy(log_probs: Tensor) -> Tensor:
    return -(log_probs.exp() * log_probs.clamp(min=-100)).sum(-1)
