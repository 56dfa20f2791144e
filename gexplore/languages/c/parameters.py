"""From a prototype to the arguments that respect what it plainly asks of a caller.

A length agrees with its pointer, a string ends in NUL, and a pointer is null only if the function
tests for that. A buffer whose size the prototype does not give is a large one.
"""

import re
from dataclasses import dataclass, replace
from typing import Any

from pycparser import c_ast

from gexplore.languages.c.parsing import Function, Unit, constant

_MAX_DEPTH = 4
_LENGTH = re.compile(r"(?i:len|size|sz|count|cnt|num|cap|bytes|argc|used)|^n$|^n[_A-Z]|^n[a-z]+s$")
_STRIDE = re.compile(r"(?i)(elem|element|item|member|key|unit)_?(size|len)")
_LIMIT = re.compile(r"n$|max|limit")  # on a string, which may end sooner
_CURSOR = re.compile(r"(?i)(.*_)?(pos|position|idx|index|off|offset|top|head|tail|cursor|next)$")
_OUTPUT = re.compile(r"(?i)out|dst|dest|buf|result|target")
_BITS = {"char": 8, "short": 16, "long": 64, "_Bool": 1, "bool": 1}


class Unsupported(Exception):
    """No value of the type can be built. The message is the type."""


@dataclass(frozen=True, slots=True)
class Number:
    type: str
    bits: int  # 0 for floating point
    is_signed: bool = True
    names: tuple[tuple[str, int], ...] = ()  # of an enum


@dataclass(frozen=True, slots=True)
class Struct:
    type: str
    members: tuple["Member", ...]


@dataclass(frozen=True, slots=True)
class Items:
    """What a pointer points at, or an array holds."""

    type: str
    item: "Kind | None"  # None for bytes
    most: int  # that are kept
    least: int = 0  # for which there is always room; -1 for as many as ROOM holds
    is_single: bool = False
    is_text: bool = False
    is_inline: bool = False
    is_const: bool = False
    may_be_null: bool = False
    initialiser: str = ""  # the function that sets it up, in which case it is not explored


@dataclass(frozen=True, slots=True)
class Derived:
    """A member that is not explored: the length of another, or else zero."""

    type: str
    length_of: str = ""
    pointee: str = ""  # if it is passed by address


Kind = Number | Struct | Items | Derived


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    kind: Kind


def read_parameters(function: Function, unit: Unit) -> tuple[Member, ...]:
    given = getattr(function.prototype.type.args, "params", [])
    if any(isinstance(parameter, c_ast.EllipsisParam | c_ast.ID) for parameter in given):
        raise Unsupported("arguments that the prototype does not list")
    return _Reader(unit, function.text).members([p for p in given if p.name], 0)


def hands_back_memory(function: Function, unit: Unit, members: tuple[Member, ...]) -> bool:
    returned, _ = _Reader(unit, "").resolved(function.prototype.type.type)
    is_plain = isinstance(returned, c_ast.IdentifierType | c_ast.Enum)
    return not is_plain or any(_can_hold_a_pointer(member.kind) for member in members)


def _can_hold_a_pointer(kind: Kind) -> bool:
    if isinstance(kind, Items):
        is_writable = not kind.is_const or bool(kind.initialiser)
        return is_writable and kind.item is not None and not isinstance(kind.item, Number)
    return isinstance(kind, Struct) and any(_can_hold_a_pointer(m.kind) for m in kind.members)


