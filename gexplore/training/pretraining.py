"""Start the encoder's node embeddings from what GREET learns of unlabelled graphs."""

from collections.abc import Iterable

import numpy as np
import torch
from torch.nn import functional

from gexplore.environment import Scene
from gexplore.policy.encoder import Encoder
from gexplore.training.greet import Greet, Settings, Unlabelled

_EPOCHS = 8  # on each batch of graphs


def pretrain(encoder: Encoder, batches: Iterable[list[Scene]]) -> float:
    """Returns the last contrastive loss. The two views each fill half of an embedding."""
    table = encoder.categories.weight
    settings = Settings(width=table.shape[1] // 2, batch=512, rate=5e-3, low_masking=0.3)
    greet, loss = Greet(len(table), settings), 0.0
    for scene in map(Scene.joined, filter(None, batches)):
        features = torch.zeros(len(scene.categories), len(table))
        features.scatter_(1, torch.as_tensor(scene.categories), 1)[:, 0] = 0
        both_ways = np.concatenate([scene.edges[:, :2], scene.edges[:, 1::-1]])
        graph = Unlabelled(features, both_ways, settings.neighbours)
        for _ in range(_EPOCHS):
            loss = greet.epoch(graph)
    with torch.no_grad():
        learnt = torch.cat([greet.low.table.weight, greet.high.table.weight], dim=1)
        table[1:] = functional.normalize(learnt[1:]) * table[1:].norm(dim=1).mean()
    return loss
