"""How things stand at each site and parent that a menu mentions, and the landmark of each site."""

import math
import struct
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from gexplore.engine.exploration import Exploration
from gexplore.engine.frontier import Parent
from gexplore.engine.menu.scene import LANDMARK_NODES, slice_of
from gexplore.environment import Scene
from gexplore.inputs.values import Edit, Input, Path, Value
from gexplore.worker.protocol import HAZARD_KINDS, PROBE_KINDS

SITE_FEATURES, PARENT_FEATURES = 6, 11
_SITE, _PARENT = struct.Struct(f"{SITE_FEATURES}f"), struct.Struct(f"{PARENT_FEATURES}f")
_RARE = 2  # parents, at most, that reach a probe


class Landmark(NamedTuple):
    number: int = -1
    nearness: dict[Value, float] = {}  # noqa: RUF012  (of the names and literals in it)


@lru_cache(maxsize=8192)
def scaled(count: float) -> float:
    return math.log1p(min(count, 2000)) / 2


class Places:
    def __init__(self, world: Exploration) -> None:
        self.scenes: list[Scene] = []
        self._world, self._atlas, self._covered = world, world.atlas, world.coverage.probes
        self._landmarks: dict[int, Landmark] = {0: Landmark()}
        self._sites: dict[int, bytes] = {}
        self._parents: dict[Parent, bytes] = {}
        self._behind: dict[int, tuple[int, int]] = {}  # and what its function had left by then
        self._arrivals: dict[Parent, int] = {}
        self._reached: Counter[int] = Counter()
        self._rare: set[int] = set()
        self._bordering: set[int] = set()  # covered probes whose other outcome is not
        self._known: set[int] = set()
        self._tips: dict[Input, tuple[Path, int]] = {}
        self._readings: dict[Parent, tuple[int, int]] = {}

    def take_in(self, parent: Parent) -> None:
        self._arrivals[parent] = len(self._arrivals)
        self._reached.update(parent.probes)
        candidates = self._rare | parent.probes
        self._rare = {probe for probe in candidates if self._reached[probe] <= _RARE}
        self._parents.clear()

    def note_kept(self, input: Input, edit: Edit) -> None:
        if type(edit.value) in (str, bytes):
            self._tips[input] = (edit.path, (edit.start or 0) + len(edit.value))

    def tip(self, parent: Parent) -> tuple[Path, int] | None:
        """The text that was changed to make the parent, and where the change ends."""
        input = parent.input
        if len(input) == 2 and type(input[1]) in (str, bytes):
            return self._tips.get(input, ((1,), len(input[1])))
        return self._tips.get(input)

    def reading(self, parent: Parent) -> tuple[int, int]:
        """Where in its text the target last read, and the furthest that it did; -1 if unknown."""
        if parent not in self._readings:
            seen = [(fact.age, fact.cursor) for fact in parent.facts if fact.cursor >= 0]
            self._readings[parent] = (min(seen)[1], max(at for _, at in seen)) if seen else (-1, -1)
        return self._readings[parent]

    def refresh(self) -> None:
        if len(self._known) < len(self._covered):
            unsettled = self._bordering | (self._covered - self._known)
            partners = ((probe, self._atlas.site(probe).partner) for probe in unsettled)
            self._bordering = {p for p, other in partners if other and other not in self._covered}
            self._known = set(self._covered)
            self._sites.clear()
            self._parents.clear()

    def landmark(self, site: int) -> Landmark:
        if site not in self._landmarks:
            self._landmarks[site] = Landmark()
            file = self._atlas.file(site)
            graph = self._world.pool.program.graph(file.path)
            if (centre := graph.sites.get((file.path, site - file.base))) is not None:
                part = slice_of(graph, centre, LANDMARK_NODES)
                nodes = [(row, graph.nodes[number]) for number, row in reversed(part.rows.items())]
                nearness = {n.name or n.literal: 4 / (4 + row) for row, n in nodes}
                self._landmarks[site] = Landmark(len(self.scenes), nearness | {None: 0})
                self.scenes.append(part.scene)
        return self._landmarks[site]

    def site(self, number: int) -> bytes:
        if number not in self._sites:
            self._sites[number] = _SITE.pack(*self._site(number)) if number else bytes(_SITE.size)
        return self._sites[number]

    def _site(self, number: int) -> tuple[float, ...]:
        site, covered = self._atlas.site(number), self._covered
        if site.kind in PROBE_KINDS:
            goal = number * (number not in covered)
        else:
            goal = self._world.frontier.open_outcome(number)
        branches = self._atlas.branches_beside(number)
        left = len(branches) - len(covered.intersection(branches))
        origin = goal or number * (site.kind == "entry")
        if origin and self._behind.get(origin, (0, -1))[1] != left:
            self._behind[origin] = (self._atlas.behind(origin, covered), left)
        behind = self._behind[origin][0] if origin else 0
        fraction, is_hazard = left / (len(branches) or 1), site.kind in HAZARD_KINDS
        return (1, bool(goal), scaled(behind), scaled(left), fraction, is_hazard)

    def parent(self, parent: Parent) -> bytes:
        if parent not in self._parents:
            probes, kept = parent.probes, len(self._arrivals)
            age = kept - self._arrivals.get(parent, 0)
            bordering, rare = len(probes & self._bordering), len(probes & self._rare)
            counts = (
                parent.size,
                parent.cost,
                len(probes),
                parent.new_branches,
                age,
                bordering,
                rare,
            )
            cheapness = math.log(self._world.frontier.cheapness(parent))
            self._parents[parent] = _PARENT.pack(
                *map(scaled, counts), cheapness, not probes, parent.failed, parent.returned
            )
        return self._parents[parent]
