"""What a trainer teaches from, and the course on programs."""

import contextlib
import copy
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import NamedTuple, Protocol

from gexplore.base.errors import TargetError
from gexplore.cluster.parcel import Parcel, moved
from gexplore.engine.exploration import Exploration
from gexplore.engine.menu.maker import SCHEMA
from gexplore.engine.menu.scene import slice_of
from gexplore.engine.settings import Budget
from gexplore.environment import Environment, Scene, Schema
from gexplore.graph.schema import NodeKind
from gexplore.inputs.entry import Entry
from gexplore.policy.network import Episode, Network
from gexplore.training import arena
from gexplore.training.arena import Arena
from gexplore.training.parsers import parser_function
from gexplore.training.programs import branching_function
from gexplore.training.sources import Source
from gexplore.training.teacher import Teacher

_FUNCTION_STEPS = 10
_GENERATED_STEPS = (5, 5, 5, 3, 8)
_SHORT, _LONG = 120, (500, 1000, 2000)  # executions
_C_PERIOD = 6  # rounds
_TIMED_SECONDS = 2.0
_PATIENCE = 5.0  # seconds for one episode, whatever its budget


class Lesson(NamedTuple):
    episode: Episode
    coverage: float


class Course(Protocol):
    schema: Schema

    def graphs(self, rng: Random) -> list[Scene]:
        """Some to pretrain on, with no labels."""
        ...

    def lessons(self, network: Network, round: int, size: int, rng: Random) -> Iterator[Lesson]: ...

    def games(self, size: int, rng: Random) -> Iterator[tuple[Environment, int]]:
        """Environments to earn rewards in, each with its steps. One ends when the next begins."""
        ...

    def packed(self, parcel: Parcel) -> "Course":
        """What another machine can play it from, with the files that this adds to the parcel."""
        ...

    def unpacked(self, mirror: str) -> "Course":
        """Of a packed course, on the machine where its files lie in that folder."""
        ...


class Programs:
    schema = SCHEMA

    def __init__(self, sources: Sequence[Source], seed: int) -> None:
        self._sources = Random(seed).sample(sources, len(sources))
        self._has_c = any(source.folder for source in sources)  # it takes a compiler
        for source in sources:
            if not source.folder:  # a user hears of a bad target now, and not rounds later
                with arena.real(source):
                    pass

    def packed(self, parcel: Parcel) -> "Programs":
        def pack(source: Source) -> Source:
            if source.folder:
                return source
            with arena.real(source) as place:
                program = parcel.add_program(place.pool.program, place.atlas.paths)
            return replace(source, program=program)

        parcel.add({Path(source.folder) for source in self._sources if source.folder})
        return self._with(map(pack, self._sources))

    def unpacked(self, mirror: str) -> "Programs":
        return self._with(
            replace(
                s,
                folder=s.folder and mirror + s.folder,
                program=s.program and moved(s.program, mirror),
            )
            for s in self._sources
        )

    def _with(self, sources: Iterable[Source]) -> "Programs":
        twin = copy.copy(self)
        twin._sources = list(sources)
        return twin

    def graphs(self, rng: Random) -> list[Scene]:
        scenes: list[Scene] = []
        for source in rng.choices(self._sources, k=3):
            with arena.program_of(source) as program:
                graph = program.graph(rng.choice(program.files()))
            centres = [at for at, node in enumerate(graph.nodes) if node.kind == NodeKind.BRANCH]
            scenes += [
                slice_of(graph, at).scene for at in rng.sample(centres, min(len(centres), 4))
            ]
        return scenes

    def lessons(self, network: Network, round: int, size: int, rng: Random) -> Iterator[Lesson]:
        def lesson(
            place: Arena, entries: list[Entry], budget: Budget, labelling: float, searching: float
        ) -> Lesson:
            seconds = budget.seconds or _PATIENCE
            world = place.open(entries, rng.getrandbits(32), not budget.steps, seconds)
            teacher = Teacher(network, rng, labelling, searching)
            arena.run_campaign(world, teacher, budget, uses_menus=True)
            return Lesson(teacher.episode(), world.covered)

        with arena.generated(_either_kind, _seeds(size, rng)) as place:
            for entry in place.entries:
                if entry.takes_bytes:
                    yield lesson(place, [entry], Budget(runs=_SHORT), 0.3, 0)
                else:
                    yield lesson(place, [entry], Budget(steps=rng.choice(_GENERATED_STEPS)), 1, 0.9)
        if self._has_c and round % _C_PERIOD == 0:
            with arena.generated_c(_seeds(3, rng)) as place:
                for entry in place.entries:
                    yield lesson(place, [entry], Budget(runs=rng.choice((_SHORT, 600))), 0.6, 0.005)
        with self._opened(self._sources[round % len(self._sources)]) as place:
            modules, functions = place.modules(), place.functions()
            for entry in _some(functions, 5, rng):
                yield lesson(place, [entry], Budget(steps=_FUNCTION_STEPS), 1, 0.25)
            weights = [math.sqrt(len(module)) for module in modules]
            for module in (
                rng.choices(modules, weights, k=2 - bool(place.parsers)) if modules else ()
            ):
                yield lesson(place, module, Budget(runs=rng.choice((_SHORT, *_LONG))), 0.5, 0.005)
            for runs in (_SHORT, rng.choice(_LONG)) if place.parsers else ():
                yield lesson(place, [rng.choice(place.parsers)], Budget(runs=runs), 0.6, 0.005)
            for entry in _some(place.parsers, 1, rng):
                yield lesson(place, [entry], Budget(seconds=_TIMED_SECONDS), 0.3, 0)

    def games(self, size: int, rng: Random) -> Iterator[tuple[Environment, int]]:
        def opened(place: Arena, entry: Entry) -> Exploration:
            world = place.open([entry], rng.getrandbits(32), False, _PATIENCE)
            world.seed([], opens=False)
            return world

        with arena.generated(branching_function, _seeds(5 * size, rng)) as place:
            yield from ((opened(place, e), rng.choice(_GENERATED_STEPS)) for e in place.entries)
        with self._opened(rng.choice(self._sources)) as place:
            chosen = _some(place.functions(), size, rng)
            yield from ((opened(place, entry), _FUNCTION_STEPS) for entry in chosen)

    @contextlib.contextmanager
    def _opened(self, source: Source) -> Iterator[Arena]:
        try:
            with arena.real(source) as place:
                yield place
        except TargetError as error:
            raise TargetError(f"Cannot train on {source.target}: {error}") from None


def _either_kind(name: str, rng: Random) -> str:
    return (parser_function if rng.random() < 0.03 else branching_function)(name, rng)


def _seeds(count: int, rng: Random) -> list[str]:
    return [f"train-{rng.getrandbits(64)}" for _ in range(count)]  # evaluation's start otherwise


def _some(entries: list[Entry], count: int, rng: Random) -> list[Entry]:
    return rng.sample(entries, min(len(entries), count))
