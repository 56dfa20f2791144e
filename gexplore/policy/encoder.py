"""A gated graph network over a batch of scenes, with an attentive readout."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from gexplore.environment import Scene, Schema


@dataclass(frozen=True, slots=True)
class Encoded:
    """B scenes, padded to N nodes, with D features."""

    nodes: Tensor  # (B, N, D)
    summary: Tensor  # (B, D)
    adjacency: Tensor  # (B, N, N)  1 where an edge runs either way

    def select(self, rows: Tensor) -> "Encoded":
        return Encoded(self.nodes[rows], self.summary[rows], self.adjacency[rows])


class Encoder(nn.Module):
    def __init__(self, schema: Schema, width: int, rounds: int) -> None:
        super().__init__()
        self.rounds, self.edge_types = rounds, schema.edge_types
        self.categories = nn.EmbeddingBag(schema.categories, width, mode="sum", padding_idx=0)
        nn.init.normal_(self.categories.weight, std=0.3)
        self.features = nn.Linear(schema.node_features, width)
        self.message = nn.Linear(width, width)
        # One gate for each type and direction of edge costs far less than one matrix for each.
        self.gates = nn.Embedding(2 * schema.edge_types, width)
        self.update = nn.GRUCell(width, width)
        self.output = nn.Sequential(nn.Linear(2 * width, width), nn.LayerNorm(width))
        self.attention = nn.Linear(width, 1)

    def forward(self, scenes: Sequence[Scene]) -> Encoded:
        sizes = np.array([len(scene.categories) for scene in scenes])  # V nodes in all
        edges = torch.from_numpy(np.concatenate([scene.edges for scene in scenes]))  # (E, 3)
        owner = np.repeat(np.arange(len(scenes)), [len(scene.edges) for scene in scenes])  # (E,)
        offset = torch.from_numpy((sizes.cumsum() - sizes)[owner])
        start, end = edges[:, 0] + offset, edges[:, 1] + offset
        source, destination = torch.cat([start, end]), torch.cat([end, start])  # (2E,)
        degree = torch.bincount(destination, minlength=int(sizes.sum()))  # (V,)
        gates = self.gates(torch.cat([edges[:, 2], edges[:, 2] + self.edge_types]))  # (2E, D)
        gates = gates * degree[destination, None].rsqrt()

        initial = self.categories(torch.from_numpy(np.concatenate([s.categories for s in scenes])))
        initial = initial + self.features(
            torch.from_numpy(np.concatenate([s.features for s in scenes]))
        )
        state = initial  # (V, D)
        for _ in range(self.rounds):
            messages = self.message(state).index_select(0, source) * gates  # (2E, D)
            state = self.update(torch.zeros_like(state).index_add_(0, destination, messages), state)
        state = self.output(torch.cat([state, initial], dim=-1))

        present = torch.from_numpy(np.arange(sizes.max()) < sizes[:, None])  # (B, N)
        nodes = state.new_zeros(*present.shape, state.shape[-1])  # (B, N, D)
        nodes[present] = state
        weights = self.attention(nodes).squeeze(-1).masked_fill(~present, -math.inf).softmax(-1)
        adjacency = state.new_zeros(*present.shape, present.shape[1])
        adjacency[owner, edges[:, 0], edges[:, 1]] = adjacency[owner, edges[:, 1], edges[:, 0]] = 1
        return Encoded(nodes, torch.einsum("bn,bnd->bd", weights, nodes), adjacency)
