"""The whole policy network: history, choice of lead, encoder, decoder and value head."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from gexplore.environment import Action, Observation, Scene, Schema
from gexplore.policy.decoder import Decoder, Spelling, draw, entropy
from gexplore.policy.encoder import Encoder

HISTORY_STEPS = 8  # how far back the history reaches; training episodes are no longer


@dataclass(frozen=True, slots=True)
class Architecture:
    width: int = 64
    rounds: int = 5


@dataclass(frozen=True, slots=True)
class Decision:
    """One step of an episode, with all that is needed to score it again."""

    leads: Tensor  # (L, F)  the features of each lead on offer, each followed by the progress
    lead: int
    scene: Scene
    spelling: Spelling


@dataclass(frozen=True, slots=True)
class Scores:
    """For each of the decisions of a batch of episodes, in order."""

    lead_log_prob: Tensor
    spelling_log_prob: Tensor
    entropy: Tensor
    value_before: Tensor  # the reward still to come, as it looks before the lead is chosen
    value_after: Tensor  # and once its scene has been seen


def lead_features(observation: Observation) -> Tensor:
    rows = [[*lead.features(), *observation.progress] for lead in observation.leads]
    return torch.from_numpy(np.array(rows, np.float32))


class Network(nn.Module):
    def __init__(self, schema: Schema, architecture: Architecture) -> None:
        super().__init__()
        self.schema, self.architecture = schema, architecture
        width = architecture.width
        self.encoder = Encoder(schema, width, architecture.rounds)
        self.leads = _perceptron(schema.lead_features + schema.progress_features, width, width)
        self.history = nn.GRU(2 * width, width, batch_first=True)
        self.choose = _perceptron(2 * width, width, 1)
        self.begin = nn.Sequential(nn.Linear(3 * width, 2 * width), nn.Tanh())
        self.decoder = Decoder(schema.tokens, width)
        self.value = _perceptron(3 * width, width, 1)

    def _recall(self, moments: Sequence[Tensor]) -> Tensor:
        """From each episode's moments (T, 2D), its history before each step and after the last."""
        padded = nn.utils.rnn.pad_sequence(list(moments), batch_first=True)  # (B, T, 2D)
        states, _ = self.history(nn.functional.pad(padded, (0, 0, 1, 0)))
        recalled: Tensor = states  # (B, T + 1, D)
        return recalled

    def _embed_leads(self, offers: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        padded = nn.utils.rnn.pad_sequence(list(offers), batch_first=True)
        present = torch.arange(padded.shape[1]) < torch.tensor([[len(offer)] for offer in offers])
        return self.leads(padded), present  # (B, L, D), (B, L)

    def _lead_log_probs(self, leads: Tensor, present: Tensor, history: Tensor) -> Tensor:
        scores: Tensor = self.choose(torch.cat([leads, history[:, None].expand_as(leads)], dim=-1))
        return (3 * scores.squeeze(-1)).masked_fill(~present, -math.inf).log_softmax(-1)  # (B, L)

    def score(self, episodes: Sequence[Sequence[Decision]]) -> Scores:
        decisions = [decision for episode in episodes for decision in episode]
        rows, picks = torch.arange(len(decisions)), torch.tensor([d.lead for d in decisions])
        leads, present = self._embed_leads([decision.leads for decision in decisions])
        scenes = self.encoder([decision.scene for decision in decisions])
        moments = torch.cat([scenes.summary, leads[rows, picks]], dim=-1)  # (B, 2D)
        lengths = [len(episode) for episode in episodes]
        recalled = self._recall(moments.split(lengths))  # type: ignore[no-untyped-call]
        history = torch.cat(
            [states[:length] for states, length in zip(recalled, lengths, strict=True)]
        )
        lead_log_probs = self._lead_log_probs(leads, present, history)
        context = torch.cat([moments, history], dim=-1)  # (B, 3D)
        spelt, spread = self.decoder.score(
            scenes, self.begin(context), [d.spelling for d in decisions]
        )
        offer = (leads * present[..., None]).sum(1) / present.sum(1, keepdim=True)  # (B, D)
        before = torch.cat([torch.zeros_like(offer), offer, history], dim=-1)
        return Scores(
            lead_log_probs[rows, picks],
            spelt,
            spread + entropy(lead_log_probs),
            # Detached, because the critic's noisy gradients undo what imitation has taught.
            self.value(before.detach()).squeeze(-1),
            self.value(context.detach()).squeeze(-1),
        )

    @torch.no_grad()
    def decide(
        self,
        observations: Sequence[Observation],
        pasts: Sequence[list[Tensor]],  # each episode's moments so far; this one is appended
        count: int,
        temperature: float,
        rng: torch.Generator,
    ) -> list[tuple[Decision, list[Action]]]:
        """For each observation, choose a lead and spell `count` actions in its scene."""
        rows, width = torch.arange(len(observations)), self.architecture.width
        recent = [torch.stack(past) if past else torch.zeros(0, 2 * width) for past in pasts]
        history = self._recall(recent)[rows, [len(past) for past in pasts]]  # (B, D)
        offers = list(map(lead_features, observations))
        leads, present = self._embed_leads(offers)
        picks = draw(self._lead_log_probs(leads, present, history), temperature, rng)[:, 0]
        chosen = [seen.leads[pick] for seen, pick in zip(observations, picks.tolist(), strict=True)]
        scenes = self.encoder([lead.scene() for lead in chosen])
        moments = torch.cat([scenes.summary, leads[rows, picks]], dim=-1)
        state = self.begin(torch.cat([moments, history], dim=-1))
        drafts = [lead.draft() for lead in chosen for _ in range(count)]
        repeated = rows.repeat_interleave(count)
        spellings = self.decoder.sample(
            scenes.select(repeated), state[repeated], drafts, temperature, rng
        )
        results = []
        for row, past in enumerate(pasts):
            past[:] = [*past, moments[row]][1 - HISTORY_STEPS :]
            decision = Decision(
                offers[row], int(picks[row]), chosen[row].scene(), spellings[row * count]
            )
            results.append(
                (decision, [d.action() for d in drafts[row * count : (row + 1) * count]])
            )
        return results


def _perceptron(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))
