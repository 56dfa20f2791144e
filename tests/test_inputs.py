"""Properties of the one input representation."""

import re
from itertools import islice
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gexplore.engine.recent import RecentInputs
from gexplore.inputs import regex, shapes, storage
from gexplore.inputs.entry import Entry
from gexplore.inputs.expressions import build, render
from gexplore.inputs.mutation import Mutator
from gexplore.inputs.operands import Fact, place
from gexplore.inputs.shrink import shrink
from gexplore.inputs.values import size

LITERALS = [shapes.BOOL, shapes.choice("c11", "c23"), shapes.choice(b"\x02", 7)]
HASHABLE = st.sampled_from([shapes.INT, shapes.FLOAT, shapes.STR, shapes.BYTES, *LITERALS])
SHAPES = st.recursive(
    HASHABLE | st.builds(shapes.sequence, st.sampled_from(["set", "frozenset"]), HASHABLE),
    lambda inner: (
        st.builds(shapes.sequence, st.sampled_from(["list", "tuple"]), inner)
        | st.builds(shapes.union, st.just(shapes.NONE), inner, inner)
        | st.builds(shapes.record, st.just("tuple"), inner, inner)
        | st.builds(shapes.mapping, HASHABLE, inner)
    ),
    max_leaves=6,
)


@st.composite
def lineages(draw):
    """An entry point, and inputs for it that are each a mutant of the one before."""
    fields = draw(st.lists(SHAPES, min_size=1, max_size=3))
    entry = Entry(shapes.record("m:f", *fields), tuple("abc"[: len(fields)]), "")
    rng = Random(draw(st.integers(0, 1000)))
    mutator = Mutator(rng, 64)
    mutator.learn(["\ud83d\ude00", b"\xff", 10**30, float("nan")])
    inputs = [entry.shape.distinctive(rng)]
    for _ in range(25):
        inputs += islice(mutator.mutants(entry.shape, inputs[-1]), 1)
    return entry, inputs


@given(lineages())
def test_mutants_keep_their_shape(lineage):
    entry, inputs = lineage
    assert all(map(entry.shape.holds, inputs))


@given(lineages(), st.sampled_from(["equal", "prefix", "contains", "length", "member"]))
def test_suggested_edits_keep_the_shape(lineage, relation):
    entry, inputs = lineage
    places = list(shapes.slots(entry.shape, inputs[-1]))
    for have in (0, 1, 2, 3, 7, 1.5, "c", "c23", b"\x02"):
        for want in (0, 5) if relation == "length" else (0, 5, 2.5, "x", b"y", None):
            fact = Fact(1, relation, have, (want,), 0, -1, 0, ())
            for edit, _ in place(fact, want, places, 64, Random(0)):
                assert entry.shape.holds(edit.apply(inputs[-1]))


@given(lineages())
def test_a_stored_input_comes_back_the_same(lineage):
    entry, inputs = lineage
    for input in inputs:
        content, suffix = storage.encode(entry, input)
        assert repr(storage.decode(f"x{suffix}", content, {entry.name: entry})) == repr([input])


@given(lineages())
def test_the_source_shown_builds_the_value_that_was_passed(lineage):
    for value in lineage[1][-1][1:]:
        source = render(value)
        assert "nan" in source or eval(source) == build(value)


@given(lineages())
def test_shrinking_keeps_the_shape_and_the_property(lineage):
    entry, inputs = lineage
    least = size(inputs[-1]) // 2
    small = shrink(inputs[-1], entry.shape, lambda input: size(input) >= least, 300)
    assert entry.shape.holds(small)
    assert size(small) >= least
    assert shrink(inputs[-1], entry.shape, lambda input: True, 3000) == entry.shape.simplest()


@pytest.mark.parametrize(
    "pattern",
    [r"(GET)|(PUT) (/\w+)?", r"(\d{4})-(0[1-9]|1[0-2])(T\d\d)?", rb"([^\0-\x7f])+(;q=[01])*"],
)
def test_samples_take_every_group_and_some_narrowly_miss(pattern):
    matches = [re.fullmatch(pattern, sample) for sample in regex.samples(pattern, 0)]
    for group in range(1, re.compile(pattern).groups + 1):
        assert any(match and match[group] for match in matches)
    assert None in matches


def test_recent_inputs_are_known_again_and_old_ones_are_forgotten():
    recent = RecentInputs()
    assert [recent.add(("f", value)) for value in (0, False, 0.0, 0)] == [True, True, True, False]
    recent.update(("f", number) for number in range(1, 70_000))
    assert all(("f", number) in recent for number in range(40_000, 70_000))
    assert ("f", 0) not in recent
