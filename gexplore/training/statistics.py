"""Ratios between policies, with intervals from resampling both the programs and the seeds."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from gexplore.base.errors import UsageError

Trials = NDArray[np.float64]  # (programs, seeds)
Summary = Callable[[Trials], float]
Results = dict[tuple[str, str], dict[str, list[float]]]  # by measure and policy, then by program
_RESAMPLES = 1000


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float  # these two hold 95% of the resamples
    high: float


@dataclass(frozen=True, slots=True)
class Score:
    measure: str
    policy: str
    value: float
    ratios: dict[str, Estimate]  # by rival
    trials: dict[str, list[float]]  # by program, one for each seed
    growth: list[float] = field(default_factory=list)  # in a world: the number covered, by step


def pooled(trials: Trials) -> float:
    return float(trials.mean(1).sum())


def mean(trials: Trials) -> float:
    return float(trials.mean())


def geometric(trials: Trials) -> float:
    return float(np.exp(np.log(trials.mean(1).clip(min=1)).mean()))


def ratio(ours: Trials, theirs: Trials, summary: Summary) -> Estimate:
    def of(rows: NDArray[np.int64], columns: NDArray[np.int64]) -> float:
        return summary(ours[rows, columns]) / (summary(theirs[rows, columns]) or 1)

    rng, (programs, seeds) = np.random.default_rng(0), ours.shape
    resampled = [
        of(rng.integers(programs, size=(programs, 1)), rng.integers(seeds, size=ours.shape))
        for _ in range(_RESAMPLES)
    ]
    low, high = np.quantile(resampled, (0.025, 0.975)).tolist()
    return Estimate(summary(ours) / (summary(theirs) or 1), low, high)


def scores(results: Results, summary: Summary, *rivals: str) -> list[Score]:
    if not results:
        raise UsageError("That suite has nothing to run in these sources.")
    tables = {key: np.array(list(trials.values()), float) for key, trials in results.items()}
    found = []
    for (measure, policy), table in tables.items():
        others = [r for r in rivals if (measure, r) in tables and policy not in rivals]
        ratios = {rival: ratio(table, tables[measure, rival], summary) for rival in others}
        found.append(Score(measure, policy, summary(table), ratios, dict(results[measure, policy])))
    return found
