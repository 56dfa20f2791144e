"""A program at one step, as a policy observes it. Each view is made only if it is asked for."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gexplore.engine.exploration import Exploration
    from gexplore.engine.leads import Lead
    from gexplore.engine.menu.candidates import Candidate
    from gexplore.environment import Menu


class Situation:
    def __init__(self, world: Exploration) -> None:
        self.world = world

    def due_leads(self) -> list[Lead]:
        return self.world.due_leads()

    @cached_property
    def candidates(self) -> list[Candidate]:
        return self.world.menus.candidates()

    @cached_property
    def menu(self) -> Menu:
        return self.world.menus.describe(self.candidates)

    def lead(self, index: int) -> Candidate:
        return self.candidates[index]

    def shortlist(self, order: Sequence[int]) -> None:
        if not self.world.pace.offers_bursts:
            self.world.menus.stock.shortlist(self.candidates[index] for index in order)
