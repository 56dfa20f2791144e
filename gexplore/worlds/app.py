"""Apps as graphs of screens: random, generated to be like an app's, or recorded."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import networkx as nx

from gexplore.base.errors import UsageError
from gexplore.worlds import unknown
from gexplore.worlds.unknown import RESTART, State, Walk
from gexplore.worlds.world import Maker, World, read_text

USUAL_SIZE, MAX_SIZE, USUAL_STEPS = 40, 100_000, 15


class Control(IntEnum):
    """What an action looks like."""

    UNKNOWN, LINK, BUTTON, FORM, BACK, HOME, MENU, TOGGLE = range(8)


Screens = dict[Any, list[tuple[Any, Control]]]  # where each action leads, and how it looks


class App:
    can_restart = True

    def __init__(self, screens: Screens, start: Any, rng: Random) -> None:
        self._start = start
        self._screens = {screen: rng.sample(ways, len(ways)) for screen, ways in screens.items()}
        self._labels = {s: [control for _, control in ways] for s, ways in self._screens.items()}

    def go(self, state: State | None, action: int) -> State:
        reached: State = self._start if action == RESTART else self._screens[state][action][0]
        return reached

    def labels(self, state: State) -> Sequence[int]:
        return self._labels.get(state, ())

    def way_back(self, state: State, action: int) -> None:
        return None


def walk(screens: Screens, start: Any, rng: Random) -> Walk:
    graph = nx.DiGraph((screen, to) for screen, ways in screens.items() for to, _ in ways)
    graph.add_node(start)
    return Walk(App(screens, start, rng), 1 + len(nx.descendants(graph, start)), rng)


def random_graph(size: int, rng: Random) -> Screens:
    ends = {screen: rng.choices(range(size), k=rng.randint(1, 4)) for screen in range(size)}
    return {screen: [(to, Control.UNKNOWN) for to in ways] for screen, ways in ends.items()}


def app_like(size: int, rng: Random, has_features: bool = True) -> Screens:
    """A tree of screens with hubs and flows, and ways back, home and across. Looks may mislead."""
    screens: Screens = {0: []}
    flow, back, home, across, idle = (
        rng.uniform(*r) for r in ((0.1, 0.6), (0.3, 1), (0, 0.3), (0, 0.6), (0, 0.5))
    )
    parents, hubs = [0], [0, 0]
    for screen in range(1, size):
        parents.append(screen - 1 if rng.random() < flow else rng.choice(hubs))
        hubs += (parents[-1], screen)
        screens[screen] = []
        screens[parents[-1]].append(
            (screen, rng.choice((Control.LINK, Control.BUTTON, Control.FORM)))
        )
    for screen, ways in screens.items():
        others = (
            (back, parents[screen], Control.BACK),
            (home, 0, Control.HOME),
            (across, rng.choice(hubs), Control.MENU),
            (across / 2, parents[parents[screen]], Control.BUTTON),
        )
        ways += [
            (to, look) for chance, to, look in others if rng.random() < chance and to != screen
        ]
        ways += [(screen, Control.TOGGLE)] * (has_features and rng.random() < idle)

    def seen(look: Control) -> Control:
        return (
            (rng.choice(list(Control)) if rng.random() < 0.15 else look)
            if has_features
            else Control.UNKNOWN
        )

    return {screen: [(to, seen(look)) for to, look in ways] for screen, ways in screens.items()}


def _generate(rng: Random, size: int | None, kind: Any = app_like) -> Walk:
    if not 1 < (size := size or USUAL_SIZE) <= MAX_SIZE:
        raise UsageError(f"An app's size must be from 2 to {MAX_SIZE:,}.")
    return walk(kind(size, rng), 0, rng)


def _for_training(rng: Random) -> tuple[Walk, int]:
    bare = partial(app_like, has_features=False)
    kind = rng.choices((app_like, bare, random_graph), (4, 8, 1))[0]
    return _generate(rng, int(10 * 10 ** rng.random()), kind), rng.choice(
        (USUAL_STEPS,) * 3 + (30,)
    )


def _read(path: Path) -> list[Maker]:
    files = sorted(f for f in path.rglob("*") if f.suffix == ".json" or f.name == "utg.js")
    return [partial(walk, *_recorded(file)) for file in (files if path.is_dir() else [path])]


def _recorded(path: Path) -> tuple[Screens, Any]:
    text = re.sub(r"^\s*var\s+utg\s*=|;\s*$", "", read_text(path))
    try:
        recording = json.loads(text)
        is_droidbot = isinstance(recording, dict) and "nodes" in recording
        edges, start = (_from_droidbot if is_droidbot else _from_edges)(recording)
    except (RecursionError, ValueError) as error:
        raise UsageError(f"{path} is not a graph of screens: {error}") from None
    screens: Screens = defaultdict(list)
    for (screen, _), to in dict(reversed(edges)).items():  # an action's first outcome stands
        screens[screen].append((to, Control.UNKNOWN))
    return dict(screens), start


def _field(holder: Any, key: str, kind: Any, where: str = "") -> Any:
    if not isinstance(holder, dict) or not isinstance(holder.get(key), kind):
        raise ValueError(f"the key `{where}{key}` is missing, or holds the wrong type")
    return holder[key]


def _from_edges(recording: Any) -> tuple[list[Any], Any]:
    edges = _field(recording, "edges", list)
    for at, edge in enumerate(edges):
        if not isinstance(edge, list) or list(map(type, edge)) != [int] * 3:
            raise ValueError(f"`edges[{at}]` is not [from, action, to]")
    return [((screen, action), to) for screen, action, to in edges], _field(recording, "start", int)


def _from_droidbot(recording: Any) -> tuple[list[Any], Any]:
    """Starting and stopping the app are no actions, and the start leads to its first screen."""
    edges, launched = [], []
    for at, edge in enumerate(_field(recording, "edges", list)):
        screen, to = (_field(edge, key, str, f"edges[{at}].") for key in ("from", "to"))
        for event in _field(edge, "events", list, f"edges[{at}]."):
            name = _field(event, "event_str", str, f"edges[{at}].events[].")
            if "am start" in name:
                launched.append((str(event.get("event_id")).zfill(9), to))
            elif "force-stop" not in name and not name.startswith("KillApp"):
                edges.append(((screen, name), to))
    nodes = _field(recording, "nodes", list)
    first = [node for node in nodes if "<FIRST>" in str(node)] or nodes or [None]
    return edges, min(launched)[1] if launched else _field(first[0], "id", str, "nodes[].")


WORLD = World("app", unknown.schema(), USUAL_STEPS, _generate, _for_training, _read)
# As `gexplore.worlds.app:RANDOM_GRAPHS`, with the same checkpoint.
RANDOM_GRAPHS = World(
    "app", WORLD.schema, USUAL_STEPS, partial(_generate, kind=random_graph), _for_training
)
