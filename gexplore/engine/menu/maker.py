"""Put a menu together. It is either of single inputs or of bursts, whose yields do not compare."""

from functools import cache, partial

import numpy as np

from gexplore.engine.exploration import Exploration
from gexplore.engine.frontier import Prospect, Tactic
from gexplore.engine.leads import Lead
from gexplore.engine.menu import scene, tallies, traits
from gexplore.engine.menu.candidates import Candidate, Origin
from gexplore.engine.menu.places import PARENT_FEATURES, SITE_FEATURES, Places, scaled
from gexplore.engine.menu.stock import Stock
from gexplore.engine.menu.tokens import TOKEN_COUNT
from gexplore.environment import Menu, Schema
from gexplore.graph.schema import EdgeType

TALLY_FEATURES = traits.KEYS * tallies.COLUMNS  # the last of a lead's
SCHEMA = Schema(
    tokens=TOKEN_COUNT,
    categories=scene.CATEGORIES,
    node_features=scene.FEATURES,
    edge_types=len(EdgeType),
    lead_features=traits.NUMBERS + 3 * SITE_FEATURES + PARENT_FEATURES + TALLY_FEATURES,
    lead_categories=traits.BUCKETS,
    progress_features=8,
)
_BURSTS = {Tactic.MUTATE: 40, Tactic.EXPLORE: 8, Tactic.DESCEND: 2}
_PASSED_OVER = 0.15  # of a pick, so that what the policy keeps refusing makes way
_SPELLING_PERIOD = 6  # steps, in a campaign: a spelt input costs as much as a whole menu
_MAX_TAKEN_IN = 12
# Against the clock the network decides seldom, so fewer keys last it for minutes.
_MAX_KEYS, _MAX_TIMED_KEYS = 400_000, 40_000


class MenuMaker:
    def __init__(self, world: Exploration) -> None:
        self._world, self._places = world, Places(world)
        self._definition = cache(lambda name: world.atlas.definition(world.entries[name]))
        self._success = 0.5  # of late
        self.stock, self._tallies = Stock(world, self._places), tallies.Tallies()
        self._traits = traits.Traits(world, self._places, self._tallies)

    def candidates(self) -> list[Candidate]:
        world = self._world
        if len(self._tallies) > (_MAX_TIMED_KEYS if world.pace.is_timed else _MAX_KEYS):
            self._tallies.clear()
            self._traits.forget_what_was_run()
            self.stock.forget_descriptions()
        for _ in range(min(len(world.newest), _MAX_TAKEN_IN)):
            parent = world.newest.popleft()
            for part in (self._places, self._traits, self.stock):
                part.take_in(parent)
        self._places.refresh()
        if world.pace.offers_bursts:
            origin, singles = Origin.BURST, []
            leads = [lead for tactic, many in _BURSTS.items() for lead in world.leads(tactic, many)]
        else:
            origin, leads = Origin.UNSPELT, []
            if not (world.mutation and world.steps % _SPELLING_PERIOD):
                leads = [*world.leads(Tactic.TRY, 2), *world.leads(Tactic.MUTATE, 1)]
            singles = self.stock.candidates()
            first = next(iter(world.starts.values()))  # a menu is never empty
            leads = leads or [Lead(world, Prospect(Tactic.MUTATE, first), first)] * (not singles)
        for lead in leads:
            lead.prospect.picks += _PASSED_OVER
        return singles + [Candidate(origin, lead, lead.parent.input) for lead in leads]

    def describe(self, candidates: list[Candidate]) -> Menu:
        world, site, parent = self._world, self._places.site, self._places.parent
        rows: list[bytes] = []
        for candidate in candidates:
            if not candidate.codes:
                self._traits.describe(candidate)
                candidate.report = self._record
            (first, second), home = candidate.sites, self._definition(candidate.input[0])
            rows += (candidate.numbers, site(first), site(second), site(home))
            rows.append(parent(candidate.lead.parent))
        table = partial(_table, len(candidates))
        codes = table([candidate.codes for candidate in candidates], np.int32)
        keys = codes[:, -traits.KEYS :]
        counted = self._tallies.table.take(keys, axis=0).reshape(len(keys), -1)
        progress = (
            world.covered,
            scaled(world.executions),
            scaled(len(world.entries)),
            1 / max(world.steps_left, 1),
            2 * self._success,
            *map(float, (world.mutation, world.pace.is_timed, world.pace.offers_bursts)),
        )
        return Menu(
            np.concatenate([table(rows, np.float32), counted], axis=1),
            codes[:, 1 : -traits.KEYS],
            codes[:, 0],
            keys[:, traits.GROUP_KEY],
            progress,
            self._places.scenes,
        )

    def _record(self, candidate: Candidate) -> None:
        assert candidate.outcome
        if not candidate.codes:  # they were forgotten while it ran
            self._traits.describe(candidate)
        keys = np.frombuffer(candidate.codes, np.int32)[-traits.KEYS :]
        self._tallies.record(keys.tolist(), candidate.outcome, hash(candidate.lead.parent.probes))
        if candidate.edit and candidate.outcome.gain:
            self._places.note_kept(candidate.input, candidate.edit)
            if candidate.outcome.gain >= 1:
                self.stock.note_win(candidate.edit)
        self._traits.note(candidate.input)
        self._success += ((candidate.outcome.gain >= 1) - self._success) / 16


def _table(count: int, rows: list[bytes], kind: type) -> np.ndarray:
    return np.frombuffer(bytearray().join(rows), kind).reshape(count, -1)
