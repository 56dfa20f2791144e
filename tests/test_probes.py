"""Probes see every kind of branch, and never change what a program does."""

import importlib.util
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gexplore.worker.protocol import COUNTS, NEW_BRANCHES, OPERANDS
from gexplore.worker.python.importer import compile_with_probes
from gexplore.worker.python.probes import Probes
from gexplore.worker.python.tracer import Tracer


def outcomes(source):
    """What `main()` returns or raises: plainly, then with probes at each watch level."""
    source = textwrap.dedent(source)
    code, file = compile_with_probes(source.encode(), "/sample.py")
    probes = Probes(Tracer())
    probes.register(file)
    results = []
    plain = compile(source, "/sample.py", "exec")
    for level, version in ((COUNTS, plain), (NEW_BRANCHES, code), (COUNTS, code), (OPERANDS, code)):
        probes.watch(level)
        namespace = {}
        exec(version, namespace)
        try:
            results.append(namespace["main"]())
        except Exception as error:
            results.append((repr(error), error.__traceback__.tb_next.tb_lineno))
    return results


SPY = """
log = []
class Spy:
    def __init__(self, name, truth): self.name, self.truth = name, truth
    def __bool__(self): log.append(("bool", self.name)); return self.truth
    def __lt__(self, other): log.append(("lt", self.name)); return other
    def __eq__(self, other): log.append(("eq", self.name)); return self
    def __add__(self, other): log.append(("add", self.name)); return other
    def __getitem__(self, key): log.append(("item", self.name)); return self
    def __contains__(self, key): log.append(("in", self.name)); return self.truth
    def __len__(self): log.append(("len", self.name)); return 1
    def get(self, key): log.append(("get", self.name)); return key
def spy(name, truth): log.append(("made", name)); return Spy(name, truth)
"""
EXPRESSIONS = st.recursive(
    st.builds("spy({}, {})".format, st.integers(0, 99), st.booleans()),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                *("({} and {})", "({} or {})", "({} if {} else {})", "(not {})", "({} < {} < {})"),
                *("({} == {})", "({} + {})", "({})[{}]", "({} in {})", "({}).get({})"),
                *("[{} for _ in (1, 2) if {}][0]", "(lambda: {})()"),
            ]
        ),
        inner,
        inner,
        inner,
    ),
    max_leaves=12,
)


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@given(EXPRESSIONS, st.sampled_from(["if {}: pass", "x = {}", "while {}: break", "assert {}"]))
def test_operands_are_evaluated_and_tested_just_as_without_probes(expression, statement):
    body = f"    try:\n        {statement.format(expression)}\n    finally:\n        return log"
    plain, *probed = outcomes(f"{SPY}\ndef main():\n{body}")
    assert plain
    assert probed == [plain] * 3


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('def main():\n    "Doc."\n    return main.__doc__', "Doc."),
        ('def f():\n    "Only."\ndef main(): return f(), f.__doc__', (None, "Only.")),
        (
            "class A:\n    __x = 1\n    def f(self): return self.__x if self.__x > 0 else 0\n"
            "def main(): return A().f()",
            1,
        ),
        (
            "def main():\n    x = 0\n    if (x ==\n        0):\n        return (1 /\n   x)",
            ("ZeroDivisionError('division by zero')", 5),
        ),
        ("def main():\n    a = 1\n    if a > 0: return sorted(locals())", ["a"]),
        ("def main(): return [y for x in (1, 2) if (y := x * 2) > 2], y", ([4], 4)),
        (
            "def g():\n    if (yield 1) == 2: yield 3\n"
            "def main():\n    it = g()\n    return next(it), it.send(2)",
            (1, 3),
        ),
        (
            "def main():\n    match [1, 2]:\n        case [a, b] if a > b: return 0\n"
            "        case {'k': _}: return 1\n    return a",
            1,
        ),
        (
            "class A:\n    def get(self, k): return k\nclass B(A):\n"
            "    def get(self, k): return super().get(k) + 1\ndef main(): return B().get(1)",
            2,
        ),
        ("def main():\n    x = 2\n    return f'{x + 1=} {x if x > 1 else 0:>{x}}'", "x + 1=3  2"),
    ],
)
def test_a_program_means_the_same(source, expected):
    assert outcomes(source) == [expected] * 4


@pytest.mark.skipif(
    not importlib.util.find_spec("test.test_textwrap"), reason="this Python lacks its own tests"
)
@pytest.mark.parametrize(
    "module",
    [
        "textwrap",
        "fractions",
        "configparser",
        "plistlib",
        "shlex",
        "ipaddress",
        "difflib",
        "pprint",
    ],
)
def test_cpythons_own_tests_pass_on_the_instrumented_module(module):
    runner = Path(__file__).with_name("run_instrumented.py")
    for level in (COUNTS, OPERANDS):
        arguments = [sys.executable, runner, module, f"test_{module}", str(level)]
        result = subprocess.run(arguments, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr[-3000:]
        tests, probes = map(int, result.stdout.split()[-2:])
        assert tests > 10
        assert probes > 50


@pytest.mark.parametrize(
    ("body", "branches"),
    [
        ("if n > 3: return 1", 2),
        ("while n == 77: n += 1", 2),
        ("for _ in range(n % 3): pass", 2),
        ("if n > 3 and n != 9 or n == -5: return 1", 6),
        ("return n or 5", 1),
        ("return 1 if n == 1234 else 2", 2),
        ("return [i for i in (1, n) if i == 40]", 3),
        ("match n:\n        case 17: pass\n        case 23 | 29: pass", 3),
        ("try: 1 // n\n    except ZeroDivisionError: pass", 1),
    ],
)
def test_each_kind_of_branch_is_counted_and_covered(explore, body, branches):
    report = explore(f"def f(n: int):\n    {body}\n")
    assert (report.covered, report.total) == (branches, branches)


def test_what_runs_at_import_is_not_coverage(explore):
    report = explore("""
        def _helper(flag):
            return 1 if flag else 2
        _helper(True)
        def f(n: int): return n
    """)
    assert (report.covered, report.total) == (0, 2)


def test_an_edited_file_is_not_served_from_the_cache(explore):
    assert explore("def f(n: int): return 1 // (n - 5)").findings[0].call == "f(n=5)"
    assert explore("def f(n: int): return 1 // (n - 6)").findings[0].call == "f(n=6)"
