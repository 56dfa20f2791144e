"""RobustFill as a world: give each regular expression as many matches as its index needs."""

import contextlib
import math
import string
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from random import Random

import numpy as np

from gexplore.environment import Observation, Policy, Scene, Schema
from gexplore.graph.schema import EdgeType
from gexplore.inputs.text_mutation import TextMutator
from gexplore.worlds import robustfill_language as language
from gexplore.worlds.robustfill_language import DELIMITERS, TYPES, Expression
from gexplore.worlds.world import Advice, Maker, OneScene, Rule, World, read_programs

MAX_LENGTH = 40
END, TOKENS = 0, 1  # a regular expression's node has its number
_WORDS = ("", "delimiter", *TYPES, *language.OPERATIONS)
_LETTERS = "Ab1"  # a word of the string has some of these, in this order
# Which of them a match takes: all of a tuple, or any one of a string.
_MADE_OF: dict[str, str | tuple[str, ...]] = {
    "Number": "1",
    "Digit": "1",
    "AllCaps": "A",
    "Lower": "b",
    "PropCase": ("A", "b"),
    "Word": "Ab",
    "Alphanum": "Ab1",
    "Char": "Ab1",
}
_SEARCHES = 12
Need = tuple[str, int]


@dataclass
class StringDraft:
    """Pointing at a regular expression adds the characters that its matches still lack."""

    needs: Mapping[int, Need]  # those that are not covered, by their numbers
    counts: Counter[str] = field(default_factory=Counter)
    has_ended: bool = False

    def lacking(self, number: int) -> dict[str, int]:
        regex, many = self.needs[number]
        parts = _MADE_OF.get(regex, regex)
        chosen = parts if isinstance(parts, tuple) else [max(parts, key=self.counts.__getitem__)]
        return {part: many for part in chosen if self.counts[part] < many}

    def cost(self, number: int) -> int:
        return _length({**self.counts, **self.lacking(number)}) - _length(self.counts)

    def legal(self) -> list[int]:
        room = MAX_LENGTH - _length(self.counts)
        fitting = [TOKENS + n for n in self.needs if self.lacking(n) and self.cost(n) <= room]
        return [] if self.has_ended else [*fitting, END]

    def push(self, choice: int) -> None:
        self.has_ended = choice == END
        self.counts = Counter(
            {**self.counts, **({} if self.has_ended else self.lacking(choice - TOKENS))}
        )

    def copy(self) -> "StringDraft":
        return replace(self)

    def met(self) -> int:
        return sum(not self.lacking(number) for number in self.needs)

    def action(self) -> str:
        many = max(self.counts[letter] for letter in _LETTERS)
        words = ["".join(c for c in _LETTERS if at < self.counts[c]) for at in range(many)]
        signs = "".join(sign * self.counts[sign] for sign in DELIMITERS).ljust(many - 1, "-")
        return "".join(word + sign for word, sign in zip_longest(words, signs, fillvalue=""))


def _length(counts: Mapping[str, int]) -> int:
    letters = [counts.get(letter, 0) for letter in _LETTERS]
    return max(sum(counts.values()), sum(letters) + max(letters) - 1)


class RobustFill:
    def __init__(self, program: list[Expression], rng: Random) -> None:
        self.name, self._program, self._rng = language.written(program), program, rng
        self._needs = [need for each in language.flattened(program) for need in each.needs()]
        self._open = dict(enumerate(self._needs))
        self._kept: list[str] = []
        self._last, self.steps_left = "", math.inf

    @property
    def count(self) -> int:
        return len(self._needs) - len(self._open)

    @property
    def covered(self) -> float:
        return self.count / len(self._needs)

    def observe(self) -> Observation:
        return OneScene(self._scene(), StringDraft(self._open), (self.covered, 1 / self.steps_left))

    def _scene(self) -> Scene:
        words = [regex if regex in TYPES else "delimiter" for regex, _ in self._needs]
        features, edges, owned = [], [], 0
        for number, (regex, many) in enumerate(self._needs):
            alike = [n for n, need in self._open.items() if need[0] == regex]
            also_met = sum(self._needs[n][1] <= many for n in alike)
            features.append((number in self._open, many / 2, also_met / 2, also_met / many))
            edges += [(number, other, EdgeType.DATA_FLOW) for other in alike if other < number]
        root = len(words)
        words.append("")
        for expression in language.flattened(self._program):
            own = range(owned, owned := owned + len(list(expression.needs())))
            edges += [(len(words), other, EdgeType.SYNTAX) for other in (*own, root)]
            words.append(expression.operation)
        features += [(False, 0, 0, 0)] * (len(words) - len(features))
        categories = [[_WORDS.index(word)] for word in words]
        return Scene(np.array(categories), np.array(features, np.float32), np.array(edges))

    def step(self, actions: Sequence[str]) -> float:
        self._last, before = actions[0][:MAX_LENGTH], self.count
        found = {regex: len(language.matches(regex, self._last)) for regex, _ in self._needs}
        self._open = {n: need for n, need in self._open.items() if found[need[0]] < need[1]}
        self._kept += [self._last] * (self.count > before)
        return (self.count - before) / len(self._needs)

    def _greedy(self, noise: float) -> tuple[StringDraft, list[int]]:
        """Each time, what covers the most for its length."""
        draft, choices = StringDraft(self._open), list[int]()

        def promise(choice: int) -> float:
            (after := draft.copy()).push(choice)
            cost = _length(after.counts) - _length(draft.counts)
            return (after.met() - met) / (cost + 0.1) * (1 + noise * self._rng.random())

        while legal := draft.legal():
            met = draft.met()
            choices.append(max(legal[:-1], key=promise, default=END))
            draft.push(choices[-1])
        return draft, choices

    def heuristic(self) -> Policy:
        return Rule(lambda _: self._greedy(0)[0].action())

    def advice(self, observation: Observation) -> Advice:
        best = self._greedy(0)
        for _ in range(_SEARCHES if best[0].met() < len(self._open) else 0):
            best = max(best, self._greedy(1.5), key=lambda trial: trial[0].met())
        return Advice(choices=best[1])

    def baselines(self) -> Mapping[str, Policy]:
        rng, mutator = self._rng, TextMutator(str, self._rng, MAX_LENGTH)
        mutator.learn(regex for regex, _ in self._needs if regex in DELIMITERS)

        def random(_: Observation) -> str:
            alphabet = string.ascii_letters + string.digits + DELIMITERS
            return "".join(rng.choices(alphabet, k=MAX_LENGTH))

        mutation = Rule(
            lambda o: mutator.mutate(rng.choice(self._kept)) if self._kept else random(o)
        )
        return {"random": Rule(random), "mutation": mutation}

    def picture(self) -> str:
        result = "too few matches"
        with contextlib.suppress(IndexError):
            result = repr("".join(expression.apply(self._last) for expression in self._program))
        return f"{self.name}\n{self._last!r} -> {result}"


def _maker(source: str) -> Maker | None:
    program = language.parse(source)
    has_regex = any(any(each.needs()) for each in language.flattened(program))
    return partial(RobustFill, program) if has_regex else None


def _read(path: Path) -> list[Maker]:
    return read_programs(path, _maker)


WORLD = World(
    "robustfill",
    Schema(TOKENS, len(_WORDS), node_features=4, edge_types=len(EdgeType), progress_features=2),
    steps=5,
    generate=lambda rng, size: RobustFill(language.generate(rng), rng),
    for_training=lambda rng: (RobustFill(language.generate(rng), rng), rng.choice((1, 1, 5))),
    read=_read,
)
