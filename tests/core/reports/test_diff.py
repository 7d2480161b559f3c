import json
from difflib import SequenceMatcher

from hypothesis import given
from hypothesis import strategies as st

from watchtui._core.reports.diff import _BUDGET, changed_fields, diff, reading_lines


def replayed(before, lines):
    """Apply a diff to the text that it starts from."""
    rest, after = list(before), []
    for mark, text in lines:
        if mark == "@":
            after, rest = after + rest[: int(text)], rest[int(text) :]
            continue
        if mark != "+":
            assert rest.pop(0) == text
        if mark != "-":
            after.append(text)
    return after + rest


@given(st.lists(st.sampled_from("aaaaab c"), max_size=60), st.lists(st.sampled_from("aaaaab d"), max_size=60))
def test_a_diff_turns_the_one_text_into_the_other(before, after):
    assert replayed(before, diff(before, after)) == after


def test_long_unchanged_stretches_are_counted_rather_than_shown():
    before = [str(number) for number in range(100)]
    after = [*before[:50], "new", *before[51:]]
    assert diff(before, after) == [
        ("@", "47"),
        *((" ", line) for line in ("47", "48", "49")),
        ("-", "50"),
        ("+", "new"),
        *((" ", line) for line in ("51", "52", "53")),
        ("@", "46"),
    ]


def test_a_costly_diff_stops_searching_and_is_still_right(monkeypatch):
    searched, search = [], SequenceMatcher.find_longest_match

    def counting(self, alo, ahi, blo, bhi):
        searched.append(ahi - alo)
        return search(self, alo, ahi, blo, bhi)

    monkeypatch.setattr(SequenceMatcher, "find_longest_match", counting)
    before = [str(number) for number in range(10_000)]
    after = [line if index % 2 else "changed" for index, line in enumerate(before)]
    assert replayed(before, diff(before, after)) == after
    assert 0 < sum(searched) <= _BUDGET


def test_json_is_laid_out_with_its_numbers_as_they_were_spelt():
    assert reading_lines('{"v":1.10}') == ["{", '  "v": 1.10', "}"]


def test_text_and_very_deep_json_stay_as_they_are():
    deep = "[" * 150 + "1" + "]" * 150
    assert reading_lines(deep) == [deep]
    assert reading_lines("one\r\ntwo") == ["one", "two"]


def test_changed_fields_are_named_by_their_paths():
    before = {"same": 1, "pods": [{"phase": "Pending"}], "ok": 1, "gone": None}
    after = {"same": 1, "pods": [{"phase": "Running"}], "ok": True}
    assert (
        changed_fields(json.dumps(before), json.dumps(after))
        == 'pods[0].phase: "Pending" -> "Running", ok: 1 -> true, gone: null -> missing'
    )


def test_only_the_first_few_changed_fields_are_named():
    assert changed_fields("[1,2,3,4,5,6]", "[0,0,0,0,0,0]").endswith("[3]: 4 -> 0, and more")
    assert changed_fields("up", '{"a": 1}') == ""
