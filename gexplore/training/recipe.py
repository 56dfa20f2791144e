"""How long to train, and what one round of it reports."""

from dataclasses import dataclass

PHASES = ("pretraining", "imitation", "review", "reinforcement")


@dataclass(frozen=True, slots=True)
class Recipe:
    pretraining: int = 40  # batches of graphs, in one round
    imitation: int = 210  # rounds that gather lessons from one source, and learn from all so far
    review: int = 40  # rounds that only learn, at a falling rate
    reinforcement: int = 40
    programs: int = 8  # generated for each round
    seed: int = 0
    updates: int = 12  # in a round of imitation; a review has six times as many
    imitation_rate: float = 2e-3
    reinforcement_rate: float = 1e-4

    def rounds(self) -> list[tuple[str, float]]:
        """Each one's phase, and how far through that phase it begins."""
        counts = (min(self.pretraining, 1), self.imitation, self.review, self.reinforcement)
        phases = zip(PHASES, counts, strict=True)
        return [(phase, done / count) for phase, count in phases for done in range(count)]


_FOR_WORLDS = {
    "karel": Recipe(0, 30, 3, 30, programs=600, updates=60, reinforcement_rate=1.5e-4),
    "robustfill": Recipe(0, 20, 2, 3, programs=200, updates=40, reinforcement_rate=5e-5),
    "maze": Recipe(0, 36, 8, 1, programs=120, updates=30, reinforcement_rate=1e-5),
    "app": Recipe(0, 30, 4, 2, programs=150, updates=30, reinforcement_rate=1e-5),
}


def usual_recipe(is_fine_tuning: bool, world: str | None = None) -> Recipe:
    if world:
        return _FOR_WORLDS.get(world, _FOR_WORLDS["robustfill"])
    gentle = Recipe(0, 12, 2, 4, programs=4, imitation_rate=3e-4, reinforcement_rate=5e-5)
    return gentle if is_fine_tuning else Recipe()


@dataclass(frozen=True, slots=True)
class Round:
    number: int
    total: int
    phase: str
    loss: float
    coverage: float | None  # of the episodes that were played in it
    examples: int  # decisions that were learnt from, so far
    seconds: float  # so far
