"""A prospect as a policy sees it, and the actions that can be taken on it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gexplore.engine.frontier import Parent, Prospect, Tactic
from gexplore.inputs.operands import Fact, place
from gexplore.inputs.shapes import Slot, slots
from gexplore.inputs.values import Edit, Input, Value

if TYPE_CHECKING:
    from gexplore.engine.exploration import Exploration
    from gexplore.engine.menu.scene import Staging

MAX_SLOTS = 64
MAX_SUGGESTIONS = 8


class Suggestion(NamedTuple):
    """An edit that a traced operand calls for."""

    edit: Edit
    certainty: float
    fact: Fact
    want: Value
    tries: int  # of this value at this site, on any parent


class Outcome(NamedTuple):
    gain: float  # new probes; a fraction, if it was kept for something less
    path: int = 0  # these two are known only of a single input
    returned: bool = False


@dataclass(frozen=True, slots=True)
class Action:
    lead: Lead
    input: Input
    tactic: Tactic
    used: tuple[Suggestion, ...] = ()
    on_outcome: Callable[[Outcome], None] | None = None


class Lead:
    def __init__(self, world: Exploration, prospect: Prospect, parent: Parent) -> None:
        self.world, self.prospect, self.parent = world, prospect, parent

    @cached_property
    def slots(self) -> list[Slot]:
        input = self.parent.input
        return list(slots(self.world.entries[input[0]].shape, input))[:MAX_SLOTS]

    @cached_property
    def suggestions(self) -> list[Suggestion]:
        """For the lead's own fact: new inputs only, the values that were tried least first."""
        fact = self.prospect.fact
        return self.suggest(fact, self.prospect.tried, MAX_SUGGESTIONS) if fact else []

    def suggest(self, fact: Fact, passed_over: set[Value], limit: int) -> list[Suggestion]:
        world = self.world
        found: list[Suggestion] = []
        tries = world.frontier.want_tries
        wants = [want for want in fact.values() if want not in passed_over]
        for want in sorted(wants, key=lambda want: tries[fact.site, want])[: limit + 2]:
            placements = place(fact, want, self.slots, world.max_length, world.rng)
            if not placements and not found:
                break  # the operand is not in the input, whichever value is wanted
            fresh = [p for p in placements if not world.was_tried(p.edit.apply(self.parent.input))]
            found += [Suggestion(*p, fact, want, tries[fact.site, want]) for p in fresh]
            if not fresh:
                passed_over.add(want)
        found.sort(key=lambda suggestion: -suggestion.certainty / (1 + suggestion.tries))
        return found[:limit]

    def other_suggestions(self, limit: int) -> list[Suggestion]:
        """The best edit for each other uncovered branch that the parent came to."""
        frontier, own = self.world.frontier, self.prospect.fact
        facts = [f for f in self.parent.facts if f is not own and frontier.open_outcome(f.site)]
        facts.sort(key=lambda fact: -frontier.worth(fact.site) / (1 + frontier.rounds(fact)))
        return [found for fact in facts[: limit + 4] for found in self.suggest(fact, set(), 1)][
            :limit
        ]

    @cached_property
    def staging(self) -> Staging:
        from gexplore.engine.menu.scene import Staging  # it needs numpy, which rules do not

        return Staging(self)
