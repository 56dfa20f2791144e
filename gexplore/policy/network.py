"""The whole policy network: history, a pointer over the leads, encoder, decoder and value head."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from gexplore.environment import Menu, Scene, Schema
from gexplore.policy.decoder import Decoder, Spelling
from gexplore.policy.encoder import Encoder

_LANDMARK_ROUNDS = 3


@dataclass(frozen=True, slots=True)
class Architecture:
    width: int = 64
    rounds: int = 5


@dataclass(slots=True)
class Decision:
    """One step of an episode, with all that is needed to score it again."""

    menu: Menu  # the whole of it, or a sample
    lead: int
    scene: Scene | None = None  # these two, if the lead had to be spelt
    spelling: Spelling = field(default_factory=list)
    yields: NDArray[np.float32] | None = None  # (L,)  what each lead was seen to be worth
    stands_for: NDArray[np.float32] | None = None  # (L,)  how many of the whole menu's leads


Episode = Sequence[Decision]


@dataclass(frozen=True, slots=True)
class Scores:
    """For each of the B decisions of a batch of episodes, in order."""

    leads: Tensor  # (B, L)  logits, padded with -inf
    spelling_log_prob: Tensor
    spelling_entropy: Tensor
    value_before: Tensor  # the reward still to come, as it looks before the lead is chosen
    value_after: Tensor  # and once its scene has been seen


class Network(nn.Module):
    def __init__(self, schema: Schema, architecture: Architecture) -> None:
        super().__init__()
        self.schema, self.architecture = schema, architecture
        width = architecture.width
        self.encoder = Encoder(schema, width)
        self.landmark = nn.Linear(2 * width, 2 * width, bias=False)
        self.categories = nn.EmbeddingBag(
            schema.lead_categories, 2 * width, mode="sum", padding_idx=0
        )
        nn.init.normal_(self.categories.weight, std=0.02)
        self.features = nn.Linear(schema.lead_features + schema.progress_features, 2 * width)
        self.leads = nn.Sequential(nn.ReLU(), nn.Linear(2 * width, width))
        self.history = nn.GRU(2 * width, width, batch_first=True)
        self.recall = nn.Linear(width, width)
        self.choose = nn.Sequential(nn.ReLU(), _perceptron(width, width, 1))
        self.begin = nn.Sequential(nn.Linear(3 * width, 2 * width), nn.Tanh())
        self.decoder = Decoder(schema.tokens, width)
        self.value = _perceptron(3 * width, width, 1)

    def embed_landmarks(self, scenes: Sequence[Scene]) -> Tensor:
        encoded = self.encoder(scenes, _LANDMARK_ROUNDS)
        centres: Tensor = self.landmark(torch.cat([encoded.nodes[:, 0], encoded.summary], dim=-1))
        return 0.3 * centres  # (S, 2D)

    def embed_leads(self, menus: Sequence[Menu], landmarks: Tensor) -> Tensor:
        """(R, D) for the R leads of all the menus, given (R, 2D) of their landmarks."""
        progress = np.repeat([m.progress for m in menus], [len(m.places) for m in menus], axis=0)
        features = np.concatenate([menu.features for menu in menus])
        features = np.concatenate([features, progress], axis=1, dtype=np.float32)
        categories = torch.as_tensor(np.concatenate([m.categories for m in menus], dtype=np.int64))
        if self.training:  # names and tokens are easy to learn by heart
            categories = categories * (torch.rand(categories.shape) > 0.2)
        hidden = self.features(torch.as_tensor(features)) + self.categories(categories)
        leads: Tensor = self.leads(hidden + landmarks)
        return leads

    def lead_logits(self, leads: Tensor, recalled: Tensor) -> Tensor:
        logits: Tensor = self.choose(leads + recalled)
        return 3 * logits[:, 0]

    def score(self, episodes: Sequence[Episode], sees_landmarks: bool = True) -> Scores:
        decisions = [decision for episode in episodes for decision in episode]
        menus, width = [decision.menu for decision in decisions], self.architecture.width
        sizes = np.array([len(menu.places) for menu in menus])
        owner = torch.as_tensor(np.repeat(np.arange(len(menus)), sizes))  # (R,)
        leads = self.embed_leads(menus, self._landmarks_of(menus, sees_landmarks))  # (R, D)
        taken = leads[torch.as_tensor(sizes.cumsum() - sizes + [d.lead for d in decisions])]
        spelt = [(row, d.scene, d.spelling) for row, d in enumerate(decisions) if d.scene]
        rows, summary = torch.as_tensor([row for row, *_ in spelt]), torch.zeros_like(taken)
        if spelt:
            scenes = self.encoder([scene for _, scene, _ in spelt], self.architecture.rounds)
            summary = summary.index_copy(0, rows, scenes.summary)
        moments = torch.cat([summary, taken], dim=-1)  # (B, 2D)
        recalled = self.recall(self._histories(moments, list(map(len, episodes))))  # (B, D)
        context = torch.cat([moments, recalled], dim=-1)  # (B, 3D)
        log_prob = spread = torch.zeros(len(decisions))
        if spelt:
            scored = self.decoder.score(scenes, self.begin(context[rows]), [s for *_, s in spelt])
            log_prob, spread = (log_prob.index_copy(0, rows, part) for part in scored)
        present = torch.as_tensor(np.arange(sizes.max()) < sizes[:, None])  # (B, L)
        logits = self.lead_logits(leads, recalled.index_select(0, owner))
        offer = torch.zeros(len(menus), width).index_add(0, owner, leads) / present.sum(1)[:, None]
        before = torch.cat([torch.zeros_like(offer), offer, recalled], dim=-1)
        return Scores(
            torch.full(present.shape, -math.inf).masked_scatter(present, logits),
            log_prob,
            spread,
            # Detached, because the critic's noisy gradients undo what imitation has taught.
            self.value(before.detach()).squeeze(-1),
            self.value(context.detach()).squeeze(-1),
        )

    def _landmarks_of(self, menus: Sequence[Menu], are_seen: bool) -> Tensor:
        numbers: dict[int, int] = {}
        scenes, rows = [], []
        for menu in menus if are_seen else ():
            for place in menu.places.tolist():
                if place >= 0 and id(scene := menu.landmarks[place]) not in numbers:
                    scenes.append(scene)
                    numbers[id(scene)] = len(scenes)
                rows.append(numbers[id(scene)] if place >= 0 else 0)
        if not scenes:
            return torch.zeros(())
        table = nn.functional.pad(self.embed_landmarks(scenes), (0, 0, 1, 0))
        return table.index_select(0, torch.as_tensor(rows))

    def _histories(self, moments: Tensor, lengths: list[int]) -> Tensor:
        """From the (B, 2D) moments of some episodes, the (B, D) state before each."""
        padded = nn.utils.rnn.pad_sequence(moments.split(lengths), batch_first=True)  # type: ignore[no-untyped-call]
        states, _ = self.history(padded)
        before: Tensor = nn.functional.pad(states, (0, 0, 1, 0))[:, :-1]
        return before[torch.arange(max(lengths)) < torch.as_tensor(lengths)[:, None]]


def _perceptron(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))
