"""What a world is: a schema, and ways to come by its episodes. See `docs/worlds.md`."""

import importlib
import pkgutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple, Protocol

import numpy as np

from gexplore.base.errors import UsageError
from gexplore.base.names import WORLDS
from gexplore.environment import (
    Action,
    Draft,
    Environment,
    Menu,
    Observation,
    Policy,
    Scene,
    Schema,
)

MAX_FILE_BYTES = 64 << 20


class Advice(NamedTuple):
    """What a teacher who sees everything makes of an observation."""

    lead: int = 0
    choices: Sequence[int] = ()  # its spelling
    yields: Sequence[float] = ()  # of each lead, if they differ


class Playground(Environment, Protocol):
    """One episode of a world."""

    name: str  # two with the same name are the same problem

    @property
    def count(self) -> int:
        """Of the things that have been covered."""
        ...

    def baselines(self) -> Mapping[str, Policy]:
        """Its own `random`, if uniform choices will not do, and any others to compare with."""
        ...

    def advice(self, observation: Observation) -> Advice | None: ...

    def picture(self) -> str: ...


Maker = Callable[[Random], Playground]


@dataclass(frozen=True, slots=True)
class World:
    name: str
    schema: Schema
    steps: int  # in an episode, unless the user says otherwise
    generate: Callable[[Random, int | None], Playground]  # of that size, or else of the usual one
    for_training: Callable[[Random], tuple[Playground, int]]  # with its steps
    read: Callable[[Path], list[Maker]] | None = None


def find_world(name: str) -> World:
    """One of ours, or `module:VARIABLE`."""
    if name in WORLDS:
        found = importlib.import_module(f"gexplore.worlds.{name}").WORLD
    else:
        sys.path.append(".")
        try:
            found = pkgutil.resolve_name(name) if ":" in name else None
        except (AttributeError, ImportError, ValueError) as error:
            raise UsageError(f"Cannot load the world {name}: {error}") from None
        finally:
            sys.path.remove(".")
    if not isinstance(found, World):
        raise UsageError(f"{name} is not a world. Name {', '.join(WORLDS)}, or module:VARIABLE.")
    return found


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UsageError(f"{path} is too large: the limit is {MAX_FILE_BYTES >> 20} MB.")
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise UsageError(f"Cannot read {path}: {getattr(error, 'strerror', error)}") from None


def read_programs(path: Path, parse: Callable[[str], Maker | None]) -> list[Maker]:
    """One to a line. `parse` raises ValueError, or gives None if there is nothing to cover."""
    makers = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            makers.append(parse(line) if line.strip() else None)
        except ValueError as error:
            raise UsageError(f"{path}, line {number}: {error}") from None
    return list(filter(None, makers))


class OneScene:
    """The observation of a known graph: one lead, which has to be spelt."""

    is_complete = False

    def __init__(self, scene: Scene, draft: Draft, progress: Sequence[float]) -> None:
        self._scene, self._draft = scene, draft
        nothing = np.zeros((1, 1), np.int64)
        self.menu = Menu(np.ones((1, 1), np.float32), nothing, nothing[0] - 1, nothing[0], progress)

    def lead(self, index: int) -> "OneScene":
        return self

    def shortlist(self, order: Sequence[int]) -> None: ...

    def scene(self) -> Scene:
        return self._scene

    def draft(self) -> Draft:
        return self._draft.copy()


class Rule:
    """A function as a policy."""

    def __init__(self, choose: Callable[[Observation], Action]) -> None:
        self._choose = choose

    def act(self, observation: Observation, count: int) -> list[Action]:
        return [self._choose(observation)]
