"""Compare policies in the paper's setting, on generated programs that training never draws."""

from collections.abc import Sequence
from dataclasses import dataclass

from gexplore import policies
from gexplore.training.arena import arena, is_covered
from gexplore.training.programs import branching_function

_PROGRAMS_AT_ONCE = 50


@dataclass(frozen=True, slots=True)
class Result:
    policy: str
    programs: int
    steps: int
    branches: int  # these two are pooled over the programs
    uncovered: int


def evaluate(policy: str = "learned", programs: int = 500, steps: int = 5, seed: int = 0) -> Result:
    policies.check_name(policy)
    make = policies.prepare(policy)()
    seeds: Sequence[str] = [f"held-out-{seed}-{index}" for index in range(programs)]
    branches = covered = 0
    for first in range(0, programs, _PROGRAMS_AT_ONCE):
        with arena(
            branching_function, seeds[first : first + _PROGRAMS_AT_ONCE], mutation=False
        ) as worlds:
            for index, world in enumerate(worlds, first):
                agent = make(world, seed * programs + index)
                while world.steps < steps and not is_covered(world):
                    world.steps_left = steps - world.steps
                    world.step(agent.act(world.observe(), 1))
                branches += world.coverage.total
                covered += world.coverage.covered
    return Result(policy, programs, steps, branches, branches - covered)
