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


class Encoder(nn.Module):
    def __init__(self, schema: Schema, width: int) -> None:
        super().__init__()
        self.edge_types = schema.edge_types
        self.categories = nn.EmbeddingBag(schema.categories, width, mode="sum", padding_idx=0)
        nn.init.normal_(self.categories.weight, std=0.3)
        self.features = nn.Linear(schema.node_features, width)
        self.message = nn.Linear(width, width)
        # One gate for each type and direction of edge costs far less than one matrix for each.
        self.gates = nn.Embedding(2 * schema.edge_types, width)
        self.update = nn.GRUCell(width, width)
        self.output = nn.Sequential(nn.Linear(2 * width, width), nn.LayerNorm(width))
        self.attention = nn.Linear(width, 1)

    def forward(self, scenes: Sequence[Scene], rounds: int) -> Encoded:
        whole = Scene.joined(scenes)  # V nodes and E edges in all
        start, end, kind = torch.as_tensor(whole.edges).T
        source, destination = torch.cat([start, end]), torch.cat([end, start])  # (2E,)
        degree = torch.bincount(destination, minlength=len(whole.features))  # (V,)
        gates = self.gates(torch.cat([kind, kind + self.edge_types]))  # (2E, D)
        gates = gates * degree[destination, None].rsqrt()

        initial = self.categories(torch.as_tensor(whole.categories))
        state = initial = initial + self.features(torch.as_tensor(whole.features))  # (V, D)
        for _ in range(rounds):
            messages = self.message(state).index_select(0, source) * gates  # (2E, D)
            state = self.update(torch.zeros_like(state).index_add_(0, destination, messages), state)
        state = self.output(torch.cat([state, initial], dim=-1))

        sizes = np.array([len(scene.categories) for scene in scenes])
        present = torch.as_tensor(np.arange(sizes.max()) < sizes[:, None])  # (B, N)
        owner, place = present.nonzero(as_tuple=True)  # (V,) each
        nodes = state.new_zeros(present.numel(), state.shape[-1])
        nodes = nodes.index_copy(0, owner * present.shape[1] + place, state)
        nodes = nodes.view(*present.shape, -1)  # (B, N, D)
        weights = self.attention(nodes).squeeze(-1).masked_fill(~present, -math.inf).softmax(-1)
        adjacency = state.new_zeros(*present.shape, present.shape[1])
        adjacency[owner[source], place[source], place[destination]] = 1
        return Encoded(nodes, torch.einsum("bn,bnd->bd", weights, nodes), adjacency)