class _Reader:
    def __init__(self, unit: Unit, body: str) -> None:
        self._unit, self._body = unit, body.partition("{")[2]

    def resolved(self, node: Any) -> tuple[Any, str]:
        """What is under the typedefs, and a name for it with no qualifier."""
        name = ""
        while True:
            node = node.type if isinstance(node, c_ast.TypeDecl) else node
            if isinstance(node, c_ast.IdentifierType):
                key = " ".join(node.names)
            elif isinstance(node, c_ast.Struct | c_ast.Union | c_ast.Enum) and node.name:
                key = f"{type(node).__name__.lower()} {node.name}"
            else:
                return node, name
            name, following = name or key, self._unit.types.get(key, node)
            if following is None or following is node:
                return following, name
            node = following

    def _kind(self, declared: Any, depth: int) -> Kind:
        node, name = self.resolved(declared)
        if depth > _MAX_DEPTH or node is None:
            raise Unsupported("deeply nested type" if node else name)
        if isinstance(node, c_ast.PtrDecl | c_ast.ArrayDecl):
            return self._items(node, depth)
        if isinstance(node, c_ast.Enum) and node.values:
            names = [member.name for member in node.values.enumerators]
            return Number(
                name or "int", 32, True, tuple((n, self._unit.constants[n]) for n in names)
            )
        if isinstance(node, c_ast.Struct) and node.decls and not name.endswith("FILE"):
            return Struct(name, self.members([d for d in node.decls if d.name], depth + 1))
        if not isinstance(node, c_ast.IdentifierType) or "_Complex" in node.names:
            raise Unsupported(name or "function pointer")
        if {"float", "double"} & set(node.names):
            return Number(name, 0)
        bits = 8 if "void" in node.names else next((_BITS[n] for n in node.names if n in _BITS), 32)
        return Number(name, bits, bits > 1 and "unsigned" not in node.names)

    def _items(self, node: Any, depth: int) -> Items:
        item = self._kind(node.type, depth + 1)
        if not item.type:
            raise Unsupported("struct with no name")
        size = constant(node.dim, self._unit) if getattr(node, "dim", None) else None
        if depth and isinstance(node, c_ast.ArrayDecl) and type(size) is not int:
            raise Unsupported("array of unknown size")
        is_bytes = isinstance(item, Number) and item.bits == 8 and not item.names
        spelling = getattr(self.resolved(node.type)[0], "names", ())
        item = replace(item, type="char") if spelling == ["char"] else item  # whatever its typedef
        if isinstance(item, Items) and item.is_inline:
            raise Unsupported("array of arrays")
        return Items(
            f"{item.type} *" if isinstance(item, Items) else item.type,
            None if is_bytes else item,
            most=size if type(size) is int else 1 << 20,
            least=size if type(size) is int else 0,
            is_inline=bool(depth) and isinstance(node, c_ast.ArrayDecl),
            is_const="const" in getattr(node.type, "quals", ()),
        )

    def members(self, declarations: list[Any], depth: int) -> tuple[Member, ...]:
        kinds: dict[str, Kind] = {}
        for declaration in declarations:
            try:
                kinds[declaration.name] = self._kind(declaration.type, depth)
            except Unsupported as error:
                node, _ = self.resolved(declaration.type)
                is_pointer = isinstance(node, c_ast.PtrDecl)
                # In a struct, a pointer to its own kind ends a list.
                ends_list = is_pointer and depth > _MAX_DEPTH - 2
                if not ends_list and not (is_pointer and self._tests_for_null(declaration.name)):
                    raise Unsupported(str(error)) from None
                kinds[declaration.name] = Derived("void *")
            if depth and "const" in getattr(declaration.type, "quals", ()):
                raise Unsupported("struct with a const member")
        sized = self._pair_lengths(kinds)
        return tuple(Member(n, self._settled(n, k, sized, depth)) for n, k in kinds.items())

    def _pair_lengths(self, kinds: dict[str, Kind]) -> set[str]:
        """Each length goes to the pointer just before it, or else just after it."""
        names, sized = list(kinds), set[str]()
        for at, name in enumerate(names):
            kind = kinds[name]
            number = kind.item if isinstance(kind, Items) and not kind.least else kind
            if (
                not isinstance(number, Number)
                or number.bits < 8
                or number.names
                or _STRIDE.search(name)
            ):
                continue
            if not (_LENGTH.search(name) or (number.type == "size_t" and not _CURSOR.match(name))):
                continue
            before = kinds[names[at - 1]] if at else None
            earlier = before.length_of if isinstance(before, Derived) else names[at - 1] * bool(at)
            later = [n for n in names[at + 1 : at + 2] if kind is number]
            for other in (earlier, *later):
                items = kinds.get(other)
                if isinstance(items, Items) and not self._is_one_struct(other, items):
                    if items.least and other in sized:
                        continue
                    limit = (1 << number.bits - number.is_signed) - 1
                    is_text = (
                        items.type == "char" and items.item is None and bool(_LIMIT.match(name))
                    )
                    kinds[other] = replace(items, most=min(items.most, limit), is_text=is_text)
                    kinds[name] = Derived(number.type, other, number.type * (kind is not number))
                    sized.add(other)
                    break
        return sized

    def _is_one_struct(self, name: str, items: Items) -> bool:
        uses = set(re.findall(rf"\b{name} *(->|\[|\+)", self._body))
        return isinstance(items.item, Struct) and uses == {"->"}

    def _initialiser(self, struct: str) -> str:
        """A function such as `void parser_init(parser *)`."""
        for function in self._unit.functions:
            if function.prototype and re.search(r"(?i)init(iali[sz]e)?($|_)", function.name):
                match getattr(function.prototype.type.args, "params", []):
                    case [c_ast.Decl(type=c_ast.PtrDecl(type=pointee))]:
                        if self.resolved(pointee)[1] == struct:
                            return function.name
        return ""

    def _settled(self, name: str, kind: Kind, sized: set[str], depth: int) -> Kind:
        if isinstance(kind, Number) and depth and kind.bits and sized and _CURSOR.match(name):
            return Derived(kind.type)
        if not isinstance(kind, Items):
            return kind
        kind = replace(kind, may_be_null=not kind.is_inline and self._tests_for_null(name))
        is_string = re.search(rf"\b(str|ato)(?!n)\w+ *\([^;]*\b{name}\b", self._body)
        if isinstance(inner := kind.item, Items):
            if name not in sized and not kind.least and not inner.is_const:
                return replace(kind, item=Derived(f"{inner.type} *"), is_single=True, least=1)
            kind = replace(kind, item=self._settled("", inner, set(), depth + 1))
        if name in sized:
            is_text = kind.item is None and kind.type == "char" and bool(is_string)
            return replace(kind, is_text=kind.is_text or is_text)
        if kind.least:
            is_text = kind.item is None and kind.type == "char"
            return replace(kind, is_text=is_text, most=kind.most - is_text)
        is_written = not kind.is_const and (_OUTPUT.search(name) or kind.type != "char")
        if (
            kind.item is None
            and kind.type == "char"
            and not is_written
            and (is_string or not sized)
        ):
            return replace(kind, is_text=True)
        if isinstance(kind.item, Struct) and not re.search(rf"\b{name} *(\[|\+)", self._body):
            if not depth and (initialiser := self._initialiser(kind.type)):
                kind = replace(kind, item=Struct(kind.type, ()), initialiser=initialiser)
            return replace(kind, is_single=True, least=1)
        return replace(kind, least=-1, most=4096 if kind.item is None else 64)

    def _tests_for_null(self, name: str) -> bool:
        opening, null = r"\bif *\((?:[^;{]*(?:\|\||&&))?[ (!]*", r"\(*void *\*\) *0\)?"
        tested = rf"{opening}(?:\w+(?:->|\.))?{name} *(?:[)|&]|[!=]=\s*{null})"
        return bool(name) and bool(re.search(tested, self._body))
