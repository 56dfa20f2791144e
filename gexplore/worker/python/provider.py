"""Atheris's FuzzedDataProvider, to the byte, so that existing corpora keep their meaning.

While a call is traced, each value handed out is noted with the bytes that made it. A wanted operand
can then be written back in the provider's own encoding.
"""

import contextlib
import math
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, ClassVar, NamedTuple

from gexplore.inputs.operands import Fact

ALL_REMAINING = 2**64 - 1
_LARGEST, _SMALLEST = sys.float_info.max, sys.float_info.min
_SPECIAL_FLOATS = (
    *(0.0, -0.0, math.inf, -math.inf, math.nan, math.ulp(0), -math.ulp(0)),
    *(_SMALLEST, -_SMALLEST, _LARGEST, -_LARGEST),
)
_SEVEN_BITS = bytes(range(128)) * 2


class Handout(NamedTuple):
    value: Any
    start: int
    end: int
    encode: Callable[[Any], bytes]  # what to put there instead, to be handed another value

    def spans(self, fact: Fact) -> Iterator[tuple[Any, bytes, int, int]]:
        """The edits that give this value's consumer what the fact wants."""
        is_text = type(self.value) in (str, bytes)
        if type(fact.have) is not type(self.value):
            return
        if not (fact.have in self.value if is_text else fact.have == self.value):
            return
        for want in fact.values()[:16]:
            with contextlib.suppress(ArithmeticError, TypeError, ValueError):
                new = _rewritten(self.value, fact, want) if is_text else want
                yield want, self.encode(new), self.start, self.end


def _rewritten(text: Any, fact: Fact, want: Any) -> Any:
    have = fact.have
    if fact.relation == "length":
        want = have[:want].ljust(min(want, 4096), b"a" if type(have) is bytes else "a")
    elif fact.relation == "prefix":
        want += have[len(want) :]
    elif fact.relation in ("suffix", "contains"):
        want = have + want
    return text.replace(have, want, 1) if have else text + want


