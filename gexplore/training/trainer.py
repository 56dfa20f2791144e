"""The training loop. Its state is saved after every round, so a kill costs one round at most."""

import math
import os
import time
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

import torch

from gexplore.engine.files import prepare_file, write_atomically, write_output
from gexplore.engine.scene import SCHEMA
from gexplore.errors import UsageError
from gexplore.policy.checkpoint import encode_checkpoint, read_checkpoint
from gexplore.policy.learned import restore_network, untrained_network
from gexplore.policy.network import Decision
from gexplore.training import teacher
from gexplore.training.arena import arena
from gexplore.training.objectives import actor_critic_loss, imitation_loss, play
from gexplore.training.parsers import parser_function
from gexplore.training.programs import branching_function

_EPISODE_STEPS = (5, 5, 5, 3, 8)
_BATCH_EPISODES = 8
_CRITIC_RATE = 2e-3
_CRITIC_HEAD_START = 10  # rounds, over which the actor's rate rises from nothing
_REMEMBERED_EPISODES = 6000
_REHEARSAL_WEIGHT = 0.3  # of imitation during reinforcement, which never plays a campaign


@dataclass(frozen=True, slots=True)
class Recipe:
    imitation: int = 160  # rounds
    reinforcement: int = 120
    programs: int = 48  # new ones in each round
    seed: int = 0
    passes: int = 4  # how often a demonstration is learnt from, on average
    imitation_rate: float = 2e-3
    reinforcement_rate: float = 1.5e-4


@dataclass(frozen=True, slots=True)
class Round:
    number: int
    total: int
    phase: str
    loss: float
    coverage: float  # of the round's programs: by search, or by the network once it plays
    decisions_per_second: float


def train(
    out: str | os.PathLike[str],
    recipe: Recipe = Recipe(),
    on_round: Callable[[Round], None] = lambda round: None,
) -> None:
    """Write a checkpoint to `out`. After an interruption, go on from the last finished round."""
    path = Path(out)
    prepare_file(path)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # the batches are small, and the worker needs a core
    try:
        trainer = _Trainer(recipe, path.with_name(f"{path.name}.resume"))
        while trainer.finished < recipe.imitation + recipe.reinforcement:
            on_round(trainer.next_round())
    finally:
        torch.set_num_threads(threads)
    write_output(path, trainer.encode({}))
    trainer.state_path.unlink(missing_ok=True)


