"""Choose what to call in a C target: its harness, its `main`, or each of its functions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from gexplore.base.configuration import Configuration
from gexplore.base.errors import TargetError
from gexplore.inputs import shapes
from gexplore.inputs.entry import Entry
from gexplore.inputs.values import Input
from gexplore.languages.c import drivers
from gexplore.languages.c.parameters import Member, Unsupported, hands_back_memory, read_parameters
from gexplore.languages.c.parsing import Function, Unit

HARNESS, RENAMED_MAIN = "LLVMFuzzerTestOneInput", "gexplore_main"
_READS_INPUT = re.compile(r"\b(stdin|scanf|getchar|gets|read *\( *0)\b")


@dataclass(frozen=True, slots=True)
class Callee:
    entry: Entry
    function: Function
    unit: str
    members: tuple[Member, ...] | None = None  # None if it takes its bytes as they are
    hands_back_memory: bool = False

    @property
    def is_main(self) -> bool:
        return self.function.name == "main"

    @property
    def takes_file(self) -> bool:
        """Whether it is a `main` that looks at its first argument."""
        return self.is_main and bool(re.search(r"\w+ *\[ *(1|optind|i) *\]", self._argv_uses()))

    def _argv_uses(self) -> str:
        vector = re.match(r"[^{]*, *(?:const +)?char[ *const]*?(\w+)[][ ]*[),]", self.function.text)
        return (
            " ".join(re.findall(rf"\b{vector[1]} *\[[^]]*\]", self.function.text)) if vector else ""
        )

    def driver(self, label: str) -> str:
        if self.members is not None:
            return drivers.driver(label, self.function.name, self.members, self.hands_back_memory)
        call = f"{self.function.name}((void *)gexplore_data, gexplore_size)"
        if self.is_main:
            call = f"gexplore_run_main((int (*)(int, char **)){RENAMED_MAIN}, {self.takes_file:d})"
        body = f"return {call};" if self.function.name == HARNESS else f"{call}; return 0;"
        return f"int {label}({drivers.PARAMETERS}) {{ {body} }}\n"

    def call(self, input: Input) -> str:
        if self.members is not None:
            return drivers.call(self.function.name, self.members, input[1:])
        data, size = drivers.quoted(input[1]), len(input[1])
        if self.is_main:
            return f"main_on({data}, {size}, {self.takes_file:d})"
        return f"{self.function.name}(heap({data}, {size}), {size})"


class Chooser:
    def __init__(self, configuration: Configuration, is_harness: bool) -> None:
        self.skipped: list[str] = []
        self._configuration, self._is_harness = configuration, is_harness

    def callees(self, targets: Sequence[tuple[Unit, str]]) -> list[Callee]:
        """Each target is a unit, and the function that was named in it, if one was."""
        chosen = [(unit, f) for unit, name in targets for f in self._functions(unit, name)]
        if not any(name for _, name in targets):
            for special in (HARNESS, "main"):
                chosen = [(unit, f) for unit, f in chosen if f.name == special] or chosen
        return [callee for unit, function in chosen for callee in self._callee(unit, function)]

    def _functions(self, unit: Unit, name: str) -> list[Function]:
        if name:
            if named := [function for function in unit.functions if function.name == name]:
                return named[:1]
            known = ", ".join(f.name for f in unit.functions if f.file == unit.path) or "none"
            raise TargetError(f"{unit.path} has no function `{name}`. Its functions: {known}.")
        if self._is_harness:
            raise TargetError(f"--harness needs a function: write {unit.path}::NAME.")
        reads = any(_READS_INPUT.search(function.text) for function in unit.functions)
        usable = [
            f for f in unit.functions if f.name != "main" or reads or _raw(unit, f).takes_file
        ]
        public = [function for function in usable if not function.is_static]
        own = public or [function for function in usable if function.file == unit.path]
        return [function for function in own if self._is_wanted(function.name)]

    def _is_wanted(self, name: str) -> bool:
        include, exclude = self._configuration.include or ("*",), self._configuration.exclude
        is_included, is_excluded = (
            any(fnmatchcase(name, p) for p in g) for g in (include, exclude)
        )
        return is_included and not is_excluded and name != "LLVMFuzzerInitialize"

    def _callee(self, unit: Unit, function: Function) -> Iterator[Callee]:
        if function.name in (HARNESS, "main"):
            yield _raw(unit, function)
        elif not function.prototype:
            self.skipped.append(f"{function.name}: its prototype could not be read")
        else:
            try:
                members = read_parameters(function, unit)
            except Unsupported as error:
                self.skipped.append(f"{function.name}: could not build `{error}`")
                return
            fields = drivers.explored(members)
            shape = shapes.record(
                _name(unit, function), *(drivers.shape_of(m.kind) for m in fields)
            )
            entry = Entry(shape, tuple(m.name for m in fields), "", self._is_harness)
            yield Callee(
                entry, function, unit.path, members, hands_back_memory(function, unit, members)
            )


def _name(unit: Unit, function: Function) -> str:
    return f"{Path(unit.path).stem}:{function.name}"


def _raw(unit: Unit, function: Function) -> Callee:
    shape = shapes.record(_name(unit, function), shapes.BYTES)
    return Callee(Entry(shape, ("data",), "", function.name == HARNESS), function, unit.path)


def preconditions(function: Function) -> Iterator[tuple[str, int]]:
    """The lines of the `assert`s that come before the function does anything."""
    lines = Path(function.file).read_bytes().split(b"\n")
    first = function.prototype.coord.line if function.prototype else len(lines)
    body = b"\n".join(lines[first - 1 : first + 60])
    blanked = re.sub(rb"(?s)/\*.*?\*/|//[^\n]*", lambda m: b"\n" * m[0].count(b"\n"), body)
    opening = re.match(rb"[^{]*\{(\s*(assert *\(|(\w+[ *]+)+\w+ *[=;,[])[^;]*;?)*", blanked)
    for found in re.finditer(rb"\bassert\b", opening[0] if opening else b""):
        yield function.file, first + blanked.count(b"\n", 0, found.start())
