"""Many generated programs as environments, behind one contained worker."""

import contextlib
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from random import Random

from gexplore.engine.coverage import Coverage
from gexplore.engine.exploration import Exploration
from gexplore.engine.pool import Limits, Pool
from gexplore.engine.settings import WorkerSettings
from gexplore.languages.python.program import PythonProgram

Generator = Callable[[str, Random], str]


@contextlib.contextmanager
def arena(generate: Generator, seeds: Sequence[str], mutation: bool) -> Iterator[list[Exploration]]:
    """One environment for each seed. A seed always gives the same program."""
    names = [f"program{index}" for index in range(len(seeds))]
    sources = [generate(name, Random(seed)) for name, seed in zip(names, seeds, strict=True)]
    with tempfile.TemporaryDirectory(prefix="gexplore-") as folder:
        path = Path(folder, "generated.py").resolve()
        path.write_text("\n".join(["import re", *sources]), encoding="utf-8")
        program = PythonProgram([str(path)], python=sys.executable)
        with Pool(program, WorkerSettings(use_cache=False), Limits()) as pool:
            pool.wait_until_ready()
            worlds = []
            for name, seed in zip(names, seeds, strict=True):
                entry = pool.known.entries[f"generated:{name}"]
                coverage = Coverage(pool.known.atlas, {str(path): [name]})
                worlds.append(
                    Exploration(
                        pool, {entry.name: entry}, coverage, Random(seed).getrandbits(32), mutation
                    )
                )
            yield worlds


def is_covered(world: Exploration) -> bool:
    return world.coverage.covered == world.coverage.total
