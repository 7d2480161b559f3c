import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from watchtui._core.conditions import Condition, Scope, path_source, quote
from watchtui._core.errors import Ambiguous, Refusal
from watchtui._core.text.values import dump_json

pytestmark = pytest.mark.filterwarnings("error::SyntaxWarning", "error::DeprecationWarning:ast")
seeded = settings(
    derandomize=True, deadline=None, database=None, max_examples=200, suppress_health_check=list(HealthCheck)
)

TOKENS = """a b é . , ( ) [ ] { } == < in not and or for if is lambda : * - 0 1.5 1e 1j ... " ' "x" r f \\ # null
len( all( matches( has( changed( version( default( poll text http"""
SCALARS = [None, True, False, 0, 1, 2.5, float("nan"), "", "1", "x", "true", "v1.2"]
PATHS = ["a", "b", "m.a", "m.b"]
LITERALS = ["0", "1", '"x"', "null", "true", '[1, "x"]', "[null]"]
SYMBOLS = ["==", "!=", "<", ">=", "in", "not in"]


def condition(random, paths, functions, depth=3):
    def operand():
        return random.choice(["{}", "{}", "[{}, 1]", *functions]).format(random.choice(paths))

    def inner(names=paths):
        return condition(random, names, functions, depth - 1)

    match random.randrange(6 if depth else 2):
        case 0:
            return random.choice(["{}", 'matches({}, "1")']).format(random.choice(paths))
        case 1:
            return f"{operand()} {random.choice(SYMBOLS)} {random.choice([operand(), *LITERALS])}"
        case 2:
            return f"not ({inner()})"
        case 3:
            return f"({inner()}) {random.choice(['and', 'or'])} ({inner()})"
    names = [*paths, "p.a", "p.b", "p.a", "p.b"]
    only = random.choice(["", f" if {inner(names)}"])
    return f"{random.choice(['all', 'any'])}({inner(names)} for p in items{only})"


def reading(random, values):
    def record():
        return {key: random.choice(values) for key in "ab"}

    return record() | {"m": record(), "items": [record() for _ in range(random.randrange(4))]}


def scope(value):
    return Scope(json.dumps(value), reachable=True)


@seeded
@given(st.text() | st.lists(st.sampled_from([*TOKENS.split(), " ", " ", "\n"]), max_size=12).map("".join))
def test_any_text_is_a_condition_or_a_refusal_with_a_column(source):
    try:
        assert Condition.parse(source, "http", ["status"]).source == source
    except Refusal as refusal:
        assert str(refusal).startswith("column ")


@seeded
@given(st.randoms(use_true_random=True))
def test_any_evaluation_gives_one_result_by_either_path_or_is_ambiguous(random):
    functions = ["len({})", "lower({})", "version({})", "has({})", "default({}, 0)", "changed({})", "unchanged({})"]
    for _ in range(10):
        polled = scope(reading(random, [*SCALARS, [], [1, None], {"a": [2]}]))
        with suppress(Refusal, Ambiguous):
            parsed = Condition.parse(condition(random, [*PATHS, "a[0]", "b.a", "m", "text"], functions))
            parsed.warnings(polled)
            trail = parsed.remember(polled, {}, 0)
            evaluation = parsed.evaluate(polled, trail, 0)
            assert evaluation.result is parsed.holds(polled, trail, 0)
            json.loads(dump_json([evaluation.state, [clause.values for clause in evaluation.clauses]]))


@seeded
@given(st.randoms(use_true_random=True))
def test_losing_a_field_never_makes_a_condition_true(random):
    """Left out are the tests that are about which fields there are: has, default, and a mapping taken as a whole."""
    for _ in range(10):
        whole = reading(random, SCALARS)
        with suppress(Refusal, Ambiguous):
            parsed = Condition.parse(condition(random, PATHS, ["len({})", "lower({})", "version({})"]))
            before = parsed.holds(scope(whole), {}, 0)
            for record in (whole, whole["m"], *whole["items"]):
                for key in list(record):
                    value = record.pop(key)
                    assert parsed.holds(scope(whole), {}, 0) in (before, None), (parsed.source, whole)
                    record[key] = value


@seeded
@given(st.text() | st.text("\\\"'\n# a"))
def test_quoted_text_and_paths_read_back_exactly(text):
    try:
        source = f"{path_source(['key' + text])} == {quote(text)}"
    except Refusal:
        assert "\\" in text
    else:
        assert Condition.parse(source).holds(scope({"key" + text: text}), {}, 0) is True
