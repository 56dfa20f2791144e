"""The tokens that spell an action on a program.

    action  = edit* tactic
    edit    = SUGGESTION | SLOT operand verb
    operand = a literal in the graph | another SLOT | a constant token | FRESH

Words in capitals are pointed at in the scene. All the rest are the tokens below.
"""

from enum import IntEnum

from gexplore.engine.frontier import Tactic
from gexplore.inputs.values import OMITTED

MAX_EDITS = 8


class Verb(IntEnum):
    SET = len(Tactic)
    ABOVE = SET + 1
    BELOW = SET + 2
    APPEND = SET + 3
    PREPEND = SET + 4
    RESIZE = SET + 5
    RESIZE_ABOVE = SET + 6


FRESH = max(Verb) + 1  # a new, distinctive value of the slot's shape
CONSTANTS = dict(
    enumerate(
        (0, 1, 2, -1, 5000, -5000, "", "a", "A", "7", " ", None, False, True, OMITTED), FRESH + 1
    )
)
TOKEN_COUNT = max(CONSTANTS) + 1
