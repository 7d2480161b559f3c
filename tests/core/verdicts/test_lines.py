"""Judging lines: old ones, what follows a success, redraws, and lines that come in pieces."""

from dataclasses import replace

import pytest

from tests.support.story import Story, lines
from watchtui._core.reading import Decoding, Reading

STARTED = {"log": "app.log", "contains": "Started", "fail_contains": "FATAL"}


def old(*texts):
    return replace(lines(*texts), old_lines=len(texts))


def part(*texts, first=1):
    return replace(lines(*texts, first=first, more=True), unread_bytes=100)


def bar(*redraws):
    return Reading(lines=[(1, redraw) for redraw in redraws])


def pieces(*texts):
    return replace(bar(*texts), long_line=1)


@pytest.mark.parametrize(
    "keys",
    [
        {"contains": "Started"},
        {"contains": "Started", "count": 2},
        {"contains": "never", "fail_contains": "Started"},
        {"stages": [{"contains": "Started"}, {"contains": "never"}]},
        {"until": "log.lines >= 2"},
    ],
    ids=str,
)
def test_an_old_line_that_would_decide_is_quoted_and_ambiguous(keys):
    story = Story(log="app.log", **keys).poll(old("booting", "Started at 02:00", "serving"))
    assert story.ending == "ambiguous"
    assert all(text in story.watch.detail for text in ("Started at 02:00", "from: start", "from: end"))


def test_other_old_lines_are_no_obstacle_and_give_no_captures():
    story = Story(**STARTED, capture={"port": r"port (\d+)"}).poll(old("port 80"), lines("Started", first=2))
    assert (story.ending, story.watch.memory.captured) == ("done", {})


def test_a_fact_decides_whatever_the_age_of_the_lines():
    assert Story(log="app.log", until='log.exists or "x" in text').poll(old("x")).ending == "done"


def test_a_failure_that_is_already_written_wins():
    assert Story(**STARTED).poll(lines("Started", "FATAL")).ending == "fail-condition"
    story = Story(**STARTED).poll(part("Started"), part("serving", first=2), lines("FATAL no disk", first=3))
    assert (story.ending, story.watch.last) == ("fail-condition", "FATAL no disk")
    assert (
        Story(log="a", until="log.exists", fail_contains="FATAL").poll(lines("a", "FATAL")).ending == "fail-condition"
    )


@pytest.mark.parametrize(("text", "ending"), [("FATAL", "fail-condition"), ("> ", "done")])
def test_a_last_line_with_no_newline_is_tried_for_failure_at_once(text, ending):
    story = Story(**STARTED).poll(replace(lines("Started"), unfinished_line=(2, text)))
    assert (story.ending, story.watch.last) == (ending, "Started" if ending == "done" else text)


@pytest.mark.parametrize("success", [{"contains": "Started"}, {"until": '"Started" in text'}], ids=str)
def test_last_and_the_captures_are_as_of_the_deciding_line(success):
    message = [{"when": "captured.port == 80", "text": "on {captured.port}"}]
    story = Story(log="a", **success, fail_contains="FATAL", capture={"port": r"port (\d+)"}, message=message)
    story.poll(part("Started, port 80", "port 81"), lines("Started, port 82", "serving", first=3))
    assert (story.ending, story.watch.last, story.watch.message) == ("done", "Started, port 80", "on 80")


def test_with_no_failure_test_the_rest_is_not_read():
    assert Story(log="a", contains="Started").poll(part("Started")).ending == "done"


def test_a_line_passes_one_stage_even_if_it_grows_and_the_watch_says_so():
    story = Story(log="a", stages=[{"contains": "Stopped"}, {"contains": "app"}])
    story.poll(lines("Stopped app"), lines("Stopped app"), lines("Stopped app at last"))
    assert story.ending == "active" and "one stage" in story.watch.sees
    assert story.poll(lines("Started app", first=2)).ending == "done"


def test_each_redraw_may_pass_a_stage_and_the_last_is_shown():
    stages = [{"until": f"captured.p >= {percent}"} for percent in (40, 50)]
    story = Story(log="a", capture={"p": r"(\d+)%"}, stages=stages).poll(bar("10%", "30%"))
    assert story.watch.sees == "30%"
    assert story.poll(bar("60%")).ending == "active"
    assert story.poll(bar("70%")).ending == "done"


def test_count_takes_a_bar_for_one_line():
    assert Story(log="a", contains="%", count=2).poll(bar("1%", "2%", "3%")).ending == "active"


@pytest.mark.parametrize(
    ("failure", "ending"),
    [
        ({"fail_contains": "FATAL*"}, "done"),
        ({"fail_match": "^x{3}|FATAL"}, "done"),
        ({"fail_match": "disk.*full"}, "fail-condition"),
        ({"fail_match": "BEGIN.*END"}, "ambiguous"),
        ({"fail_match": "^[^BS]*$"}, "ambiguous"),
        ({"fail_when": 'level == "error"'}, "ambiguous"),
        ({"fail_when": '"BEGIN" not in text and "xxx" in text'}, "ambiguous"),
    ],
    ids=str,
)
def test_a_condition_that_pieces_cannot_settle_allows_no_success(failure, ending):
    story = Story(log="a", contains="Started", **failure).poll(pieces("BEGIN xxx…", "…xxx disk is full END"))
    if story.watch.active:
        story.poll(replace(lines("Started", first=2), long_line=1))
    assert story.ending == ending


def test_wide_text_without_a_mark_is_a_reason_for_waiting_and_no_success_beside_a_failure_test():
    wide = replace(lines("F\0A\0T\0A\0L\0"), decoding=Decoding(unmarked=True))
    story = Story(**STARTED).poll(wide)
    assert "encoding" in story.watch.sees
    assert story.poll(replace(wide, lines=[(2, "Started")])).ending == "ambiguous"
    assert Story(log="a", contains="Started").poll(replace(wide, lines=[(2, "Started")])).ending == "done"
