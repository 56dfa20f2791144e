"""A program graph: typed nodes and edges, and bounded slices of it."""

import re
from collections import deque
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gexplore.graph.schema import EdgeType, NodeKind

MAX_SOURCES = 4  # of one read of a variable, or callees of one call; it keeps a graph linear
_PIECES = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


class Node(NamedTuple):
    kind: NodeKind
    file: str
    line: int
    position: int = 0  # among its parent's parts
    operator: str = ""
    name: str = ""
    literal: Any = None
    site: int = -1  # a branch's index among its file's sites

    @property
    def pieces(self) -> list[str]:
        """The words of its identifier: `maxHeader_size` is max, header and size."""
        return [piece.lower() for piece in _PIECES.findall(self.name)]


@dataclass(eq=False)
class Graph:
    """Filled by a language's builder, and not changed after it is first read."""

    nodes: list[Node] = field(default_factory=list)
    links: list[tuple[int, int, EdgeType]] = field(default_factory=list)
    sites: dict[tuple[str, int], int] = field(default_factory=dict)  # by file and site index
    parameters: dict[tuple[str, str], int] = field(default_factory=dict)  # by function and name

    def add(self, node: Node) -> int:
        self.nodes.append(node)
        return len(self.nodes) - 1

    @cached_property
    def edges(self) -> NDArray[np.int64]:
        """(E, 3): source, destination, type."""
        return np.array(self.links, dtype=np.int64).reshape(-1, 3)

    @cached_property
    def _incident(self) -> list[list[int]]:
        incident: list[list[int]] = [[] for _ in self.nodes]
        for index, (source, destination, _) in enumerate(self.links):
            incident[source].append(index)
            incident[destination].append(index)
        return incident

    def slice(self, centre: int, limit: int) -> tuple[dict[int, int], NDArray[np.int64]]:
        """The nodes nearest to the centre, each with its new number, and the edges among them.

        The work is bounded by `limit`, whatever the size of the graph.
        """
        kept, queue = {centre: 0}, deque([centre])
        seen_edges: dict[int, None] = {}
        while queue:
            node = queue.popleft()
            for index in self._incident[node][:limit]:
                source, destination, _ = self.links[index]
                other = destination if source == node else source
                # A file or class joins functions that have nothing to do with each other.
                is_hub = self.nodes[other].kind in (NodeKind.FILE, NodeKind.CLASS)
                if other not in kept and len(kept) < limit and not is_hub:
                    kept[other] = len(kept)
                    queue.append(other)
                if other in kept:
                    seen_edges[index] = None
        edges = [(kept[a], kept[b], kind) for a, b, kind in map(self.links.__getitem__, seen_edges)]
        return kept, np.array(edges, dtype=np.int64).reshape(-1, 3)
