"""With no harness: what is called, and with what."""

import pytest

import gexplore

QUICK = {"runs": 600, "seed": 0, "policy": "heuristic"}
TYPES = """\
from __future__ import annotations
import abc, collections, dataclasses, datetime, decimal, enum, fractions, io, math, pathlib, uuid
from collections.abc import Callable, Iterator
from typing import *
if TYPE_CHECKING:
    from collections.abc import Mapping as Hidden
    from nowhere import Missing
T = TypeVar("T")
UserId = NewType("UserId", int)
class Colour(enum.Enum):
    RED = 1
    BLUE = 2
class Point(NamedTuple):
    x: int
    y: int = 0
class Options(TypedDict):
    depth: int
    name: NotRequired[str]
@dataclasses.dataclass
class Tree:
    label: int
    children: list[Tree]
    parent: Tree | None = None
@dataclasses.dataclass
class Box(Generic[T]):
    content: T
class Sized2(Protocol):
    def size(self) -> int: ...
class Animal(abc.ABC):
    @abc.abstractmethod
    def legs(self) -> int: ...
class Spider(Animal):
    def legs(self) -> int: return 8
"""


def calls(report):
    return [finding.call for finding in report.findings]


@pytest.mark.parametrize(
    ("hint", "condition"),
    [
        ("Colour", "x is Colour.BLUE"),
        ("Literal['a', Colour.RED]", "x is Colour.RED"),
        ("Point", "x.y == 77"),
        ("Options", "x['depth'] == 77 and 'name' in x"),
        ("Annotated[UserId, 'note']", "x == 77"),
        ("Tree", "x.children and x.children[0].label == 77"),
        ("Box[bytes]", "x.content == b'hi'"),
        ("Sized2", "x.size() == 77"),
        ("Animal", "x.legs() == 8"),
        ("Callable[[int], str]", "x(1) == 'hi'"),
        ("Iterator[int]", "next(x, 0) == 77"),
        ("type[Colour]", "x is Colour"),
        ("collections.deque[int]", "x and x.popleft() == 77"),
        ("TextIO", "x.read() == 'hi'"),
        ("BinaryIO", "x.read(2) == b'hi'"),
        ("datetime.datetime", "x.year == 1977 and x.tzinfo"),
        ("datetime.date", "(x.month, x.day) == (2, 29)"),
        ("datetime.timedelta", "x.days == 77"),
        ("decimal.Decimal", "x.is_nan()"),
        ("fractions.Fraction", "x.denominator == 77"),
        ("pathlib.Path", "x.name == 'hi'"),
        ("uuid.UUID", "x.int == 77"),
        ("slice", "x.stop == 77"),
        ("float", "math.isinf(x)"),
        ("Hidden[str, int]", "x.get('k') == 77"),
        ("Missing", "x == 77"),
    ],
)
def test_a_value_of_the_type_is_built_and_its_source_reproduces_it(explore, hint, condition):
    source = f"{TYPES}\ndef f(x: {hint}):\n    assert not ({condition})\n"
    (finding,) = explore(source, "f", runs=4000).findings
    namespace = {"__name__": __name__}
    exec(source + "import types", namespace)
    with pytest.raises(AssertionError):
        exec(finding.call, namespace)


@pytest.mark.parametrize(
    ("library", "definition", "condition"),
    [
        ("numpy", "Thing = numpy.ndarray", "x.ndim == 2"),
        ("attrs", "@attrs.define\nclass Thing:\n    _size: int", "x._size == 77"),
        ("pydantic", "class Thing(pydantic.BaseModel):\n    size: int", "x.size == 77"),
    ],
)
def test_other_libraries_types_are_built(explore, library, definition, condition):
    source = f"import {library}\n{definition}\ndef f(x: Thing):\n    assert not ({condition})\n"
    assert [finding.exception for finding in explore(source, "f").findings] == ["AssertionError"]


@pytest.mark.parametrize(
    ("member", "call"),
    [
        ("def f(self, n: int): 1 / n", "A().f(n=0)"),
        ("@classmethod\n    def f(cls, n: int): 1 / n", "A.f(n=0)"),
        ("@staticmethod\n    def f(n: int, /): 1 / n", "A.f(0)"),
        ("@property\n    def p(self): 1 / 0", "A().p"),
        ("def __init__(self, n: int): 1 / n", "A(n=0)"),
        ("def __add__(self, n: int): 1 / n", "a = A()\na + 0"),
        ("def __rsub__(self, n: int): 1 / n", "a = A()\n0 - a"),
        ("def __setitem__(self, k: str, n: int): 1 / n", "a = A()\na[''] = 0"),
        (
            "def __enter__(self): pass\n    def __exit__(self, *e): 1 / 0",
            "a = A()\nwith a:\n    pass",
        ),
        (
            "def f(self):\n        yield 1\n        1 / 0",
            "a = A()\nlist(itertools.islice(a.f(), 256))",
        ),
        ("async def f(self): 1 / 0", "a = A()\nasyncio.run(a.f())"),
    ],
)
def test_each_kind_of_member_is_called_as_a_user_would(explore, member, call):
    assert calls(explore(f"class A:\n    {member}\n")) == [call]


def test_calls_are_made_in_sequence_and_results_are_reused(explore):
    report = explore(
        """
        import secrets
        class Locker:
            def __init__(self) -> None:
                self._key, self._is_open = secrets.token_bytes(), False
            def issue(self) -> bytes:
                return self._key
            def unlock(self, key: bytes) -> None:
                self._is_open = key == self._key
            def take(self) -> None:
                assert not self._is_open
        """,
        runs=3000,
    )
    assert calls(report) == ["locker = Locker()\nlocker.unlock(key=locker.issue())\nlocker.take()"]


