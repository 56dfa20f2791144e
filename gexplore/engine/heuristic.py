"""The hand-written policy: the network's teacher, and the baseline that it has to beat."""

from random import Random
from typing import cast

from gexplore.engine.frontier import Tactic
from gexplore.engine.leads import MAX_SUGGESTIONS, Action, Lead
from gexplore.engine.situation import Situation
from gexplore.environment import Observation
from gexplore.inputs.mutation import Mutator


class Heuristic:
    def __init__(self, rng: Random) -> None:
        self._rng = rng

    def act(self, observation: Observation, count: int) -> list[Action]:
        leads = cast(Situation, observation).due_leads()
        if not leads[0].world.mutation:
            return [self._single_input(leads[0])]
        if leads[0].prospect.tactic != Tactic.TRY:
            return [Action(lead, lead.parent.input, lead.prospect.tactic) for lead in leads[:count]]
        width = max(2, count // len(leads))
        actions = [
            Action(lead, suggestion.edit.apply(lead.parent.input), Tactic.TRY, (suggestion,))
            for lead in leads
            for suggestion in lead.suggestions[:width]
        ]
        return actions[:count]

    def _single_input(self, lead: Lead) -> Action:
        """With one input to a step, aim it at all the branches that do not exclude each other."""
        world, input = lead.world, lead.parent.input
        if not lead.suggestions:
            mutator = Mutator(self._rng, world.max_length)
            constants = world.atlas.literals(lead.prospect.goal) if lead.prospect.goal else ()
            mutator.learn(constants)
            mutator.focus(constants)
            mutants = mutator.mutants(world.entries[input[0]].shape, input)
            return Action(lead, next(mutants) if world.was_tried(input) else input, Tactic.TRY)
        used = lead.suggestions[:1]
        for other in lead.other_suggestions(MAX_SUGGESTIONS):
            condition = world.atlas.site(other.fact.site).partner
            on_the_way = {
                guard for taken in used for guard in world.atlas.guards_of(taken.fact.site)
            }
            is_free = all(taken.edit.path[0] != other.edit.path[0] for taken in used)
            if is_free and on_the_way.isdisjoint((condition, condition + 1)):
                used.append(other)
        for suggestion in used:
            input = suggestion.edit.apply(input)
        return Action(lead, input, Tactic.TRY, tuple(used))
