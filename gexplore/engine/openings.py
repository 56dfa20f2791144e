"""Inputs that are worth running without being asked for: each kind of argument, on each object."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from random import Random

from gexplore.inputs.entry import METHOD_FIELDS, Entry
from gexplore.inputs.values import Input, Value, replace

_MAX_VARIATIONS = 40
_MAX_OBJECTS = 4  # of a class, that all its methods are tried on


class Openings:
    def __init__(self, entries: Mapping[str, Entry], rng: Random) -> None:
        self._entries, self._rng = entries, rng
        self._methods: defaultdict[str, list[Entry]] = defaultdict(list)  # by class
        self._objects: Counter[str] = Counter()
        self._seen: set[Value] = set()
        for entry in entries.values():
            if entry.is_method:
                self._methods[entry.name.rpartition(".")[0]].append(entry)

    def variations(self, input: Input) -> Iterator[Input]:
        """The input, with one argument at a time of each other type that it may have."""
        entry = self._entries[input[0]]
        first = len(METHOD_FIELDS) * entry.is_method
        changes = [
            (rank, at, alternative)
            for at, field in enumerate(entry.shape.parts[first:], first + 1)
            for rank, alternative in enumerate(field.parts if field.kind == "union" else ())
        ]
        for _, at, alternative in sorted(changes, key=lambda c: c[:2])[:_MAX_VARIATIONS]:
            yield replace(input, (at,), alternative.ordinary(self._rng))

    def following(self, returned: Input) -> Iterator[Input]:
        """If a call shows a way to make an object, every method on that object."""
        entry = self._entries[returned[0]]
        made = entry.object_in(returned)
        owner = entry.name if entry.name in self._methods else entry.name.rpartition(".")[0]
        methods = self._methods.get(owner)
        if not methods or made in self._seen or self._objects[owner] >= _MAX_OBJECTS:
            return
        if methods[0].shape.parts[0].holds(made):
            self._seen.add(made)
            self._objects[owner] += 1
            for method in methods:
                yield (input := replace(method.ordinary(self._rng), (1,), made))
                if self._objects[owner] == 1:
                    yield from self.variations(input)
