"""A function's parameters three ways: as a shape, as a driver that reads them, and as a call."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from gexplore.inputs import shapes
from gexplore.inputs.shapes import Shape
from gexplore.inputs.values import Value
from gexplore.languages.c.parameters import Derived, Items, Kind, Member, Number, Struct
from gexplore.worker.c.plan import ROOM

PARAMETERS = "const unsigned char *gexplore_data, unsigned long gexplore_size"


def explored(members: tuple[Member, ...]) -> list[Member]:
    return [member for member in members if not isinstance(member.kind, Derived)]


def shape_of(kind: Kind) -> Shape:
    if isinstance(kind, Derived):
        return shapes.choice(0)
    if isinstance(kind, Struct):
        return shapes.record("tuple", *(shape_of(member.kind) for member in explored(kind.members)))
    if isinstance(kind, Number):
        if kind.names or kind.bits == 1:
            return shapes.choice(*dict.fromkeys([value for _, value in kind.names] or (0, 1)))
        return shapes.INT if kind.bits else shapes.FLOAT
    shape = shapes.BYTES
    if kind.item is not None:
        make = shapes.record if kind.is_single else shapes.sequence
        shape = make("list", shape_of(kind.item))
    return shapes.union(shape, shapes.NONE) if kind.may_be_null else shape


def is_roomy(kind: Kind) -> bool:
    if isinstance(kind, Struct):
        return any(is_roomy(member.kind) for member in kind.members)
    return isinstance(kind, Items) and (kind.least < 0 or bool(kind.item and is_roomy(kind.item)))


def _size(items: Items, kept: str) -> str:
    """In bytes, as an expression."""
    if items.least < 0:
        return str(ROOM)
    many = str(items.least) if items.least else f"({kept} + 1)" if items.is_text else kept
    return many if items.item is None else f"{many} * sizeof({items.type})".removeprefix("1 * ")


def _declared(kind: Kind) -> str:
    is_address = isinstance(kind, Items) or (isinstance(kind, Derived) and kind.pointee)
    return "void *" if is_address else kind.type


class _Reading:
    """Statements that fill a variable from the stream that `worker/c/arguments.py` writes."""

    def __init__(self) -> None:
        self._numbers = count()

    def members(self, members: tuple[Member, ...], prefix: str) -> Iterator[str]:
        lengths = {member.name: f"gexplore_{next(self._numbers)}" for member in members}
        yield "gexplore_integer();"
        for member in explored(members):
            yield from self._value(member.kind, prefix + member.name, lengths[member.name])
        for member in members:
            if isinstance(kind := member.kind, Derived) and kind.length_of:
                place, length = prefix + member.name, lengths[kind.length_of]
                if kind.pointee:
                    yield f"{place} = gexplore_allocate(sizeof({kind.pointee}));"
                yield f"{f'*({kind.pointee} *)' * bool(kind.pointee)}{place} = {length};"

    def _value(self, kind: Kind, place: str, kept: str) -> Iterator[str]:
        if isinstance(kind, Struct):
            yield from ("{", *self.members(kind.members, f"{place}."), "}")
        elif isinstance(kind, Items):
            yield from self._items(kind, place, kept)
        elif isinstance(kind, Derived):
            yield "gexplore_integer();"
        else:
            yield f"{place} = gexplore_{'integer' if kind.bits else 'real'}();"

    def _items(self, items: Items, place: str, kept: str) -> Iterator[str]:
        given, block, at = f"{kept}_given", f"{kept}_block", f"{kept}_at"
        yield f"long {given} = gexplore_integer();"
        yield f"long {kept} = {given} < 0 ? 0 : {given} < {items.most} ? {given} : {items.most};"
        yield f"if ({given} >= 0) {{"
        made = place if items.is_inline else f"gexplore_allocate({_size(items, kept)})"
        yield f"{items.type} *{block} = (void *){made};"
        if items.item is None:
            yield f"gexplore_read({block}, {kept}, {given});"
        else:
            yield f"for (long {at} = 0; {at} < {given}; {at}++) {{"
            yield f"{items.type} {kept}_item = {{0}};"
            yield from self._value(items.item, f"{kept}_item", f"gexplore_{next(self._numbers)}")
            yield f"if ({at} < {kept}) {block}[{at}] = {kept}_item; }}"
        yield f"{items.initialiser}({block});" if items.initialiser else ""
        yield "}" if items.is_inline else f"{place} = (void *){block}; }}"


def driver(label: str, function: str, members: tuple[Member, ...], hands_back: bool) -> str:
    lines = [f"int {label}({PARAMETERS}) {{"]
    lines += [f"{_declared(m.kind)} gexplore_given_{m.name} = {{0}};" for m in members]
    lines += ["gexplore_hands_back_memory();"] * hands_back
    lines += _Reading().members(members, "gexplore_given_")
    arguments = ", ".join(f"gexplore_given_{member.name}" for member in members)
    # Through a pointer, because a compiler may drop the call of a pure function.
    lines.append(f"__typeof__({function}) *volatile gexplore_callee = {function};")
    return "\n".join([*lines, f"gexplore_callee({arguments});", "return 0; }", ""])


def call(function: str, members: tuple[Member, ...], values: tuple[Value, ...]) -> str:
    """`heap` and `padded` copy to the heap, where a sanitizer sees both ends: see `c_file`."""
    return f"{function}({', '.join(text for _, text in _written(members, values, True))})"


def _written(
    members: tuple[Member, ...], values: tuple[Value, ...], is_cast: bool
) -> Iterator[tuple[str, str]]:
    given = {m.name: (m.kind, value) for m, value in zip(explored(members), values, strict=True)}
    for member in members:
        kind = member.kind
        if not isinstance(kind, Derived):
            yield member.name, _expression(*given[member.name], is_cast)
            continue
        length = len(_kept(*given[kind.length_of])) if kind.length_of else 0
        yield member.name, f"&({kind.pointee}){{{length}}}" if kind.pointee else str(length)


def _kept(items: Kind, value: Value) -> Value:
    assert isinstance(items, Items)
    return () if value is None else value[type(value) is tuple :][: items.most]


def _expression(kind: Kind, value: Value, is_cast: bool = False) -> str:
    if isinstance(kind, Derived) or value is None:
        return "NULL"
    if isinstance(kind, Number):
        return _number(kind, value)
    if isinstance(kind, Struct):
        fields = (f".{name} = {text}" for name, text in _written(kind.members, value[1:], False))
        return f"({kind.type})" * is_cast + f"{{{', '.join(fields)}}}"
    if kind.initialiser:
        made = f'{kind.type} *made = padded("", 0, sizeof({kind.type}))'
        return f"({{ {made}; {kind.initialiser}(made); made; }})"
    kept = _kept(kind, value)
    if kind.item is None:
        source, size = quoted(kept), str(len(kept) + kind.is_text)
    else:
        source = f"{{{', '.join(_expression(kind.item, item) for item in kept) or 0}}}"
        size = _size(replace(kind, least=0), str(len(kept)))
    if kind.is_inline:
        return source
    source = f"({kind.type}[])" * (kind.item is not None) + source
    room = _size(kind, "") if kind.least else size
    return f"heap({source}, {size})" if room == size else f"padded({source}, {size}, {room})"


def _number(kind: Number, value: Value) -> str:
    if kind.names:
        return next(name for name, known in kind.names if known == value)
    if not kind.bits:
        special = "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
        return repr(value) if math.isfinite(value) else special
    half = kind.is_signed << kind.bits - 1
    wrapped = (value + half) % (1 << kind.bits) - half
    if wrapped == -(1 << 63):
        return f"({wrapped + 1} - 1)"
    return f"{wrapped}{'u' * (wrapped >= 1 << 63)}"


def quoted(data: bytes) -> str:
    """Octal escapes end by themselves, and `?` could begin a trigraph."""
    return '"' + re.sub(rb'[^ -~]|["\\?]', lambda m: b"\\%03o" % m[0][0], data).decode() + '"'
