import json
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from watchtui._core.conditions import Condition, Scope


def holds(symbol, a, b):
    scope = Scope(json.dumps({"a": a, "b": b}), reachable=True)
    return Condition.parse(f"version(a) {symbol} version(b)").holds(scope, {}, 0)


@pytest.mark.parametrize(
    "ascending",
    [
        "0.9 1 1.0.1 1.9 1.10 v2 10",
        "1.9 2.0-alpha 2.0.0-Beta.2 2.0-beta.10 2.0RC1 2.0.0-rc2 2.0 2.0a 2.0p1 2.0.1",
        "3.0.dev1 3-pre 3.0-SNAPSHOT 3 3.0-1",
        "15.2(7)E 15.2(7)E4 15.2(7)E10 15.2(8)E",
        f"1.{'9' * 5000} 1.1{'0' * 5000}",
    ],
    ids=lambda text: text[:12],
)
def test_versions_are_ordered_run_by_run(ascending):
    for older, newer in combinations(ascending.split(), 2):
        assert holds("<", older, newer), (older, newer)


@pytest.mark.parametrize(("a", "b"), [("v1.2.0", "1.2"), ("V1.0.0", 1), ("1.02", "1.2"), ("1.0-RC1", "1rc1")])
def test_a_leading_v_and_trailing_zeros_make_no_difference(a, b):
    assert holds("==", a, b) is True


VERSIONS = st.lists(st.sampled_from(["0", "1", "10", ".", ".0", "-", "rc", "E", "v"]), max_size=5).map(
    lambda parts: "1" + "".join(parts)
)


@settings(derandomize=True, deadline=None, database=None)
@given(VERSIONS, VERSIONS, VERSIONS)
def test_the_order_is_total(a, b, c):
    assert [holds(symbol, a, b) for symbol in ("<", "==", ">")].count(True) == 1
    assert holds("<", a, b) is holds(">", b, a)
    if holds("<=", a, b) and holds("<=", b, c):
        assert holds("<=", a, c)
