"""Run policies in the worlds: `gexplore explore`, and `gexplore eval --world`."""

import json as json_module
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import cycle, islice
from pathlib import Path
from random import Random
from statistics import fmean

from gexplore.base.errors import UsageError
from gexplore.base.files import prepare_file, write_output
from gexplore.base.names import POLICIES
from gexplore.environment import Policy
from gexplore.training import policies as named
from gexplore.training import statistics
from gexplore.training.statistics import Results, Score
from gexplore.worlds import web
from gexplore.worlds.drawing import to_svg
from gexplore.worlds.unknown import Walk
from gexplore.worlds.world import Maker, Playground, World, find_world

StrPath = str | os.PathLike[str]
OnStep = Callable[[Playground, int, int], None]  # with the episode's number, and the step's
_EPISODES, _TEST_EPISODES, _WEB_STEPS = 1, 1000, 50


@dataclass(frozen=True, slots=True)
class WorldReport:
    world: str
    policy: str
    episodes: int
    mean_coverage: float  # of a live app, the share of the actions seen that were tried
    mean_covered: float
    growth: list[float]  # the mean number covered, after each step
    problems: list[web.Problem] = field(default_factory=list)
    blocked: list[str] = field(default_factory=list)  # origins


def explore(
    world: str,
    *,
    data: StrPath | None = None,
    size: int | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    policy: StrPath = "learned",
    seed: int = 0,
    url: str | None = None,
    allow_remote: bool = False,
    json: StrPath | None = None,
    graph: StrPath | None = None,
    on_step: OnStep = lambda ground, episode, step: None,
) -> WorldReport:
    """The arguments are those of `gexplore explore`."""
    found, policy = find_world(world), os.fspath(policy)
    for path in filter(None, (json, graph)):
        prepare_file(Path(path))
    if url is not None and (world != "app" or data or size or episodes):
        raise UsageError(
            "--url goes with the world `app`, and not with --data, --size or --episodes."
        )
    player, titles, extras = _player(found, policy), {}, {}
    if url is not None:
        web.check_address(url, allow_remote)
        with web.opened(url) as app:
            ground: Playground = (live := Walk(app, 1 << 30, Random(seed)))
            curves = [_play(ground, player(ground, seed), steps or _WEB_STEPS, 0, on_step)]
        ways = [way is not None for ways in live.exits.values() for way in ways]
        coverages, titles = [fmean(ways or [1])], app.titles
        extras = {"problems": list(app.problems.values()), "blocked": list(app.blocked)}
    else:
        makers, curves, coverages = _makers(found, data, size, episodes, _EPISODES), [], []
        for episode, make in enumerate(makers):
            ground = make(Random(f"test-{seed}-{episode}"))
            if graph and not isinstance(ground, Walk):
                raise UsageError("--graph draws a maze's or an app's states.")
            agent = player(ground, seed * len(makers) + episode)
            curves.append(
                _play(ground, agent, steps or _usual_steps(found, size), episode, on_step)
            )
            coverages.append(ground.covered)
    growth = list(map(fmean, zip(*curves, strict=True)))
    report = WorldReport(world, policy, len(curves), fmean(coverages), growth[-1], growth, **extras)  # type: ignore[arg-type]
    if json:
        write_output(
            Path(json), json_module.dumps({"version": 1, **asdict(report)}, indent=1).encode()
        )
    if graph and isinstance(ground, Walk):
        write_output(Path(graph), to_svg(ground, titles))
    return report


def evaluate_world(
    world: str,
    policies: Sequence[str] = (),
    *,
    data: StrPath | None = None,
    size: int | None = None,
    steps: int | None = None,
    programs: int | None = None,
    seeds: int | None = None,
) -> list[Score]:
    found = find_world(world)
    makers, steps = (
        _makers(found, data, size, programs, _TEST_EPISODES),
        steps or _usual_steps(found, size),
    )
    own = makers[0](Random(0)).baselines()
    players = {p: _player(found, p) for p in policies or dict.fromkeys([*POLICIES, *own])}
    results: Results = defaultdict(lambda: defaultdict(list))
    growth = defaultdict(list)
    for policy, player in players.items():
        for seed in range(seeds or 1):
            for episode, make in enumerate(makers):
                ground = make(Random(f"test-{seed}-{episode}"))
                agent = player(ground, seed * len(makers) + episode)
                growth[policy].append(_play(ground, agent, steps, episode, lambda *_: None))
                results[f"% covered in {steps} steps", policy][str(episode)].append(
                    100 * ground.covered
                )
                results[f"number covered in {steps} steps", policy][str(episode)].append(
                    ground.count
                )
    scores = statistics.scores(results, statistics.mean, "heuristic", "random")
    for score in scores:
        score.growth.extend(map(fmean, zip(*growth[score.policy], strict=True)))
    return sorted(scores, key=lambda score: score.measure)


def _usual_steps(world: World, size: int | None) -> int:
    return size * size if size and world.name == "maze" else world.steps


def _makers(
    world: World, data: StrPath | None, size: int | None, count: int | None, usual: int
) -> list[Maker]:
    if data is None:
        return [lambda rng: world.generate(rng, size)] * (count or usual)
    if not world.read:
        raise UsageError(f"The world {world.name} reads no --data.")
    if not (makers := world.read(Path(data))):
        raise UsageError(f"{data} holds nothing to cover.")
    return list(islice(cycle(makers), count or len(makers)))


def _player(world: World, policy: str) -> Callable[[Playground, int], Policy]:
    if policy in world.generate(Random(0), None).baselines():
        return lambda ground, seed: ground.baselines()[policy]
    named.check_name(policy)
    return named.load(policy, world)


def _play(
    ground: Playground, policy: Policy, steps: int, episode: int, on_step: OnStep
) -> list[int]:
    counts = []
    for step in range(steps):
        if ground.covered < 1:
            ground.steps_left = steps - step
            ground.step(policy.act(ground.observe(), 1))
            on_step(ground, episode, step + 1)
        counts.append(ground.count)
    return counts
