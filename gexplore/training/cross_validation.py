"""Score an encoder by what a linear probe reads from its node embeddings, in k folds.

By node: whether a short search covers a branch. By edge: whether data flows between two nodes.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gexplore.base.errors import UsageError
from gexplore.engine.menu.scene import slice_of
from gexplore.engine.settings import Budget
from gexplore.environment import Scene
from gexplore.graph import splits
from gexplore.graph.schema import EdgeType
from gexplore.policy.learned import one_thread
from gexplore.policy.network import Network
from gexplore.training import arena
from gexplore.training import policies as named
from gexplore.training.probe import predictions
from gexplore.training.sources import Source
from gexplore.training.statistics import Results

FOLDS = 5
_RUNS, _SCENES, _OF_EACH_OUTCOME = 500, 40, 4 * FOLDS


def score_encoders(sources: Sequence[Source], policies: Sequence[str]) -> Results:
    """The area under the ROC curve, for each source and fold."""
    networks = {p: named.network_maker(p)(0) for p in policies if named.is_network(p)}
    results: Results = defaultdict(dict)
    for source in sources:
        scenes, outcomes = _labelled(source)
        if min((outcomes == 0).sum(), (outcomes == 1).sum()) < _OF_EACH_OUTCOME:
            continue
        for policy, network in networks.items():
            with one_thread():
                by_node = list(_by_node(network, scenes, outcomes))
                by_edge = list(_by_edge(network, scenes))
            results["branch outcome by node, AUC", policy][source.target] = by_node
            results["data flow by edge, AUC", policy][source.target] = by_edge
    if networks and not results:
        raise UsageError(
            "These sources are too small to score an encoder. That needs one in which a short "
            f"search covers {_OF_EACH_OUTCOME} branches and misses {_OF_EACH_OUTCOME}."
        )
    return results


def _labelled(source: Source) -> tuple[list[Scene], NDArray[np.int64]]:
    """Slices with no coverage mask, and for each node: 1 if covered, 0 if not, or else -1."""
    with arena.real(source) as place:
        world = place.open(place.entries, 0, True)
        arena.run_campaign(world, world.heuristic(), Budget(runs=_RUNS), uses_menus=False)
    covered, scenes, outcomes, labelled = world.coverage.probes, [], [], set()
    functions = [f for f in world.coverage.functions() if f[1] in covered and f[2]]
    for path, _, branches in Random(0).sample(functions, min(len(functions), _SCENES)):
        graph, base = place.pool.program.graph(path), place.atlas.paths[path].base
        part = slice_of(graph, graph.sites.get((path, branches[len(branches) // 2] - base)))
        own = np.full(len(part.rows), -1)
        for row, index in part.branches:
            own[row] = -1 if base + index in labelled else base + index in covered
            labelled.add(base + index)
        scenes += [part.scene] * bool(part.rows)
        outcomes += own.tolist()
    return scenes, np.array(outcomes, np.int64)


@torch.no_grad()
def _embedded(network: Network, scenes: Sequence[Scene]) -> Tensor:
    """(V, D), in the order of the scenes when joined."""
    padded = network.encoder(scenes, network.architecture.rounds).nodes
    return torch.cat([nodes[: len(s.features)] for nodes, s in zip(padded, scenes, strict=True)])


def _by_node(network: Network, scenes: list[Scene], outcomes: NDArray[np.int64]) -> Iterator[float]:
    rng, ends = np.random.default_rng(0), np.cumsum([len(scene.features) for scene in scenes])
    eligible = np.split(outcomes >= 0, ends[:-1])
    parts = [splits.by_node(s.edges, e, FOLDS, rng) for s, e in zip(scenes, eligible, strict=True)]
    split, whole = np.concatenate(parts), _embedded(network, scenes)
    for fold in range(FOLDS):
        pruned = [
            replace(scene, edges=splits.edges_without(scene.edges, part == fold))
            for scene, part in zip(scenes, parts, strict=True)
        ]
        hidden = torch.as_tensor(split == fold)
        nodes = torch.where(hidden[:, None], whole, _embedded(network, pruned))
        yield _area(nodes, torch.as_tensor(outcomes), hidden)


def _by_edge(network: Network, scenes: list[Scene]) -> Iterator[float]:
    rng, edges = np.random.default_rng(0), Scene.joined(scenes).edges
    parts = [
        splits.by_edge(s.edges, s.edges[:, 2] == EdgeType.DATA_FLOW, FOLDS, rng) for s in scenes
    ]
    split = np.concatenate(parts)
    flows, split = edges[split != splits.NEVER, :2], split[split != splits.NEVER]
    # A false edge has the ends of two true ones that are near each other, so kinds tell nothing.
    false = np.stack([flows[:, 0], np.roll(flows[:, 1], 3)], axis=1)
    true = set(map(tuple, flows.tolist()))
    labels = [1] * len(flows) + [-(tuple(pair) in true) for pair in false.tolist()]
    pairs, split = torch.as_tensor(np.concatenate([flows, false])), np.tile(split, 2)

    def without(fold: int) -> Tensor:
        pruned = [replace(s, edges=s.edges[p != fold]) for s, p in zip(scenes, parts, strict=True)]
        return _embedded(network, pruned)[pairs].prod(1)

    # Each edge is seen as it looks while its own fold is hidden.
    products = torch.stack(list(map(without, range(FOLDS))))[split, np.arange(len(split))]
    for fold in range(FOLDS):
        yield _area(products, torch.as_tensor(labels), torch.as_tensor(split == fold))


def _area(embeddings: Tensor, labels: Tensor, hidden: Tensor) -> float:
    scores = predictions(embeddings, labels, ~hidden & (labels >= 0), penalty=0.1)[:, -1]
    leads = scores[hidden & (labels == 1), None] - scores[hidden & (labels == 0)]
    return float(leads.sign().mean() / 2 + 0.5) if leads.numel() else 0.5
