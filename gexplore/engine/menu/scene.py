"""What a network sees of a lead: the graph round its goal, the parent input and its operands."""

from __future__ import annotations

import math
import zlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gexplore.engine.leads import Lead, Suggestion
from gexplore.environment import Scene
from gexplore.graph.graph import Graph, Node
from gexplore.graph.schema import OPERATORS, EdgeType, NodeKind
from gexplore.inputs.operands import RELATIONS
from gexplore.inputs.shapes import Slot
from gexplore.inputs.values import Value, length

SLICE_NODES, LANDMARK_NODES = 112, 20
SCENE_SLOTS = 16
OTHER_SUGGESTIONS = 8
_POSITIONS, _PIECE_BUCKETS = 4, 1024
_SHAPES = ("int", "float", "str", "bytes", "choice", "sequence", "record")
# One embedding table serves all categories. These are where each group of them starts.
_KIND, _OPERATOR, _POSITION, _RELATION, _SHAPE, _PIECE, CATEGORIES = np.cumsum(
    [1, len(NodeKind), len(OPERATORS), _POSITIONS, len(RELATIONS), len(_SHAPES), _PIECE_BUCKETS]
).tolist()
_VALUE, _MASK, _EDIT, FEATURES = 0, 5, 9, 19  # likewise for the columns of features
SUGGESTION_FEATURES = FEATURES - _EDIT


@dataclass(frozen=True, slots=True)
class Slice:
    """The part of a scene that never changes."""

    rows: dict[int, int]  # by the graph's node number
    scene: Scene
    literals: dict[int, Value]  # by row
    branches: list[tuple[int, int]]  # row and site index


@lru_cache(maxsize=512)
def slice_of(graph: Graph, centre: int | None, limit: int = SLICE_NODES) -> Slice:
    rows, edges = ({}, np.zeros((0, 3), np.int64)) if centre is None else graph.slice(centre, limit)
    nodes = [graph.nodes[number] for number in rows]
    categories = np.array(list(map(_categories, nodes)), np.int64).reshape(-1, 5)
    features = np.zeros((len(nodes), FEATURES), np.float32)
    literals = {row: node.literal for row, node in enumerate(nodes) if node.literal is not None}
    for row, literal in literals.items():
        features[row, _VALUE:_MASK] = _value_features(literal)
    features[:1, _MASK + 3] = 1  # the centre
    branches = [(row, node.site) for row, node in enumerate(nodes) if node.kind == NodeKind.BRANCH]
    return Slice(rows, Scene(categories, features, edges), literals, branches)


@lru_cache(maxsize=20_000)
def _pieces(name: str) -> tuple[int, ...]:
    words = Node(NodeKind.NAME, "", 0, name=name).pieces[-2:]
    return (*(_PIECE + zlib.crc32(word.encode()) % _PIECE_BUCKETS for word in words), 0, 0)[:2]


def _categories(node: Node) -> tuple[int, ...]:
    operator, position = OPERATORS.index(node.operator), min(node.position, _POSITIONS - 1)
    return (_KIND + node.kind, _OPERATOR + operator, _POSITION + position, *_pieces(node.name))


def _value_features(value: Value) -> tuple[float, ...]:
    if type(value) in (int, float):
        magnitude = math.log1p(min(abs(value), 1e9)) / 8 if value == value else 0
        return (1, 0, magnitude, value < 0, value == 0)
    if type(value) in (str, bytes, tuple):
        return (0, 1, math.log1p(length(value)) / 3, 0, length(value) == 0)
    return (0, 0, 0, value is None, not value)


