"""Make single inputs for a menu, many more than will be run, and keep those worth offering again.

Each step brings a bounded number of fresh ones. The policy's shortlist comes back at once, and
what a trace suggested but the policy passed over comes back in turn.
"""

import heapq
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import count, islice
from typing import Any

from gexplore.engine.exploration import Exploration
from gexplore.engine.frontier import Parent, Prospect, Tactic, topic_of
from gexplore.engine.leads import MAX_SUGGESTIONS, Action, Lead
from gexplore.engine.menu.candidates import Candidate, Origin
from gexplore.engine.menu.draft import clashes
from gexplore.engine.menu.formats import FORMATS
from gexplore.engine.menu.places import Places
from gexplore.engine.recent import RecentInputs
from gexplore.inputs.values import Edit, Text, Value, as_text, node_at, replace
from gexplore.worker.protocol import PROPOSE

_OPENINGS, _SUGGESTIONS, _CLUES, _FORMATS, _COMBINATIONS = 32, 16, 6, 4, 4  # in one step
_MUTANTS, _EXTENSIONS = 16, 8  # of one parent
_MUTANT_GROWTH, _MAX_WORD = 16, 12
_SHORTLISTED, _REVISITED, _COMBINED = 80, 48, 24
_MAX_DORMANT, _MAX_CLUES = 4096, 20_000
_BLIND = (Origin.EXTENSION, Origin.COMBINATION)  # to shapes: they may change a choice's text
_LASTING = (Origin.OPENING, Origin.SUGGESTION)


