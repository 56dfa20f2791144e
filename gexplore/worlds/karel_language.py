"""Karel, in the token syntax of Devlin et al. (2017): a parser, an interpreter and a generator."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from random import Random
from typing import NamedTuple, Protocol

ACTIONS = ("move", "turnLeft", "turnRight", "putMarker", "pickMarker")
SENSES = ("frontIsClear", "leftIsClear", "rightIsClear", "markersPresent", "noMarkersPresent")
CONSTRUCTS = ("IF", "IFELSE", "WHILE", "REPEAT")
DIRECTIONS = {"north": (1, 0), "east": (0, 1), "south": (-1, 0), "west": (0, -1)}
MAX_MARKERS, MAX_STEPS, MAX_DEPTH, MAX_TOKENS = 10, 1000, 50, 2000
Cell = tuple[int, int]  # row, counted from the south, and column


class Statement(NamedTuple):
    word: str
    sense: str = ""
    is_negated: bool = False
    number: int = 0  # of its condition, or its repeats
    blocks: tuple[Block, ...] = ()


Block = tuple[Statement, ...]


def parse(source: str) -> Block:
    """Raises ValueError."""
    tokens, numbers = deque(source.split()), count()
    if len(tokens) > MAX_TOKENS:
        raise ValueError(f"a program may have {MAX_TOKENS} tokens at most")

    def take(*allowed: str) -> str:
        if not tokens or tokens[0] not in allowed:
            found = repr(tokens[0]) if tokens else "the end"
            raise ValueError(f"expected {' or '.join(allowed[:9])}, and found {found}")
        return tokens.popleft()

    def condition() -> tuple[str, bool]:
        take("c(")
        word, is_negated, depth = take(*SENSES, "not"), False, 1
        while word == "not":
            take("c(")
            word, is_negated, depth = take(*SENSES, "not"), not is_negated, depth + 1
        for _ in range(depth):
            take("c)")
        return word, is_negated

    def block(letter: str, depth: int) -> Block:
        if depth > MAX_DEPTH:
            raise ValueError(f"blocks may be nested {MAX_DEPTH} deep at most")
        take(f"{letter}(")
        statements = []
        while (word := take(f"{letter})", *ACTIONS, *CONSTRUCTS)) != f"{letter})":
            statements.append(Statement(word) if word in ACTIONS else construct(word, depth + 1))
        return tuple(statements)

    def construct(word: str, depth: int) -> Statement:
        if word == "REPEAT":
            repeats = int(take(*(f"R={times}" for times in range(20)))[2:])
            return Statement(word, number=repeats, blocks=(block("r", depth),))
        sense, is_negated, number = *condition(), next(numbers)
        blocks = [block("w" if word == "WHILE" else "i", depth)]
        if word == "IFELSE":
            take("ELSE")
            blocks.append(block("e", depth))
        return Statement(word, sense, is_negated, number, tuple(blocks))

    take("DEF"), take("run")
    program = block("m", 0)
    if tokens:
        raise ValueError(f"found {tokens[0]!r} after the program's end")
    return program


def statements(block: Block) -> Iterator[Statement]:
    for statement in block:
        yield statement
        for inner in statement.blocks:
            yield from statements(inner)


class Crash(Exception):
    pass


class Ground(Protocol):
    """What a robot finds. `test` and `outcome` say what a yes would mean to the program."""

    def is_clear(self, cell: Cell, test: Statement | None, outcome: bool) -> bool: ...

    def has_marker(self, cell: Cell, test: Statement | None, outcome: bool) -> bool: ...

    def add_markers(self, cell: Cell, change: int) -> None: ...


@dataclass
class Grid:
    rows: int
    columns: int
    place: Cell
    facing: Cell
    walls: set[Cell] = field(default_factory=set)
    markers: Counter[Cell] = field(default_factory=Counter)

    def is_clear(self, cell: Cell, test: Statement | None, outcome: bool) -> bool:
        return 0 <= cell[0] < self.rows and 0 <= cell[1] < self.columns and cell not in self.walls

    def has_marker(self, cell: Cell, test: Statement | None, outcome: bool) -> bool:
        return self.markers[cell] > 0

    def add_markers(self, cell: Cell, change: int) -> None:
        self.markers[cell] += change
        if self.markers[cell] > MAX_MARKERS:
            raise Crash

    def __str__(self) -> str:
        def sign(cell: Cell) -> str:
            robot = "^>v<"[list(DIRECTIONS.values()).index(self.facing)] * (cell == self.place)
            content = "#" if cell in self.walls else ".123456789A"[self.markers[cell]]
            return (robot or " ") + content

        rows = reversed(range(self.rows))
        return "\n".join("".join(sign((row, at)) for at in range(self.columns)) for row in rows)


class Robot:
    def __init__(self, ground: Ground, place: Cell, facing: Cell) -> None:
        self.ground, self.place, self.facing = ground, place, facing
        self.outcomes: dict[int, None] = {}  # in order: twice a condition's number, plus 1 if true
        self._steps = 0

    def run(self, block: Block) -> None:
        """Raises Crash at a wall, a missing marker, one marker too many, or a run with no end."""
        self._steps += 1 + len(block)
        if self._steps > MAX_STEPS:
            raise Crash
        for statement in block:
            if not statement.blocks:
                self._act(statement.word)
            elif statement.word == "REPEAT":
                for _ in range(statement.number):
                    self.run(statement.blocks[0])
            elif statement.word == "WHILE":
                while self._test(statement):
                    self.run(statement.blocks[0])
            else:
                self.run((*statement.blocks, ())[not self._test(statement)])

    def _turned(self, word: str) -> Cell:
        north, east = self.facing
        lower = word.lower()
        return (
            (east, -north)
            if "left" in lower
            else (-east, north)
            if "right" in lower
            else self.facing
        )

    def _beside(self, word: str) -> Cell:
        north, east = self._turned(word)
        return self.place[0] + north, self.place[1] + east

    def _act(self, word: str) -> None:
        if word == "move":
            self.place = self._beside(word)
            if not self.ground.is_clear(self.place, None, True):
                raise Crash
        elif word.startswith("turn"):
            self.facing = self._turned(word)
        elif word == "pickMarker" and not self.ground.has_marker(self.place, None, True):
            raise Crash
        else:
            self.ground.add_markers(self.place, 1 if word == "putMarker" else -1)

    def _test(self, test: Statement) -> bool:
        if_yes = test.is_negated == (test.sense == "noMarkersPresent")
        if test.sense.endswith("Clear"):
            is_yes = self.ground.is_clear(self._beside(test.sense), test, if_yes)
        else:
            is_yes = self.ground.has_marker(self.place, test, if_yes)
        self.outcomes[2 * test.number + (is_yes == if_yes)] = None
        return is_yes == if_yes


def generate(rng: Random) -> str:
    """A program with a condition in it."""

    def condition() -> str:
        sense = rng.choice(SENSES)
        is_negated = sense.endswith("Clear") and rng.random() < 0.3
        return f"c( not c( {sense} c) c)" if is_negated else f"c( {sense} c)"

    def block(letter: str, length: int, constructs: int) -> str:
        words = rng.choices(ACTIONS, (4, 2, 2, 3, 2), k=length)
        while constructs:
            inner = rng.randrange(constructs) * (rng.random() < 0.5)
            words.insert(rng.randint(0, len(words)), construct(inner))
            constructs -= 1 + inner
        return " ".join([f"{letter}(", *words, f"{letter})"])

    def construct(inner: int) -> str:
        word, length = rng.choice(CONSTRUCTS), rng.choice((1, 1, 1, 2, 2, 3)) - bool(inner)
        if word == "REPEAT":
            return f"REPEAT R={rng.randint(2, 8)} {block('r', length, inner)}"
        head = f"{word} {condition()} {block('w' if word == 'WHILE' else 'i', length, inner)}"
        return f"{head} ELSE {block('e', rng.randint(1, 2), 0)}" if word == "IFELSE" else head

    while "c(" not in (body := block("m", rng.randint(0, 5), rng.choice((1, 1, 2, 2, 3, 4, 6)))):
        pass
    return f"DEF run {body}"
