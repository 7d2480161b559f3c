import json
from decimal import Decimal
from types import MappingProxyType

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from watchtui._core.text.values import MAX_DEPTH, UNKNOWN, digest, dump_json, parse_json, poll_of, spell


@pytest.mark.parametrize(
    "text",
    ["7.10", "1e3", "0.0000001", "-0.0", "1e999999999", "9007199254740993", "9" * 10_000, '{"a": [1, "é"], "b": {}}'],
    ids=lambda text: text[:20],
)
def test_json_is_written_back_as_it_was_spelled(text):
    assert dump_json(parse_json(text)) == text


@pytest.mark.parametrize("text", ["", "up", '{"a', "{} {}", "NaN", "010", "[" * 100_000], ids=lambda text: text[:9])
def test_what_is_not_json_becomes_raw_text(text):
    with pytest.raises(ValueError):
        parse_json(text)
    assert poll_of(text) == {"_raw": text}


def test_nesting_is_accepted_up_to_the_limit_and_no_further():
    deepest = "[" * MAX_DEPTH + "]" * MAX_DEPTH
    assert dump_json(parse_json(deepest)) == deepest
    assert len(parse_json("[" + "[]," * 999 + "{}]")) == 1000
    with pytest.raises(ValueError, match="nested"):
        parse_json(f"[{deepest}]")


def test_a_byte_order_mark_is_ignored():
    assert parse_json('\ufeff{"a": 0.1}\r\n') == {"a": Decimal("0.1")}


def test_what_json_cannot_hold_is_written_as_null():
    odd = parse_json("[NaN, -Infinity, 1e99999999999999999999]")
    assert dump_json([*odd, UNKNOWN]) == "[null, null, null, null]"


def test_control_characters_and_lone_surrogates_are_escaped():
    assert dump_json("\x1b\x7f\x9b\ud800ü") == r'"\u001b\u007f\u009b\ud800ü"'


def test_any_mapping_or_tuple_is_written_and_can_be_indented():
    value = MappingProxyType({"a": (1, {"b": []}), "c": None})
    assert dump_json(value, indent=2) == json.dumps(dict(value), indent=2)


def test_text_is_spelled_as_it_is_and_the_rest_as_json():
    assert [spell(value) for value in ("a b", True, None, ["a"])] == ["a b", "true", "null", '["a"]']


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ('{"a": 1, "b": 2}', '{"b": 2, "a": 1.0}', True),
        ("7", '"7"', True),
        ("0.50", "5e-1", True),
        ("1e999999999", "10e999999998", True),
        ('"1.10"', '"1.1"', False),
        ("1", "true", False),
        ("null", '"null"', False),
        ("[1, 2]", "[2, 1]", False),
        ("0." + "1" * 50, "0." + "1" * 51, False),
    ],
)
def test_digests_are_equal_only_for_the_same_value(first, second, same):
    assert (digest(parse_json(first)) == digest(parse_json(second))) is same


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=10,
    )
)
def test_a_value_survives_being_read_and_written(value):
    assert json.loads(dump_json(parse_json(json.dumps(value)))) == value


def test_a_long_list_is_read_and_digested_like_a_short_one():
    item = '["é\\n", 1.10, -7, true, null, []]'
    short, long = parse_json(f"[{item}]"), parse_json("[" + ",".join([item] * 40_000) + "]")
    assert dump_json(long[-1:]) == dump_json(short) and len(long) == 40_000
    assert digest(long) == digest(short * 40_000) != digest([*long[:-1], []])
