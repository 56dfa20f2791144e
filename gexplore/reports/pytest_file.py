"""A pytest file that reproduces the coverage and the findings, and needs nothing of gexplore."""

import ast
import builtins
import os
import re
import sys
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gexplore.engine.results import Finding
from gexplore.inputs.entry import Entry, snake_case
from gexplore.inputs.expressions import fill, is_expression, is_name, render
from gexplore.inputs.values import OMITTED, Input, Value
from gexplore.reports.seal import sealed
from gexplore.worker.protocol import Behaviour

_FIXTURE = """\
@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(sys, "argv", ["program"])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO()))
"""


@dataclass(frozen=True, slots=True)
class Case:
    input: Input
    behaviour: Behaviour
    finding: Finding | None = None


def to_pytest(
    cases: Sequence[Case], entries: Mapping[str, Entry], path: Path, import_paths: Sequence[str]
) -> bytes:
    """`import_paths` are for targets that were named by their files."""
    writer = _Writer({entry.subject for entry in entries.values()})
    tests = [writer.test(case, entries[case.input[0]]) for case in cases]
    folders = [os.path.relpath(folder, path.resolve().parent) for folder in import_paths]
    body = "\n\n".join([writer.imports(folders), _FIXTURE, *tests]).encode()
    return sealed(body, "#")


class _Writer:
    def __init__(self, variables: set[str]) -> None:
        self._modules = {"io", "sys"}
        self._aliases: dict[tuple[str, str], str] = {}
        self._taken = {*variables, *vars(builtins), *sys.stdlib_module_names, "pytest", "result"}
        self._titles: Counter[str] = Counter()

    def test(self, case: Case, entry: Entry) -> str:
        behaviour, finding = case.behaviour, case.finding
        statements = entry.statements(case.input, self._name)
        if behaviour.consumer != "$s":
            wrapped = fill(behaviour.consumer, (), statements.pop(), self._name)
            statements.append(ast.unparse(ast.parse(wrapped)))
        if behaviour.raised:
            del statements[behaviour.completed + 1 :]
            if len(statements) == 1 and entry.is_method:
                statements = [statements[0].partition(" = ")[2]]
        *before, last = statements
        error = render((behaviour.raised,), "", self._name) if behaviour.raised else ""
        if finding or error:
            last = f"_ = {last}" if _is_bare_value(last) else last
        if finding:
            reason = f"{finding.headline}: {finding.message}".removesuffix(": ")
            reason = re.sub(r" at \S*/", " at ", reason)
            is_safe = finding.kind == "exception"
            mark = f"xfail(raises={error}, strict=True, " if is_safe else "skip("
            head = f"@pytest.mark.{mark}reason={reason!r})\n"
            lines, outcome = (
                [*before, last],
                f"has_no_{finding.exception if is_safe else finding.kind}",
            )
        elif error:
            head, outcome = "", f"raises_{error.rpartition('.')[2]}"
            nested = f":\n{textwrap.indent(last, '    ')}"
            rest = f", {last.removeprefix('with ')}" if last.startswith("with ") else nested
            is_blind = error in ("Exception", "BaseException")  # any accident would pass too
            lines = [*before, f"with pytest.raises({error}){' as caught' * is_blind}{rest}"]
            lines += [f"assert caught.type is {error}"] * is_blind
        else:
            head, outcome = "", _circumstances(entry, case.input)
            lines = [*before, *self._asserting(last, behaviour, entry)]
        body = textwrap.indent("\n".join(lines), "    ")
        return f"{head}def {self._title(entry, outcome)}():\n{body}\n"

    def _asserting(self, call: str, behaviour: Behaviour, entry: Entry) -> list[str]:
        def assertions(about: str) -> list[str]:
            return [f"assert {render(check, about, self._name)}" for check in behaviour.checks]

        if behaviour.checks_subject:
            return [f"_ = {call}" if _is_bare_value(call) else call, *assertions(entry.subject)]
        if not is_expression(call) or not behaviour.checks:
            return [f"_ = {call}" if _is_bare_value(call) else call]
        if len(behaviour.checks) == 1 and len(call) < 60 and not _is_bare_value(call):
            return assertions(call)
        return [f"result = {call}", *assertions("result")]

    def _title(self, entry: Entry, outcome: str) -> str:
        words = snake_case(f"{entry.function}_{outcome}")
        title = "_".join(["test", *re.findall(r"[a-z0-9]+", words)])[:80].rstrip("_")
        self._titles[title] += 1
        return title if self._titles[title] == 1 else f"{title}__{self._titles[title]}"

    def _name(self, module: str, name: str) -> str:
        if module == "builtins":
            return name
        if module in sys.stdlib_module_names or module == "pytest":
            self._modules.add(module)
            return f"{module}.{name}"
        top, dot, rest = name.partition(".")
        if (module, top) not in self._aliases:
            # pytest would collect an imported name that looks like a test's.
            alias = f"_{top}" if top.lower().startswith("test") else top
            while alias in self._taken:
                alias += "_"
            self._taken.add(alias)
            self._aliases[module, top] = alias
        return self._aliases[module, top] + dot + rest

    def imports(self, folders: list[str]) -> str:
        members: dict[str, list[str]] = {}
        by_call = []
        for (module, name), alias in sorted(self._aliases.items()):
            if all(map(is_name, module.split("."))):
                members.setdefault(module, []).append(
                    name if name == alias else f"{name} as {alias}"
                )
            else:
                self._modules.add("importlib")
                by_call.append(f"{alias} = importlib.import_module({module!r}).{name}\n")
        self._modules |= {"pathlib"} if folders else set()
        standard = "".join(f"import {name}\n" for name in sorted(self._modules - {"pytest"}))
        paths = "".join(
            f"sys.path.insert(0, str(pathlib.Path(__file__).resolve().parent / {folder!r}))\n"
            for folder in folders
        )
        own = "".join(_from_import(module, names) for module, names in members.items())
        groups = (
            standard,
            "import pytest\n",
            paths,
            own,
            "".join(by_call),
        )
        return "# isort: skip_file\n" + "\n".join(filter(None, groups))


