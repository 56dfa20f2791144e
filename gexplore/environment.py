"""The vocabulary that joins any policy to any environment.

An observation offers a menu of leads: things that could be tried. A policy points at those that it
wants. A lead may be a whole action already. If not, the policy spells the rest in that lead's
scene, a bounded graph, one choice at a time. Each choice is either a token of the environment's
schema or a node of the scene, and a draft says which are legal. So a policy needs to know nothing
of what the actions mean, and cannot make an ill-formed one.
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
    lead_features: int = 1
    lead_categories: int = 1
    progress_features: int = 1


@dataclass(frozen=True, slots=True)
class Scene:
    categories: NDArray[np.int64]  # (N, C)  each below Schema.categories; 0 is padding
    features: NDArray[np.float32]  # (N, F)  the coverage mask is among them
    edges: NDArray[np.int64]  # (E, 3)  source, destination, type

    @staticmethod
    def joined(scenes: Sequence[Scene]) -> Scene:
        """One graph, with the scenes as its parts."""
        import numpy as np  # slow to import, and the hand-written policies do without it

        sizes = np.array([len(scene.categories) for scene in scenes])
        edges = np.concatenate([scene.edges for scene in scenes], dtype=np.int64)
        edges[:, :2] += np.repeat(sizes.cumsum() - sizes, [len(s.edges) for s in scenes])[:, None]
        return Scene(
            np.concatenate([scene.categories for scene in scenes], dtype=np.int64),
            np.concatenate([scene.features for scene in scenes], dtype=np.float32),
            edges,
        )


class Draft(Protocol):
    """An action being spelt. A choice is a token's number, or Schema.tokens plus a node's."""

    def legal(self) -> list[int]:
        """The choices that may come next: none when the action is complete."""
        ...

    def push(self, choice: int) -> None: ...

    def copy(self) -> Draft: ...

    def action(self) -> Action: ...


class Lead(Protocol):
    @property
    def is_complete(self) -> bool:
        """If so, its draft has no choice to make, and its scene is never asked for."""
        ...

    def draft(self) -> Draft: ...

    def scene(self) -> Scene: ...


@dataclass(frozen=True, slots=True)
class Menu:
    """L leads, and never none, as arrays."""

    features: NDArray[np.floating[Any]]  # (L, F)
    categories: NDArray[np.integer[Any]]  # (L, C)  each below Schema.lead_categories; 0 is padding
    places: NDArray[np.integer[Any]]  # (L,)  among the landmarks, or -1
    groups: NDArray[np.integer[Any]]  # (L,)  two of one group are not worth taking in one step
    progress: Sequence[float]
    # Small scenes that never change. An episode only adds to the list, so each is encoded once.
    landmarks: Sequence[Scene] = ()


class Observation(Protocol):
    @property
    def menu(self) -> Menu: ...

    def lead(self, index: int) -> Lead: ...

    def shortlist(self, order: Sequence[int]) -> None:
        """Say how the leads rank, so that the best can be offered again."""
        ...


class Policy(Protocol):
    """Decides what to try next: at random, by rule or by network."""

    def act(self, observation: Observation, count: int) -> list[Action]:
        """Propose up to `count` actions, most promising first."""
        ...


class Environment(Protocol):
    steps_left: float  # its driver sets this

    @property
    def covered(self) -> float:
        """The fraction of all that can be covered."""
        ...

    def observe(self) -> Observation: ...

    def step(self, actions: Sequence[Action]) -> float:
        """Take the actions. The reward is the fraction of the graph that they newly covered."""
        ...

    def heuristic(self) -> Policy:
        """The best hand-written policy for this environment."""
        ...
