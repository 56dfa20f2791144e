"""Tell a failure that the author would fix from one that only breaks an unwritten precondition.

The evidence is the shrunk input, which holds nothing that the failure does not need.
"""

import re
from collections.abc import Iterator
from functools import cached_property

from gexplore.base.listings import source_line, source_lines
from gexplore.engine.atlas import Atlas
from gexplore.inputs.entry import Entry
from gexplore.inputs.shapes import Slot, slots
from gexplore.inputs.values import OMITTED, Input, Value
from gexplore.worker.protocol import Failure

_NEVER_INTENDED = ("NameError", "UnboundLocalError")
_ABOUT_SHAPE = ("IndexError", "KeyError", "ValueError", "RecursionError")
_GUESSED = "the size or content of an argument with no annotation was a guess"
_TEXT_METHODS = {*dir(str), *dir(bytes), *dir(re.Pattern), "unpack"} - {
    *dir(list),
    "format",
    "join",
}


class Doubts:
    def __init__(self, atlas: Atlas) -> None:
        self._atlas = atlas

    def reason(self, entry: Entry, input: Input, failure: Failure) -> str:
        """Why the call may be one that its author does not support; empty if there is no cause."""
        if entry.harness or failure.kind == "crash" or failure.exception in _NEVER_INTENDED:
            return ""
        given = [slot for slot in slots(entry.shape, input) if slot.value is not OMITTED]
        functions = list(self._functions(failure))
        constants = [constant for probe in functions for constant in self._atlas.literals(probe)]
        if re.search(r"`[\w.]+:_[A-Z]", repr(input[1:])):
            return "an argument is of a private class"
        if _is_unprepared(failure):
            return "it needs an attribute that some other call sets"
        line = source_line(*failure.frames[-1][:2]).strip() if failure.frames else ""
        if "values to unpack" in failure.message and _is_guess(
            line.rpartition("= ")[2], entry, input
        ):
            return _GUESSED
        # Inside a structure that was guessed, a constant shows only that the rest was left out.
        sure = (
            s
            for s in given
            if len(s.path) == 1 or not entry.shape.parts[s.path[0] - 1].doubt(input[s.path[0]])
        )
        if any(_has(slot.value, constant) for slot in sure for constant in constants):
            return ""  # the failing code asks for this very value, so it expects such inputs
        owner, _, name = entry.function.rstrip("=").rpartition(".")
        if not entry.is_offered and not self._used_names.isdisjoint((owner, name)):
            return "it is a helper, which the package may only call in safe ways"
        starred = (
            value for name, value in zip(entry.parameters, input[1:], strict=True) if name[0] == "*"
        )
        if ("tuple",) in starred and failure.exception in (*_ABOUT_SHAPE, "TypeError"):
            return "nothing was passed for its starred parameter"
        reads_text = any(map(self._reads_text, functions))
        guessed = (slot for slot in given if slot.allowed.doubt(slot.value))
        if failure.exception in _ABOUT_SHAPE and any(
            _is_arbitrary(slot, entry, line, reads_text) for slot in guessed
        ):
            return _GUESSED
        return ""

    def _functions(self, failure: Failure) -> Iterator[int]:
        for file, _, name in failure.frames:
            yield from (p for p in self._atlas.named(name) if self._atlas.file(p).path == file)

    def _reads_text(self, function: int) -> bool:
        probes = (function, *self._atlas.branches_beside(function))
        return any(not _TEXT_METHODS.isdisjoint(self._atlas.mentions(probe)) for probe in probes)

    @cached_property
    def _used_names(self) -> set[str]:
        files = self._atlas.paths.values()
        return {name for file in files for names in file.mentions.values() for name in names}


def _is_unprepared(failure: Failure) -> bool:
    """The object's own file sets the missing attribute, so this is no misspelling."""
    missing = re.search(r"'(\w+)'(?: object)? has no attribute '(\w+)'", failure.message)
    if failure.exception != "AttributeError" or not missing or not failure.frames:
        return False
    source = "\n".join(source_lines(failure.frames[-1][0]))
    patterns = (rf"\bclass {missing[1]}\b", rf"\.{missing[2]}(:.*)? = |\n +{missing[2]}: ")
    return all(re.search(pattern, source) for pattern in patterns)


def _is_guess(name: str, entry: Entry, input: Input) -> bool:
    named = zip(entry.parameters, entry.shape.parts, input[1:], strict=True)
    return any(parameter == name and shape.doubt(value) for parameter, shape, value in named)


def _has(value: Value, constant: Value) -> bool:
    if type(constant) in (str, bytes):
        return type(value) is type(constant) and len(constant) > 2 and constant in value
    return type(value) in (int, float) and abs(constant) > 3 and abs(value - constant) <= 1


def _is_arbitrary(slot: Slot, entry: Entry, line: str, reads_text: bool) -> bool:
    """Any text may come from outside. A container, object or index is the caller's own making."""
    if type(slot.value) in (str, bytes):
        is_indexed = entry.parameters[slot.path[0] - 1] in re.findall(r"(\w+)\[", line)
        return not reads_text or (is_indexed and not slot.value)
    is_call = entry.is_method and slot.path[0] <= 2 and len(slot.path) <= slot.path[0]
    return not is_call  # making the object, or calling it beforehand, is no argument
