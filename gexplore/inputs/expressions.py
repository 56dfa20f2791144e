"""Inputs as live objects and as source. Both come from one template, so they cannot disagree.

A node's tag is a container's name, or else a template: Python source in which `$0`, `$1` and so on
are the node's children, `$s` is the object whose methods are being called, and a name in backticks
is something to import, as in "`decimal:Decimal`($0)". An omitted child takes its keyword with it.
"""

import ast
import importlib
import math
import re
from collections.abc import Callable, Sequence
from functools import cache, reduce
from keyword import iskeyword
from typing import Any

from gexplore.inputs.values import OMITTED, Value

Namer = Callable[[str, str], str]  # how to write a module's member, given both their names
CONTAINERS: dict[str, Callable[[list[Any]], Any]] = {
    "list": list,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "dict": dict,
}
_REFERENCE = re.compile(r"`([^`]+):([\w.]+)`")
_SLOT = re.compile(rf"{_REFERENCE.pattern}|\$(\d+|s)")
_registered: dict[tuple[str, str], Any] = {}


def reference(module: str, name: str, value: Any = None) -> str:
    """Give `value` if it may not be found under that name."""
    if value is not None:
        _registered[module, name] = value
    return f"`{module}:{name}`"


def resolve(module: str, name: str) -> Any:
    if (module, name) in _registered:
        return _registered[module, name]
    return reduce(getattr, name.split("."), importlib.import_module(module))


def fill(template: str, children: Sequence[str | None], subject: str, namer: Namer) -> str:
    for index, child in enumerate(children):
        if child is None:
            template = re.sub(rf"(\w+=|\*+)\${index}\b(, )?", "", template)

    def source(slot: re.Match[str]) -> str:
        if slot[1]:
            return namer(slot[1], slot[2])
        return f"({subject if slot[3] == 's' else children[int(slot[3])]})"

    return _SLOT.sub(source, template)


def is_name(text: str) -> bool:
    return text.isidentifier() and not iskeyword(text)


def is_expression(source: str) -> bool:
    statements = ast.parse(source).body
    return len(statements) == 1 and isinstance(statements[0], ast.Expr)


def function_of(template: str, parameters: str, children: Sequence[str | None]) -> Any:
    namespace: dict[str, Any] = {}

    def bind(module: str, name: str) -> str:
        alias = f"_reference{len(namespace)}"
        namespace[alias] = resolve(module, name)
        return alias

    body = fill(template, children, "_subject", bind).replace("\n", "\n    ")
    is_value = "\n" not in body and is_expression(body)
    exec(f"def call({parameters}):\n    {'return ' * is_value}{body}", namespace)
    return namespace["call"]


@cache
def _compiled(template: str, omitted: tuple[bool, ...]) -> Any:
    names = [f"_{index}" for index in range(len(omitted))]
    children = [
        None if is_omitted else name for name, is_omitted in zip(names, omitted, strict=True)
    ]
    return function_of(template, ", ".join(["_subject", *names]), children)


def build(value: Value, subject: Any = None) -> Any:
    """Make live objects, afresh, because the target may change them."""
    if type(value) is not tuple:
        return value
    children = [build(child, subject) if type(child) is tuple else child for child in value[1:]]
    if container := CONTAINERS.get(value[0]):
        return container(children)
    return _compiled(value[0], tuple([child is OMITTED for child in children]))(subject, *children)


def bare_name(module: str, name: str) -> str:
    return name


def _tidied(source: str) -> str:
    """With no needless brackets, and `1, a=2` for `*(1,), **{'a': 2}`."""
    tree = ast.parse(source)
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        match call.args:
            case [*leading, ast.Starred(ast.Tuple(rest))]:
                call.args = [*leading, *rest]
        *named, last = call.keywords or [ast.keyword("", call)]
        if last.arg is None and isinstance(last.value, ast.Dict):
            keys = [str(getattr(key, "value", "")) for key in last.value.keys]
            pairs = dict(zip(keys, last.value.values, strict=True))
            is_plain = all(key.isascii() and is_name(key) for key in keys)
            if is_plain and not any(other.arg in pairs for other in named):
                call.keywords = [*named, *map(ast.keyword, pairs, pairs.values())]
    return ast.unparse(tree)


def render(value: Value, subject: str = "", namer: Namer = bare_name) -> str:
    """Python source that does what `build` does."""
    if type(value) is float and not math.isfinite(value):
        return f"float('{value}')"
    if type(value) is not tuple:
        return repr(value)
    tag, *children = value
    if tag == "dict":
        pairs = ((render(k, subject, namer), render(v, subject, namer)) for _, k, v in children)
        return "{" + ", ".join(f"{key}: {item}" for key, item in dict(pairs).items()) + "}"
    parts = [render(child, subject, namer) for child in children]
    if tag not in CONTAINERS:
        given = [
            None if child is OMITTED or (part in ("()", "{}") and f"*${at}" in tag) else part
            for at, (child, part) in enumerate(zip(children, parts, strict=True))
        ]
        return _tidied(fill(tag, given, subject, namer))
    items = ", ".join(dict.fromkeys(parts) if "set" in tag else parts)
    if tag == "list":
        return f"[{items}]"
    if tag == "tuple":
        return f"({items},)" if len(children) == 1 else f"({items})"
    if not children:
        return f"{tag}()"
    return f"{{{items}}}" if tag == "set" else f"frozenset({{{items}}})"
