import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fuzz import promises
from watchtui._core.errors import Refusal
from watchtui._core.text.durations import parse_duration, spell_duration

SPELLINGS = {
    90: ["90", "+90", "090", "90.0", "9e1", " 90 S ", "1m30s", "1.5 min", "1 minute, 30 seconds", "1 min and 30 sec"],
    0.5: ["0.5", ".5", "500ms", "500 MS"],
    5400: ["1.5h", "1h30m", "1H 30M", "90\u00a0min"],
    7200: ["2 hours", "2 Hours"],
    172800: ["2d"],
}


@pytest.mark.parametrize(("typed", "seconds"), [(typed, key) for key, each in SPELLINGS.items() for typed in each])
def test_a_duration_is_read_as_people_type_it(typed, seconds):
    assert parse_duration(typed) == seconds


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        *[(typed, "more than zero") for typed in ("0", "0s", "-5s", "−5s", "1e-999")],
        *[(typed, "not a duration") for typed in ("", "soon", "1h30", "5 months", "nan", "inf", "1m 1m", "1 000s")],
        ("1:30", "hours or minutes"),
        ("1,5h", "comma"),
        ("1e999", "10 years"),
        ("1s" + " " * 100 + "or so", "too long"),
    ],
)
def test_a_refusal_names_the_cause(typed, cause):
    with pytest.raises(Refusal, match=cause):
        parse_duration(typed)


@pytest.mark.parametrize(
    ("seconds", "spelled"), [(-1, "0s"), (0.24, "0.2s"), (9.99, "10s"), (59.6, "1m"), (5405, "1h30m"), (86460, "1d")]
)
def test_a_duration_is_spelled_in_its_two_largest_units(seconds, spelled):
    assert spell_duration(seconds) == spelled


@given(st.integers(0, 999), st.integers(0, 999), st.integers(1, 999), st.sampled_from(["", " ", ", "]))
def test_the_parts_add_up(hours, minutes, seconds, gap):
    assert (
        parse_duration(gap.join([f"{hours}h", f"{minutes}m", f"{seconds}s"])) == hours * 3600 + minutes * 60 + seconds
    )


@given(st.text("0123456789 .,:-+eEmshdw") | st.text())
def test_any_text_is_a_duration_or_is_refused(text):
    promises.durations(text)
