"""Random changes to one `str` or `bytes` value.

This runs once or more for every execution, so it draws with `floor(random() * n)`, which is several
times quicker than `randrange`, and each change is one expression of slices.
"""

import re
import string
from collections.abc import Callable, Iterable, Iterator
from math import floor
from random import Random
from typing import Any

from gexplore.inputs.values import Text, as_text

MAX_TOKEN_LENGTH = 128
MAX_TOKENS = 20_000
EDGE_INTEGERS = (
    *(0, 1, 2, 3, 4, 7, 8, 10, 12, 13, 16, 24, 31, 32, 60, 64, 99, 100, 127, 128, 255, 256, 1000),
    *(1024, 4096, 9999, 32767, 32768, 65535, 65536, 2**31 - 1, 2**31, 2**32 - 1, 2**63, -1, -2),
)
_CHARACTERS = "".join(map(chr, range(32, 127))) + "     \n\n\n\t\r\x00001aa"
_EDGE_BYTES = b"\0\0\0\0\xff\xff\x80\x80\x7f\x81\1"
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_CODE_POINT_LIMITS = (0x100, 0x800, 0x1000, 0x3400, 0x10000, 0x20000, 0x110000)

Change = Callable[[Any], Any]


class TextMutator:
    def __init__(self, kind: type, rng: Random, max_length: int) -> None:
        self.kind, self.random, self.max_length = kind, rng.random, max_length
        self.characters = [as_text(character, kind) for character in _CHARACTERS]
        self.tokens = [as_text(" ", kind)]
        self.donors = [as_text("a", kind)]  # texts from the corpus, to splice from
        self.focus: list[Any] = []  # tokens that matter to the branch under attack
        self.swaps: list[tuple[Any, Any]] = []  # what the parent's trace had, and what it wanted
        self._known: set[Any] = set()
        self._letters = as_text(string.ascii_letters + string.digits + "_", kind)
        self._delimiter = re.compile(as_text(r"\W", kind)).search
        self._digits = re.compile(as_text(r"\d+", kind)).search
        weights: dict[Change, int] = {
            self._insert_token: 6,
            self._append_token: 3,
            self._replace_word: 3,
            self._replace_unit: 4,
            self._insert_unit: 3,
            self._delete: 4,
            self._truncate: 1,
            self._copy_span: 2,
            self._repeat_span: 1,
            self._splice_span: 3,
            self._join: 3,
            self._change_number: 1,
            self._swap_operand: 8,
            self._graft: 5,
        }
        self._text_changes = _weighted(weights)
        weights = {change: 1 + weight // 3 for change, weight in weights.items()}
        weights |= {self._replace_byte: 8, self._insert_bytes: 2, self._write_integer: 4}
        weights |= {self._resize_frame: 4, self._nest_frame: 2}
        self._binary_changes = _weighted(weights)
        self._mixed_changes = [*self._text_changes, self._replace_byte, self._write_integer]

    def learn(self, tokens: Iterable[Text]) -> None:
        for token in tokens:
            if token not in self._known and len(self.tokens) < MAX_TOKENS:
                self._known.add(token)
                if 0 < len(token) <= MAX_TOKEN_LENGTH:
                    self.tokens.append(as_text(token, self.kind))

    def mutants(self, text: Any) -> Iterator[Any]:
        """An endless stream of texts near this one."""
        random, changes = self.random, self._changes_for(text)
        count, limit = len(changes), max(self.max_length, len(text))
        while True:
            changed = changes[floor(random() * count)](text)
            while random() < 0.4 or changed == text:
                changed = changes[floor(random() * count)](changed)
            yield changed[:limit]

    def mutate(self, text: Any) -> Any:
        return next(self.mutants(text))

    def _changes_for(self, text: Any) -> list[Change]:
        """The changes to draw from, by whether the parent looks like text or like binary data."""
        if self.kind is str:
            return self._text_changes
        return (
            self._binary_changes if is_binary(text) and self.random() < 0.8 else self._mixed_changes
        )

    def token(self) -> Any:
        random = self.random
        pool = self.focus if self.focus and random() < 0.5 else self.tokens
        return pool[floor(random() * len(pool))]

    def _unit(self) -> Any:
        random = self.random
        if random() < 0.88:
            return self.characters[floor(random() * len(self.characters))]
        limit = _CODE_POINT_LIMITS[floor(random() * len(_CODE_POINT_LIMITS))]
        return as_text(chr(floor(random() * limit)), self.kind)

    def _span(self, text: Any) -> tuple[int, int]:
        """A random span, more often short than long."""
        random = self.random
        start = floor(random() * len(text))
        return start, start + 1 + floor(random() * random() * (len(text) - start))

    def _insert_token(self, text: Any) -> Any:
        at = floor(self.random() * (len(text) + 1))
        return text[:at] + self.token() + text[at:]

    def _append_token(self, text: Any) -> Any:
        if self.random() < 0.6:
            return text + self.token()
        return text + self.characters[0] + self.token()

    def _replace_word(self, text: Any) -> Any:
        at = floor(self.random() * len(text))
        head, tail = text[:at], text[at:]
        if text[at : at + 1].isalnum():
            letters = self._letters
            return head.rstrip(letters) + self.token() + tail.lstrip(letters)
        return head + self.token() + tail[1:]

    def _swap_operand(self, text: Any) -> Any:
        if not self.swaps:
            return self._copy_span(text)
        random = self.random
        have, want = self.swaps[floor(random() * len(self.swaps))]
        at = _next_occurrence(text, have, random())
        if at < 0:
            return self._replace_word(text) if random() < 0.5 else text + want
        return text[:at] + want + text[at + len(have) :]

    def _graft(self, text: Any) -> Any:
        """Bring in a field of another input, cut where both have the same delimiter."""
        random = self.random
        found = self._delimiter(text, floor(random() * len(text))) or self._delimiter(text)
        donor = self._donor() if random() < 0.8 else text
        start = _next_occurrence(donor, found[0], random()) if found else -1
        if not found or start < 0:
            return self._splice_span(text)
        at, choice = found.start(), random()
        if choice < 0.25:
            return text[:at] + donor[start:]
        if choice < 0.4:
            return donor[:start] + text[at:]
        end = donor.find(found[0], start + 1)
        field = donor[start:end] if end > 0 else donor[start:]
        resume = text.find(found[0], at + 1) if choice < 0.55 else at
        return text[:at] + field + text[resume if resume > 0 else at :]

    def _replace_unit(self, text: Any) -> Any:
        at = floor(self.random() * len(text))
        return text[:at] + self._unit() + text[at + 1 :]

    def _insert_unit(self, text: Any) -> Any:
        at = floor(self.random() * (len(text) + 1))
        return text[:at] + self._unit() + text[at:]

    def _delete(self, text: Any) -> Any:
        start, end = self._span(text)
        return text[:start] + text[end:]

    def _truncate(self, text: Any) -> Any:
        return text[: floor(self.random() * len(text))]

    def _copy_span(self, text: Any) -> Any:
        start, end = self._span(text)
        at = floor(self.random() * (len(text) + 1))
        return text[:at] + text[start:end] + text[at:]

    def _repeat_span(self, text: Any) -> Any:
        start, end = self._span(text)
        # Long inputs are slow, so they are rare: each doubling of the length is half as likely.
        times = int(min(1 / (self.random() + 1e-9), self.max_length / (end - start)))
        return text[:end] + text[start:end] * times + text[end:]

    def _donor(self) -> Any:
        return self.donors[floor(self.random() * len(self.donors))]

    def _splice_span(self, text: Any) -> Any:
        donor = self._donor()
        start, end = self._span(donor)
        at = floor(self.random() * (len(text) + 1))
        if self.random() < 0.3:
            return text[:at] + donor[start:]
        return text[:at] + donor[start:end] + text[at:]

    def _join(self, text: Any) -> Any:
        """Put a whole other input after, before or inside this one."""
        choice = self.random()
        if choice < 0.4:
            at = floor(self.random() * (len(text) + 1))
            return text[:at] + self._donor() + text[at:].lstrip(self._letters)
        glue = self._unit() if choice < 0.55 else self.token() if choice < 0.8 else text[:0]
        return text + glue + self._donor() if self.random() < 0.5 else self._donor() + glue + text

    def _change_number(self, text: Any) -> Any:
        random = self.random
        at = floor(random() * (len(text) + 1))
        found = self._digits(text, at) or self._digits(text)
        start, end = found.span() if found else (at, at)
        if random() < 0.5:
            number = EDGE_INTEGERS[floor(random() * len(EDGE_INTEGERS))]
        else:
            number = int(10 ** (random() * random() * 16))
        return text[:start] + as_text(str(number), self.kind) + text[end:]

    def _replace_byte(self, data: bytes) -> bytes:
        random = self.random
        at, choice = floor(random() * len(data)), random()
        if choice < 0.3 or not data:
            byte = floor(random() * 256)
        elif choice < 0.45:
            byte = self._edge_byte()
        elif choice < 0.6:
            byte = data[at] ^ 1 << floor(random() * 8)
        else:
            byte = (
                (floor(random() * 9) - 4 + data[at]) & 255 if choice < 0.8 else floor(random() * 8)
            )
        return b"%b%c%b" % (data[:at], byte, data[at + 1 :])

    def _edge_byte(self) -> int:
        return _EDGE_BYTES[floor(self.random() * len(_EDGE_BYTES))]

    def _filler(self) -> bytes:
        random = self.random
        count = 1 + floor(random() ** 3 * 16)
        if random() < 0.5:  # padding, terminators and saturated fields
            count = count if random() < 0.9 else 1 + floor(random() * self.max_length)
            return b"%c" % self._edge_byte() * count
        return bytes([floor(random() * 256) for _ in range(count)])

    def _insert_bytes(self, data: bytes) -> bytes:
        at = floor(self.random() * (len(data) + 1)) if self.random() < 0.5 else len(data)
        return data[:at] + self._filler() + data[at:]

    def _write_integer(self, data: bytes) -> bytes:
        """Overwrite a field with an edge value, or with a length or offset that fits the data."""
        random = self.random
        at, width = floor(random() * len(data)), 1 << floor(random() * random() * 4)
        choice = random()
        if choice < 0.5:
            number = EDGE_INTEGERS[floor(random() * len(EDGE_INTEGERS))]
        else:
            number = len(data) - at - width if choice < 0.8 else floor(random() * (len(data) + 1))
        field = (number % (1 << 8 * width)).to_bytes(width, "big" if random() < 0.5 else "little")
        return data[:at] + field + data[at + width :]

    def _resize_frame(self, data: bytes) -> bytes:
        """Insert or delete, and adjust the earlier bytes that look like the lengths around it."""
        random = self.random
        at, choice = floor(random() * (len(data) + 1)), random()
        new = self._filler() if choice < 0.4 else self._donor() if choice < 0.7 else b""
        cut = 0 if new else min(len(data) - at, 1 + floor(random() * 4))
        head = bytearray(data[:at])
        for index in range(max(0, at - 64), at):
            frame_end = index + 1 + head[index]
            if at + cut <= frame_end <= len(data) and (frame_end == len(data) or random() < 0.5):
                head[index] = (head[index] + len(new) - cut) & 255
        return bytes(head) + new + data[at + cut :]

    def _nest_frame(self, data: bytes) -> bytes:
        """Keep a header, and follow it with other inputs: after their length, or before zeros."""
        body: bytes = self._donor() if self.random() < 0.6 else self._donor() + self._donor()
        header = data[: 1 + floor(self.random() ** 2 * len(data))]
        if self.random() < 0.7:
            return b"%b%c%b" % (header, len(body) & 255, body)
        return header + body + bytes(floor(self.random() * 5))


def is_binary(data: bytes) -> bool:
    return bool(_CONTROL_BYTE.search(data)) or (len(data) < 4 and not data.isascii())


def _next_occurrence(text: Any, part: Any, fraction: float) -> int:
    """The first from that far into the text, going round if need be; -1 if there is none."""
    at: int = text.find(part, floor(fraction * (len(text) + 1)))
    return at if at >= 0 else text.find(part)


def _weighted(weights: dict[Change, int]) -> list[Change]:
    return [change for change, weight in weights.items() for _ in range(weight)]