class Stock:
    def __init__(self, world: Exploration, places: Places) -> None:
        self._world, self._rng, self._places = world, world.rng, places
        self._texts: list[Parent] = []  # those that have a place to go on from
        self._words: list[Text] = []  # that the target has asked for; more often if they won
        self._known_words: set[Text] = set()
        self._shortlist: list[Candidate] = []
        self._dormant = deque[Candidate](maxlen=_MAX_DORMANT)
        self._clues: list[tuple[float, int, Lead]] = []
        self._order = count()
        self._expansions: Counter[Any] = Counter()  # by topic
        self._recent = deque[Parent](maxlen=6)
        self._made = RecentInputs()

    def take_in(self, parent: Parent) -> None:
        self._recent += [parent] * bool(parent.new_branches)
        self._texts += (
            [parent] * bool(self._places.tip(parent)) * (1 + 2 * bool(parent.new_branches))
        )
        first: Lead | None = None
        for fact in parent.facts:
            lead = Lead(self._world, Prospect(Tactic.TRY, parent, fact.site, fact), parent)
            first = first or lead
            lead.slots = first.slots
            self._push(lead)
            if fact.relation != "length" and not self._expansions[topic_of(fact)]:
                self._learn_words(fact.values()[:_MAX_WORD])
        if len(self._clues) > _MAX_CLUES:
            self._clues = heapq.nsmallest(_MAX_CLUES // 2, self._clues)

    def _learn_words(self, values: Iterable[Value]) -> None:
        for value in values:
            word = bytes([value]) if type(value) is int and 0 <= value < 256 else value
            if (
                type(word) in (str, bytes)
                and 0 < len(word) <= _MAX_WORD
                and word not in self._known_words
            ):
                self._known_words.add(word)
                self._words += [word] * (1 + 2 * (len(word) == 1))

    def note_win(self, edit: Edit) -> None:
        if type(edit.value) in (str, bytes) and 0 < len(edit.value) <= _MAX_WORD:
            self._words += [edit.value] * 4

    def _priority(self, lead: Lead) -> float:
        assert lead.prospect.fact
        expansions = self._expansions[topic_of(lead.prospect.fact)]
        return self._world.frontier.priority(lead.prospect) / (1 + expansions / 3)

    def _push(self, lead: Lead) -> None:
        heapq.heappush(self._clues, (-self._priority(lead), next(self._order), lead))

    def shortlist(self, ranked: Iterable[Candidate]) -> None:
        lasting = (candidate for candidate in ranked if candidate.is_complete)
        self._shortlist = list(islice(lasting, _SHORTLISTED))
        self._dormant += (candidate for candidate in lasting if candidate.origin in _LASTING)

    def forget_descriptions(self) -> None:
        for candidate in (*self._shortlist, *self._dormant):
            candidate.codes = b""

    def candidates(self) -> list[Candidate]:
        self._shortlist = [candidate for candidate in self._shortlist if not candidate.outcome]
        revisited = [self._dormant.popleft() for _ in range(min(len(self._dormant), _REVISITED))]
        leads = [self._parent() for _ in range(1 if self._world.mutation else 2)]
        makers = (
            self._openings(),
            self._suggestions(),
            self._mutants(leads),
            self._formats(leads),
            self._extensions(),
        )
        fresh = [c for made in (*makers, self._combinations()) for c in made if self._is_usable(c)]
        return [*self._shortlist, *revisited, *fresh]

    def _is_usable(self, candidate: Candidate) -> bool:
        input = candidate.input
        if candidate.origin in _BLIND and not self._world.entries[input[0]].shape.holds(input):
            return False
        return self._made.add(input) and not self._world.was_tried(input)

    def _lead(self, parent: Parent) -> Lead:
        return Lead(self._world, Prospect(Tactic.MUTATE, parent), parent)

    def _parent(self) -> Lead:
        """The frontier's best, a recent find, or one that the policy has just favoured."""
        favoured = [candidate.lead.parent for candidate in self._shortlist[:12]]
        if parents := self._rng.choice((self._recent, favoured, (), ())):
            return self._lead(self._rng.choice(parents))
        starts = self._world.starts.values()
        (lead,) = self._world.leads(Tactic.MUTATE, 1) or [self._lead(next(iter(starts)))]
        lead.prospect.picks += 0.5
        goal = lead.prospect.goal
        reachers = [lead.parent, *(self._world.frontier.reachers(goal) if goal else ())]
        return Lead(self._world, lead.prospect, min(reachers[:3], key=lambda parent: parent.size))

    def _openings(self) -> Iterator[Candidate]:
        world = self._world
        for _ in range(min(len(world.unasked), _OPENINGS) * world.is_frugal):
            input = world.unasked.popleft()
            yield Candidate(Origin.OPENING, self._lead(world.starts[input[0]]), input)

    def _suggestions(self) -> Iterator[Candidate]:
        made = tries = 0
        while self._clues and made < _SUGGESTIONS and tries < _CLUES:
            stale, _, lead = heapq.heappop(self._clues)
            prospect, fact = lead.prospect, lead.prospect.fact
            assert fact
            if self._priority(lead) < -0.7 * stale:
                self._push(lead)
                continue
            self._expansions[topic_of(fact)] += 1
            found = lead.suggest(fact, prospect.tried, MAX_SUGGESTIONS)
            prospect.tried.update(suggestion.want for suggestion in found)
            made, tries = made + len(found), tries + 1
            if len(found) == MAX_SUGGESTIONS:
                self._push(lead)
            # A network is rewarded for branches, so it would pass over a divisor of zero.
            is_divisor = self._world.atlas.site(fact.site).kind == "divide"
            is_urgent = is_divisor and self._world.mutation and self._expansions[topic_of(fact)] < 4
            for rank, suggestion in enumerate(found):
                input = suggestion.edit.apply(lead.parent.input)
                if is_urgent and rank < 2:
                    self._world.urgent.append(input)
                else:
                    yield Candidate(Origin.SUGGESTION, lead, input, (suggestion,))

    def _mutants(self, leads: list[Lead]) -> Iterator[Candidate]:
        world = self._world
        bursts = (Action(lead, lead.parent.input, Tactic.MUTATE) for lead in leads)
        jobs = [world.jobs.job(burst, is_frugal=True) for burst in bursts]
        asked = [
            job._replace(tactic=PROPOSE, executions=_MUTANTS, growth=_MUTANT_GROWTH) for job in jobs
        ]
        for index, inputs in sorted(world.pool.ask(asked).items()):
            yield from (Candidate(Origin.MUTANT, leads[index], input) for input in inputs)

    def _formats(self, leads: list[Lead]) -> Iterator[Candidate]:
        rng, world = self._rng, self._world
        places = [
            (lead, s) for lead in leads for s in lead.slots if s.shape.kind in ("str", "bytes")
        ]
        many = _FORMATS * (4 if world.steps < 16 else 1)
        for lead, slot in rng.choices(places, k=many) if places else ():
            text, end = as_text(rng.choice(FORMATS), type(slot.value)), len(slot.value)
            kept = rng.choice((end, rng.randint(0, end))) if rng.random() < 0.4 else 0
            if kept + len(text) <= world.max_length:
                input = Edit(slot.path, text, kept, end).apply(lead.parent.input)
                yield Candidate(Origin.FORMAT, lead, input)

    def _extensions(self) -> Iterator[Candidate]:
        """Go on from where a parent was last changed, as a parser reads on from there."""
        rng, words = self._rng, self._words
        for parents in (self._texts[-12:], self._texts) if words and self._texts else ():
            lead = self._lead(min(rng.choices(parents, k=2), key=lambda parent: parent.size))
            path, tip = self._places.tip(lead.parent) or ((), 0)
            text = node_at(lead.parent.input, path)
            spots = (tip, tip, len(text), max(tip - 1, 0), self._places.reading(lead.parent)[0])
            for _ in range(_EXTENSIONS):
                many, start = 1 + int(rng.random() ** 2 * 3), rng.choice(spots)
                start = start if 0 <= start <= len(text) else tip
                new = text[:0].join(
                    [as_text(word, type(text)) for word in rng.choices(words, k=many)]
                )
                end = rng.choice((len(text), len(text), start, min(start + 1, len(text))))
                if len(text) + len(new) <= self._world.max_length:
                    input = Edit(path, new, start, end).apply(lead.parent.input)
                    yield Candidate(Origin.EXTENSION, lead, input)

    def _combinations(self) -> Iterator[Candidate]:
        """Two shortlisted inputs in one: two edits of a parent, or two calls on an object."""
        best = self._shortlist[:_COMBINED]
        pairs = [
            (rank, other)
            for rank in self._rng.sample(range(len(best)), min(len(best), _COMBINATIONS))
            for other in range(len(best))
            if other != rank
        ]
        done = -1
        for rank, other in pairs:
            if rank != done and (both := self._combined(best[rank], best[other])):
                both.ranks, both.sites = (rank, other), (best[rank].sites[0], best[other].sites[0])
                done = rank
                yield both

    def _combined(self, first: Candidate, second: Candidate) -> Candidate | None:
        used, entries = first.used + second.used, self._world.entries
        if first.lead.parent is second.lead.parent:
            if not first.edit or not second.edit or clashes(first.edit, second.edit):
                return None
            return Candidate(Origin.COMBINATION, first.lead, second.edit.apply(first.input), used)
        entry, earlier = entries[first.input[0]], entries[second.input[0]]
        if entry.is_method and earlier.is_method and entry is not earlier:
            before = (*first.input[2], *second.input[2][1:], (earlier.template, *second.input[3:]))
            if len(before) < 12 and entry.shape.parts[1].holds(before):
                return Candidate(Origin.COMBINATION, first.lead, replace(first.input, (2,), before))
        return None
