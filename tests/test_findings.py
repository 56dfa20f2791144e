"""Every way that a call can go wrong is survived, told apart, deduplicated and shrunk."""

from pathlib import Path

import pytest

import gexplore


def test_an_exception_is_shrunk_and_shown_with_the_users_frames(explore):
    report = explore("""
        def _mean(values):
            return sum(values) / (len(values) - 2)
        def summarise(values: list[int], label: str = "x"):
            return _mean(values)
    """)
    (finding,) = report.findings
    assert (finding.kind, finding.exception) == ("exception", "ZeroDivisionError")
    assert (finding.call, finding.location) == ("summarise(values=[0, 0])", "target.py:2")
    assert [frame.function for frame in finding.traceback] == ["summarise", "_mean"]
    assert finding.status == "confirmed"
    assert Path(finding.input).is_file()


@pytest.mark.parametrize(
    ("statement", "kind", "exception"),
    [
        ("os._exit(1)", "crash", "exit"),
        ("ctypes.string_at(0)", "crash", "SIGSEGV"),
        ("os.abort()", "crash", "SIGABRT"),
        ("while True: pass", "hang", ""),
        ("sum(itertools.repeat(1))", "hang", ""),
        ("_stubborn()", "hang", ""),
        ("time.sleep(1000)", "hang", ""),
        ("bytearray(1 << 34)", "memory", "MemoryError"),
        ("[bytearray(1 << 20) for _ in itertools.count()]", "memory", "MemoryError"),
        ("f(n)", "exception", "RecursionError"),
        ("assert n < 0", "exception", "AssertionError"),
    ],
)
def test_a_failure_is_classified_and_fuzzing_goes_on(explore, statement, kind, exception):
    report = explore(
        f"""
        import ctypes, itertools, os, time
        def _stubborn():
            while True:
                try:
                    while True: pass
                except: pass
        def f(n: int):
            if n == 4321:
                {statement}
            if n == -77:
                return 1
        """,
        runs=150,
        timeout=0.3,
        memory_mb=100,
    )
    assert [(f.kind, f.exception, f.call) for f in report.findings] == [
        (kind, exception, "f(n=4321)")
    ]
    assert report.executions == 150
    assert next(f for f in report.functions if f.name == "f").covered >= 3


@pytest.mark.parametrize(
    "statement",
    [
        "raise ValueError(text)",
        "sys.exit(3)",
        "int(text)",
        "raise type('Mine', (AssertionError,), {})",
        "json.loads(text)",
        "open(text + 'x')",
    ],
)
def test_rejecting_bad_input_is_behaviour(explore, statement):
    source = f"import json, sys\ndef f(text: str):\n    if '\\0' not in text: {statement}"
    assert explore(source).findings == []


def test_a_guessed_type_that_does_not_fit_is_no_finding(explore):
    assert explore("def f(text):\n    return text.upper() + text[:1]").findings == []


@pytest.mark.parametrize("error", ["ValueError", "SystemExit", "PermissionError"])
def test_anything_that_escapes_a_harness_is_a_finding(explore, error):
    report = explore(f"def f(data):\n    if data[:2] == b'go': raise {error}", "f", harness=True)
    assert [(f.exception, f.call) for f in report.findings] == [(error, "f(b'go')")]


def test_a_number_that_is_used_as_a_descriptor_does_not_break_the_worker(explore):
    source = "def f(n: int):\n    if 2 < n < 64:\n        with open(n, 'w') as f: f.write('x' * 99)"
    report = explore(source, runs=3000)
    assert (report.findings, report.covered) == ([], 2)


def test_a_harness_is_given_only_the_types_that_it_declares(explore):
    source = "def f(text: str, n: int):\n    assert isinstance(text, str)"
    assert explore(source, "f", harness=True).findings == []


@pytest.mark.parametrize("budget", [{"runs": 6}, {"runs": None, "time": 0.6}])
def test_a_slow_call_is_not_a_hang(explore, budget):
    assert explore("import time\ndef f(n: int): time.sleep(0.3)", **budget).findings == []


