"""What the nodes and edges of a program graph can be, in any language."""

from enum import IntEnum

NodeKind = IntEnum(
    "NodeKind",
    "FILE FUNCTION CLASS PARAMETER IF LOOP SWITCH CASE TRY HANDLER RETURN RAISE ASSERT JUMP "
    "ASSIGN STATEMENT CALL NAME MEMBER INDEX COMPARISON LOGIC ARITHMETIC COLLECTION NUMBER TEXT "
    "CONSTANT EXPRESSION BRANCH SLOT SUGGESTION",  # the last two join a slice at run time
    start=0,
)


class EdgeType(IntEnum):
    SYNTAX = 0  # from a construct to its parts
    CONTROL_FLOW = 1  # to what runs next
    CONTROL_DEPENDENCE = 2  # from a branch to what runs only if it is taken
    DATA_FLOW = 3  # from where a variable is set to where it is read
    CALL = 4
    RUN_TIME = 5  # from a place in the input, or a traced operand, to the code that it concerns


OPERATORS = (
    *("", "==", "!=", "<", "<=", ">", ">=", "is", "is not", "in", "not in", "and", "or", "not"),
    *("+", "-", "*", "/", "//", "%", "**", "<<", ">>", "&", "|", "^", "~"),
    *("true", "false", "loop", "exhausted", "case", "except", "operand"),  # a branch's outcome
)
