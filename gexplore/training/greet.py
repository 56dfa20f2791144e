"""Node embeddings from unlabelled graphs, by GREET (Liu et al., 2023).

A discriminator weighs each edge by how alike its ends are. The like edges are smoothed over, and
the unlike ones, which are most of a program's, are sharpened. The two views learn to agree.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

_WALK_STEPS = 16
_TEMPERATURE = 0.2
_ENCODER_STEPS = 2  # to each of the discriminator's


@dataclass(frozen=True, slots=True)
class Settings:
    width: int = 128  # of each view
    sharpening: float = 0.5
    neighbours: int = 20  # by raw features; they count as positives
    margin: float = 0.5
    low_masking: float = 0.5
    high_masking: float = 0.1
    edge_dropping: float = 0.1
    head_layers: int = 2
    batch: int = 1024  # nodes
    rate: float = 1e-3


class Unlabelled:
    """A graph of N nodes, with all that can be worked out before training."""

    def __init__(self, features: Tensor, edges: NDArray[np.int64], neighbours: int) -> None:
        """`features` are (N, F) and sparse in content; each of the (E, 2) `edges` is a node and a
        neighbour that it draws on."""
        pairs = np.unique(edges[edges[:, 0] != edges[:, 1]], axis=0)
        self.edges = torch.as_tensor(pairs).T  # (2, E)
        self.size = len(features)
        row, self.columns = features.nonzero(as_tuple=True)
        self.values = features[row, self.columns]
        self.offsets = torch.searchsorted(row, torch.arange(self.size))
        self.walks = self._return_probabilities()  # (N, 16)
        unit = functional.normalize(features)
        similarity = (unit @ unit.T).fill_diagonal_(2)
        self.positives = similarity.topk(min(neighbours + 1, self.size)).indices  # (N, k + 1)

    def _return_probabilities(self) -> Tensor:
        chance = 1 / torch.bincount(self.edges[0], minlength=self.size)[self.edges[0]]
        step = torch.sparse_coo_tensor(self.edges, chance, (self.size,) * 2, check_invariants=False)
        where, returns = torch.eye(self.size), []
        for _ in range(_WALK_STEPS):
            where = step @ where
            returns.append(where.diagonal().clone())
        return torch.stack(returns, dim=1)


class _SparseLinear(nn.Module):
    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.table = nn.EmbeddingBag(features, width, mode="sum")
        nn.init.uniform_(self.table.weight, -(features**-0.5), features**-0.5)
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, graph: Unlabelled, masking: float = 0) -> Tensor:
        kept = torch.rand(self.table.num_embeddings) >= masking
        values = graph.values * kept[graph.columns]
        summed: Tensor = self.table(graph.columns, graph.offsets, per_sample_weights=values)
        return summed + self.bias  # (N, D)


class Greet(nn.Module):
    def __init__(self, features: int, settings: Settings) -> None:
        super().__init__()
        self.settings, width = settings, settings.width
        self.low, self.high = _SparseLinear(features, width), _SparseLinear(features, width)
        self.heads = nn.ModuleList(_head(width, settings.head_layers) for _ in range(2))
        self.by_features = _SparseLinear(features, width)
        self.by_walks, self.likeness = nn.Linear(_WALK_STEPS, width), nn.Linear(width, 1)
        encoders = nn.ModuleList([self.low, self.high, self.heads])
        discriminator = nn.ModuleList([self.by_features, self.by_walks, self.likeness])
        self._optimisers = [
            torch.optim.Adam(part.parameters(), settings.rate, fused=True)
            for part in (encoders, discriminator)
        ]

    def edge_weights(self, graph: Unlabelled) -> Tensor:
        """(E,) in (0, 1). A linear map of both ends, averaged over both orders, is their sum."""
        ends = self.likeness((self.by_features(graph) + self.by_walks(graph.walks)).relu())[:, 0]
        noise = torch.rand(graph.edges.shape[1]).logit(eps=1e-4)
        return torch.sigmoid(ends[graph.edges].sum(0) + noise)

    def views(self, graph: Unlabelled, weights: Tensor, augmented: bool) -> tuple[Tensor, Tensor]:
        """The low-pass and the high-pass embeddings: (N, D) each."""
        settings = self.settings
        destination, source = graph.edges

        def propagated(nodes: Tensor, weights: Tensor, is_high: bool) -> Tensor:
            scale = torch.ones(graph.size).index_add(0, destination, weights).rsqrt()
            across = weights * scale[source] * scale[destination]  # (E,)
            own = torch.ones_like(scale) if is_high else scale.square()
            across = across * (-settings.sharpening if is_high else 1)
            own, across = (
                functional.dropout(part, settings.edge_dropping, augmented)[:, None]
                for part in (own, across)
            )
            for _ in range(2):
                messages = across * nodes.index_select(0, source)
                nodes = (own * nodes).index_add(0, destination, messages)
            return nodes

        low = self.low(graph, settings.low_masking * augmented).relu()
        high = self.high(graph, settings.high_masking * augmented).relu()
        return propagated(low, weights, False), propagated(high, 1 - weights, True)

    @torch.no_grad()
    def embed(self, graph: Unlabelled) -> Tensor:
        return torch.cat(self.views(graph, self.edge_weights(graph), False), dim=1)  # (N, 2D)

    def contrastive_loss(self, graph: Unlabelled) -> Tensor:
        views = self.views(graph, self.edge_weights(graph).detach(), True)
        low, high = (functional.normalize(h(v)) for h, v in zip(self.heads, views, strict=True))
        losses = []
        for batch in torch.randperm(graph.size).tensor_split(-(-graph.size // self.settings.batch)):
            place = torch.full((graph.size,), len(batch)).index_copy(
                0, batch, torch.arange(len(batch))
            )
            is_positive = torch.zeros(len(batch), len(batch) + 1)  # the last: outside the batch
            is_positive = is_positive.scatter(1, place[graph.positives[batch]], 1)[:, :-1]
            similarity = low[batch] @ high[batch].T / _TEMPERATURE  # (B, B)
            exponentials = similarity.exp()
            for one_way, raised in ((similarity, exponentials), (similarity.T, exponentials.T)):
                attraction = (one_way * is_positive).sum(1) / is_positive.sum(1)
                losses.append((raised * (1 - is_positive)).sum(1).add(1e-6).log() - attraction)
        return torch.cat(losses).mean()

    def ranking_loss(self, graph: Unlabelled) -> Tensor:
        weights, unit = self.edge_weights(graph), functional.normalize(self.embed(graph))
        strangers = torch.randint_like(graph.edges, graph.size)
        lead = unit[graph.edges].prod(0).sum(-1) - unit[strangers].prod(0).sum(-1)  # (E,)
        margin = self.settings.margin
        alike = (margin - lead).relu() * (weights - 0.5).relu()
        return (alike + (margin + lead).relu() * (0.5 - weights).relu()).mean()

    def epoch(self, graph: Unlabelled) -> float:
        """Returns the contrastive loss."""
        losses = []
        encoders, discriminator = self._optimisers
        plan = [(encoders, self.contrastive_loss)] * _ENCODER_STEPS
        for optimiser, loss_of in (*plan, (discriminator, self.ranking_loss)):
            optimiser.zero_grad()
            torch.autograd.backward(loss := loss_of(graph))
            optimiser.step()
            losses.append(loss.item())
        return losses[0]


def _head(width: int, layers: int) -> nn.Module:
    hidden = [nn.Linear(width, width), nn.ReLU()] * (layers - 1)
    return nn.Sequential(*hidden, nn.Linear(width, width))
