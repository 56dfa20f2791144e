"""The blocks of the compiled code and the ways between them, from objdump's listing.

gcc marks each block with a call and says no more, so the listing is the only record of its edges.
"""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gexplore.languages.c.toolchain import run

CALL_BYTES = 5
_LINE = re.compile(
    r"^(?:[0-9a-f]+ <([^>]+)>:|(/.*):(\d+)(?: \(discriminator \d+\))?"
    r"| +([0-9a-f]+):\t(?:(?:bnd|notrack) )?(\w+) *(?:([0-9a-f]+) <([^>@+]+))?.*)$",
    re.MULTILINE,
)
_BLOCK = "__sanitizer_cov_trace_pc"
_OPERANDS = re.compile(r"__sanitizer_cov_trace_|__wrap_(mem|str)")
_NEVER_RETURNS = re.compile(
    r"__asan_report|__stack_chk_fail|(__wrap_)?(__assert_fail|abort|_?exit)$|_*longjmp"
)


class Step(NamedTuple):
    """An instruction that can change what runs next."""

    address: int
    mnemonic: str
    destination: int
    callee: str
    line: int


@dataclass
class Block:
    address: int  # that its marking call returns to
    line: int
    following: list[int] = field(default_factory=list)  # blocks, by address
    test_line: int = 0
    is_equality: bool = False
    is_check: bool = False  # it is only reached by undefined behaviour
    operations: list[Step] = field(default_factory=list)
    callees: list[str] = field(default_factory=list)


@dataclass
class Routine:
    name: str
    file: str = ""
    line: int = 0
    steps: list[Step] = field(default_factory=list)

    def blocks(self) -> list[Block]:
        addresses = [step.address for step in self.steps]
        marks = (at for at, step in enumerate(self.steps) if step.callee == _BLOCK)
        blocks = [self._block(at, addresses) for at in marks]
        checks = {block.address for block in blocks if block.is_check}
        for block in blocks:
            block.following = [address for address in block.following if address not in checks]
        return blocks

    def _block(self, mark: int, addresses: list[int]) -> Block:
        """Follow every way on from its mark to the next ones. A sanitizer's own tests have none."""
        block = Block(addresses[mark] + CALL_BYTES, self.steps[mark].line)
        pending, seen, is_straight = [mark + 1], set(), True
        while pending:
            if (at := pending.pop()) in seen or at >= len(self.steps):
                continue
            seen.add(at)
            step = self.steps[at]
            if step.callee == _BLOCK:
                block.following.append(step.address + CALL_BYTES)
            elif step.mnemonic == "call":
                block.is_check |= is_straight and step.callee.startswith("__ubsan_handle")
                block.operations += [step] * bool(_OPERANDS.match(step.callee))
                block.callees += [step.callee] * (not step.callee.startswith("__"))
                pending += [at + 1] * (not _NEVER_RETURNS.match(step.callee))
            elif step.mnemonic[0] == "j":
                if 0 < step.destination <= addresses[-1]:
                    pending.append(bisect_left(addresses, step.destination))
                if step.mnemonic != "jmp":
                    pending.append(at + 1)
                    if not block.following:
                        block.test_line, block.is_equality = (
                            step.line,
                            step.mnemonic in ("je", "jne"),
                        )
                    is_straight = False
        return block


class Listing:
    def __init__(self, program: Path, first: str, last: str) -> None:
        """Of the code between those two symbols."""
        symbols = run(["nm", program], "read the compiled target")
        self.start, self.end = (
            int(re.findall(rf"(?m)^(\w+) T {name}$", symbols)[0], 16) for name in (first, last)
        )
        self.routines: list[Routine] = []
        self.places: list[tuple[int, str, int, str]] = []  # where each line's code begins
        bounds = (f"--start-address={self.start}", f"--stop-address={self.end}")
        command = ["objdump", "-dl", "--no-show-raw-insn", *bounds, str(program)]
        self.routines += self._read(run(command, "read the compiled target"))

    def _read(self, text: str) -> Iterator[Routine]:
        routine, line, place, real = Routine(""), 0, None, cache(os.path.realpath)
        for name, file, number, address, mnemonic, destination, callee in _LINE.findall(text):
            if name:
                yield routine
                routine = Routine(name.partition(".")[0].replace("gexplore_main", "main"))
                place = ("", 0)
            elif file:
                place = (real(file), int(number))
                routine.file, routine.line = routine.file or place[0], routine.line or place[1]
                line = place[1] if place[0] == routine.file else line
            else:
                if place:
                    self.places.append((int(address, 16), *place, routine.name))
                    place = None
                if mnemonic[0] == "j" or mnemonic in ("call", "ret", "ud2"):
                    goal, called = int(destination or "0", 16), callee * (mnemonic == "call")
                    routine.steps.append(Step(int(address, 16), mnemonic, goal, called, line))
        yield routine
