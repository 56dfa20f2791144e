"""Python source as a graph. Its branch nodes are the probes, by the same survey."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from gexplore.base.errors import TargetError
from gexplore.graph.graph import MAX_SOURCES, Graph, Node
from gexplore.graph.schema import EdgeType, NodeKind
from gexplore.worker.protocol import BRANCH_KINDS
from gexplore.worker.python.importer import syntax_tree
from gexplore.worker.python.sites import Survey, has_docstring

_KIND_NAMES = {
    "FILE": "Module",
    "FUNCTION": "FunctionDef AsyncFunctionDef Lambda",
    "CLASS": "ClassDef",
    "PARAMETER": "arg",
    "IF": "If IfExp",
    "LOOP": "For AsyncFor While comprehension",
    "SWITCH": "Match",
    "CASE": "match_case",
    "TRY": "Try TryStar",
    "HANDLER": "ExceptHandler",
    "RETURN": "Return Yield YieldFrom",
    "RAISE": "Raise",
    "ASSERT": "Assert",
    "JUMP": "Break Continue",
    "ASSIGN": "Assign AugAssign AnnAssign NamedExpr",
    "CALL": "Call",
    "NAME": "Name MatchAs MatchStar alias",
    "MEMBER": "Attribute",
    "INDEX": "Subscript",
    "COMPARISON": "Compare MatchValue",
    "LOGIC": "BoolOp MatchOr",
    "ARITHMETIC": "BinOp UnaryOp",
    "COLLECTION": "List Tuple Set Dict ListComp SetComp DictComp GeneratorExp MatchSequence",
}
_KINDS = {name: NodeKind[kind] for kind, names in _KIND_NAMES.items() for name in names.split()}
_OPERATORS = {
    "Eq": "==",
    "NotEq": "!=",
    "Lt": "<",
    "LtE": "<=",
    "Gt": ">",
    "GtE": ">=",
    "Is": "is",
    "IsNot": "is not",
    "In": "in",
    "NotIn": "not in",
    "And": "and",
    "Or": "or",
    "Not": "not",
    "Add": "+",
    "UAdd": "+",
    "Sub": "-",
    "USub": "-",
    "Mult": "*",
    "MatMult": "*",
    "Div": "/",
    "FloorDiv": "//",
    "Mod": "%",
    "Pow": "**",
    "LShift": "<<",
    "RShift": ">>",
    "BitAnd": "&",
    "BitOr": "|",
    "BitXor": "^",
    "Invert": "~",
}
_SKIPPED_FIELDS = {"annotation", "returns", "type_params", "ctx", "op", "ops"}
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


def build_graph(paths: Sequence[str], function: str = "") -> Graph:
    """Of the whole files, or of only the top-level function or class that is named."""
    graph = Graph()
    functions: defaultdict[str, list[int]] = defaultdict(list)
    calls: list[tuple[int, str]] = []
    for path in paths:
        try:
            with syntax_tree(Path(path).read_bytes(), path) as tree:
                if function:
                    tree.body = [
                        s for s in tree.body if getattr(s, "name", "") == function.partition(".")[0]
                    ]
                _FileBuilder(graph, path, functions, calls).build(tree)
        except SyntaxError as error:
            raise TargetError(f"Cannot parse {path}: {error.msg} (line {error.lineno})") from None
        except (OSError, ValueError) as error:
            raise TargetError(f"Cannot parse {path}: {error}") from None
    if function and not functions:
        raise TargetError(f"{paths[0]} has no function `{function}`.")
    for call, name in calls:
        callees = functions.get(name, [])
        local = [callee for callee in callees if graph.nodes[callee].file == graph.nodes[call].file]
        graph.links += [
            (call, callee, EdgeType.CALL) for callee in (local or callees)[:MAX_SOURCES]
        ]
    return graph


class _FileBuilder:
    def __init__(
        self,
        graph: Graph,
        path: str,
        functions: defaultdict[str, list[int]],
        calls: list[tuple[int, str]],
    ) -> None:
        self._graph, self._path, self._functions, self._calls = graph, path, functions, calls
        self._numbers: dict[ast.AST, int] = {}
        self._scopes: list[tuple[defaultdict[str, list[int]], list[tuple[int, str]]]] = []
        self._names: list[str] = []

    def build(self, tree: ast.Module) -> None:
        self._add(tree, 0, 1)
        self._add_branches(Survey(tree))

    def _link(self, source: int, destination: int, kind: EdgeType) -> None:
        self._graph.links.append((source, destination, kind))

    def _add(self, tree: Any, position: int, line: int) -> int:
        line = getattr(tree, "lineno", line)
        node = _describe(tree, self._path, line, position)
        number = self._numbers[tree] = self._graph.add(node)
        opens_scope = isinstance(tree, (*_SCOPES, ast.Module))
        is_named = isinstance(tree, (*_SCOPES, ast.ClassDef))
        self._note_names(tree, node, number)
        self._names += [node.name or "<lambda>"] * is_named
        self._scopes += [(defaultdict(list), [])] * opens_scope
        if node.literal is None:
            self._add_parts(tree, number, line)
        if opens_scope:
            self._link_data_flow()
        del self._names[len(self._names) - is_named :]
        return number

    def _add_parts(self, tree: Any, number: int, line: int) -> None:
        position = 0
        for block in _parts(tree):
            previous = number
            for child in block:
                part = self._add(child, position, line)
                position += 1
                self._link(number, part, EdgeType.SYNTAX)
                if isinstance(child, ast.stmt) and not isinstance(tree, ast.Module | ast.ClassDef):
                    self._link(previous, part, EdgeType.CONTROL_FLOW)
                    previous = part
            if (
                previous != number
                and isinstance(tree, ast.For | ast.AsyncFor | ast.While)
                and block is tree.body
            ):
                self._link(previous, number, EdgeType.CONTROL_FLOW)

    def _note_names(self, tree: Any, node: Node, number: int) -> None:
        if isinstance(tree, ast.Call):
            self._calls.append((number, node.name))
        elif node.kind in (NodeKind.FUNCTION, NodeKind.CLASS) and node.name:
            self._functions[node.name].append(number)
        elif node.kind in (NodeKind.NAME, NodeKind.PARAMETER) and node.name:
            definitions, reads = self._scopes[-1]
            if isinstance(getattr(tree, "ctx", None), ast.Load):
                reads.append((number, node.name))
            else:
                definitions[node.name].append(number)
            if node.kind == NodeKind.PARAMETER:
                self._graph.parameters[".".join(self._names), node.name] = number

    def _link_data_flow(self) -> None:
        """Join each read to the nearest assignments before it, or hand it to the outer scope."""
        definitions, reads = self._scopes.pop()
        for read, name in reads:
            if name in definitions:
                earlier = [source for source in definitions[name][-64:] if source < read]
                for source in (earlier or definitions[name])[-MAX_SOURCES:]:
                    self._link(source, read, EdgeType.DATA_FLOW)
            elif self._scopes:
                self._scopes[-1][1].append((read, name))

    def _add_branches(self, survey: Survey) -> None:
        graph, path = self._graph, self._path
        owners: dict[int, ast.AST] = {index: tree for (tree, _), index in survey.blocks.items()}
        owners |= {index: tree for tree, index in survey.preceded.items()}
        owners |= {
            index + side: tree for tree, index in survey.conditions.items() for side in (0, 1)
        }
        owners |= {index: tree for tree, (index, _) in survey.operands.items()}
        for index, tree in sorted(owners.items()):
            site, owner = survey.sites[index], self._numbers.get(tree)
            if owner is not None and site.kind in BRANCH_KINDS:
                branch = graph.add(
                    Node(NodeKind.BRANCH, path, site.line, operator=site.kind, site=index)
                )
                self._link(owner, branch, EdgeType.CONTROL_FLOW)
                graph.sites[path, index] = branch
            elif owner is not None:
                graph.sites[path, index] = owner
        for tree, guard in survey.guards.items():
            if (path, guard) in graph.sites and tree in self._numbers:
                self._link(
                    graph.sites[path, guard], self._numbers[tree], EdgeType.CONTROL_DEPENDENCE
                )


def _parts(tree: Any) -> Iterator[list[ast.AST]]:
    """A node's children, one field at a time."""
    for name, value in ast.iter_fields(tree):
        if name in _SKIPPED_FIELDS:
            continue
        if isinstance(value, ast.arguments):
            yield from _parts(value)
        elif isinstance(value, ast.AST):
            yield [value]
        elif name == "body" and isinstance(tree, (*_SCOPES, ast.Module, ast.ClassDef)):
            yield value[has_docstring(tree) :]
        elif isinstance(value, list):
            yield value if name == "body" else [item for item in value if isinstance(item, ast.AST)]


def _describe(tree: Any, path: str, line: int, position: int) -> Node:
    is_negative = isinstance(tree, ast.UnaryOp) and isinstance(tree.op, ast.USub)
    constant = tree.operand if is_negative else tree
    if isinstance(constant, ast.Constant):
        value: Any = constant.value
        if type(value) in (int, float):
            return Node(
                NodeKind.NUMBER, path, line, position, literal=-value if is_negative else value
            )
        if type(value) in (str, bytes):
            return Node(NodeKind.TEXT, path, line, position, literal=value)
        return Node(NodeKind.CONSTANT, path, line, position, name=str(value))
    default = NodeKind.STATEMENT if isinstance(tree, ast.stmt) else NodeKind.EXPRESSION
    operator = tree.ops[0] if isinstance(tree, ast.Compare) else getattr(tree, "op", None)
    named = tree.func if isinstance(tree, ast.Call) else tree
    names = (getattr(named, field, None) for field in ("id", "attr", "arg", "asname", "name"))
    name = next((name for name in names if isinstance(name, str)), "")
    kind = _KINDS.get(type(tree).__name__, default)
    return Node(kind, path, line, position, _OPERATORS.get(type(operator).__name__, ""), name)
