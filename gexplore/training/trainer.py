"""The training loop. Its state is saved after every round, so a kill costs one round at most."""

import contextlib
import gc
import json
import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

import torch

from gexplore.base.errors import UsageError
from gexplore.base.files import prepare_file, prepare_folder, write_atomically, write_output
from gexplore.policy.checkpoint import encode_checkpoint, read_checkpoint, shipped_path
from gexplore.policy.learned import one_thread, restore_network, untrained_network
from gexplore.policy.network import Network
from gexplore.training import curves
from gexplore.training.course import Course, Programs
from gexplore.training.memory import Memory
from gexplore.training.objectives import Rollout, actor_critic_loss, imitation_loss
from gexplore.training.pretraining import pretrain
from gexplore.training.recipe import Recipe, Round, usual_recipe
from gexplore.training.scouts import Scouts, scouts_for
from gexplore.training.sources import sources_of
from gexplore.training.world_course import WorldCourse
from gexplore.worlds.world import find_world

StrPath = str | os.PathLike[str]
_CRITIC_RATE = 2e-3
_ROLLOUTS = 16  # in one update
_WITH_LANDMARKS = 0.5  # of the updates: they are dear, and some code has no graph
_REVIEW_LENGTH = 6


def train(
    out: StrPath,
    recipe: Recipe | None = None,
    on_round: Callable[[Round], None] = lambda round: None,
    *,
    sources: Sequence[StrPath] = (),
    init: StrPath | None = None,
    keep_lessons: bool = False,
    world: str | None = None,
    exclude: StrPath | None = None,
    ray: str | None = None,
) -> None:
    """Write a checkpoint to `out`. After an interruption, go on from the last finished round."""
    path, names = Path(out), [os.fspath(source) for source in sources]
    recipe = recipe or usual_recipe(bool(init), world)
    prepare_file(path)
    start = init and read_checkpoint(
        shipped_path(world or "default") if init == "default" else Path(init)
    )
    if (names and world) or (exclude and not world):
        raise UsageError("A SOURCE is for programs, and --exclude for a --world.")
    course = (
        _of_world(world, exclude) if world else Programs(sources_of(names, "train"), recipe.seed)
    )
    with (
        scouts_for(course, ray) as scouts,
        one_thread(),
        torch.random.fork_rng(devices=[]),
        _best_device(),
    ):
        network = untrained_network(course.schema, recipe.seed)
        network = restore_network(start, course.schema) if start else network
        plan = {"recipe": asdict(recipe), "sources": names, "init": init and os.fspath(init)}
        trainer = Trainer(network, course, plan, path.with_name(f"{path.name}.resume"))
        while len(trainer.rounds) < len(recipe.rounds()):
            round = trainer.next_round(scouts)
            lines = "".join(f"{json.dumps(each)}\n" for each in trainer.rounds)
            write_output(path.with_suffix(".metrics.jsonl"), lines.encode())
            write_output(path.with_suffix(".curves.svg"), curves.to_svg(trainer.rounds))
            on_round(round)
    write_output(path, trainer.encode({}, trainer.rounds[-1:]))
    trainer.clear(keep_lessons)


def _of_world(name: str, exclude: StrPath | None) -> Course:
    world = find_world(name)
    makers = world.read(Path(exclude)) if exclude and world.read else []
    return WorldCourse(world, {make(Random(0)).name for make in makers} - {""})


def _best_device() -> contextlib.AbstractContextManager[Any]:
    return torch.device("cuda") if torch.cuda.is_available() else contextlib.nullcontext()


