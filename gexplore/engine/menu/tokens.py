"""The tokens that spell an input, as edits of its parent.

    input   = edit* END
    edit    = SUGGESTION | SLOT operand verb
    operand = a literal in the graph | another SLOT | a constant token | FRESH

A SUGGESTION, a SLOT and a literal are pointed at in the scene. The rest are the tokens below.
"""

from enum import IntEnum

from gexplore.inputs.values import OMITTED

MAX_EDITS = 8
END = 0


class Verb(IntEnum):
    SET = END + 1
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
