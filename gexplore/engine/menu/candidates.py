"""One lead on a menu: an input, a burst of mutation, or a parent for the decoder to edit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

from gexplore.engine.frontier import Tactic
from gexplore.engine.leads import Action, Lead, Outcome, Suggestion
from gexplore.engine.menu.draft import ActionDraft
from gexplore.environment import Draft, Scene
from gexplore.inputs.values import Edit, Input


class Origin(IntEnum):
    OPENING = 0
    SUGGESTION = 1
    MUTANT = 2
    FORMAT = 3
    COMBINATION = 4
    UNSPELT = 5
    BURST = 6
    EXTENSION = 7


@dataclass(slots=True, eq=False)
class Candidate:
    origin: Origin
    lead: Lead
    input: Input
    used: tuple[Suggestion, ...] = ()
    ranks: tuple[int, ...] = ()  # of a combination's parts, on the shortlist
    # The rest is filled in when it is first described.
    edit: Edit | None = None  # that makes it from its parent, if one does
    sites: tuple[int, int] = (0, 0)  # that it is aimed at, and that wants what it brings
    numbers: bytes = b""  # float32
    codes: bytes = b""  # int32: its place, its categories, then its rows in the tallies
    report: Callable[[Candidate], None] | None = None
    outcome: Outcome | None = None

    @property
    def is_complete(self) -> bool:
        return self.origin != Origin.UNSPELT

    def draft(self) -> Draft:
        return self if self.is_complete else ActionDraft(self.lead, self._taken)

    def scene(self) -> Scene:
        return self.lead.staging.scene

    def legal(self) -> list[int]:
        """As a draft, it is complete from the start."""
        return []

    def push(self, choice: int) -> None:
        raise ValueError("the action is complete")

    def copy(self) -> Candidate:
        return self

    def action(self) -> Action:
        tactic = self.lead.prospect.tactic if self.origin == Origin.BURST else Tactic.TRY
        return Action(self.lead, self.input, tactic, self.used, self._taken)

    def _taken(self, outcome: Outcome) -> None:
        self.outcome = outcome
        if self.report:
            self.report(self)
