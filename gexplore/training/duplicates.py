"""Recognise a function that has been met before, under other names or with other constants."""

import ast
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from gexplore.engine.atlas import Atlas
from gexplore.inputs.entry import Entry
from gexplore.training.arena import program_of
from gexplore.training.sources import Source
from gexplore.worker.python.sites import Function, has_docstring

_GRAM, _ALIKE = 4, 0.8
Outline = frozenset[int]


@cache
def _outlines(path: str) -> dict[int, Outline]:
    """Of each function, by its line: the runs of kinds of node in its body."""
    found = {}
    for function in ast.walk(ast.parse(Path(path).read_bytes())):
        if isinstance(function, Function):
            body = function.body[has_docstring(function) :]
            kinds = [type(node) for statement in body for node in ast.walk(statement)]
            runs = (tuple(kinds[at : at + _GRAM]) for at in range(len(kinds)))
            found[function.lineno] = frozenset(map(hash, runs))
    return found


class Outlines:
    def __init__(self, sources: Sequence[Source]) -> None:
        self._known: set[Outline] = set()
        for source in sources:
            with program_of(source) as program:
                self._known.update(o for path in program.files() for o in _outlines(path).values())

    def add(self, atlas: Atlas, entry: Entry) -> bool:
        """Whether the entry point's function is unlike all that are known."""
        probe = atlas.definition(entry)
        new = _outlines(atlas.file(probe).path).get(atlas.site(probe).line, frozenset())
        rivals = (old for old in self._known if _ALIKE * len(old) <= len(new) <= len(old) / _ALIKE)
        is_new = not any(len(old & new) >= _ALIKE * len(old | new) for old in rivals)
        self._known.add(new)
        return is_new