class FuzzedDataProvider:
    handouts: ClassVar[list[Handout] | None] = None  # set while a call is traced

    def __init__(self, data: bytes) -> None:
        if not isinstance(data, bytes):
            raise TypeError("FuzzedDataProvider takes bytes")
        self._data, self._front, self._back = data, 0, len(data)

    def remaining_bytes(self) -> int:
        return self._back - self._front

    def buffer(self) -> bytes:
        return self._data[self._front : self._back]

    def _take(self, count: int) -> bytes:
        start = self._front
        self._front = min(start + _checked(count), self._back)
        return self._data[start : self._front]

    def _hand(self, value: Any, start: int, encode: Callable[[Any], bytes]) -> Any:
        """Note a value that was read from the front, from `start` on."""
        if self.handouts is not None:
            self.handouts.append(Handout(value, start, self._front, encode))
        return value

    def ConsumeBytes(self, count: int) -> bytes:
        start = self._front
        data: bytes = self._hand(self._take(count), start, bytes)
        return data

    def _text(self, count: int, keep_surrogates: bool) -> str:
        start = self._front
        selector = self._take(1) if _checked(count) else b""
        if not selector or not self.remaining_bytes():
            text = ""
        elif selector[0] & 1:
            text = self._take(count).translate(_SEVEN_BITS).decode()
        else:
            width = 2 if selector[0] & 2 else 4
            data = self._take(count * width % 2**64)
            codes = memoryview(data[: len(data) - len(data) % width]).cast(
                "H" if width == 2 else "I"
            )
            text = "".join([chr(_code_point(code, keep_surrogates)) for code in codes])
        self._hand(text, start, _encode_text)
        return text

    def ConsumeUnicode(self, count: int) -> str:
        return self._text(count, keep_surrogates=True)

    ConsumeString = ConsumeUnicode

    def ConsumeUnicodeNoSurrogates(self, count: int) -> str:
        return self._text(count, keep_surrogates=False)

    def _integer(self, size: int, signed: bool) -> int:
        start = self._front
        number = int.from_bytes(self._take(size), "little", signed=signed)
        self._hand(
            number, start, lambda want: int.to_bytes(want, min(size, 128), "little", signed=signed)
        )
        return number

    def ConsumeInt(self, size: int) -> int:
        return self._integer(size, signed=True)

    def ConsumeUInt(self, size: int) -> int:
        return self._integer(size, signed=False)

    def _from_back(
        self, span: int, value_of: Callable[[int], Any], offset_of: Callable[[Any], int]
    ) -> Any:
        """One of `span + 1` values. The last byte of the data is the most significant."""
        end, width = self._back, (span.bit_length() + 7) // 8
        self._back = max(self._front, end - width)
        value = value_of(int.from_bytes(self._data[self._back : end], "little") % (span + 1))
        if self.handouts is not None:
            self.handouts.append(
                Handout(
                    value,
                    self._back,
                    end,
                    lambda want: int.to_bytes(offset_of(want), width, "little"),
                )
            )
        return value

    def ConsumeIntInRange(self, low: int, high: int) -> int:
        span = high - low
        if span < 0:
            raise RuntimeError("ConsumeIntInRange: min must be <= max")
        if span.bit_length() > 64:
            return low + self.ConsumeInt(span.bit_length() // 8) % (span + 1)
        number: int = self._from_back(span, lambda at: low + at, lambda want: want - low)
        return number

    def PickValueInList(self, values: list[Any]) -> Any:
        values = list(values)
        if not values:
            self._back -= min(1, self.remaining_bytes())
            raise IndexError("list index out of range")
        return self._from_back(len(values) - 1, values.__getitem__, partial(_index_of, values))

    def ConsumeBool(self) -> bool:
        return bool(sum(self._take(1)) & 1)

    def ConsumeProbability(self) -> float:
        return self.ConsumeFloatInRange(0.0, 1.0)

    def ConsumeFloatInRange(self, low: float, high: float) -> float:
        low, high = float(low), float(high)
        if low > high:
            raise RuntimeError("ConsumeFloatInRange: min must be <= max")
        extent = high - low
        if low < 0 < high and low + _LARGEST < high:  # the whole range overflows: pick a half
            extent = high / 2 - low / 2
            low += extent if self.ConsumeBool() else 0
        start = self._front
        number = low + extent * (float(int.from_bytes(self._take(8), "little")) / 2.0**64)
        self._hand(
            number, start, lambda want: int((want - low) / extent * 2.0**64).to_bytes(8, "little")
        )
        return number

    def ConsumeRegularFloat(self) -> float:
        return self.ConsumeFloatInRange(-_LARGEST, _LARGEST)

    def ConsumeFloat(self) -> float:
        selector = sum(self._take(1))
        if selector >= len(_SPECIAL_FLOATS):
            return self.ConsumeRegularFloat()
        self._take(9)
        return _SPECIAL_FLOATS[selector]

    def ConsumeIntList(self, count: int, size: int) -> list[int]:
        return [self.ConsumeInt(size) for _ in range(_checked(count))]

    def ConsumeIntListInRange(self, count: int, low: int, high: int) -> list[int]:
        return [self.ConsumeIntInRange(low, high) for _ in range(_checked(count))]

    def ConsumeFloatList(self, count: int) -> list[float]:
        return [self.ConsumeFloat() for _ in range(_checked(count))]

    def ConsumeRegularFloatList(self, count: int) -> list[float]:
        return [self.ConsumeRegularFloat() for _ in range(_checked(count))]

    def ConsumeProbabilityList(self, count: int) -> list[float]:
        return [self.ConsumeProbability() for _ in range(_checked(count))]

    def ConsumeFloatListInRange(self, count: int, low: float, high: float) -> list[float]:
        return [self.ConsumeFloatInRange(low, high) for _ in range(_checked(count))]


def _checked(count: int) -> int:
    count = int(count)
    if not 0 <= count <= ALL_REMAINING:
        raise TypeError(f"a count must fit in 64 unsigned bits, and {count} does not")
    return count


def _index_of(values: list[Any], want: Any) -> int:
    return [value if type(value) is type(want) else None for value in values].index(want)


def _code_point(code: int, keep_surrogates: bool) -> int:
    code &= 0x10FFFF if code & 0x100000 else 0x0FFFFF
    return code if keep_surrogates or not 0xD800 <= code < 0xE000 else code - 0xD800


def _encode_text(text: str) -> bytes:
    return (
        b"\1" + text.encode()
        if text.isascii()
        else b"\0" + text.encode("utf-32-le", "surrogatepass")
    )