class Staging:
    """A lead's scene, and what each node that can be pointed at stands for."""

    def __init__(self, lead: Lead) -> None:
        self._lead, world = lead, lead.world
        entry = world.entries[lead.parent.input[0]]
        goal = lead.prospect.goal or world.atlas.definition(entry)
        self._file = world.atlas.file(goal) if goal else None
        self._graph = world.pool.program.graph(self._file.path) if self._file else _NO_GRAPH
        self._slice = slice_of(self._graph, self._node(goal))
        self.literals = self._slice.literals
        self.slots: dict[int, Slot] = {}
        self.suggestions: dict[int, Suggestion] = {}
        self.suitable: dict[Any, list[int]] = {}  # the operands for a slot, as drafts find them
        self._categories: list[tuple[int, ...]] = []
        self._features: list[list[float]] = []
        self._edges: list[tuple[int, int, int]] = []
        self._slot_rows: dict[Any, int] = {}
        self._add_slots(entry.function, entry.parameters)
        for suggestion in (*lead.suggestions, *lead.other_suggestions(OTHER_SUGGESTIONS)):
            self._add_suggestion(suggestion)
        self._add((_KIND + NodeKind.SLOT, 0, 0, 0, 0), entry.name)  # the input as a whole
        static = self._slice.scene
        self.scene = Scene(
            np.concatenate([static.categories, np.array(self._categories, np.int64)]),
            np.concatenate([self._masked(), np.array(self._features, np.float32)]),
            np.concatenate([static.edges, np.array(self._edges, np.int64).reshape(-1, 3)]),
        )

    def _node(self, site: int) -> int | None:
        return (
            self._graph.sites.get((self._file.path, site - self._file.base)) if self._file else None
        )

    def _masked(self) -> NDArray[np.float32]:
        features = self._slice.scene.features.copy()
        lead, base = self._lead, self._file.base if self._file else 0
        covered, frontier = lead.world.coverage.probes, lead.world.frontier
        for row, index in self._slice.branches:
            probe = base + index
            features[row, _MASK : _MASK + 3] = (
                probe not in covered,
                frontier.is_goal(probe),
                probe in lead.parent.probes,
            )
        return features

    def _add(self, categories: tuple[int, ...], value: Value, edit: tuple[float, ...] = ()) -> int:
        features = [*_value_features(value), *[0.0] * (_EDIT - _MASK), *edit]
        self._categories.append(categories)
        self._features.append(features + [0.0] * (FEATURES - len(features)))
        return len(self._slice.rows) + len(self._features) - 1

    def _join(self, row: int, other: int | None, kind: EdgeType = EdgeType.RUN_TIME) -> None:
        if other is not None:
            self._edges.append((row, other, kind))

    def _add_slots(self, function: str, parameters: tuple[str, ...]) -> None:
        edges = self._slice.scene.edges
        flows = edges[edges[:, 2] == EdgeType.DATA_FLOW]
        for slot in sorted(self._lead.slots, key=lambda slot: len(slot.path))[:SCENE_SLOTS]:
            position = min(slot.path[-1] - 1, _POSITIONS - 1) if len(slot.path) > 1 else None
            place = 0 if position is None else _POSITION + position
            shape = _SHAPE + _SHAPES.index(slot.shape.kind)
            row = self._add((_KIND + NodeKind.SLOT, shape, place, 0, 0), slot.value)
            self.slots[row], self._slot_rows[slot.path] = slot, row
            self._join(row, self._slot_rows.get(slot.path[:-1]), EdgeType.SYNTAX)
            name = parameters[slot.path[0] - 1].lstrip("*")
            parameter = self._slice.rows.get(self._graph.parameters.get((function, name), -1))
            for use in flows[flows[:, 0] == parameter, 1].tolist():
                self._join(row, use)

    def _add_suggestion(self, suggestion: Suggestion) -> None:
        fact, edit, frontier = suggestion.fact, suggestion.edit, self._lead.world.frontier
        removed = 0 if edit.start is None or edit.end is None else edit.end - edit.start
        counts = (
            suggestion.tries,
            fact.age,
            frontier.worth(fact.site),
            frontier.rounds(fact),
            removed,
        )
        is_own, is_open = fact is self._lead.prospect.fact, bool(frontier.open_outcome(fact.site))
        rank = 1 / (1 + len(self.suggestions))
        details = (
            is_own,
            is_open,
            suggestion.certainty,
            rank,
            edit.start is None,
            *(math.log1p(n) / 2 for n in counts),
        )
        categories = (
            _KIND + NodeKind.SUGGESTION,
            _RELATION + RELATIONS.index(fact.relation),
            0,
            0,
            0,
        )
        row = self._add(categories, suggestion.want, details)
        self.suggestions[row] = suggestion
        self._join(row, self._slot_rows.get(edit.path), EdgeType.DATA_FLOW)
        for site in (fact.site, frontier.open_outcome(fact.site)):
            node = self._node(site)
            self._join(row, None if node is None else self._slice.rows.get(node))


_NO_GRAPH = Graph()
