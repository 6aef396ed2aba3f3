"""The two small languages of the table: conformance and constraints."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu.matter.model.conformance import (
    FORBIDDEN,
    MANDATORY,
    OPTIONAL,
    Conformance,
    unmet_choices,
)
from hubemu.matter.model.constraints import Constraint
from hubemu.matter.model.expressions import NO_CONTEXT, Context, FieldContext

FLAGS = Context({"AA": True, "BB": False, "CC": True})
VALUES = {"Rev": 3, "Low": 10, "High": 20, "Nothing": None, "Pair": {"Top": 5}, "Set": ["en", "de"]}
CONTEXT = FieldContext([*VALUES, "Absent"], VALUES, FLAGS)


@pytest.mark.parametrize(
    ("rule", "need"),
    [
        ("M", MANDATORY),
        ("O", OPTIONAL),
        ("desc", OPTIONAL),
        ("P", OPTIONAL),
        ("D", FORBIDDEN),
        ("X", FORBIDDEN),
        ("M, D", MANDATORY),
        ("P, AA", MANDATORY),
        ("P, BB", FORBIDDEN),
        ("[AA]", OPTIONAL),
        ("[BB]", FORBIDDEN),
        ("BB, [CC]", OPTIONAL),
        ("[AA], M", OPTIONAL),
        ("AA | BB & !CC", MANDATORY),
        ("(AA | BB) & !CC", FORBIDDEN),
        ("[!(BB | AA)]", FORBIDDEN),
        ("BB, O.a+", OPTIONAL),
        ("Rev >= v3", MANDATORY),
        ("Rev >= v4, O", OPTIONAL),
        ("Low", MANDATORY),
        ("Absent", FORBIDDEN),
        ("Low >= 10 & Low <= 12", MANDATORY),
        ("Low != 10", FORBIDDEN),
        ("Nothing == null", MANDATORY),
        ("Nothing > 0", OPTIONAL),
        ("Unheard.Of, D", OPTIONAL),
        ("Unheard & BB", FORBIDDEN),
        ("Unheard | AA", MANDATORY),
    ],
)
def test_conformance(rule, need):
    assert Conformance(rule).need(CONTEXT) == need


@pytest.mark.parametrize(
    ("rule", "legal_counts"),
    [
        ("O.a", {1}),
        ("O.a+", {1, 2, 3}),
        ("O.a2+", {2, 3}),
        ("[AA].a-", {0, 1}),
        ("[BB].a", {0, 1, 2, 3}),
    ],
)
def test_a_choice_counts_its_members_if_its_clause_applies(rule, legal_counts):
    def is_met(count):
        members = [(name, Conformance(rule), at < count) for at, name in enumerate("xyz")]
        return not list(unmet_choices(members, CONTEXT))

    assert set(filter(is_met, range(4))) == legal_counts


@pytest.mark.parametrize(
    ("rule", "good", "bad"),
    [
        ("1 to 254", [1, 254], [0, 255]),
        ("0, Low to High", [0, 10, 20], [1, 9, 21]),
        ("Low + 1 to High - 1", [11, 19], [10, 20]),
        ("-1 * (High - Low) to High / 2", [-10, 10], [-11, 11]),
        ("-2^62 to (2^62) - 1", [-(2**62), 2**62 - 1], [-(2**62) - 1, 2**62]),
        ("min maxOf(Low, 15)", [15], [14]),
        ("max minOf(Low, 15)", [10], [11]),
        ("max Pair.Top", [5], [6]),
        ("Nothing + 1 to 7", [-99, 7], [8]),
        ("3 to Absent", [3, 10**9], [2]),
        ("4, 16", [bytes(4), bytes(16)], [b"", bytes(5)]),
        ("max 2", ["é", [1, 2]], ["éa", [1, 2, 3]]),
        ("max 8{3}", ["ééé"], ["abcd", "€€€"]),
        ("in Set", ["de"], ["fr", ""]),
    ],
)
def test_constraint(rule, good, bad):
    assert [each for each in good + bad if Constraint(rule).allows(each, CONTEXT)] == good


conditions = st.recursive(
    st.sampled_from(["AA", "BB", "CC"]),
    lambda inner: st.one_of(
        inner.map("!({})".format),
        st.builds("{} {} {}".format, inner, st.sampled_from("&|"), inner),
        st.builds("({} | {})".format, inner, inner),
    ),
    max_leaves=8,
)


@given(conditions)
def test_conditions_bind_as_pythons_do(rule):
    python = rule.replace("!", " not ").replace("&", "and").replace("|", "or")
    expected = eval(python.strip(), {"AA": True, "BB": False, "CC": True})
    assert Conformance(rule).need(FLAGS) == (MANDATORY if expected else FORBIDDEN)
    assert Conformance(rule).need(NO_CONTEXT) == OPTIONAL


@pytest.mark.parametrize("rule", ["AA &", "(AA", "AA BB", "AA ^ BB"])
def test_a_rule_that_cannot_be_read_is_not_guessed_at(rule):
    with pytest.raises(ValueError, match="rule"):
        Conformance(rule)
