"""K-fold splits of a graph by edge and by node, such that hiding a fold cuts nothing apart.

A split is an array of fold numbers beside the edges or the nodes, with NEVER for those that stay.
Joining graphs joins their splits, and `split == fold` is a mask.
"""

import networkx as nx
import numpy as np
from numpy.typing import NDArray

NEVER = -1
Split = NDArray[np.int64]
Mask = NDArray[np.bool_]


def by_edge(
    edges: NDArray[np.int64], eligible: Mask, folds: int, rng: np.random.Generator
) -> Split:
    """A spanning forest stays, which is made of the edges that are not eligible where it can be."""
    pairs, parts = edges[:, :2].tolist(), nx.utils.UnionFind()
    is_spare = eligible.copy()
    for index in np.argsort(eligible + rng.random(len(edges))).tolist():
        start, end = pairs[index]
        is_spare[index] &= parts[start] == parts[end]
        parts.union(start, end)
    return _dealt(is_spare, folds, rng)


def by_node(
    edges: NDArray[np.int64], eligible: Mask, folds: int, rng: np.random.Generator
) -> Split:
    """A node is hidden with its edges. Those that are needed to join the others stay."""
    core = nx.Graph(edges[:, :2].tolist())
    whole, is_spare = core.copy(), np.zeros_like(eligible)
    for node in rng.permutation(np.flatnonzero(eligible)).tolist():
        if node not in core:
            continue
        around = set(core[node]) - {node}
        rest = nx.restricted_view(core, [node], [])
        # What has been spared must keep a neighbour that stays, whichever fold is hidden.
        is_anchor = any(is_spare[n] and not any(m in rest for m in whole[n]) for n in whole[node])
        if around and not is_anchor and around <= nx.node_connected_component(rest, min(around)):
            core.remove_node(node)
            is_spare[node] = True
    return _dealt(is_spare, folds, rng)


def edges_without(edges: NDArray[np.int64], hidden_nodes: Mask) -> NDArray[np.int64]:
    kept: NDArray[np.int64] = edges[~hidden_nodes[edges[:, :2]].any(axis=1)]
    return kept


def _dealt(is_spare: Mask, folds: int, rng: np.random.Generator) -> Split:
    split = np.full(len(is_spare), NEVER)
    split[is_spare] = (rng.permutation(int(is_spare.sum())) + rng.integers(folds)) % folds
    return split
