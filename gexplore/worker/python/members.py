"""What can be done with an object: its methods, properties and operators, as a user writes them."""

import ast
import contextlib
import functools
import inspect
from collections.abc import Container, Iterator
from types import AsyncGeneratorType
from typing import Any, NamedTuple

from gexplore.inputs.shapes import BOOL, Shape, choice, record
from gexplore.worker.python.annotations import Place, Unsupported, evaluated
from gexplore.worker.python.calling import (
    CONSUMERS,
    ENTERED,
    ENTERED_ASYNCHRONOUSLY,
    ITERATED,
    consumed,
)
from gexplore.worker.python.objects import Objects
from gexplore.worker.python.signatures import Arguments, read_arguments
from gexplore.worker.python.source import definition, unwrapped

_ARITHMETIC = {
    "add": "+", "sub": "-", "mul": "*", "matmul": "@", "truediv": "/", "floordiv": "//",
    "mod": "%", "pow": "**", "lshift": "<<", "rshift": ">>", "and": "&", "or": "|", "xor": "^",
}  # fmt: skip
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_BINARY = {
    **{name: f"$s {sign} $0" for name, sign in (_ARITHMETIC | _COMPARISONS).items()},
    **{f"r{name}": f"$0 {sign} $s" for name, sign in _ARITHMETIC.items()},
    "divmod": "divmod($s, $0)",
    "rdivmod": "divmod($0, $s)",
}
_BUILTINS = (
    "len",
    "str",
    "repr",
    "hash",
    "bool",
    "int",
    "float",
    "bytes",
    "complex",
    "abs",
    "next",
)
_SYNTAX = {
    **_BINARY,
    **{name: f"{name}($s)" for name in _BUILTINS},
    **{name: f"`math:{name}`($s)" for name in ("floor", "ceil", "trunc")},
    **{name: f"`copy:{name}`($s)" for name in ("copy", "deepcopy")},
    "iter": ITERATED.replace("$0", "$s"),
    "reversed": ITERATED.replace("$0", "reversed($s)"),
    "neg": "-$s",
    "pos": "+$s",
    "invert": "~$s",
    "index": "`operator:index`($s)",
    **dict.fromkeys(
        ("reduce", "reduce_ex", "getstate", "setstate"), "`pickle:loads`(`pickle:dumps`($s))"
    ),
    "round": "round($s, ndigits=$0)",
    "format": "format($s, $0)",
    "contains": "$0 in $s",
    "getitem": "$s[$0]",
    "setitem": "$s[$0] = $1",
    "delitem": "del $s[$0]",
    "enter": ENTERED.replace("$0", "$s"),
    "aenter": ENTERED_ASYNCHRONOUSLY.replace("$0", "$s"),
    "aiter": CONSUMERS[AsyncGeneratorType].replace("$0", "aiter($s)"),
    **{f"i{name}": f"`operator:i{name}`($s, $0)" for name in _ARITHMETIC},
}
_MAX_PRODUCERS = 3


class Member(NamedTuple):
    name: str
    template: str
    arguments: Arguments
    may_change: bool  # the object, so that it is worth calling before something else

    def call(self) -> Shape:
        return record(self.template, *self.arguments.shapes)


class Members:
    def __init__(self, kind: type, objects: Objects, measured: Container[str]) -> None:
        self._kind, self._objects, self._place = kind, objects, Place(kind.__module__, kind)
        self.skipped: dict[str, Unsupported] = {}
        visible = {n: member for base in reversed(kind.__mro__) for n, member in vars(base).items()}
        self.found = {
            name: member
            for name, member in visible.items()
            if (not name.startswith("_") or name == "__call__" or _operator(name) in _SYNTAX)
            and getattr(getattr(_function(member), "__code__", None), "co_filename", "") in measured
        }
        self._producers: list[tuple[Any, Shape]] = []
        plain = [(self.found.get(m.name), m.call()) for m in self.on_instances()]
        self._producers = [
            (evaluated(_function(member).__annotations__.get("return"), self._place), call)
            for member, call in plain
            if inspect.isfunction(member) and call.tag.startswith("$s.")
        ]

    def on_class(self) -> Iterator[str]:
        return (
            n for n, member in self.found.items() if isinstance(member, classmethod | staticmethod)
        )

    def on_instances(self) -> Iterator[Member]:
        for name, member in self.found.items():
            try:
                yield from self._uses(name, member)
            except Unsupported as error:
                self.skipped[name] = error

    def settings(self) -> Iterator[Shape]:
        """Assignments to the public attributes that start as constants, such as `debug`."""
        found = definition(getattr(self._kind, "__init__", None))
        for node in ast.walk(found[1]) if found else ():
            match node:
                case ast.Assign([ast.Attribute(ast.Name("self"), name)], ast.Constant(value)):
                    if name[0] != "_" and type(value) in (int, bool):
                        yield record(
                            f"$s.{name} = $0", BOOL if type(value) is bool else choice(0, 1, 2, 3)
                        )

    def _uses(self, name: str, member: Any) -> Iterator[Member]:
        if isinstance(member, classmethod | staticmethod):
            return
        if isinstance(member, property | functools.cached_property):
            yield Member(name, f"$s.{name}", Arguments("", (), ()), False)
            if setter := getattr(member, "fset", None):
                value = self._arguments(setter, by_position=True)
                yield Member(f"{name}=", f"$s.{name} = $0", value, True)
        elif template := _SYNTAX.get(operator := _operator(name)):
            is_bare = template.count("$") == 1
            arguments = (
                Arguments("", (), ())
                if is_bare
                else self._arguments(member, "=$0" not in template, operator in _BINARY)
            )
            template = template if arguments.shapes else template.replace(", ndigits=$0", "")
            count = template.count("$") - 1
            if count <= len(arguments.shapes):
                kept = Arguments("", arguments.names[:count], arguments.shapes[:count])
                yield Member(name, template, kept, operator in ("setitem", "delitem", "next"))
        else:
            arguments = self._arguments(member)
            callee = "$s" if name == "__call__" else f"$s.{name}"
            yield Member(name, consumed(f"{callee}({arguments.template})", member), arguments, True)

    def _arguments(
        self, method: Any, by_position: bool = False, is_binary: bool = False
    ) -> Arguments:
        def extras(hint: Any) -> list[Shape]:
            """The object itself, another like it, or what its other methods return."""
            found = [
                call for returned, call in self._producers if returned == hint and hint is not Any
            ]
            if hint in self._kind.__mro__[:-1] or (hint is Any and is_binary):
                with contextlib.suppress(Unsupported):
                    found.insert(0, self._objects.instances(self._kind, self._place))
                found += [record("$s")] * (not is_binary)
            return found[: _MAX_PRODUCERS + 2]

        return read_arguments(self._objects.reader, method, self._place, 1, extras, by_position)


def _operator(name: str) -> str:
    return name[2:-2] if name.startswith("__") and name.endswith("__") else ""


def _function(member: Any) -> Any:
    if isinstance(member, property | functools.cached_property):
        member = member.fget if isinstance(member, property) else member.func
    is_callable = inspect.isroutine(member) or isinstance(member, functools._lru_cache_wrapper)
    return unwrapped(member) if is_callable else None
