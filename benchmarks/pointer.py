"""Check the product's encoder and pointer decoder on the tasks of Vinyals et al. (2015).

`python -m benchmarks.pointer hull 10` trains on fresh random points in the unit square, and scores
beam search on 1,000 more. The masks enforce only the form of an answer, and no geometry.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import click
import numpy as np
import torch
from torch import Tensor, nn

from gexplore.environment import Scene, Schema
from gexplore.policy.decoder import Decoder, Spelling
from gexplore.policy.encoder import Encoded, Encoder

END = 0  # the one token; the point i is the choice i + 1
BATCH, TESTS, WIDTH, BEAMS = 128, 1000, 64, 8
Answer = list[int]


def hulls(points: np.ndarray) -> list[Answer]:
    """Anticlockwise, from the leftmost point."""
    offsets = points[:, None] - points[:, :, None]  # (B, from, to, 2)
    x, y = offsets[..., 0], offsets[..., 1]
    is_side = (x[..., None] * y[:, :, None] - y[..., None] * x[:, :, None] >= 0).all(-1)
    following = (is_side & ~np.eye(points.shape[1], dtype=bool)).argmax(-1).tolist()
    answers = [[first] for first in points[..., 0].argmin(1).tolist()]
    for answer, after in zip(answers, following, strict=True):
        while after[answer[-1]] not in answer:
            answer.append(after[answer[-1]])
    return answers


def triangulations(points: np.ndarray) -> list[Answer]:
    """The triangles whose circumcircles are empty, in order of their corners' numbers."""
    corners = np.array(list(itertools.combinations(range(points.shape[1]), 3)))
    lifted = np.concatenate([points, np.square(points).sum(-1, keepdims=True)], axis=-1)
    a, b, c = (lifted[:, corners[:, at]] for at in range(3))
    normal = np.cross(b - a, c - a)  # (B, triangles, 3)
    heights = np.einsum("btnd,btd->btn", lifted[:, None] - a[:, :, None], normal / normal[..., 2:])
    return [corners[is_empty].ravel().tolist() for is_empty in (heights > -1e-9).all(-1)]


def tours(points: np.ndarray) -> list[Answer]:
    """The shortest, by Held and Karp's method: from the first point, and anticlockwise."""
    count = points.shape[1]
    distance = np.linalg.norm(points[:, None] - points[:, :, None], axis=-1).T.astype(np.float32)
    best = np.full((1 << count, count, len(points)), np.inf, np.float32)  # by set and last point
    best[1, 0] = 0
    for seen in range(3, 1 << count, 2):
        lasts = [last for last in range(1, count) if seen >> last & 1]
        best[seen, lasts] = (best[[seen ^ 1 << last for last in lasts]] + distance[lasts]).min(1)
    rows, seen = np.arange(len(points)), np.full(len(points), (1 << count) - 1)
    order = [np.zeros(len(points), int)]
    for _ in range(count - 1):
        order.append((best[seen, :, rows] + distance[order[-1], :, rows]).argmin(1))
        seen = seen ^ 1 << order[-1]
    answers = np.stack(order, axis=1)
    x, y = np.take_along_axis(points, answers[..., None], 1).T
    is_clockwise = (x * np.roll(y, -1, 0) - y * np.roll(x, -1, 0)).sum(0) < 0
    answers[is_clockwise, 1:] = answers[is_clockwise, :0:-1]
    return answers.tolist()


def _unvisited(given: Sequence[int], count: int) -> list[int]:
    return [choice for choice in range(1, count + 1) if choice not in given]


def _next_corners(given: Sequence[int], count: int) -> list[int]:
    corner = len(given) % 3
    if corner:
        return list(range(given[-1] + 1, count + corner - 1))
    return [END] * bool(given) + list(range(1, count - 1)) * (len(given) < 6 * count)


Rule = Callable[[Sequence[int], int], list[int]]
TASKS: dict[str, tuple[Callable[[np.ndarray], list[Answer]], Rule]] = {
    "hull": (hulls, lambda given, count: [END] * (len(given) > 2) + _unvisited(given, count)),
    "delaunay": (triangulations, _next_corners),
    "tour": (tours, lambda given, count: (_unvisited(given, count) or [END]) if given else [1]),
}


@dataclass
class Sketch:
    rule: Rule
    count: int
    given: tuple[int, ...] = ()

    def legal(self) -> list[int]:
        return [] if self.given[-1:] == (END,) else self.rule(self.given, self.count)

    def push(self, choice: int) -> None:
        self.given += (choice,)

    def copy(self) -> "Sketch":
        return replace(self)

    def action(self) -> Answer:
        return [choice - 1 for choice in self.given[:-1]]


class PointerNetwork(nn.Module):
    def __init__(self, count: int) -> None:
        super().__init__()
        self.encoder = Encoder(Schema(1, 2 + count, 2, 1), WIDTH)
        self.begin, self.decoder = nn.Linear(WIDTH, 2 * WIDTH), Decoder(1, WIDTH)
        self._edges = np.array([(*pair, 0) for pair in itertools.combinations(range(count), 2)])
        self._categories = np.arange(1, count + 1)[:, None]

    def forward(self, points: np.ndarray) -> tuple[Encoded, Tensor]:
        scenes = [Scene(self._categories, 8 * each - 4, self._edges) for each in points]
        encoded = self.encoder(scenes, 2)
        return encoded, self.begin(encoded.summary).tanh()


def _points(rng: np.random.Generator, problems: int, count: int) -> np.ndarray:
    """Numbered from left to right, which gives each problem one spelling."""
    points = rng.random((problems, count, 2))
    return np.take_along_axis(points, points[..., :1].argsort(1), 1)


def _spelling(answer: Answer, rule: Rule, count: int) -> Spelling:
    choices = [*(point + 1 for point in answer), END]
    return [(choice, rule(choices[:at], count)) for at, choice in enumerate(choices)]


def _length(points: np.ndarray, tour: Answer) -> float:
    return float(np.linalg.norm(points[tour] - points[np.roll(tour, 1)], axis=1).sum())


@click.command()
@click.argument("task", type=click.Choice(list(TASKS)))
@click.argument("count", type=click.IntRange(4, 12))
@click.option("--examples", default=500_000)
def main(task: str, count: int, examples: int) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    (solve, rule), rng, network = TASKS[task], np.random.default_rng(0), PointerNetwork(count)
    optimiser = torch.optim.Adam(network.parameters(), betas=(0.9, 0.98), fused=True)
    steps = examples // BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 4e-3, steps, pct_start=0.05, anneal_strategy="linear", cycle_momentum=False
    )
    for _ in range(steps):
        points = _points(rng, BATCH, count)
        spellings = [_spelling(answer, rule, count) for answer in solve(points)]
        optimiser.zero_grad()
        (-network.decoder.score(*network(points), spellings)[0].mean()).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    points = _points(rng, TESTS, count)
    with torch.no_grad():
        sketch = Sketch(rule, count)
        beams = [network.decoder.beam_search(*network(p[None]), sketch, BEAMS) for p in points]
    answers, truths = [found[0].draft.action() for found in beams], solve(points)
    result = f"{np.mean(list(map(list.__eq__, answers, truths))):.1%} exact"
    if task == "tour":
        excess = sum(map(_length, points, answers)) / sum(map(_length, points, truths)) - 1
        result += f", {excess:.2%} longer than the optimum"
    print(f"{task} of {count}, after {examples:,} examples: {result}")


if __name__ == "__main__":
    main()