@pytest.mark.parametrize(
    ("body", "call"),
    [
        ("return 1 / len(x.split())", "f(x='')"),
        ("return 1 / sum(n * 2 for n in x)", "f(x=[])"),
        ("return 1 / (x.get('k', 1) - 7)", "f(x={'k': 7})"),
        ("return _inner(x)", "f(x=b'')"),
        ("if isinstance(x, range): return 1 / len(x)", "f(x=range(0, 0))"),
        ("'''>>> f('k3y!')'''\n    return 1 / (hash(x) - hash('!y3k'[::-1]))", "f(x='k3y!')"),
    ],
)
def test_a_type_is_inferred_from_use(explore, body, call):
    source = f"def _inner(y): return 1 / len(y.decode())\ndef f(x):\n    {body}\n"
    assert calls(explore(source, runs=1500)) == [call]


def test_a_finding_ends_at_the_call_that_failed(explore):
    others = "".join(f"    def other{n}(self): pass\n" for n in range(9))
    report = explore(f"class A:\n{others}    def bad(self): 1 / 0\n")
    assert calls(report) == ["A().bad()"]


def test_an_object_that_fails_when_looked_at_costs_only_itself(explore):
    report = explore("""
        class _Proxy:
            def __call__(self): pass
            def __getattribute__(self, name): raise RuntimeError("outside a request")
        request = _Proxy()
        def f(n: int): 1 / n
    """)
    assert calls(report) == ["f(n=0)"]


def test_a_vast_count_is_not_a_hang(explore):
    report = explore("def f(n: int):\n    for _ in range(n): pass", runs=3000)
    assert report.findings == []
    assert "vast number" in report.notes[0]


def test_a_documented_exception_is_behaviour(explore):
    source = "def f(k: str):\n    '''Raises KeyError if unknown.'''\n    return {}[k]"
    assert explore(source).findings == []


def test_what_was_missed_is_explained(explore):
    report = explore("""
        import socket
        def send(connection: socket.socket): pass
        def f(n: int):
            if n > 0 and n != n:
                for _ in range(3): pass
    """)
    assert report.notes == ["Skipped send: could not build a `socket` for `connection`"]
    assert [gap.reason for gap in report.gaps] == [
        "`n != n` in `if n > 0 and n != n:` at line 4 was never true"
    ]


@pytest.mark.parametrize("target", ["src", "src/space/shop", "space.shop"])
def test_a_package_is_explored_around_its_broken_modules(write_target, target):
    write_target("", "pyproject.toml")
    for name, source in {
        "__init__": "",
        "base": "LIMIT = 77",
        "good": "from .base import LIMIT\ndef f(n: int): 1 / (n - LIMIT)",
        "broken": "import no_such_thing",
        "fatal": "import os\nos.abort()",
        "test_good": "def test_it(): 1 / 0",
        "__main__": "def main(): 1 / 0",
    }.items():
        write_target(source, f"src/space/shop/{name}.py")
    report = gexplore.fuzz(target, **QUICK)
    assert calls(report) == ["f(n=77)"]
    assert ["fatal" in report.notes[0], "no_such_thing" in report.notes[1]] == [True, True]


SHOP = """
class Client:
    def __init__(self, key: str): self.key = key
def _client() -> Client: return Client("from " + "the factory")
def pay(client: Client): assert hash(client.key) != hash("from the" + " factory")
def look_up(table: dict[str, int]): return table["k"]
def legacy(n: int): return 1 / n
"""


def test_the_project_can_configure_it(explore, write_target):
    write_target(
        """
        [tool.gexplore]
        exclude = ["leg*"]
        expected-exceptions = ["KeyError"]
        factories = { "target.Client" = "target:_client" }
        """,
        "pyproject.toml",
    )
    assert calls(explore(SHOP)) == ["pay(client=_client())"]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("exlude = []", "no key `exlude`"),
        ("include = 'pay'", "list of strings"),
        ("include = ['nothing']", "no entry point"),
        ("expected-exceptions = ['target.Nope']", "target.Nope"),
        ("include = [", "line 2|end of document"),
    ],
)
def test_a_bad_configuration_is_refused(explore, write_target, table, cause):
    write_target(f"[tool.gexplore]\n{table}", "pyproject.toml")
    with pytest.raises(gexplore.GexploreError, match=cause):
        explore(SHOP)


def test_asynchronous_context_managers_and_iterables_are_entered(explore):
    report = explore("""
        import contextlib
        @contextlib.asynccontextmanager
        async def share(parts: int):
            yield 100 // (parts - 31)
        class Lease:
            def __init__(self, days: int): self.days = days
            async def __aenter__(self): return self
            async def __aexit__(self, *error): 1 // (self.days - 47)
            async def __aiter__(self): yield 1 // (self.days - 59)
    """)
    assert sorted(f.traceback[-1].function for f in report.findings) == [
        "__aexit__",
        "__aiter__",
        "share",
    ]


def test_a_name_means_what_a_type_checker_is_told(explore):
    report = explore("""
        from __future__ import annotations
        from typing import TYPE_CHECKING
        if TYPE_CHECKING:
            Word = str
        else:
            class Word: pass
        def shout(word: Word):
            if word.upper() == "HEY": return 1
    """)
    assert (report.covered, report.findings) == (2, [])
