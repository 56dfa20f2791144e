"""Choose a few short inputs that keep the coverage, and learn what each one reliably does."""

import contextlib
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

from gexplore.engine.pool import Limits, Pool
from gexplore.engine.replay import Replay, greedy_cover
from gexplore.inputs.shapes import Doubt
from gexplore.inputs.shrink import shrink
from gexplore.inputs.values import Input, size
from gexplore.worker.protocol import OBSERVE, Behaviour

_SHRINK_ATTEMPTS = 80
_HASH_SEEDS = (1, 2)
_PATIENCE = 60  # seconds, for each pass that cannot be left out


def choose(search: Pool, corpus: Sequence[Input], shrink_until: float) -> list[Input]:
    entries = search.known.entries
    with _fresh(search, 0) as pool:
        usable = _usable(Replay(pool, corpus, OBSERVE))

        def drawback(index: int) -> tuple[bool, int]:
            input = corpus[index]
            return entries[input[0]].shape.doubt(input) == Doubt.MISFIT, size(input)

        duties = list(greedy_cover(usable, set(), drawback))
        chosen = []
        for done, (index, duty) in enumerate(duties):
            until = time.monotonic() + (shrink_until - time.monotonic()) / (len(duties) - done)
            chosen.append(_shortened(pool, corpus[index], duty, until))
    return chosen


def _shortened(pool: Pool, input: Input, duty: set[int], until: float) -> Input:
    shape = pool.known.entries[input[0]].shape
    doubt = shape.doubt(input)

    def keeps_duty(candidate: Input) -> bool:
        if time.monotonic() > until:
            raise TimeoutError
        if shape.doubt(candidate) > doubt:
            return False
        is_kept = duty <= _usable(Replay(pool, [candidate], OBSERVE)).get(0, frozenset())
        shortest[0] = candidate if is_kept else shortest[0]
        return is_kept

    shortest = [input]
    with contextlib.suppress(TimeoutError):
        shrink(input, shape, keeps_duty, _SHRINK_ATTEMPTS)
    return shortest[0]


def steady_behaviours(search: Pool, inputs: Sequence[Input]) -> list[Behaviour | None]:
    """What holds in fresh processes, under other hash seeds and in either order; else None."""
    runs = []
    for seed, step in zip(_HASH_SEEDS, (1, -1), strict=True):
        with _fresh(search, seed) as pool:
            answers = Replay(pool, inputs[::step], OBSERVE).answers
        runs.append([Behaviour(*answers.get(at, (False,))) for at in range(len(inputs))][::step])
    return list(map(_agreed, *runs))


def _agreed(first: Behaviour, second: Behaviour) -> Behaviour | None:
    if not first.is_safe or first._replace(checks=()) != second._replace(checks=()):
        return None
    steady = tuple(check for check in first.checks if check in second.checks)
    return first._replace(checks=steady[:-1] or steady)


def _usable(replay: Replay) -> dict[int, frozenset[int]]:
    safe: Iterable[int] = (i for i, seen in replay.answers.items() if Behaviour(*seen).is_safe)
    return {i: replay.probes[i] for i in safe if i in replay.probes and i not in replay.failures}


def _fresh(search: Pool, hash_seed: int) -> Pool:
    settings = replace(search.settings, hash_seed=hash_seed)
    pool = Pool(search.program, settings, Limits(time.monotonic() + _PATIENCE), known=search.known)
    # What is slow now would be slow in every run of the tests.
    pool.timeouts = dict.fromkeys(search.known.entries, settings.timeout / 4)
    return pool
