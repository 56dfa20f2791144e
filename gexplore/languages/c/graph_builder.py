"""C syntax trees as a graph in the same schema as Python's, joined to the compiled branches."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pycparser import c_ast

from gexplore.graph.graph import MAX_SOURCES, Graph, Node
from gexplore.graph.schema import OPERATORS, EdgeType, NodeKind
from gexplore.languages.c.parsing import Function, Unit, constant, walk
from gexplore.worker.protocol import FileMap, Site
from gexplore.worker.python.importer import deep_recursion

_KIND_NAMES = {
    "IF": "If TernaryOp",
    "LOOP": "For While DoWhile",
    "SWITCH": "Switch",
    "CASE": "Case Default",
    "RETURN": "Return",
    "JUMP": "Break Continue Goto",
    "ASSIGN": "Assignment Decl",
    "STATEMENT": "Compound Label",
    "CALL": "FuncCall",
    "NAME": "ID",
    "MEMBER": "StructRef",
    "INDEX": "ArrayRef",
    "ARITHMETIC": "BinaryOp UnaryOp",
    "COLLECTION": "InitList",
}
_KINDS = {name: NodeKind[kind] for kind, names in _KIND_NAMES.items() for name in names.split()}
_LOGIC = {"&&": "and", "||": "or", "!": "not"}
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_SKIPPED = ("type", "to_type", "field", "name")
_MAX_TABLE = 32  # literals of a global that a function reads


def literals_of(function: Function, unit: Unit) -> list[Any]:
    nodes = list(walk(function.tree.body)) if function.tree else []
    tables = dict.fromkeys(
        n.name for n in nodes if isinstance(n, c_ast.ID) and n.name in unit.tables
    )
    nodes += [node for name in tables for node in walk(unit.tables[name])]
    values = (constant(n, unit) for n in nodes if isinstance(n, c_ast.Constant | c_ast.ID))
    return list(dict.fromkeys(value for value in values if value is not None))


def build_graph(functions: Sequence[tuple[Function, Unit]], files: Sequence[FileMap]) -> Graph:
    builder = _Builder()
    with deep_recursion():
        for function, unit in functions:
            if function.tree:
                builder.add_function(function, unit)
    for file in files:
        builder.add_sites(file)
    for call, name in builder.calls:
        if name in builder.functions:
            builder.graph.links.append((call, builder.functions[name], EdgeType.CALL))
    return builder.graph


class _Builder:
    def __init__(self) -> None:
        self.graph = Graph()
        self.functions: dict[str, int] = {}
        self.calls: list[tuple[int, str]] = []
        self._tests: defaultdict[tuple[str, int], list[int]] = defaultdict(list)  # by file and line
        self._first: dict[tuple[str, int], int] = {}  # likewise
        self._definitions: defaultdict[str, list[int]] = defaultdict(list)

    def add_function(self, function: Function, unit: Unit) -> None:
        self._file, self._unit, line = function.file, unit, function.tree.coord.line
        self._definitions.clear()
        root = self.graph.add(Node(NodeKind.FUNCTION, self._file, line, name=function.name))
        self.functions[function.name] = root
        for position, given in enumerate(getattr(function.tree.decl.type.args, "params", ())):
            if name := getattr(given, "name", None):
                number = self.graph.add(
                    Node(NodeKind.PARAMETER, self._file, line, position, name=name)
                )
                self.graph.links.append((root, number, EdgeType.SYNTAX))
                self.graph.parameters[function.name, name] = number
                self._definitions[name].append(number)
        self._add_parts(function.tree.body, root, line)

    def _add(self, tree: Any, position: int, line: int, is_test: bool) -> int:
        line = tree.coord.line if tree.coord else line
        node = self._describe(tree, line, position)
        number = self.graph.add(node)
        self._first.setdefault((self._file, line), number)
        if node.kind == NodeKind.SWITCH or (is_test and node.kind != NodeKind.LOGIC):
            self._tests[self._file, line].append(number)
        if node.kind == NodeKind.NAME:
            for source in self._definitions[node.name][-MAX_SOURCES:]:
                self.graph.links.append((source, number, EdgeType.DATA_FLOW))
            self._add_table(node.name, number, line)
        elif node.literal is None:
            self._add_parts(tree, number, line)
        if node.kind == NodeKind.CALL:
            self.calls.append((number, node.name))
        elif node.kind == NodeKind.ASSIGN and node.name:
            self._definitions[node.name].append(number)
        return number

    def _add_table(self, name: str, reader: int, line: int) -> None:
        if name in self._unit.tables and not self._definitions[name]:
            table = self.graph.add(Node(NodeKind.COLLECTION, self._file, line, name=name))
            self._definitions[name].append(table)
            self.graph.links.append((table, reader, EdgeType.DATA_FLOW))
            leaves = [n for n in walk(self._unit.tables[name]) if isinstance(n, c_ast.Constant)]
            for leaf in leaves[:_MAX_TABLE]:
                part = self.graph.add(self._describe(leaf, line, 0))
                self.graph.links.append((table, part, EdgeType.SYNTAX))

    def _add_parts(self, tree: Any, number: int, line: int) -> None:
        is_logic, previous = self.graph.nodes[number].kind == NodeKind.LOGIC, number
        for position, (role, child) in enumerate(tree.children()):
            if role in _SKIPPED and not isinstance(tree, c_ast.ArrayRef | c_ast.StructRef):
                continue
            if role == "args":
                self._add_parts(child, number, line)
            elif role != "field":
                is_test = is_logic or (role == "cond" and not isinstance(tree, c_ast.Switch))
                part = self._add(child, position, line, is_test)
                self.graph.links.append((number, part, EdgeType.SYNTAX))
                if role.startswith(("block_items", "stmts")):
                    self.graph.links.append((previous, part, EdgeType.CONTROL_FLOW))
                    previous = part

    def _describe(self, tree: Any, line: int, position: int) -> Node:
        if (value := constant(tree, self._unit)) is not None:
            kind = NodeKind.TEXT if type(value) is bytes else NodeKind.NUMBER
            return Node(kind, self._file, line, position, literal=value)
        kind, operator = (
            _KINDS.get(type(tree).__name__, NodeKind.EXPRESSION),
            getattr(tree, "op", ""),
        )
        if operator in _LOGIC or operator in _COMPARISONS:
            kind = NodeKind.LOGIC if operator in _LOGIC else NodeKind.COMPARISON
        operator = _LOGIC.get(operator, operator if operator in OPERATORS else "")
        named = getattr(tree, "field", None) or getattr(tree, "lvalue", tree)
        name = getattr(named, "name", "")
        name = name if isinstance(name, str) else getattr(name, "name", "")
        return Node(
            kind, self._file, line, position, operator, name if isinstance(name, str) else ""
        )

    def add_sites(self, file: FileMap) -> None:
        """The n-th compiled test of a line is taken to be the n-th that the line spells out."""
        graph, met = self.graph, defaultdict[int, list[int]](list)
        for index, site in enumerate(map(Site._make, file.sites)):
            place = (file.path, site.line)
            if site.kind == "entry":
                owner = self.functions.get(site.detail)
            elif site.kind == "jump" or site.partner < 0:
                test = min(index, site.partner) if site.partner >= 0 else -1
                met[site.line] += [test] * (test >= 0 and test not in met[site.line])
                tests = self._tests.get(place) or [self._first.get(place)]  # type: ignore[list-item]
                owner = tests[min(max(len(met[site.line]) - 1, 0), len(tests) - 1)]
            else:
                owner = graph.sites.get((file.path, site.partner))
            if owner is not None and site.kind == "jump":
                way = "case" if site.partner < 0 else ("true", "false")[site.partner < index]
                branch = graph.add(
                    Node(NodeKind.BRANCH, file.path, site.line, operator=way, site=index)
                )
                graph.links.append((owner, branch, EdgeType.CONTROL_FLOW))
                if site.detail != site.line and (led := self._first.get((file.path, site.detail))):
                    graph.links.append((branch, led, EdgeType.CONTROL_DEPENDENCE))
                owner = branch
            if owner is not None:
                graph.sites[file.path, index] = owner