def test_two_causes_are_two_findings_and_one_cause_is_one(explore):
    report = explore("""
        def f(items: list[int], at: int):
            if at > 5:
                return items[at]
            return 10 // at
    """)
    assert sorted(f.exception for f in report.findings) == ["IndexError", "ZeroDivisionError"]


def test_a_failure_that_needs_earlier_calls_is_marked_flaky(explore):
    report = explore("""
        calls = []
        def f(n: int):
            calls.append(n)
            assert len(calls) != 100
    """)
    assert [finding.status for finding in report.findings] == ["flaky"]


def test_the_call_shown_is_the_input_before_the_target_changed_it(explore):
    report = explore("""
        def f(items: list[int]):
            if items == [7]:
                items.clear()
                return items[0]
    """)
    assert report.findings[0].call == "f(items=[7])"


def test_a_stored_finding_replays_until_it_is_fixed(explore, write_target):
    explore("def f(n: int): return 1 // (n - 9)")
    assert [f.call for f in gexplore.replay("target.py").findings] == ["f(n=9)"]
    write_target("def f(n: int): return n - 9")
    assert gexplore.replay("target.py").findings == []


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("def f(colour):\n    red, green, blue = [float(part) for part in colour]", "a guess"),
        ("def f(shape):\n    if shape.get('type') == 'Point': return shape['at']", "a guess"),
        ("class _Mark: pass\ndef f(key: str | _Mark): return key.split()", "private class"),
        ("def f(*words: str): return words[0]", "starred"),
        ("def f(word): return word[0].upper() + word.lower()", "a guess"),
        ("__all__ = ['f']\ndef f(): return first([1])\ndef first(a: list[int]): a[0]", "helper"),
    ],
)
def test_a_call_that_its_author_may_not_support_is_listed_apart(explore, source, reason):
    for report in (explore(source), gexplore.replay("target.py")):
        assert report.findings == []
        assert [reason in failure.doubt for failure in report.doubtful] == [True]


@pytest.mark.parametrize(
    "source",
    [
        "def f(items: list[int]): return items[0]",
        "def f(line): return line.split(',')[2]",
        "def f(items, mode):\n    if mode == 'third': return items[2] + len(items)",
        "def f(items): return sum(items) / len(items)",
        "def f(n: int):\n    assert n != 4242",
        "def f(a, b):\n    assert a + b >= a + 0",
        "__all__ = ['f']\ndef first(a: list[int]): a[0]\ndef f(a: list[int]): return first(a[1:])",
    ],
)
def test_an_accident_is_not_put_in_doubt(explore, source):
    report = explore(source)
    assert (len(report.findings), report.doubtful) == (1, [])


def test_a_packages_inner_workings_are_helpers(write_target):
    write_target("from shop.till import Till", "shop/__init__.py")
    write_target(
        """
        def head(prices: list[int]): return prices[0]
        class Till:
            def total(self): return head([1]) + self.last([2])
            def last(self, prices: list[int]): return prices[-1]
            def cheapest(self, prices: list[int]): return sorted(prices)[0]
        """,
        "shop/till.py",
    )
    report = gexplore.fuzz("shop", runs=300, seed=0, policy="heuristic")
    assert [f.traceback[-1].function for f in report.findings] == ["cheapest"]
    assert sorted(f.traceback[-1].function for f in report.doubtful) == ["head", "last"]


def test_an_attribute_that_is_set_later_is_doubtful_and_a_misspelt_one_is_a_finding(explore):
    report = explore("""
        class Page:
            def open(self) -> None: self.lines = []
            def count(self) -> int: return len(self.lines)
            def size(self) -> int: return len(self.linse)
    """)
    assert [finding.call for finding in report.findings] == ["Page().size()"]
    assert [finding.call for finding in report.doubtful] == ["Page().count()"]


@pytest.mark.parametrize(
    "base", ["class Shape(abc.ABC): pass", 'class Shape: "A mixin for sizes."']
)
def test_a_class_that_counts_on_its_subclasses_is_not_blamed_for_their_attributes(explore, base):
    report = explore(f"""
        import abc
        {base}
        class Square(Shape):
            sides = 4
        def share(shape: Shape, taken: int):
            return 360 // (shape.sides - taken)
    """)
    assert [finding.exception for finding in report.findings] == ["ZeroDivisionError"]
