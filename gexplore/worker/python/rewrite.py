"""Put probes into a module's AST without changing what the module does.

- A probe is `armed[i] and hit(id)`, which is always false and costs one look-up when disarmed.
- A condition `c` becomes `(probe or True) if c else probe`: its truth is still asked for once.
- A traced expression is compiled twice, behind one flag. The second copy passes each operand
  through `see`, which returns it, so the operation itself is still the program's own.

The names live in `builtins`, and end in two underscores so that no class mangles them.
New nodes take the position of the node that they stand for, which keeps every line number.
"""

import ast
from typing import Any

from gexplore.worker.python.sites import Survey, has_docstring

HIT, SEE, TRACING = "__gexplore_hit__", "__gexplore_see__", "__gexplore_tracing__"
_LOAD = ast.Load()


def armed_name(base: int) -> str:
    return f"__gexplore_armed_{base:x}__"


def instrument(tree: ast.Module, survey: Survey, base: int) -> ast.Module:
    rewritten: ast.Module = _Rewriter(survey, base).copy(tree, None)
    return rewritten


def _at(node: Any) -> dict[str, Any]:
    return {
        "lineno": node.lineno,
        "col_offset": node.col_offset,
        "end_lineno": node.end_lineno,
        "end_col_offset": node.end_col_offset,
    }


class _Rewriter:
    """`tracing` is None outside traced expressions, and inside one says which copy this is."""

    def __init__(self, survey: Survey, base: int) -> None:
        self._survey, self._base, self._armed = survey, base, armed_name(base)

    def copy(self, node: Any, tracing: bool | None) -> Any:
        if type(node) is list:
            return [self.copy(item, tracing) for item in node]
        if not isinstance(node, ast.AST) or not node._fields:
            return node
        survey = self._survey
        if tracing is None and node in survey.operations:
            flag = ast.Name(TRACING, _LOAD, **_at(node))
            new: Any = ast.IfExp(flag, self._core(node, True), self._core(node, False), **_at(node))
        else:
            new = self._core(node, tracing)
        if node in survey.conditions:
            index = survey.conditions[node]
            new = ast.IfExp(
                new, self._true_probe(index, node), self._probe(index + 1, node), **_at(node)
            )
        if node in survey.preceded:
            new = ast.BoolOp(ast.Or(), [self._probe(survey.preceded[node], node), new], **_at(node))
        return new

    def _core(self, node: Any, tracing: bool | None) -> Any:
        new = node
        if type(node) is not ast.Name and type(node) is not ast.Constant:
            new = ast.AST.__new__(type(node))
            new.__dict__.update(node.__dict__)
            for field in node._fields:
                setattr(new, field, self.copy(getattr(node, field, None), tracing))
                if (index := self._survey.blocks.get((node, field))) is not None:
                    self._open_block(new, field, index)
        if tracing and node in self._survey.operands:
            at = _at(node)
            site, place = self._survey.operands[node]
            arguments = [ast.Constant(self._base + site, **at), ast.Constant(place, **at), new]
            new = ast.Call(ast.Name(SEE, _LOAD, **at), arguments, [], **at)
        return new

    def _open_block(self, node: Any, field: str, index: int) -> None:
        block = getattr(node, field)
        if field == "ifs":
            block.insert(0, self._true_probe(index, node.target))
        elif field == "cases":
            anything = ast.MatchAs(None, None, **_at(node))
            block.append(ast.match_case(anything, None, [self._probe_statement(index, node)]))
        else:
            is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            skip = int(is_function and has_docstring(node))
            beside = block[min(skip, len(block) - 1)] if block else node
            block.insert(skip, self._probe_statement(index, beside))

    def _probe_parts(self, index: int, at: dict[str, Any]) -> tuple[ast.expr, ast.expr]:
        armed = ast.Subscript(
            ast.Name(self._armed, _LOAD, **at), ast.Constant(index, **at), _LOAD, **at
        )
        hit = ast.Call(
            ast.Name(HIT, _LOAD, **at), [ast.Constant(self._base + index, **at)], [], **at
        )
        return armed, hit

    def _probe(self, index: int, node: ast.AST) -> ast.expr:
        at = _at(node)
        return ast.BoolOp(ast.And(), list(self._probe_parts(index, at)), **at)

    def _true_probe(self, index: int, node: ast.AST) -> ast.expr:
        at = _at(node)
        return ast.BoolOp(ast.Or(), [self._probe(index, node), ast.Constant(True, **at)], **at)

    def _probe_statement(self, index: int, node: ast.AST) -> ast.stmt:
        at = _at(node)
        armed, hit = self._probe_parts(index, at)
        return ast.If(armed, [ast.Expr(hit, **at)], [], **at)
