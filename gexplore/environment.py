"""The vocabulary that joins any policy to any environment.

An observation offers a few leads: places where progress seems possible. A policy picks one and
spells an action in that lead's scene, a bounded graph, one choice at a time. Each choice is either
a token of the environment's schema or a node of the scene, and a draft says which are legal. So a
policy needs to know nothing of what the actions mean, and cannot make an ill-formed one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Action = Any  # only its environment looks inside


@dataclass(frozen=True, slots=True)
class Schema:
    """The sizes that a network needs to know."""

    tokens: int
    categories: int
    node_features: int
    edge_types: int
    lead_features: int
    progress_features: int


@dataclass(frozen=True, slots=True)
class Scene:
    categories: NDArray[np.int64]  # (N, C)  each below Schema.categories; 0 is padding
    features: NDArray[np.float32]  # (N, F)  the coverage mask is among them
    edges: NDArray[np.int64]  # (E, 3)  source, destination, type


class Draft(Protocol):
    """An action being spelt. A choice is a token's number, or Schema.tokens plus a node's."""

    def legal(self) -> list[int]:
        """The choices that may come next: none when the action is complete."""
        ...

    def push(self, choice: int) -> None: ...

    def action(self) -> Action: ...


class Lead(Protocol):
    def features(self) -> Sequence[float]: ...

    def scene(self) -> Scene: ...

    def draft(self) -> Draft: ...


@dataclass(frozen=True, slots=True)
class Observation:
    leads: Sequence[Lead]  # never empty
    progress: Sequence[float]


class Policy(Protocol):
    """Decides what to try next: at random, by rule or by network."""

    def act(self, observation: Observation, count: int) -> list[Action]:
        """Propose up to `count` actions, most promising first."""
        ...


class Environment(Protocol):
    def observe(self) -> Observation: ...

    def step(self, actions: Sequence[Action]) -> float:
        """Take the actions. The reward is the fraction of the graph that they newly covered."""
        ...

    def heuristic(self) -> Policy:
        """The best hand-written policy for this environment."""
        ...
