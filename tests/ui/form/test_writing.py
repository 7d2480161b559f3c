"""The text that picking and completing write."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from watchtui._core.conditions import Condition, Scope
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.values import parse_json
from watchtui._ui.form.completing import complete_name
from watchtui._ui.form.preview.clauses import pick_field, pick_line, write

REPLY = {"state": 1, "status": {"ready": 1, "a-b": 2}, "pods": [{"phase": 1, "spec": {"node": 1}}], "text": 1}


@pytest.mark.parametrize(
    ("value", "clause"),
    [
        ("true", "x == false"),
        ("null", "has(x)"),
        ("[]", "len(x) > 0"),
        ("-2", "x >= -2"),
        ("7.10", 'x == "7.10"'),
        ('"say \\"hi\\""', 'x == "say \\"hi\\""'),
        ('"C:\\\\"', "has(x)"),
        ('"two\\nlines"', "has(x)"),
    ],
)
def test_a_clause_suits_the_value(value, clause):
    assert write("", pick_field("x", parse_json(value), Mask()))[0] == clause


@given(st.text(max_size=20) | st.integers() | st.floats(allow_nan=False, allow_infinity=False))
def test_a_clause_about_text_or_a_number_holds_of_its_reading(value):
    scope = Scope(json.dumps({"x": value}), reachable=True)
    clause, _, _ = write("", pick_field("x", scope.poll["x"], Mask()))
    assert Condition.parse(clause).holds(scope, {}, 0) is True


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a", "a and x >= 1"),
        ("a or b ", "(a or b) and x >= 1"),
        ("a or", "a or x >= 1"),
        ("a and (", "a and (x >= 1"),
        ("a >=", "a >= x"),
        ("changed(", "changed(x"),
    ],
)
def test_a_pick_continues_what_was_typed(before, after):
    assert write(before, pick_field("x", 1, Mask()))[0] == after


def test_a_line_is_searched_for_up_to_its_first_secret():
    assert write("", pick_line('"in" as *** now'))[0] == r'"\"in\" as" in text'


@pytest.mark.parametrize(
    ("typed", "names"),
    [
        ("sta", ["state", "status"]),
        ("x and status.", ["ready"]),
        ("pods[-1].spec.n", ["node"]),
        ("poll.te", ["text"]),
        ("te", ["text"]),
        ("http.st", ["status"]),
        ("ch", ["changed("]),
        ("any(1 for p in pods if p.ph", ["phase"]),
        ("all(p.", ["phase", "spec"]),
        ('x == "sta', []),
        ("state", []),
        ("x an", ["and", "any("]),
        ("x == ", []),
        ("pods[9].", []),
    ],
)
def test_the_last_word_completes(typed, names):
    scope = Scope(json.dumps(REPLY), reachable=True, kind="http")
    assert list(complete_name(typed, scope, Mask())[0]) == names
