import pytest

from watchtui._core.errors import Ambiguous, Refusal
from watchtui._core.text.patterns import compile_pattern, search


def test_a_search_gives_the_match_with_its_groups():
    assert search(r"(?<=build )(\d+)", "build 18 done")[1] == "18"
    assert search("x", "y") is None


@pytest.mark.parametrize(
    ("pattern", "hint"),
    [
        ("(", "backslash"),
        ("*.log", "glob"),
        ("((a{1000}){1000}){1000}", "smaller counts"),
        ("a{999999999}", "smaller counts"),
        ("(?x)(a{1 000}) {1000}", "smaller counts"),
        ("(" * 30 + "a" + ")+" * 30, "smaller counts"),
        ("(" * 3000 + ")" * 3000, "nested"),
        ("a" * 10_001, "shorten"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_or_explosive_pattern_is_refused_with_a_hint(pattern, hint):
    with pytest.raises(Refusal, match=hint):
        compile_pattern(pattern)


@pytest.mark.parametrize(
    "pattern", [r"(\d{1,3}\.){3}\d+", "[0-9a-f]{64}", ".{0,1000000}", r"\{9999999\}", "[a{9999999}]"]
)
def test_ordinary_counted_repeats_compile(pattern):
    assert compile_pattern(pattern).pattern == pattern


def test_a_search_that_overruns_is_ambiguous():
    with pytest.raises(Ambiguous, match="time limit"):
        search("(a|aa)+$", "a" * 80 + "b", time_limit=0.05)
