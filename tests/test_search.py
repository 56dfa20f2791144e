"""Guards that blind mutation does not pass, and the inputs that annotations ask for."""

import pytest

import gexplore

PRELUDE = """\
import enum, re, struct
TABLE = {name[::-1]: number for number, name in enumerate(["yraunaj", "hcram", "enuj"])}
class Handler:
    def do_launch(self): return 7
    def do_stop(self): return 1
"""


def is_passed(explore, parameters, guard, **options):
    source = f"""{PRELUDE}
def f({parameters}):
    try:
        if {guard}:
            raise AssertionError
    except (ValueError, LookupError, struct.error):
        pass
"""
    report = explore(source, "f", **{"runs": 2000, **options})
    return "AssertionError" in [finding.exception for finding in report.findings]


@pytest.mark.parametrize(
    ("parameters", "guard"),
    [
        ("s: str", "s == 'ab' * 3 + 'z'"),
        ("s: str", "s.strip().upper() == 'x-fOrWaRd'.upper()"),
        ("s: str", "s.startswith('<?' + 'x') and s.endswith('?' * 2) and 'ver'[::-1] in s"),
        ("s: str", "s.split(':')[2] == str(6 * 7919)"),
        ("s: str", "int(s) == 7919 * 7907"),
        ("s: str", "int(s, 16) == 7919 * 7907"),
        ("s: str", "TABLE[s] == 2"),
        ("s: str", "TABLE.get(s.lower()) == 1"),
        ("s: str", "getattr(Handler(), 'do_' + s, int)() == 7"),
        ("s: str", r"re.fullmatch(r'[A-Z]{3}-\d{4}/(on|off)', s)"),
        ("s: str", r"(m := re.match(r'v(\d+)(-rc\d\d)?$', s)) and m[2]"),
        ("s: str", r"(m := re.fullmatch(r'#(\d{6})', s)) and int(m[1]) == 6 * 7"),
        ("s: str", "len(s) == 37 * 9"),
        ("b: bytes", "struct.unpack('>HI', b) == (0xCAFE - 1, 7919 * 7907)"),
        ("b: bytes", "int.from_bytes(b[4:8], 'little') == 7919 * 7907"),
        ("b: bytes", "b[:2] == b'MZ' and b[2] == len(b) - 3 > 40 and b[-2:] == b'ND'"),
        ("n: int", "n * 3 + 7 == 1_000_003"),
        ("n: int", "n % 1009 == 77 and n > 10**6"),
        ("a: int, b: int", "a + b == 100_000 and a - b == 424"),
        ("x: float", "1234.5 < x * 2 < 1234.75"),
        ("d: dict[str, int]", "d['re' + 'tries'] == 7919"),
        ("items: list[int]", "len(items) == 7 and items[5] == 7919 * 3"),
        ("pair: tuple[int, str], n: int | None = None", "pair[1] == 'a' * 5 and n == 7919 * 2"),
        ("*rest: int, flag: bool, **more: str", "flag and 7919 * 2 in rest and 'kk' in more"),
    ],
)
def test_the_guard_is_passed(explore, parameters, guard):
    assert is_passed(explore, parameters, guard)


def test_a_guard_that_nothing_reveals_is_not_passed(explore):
    assert not is_passed(explore, "s: str", "hash(s) == 12345")


def test_match_statements_are_traced(explore):
    report = explore("""
        def f(words: list[str]):
            match words:
                case ["go", "north", _]: return 1
                case ["drop", "all"]: return 2
    """)
    assert report.covered == report.total == 3


def test_a_loop_count_is_progress(explore):
    report = explore(
        """
        def f(text: str):
            depth = 0
            for character in text:
                depth += character == "("
            assert [0] * depth != [0] * 12
        """,
        runs=20_000,
    )
    assert [finding.call for finding in report.findings] == [f"f(text='{'(' * 12}')"]


def test_looking_at_the_targets_objects_runs_none_of_their_code(explore):
    report = explore(
        """
        import os
        class Trap(dict):
            def _spring(self, *arguments): os._exit(9)
            __iter__ = __len__ = __repr__ = __eq__ = __getattr__ = keys = items = _spring
        class Name(str):
            __str__ = __len__ = __repr__ = Trap._spring
        TRAP, NAME = Trap(secret=1), Name("n")
        def f(key: str):
            if key in TRAP or NAME.startswith(key + "?"):
                return 1
    """,
        "f",
    )
    assert (report.findings, report.covered) == ([], 3)


def test_a_dictionary_supplies_what_tracing_cannot_see(explore, workspace):
    (workspace / "tokens").write_text('# a comment\nmagic="q7\\x00Zw\\"9"\n')
    guard = "__import__('zlib').crc32(b[-7:]) == 3283446991"
    assert not is_passed(explore, "b: bytes", guard)
    assert is_passed(explore, "b: bytes", guard, dictionaries="tokens", runs=5000)


@pytest.mark.parametrize("policy", ["heuristic", "learned", "random"])
def test_a_seed_repeats(write_target, workspace, policy):
    def run(out, seed):
        report = gexplore.fuzz("shlex::split", runs=400, seed=seed, policy=policy, out=out)
        stored = sorted(path.name for path in (workspace / out / "corpus").iterdir())
        return [(step.executions, step.covered) for step in report.steps], stored

    assert run("a", 1) == run("b", 1) != run("c", 2)


def test_a_second_run_goes_on_from_the_corpus(write_target):
    first = gexplore.fuzz("tomllib::loads", runs=1500, seed=0, policy="heuristic")
    again = gexplore.fuzz("tomllib::loads", steps=1, seed=1, policy="heuristic")
    assert again.covered >= first.covered > 50


def test_several_workers_share_one_budget(explore):
    report = explore("def f(s: str):\n    assert s != 'ab' * 4", jobs=3, runs=900)
    assert (report.executions, len(report.findings)) == (900, 1)


def test_max_length_bounds_every_input(explore):
    source = "def f(data: bytes):\n    assert len(data) <= 10"
    assert explore(source, max_length=10, runs=5000).findings == []
