"""Preprocessed C as syntax trees, one declaration at a time, so a hard one costs only itself.

This text is for analysis alone. What is compiled is the user's own source.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pycparser import c_ast, c_parser

from gexplore.languages.c.toolchain import Toolchain, run
from gexplore.worker.protocol import check_source_size
from gexplore.worker.python.importer import deep_recursion

_DEFINED_AWAY = (
    *("__attribute__(x)=", "__extension__=", "__restrict=", "__restrict__=", "__volatile__="),
    *("__inline=inline", "__inline__=inline", "__signed__=signed", "__const=const", "__thread="),
    *("__asm__(...)=", "__asm(...)=", "__builtin_va_list=struct gexplore_va_list", "_Nonnull="),
    *("__builtin_va_arg(list,type)=((type)0)", "__builtin_offsetof(type,member)=0", "_Nullable="),
    *("__typeof__=typeof", "__alignof__=sizeof", "__builtin_expect(x,y)=(x)"),
)
_TOKENS = re.compile(
    r"""^#(?: (\d+) "((?:[^"\\]|\\.)*)")?.*$|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[{}();]""",
    re.MULTILINE,
)
_STANDARD = re.compile(r"/(bits|sys|gnu|gcc|clang)/|/usr/include/(std\w+|string|ctype|math)\.h")
_WORDS = re.compile(r"[A-Za-z_]\w*")


def is_measured(path: str) -> bool:
    """All that is compiled, less the inline helpers of the C library and the compiler."""
    return not (path.startswith("/usr/") and _STANDARD.search(path)) and os.path.isfile(path)


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    file: str
    text: str  # preprocessed
    tree: Any  # these two are None if they could not be read
    prototype: Any

    @property
    def is_static(self) -> bool:
        return bool(re.match(r"[^(]*\b(static|inline)\b", self.text))


@dataclass
class Unit:
    """A translation unit."""

    path: str
    functions: list[Function] = field(default_factory=list)
    types: dict[str, Any] = field(default_factory=dict)  # by typedef name, "struct x" or "enum x"
    constants: dict[str, int] = field(default_factory=dict)  # enumerators
    tables: dict[str, Any] = field(default_factory=dict)  # the initialisers of globals


def preprocess(path: str, toolchain: Toolchain) -> str:
    check_source_size(path, os.path.getsize(path))
    away = [f"-D{definition}" for definition in _DEFINED_AWAY]
    command = [*toolchain.compiler, "-E", "-w", *toolchain.flags(path), *away, "-xc", path]
    return run(command, f"compile {path}")


def files_named(text: str) -> set[str]:
    return set(map(_unescaped, set(re.findall(r'(?m)^# \d+ "(.*)"', text))))


def parse_unit(path: str, text: str) -> Unit:
    unit = Unit(path)
    for file, line, source, is_function in _declarations(text):
        is_own = is_measured(file)
        if not is_own and (is_function or not re.search(r"\b(typedef|struct|enum)\b", source)):
            continue
        tree = _parsed(source, line, unit)
        bare = re.sub(r"(?m)^#.*", "", source)
        if is_function:
            guessed = re.search(r"(\w+)\s*\((?!\s*\*)", bare)
            head = [tree[-1].decl] if tree else _parsed(f"{source.partition('{')[0]};", line, unit)
            name = head[-1].name if head else guessed[1] if guessed else ""
            unit.functions.append(Function(name, file, bare, [None, *tree][-1], [None, *head][-1]))
        elif not tree and (named := re.search(r"\btypedef\b.*?(\w+)\s*;\s*$", bare, re.DOTALL)):
            unit.types[named[1]] = None
        for declaration in () if is_function else tree:
            _declare(declaration, unit)
    return unit


