import json

import pytest

from watchtui._core.conditions import Condition, Scope, restart

GONE = object()
GAP = object()


def results(source, values):
    """A poll a second, with the trail stored and loaded in between."""
    condition, trail, found = Condition.parse(source), {}, []
    for now, value in enumerate(values):
        if value is GAP:
            trail = restart(trail)
            continue
        scope = Scope(json.dumps({"step": now} | ({} if value is GONE else {"x": value})), reachable=True)
        trail = condition.remember(scope, trail, now)
        assert condition.remember(scope, trail, now) == trail
        found.append(condition.evaluate(scope, trail, now).result)
        trail = json.loads(json.dumps(trail))
    return found


@pytest.mark.parametrize(
    ("source", "values", "expected"),
    [
        ("changed(x)", [1, "1", 2, 1], [False, False, True, False]),
        ("changed(x)", [GONE, 1, GONE, GAP, 2], [None, False, None, True]),
        ("changed(x)", [None, None, 1], [False, False, True]),
        ("changed(x)", [1, None], [False, None]),
        ("changed([x, 1])", [1, GONE, 2], [False, None, True]),
        ("changed(version(x))", ["1.2", "v1.2.0", "1.3"], [False, False, True]),
        ("step == 1 and changed(x)", [1, 2], [False, True]),
        ("unchanged(x) >= 2", [1, 1, 1, 2], [False, False, True, False]),
        ("unchanged(x) >= 1", [1, GONE, 1, 1], [False, None, False, True]),
        ("unchanged(x) >= 1", [1, GAP, 1, 1], [False, False, True]),
        ("unchanged(any(i > 1 for i in x)) > 0", [[1], [2], [3]], [False, False, True]),
    ],
)
def test_changed_and_unchanged_follow_the_polls(source, values, expected):
    assert results(source, values) == expected


def test_the_trail_holds_neither_values_nor_names():
    trail = Condition.parse("changed(token)").remember(Scope('{"token": "hunter22"}', reachable=True), {}, 0)
    assert len(trail) == 1
    assert "hunter22" not in repr(trail) and "token" not in repr(trail)
