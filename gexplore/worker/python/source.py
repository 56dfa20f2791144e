"""What a module's source says that its live objects do not."""

import ast
import contextlib
import inspect
import re
import sys
from collections import defaultdict
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from gexplore.worker.python.importer import deep_recursion
from gexplore.worker.python.sites import Function

_EXAMPLE = re.compile(r"^\s*>>> (.*)$", re.MULTILINE)


class Source:
    def __init__(self, path: str) -> None:
        self.tree = ast.Module([], [])
        with contextlib.suppress(OSError, SyntaxError, ValueError), deep_recursion():
            self.tree = ast.parse(Path(path).read_bytes())
        self.parents = {
            child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)
        }
        self.functions = {
            min(part.lineno for part in (node, *node.decorator_list)): node
            for node in self.parents
            if isinstance(node, Function)
        }

    @cached_property
    def calls(self) -> dict[str, list[ast.Call]]:
        """By the name that is called: those of docstring examples first, then the code's."""
        nodes: list[ast.AST] = []
        for node in self.parents:
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                for line in _EXAMPLE.findall(node.value):
                    with contextlib.suppress(SyntaxError, ValueError), deep_recursion():
                        nodes += ast.walk(ast.parse(line))
        found = defaultdict(list)
        for node in (*nodes, *self.parents):
            if isinstance(node, ast.Call):
                found[last_name(node.func)].append(node)
        return found

    def owner(self, node: ast.AST) -> ast.ClassDef | None:
        parent = self.parents.get(node)
        return parent if isinstance(parent, ast.ClassDef) else None


source_of = cache(Source)


def last_name(node: ast.AST) -> str:
    return getattr(node, "id", None) or getattr(node, "attr", "")


def unwrapped(function: Any) -> Any:
    return inspect.unwrap(getattr(function, "__func__", function))


def definition(function: Any) -> tuple[Source, Function] | None:
    code = getattr(unwrapped(function), "__code__", None)
    if code is None:
        return None
    source = source_of(code.co_filename)
    node = source.functions.get(code.co_firstlineno)
    return (source, node) if node else None


def module_namespace(module: str) -> dict[str, Any]:
    return dict(getattr(sys.modules.get(module), "__dict__", {}))


def module_source(module: str) -> Source:
    return source_of(getattr(sys.modules.get(module), "__file__", None) or "")


def _typing_guards(module: str) -> list[ast.If]:
    body = module_source(module).tree.body
    return [s for s in body if isinstance(s, ast.If) and last_name(s.test) == "TYPE_CHECKING"]


@cache
def has_stand_ins(module: str) -> bool:
    """Whether some of its names mean one thing to a type checker, and another at run time."""
    return any(guard.orelse for guard in _typing_guards(module))


@cache
def typing_namespace(module: str) -> dict[str, Any]:
    """The module's names, with those that it defines only for a type checker."""
    namespace = module_namespace(module)
    for statement in (statement for guard in _typing_guards(module) for statement in guard.body):
        with contextlib.suppress(Exception):  # it costs only the hints that need it
            exec(compile(ast.Module([statement], []), "<typing>", "exec"), namespace)
    return namespace


@cache
def attributes_of(kind: type) -> frozenset[str]:
    """Its own, and those that its methods give an instance."""
    names = {*dir(kind), *getattr(kind, "__annotations__", ())}
    for base in kind.__mro__:
        found = definition(vars(base).get("__init__"))
        nodes = ast.walk(found[1]) if found else ()
        names |= {
            n.attr for n in nodes if isinstance(n, ast.Attribute) and type(n.ctx) is ast.Store
        }
    return frozenset(names)
