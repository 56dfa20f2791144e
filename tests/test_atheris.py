"""Atheris's harnesses, corpora and dictionaries work as they are."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gexplore
from gexplore.inputs.dictionary import format_dictionary, parse_dictionary
from gexplore.worker.python.provider import ALL_REMAINING, FuzzedDataProvider

COUNTS = st.integers(0, 20)
SIZES = COUNTS | st.just(ALL_REMAINING)
INTEGERS = st.integers(-300, 300) | st.integers(-(2**70), 2**70)
INT_RANGES = st.tuples(INTEGERS, INTEGERS).map(sorted)
FLOAT_RANGES = st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 2).map(sorted)
ARGUMENTS = {
    "ConsumeBytes ConsumeUnicode ConsumeUnicodeNoSurrogates ConsumeString": st.tuples(SIZES),
    "ConsumeInt ConsumeUInt ConsumeFloatList ConsumeRegularFloatList": st.tuples(COUNTS),
    "ConsumeProbabilityList": st.tuples(COUNTS),
    "ConsumeBool ConsumeFloat ConsumeRegularFloat ConsumeProbability": st.just(()),
    "remaining_bytes buffer": st.just(()),
    "ConsumeIntInRange": INT_RANGES,
    "ConsumeFloatInRange": FLOAT_RANGES,
    "ConsumeIntList": st.tuples(COUNTS, COUNTS),
    "ConsumeIntListInRange": st.builds(lambda n, ends: (n, *ends), COUNTS, INT_RANGES),
    "ConsumeFloatListInRange": st.builds(lambda n, ends: (n, *ends), COUNTS, FLOAT_RANGES),
    "PickValueInList": st.integers(1, 300).map(lambda size: (list(range(size)),)),
}
CALLS = st.one_of(
    st.tuples(st.just(name), arguments)
    for names, arguments in ARGUMENTS.items()
    for name in names.split()
)


@settings(max_examples=1500)
@given(st.binary(max_size=12) | st.binary(min_size=40, max_size=120), st.lists(CALLS, max_size=8))
def test_the_provider_agrees_with_the_real_one(data, calls):
    real = pytest.importorskip("atheris").FuzzedDataProvider(data)
    ours = FuzzedDataProvider(data)
    for name, arguments in calls:
        assert repr(getattr(ours, name)(*arguments)) == repr(getattr(real, name)(*arguments))
        assert ours.remaining_bytes() == real.remaining_bytes()


def test_the_provider_has_every_method_of_the_real_one():
    real = pytest.importorskip("atheris").FuzzedDataProvider
    assert {name for name in dir(real) if name[0] != "_"} <= set(dir(FuzzedDataProvider))


def harness(body, imports="pass", setup=""):
    return f"""
import sys
import atheris
with atheris.instrument_imports():
    {imports}

@atheris.instrument_func
def TestOneInput(data):
    {body}

if __name__ == "__main__":
    atheris.enabled_hooks.add("RegEx")
    atheris.Setup(sys.argv, TestOneInput, enable_python_coverage=True, {setup})
    atheris.Fuzz()
    raise SystemExit("Fuzz() never returns")
"""


def test_the_providers_values_place_the_edits(explore):
    body = """fdp = atheris.FuzzedDataProvider(data)
    if fdp.ConsumeIntInRange(1000, 10**6) == 7919 * 31 and fdp.ConsumeInt(4) == -7919 * 7907:
        if fdp.ConsumeUnicodeNoSurrogates(20) == "open" + " sesame":
            raise ValueError("in")"""
    assert [f.message for f in explore(harness(body), runs=2000).findings] == ["in"]


def test_what_the_harness_imports_is_measured(explore):
    report = explore(harness("shlex.quote(data.decode('latin-1'))", "import shlex"))
    assert [(f.covered, f.total) for f in report.functions if f.name == "quote"] == [(4, 4)]


def test_a_custom_mutator_makes_the_inputs(explore):
    body = """try:
        text = zlib.decompress(data)
    except zlib.error:
        return
    assert len(text) < 3

def mutate(data, max_size, seed):
    try:
        text = zlib.decompress(data)
    except zlib.error:
        text = b""
    return zlib.compress(atheris.Mutate(text, max_size))"""
    report = explore(harness(body, "import zlib", "custom_mutator=mutate"))
    assert [finding.exception for finding in report.findings] == ["AssertionError"]


def test_a_custom_mutator_that_fails_is_named(explore):
    with pytest.raises(gexplore.TargetError, match="custom mutator failed: ZeroDivisionError"):
        explore(harness("pass", setup="custom_mutator=lambda *a: 1 / 0"))


@given(st.lists(st.binary(min_size=1)))
def test_a_dictionary_round_trips(tokens):
    assert parse_dictionary(format_dictionary(tokens)) == tokens


@pytest.mark.parametrize("line", ["bare", '"open', r'"bad \q"', r'"\x4"', '"a" trailing'])
def test_a_malformed_dictionary_is_refused_with_its_line(explore, workspace, line):
    (workspace / "d").write_text(f'"fine"\r\n\r\n{line}\r\n')
    with pytest.raises(gexplore.UsageError, match="d is malformed: line 3"):
        explore("def f(data: bytes): pass", dictionaries="d")


def test_a_written_dictionary_holds_the_tokens_that_found_branches(explore, workspace):
    explore("def f(data: bytes):\n    if data == b'ab' * 2: return 1", write_dictionary="d")
    assert b"abab" in parse_dictionary((workspace / "d").read_bytes())