class _Trainer:
    def __init__(self, recipe: Recipe, state_path: Path) -> None:
        self.recipe, self.state_path = recipe, state_path
        self.finished = self._decisions = 0
        self._demonstrations: deque[list[Decision]] = deque(maxlen=_REMEMBERED_EPISODES)
        saved = read_checkpoint(state_path) if state_path.exists() else None
        if saved and saved.description["training"]["recipe"] != asdict(recipe):
            raise UsageError(
                f"{state_path} holds an unfinished training with other options. "
                "Repeat those options, delete that file, or choose another --out."
            )
        self._network = (
            restore_network(saved, SCHEMA) if saved else untrained_network(SCHEMA, recipe.seed)
        )
        named = list(self._network.named_parameters())
        actor = [parameter for name, parameter in named if not name.startswith("value.")]
        critic: dict[str, Any] = {"params": self._network.value.parameters(), "lr": _CRITIC_RATE}
        self._optimiser = torch.optim.AdamW(
            [{"params": actor}, critic], betas=(0.9, 0.99), foreach=True
        )
        if saved:
            self.finished, self._decisions = (
                saved.description["training"][k] for k in ("rounds", "decisions")
            )
            parameters = dict(self._network.named_parameters())
            for key, array in saved.arrays.items():
                name, _, moment = key.partition("/")
                if moment:
                    self._optimiser.state[parameters[name]][moment] = torch.tensor(array)

    def next_round(self) -> Round:
        recipe, began, before = self.recipe, time.monotonic(), self._decisions
        label = f"train-{recipe.seed}-{self.finished}"  # evaluation's seeds start otherwise
        rng, seeds = Random(label), [f"{label}-{index}" for index in range(recipe.programs)]
        imitating = self.finished < recipe.imitation
        if imitating:
            warm_up = min(1, (self.finished + 1) / 3)
            rate = recipe.imitation_rate * warm_up * _cosine(self.finished / recipe.imitation)
        else:
            done = self.finished - recipe.imitation
            warm_up = min(1, (done + 1) / _CRITIC_HEAD_START) ** 2
            rate = recipe.reinforcement_rate * warm_up * _cosine(done / recipe.reinforcement)
        self._optimiser.param_groups[0]["lr"] = rate
        losses, coverage = (self._imitate if imitating else self._reinforce)(seeds, rng)
        self.finished += 1
        write_atomically(self.state_path, self.encode(self._moments()))
        speed = (self._decisions - before) / (time.monotonic() - began)
        phase = "imitation" if imitating else "reinforcement"
        return Round(
            self.finished,
            recipe.imitation + recipe.reinforcement,
            phase,
            fmean(losses),
            coverage,
            speed,
        )

    def _imitate(self, seeds: list[str], rng: Random) -> tuple[list[float], float]:
        with arena(branching_function, seeds, mutation=False) as worlds:
            episodes = [
                teacher.single_inputs(world, rng.choice(_EPISODE_STEPS)) for world in worlds
            ]
            coverage = fmean(world.coverage.covered / world.coverage.total for world in worlds)
        self._demonstrations += filter(None, episodes)
        self._demonstrate_campaigns(seeds, rng)
        batches = math.ceil(self.recipe.passes * len(seeds) / _BATCH_EPISODES)
        return [self._update(self._rehearsal(rng)) for _ in range(batches)], coverage

    def _demonstrate_campaigns(self, seeds: list[str], rng: Random) -> None:
        for generate, share in ((parser_function, 4), (branching_function, 24)):
            with arena(generate, seeds[::share], mutation=True) as worlds:
                self._demonstrations += [teacher.campaign(world, rng) for world in worlds]

    def _reinforce(self, seeds: list[str], rng: Random) -> tuple[list[float], float]:
        if len(self._demonstrations) < 20 * len(seeds):  # they are not saved with the state
            self._demonstrate_campaigns(seeds, rng)
        sampler = torch.Generator().manual_seed(rng.getrandbits(63))
        with arena(branching_function, seeds, mutation=False) as worlds:
            rollouts = play(self._network, worlds, rng.choice(_EPISODE_STEPS), sampler)
            coverage = fmean(world.coverage.covered / world.coverage.total for world in worlds)
        losses = []
        for first in range(0, len(rollouts), 2 * _BATCH_EPISODES):
            batch = rollouts[first : first + 2 * _BATCH_EPISODES]
            self._decisions += sum(len(rollout.decisions) for rollout in batch)
            losses.append(
                self._update(
                    actor_critic_loss(self._network, batch)
                    + _REHEARSAL_WEIGHT * self._rehearsal(rng)
                )
            )
        return losses, coverage

    def _rehearsal(self, rng: Random) -> torch.Tensor:
        episodes = rng.choices(self._demonstrations, k=_BATCH_EPISODES)
        self._decisions += sum(map(len, episodes))
        return imitation_loss(self._network, episodes)

    def _update(self, loss: torch.Tensor) -> float:
        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0)
        self._optimiser.step()
        return loss.item()

    def _moments(self) -> dict[str, torch.Tensor]:
        state = self._optimiser.state
        named = self._network.named_parameters()
        return {
            f"{name}/{key}": value
            for name, parameter in named
            for key, value in state[parameter].items()
        }

    def encode(self, extra: dict[str, torch.Tensor]) -> bytes:
        description: dict[str, Any] = {
            "schema": asdict(SCHEMA),
            "architecture": asdict(self._network.architecture),
            "training": {
                "recipe": asdict(self.recipe),
                "rounds": self.finished,
                "decisions": self._decisions,
            },
        }
        tensors = {**self._network.state_dict(), **extra}
        return encode_checkpoint(
            {key: tensor.numpy() for key, tensor in tensors.items()}, description
        )


def _cosine(progress: float) -> float:
    return 0.05 + 0.95 * (1 + math.cos(math.pi * progress)) / 2
