"""RobustFill's language of string transformations (Devlin et al., 2017).

A program is written `Concat(e, ...)`, each `e` as a call: `GetToken(Word, 2)`, `ConstStr("-")`. A
nesting operation takes one more argument, if it applies to anything but the input.
"""

import ast
import re
from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple

TYPES = {
    "Number": "[0-9]+",
    "Word": "[A-Za-z]+",
    "Alphanum": "[A-Za-z0-9]+",
    "AllCaps": "[A-Z]+",
    "PropCase": "[A-Z][a-z]+",
    "Lower": "[a-z]+",
    "Digit": "[0-9]",
    "Char": "[A-Za-z0-9]",
}
DELIMITERS = "&,.?!@()[]%{}/:;$#\"' "
MAX_EXPRESSIONS, MAX_SOURCE = 10, 4000
_CASES = {"Proper": str.title, "AllCaps": str.upper, "Lower": str.lower}
_ARGUMENTS: dict[str, tuple[Any, ...]] = {
    "type": tuple(TYPES),
    "delimiter": tuple(DELIMITERS),
    "regex": (*TYPES, *DELIMITERS),
    "index": (*range(-5, 0), *range(1, 6)),
    "position": (*range(-100, 0), *range(1, 101)),
    "boundary": ("Start", "End"),
    "case": tuple(_CASES),
    "character": tuple(map(chr, range(32, 127))),
}
SUBSTRINGS = {"SubStr": "position position", "GetSpan": "regex index boundary " * 2}
NESTINGS = {
    "GetToken": "type index",
    "GetFirst": "type index",
    "GetAll": "type",
    "GetUpto": "regex",
    "GetFrom": "regex",
    "ToCase": "case",
    "Replace": "delimiter delimiter",
    "Trim": "",
}
OPERATIONS = {"ConstStr": "character", **SUBSTRINGS, **NESTINGS}


class Expression(NamedTuple):
    operation: str
    arguments: tuple[Any, ...]
    inner: "Expression | None" = None

    def __str__(self) -> str:
        written = [repr(a) if len(str(a)) == 1 else str(a) for a in self.arguments]
        return f"{self.operation}({', '.join(written + [str(self.inner)] * bool(self.inner))})"

    def needs(self) -> Iterator[tuple[str, int]]:
        """Each of its own regular expressions, and how many matches it takes."""
        kinds = [*OPERATIONS[self.operation].split(), ""]
        for at, argument in enumerate(self.arguments):
            if kinds[at] in ("type", "regex") or (kinds[at] == "delimiter" and not at):
                yield argument, abs(self.arguments[at + 1]) if kinds[at + 1] == "index" else 1

    def apply(self, text: str) -> str:
        """Raises IndexError if the text has too few matches."""
        text = self.inner.apply(text) if self.inner else text
        padded: list[Any] = [*self.arguments, None, None]
        first, second = padded[:2]
        match self.operation:
            case "ConstStr":
                return str(first)
            case "SubStr":
                return text[_offset(first) : _offset(second) + 1 or None]
            case "GetSpan":
                ends = (self.arguments[:3], self.arguments[3:])
                start, end = (matches(r, text)[_offset(i)].span()[b == "End"] for r, i, b in ends)
                return text[start:end]
            case "GetToken":
                return matches(first, text)[_offset(second)][0]
            case "GetFirst":
                found = matches(first, text)
                return "".join(m[0] for m in found[: found.index(found[_offset(second)]) + 1])
            case "GetAll":
                return " ".join(match[0] for match in matches(first, text))
            case "GetUpto":
                return text[: matches(first, text)[0].end()]
            case "GetFrom":
                return text[matches(first, text)[-1].end() :]
            case "ToCase":
                return _CASES[first](text)
        return text.replace(first, second) if self.operation == "Replace" else text.strip()


def _offset(index: int) -> int:
    return index - (index > 0)


def matches(regex: str, text: str) -> list[re.Match[str]]:
    return list(re.finditer(TYPES.get(regex) or re.escape(regex), text))


def written(program: list[Expression]) -> str:
    return f"Concat({', '.join(map(str, program))})"


def parse(source: str) -> list[Expression]:
    """Raises ValueError."""
    if len(source) > MAX_SOURCE:
        raise ValueError(f"a program may have {MAX_SOURCE} characters at most")
    try:
        tree = ast.parse(source.strip(), mode="eval").body
    except (MemoryError, RecursionError, SyntaxError) as error:
        raise ValueError(f"it is not a call: {getattr(error, 'msg', 'too deep')}") from None
    match tree:
        case ast.Call(ast.Name("Concat"), parts, []) if 0 < len(parts) <= MAX_EXPRESSIONS:
            return [_expression(part, OPERATIONS) for part in parts]
    raise ValueError(f"expected Concat(...) of 1 to {MAX_EXPRESSIONS} expressions")


def _expression(node: ast.expr, allowed: dict[str, str]) -> Expression:
    name = getattr(getattr(node, "func", None), "id", "")
    if not isinstance(node, ast.Call) or name not in allowed or node.keywords:
        raise ValueError(f"at column {node.col_offset + 1}, expected one of {', '.join(allowed)}")
    kinds = allowed[name].split()
    if not 0 <= len(node.args) - len(kinds) <= (name in NESTINGS):
        raise ValueError(f"{name} takes {len(kinds)} arguments")
    arguments = []
    for kind, given in zip(kinds, node.args, strict=False):
        known = {repr(value): value for value in _ARGUMENTS[kind]}
        if (text := repr(given.id) if isinstance(given, ast.Name) else _plain(given)) not in known:
            raise ValueError(f"at column {given.col_offset + 1}, {name} needs a valid {kind}")
        arguments.append(known[text])
    inner = [_expression(rest, SUBSTRINGS | NESTINGS) for rest in node.args[len(kinds) :]]
    return Expression(name, tuple(arguments), *inner)


def _plain(node: ast.expr) -> str:
    is_negative = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub)
    constant = getattr(node, "operand", node) if is_negative else node
    return "-" * is_negative + repr(constant.value) if isinstance(constant, ast.Constant) else ""


def generate(rng: Random) -> list[Expression]:
    """A program with a regular expression in it."""

    def expression(among: dict[str, str], inner: Expression | None = None) -> Expression:
        name = rng.choice(list(among))
        return Expression(
            name, tuple(rng.choice(_ARGUMENTS[k]) for k in among[name].split()), inner
        )

    def part() -> Expression:
        plain = expression(
            rng.choice((SUBSTRINGS, SUBSTRINGS, NESTINGS, NESTINGS, {"ConstStr": "character"}))
        )
        is_nested = plain.operation != "ConstStr" and rng.random() < 0.5
        return expression(NESTINGS, plain) if is_nested else plain

    while True:
        program = [part() for _ in range(rng.randint(1, MAX_EXPRESSIONS))]
        if any(any(each.needs()) for each in flattened(program)):
            return program


def flattened(program: list[Expression]) -> Iterator[Expression]:
    for expression in program:
        yield expression
        yield from flattened([expression.inner] if expression.inner else [])
