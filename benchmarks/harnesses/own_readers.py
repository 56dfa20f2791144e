"""gexplore's own readers. Each may refuse a file, with an error that names the cause.

gexplore fuzz benchmarks/harnesses/own_readers.py::karel --harness --source gexplore
"""

import contextlib
from pathlib import Path
from random import Random

from gexplore.base.configuration import read_configuration
from gexplore.base.errors import GexploreError
from gexplore.inputs import storage
from gexplore.inputs.dictionary import format_dictionary, parse_dictionary
from gexplore.inputs.entry import Entry
from gexplore.policy.checkpoint import read_checkpoint
from gexplore.reports.baseline import Baseline
from gexplore.worker.python.entries import EntryFinder
from gexplore.worker.python.objects import Objects
from gexplore.worlds.world import find_world

_REFUSAL = contextlib.suppress(GexploreError)


def sample(a: dict[str, float], b: bytes, c: str | None, d: tuple[int, ...] = ()) -> None: ...


_ENTRIES: dict[str, Entry] = {
    entry.name: entry for entry in EntryFinder(Objects({}, {}), {}, []).entries("m", "f", sample)
}
_WORLDS = {name: find_world(name) for name in ("karel", "robustfill", "app")}


def _saved(data: bytes, name: str = "file") -> Path:
    Path(name).write_bytes(data)
    return Path(name)


def dictionary(data: bytes) -> None:
    try:
        tokens = parse_dictionary(data)
    except ValueError as error:
        assert str(error).startswith("line ")
    else:
        assert parse_dictionary(format_dictionary(tokens)) == tokens


def stored_input(data: bytes) -> None:
    try:
        inputs = storage.decode("x.call.json", data, _ENTRIES)
    except ValueError:
        return
    for input in inputs:
        _ENTRIES[input[0]].render(input)
        storage.encode(_ENTRIES[input[0]], input)


def configuration(data: bytes) -> None:
    with _REFUSAL:
        read_configuration(_saved(data, "pyproject.toml").parent)


def baseline(data: bytes) -> None:
    with _REFUSAL:
        Baseline(_saved(data), ["."], may_be_new=False)


def checkpoint(data: bytes) -> None:
    with _REFUSAL:
        read_checkpoint(_saved(data))


def _play(name: str, data: bytes) -> None:
    with _REFUSAL:
        for make in _WORLDS[name].read(_saved(data))[:2]:
            ground = make(Random(0))
            ground.steps_left = 1
            if ground.covered < 1:
                ground.step(ground.heuristic().act(ground.observe(), 1))
            ground.picture()


def karel(data: bytes) -> None:
    _play("karel", data)


def robustfill(data: bytes) -> None:
    _play("robustfill", data)


def app(data: bytes) -> None:
    _play("app", data)
