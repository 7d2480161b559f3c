import json

import pytest

from watchtui._core.conditions import UNKNOWN, Clause, Condition, Gauge, Scope

READING = {"phase": "up", "n": 3, "want": 5, "build-id": 1, "status": {"ready": 1}, "pods": [{"ok": 1}, {"ok": 0}]}


def evaluate(source):
    scope = Scope(json.dumps(READING), reachable=True, kind="file", facts={"age": 1.0})
    return Condition.parse(source, "file").evaluate(scope, {}, 0)


def test_every_clause_is_explained_even_after_the_deciding_one():
    assert evaluate('(gone or n>5) and phase == "x" and not (n and want) and pods > 1').clauses == (
        Clause("gone", None, (("gone", UNKNOWN),), skipped=False),
        Clause("n>5", False, (("n", 3),), skipped=False),
        Clause('phase == "x"', False, (("phase", "up"),), skipped=False),
        Clause("not (n and want)", False, (("n", 3), ("want", 5)), skipped=True),
        Clause("pods > 1", None, (("pods", READING["pods"]),), skipped=True),
    )


def test_a_generator_is_explained_by_a_count_and_the_item_that_decided():
    assert evaluate("all(p.ok for p in pods)").clauses[0].values == (("pods", "true for 1 of 2"), ("pods[1].ok", 0))


@pytest.mark.parametrize(
    ("source", "state"),
    [
        ('phase == "x" or gone', {"phase": "up", "gone": UNKNOWN}),
        ('phase == "x" and n == 1', {"phase": "up"}),
        ("n > want or n == 0 or default(want, 0) == 0 or len(pods) < 1", {}),
        ('version(n) > version("9")', {}),
        ("1 < n == want", {"n": 3, "want": 5}),
        ("len(pods) == 3", {"len(pods)": 2}),
        ('"zz" in text', {"text": json.dumps(READING)}),
        ("all(p.ok for p in pods)", {"p.ok": [1, 0]}),
        ("all(p.ok > 0 for p in pods)", {}),
        ("unchanged(phase) == 5", {"phase": "up"}),
    ],
)
def test_the_state_is_what_was_read_and_not_only_ordered_or_compared_with_zero(source, state):
    assert dict(evaluate(source).state) == state


@pytest.mark.parametrize(
    ("source", "gauge"),
    [
        ("n >= want", Gauge("n", 3, 5, rising=True)),
        ('phase == "x" and want > 1 and 1 > len(pods)', Gauge("len(pods)", 2, 1, rising=False)),
        ("n > 1", None),
        ("n > 1e999", None),
        ("unchanged(n) > 5 or file.age > 5", None),
    ],
)
def test_the_gauge_is_the_first_number_short_of_its_goal(source, gauge):
    assert evaluate(source).gauge == gauge


@pytest.mark.parametrize(
    ("source", "warnings"),
    [
        ("phase and status.ready and not has(error) and default(status.failed, 0)", []),
        ("pahse", ["pahse is not in the reading; did you mean phase?"]),
        ("build_id", ['build_id is not in the reading; did you mean poll["build-id"]?']),
        ("has(status.redy)", ["status.redy is not in the reading; did you mean status.ready?"]),
        ("phase == SUCCESS", ['SUCCESS is not in the reading; if it is text, quote it: "SUCCESS"']),
        ("n or all(p.okk for p in pods)", ["p.okk is not in the reading; did you mean p.ok?"]),
    ],
)
def test_a_missing_name_gets_a_warning_with_a_hint(source, warnings):
    assert Condition.parse(source).warnings(Scope(json.dumps(READING), reachable=True)) == warnings


def test_a_field_of_plain_text_gets_a_warning_but_one_of_an_unreadable_poll_does_not():
    assert "not JSON" in Condition.parse("done").warnings(Scope("<html>", reachable=True))[0]
    assert Condition.parse("done").warnings(Scope(None, reachable=False)) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"done": true,\n}', "it breaks at line 2, column 1"),
        ("[{'done': True}]", "it breaks at line 1, column 3"),
        ('{"a":' * 100_000, "it nests more than"),
    ],
    ids=["trailing comma", "single quotes", "too deep"],
)
def test_the_warning_says_where_nearly_json_breaks(text, cause):
    (warning,) = Condition.parse("done").warnings(Scope(text, reachable=True))
    assert cause in warning
