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
_MAX_ROUNDS = 3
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
    order = {name: rank for rank, name in enumerate(entries)}
    return sorted(chosen, key=lambda input: order[input[0]])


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
    kept = list(range(len(inputs)))
    behaviours: dict[int, Behaviour] = {}
    for _ in range(_MAX_ROUNDS):  # leaving one out may change those that shared state with it
        observed = zip(kept, _observed_thrice(search, [inputs[at] for at in kept]), strict=True)
        behaviours = {at: behaviour for at, behaviour in observed if behaviour}
        if len(behaviours) == len(kept):
            break
        kept = list(behaviours)
    return list(map(behaviours.get, range(len(inputs))))


def _observed_thrice(search: Pool, inputs: Sequence[Input]) -> list[Behaviour | None]:
    count = len(inputs)
    with _fresh(search, 1) as pool:
        forward = Replay(pool, inputs, OBSERVE).answers
    with _fresh(search, 2) as pool:
        backward = Replay(pool, [*inputs, *inputs][::-1], OBSERVE).answers
    runs = (
        (forward.get(at), *(backward.get(n * count - 1 - at) for n in (1, 2)))
        for at in range(count)
    )
    return [_agreed(*(Behaviour(*seen or (False,)) for seen in run)) for run in runs]


def _agreed(first: Behaviour, *others: Behaviour) -> Behaviour | None:
    if not first.is_safe or any(first._replace(checks=o.checks) != o for o in others):
        return None
    steady = tuple(check for check in first.checks if all(check in o.checks for o in others))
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
