"""Scanning in blocks must keep every line that judging line by line would match."""

import re
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from watchtui._core.reading import TAIL_LINES
from watchtui._core.text.patterns import search
from watchtui._targets.log import line_filter, lines
from watchtui._targets.log.line_filter import LineFilter
from watchtui._targets.log.position import LocalFile, Position
from watchtui._targets.log.regex_literals import LOWERED, Literal, required

WORDS = ["a", "b", "ab", "K", "k", "\u212a", "s", "\u017f", "i", "\u0130", "é", "É", "1", "\u0661", " ", "]", "\ufffd"]
ATOMS = [
    *WORDS,
    ".",
    "^",
    "$",
    r"\A",
    r"\Z",
    r"\b",
    r"\B",
    r"\s",
    r"\d",
    "[ab]",
    "[^a]",
    "[[:alpha:]]",
    r"\p{L}",
    r"\n",
    r"\d{2}",
    "[a-k1]{2}",
    "[sé]{2,}",
]
WRAPPERS = ["(%s)", "(?:%s)?", "(?:%s)+", "(?:%s)*", "(?:%s){2}", "(?:%s){,2}", "(?i:%s)", "(?-i:%s)", "(?:%s){e<=1}"]
WRAPPERS += ["(?=%s)", "(?!%s)", "(?<=%s)", "(?<!%s)", "(?>%s)", "(?-m:%s)", "^%s", "%s$"]

expressions = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: st.one_of(
        st.lists(inner, min_size=2, max_size=3).map("".join),
        st.lists(inner, min_size=2, max_size=3).map("|".join),
        st.builds(str.__mod__, st.sampled_from(WRAPPERS), inner),
    ),
    max_leaves=4,
)
patterns = st.builds(str.__add__, st.sampled_from(["", "", "(?i)", "(?m)", "(?s)", "(?x)"]), expressions)
pieces = st.sampled_from([*(word.encode() for word in WORDS), b"\x1b[31m", b"\xff", b"\xc3", b"\r", b"\t"])
logs = st.lists(st.lists(pieces, max_size=5).map(b"".join), min_size=10, max_size=40)


def scan(path, sources):
    reader, size = lines.LineReader(LocalFile(str(path)), LineFilter(sources)), path.stat().st_size
    parts = [reader.whole_lines(Position(0), 0, size)]
    while parts[-1].more:
        parts.append(reader.whole_lines(parts[-1].position, parts[-1].count, size))
    return [line for part in parts for line in part.lines]


@settings(max_examples=400)
@given(
    sources=st.lists(patterns, min_size=1, max_size=2),
    log=logs,
    block=st.sampled_from([1, 7, 30, 1000]),
    few=st.sampled_from([0, 50]),
)
def test_scanning_keeps_every_line_that_matches_under_its_own_number(tmp_path_factory, sources, log, block, few):
    path = tmp_path_factory.getbasetemp() / "scanned.log"
    path.write_bytes(b"".join(line + b"\n" for line in log))
    texts = [
        re.sub("\x1b\\[31m", "", line.decode("latin-1")).encode("latin-1").decode(errors="replace") for line in log
    ]
    every = [(number, text.removesuffix("\r")) for number, text in enumerate(texts, 1)]
    matching = {line for line in every if any(search(source, line[1].strip()) for source in sources)}
    with (
        mock.patch.multiple(lines, _SIFTED_BLOCK_BYTES=block, TAIL_LINES=1),
        mock.patch.object(line_filter, "_FEW_LINES", few),
    ):
        kept = scan(path, sources)
    assert matching <= set(kept) <= set(every)
    assert kept == sorted(set(kept)) and kept[-1] == every[-1]


@pytest.mark.parametrize(
    ("pattern", "line"),
    [("(?i)ok", "O\u212a"), ("(?i)fail", "FA\u0130L"), ("(?:ready){e<=1}", "reedy"), ("[[:alpha:]]x", "ax")],
)
def test_a_match_without_the_patterns_own_letters_is_kept(pattern, line):
    assert search(pattern, line)
    assert LineFilter([pattern]).matching_lines(f"-\n{line}\n".encode(), 1) == [(2, line)]


@pytest.mark.parametrize("pattern", [r"^\d+$", r"\A\d", r"(?-m:^)\d", r"(?<!\s)\d\d", r"\d\s*+$"])
def test_a_line_is_matched_without_its_margins_or_its_neighbours(pattern):
    assert LineFilter([pattern]).matching_lines(b"-\n  42 \r\n -\n", 1) == [(2, "  42 ")]


def test_only_the_matches_and_the_tail_are_handed_on(tmp_path):
    (tmp_path / "log").write_bytes(b"noise\n" * 100 + b"ready\n" + b"not ready\n" * 100)
    assert [number for number, _ in scan(tmp_path / "log", ["^ready"])] == [101, *range(202 - TAIL_LINES, 202)]


def test_usual_patterns_have_a_literal_to_look_for():
    assert required(r"Started .* in \d+") == {Literal(b"Started ")}
    assert required(r"\b(ERROR|FATAL)\b") == {Literal(b"ERROR"), Literal(b"FATAL")}
    assert required("(?i)Error") == {Literal(b"error", LOWERED)}


@pytest.mark.parametrize(
    ("pattern", "line"),
    [(r"\d{3}", "1\u06612"), ("(?i)[j-l]{3}", "Jk\u212a"), ("(?i)[\u212a-]{2}", "kk"), ("[^a]{2}", "bb")],
)
def test_a_run_of_a_sets_characters_is_kept_however_they_are_spelled(pattern, line):
    assert LineFilter([pattern]).matching_lines(f"a\n{line}\n".encode(), 1) == [(2, line)]


def test_a_long_run_is_looked_for_only_where_there_is_no_better_text():
    [run] = required("(?<![0-9])[0-9a-f]{12}-")
    assert run.text in b"0123456789ab".translate(run.table)
    assert run.text not in b"0123456789a g".translate(run.table)
    assert required("[0-9]{12} done") == {Literal(b" done")}


def test_a_regex_that_backtracks_is_left_to_the_judge():
    slow = "a" * 60 + "!"
    assert LineFilter(["(a|aa)+$"]).matching_lines(f"{slow}\n".encode(), 1) == [(1, slow)]
