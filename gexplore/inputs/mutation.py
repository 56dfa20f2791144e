"""Random, well-typed changes to whole inputs."""

import math
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import repeat
from random import Random

from gexplore.inputs.expressions import CONTAINERS
from gexplore.inputs.shapes import SCALAR_TYPES, Shape, Slot, slots
from gexplore.inputs.text_mutation import EDGE_INTEGERS, MAX_TOKENS, TextMutator
from gexplore.inputs.values import MAX_INT_BITS, OMITTED, Input, Text, Value, as_text, replace, size

_EDGE_FLOATS = (0.5, -0.0, 1e-9, 1e100, sys.float_info.max, math.inf, -math.inf, math.nan)
_MAX_DONOR_SIZE = 256


class Mutator:
    """Draws on the constants and corpus inputs that it has been shown."""

    def __init__(self, rng: Random, max_length: int) -> None:
        self.rng, self.max_length = rng, max_length
        self.texts: dict[type, TextMutator] = {
            kind: TextMutator(kind, rng, max_length) for kind in (str, bytes)
        }
        self.largest_number = math.inf
        self._numbers: list[Value] = [0]
        self._known_numbers: set[Value] = set()
        self._focus_numbers: list[Value] = []
        self._donors: defaultdict[str, list[Value]] = defaultdict(list)  # by tag

    def learn(self, constants: Iterable[Value]) -> None:
        texts = []
        for constant in constants:
            if type(constant) in (str, bytes):
                texts.append(constant)
            elif _is_number(constant) and constant not in self._known_numbers:
                self._known_numbers.add(constant)
                self._numbers += [constant][: MAX_TOKENS - len(self._numbers)]
        for mutator in self.texts.values():
            mutator.learn(texts)

    def add_texts(self, shape: Shape, input: Input) -> None:
        for slot in slots(shape, input):
            if type(slot.value) in self.texts and 0 < len(slot.value) <= _MAX_DONOR_SIZE:
                self.texts[type(slot.value)].donors.append(slot.value)

    def add_nodes(self, shape: Shape, input: Input, made: Value) -> None:
        """From a call that returned, so that its containers and objects are known to be sound."""
        for value in (made, *(slot.value for slot in slots(shape, input))):
            if type(value) is tuple and len(value) > 1 and size(value) <= _MAX_DONOR_SIZE:
                self._donors[value[0]].append(value)

    def _donor(self, shape: Shape) -> Value | None:
        donors = self._donors.get(shape.tag)
        donor = donors and self.rng.choice(donors)
        return donor if donor and shape.holds(donor) else None

    def focus(self, constants: tuple[Value, ...], swaps: Iterable[tuple[Text, Text]] = ()) -> None:
        """From now on, favour these constants and these replacements."""
        self._focus_numbers = list(filter(_is_number, constants))
        texts = [constant for constant in constants if type(constant) in (str, bytes) and constant]
        for kind, mutator in self.texts.items():
            mutator.focus = [as_text(text, kind) for text in texts]
            mutator.swaps = [(as_text(old, kind), as_text(new, kind)) for old, new in swaps]

    def limit_texts(self, length: int) -> None:
        for mutator in self.texts.values():
            mutator.max_length = min(length, self.max_length)

    def mutants(self, shape: Shape, parent: Input) -> Iterator[Input]:
        """An endless stream of inputs near the parent."""
        places = list(slots(shape, parent))
        if not places:
            return repeat(parent)
        if len(places) == 1 and places[0].allowed.kind in ("str", "bytes"):
            name, text = parent
            return zip(repeat(name), self.texts[type(text)].mutants(text))
        return self._tree_mutants(shape, parent, places)

    def _tree_mutants(self, shape: Shape, parent: Input, places: list[Slot]) -> Iterator[Input]:
        random = self.rng.random
        room = max(size(parent), len(shape.parts) * self.texts[str].max_length + 64)
        while True:
            mutant, current = parent, places
            while True:
                # Deep places are many, so the arguments themselves get a share of their own.
                among = current if random() < 0.75 else [s for s in current if len(s.path) == 1]
                slot = among[int(random() * len(among))]
                value = self._change(slot, current)
                mutant = replace(mutant, slot.path, value)
                reshaped = type(value) is tuple or type(slot.value) is tuple
                if reshaped and size(mutant) > room:
                    mutant = parent
                if random() < 0.6:
                    break
                if reshaped or slot.allowed.kind == "union":
                    current = list(slots(shape, mutant))
            yield mutant

    def generate(self, shape: Shape, depth: int = 0) -> Value:
        """A new value that owes nothing to a parent."""
        rng = self.rng
        if shape.kind == "choice":
            return rng.choice(shape.parts)
        if shape.kind == "union":
            if shape.parts[0].holds(OMITTED) and rng.random() < (0.7 if depth else 0.2):
                return OMITTED
            return self.generate(
                rng.choice(shape.likely if rng.random() < 0.9 else shape.parts), depth
            )
        if shape.kind in ("int", "float"):
            return self._number(SCALAR_TYPES[shape.kind]())
        if shape.kind in ("str", "bytes"):
            mutator = self.texts[SCALAR_TYPES[shape.kind]]
            token = mutator.token()[: self.max_length]
            return token if rng.random() < 0.6 else mutator.mutate(token)
        if shape.tag not in CONTAINERS and rng.random() < 0.7 and (donor := self._donor(shape)):
            return donor
        parts = shape.parts
        if shape.kind == "sequence":
            parts *= int(rng.random() * max(5 - depth, 2))
        return (shape.tag, *(self.generate(part, depth + 1) for part in parts))

    def _change(self, slot: Slot, neighbours: list[Slot]) -> Value:
        rng, value, shape = self.rng, slot.value, slot.shape
        choice = rng.random()
        if choice < 0.08:  # arguments are often compared with each other
            other = rng.choice(neighbours)
            if other.shape == shape and other is not slot:
                return other.value
        is_fixed = shape.kind == "choice" or (shape.kind == "record" and not shape.parts)
        if choice < 0.2 or is_fixed:
            return self.generate(slot.allowed) if choice > 0.1 else shape.simplest()
        if shape.kind in ("int", "float"):
            return self._number(value)
        if shape.kind in ("str", "bytes"):
            return self.texts[type(value)].mutate(value)
        if choice < 0.3 and (donor := self._donor(shape)):
            return donor
        if shape.kind == "record":
            return self.generate(slot.allowed if choice < 0.6 else shape)
        start = rng.randint(1, len(value))
        end = rng.randint(start, len(value))
        if choice < 0.65:
            return (*value[:start], self.generate(shape.parts[0], 1), *value[start:])
        if choice < 0.8:
            return value[:start] + value[max(end, start + 1) :]
        if choice < 0.92:
            return value[:end] + value[start:end] * rng.randint(1, 3) + value[end:]
        return (value[0], *rng.sample(value[1:], len(value) - 1))

    def _number(self, old: Value) -> Value:
        rng, kind = self.rng, type(old)
        choice = rng.random()
        if choice < 0.3:
            pool = self._focus_numbers if self._focus_numbers and choice < 0.2 else self._numbers
            new = rng.choice(pool) + rng.choice((0, 0, 1, -1))
        elif choice < 0.55:
            new = old + int(rng.random() ** 3 * 32 + 1) * rng.choice((1, -1))
        elif choice < 0.7:
            new = rng.randint(-2, 12)
        elif choice < 0.78:
            new = rng.choice((-old, old * 2, old // 2, old * 10, old // 10))
        elif choice < 0.86:
            new = rng.choice(EDGE_INTEGERS)
        elif choice < 0.96 and kind is float:
            new = rng.choice(_EDGE_FLOATS) if choice < 0.89 else rng.uniform(-0.25, 1.25)
        else:
            new = int(2 ** (rng.random() ** 3 * 70)) * rng.choice((1, 1, -1))
        if self.largest_number < abs(new) < math.inf:
            new %= 1000
        if type(new) is float and kind is int and not math.isfinite(new):
            return 0
        return kind(new) if type(new) is float or _is_number(new) else kind()


def _is_number(value: Value) -> bool:
    return type(value) is float or (type(value) is int and value.bit_length() < MAX_INT_BITS)
