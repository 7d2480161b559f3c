"""`start_watch` objects, and what any object or manifest may lead to."""

import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from watchtui._connectors.manifest.parse import read_manifest
from watchtui._connectors.translate.start_watch import from_start_watch
from watchtui._core.conditions import Condition, Scope
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.errors import Refusal
from watchtui._core.text.templates import TOKEN

PRESET = {"until": "up", "fail_when": "broken", "max_polls": 2, "stable_for": 9, "every": 1, "message": "It is up"}


@pytest.fixture
def translate(bench):
    look = {"request": {"url": "http://127.0.0.1:1/{args.host}/{args.id}"}, "watch": PRESET}
    bench.install({"id": "lab", "tools": {"look": look}})
    return lambda **keys: bench.admit({"poll": "lab.look", "done_path": "ok", **keys}).watches[0].definition


def holds(reply, **keys):
    until = from_start_watch({"poll": "a.b", **keys}, AddContext())[0]["until"]
    scope = Scope(reply if isinstance(reply, str) else json.dumps(reply), reachable=True)
    return Condition.parse(until, None, (), True).holds(scope, {}, 0) is True


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, (60, 1800, 40)),
        ({"interval_sec": 0, "timeout_sec": 86400}, (30, 86400, None)),
        ({"interval_sec": 45.5, "max_polls": 3}, (45.5, 1800, 3)),
    ],
)
def test_the_pace_has_a_floor_and_forty_polls_are_only_a_last_resort(translate, keys, expected):
    definition = translate(**keys)
    assert (definition.every, definition.timeout, definition.max_polls) == expected


def test_with_no_done_condition_the_preset_decides_for_an_assistant_and_a_file_is_refused(translate, bench):
    [stage] = bench.admit({"poll": "lab.look"}, assistant=True).watches[0].definition.stages
    assert (stage.until.source, stage.stable_for) == ("up", 9)
    with pytest.raises(Refusal, match="give done_match or done_path"):
        translate(done_path=None)


def test_only_the_failure_is_taken_from_the_preset(translate):
    definition = translate(poll_args={"id": 4, "host": "lab1"})
    assert (definition.name, definition.max_errors, definition.max_cycles) == ("lab.look lab1", 10, None)
    assert (definition.stages[0].stable_for, definition.message) == (0, ())
    assert definition.preset_fail_when is not None


@pytest.mark.parametrize(
    ("reply", "equals", "expected"),
    [
        ('{"x": 6957}', "6957", True),
        ('{"x": "6957"}', 6957, True),
        ('{"x": 1.1}', "1.10", False),
        ('{"x": 1.10}', "1.10", True),
        ('{"x": 7}', "007", False),
        ('{"x": true}', True, True),
        ('{"x": true}', "TRUE", False),
        ('{"x": "ok"}', "OK", False),
        ('{"x": null}', "null", True),
        ("{}", "null", False),
        ("{}", "undefined", False),
        ('{"x": "a"}', '" or true or "', False),
    ],
)
def test_equals_compares_as_text(reply, equals, expected):
    assert holds(reply, done_match={"path": "x", "equals": equals}) is expected


def test_a_list_or_mapping_is_matched_as_its_json_and_blocks_nothing():
    assert holds({"x": ["a", "Done"]}, done_match={"path": "x", "contains": "done"})
    assert not holds({"x": []}, done_match={"path": "x", "equals": "done"})
    assert not holds({"x": [{"b": 1}]}, done_match={"path": "x.b", "equals": 1})
    assert not holds({"x": 1.0}, done_match={"path": "x", "equals": "1"})


@pytest.mark.parametrize("path", ["a.0.in.build-id.text", "a[0].in.build-id.text"])
def test_a_path_may_hold_any_key(path):
    assert holds({"a": [{"in": {"build-id": {"text": "yes"}}}]}, done_path=path)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"done_match": {"path": "a", "equals": "{result.build}"}}, "has no value"),
        ({"done_match": {"path": "a"}}, "either equals or contains"),
        ({"done_match": {"path": "a", "contains": ""}}, "match anything"),
        ({"done_path": 'a"] or poll["b'}, "dotted path"),
        ({"on_done": {"run": ["id"]}}, "unknown key"),
    ],
)
def test_an_object_that_could_not_decide_is_refused(translate, keys, words):
    with pytest.raises(Refusal, match=words):
        translate(**keys)


_values = st.text(st.sampled_from("\\\"'.$^[]()|*#{} \n\t01aé😀"), min_size=1).filter(
    lambda text: not TOKEN.search(text)
)


@given(_values, _values)
def test_any_value_matches_itself_and_nothing_else(value, other):
    assert holds({"x": other}, done_match={"path": "x", "equals": value}) is (value == other)
    assert holds({"x": value}, done_match={"path": "x", "equals": value})
    assert holds({"x": other.upper()}, done_match={"path": "x", "contains": value}) is (value in other)


_KEYS = """type required default secret fields pattern rewrite match to method url query headers body body_form when
pick from where into path equals contains until every as text token commands host"""
_leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6)
_leaves |= st.sampled_from(["http", "shell", "ssh", "instances", "basic", "{args.host}", "a.b", "ok", "(", "5"])
_junk = st.recursive(
    _leaves,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_KEYS.split()), inner, max_size=3),
    max_leaves=6,
)


def _some_of(keys):
    return st.dictionaries(st.sampled_from(keys.split()), _junk, max_size=2)


@settings(max_examples=300)
@given(
    _some_of("id settings auth http tools"),
    st.sampled_from([{"request": {"url": "u"}}, {"command": ["c"]}, {"ssh": {"commands": ["c"]}}]),
    _some_of("protocol parameters request requests command env ssh watch async links unreadable timeout_ms ok_codes"),
)
def test_a_manifest_loads_or_is_refused(top, sound, tool):
    with suppress(Refusal):
        manifest = read_manifest({"id": "lab", "tools": {"look": sound | tool}, **top})
        assert all(
            each.unsupported or each.exchanges or each.command or each.dialogue for each in manifest.tools.values()
        )


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(_some_of("poll poll_args done_match done_path fail_match fail_path interval_sec timeout_sec max_polls message"))
def test_an_object_gives_a_watch_or_is_refused(translate, keys):
    with suppress(Refusal):
        assert translate(**keys).every >= 30
