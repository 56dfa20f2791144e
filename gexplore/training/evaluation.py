"""Compare policies on generated programs, or on packages that training never sees."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from gexplore.base.errors import UsageError
from gexplore.base.names import POLICIES
from gexplore.engine.coverage import Coverage
from gexplore.engine.heuristic import Heuristic
from gexplore.engine.settings import Budget
from gexplore.inputs.entry import Entry
from gexplore.training import arena, statistics
from gexplore.training import policies as named
from gexplore.training.arena import Arena
from gexplore.training.duplicates import Outlines
from gexplore.training.policies import PolicyMaker
from gexplore.training.programs import branching_function
from gexplore.training.sources import Source, sources_of
from gexplore.training.statistics import Results, Score

SUITES = ("generated", "functions", "parsers", "modules", "encoder")
_PROGRAMS_AT_ONCE, _FUNCTIONS_OF_A_SOURCE = 50, 12


class _Subject(NamedTuple):
    name: str
    place: Arena
    entries: list[Entry]


def evaluate(
    suite: str | None = None,
    policies: Sequence[str] = (),
    *,
    sources: Sequence[str | os.PathLike[str]] = (),
    part: str = "test",
    programs: int | None = None,
    steps: int | None = None,
    runs: Sequence[int] = (100, 1000),
    seeds: int | None = None,
) -> list[Score]:
    """The arguments are those of `gexplore eval`."""
    suite, policies = suite or ("modules" if sources else "generated"), policies or POLICIES
    if suite not in SUITES:
        raise UsageError(f"There is no suite {suite}. The suites are {', '.join(SUITES)}.")
    for policy in policies:
        named.check_name(policy)
    players = {policy: named.load(policy) for policy in policies}
    if suite == "generated":
        return _in_steps(_generated(programs or 500), players, steps or 5, seeds or 1)
    chosen = sources_of([os.fspath(source) for source in sources], part)
    if suite == "encoder":
        from gexplore.training.cross_validation import score_encoders  # it imports torch

        return statistics.scores(score_encoders(chosen, policies), statistics.mean, "untrained")
    if suite == "functions":
        known = Outlines([] if sources else sources_of([], "train"))
        subjects = _functions(chosen, known, programs or 500)
        return _in_steps(subjects, players, steps or 10, seeds or 5)
    return _in_runs(_campaigns(chosen, suite), players, runs, seeds or 5)


def _generated(count: int) -> Iterator[_Subject]:
    seeds = [f"held-out-0-{index}" for index in range(count)]
    for first in range(0, count, _PROGRAMS_AT_ONCE):
        batch = seeds[first : first + _PROGRAMS_AT_ONCE]
        with arena.generated(branching_function, batch) as place:
            yield from (_Subject(s, place, [e]) for s, e in zip(batch, place.entries, strict=True))


def _functions(sources: list[Source], known: Outlines, limit: int) -> Iterator[_Subject]:
    for source in sources:
        with arena.real(source) as place:
            plain = [entry for entry in place.functions() if entry.function.islower()]
            new = [entry for entry in plain if known.add(place.atlas, entry)]
            many = min(len(new), limit, _FUNCTIONS_OF_A_SOURCE if source.folder else limit)
            yield from (_Subject(e.name, place, [e]) for e in Random(0).sample(new, many))
            limit -= many


def _campaigns(sources: list[Source], suite: str) -> Iterator[_Subject]:
    for source in sources:
        with arena.real(source) as place:
            if suite == "parsers":
                yield from (
                    _Subject(f"{source.target} {e.function}", place, [e]) for e in place.parsers
                )
            else:
                yield _Subject(
                    source.target, place, [e for module in place.modules() for e in module]
                )


def _played(subject: _Subject, make: PolicyMaker, budget: Budget, seed: int) -> Coverage:
    world = subject.place.open(subject.entries, seed, mutation=not budget.steps)
    agent = make(world, seed)
    arena.run_campaign(world, agent, budget, uses_menus=not isinstance(agent, Heuristic))
    return world.coverage


def _in_steps(
    subjects: Iterator[_Subject], players: dict[str, PolicyMaker], steps: int, seeds: int
) -> list[Score]:
    results: Results = defaultdict(dict)
    measure = f"uncovered after {steps} inputs"
    for index, subject in enumerate(subjects):
        branches = subject.place.branches_of(subject.entries[0])
        results["branches in all", ""][subject.name] = [len(branches)]
        for policy, make in players.items():
            own = range(index * seeds, (index + 1) * seeds)
            runs = (_played(subject, make, Budget(steps=steps), seed) for seed in own)
            results[measure, policy][subject.name] = [len(branches - run.probes) for run in runs]
    return statistics.scores(results, statistics.pooled, "heuristic", "random")


def _in_runs(
    subjects: Iterator[_Subject], players: dict[str, PolicyMaker], runs: Sequence[int], seeds: int
) -> list[Score]:
    results: Results = defaultdict(dict)
    doubled = "heuristic with twice as many"
    trials = [(policy, policy, 1) for policy in players]
    trials += [(doubled, "heuristic", 2)] * ("heuristic" in players)
    for subject in subjects:
        for count in runs:
            for label, policy, times in trials:
                results[f"covered after {count:,} executions", label][subject.name] = [
                    _played(subject, players[policy], Budget(runs=times * count), seed).covered
                    for seed in range(seeds)
                ]
    return statistics.scores(results, statistics.geometric, "heuristic", doubled)
