"""Train the network again with one part held at zero, on the lessons that a training has kept.

    python -m benchmarks.ablations policy.safetensors.resume build/ablations
    python -m benchmarks.ablations maze.safetensors.resume build/mazes --world maze

Each result is an ordinary checkpoint, for `gexplore eval --policy FILE`.
"""

import shutil
from dataclasses import asdict
from pathlib import Path

import click
import torch

from gexplore.engine.menu.maker import TALLY_FEATURES
from gexplore.engine.menu.scene import FEATURES, SUGGESTION_FEATURES
from gexplore.engine.menu.traits import FACT_FEATURES
from gexplore.policy.learned import one_thread, untrained_network
from gexplore.policy.network import Network
from gexplore.training.course import Programs
from gexplore.training.memory import Memory
from gexplore.training.recipe import Recipe
from gexplore.training.scouts import Scouts
from gexplore.training.sources import sources_of
from gexplore.training.trainer import Trainer
from gexplore.training.world_course import WorldCourse
from gexplore.worlds.world import find_world

PARTS = ("nothing", "edges", "history", "pointer", "facts", "pretraining")


def _weights_of(part: str, network: Network, is_for_programs: bool) -> list[torch.Tensor]:
    decoder, inputs = network.decoder, network.features.weight.data
    leads = network.schema.lead_features
    return {
        "edges": [
            network.encoder.gates.weight.data,
            *(p.data for p in decoder.nearness.parameters()),
        ],
        "history": [
            network.recall.weight.data,
            inputs[:, leads - TALLY_FEATURES * is_for_programs : leads],
        ],
        "pointer": [
            p.data
            for m in (decoder.query, decoder.agreement, decoder.nearness)
            for p in m.parameters()
        ],
        "facts": [
            inputs[:, :FACT_FEATURES],
            network.encoder.features.weight.data[:, FEATURES - SUGGESTION_FEATURES :],
        ],
    }.get(part, [])


@click.command()
@click.argument("lessons", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@click.option("--without", "parts", multiple=True, type=click.Choice(PARTS), default=PARTS)
@click.option("--world")
@click.option("--review", default=14, help="Rounds.")
def main(lessons: Path, out: Path, parts: tuple[str, ...], world: str | None, review: int) -> None:
    course = WorldCourse(find_world(world), ()) if world else Programs(sources_of([], "train"), 0)
    memory = Memory(lessons, 1000)
    for part in parts:
        recipe = Recipe(0 if world or part == "pretraining" else 20, 0, review, 0)
        network, folder = untrained_network(course.schema, 0), out / "unfinished"
        shutil.rmtree(folder, ignore_errors=True)
        trainer = Trainer(network, course, {"recipe": asdict(recipe), "without": part}, folder)
        trainer.memory, held = memory, _weights_of(part, network, not world)

        def hold(*_: object, held: list[torch.Tensor] = held) -> None:
            for weights in held:
                weights.zero_()

        hold()
        trainer.optimiser.register_step_post_hook(hold)
        with one_thread():
            for _ in recipe.rounds():
                last = trainer.next_round(Scouts(course))
        print(f"without {part}: {last}", flush=True)
        (out / f"without-{part}.safetensors").write_bytes(trainer.encode({}, []))


if __name__ == "__main__":
    main()
