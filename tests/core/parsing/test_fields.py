import pytest

from watchtui._core.errors import Refusal
from watchtui._core.parsing.fields import Fields, data, plain, switch, text, whole
from watchtui._core.parsing.yaml_loader import load_document


def fields(source):
    return Fields(load_document(source), ("until", "every"))


@pytest.mark.parametrize("key", ["until", "Until", "UNTIL", "'until '", "\u200buntil"])
def test_a_key_is_known_in_any_case_and_with_strays(key):
    assert fields(f"{key}: a").need("until", text) == "a"


@pytest.mark.parametrize(("value", "present"), [("", False), ("~", False), ("null", False), ("''", True), ("0", True)])
def test_a_key_with_no_value_is_absent(value, present):
    assert ("until" in fields(f"until: {value}")) is present


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("every: 1\nuntill: a", 'line 2: unknown key "untill"; did you mean "until"?'),
        ("colour:", 'line 1: unknown key "colour"; the choices are until, every'),
        ("until: a\nUntil: b", 'line 2: key "until" is repeated'),
        ("until: a\nevery: [1]", "line 2: every: expected text"),
        ("until: a", 'line 1: "every" is missing'),
    ],
)
def test_a_refusal_says_where(source, message):
    with pytest.raises(Refusal) as refusal:
        fields(source).need("every", text)
    assert str(refusal.value).startswith(message)


@pytest.mark.parametrize("typed", [1000, 1000.0, "1000", " +1000\xa0", "01000", "1_000", "1000.00", "1e3", "1E+03"])
def test_a_whole_number_has_many_spellings(typed):
    assert whole(typed) == 1000


@pytest.mark.parametrize("typed", ["1,000", "1.000", "1 000", "1.5", "0", "-1", "0x10", "9" * 10_000, True])
def test_what_is_not_clearly_a_whole_number_is_refused(typed):
    with pytest.raises(Refusal):
        whole(typed)


def test_a_switch_has_yamls_spellings_and_no_others():
    assert [switch(typed) for typed in ("TRUE", "Yes", "on", "False", "no", "OFF")] == [True] * 3 + [False] * 3
    with pytest.raises(Refusal, match="true or false"):
        switch("ture")


def test_only_what_json_spells_the_same_stops_being_text():
    node = load_document("[7, -1.5, true, '7', 1.10, 010, no, True, null]")
    assert plain(node) == [7, -1.5, True, "7", "1.10", "010", "no", "True", "null"]
    assert data(node) == [7, -1.5, True, "7", "1.10", "010", "no", True, None]
