"""Write strings that a regular expression matches, or nearly does.

The pattern is parsed by `re`'s own parser, so its syntax is never a matter of opinion.
Look-arounds and anchors are approximated: a sample is a likely match, not a certain one.
"""

import re
import warnings
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from random import Random
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from gexplore.inputs.values import Text

MAX_SAMPLES = 48
MAX_SAMPLE_LENGTH = 512
_CATEGORIES = {
    "CATEGORY_DIGIT": r"\d",
    "CATEGORY_NOT_DIGIT": r"\D",
    "CATEGORY_SPACE": r"\s",
    "CATEGORY_NOT_SPACE": r"\S",
    "CATEGORY_WORD": r"\w",
    "CATEGORY_NOT_WORD": r"\W",
}
_ALPHABET = "".join(map(chr, range(32, 127))) + "\t\n\r\x00\x7f\xe9"


@lru_cache(maxsize=4096)
def samples(pattern: Text, flags: int) -> tuple[Text, ...]:
    """The shortest match, then one for each alternative and optional part, then near misses."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = _parser.parse(pattern, flags & ~re.DEBUG)
        writer = _Writer(Random(0))
        written = writer.cover(tree)
    except (re.error, OverflowError, RecursionError, ValueError):
        return ()
    longest = max(written, key=len)
    cuts = range(1, len(longest), len(longest) // 4 + 1)
    misses = [longest[:cut] for cut in cuts] + [written[0][:-1], longest + "\x00"]
    texts = dict.fromkeys(filter(None, written + misses))
    if isinstance(pattern, bytes):
        return tuple(text.encode("latin-1", "replace") for text in texts)
    return tuple(texts)


@lru_cache(maxsize=4096)
def _members(items: tuple[tuple[Any, Any], ...]) -> str:
    """Characters of a class: the common ones, and the ends of its ranges."""
    parts, ends = [], ""
    for operation, argument in items:
        if operation.name == "NEGATE":
            parts.append("^")
        elif operation.name == "CATEGORY":
            parts.append(_CATEGORIES.get(argument.name, r"\w"))
        else:
            low, high = argument if operation.name == "RANGE" else (argument, argument)
            parts.append(f"\\U{low:08x}-\\U{high:08x}")
            ends += chr(low) + chr(high)
    found = re.findall(f"[{''.join(parts)}]", _ALPHABET + ends)
    return "".join(dict.fromkeys(found)) or "\u0101"


class _Writer:
    """Takes at each fork of the pattern the way that it has taken least."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.taken: Counter[tuple[int, int]] = Counter()
        self.groups: dict[int, str] = {}
        self.plain = True  # keep to letters and digits, which later checks rarely reject
        self.shortest = True
        self.room = 0

    def cover(self, tree: Any) -> list[str]:
        written: list[str] = []
        stale = 0
        while len(written) < MAX_SAMPLES and stale < 4:
            known = len(self.taken)
            self.groups, self.room = {}, MAX_SAMPLE_LENGTH
            self.shortest, self.plain = not written, stale < 2
            written.append(self.write(tree))
            stale = 0 if len(self.taken) > known else stale + 1
        return written

    def write(self, items: Iterable[tuple[Any, Any]]) -> str:
        return "".join(self._write_item(operation, argument) for operation, argument in items)

    def _write_item(self, operation: Any, argument: Any) -> str:
        self.room -= 1
        if self.room < 0:
            return ""
        match operation.name:
            case "LITERAL":
                return chr(argument)
            case "NOT_LITERAL":
                return self._pick(_ALPHABET.replace(chr(argument), ""))
            case "ANY":
                return self._pick(_ALPHABET.replace("\n", ""))
            case "IN":
                members = _members(tuple(argument))
                if len(members) <= 6 and not members.isspace():
                    return members[self._fork(argument, len(members))]
                return self._pick(members)
            case "BRANCH":
                return self.write(argument[1][self._fork(argument, len(argument[1]))])
            case "SUBPATTERN":
                self.groups[argument[0]] = self.write(argument[3])
                return self.groups[argument[0]]
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                low, high, body = argument
                most = high if high - low <= 8 else low + 2
                counts = sorted({low, min(low + 1, high), most})
                count = low if self.shortest else counts[self._fork(argument, len(counts))]
                return "".join(self.write(body) for _ in range(min(count, MAX_SAMPLE_LENGTH)))
            case "ATOMIC_GROUP":
                return self.write(argument)
            case "GROUPREF":
                return self.groups.get(argument, "")
            case "GROUPREF_EXISTS":
                return self.write(
                    (argument[1] if argument[0] in self.groups else argument[2]) or ()
                )
            case "ASSERT" if not self.shortest and self._fork(argument, 2):
                return self.write(argument[1])
        return ""

    def _fork(self, node: object, ways: int) -> int:
        order = list(range(ways))
        if not self.shortest:
            self.rng.shuffle(order)
        way = min(order, key=lambda way: self.taken[id(node), way])
        self.taken[id(node), way] += 1
        return way

    def _pick(self, members: str) -> str:
        if self.plain:
            ordinary = [c for c in members if c.isascii() and c.isalnum()]
            return self.rng.choice(ordinary or members[0])
        return self.rng.choice(members)