def _from_import(module: str, names: list[str]) -> str:
    plain = [name for name in names if " as " not in name]
    line = f"from {module} import {', '.join(plain)}\n"
    if len(line) > 88:
        line = f"from {module} import (\n" + "".join(f"    {name},\n" for name in plain) + ")\n"
    renamed = (f"from {module} import {name}\n" for name in names if name not in plain)
    return "".join([line * bool(plain), *renamed])


def _is_bare_value(statement: str) -> bool:
    """An operator or a property: on a line by itself, it would look like a mistake."""
    (node, *_) = ast.parse(statement).body
    return isinstance(node, ast.Expr) and not isinstance(node.value, ast.Call)


def _circumstances(entry: Entry, input: Input) -> str:
    """A few words on what is special about the input."""
    given = list(zip(entry.parameters, input[1:], strict=True))[2 * entry.is_method :]
    words = [_in_words(name, value) for name, value in given if value is not OMITTED]
    earlier = input[2][1:] if entry.is_method else ()
    after = re.findall(r"\$s\.(\w+)", earlier[-1][0])[:1] if earlier else []
    described = "_and_".join([word for word in words if word][:2])
    return "_".join([f"with_{described}" * bool(described), *(f"after_{name}" for name in after)])


def _in_words(name: str, value: Value) -> str:
    is_empty = value in ("", b"") or (
        type(value) is tuple and len(value) == 1 and value[0].isalpha()
    )
    if is_empty:
        return "" if name.startswith("*") else f"empty_{name}"
    if type(value) is tuple:
        return name
    if type(value) in (int, float) and value < 0:
        return f"negative_{name}"
    text = value.decode("latin-1") if type(value) is bytes else str(value)
    return f"{name}_{text}" if len(text) <= 12 and text.isalnum() else name