def _declarations(text: str) -> Iterator[tuple[str, int, str, bool]]:
    """Each one at the top level: its file, its line, its text, and whether it has a body."""
    file, line, counted, start, depth, is_body = "", 1, 0, 0, 0, False
    marker = (0, 1)  # where the last line marker ended, and the line that it named
    for token in _TOKENS.finditer(text):
        sign = token[0]
        if sign[0] == "#":
            is_between = not depth and not text[start : token.start()].strip()
            marker = (token.end() + 1, int(token[1])) if token[1] else marker
            start = token.end() + 1 if is_between else start
            file = _unescaped(token[2]) if token[1] and is_between else file
            if is_between:
                line, counted = marker[1] + text.count("\n", marker[0], start), start
        elif sign in "({":
            is_body |= not depth and sign == "{" and _opens_body(text[start : token.start()])
            depth += 1
        elif sign in ")}":
            depth -= 1
        if not depth and (sign == ";" or (sign == "}" and is_body)):
            line += text.count("\n", counted, start)
            yield file, line, text[start : token.end()], is_body
            counted, start, is_body = start, token.end(), False
            if marker[0] > counted:
                line, counted = marker[1], marker[0]


def _opens_body(head: str) -> bool:
    bare = re.sub(r"(?m)^#.*", "", head).strip()
    return bare.endswith(")") and "=" not in bare


def _unescaped(name: str) -> str:
    escaped = os.fsencode(name).decode("unicode_escape").encode("latin-1")
    return os.path.realpath(os.fsdecode(escaped))


def _parsed(source: str, line: int, unit: Unit) -> list[Any]:
    names = sorted(unit.types.keys() & set(_WORDS.findall(source)))
    prelude = "".join(f"typedef int {name};" for name in names)
    try:
        with deep_recursion():
            tree = c_parser.CParser().parse(f'{prelude}\n# {line} "unit"\n{source}')
    except (AssertionError, RecursionError, ValueError, c_parser.ParseError):
        return []
    return list(tree.ext[len(names) :])


def _declare(declaration: Any, unit: Unit) -> None:
    if isinstance(declaration, c_ast.Typedef):
        unit.types.setdefault(declaration.name, declaration.type)
    elif getattr(declaration, "init", None):
        unit.tables[declaration.name] = declaration.init
    for node in walk(getattr(declaration, "type", declaration)):
        if isinstance(node, c_ast.Struct | c_ast.Union) and node.name and node.decls is not None:
            unit.types[f"{type(node).__name__.lower()} {node.name}"] = node
        elif isinstance(node, c_ast.Enum) and node.values:
            unit.types[f"enum {node.name}"], value = node, -1
            for member in node.values.enumerators:
                given = constant(member.value, unit) if member.value else value + 1
                value = unit.constants[member.name] = given if type(given) is int else value + 1


def walk(tree: Any) -> Iterator[Any]:
    pending = [tree]
    while pending:
        yield (node := pending.pop())
        pending += reversed([child for _, child in node.children()])


def constant(node: Any, unit: Unit) -> int | float | bytes | None:
    """The value of a literal, an enumerator, or simple arithmetic on them."""
    if isinstance(node, c_ast.Constant):
        return _literal(node.value)
    if isinstance(node, c_ast.ID):
        return unit.constants.get(node.name)
    if isinstance(node, c_ast.Cast):
        return constant(node.expr, unit)
    if isinstance(node, c_ast.UnaryOp) and node.op == "-":
        value = constant(node.expr, unit)
        return -value if isinstance(value, int | float) else None
    if isinstance(node, c_ast.BinaryOp) and node.op in ("+", "-", "*", "<<", "|"):
        a, b = constant(node.left, unit), constant(node.right, unit)
        if type(a) is int and type(b) is int:
            return {"+": a + b, "-": a - b, "*": a * b, "<<": a << b % 64, "|": a | b}[node.op]
    return None


def _literal(text: str) -> int | float | bytes | None:
    try:
        if text[-1] in "\"'":
            body = os.fsencode(text[text.index(text[-1]) + 1 : -1])
            with deep_recursion():  # it also silences warnings of escapes that only C has
                value = body.decode("unicode_escape").encode("latin-1")
            return value if text[-1] == '"' else int.from_bytes(value)
        if re.fullmatch(r"(?i)(0x[\da-f]+|0b\d+|\d+)[ul]*", text):
            digits = text.rstrip("uUlL")
            return int(digits, 8 if digits[0] == "0" and digits.isdigit() else 0)
        return float(text.rstrip("fFlL"))
    except ValueError:
        return None
