"""Which expressions reveal what a program wants from its input, and which operands to watch."""

import ast
from typing import Any, NamedTuple

TEXT_TESTS = frozenset(
    {"isalnum", "isalpha", "isascii", "isdecimal", "isdigit", "isidentifier"}
    | {"islower", "isnumeric", "isspace", "istitle", "isupper"}
)
SEARCHES = frozenset(
    {"count", "find", "index", "partition", "replace", "rfind", "rindex", "rpartition"}
    | {"rsplit", "split"}
)
PREFIXES, SUFFIXES = (
    frozenset({"startswith", "removeprefix"}),
    frozenset({"endswith", "removesuffix"}),
)
MATCHES = frozenset({"findall", "finditer", "fullmatch", "match", "search", "split", "sub", "subn"})
LOOKUPS = frozenset({"get", "pop"})
UNPACKS = frozenset({"unpack", "unpack_from"})
BISECTS = frozenset({"bisect", "bisect_left", "bisect_right"})
BUILTINS = frozenset({"float", "getattr", "hasattr", "int", "len"})
_METHODS = (
    TEXT_TESTS
    | SEARCHES
    | PREFIXES
    | SUFFIXES
    | MATCHES
    | LOOKUPS
    | UNPACKS
    | BISECTS
    | {"read", "seek"}
)
_FUNCTIONS = BUILTINS | UNPACKS | BISECTS
_DIVISIONS = (ast.Div, ast.FloorDiv, ast.Mod)
_INVERTIBLE = (ast.Add, ast.Sub, ast.Mult, ast.BitAnd, ast.BitXor, ast.LShift, ast.RShift)


class Operation(NamedTuple):
    kind: str
    operands: list[ast.expr]  # in the order in which Python evaluates them
    detail: Any


def describe(node: ast.AST) -> Operation | None:
    if type(node) is ast.Compare:
        operands = [node.left, *node.comparators]
        names = tuple(type(operator).__name__ for operator in node.ops)
        if names[0] not in ("Is", "IsNot"):
            return Operation("compare", operands, (names, tuple(map(_is_fixed, operands))))
    elif type(node) is ast.Subscript and type(node.ctx) is ast.Load:
        if type(node.slice) is ast.Slice:
            ends = (node.slice.lower, node.slice.upper)
            present = tuple(end is not None for end in ends)
            operands = [node.value, *filter(None, ends)]
            return Operation("slice", operands, present) if any(present) else None
        if type(node.slice) is not ast.Tuple:
            return Operation("subscript", [node.value, node.slice], _is_fixed(node.slice))
    elif type(node) is ast.BinOp:
        return _describe_arithmetic(node)
    elif type(node) is ast.Call:
        return _describe_call(node)
    return None


def _describe_arithmetic(node: ast.BinOp) -> Operation | None:
    operands = [node.left, node.right]
    fixed = tuple(map(_is_fixed, operands))
    is_text = any(isinstance(getattr(operand, "value", 0), str | bytes) for operand in operands)
    detail = (type(node.op).__name__, fixed)
    if is_text or all(fixed):
        return None
    if isinstance(node.op, _DIVISIONS) and not fixed[1]:
        return Operation("divide", operands, detail)
    return (
        Operation("arithmetic", operands, detail)
        if isinstance(node.op, _INVERTIBLE + _DIVISIONS)
        else None
    )


def _describe_call(node: ast.Call) -> Operation | None:
    arguments = node.args[:3]
    if any(type(argument) is ast.Starred for argument in arguments):
        return None
    if type(node.func) is ast.Attribute and node.func.attr in _METHODS:
        return Operation("call", [node.func.value, *arguments], node.func.attr)
    name = getattr(node.func, "id", None) or getattr(node.func, "attr", "")
    # A pattern's method is often kept in a variable, whose name gives it away.
    if arguments and (name in _FUNCTIONS or "match" in name.lower() or "search" in name.lower()):
        return Operation("call", [node.func, *arguments], name if name in _FUNCTIONS else "match")
    return None


def describe_match(node: ast.Match) -> Operation:
    wanted = [want for case in node.cases for want in _wanted_by(case.pattern)]
    return Operation("match", [node.subject], tuple(wanted))


def _wanted_by(pattern: ast.pattern) -> list[tuple[Any, ...]]:
    """("value", v), ("key", k), ("length", n) and ("item", index, v) for a pattern's literals."""
    if isinstance(pattern, ast.MatchValue):
        return [("value", value) for value in _literal(pattern.value)]
    if isinstance(pattern, ast.MatchOr):
        return [want for option in pattern.patterns for want in _wanted_by(option)]
    if isinstance(pattern, ast.MatchAs) and pattern.pattern:
        return _wanted_by(pattern.pattern)
    if isinstance(pattern, ast.MatchMapping):
        return [("key", value) for key in pattern.keys for value in _literal(key)]
    if not isinstance(pattern, ast.MatchSequence):
        return []
    items = [item for item in pattern.patterns if not isinstance(item, ast.MatchStar)]
    wanted: list[tuple[Any, ...]] = [("length", len(items))]
    for index, item in enumerate(items):
        wanted += [("item", index, want[1]) for want in _wanted_by(item) if want[0] == "value"]
    return wanted


def _literal(node: ast.expr) -> list[Any]:
    return [] if isinstance(node, ast.Attribute) else [ast.literal_eval(node)]


def _is_fixed(node: ast.expr) -> bool:
    """Whether it is a constant, by its form or by the convention of capitals."""
    if type(node) is ast.UnaryOp:
        return _is_fixed(node.operand)
    name = getattr(node, "id", None) or getattr(node, "attr", "")
    return type(node) is ast.Constant or (len(name) > 1 and name.isupper())
