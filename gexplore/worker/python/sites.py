"""Find and number the branches of a module, and the operations that are worth tracing.

Only function bodies are surveyed: what runs at import is not the target's doing. A condition is
split at `and`, `or` and `not`, and each part has a true and a false branch. The probes and the
graph are both made from this survey, so they agree on every number.
"""

import ast
from collections import defaultdict
from typing import Any

from gexplore.worker.protocol import Site
from gexplore.worker.python import operations

Function = ast.FunctionDef | ast.AsyncFunctionDef
_EXITS = (ast.Return, ast.Raise, ast.Continue, ast.Break)
_LITERAL_TYPES = (str, bytes, int, float)
_MAX_LITERALS = 256  # for each function
_TYPE_FIELDS = frozenset({"annotation", "returns", "type_params", "pattern"})


class Survey(ast.NodeVisitor):
    def __init__(self, tree: ast.Module) -> None:
        self.sites: list[Site] = []
        self.conditions: dict[ast.AST, int] = {}  # its true branch; the false one is the next
        self.preceded: dict[ast.AST, int] = {}  # the probe that runs just before an expression
        self.blocks: dict[tuple[ast.AST, str], int] = {}  # the probe that opens a node's field
        self.operations: set[ast.AST] = set()
        self.operands: dict[ast.AST, tuple[int, int]] = {}  # its operation's site, and its place
        self.guards: dict[ast.AST, int] = {}  # the probe that leads to a statement or a condition
        self.mentions: defaultdict[int, dict[str, None]] = defaultdict(dict)
        self.literals: defaultdict[int, dict[Any, None]] = defaultdict(dict)
        self._function = self._guard = self._condition = -1
        self._scope: list[str] = []
        self._in_message = False
        self.visit(tree)

    def _add(self, kind: str, node: Any, partner: int = -1, detail: Any = None) -> int:
        self.sites.append(Site(kind, node.lineno, self._function, self._guard, partner, detail))
        return len(self.sites) - 1

    def _add_pair(self, first: str, second: str, node: Any) -> int:
        columns = (node.col_offset, node.end_col_offset if node.end_lineno == node.lineno else None)
        index = self._add(first, node, len(self.sites) + 1, columns)
        self._add(second, node, index, columns)
        return index

    def generic_visit(self, node: ast.AST) -> None:
        if self._function >= 0 and (operation := operations.describe(node)):
            self._trace(node, operation)
        for field in node._fields:
            if field not in _TYPE_FIELDS:
                self._visit_all(getattr(node, field, None))

    def _visit_all(self, children: Any) -> None:
        for child in children if type(children) is list else (children,):
            if isinstance(child, ast.AST) and child._fields:
                if isinstance(child, ast.stmt):
                    self.guards[child] = self._guard
                self.visit(child)

    def _visit_under(self, guard: int, children: Any) -> int:
        """Visit what the probe leads to. Returns the probe that leads on from its end."""
        outer, self._guard = self._guard, guard
        self._visit_all(children)
        last, self._guard = self._guard, outer
        return last

    def _trace(self, node: ast.AST, operation: operations.Operation) -> None:
        site = self._add(operation.kind, node, self._condition, operation.detail)
        self.operations.add(node)
        for place, operand in enumerate(operation.operands):
            self.operands[operand] = (site, place)

    def _test(self, node: ast.expr) -> tuple[int, int]:
        """Survey a condition. Returns the probes that lead on when it is true, and when false."""
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            when_false, when_true = self._test(node.operand)
            return when_true, when_false
        outer = self._guard
        if isinstance(node, ast.BoolOp):
            for value in node.values:
                outcomes = self._test(value)
                self._guard = outcomes[isinstance(node.op, ast.Or)]
            self._guard = outer
            return outcomes
        if self._function < 0 or isinstance(node, ast.Constant):
            self.visit(node)
            return outer, outer
        index = self.conditions[node] = self._add_pair("true", "false", node)
        self.guards[node] = outer
        enclosing, self._condition = self._condition, index
        self.visit(node)
        if isinstance(node, ast.BinOp):  # after the visit, which numbers the arithmetic itself
            self._trace(node, operations.Operation("nonzero", [node], None))
        self._condition = enclosing
        return index, index + 1

    def _enter(self, node: Any, name: str) -> tuple[int, int, int]:
        outer = self._function, self._guard, self._condition
        self._scope.append(name)
        self._function, self._condition = len(self.sites), -1
        self._guard = self._add("entry", node, detail=".".join(self._scope))
        return outer

    def _leave(self, outer: tuple[int, int, int]) -> None:
        self._function, self._guard, self._condition = outer
        self._scope.pop()

    def visit_FunctionDef(self, node: Function) -> None:
        self._visit_all([*node.decorator_list, node.args])
        outer = self._enter(node, node.name)
        self.blocks[node, "body"] = self._function
        self._visit_all(node.body[has_docstring(node) :])
        self._leave(outer)

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Lambda(self, node: ast.Lambda) -> None:
        self.visit(node.args)
        outer = self._enter(node, "<lambda>")
        self.preceded[node.body] = self._function
        self.visit(node.body)
        self._leave(outer)

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        # A class body may have a namespace of its own, which must not be asked for our names.
        function, self._function = self._function, -1
        self._scope.append(node.name)
        self.generic_visit(node)
        self._scope.pop()
        self._function = function

    def visit_TypeAlias(self, node: ast.AST) -> None:
        """Types are left as they were written."""

    def visit_If(self, node: ast.If) -> None:
        when_true, when_false = self._test(node.test)
        after_body = self._visit_under(when_true, node.body)
        after_else = self._visit_under(when_false, node.orelse)
        if isinstance(node.body[-1], _EXITS):
            self._guard = after_else
        elif node.orelse and isinstance(node.orelse[-1], _EXITS):
            self._guard = after_body

    def visit_IfExp(self, node: ast.IfExp | ast.While) -> None:
        when_true, when_false = self._test(node.test)
        self._visit_under(when_true, node.body)
        self._visit_under(when_false, node.orelse)

    visit_While = visit_IfExp

    def visit_For(self, node: ast.For | ast.AsyncFor) -> None:
        if self._function < 0:
            return self.generic_visit(node)
        self._visit_all([node.iter, node.target])
        index = self._add_pair("loop", "exhausted", node)
        self.blocks[node, "body"], self.blocks[node, "orelse"] = index, index + 1
        self._visit_under(index, node.body)
        self._visit_under(index + 1, node.orelse)
        return None

    visit_AsyncFor = visit_For

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> None:
        if self._function < 0:
            return self.generic_visit(node)
        self._visit_all(node.type)
        index = self.blocks[node, "body"] = self._add("except", node)
        self._visit_under(index, node.body)
        return None

    def visit_Match(self, node: ast.Match) -> None:
        if self._function < 0:
            return self.generic_visit(node)
        self.visit(node.subject)
        self._trace(node.subject, operations.describe_match(node))
        for case in node.cases:
            index = self.blocks[case, "body"] = self._add("case", case.pattern)
            for literal in ast.walk(case.pattern):
                if isinstance(literal, ast.Constant):
                    self.visit_Constant(literal)
            if case.guard:
                self._test(case.guard)
            self._visit_under(index, case.body)
        if node.cases[-1].guard or not _always_matches(node.cases[-1].pattern):
            self.blocks[node, "cases"] = self._add("case", node, detail="none")
        return None

    def visit_BoolOp(self, node: ast.BoolOp) -> None:
        """Its value is used, so testing an operand ourselves would call `__bool__` again."""
        outer = self._guard
        self.visit(node.values[0])
        for value in node.values[1:]:
            if self._function >= 0:
                self._guard = self.preceded[value] = self._add("operand", value)
            self.visit(value)
        self._guard = outer

    def visit_ListComp(self, node: Any) -> None:
        if self._function < 0:
            return self.generic_visit(node)
        outer = self._guard
        for clause in node.generators:
            self._visit_all([clause.iter, clause.target])
            self._guard = self.blocks[clause, "ifs"] = self._add("loop", clause.target)
            for condition in clause.ifs:
                self._guard, _ = self._test(condition)
        self._visit_all([node.key, node.value] if isinstance(node, ast.DictComp) else node.elt)
        self._guard = outer
        return None

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    def visit_Raise(self, node: ast.Raise) -> None:
        outer, self._in_message = self._in_message, True
        self.generic_visit(node)
        self._in_message = outer

    def visit_Name(self, node: ast.Name) -> None:
        self.mentions[self._guard][node.id] = None

    def visit_Attribute(self, node: ast.Attribute) -> None:
        self.mentions[self._guard][node.attr] = None
        self.visit(node.value)

    def visit_Constant(self, node: ast.Constant) -> None:
        if self._function >= 0 and not self._in_message and type(node.value) in _LITERAL_TYPES:
            literals = self.literals[self._function]
            if len(literals) < _MAX_LITERALS:
                literals[node.value] = None


def has_docstring(node: Any) -> bool:
    first = node.body[0] if node.body else None
    return isinstance(first, ast.Expr) and isinstance(getattr(first.value, "value", None), str)


def _always_matches(pattern: ast.pattern) -> bool:
    if isinstance(pattern, ast.MatchOr):
        return any(map(_always_matches, pattern.patterns))
    return isinstance(pattern, ast.MatchAs) and (
        not pattern.pattern or _always_matches(pattern.pattern)
    )