class Trainer:
    def __init__(
        self, network: Network, course: Course, plan: dict[str, Any], folder: Path
    ) -> None:
        """If the folder holds an unfinished training, its network replaces the one given."""
        self._course, self._plan, self._recipe = course, plan, Recipe(**plan["recipe"])
        self._state = folder / "state.safetensors"
        prepare_folder(folder)
        saved = read_checkpoint(self._state) if self._state.exists() else None
        if saved and saved.description["training"]["plan"] != plan:
            raise UsageError(
                f"{folder} holds an unfinished training with other options. "
                "Repeat those options, delete that folder, or choose another --out."
            )
        self.rounds: list[dict[str, Any]] = saved.description["training"]["rounds"] if saved else []
        self._examples = self.rounds[-1]["examples"] if self.rounds else 0
        self.network = restore_network(saved, course.schema) if saved else network
        self.memory = Memory(folder, len(self.rounds))
        named = dict(self.network.named_parameters())
        actor = [parameter for name, parameter in named.items() if not name.startswith("value.")]
        critic: dict[str, Any] = {"params": self.network.value.parameters(), "lr": _CRITIC_RATE}
        self.optimiser = torch.optim.AdamW(
            [{"params": actor}, critic], betas=(0.9, 0.99), weight_decay=0.05, fused=True
        )
        for key, array in saved.arrays.items() if saved else ():
            name, _, moment = key.partition("/")
            if moment:
                self.optimiser.state[named[name]][moment] = torch.tensor(array)

    def next_round(self, scouts: Scouts) -> Round:
        recipe, began, number = self._recipe, time.monotonic(), len(self.rounds)
        phase, progress = recipe.rounds()[number]
        rng = Random(f"train-{recipe.seed}-{number}")
        torch.manual_seed(rng.getrandbits(63))
        self.optimiser.param_groups[0]["lr"] = self._rate(phase, progress, number)
        coverages: list[float] = []
        if phase == "pretraining":
            batches = (self._course.graphs(rng) for _ in range(recipe.pretraining))
            losses = [pretrain(self.network.encoder, batches)]
        elif phase == "reinforcement":
            rollouts = scouts.rollouts(self.network, recipe.programs, rng)
            losses, coverages = self._reinforce(rollouts, rng), [each.coverage for each in rollouts]
        elif phase == "review":
            losses = self._imitate(_REVIEW_LENGTH * recipe.updates, rng)
        else:
            left = range(number, min(recipe.pretraining, 1) + recipe.imitation)
            lessons = scouts.lessons(self.network, left, recipe.programs, recipe.seed)
            self.memory.add(number, [lesson.episode for lesson in lessons])
            coverages = [lesson.coverage for lesson in lessons]
            gc.collect()
            gc.freeze()  # the lessons are many, and never garbage
            losses = self._imitate(recipe.updates, rng)
        seconds = time.monotonic() - began + sum(each["seconds"] for each in self.rounds[-1:])
        figures = (fmean(losses or [0]), fmean(coverages) if coverages else None, self._examples)
        finished = Round(number + 1, len(recipe.rounds()), phase, *figures, round(seconds, 1))
        self.rounds.append(asdict(finished))
        write_atomically(self._state, self.encode(self._moments(), self.rounds))
        return finished

    def _rate(self, phase: str, progress: float, number: int) -> float:
        if phase == "reinforcement":  # the critic gets a head start
            return self._recipe.reinforcement_rate * min(4 * progress + 0.1, 1) * _cosine(progress)
        falling = _cosine(progress) if phase == "review" else min(1, (number + 1) / 4)
        return self._recipe.imitation_rate * falling

    def _imitate(self, updates: int, rng: Random) -> list[float]:
        return [self._update(self._rehearsal(rng)) for _ in range(updates * bool(self.memory))]

    def _rehearsal(self, rng: Random) -> torch.Tensor:
        episodes = self.memory.batch(rng)
        self._examples += sum(d.yields is not None or bool(d.scene) for e in episodes for d in e)
        return imitation_loss(self.network.train(), episodes, rng.random() < _WITH_LANDMARKS)

    def _reinforce(self, rollouts: list[Rollout], rng: Random) -> list[float]:
        losses = []
        rng.shuffle(rollouts)
        for first in range(0, len(rollouts), _ROLLOUTS):
            batch = rollouts[first : first + _ROLLOUTS]
            self._examples += sum(len(rollout.decisions) for rollout in batch)
            loss = actor_critic_loss(self.network.eval(), batch)
            # Rewards come from short episodes, so the rest would be forgotten.
            losses.append(self._update(loss + self._rehearsal(rng) if self.memory else loss))
        return losses

    def _update(self, loss: torch.Tensor) -> float:
        self.optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        self.optimiser.step()
        return loss.item()

    def _moments(self) -> dict[str, torch.Tensor]:
        state, named = self.optimiser.state, self.network.named_parameters()
        return {f"{name}/{k}": v for name, parameter in named for k, v in state[parameter].items()}

    def encode(self, extra: dict[str, torch.Tensor], rounds: list[dict[str, Any]]) -> bytes:
        description: dict[str, Any] = {
            "schema": asdict(self.network.schema),
            "architecture": asdict(self.network.architecture),
            "training": {"plan": self._plan, "rounds": rounds},
        }
        tensors = {**self.network.state_dict(), **extra}
        return encode_checkpoint({k: v.numpy(force=True) for k, v in tensors.items()}, description)

    def clear(self, keep_lessons: bool) -> None:
        gc.unfreeze()
        self._state.unlink(missing_ok=True)
        for path in () if keep_lessons else self._state.parent.glob("lessons-*.pickle"):
            path.unlink()
        with contextlib.suppress(OSError):
            self._state.parent.rmdir()


def _cosine(progress: float) -> float:
    return 0.03 + 0.97 * (1 + math.cos(math.pi * progress)) / 2
