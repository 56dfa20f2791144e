"""A program behind one contained worker, on which environments are opened one after another."""

import contextlib
import math
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from random import Random

from gexplore.base.scratch import Scratch
from gexplore.engine.campaign import Campaign
from gexplore.engine.coverage import Coverage
from gexplore.engine.exploration import Exploration
from gexplore.engine.pool import Limits, Pool
from gexplore.engine.settings import Budget, WorkerSettings
from gexplore.environment import Policy
from gexplore.inputs.entry import Entry
from gexplore.languages.choice import open_program
from gexplore.languages.python.program import PythonProgram
from gexplore.languages.seam import BuildOptions, Program
from gexplore.training.c_programs import PRELUDE, c_program
from gexplore.training.sources import Source

Generator = Callable[[str, Random], str]
_HARNESS = """
def parser{index}(data: bytes) -> None:
    text = data.decode("utf-8", "replace")
    try:
        {call}
    except Exception:
        pass
"""
_FUNCTION_BRANCHES = range(4, 81)


class Arena:
    def __init__(self, pool: Pool) -> None:
        pool.wait_until_ready()
        self.pool, self.atlas = pool, pool.known.atlas
        self.entries = list(pool.known.entries.values())
        self.parsers = [entry for entry in self.entries if entry.harness or entry.takes_bytes]

    def modules(self) -> list[list[Entry]]:
        """The entry points of each file."""
        by_file = defaultdict(list)
        for entry in self.entries:
            if not entry.name.startswith("harnesses:") and (probe := self.atlas.definition(entry)):
                by_file[self.atlas.file(probe).path].append(entry)
        return list(by_file.values())

    def branches_of(self, entry: Entry) -> set[int]:
        """Its own, and those of what it may call in its file."""
        if not (probe := self.atlas.definition(entry)):
            return set()
        path = self.atlas.file(probe).path
        reachable = self.atlas.reachable(path, [entry.function.rpartition(".")[2]])
        return {branch for f in reachable for branch in self.atlas.functions(path)[f]}

    def functions(self) -> list[Entry]:
        """The entry points that a few inputs might cover, and that one will not."""
        entries = (entry for module in self.modules() for entry in module if entry.parameters)
        return [entry for entry in entries if len(self.branches_of(entry)) in _FUNCTION_BRANCHES]

    def open(
        self, entries: Sequence[Entry], seed: int, mutation: bool, seconds: float = math.inf
    ) -> Exploration:
        """It ends the environment that was opened before it."""
        self.pool.limits.deadline = math.inf
        self.pool.forget()
        self.pool.limits.deadline = time.monotonic() + seconds
        only = {}
        if len(entries) == 1 and (probe := self.atlas.definition(entries[0])):
            only[self.atlas.file(probe).path] = [entries[0].function.rpartition(".")[2]]
        named = {entry.name: entry for entry in entries}
        return Exploration(self.pool, named, Coverage(self.atlas, only), seed, mutation)


class _Loaded:
    def __init__(self, policy: Policy, uses_menus: bool) -> None:
        self._policy, self.uses_menus = policy, uses_menus

    def get(self, wait: bool, hurry: bool) -> Policy:
        return self._policy


def run_campaign(world: Exploration, policy: Policy, budget: Budget, uses_menus: bool) -> Campaign:
    """As `gexplore fuzz` would, but with no findings, and only until all is covered."""
    world.executions_left = budget.runs or math.inf

    def stop_when_covered(_: object) -> None:
        world.executions_left = world.executions_left if world.covered < 1 else 0

    campaign = Campaign(world, None, budget, time.monotonic(), stop_when_covered)
    campaign.run(_Loaded(policy, uses_menus), uses_menus)
    return campaign


@contextlib.contextmanager
def _arena(program: Program, use_cache: bool = True) -> Iterator[Arena]:
    settings = WorkerSettings(timeout=0.1, memory_mb=256, use_cache=use_cache)
    with Pool(program, settings, Limits()) as pool:
        yield Arena(pool)


@contextlib.contextmanager
def _written(name: str, parts: Sequence[str]) -> Iterator[str]:
    with Scratch() as folder:
        path = folder / name
        path.write_text("\n".join(parts), encoding="utf-8")
        yield str(path)


@contextlib.contextmanager
def generated(generate: Generator, seeds: Sequence[str]) -> Iterator[Arena]:
    """One entry point for each seed. A seed always gives the same program."""
    programs = [generate(f"program{index}", Random(seed)) for index, seed in enumerate(seeds)]
    with (
        _written("generated.py", ["import re", *programs]) as path,
        _arena(PythonProgram([path], python=sys.executable), use_cache=False) as arena,
    ):
        yield arena


@contextlib.contextmanager
def generated_c(seeds: Sequence[str]) -> Iterator[Arena]:
    programs = [c_program(f"program{index}", Random(seed)) for index, seed in enumerate(seeds)]
    with _written("generated.c", [PRELUDE, *programs]) as path:
        program = open_program([path], build=BuildOptions(sanitize="none"))
        try:
            with _arena(program) as arena:
                yield arena
        finally:
            shutil.rmtree(program.build)


@contextlib.contextmanager
def program_of(source: Source) -> Iterator[Program]:
    if not source.folder:
        yield source.program or open_program([source.target])
        return
    harnesses = [_HARNESS.format(index=i, call=call) for i, call in enumerate(source.parsers)]
    with _written("harnesses.py", [f"import io, {source.target}", *harnesses]) as path:
        package = source.target.partition(".")[0]
        program = PythonProgram([path, source.target], [package], sys.executable)
        program.import_paths = (str(Path(path).parent), source.folder)
        yield program


@contextlib.contextmanager
def real(source: Source) -> Iterator[Arena]:
    with program_of(source) as program, _arena(program) as arena:
        if source.folder:
            arena.parsers = [e for e in arena.entries if e.name.startswith("harnesses:")]
        yield arena
