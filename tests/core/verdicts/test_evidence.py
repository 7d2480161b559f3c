"""A reading must not be taken for more than it shows."""

from dataclasses import replace

import pytest

from tests.support.story import CUT_SHORT, DENIED, DOWN, MISSING, Story, lines
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.errors import Refusal
from watchtui._core.reading import Cause, Decoding, Reading
from watchtui._core.secrets.masking import Mask

FORBIDDEN = Reading.failed(Cause.DENIED, "HTTP 403 Forbidden", status=403)
BROKEN = Reading.failed(Cause.DOWN, "HTTP 502 Bad Gateway", status=502)
BLANK = Reading("", {"exists": True, "size": 0}, rewriting=True)
GARBLED = Reading("<p>\ufffd\ufffd</p> ok", decoding=Decoding(replaced=True))


def file(fingerprint, **facts):
    return Reading(facts={"exists": True, "size": 100, **facts}, fingerprint=fingerprint)


def test_gone_waits_through_errors_until_the_target_says_that_it_is_absent():
    story = Story(until="gone()").poll("here", *[BROKEN, DOWN, FORBIDDEN] * 200, MISSING)
    assert (story.ending, story.record["detail"]) == ("done", "HTTP 404")


def test_not_gone_needs_a_good_read():
    assert Story(until="not gone()").poll(BROKEN, DOWN, MISSING).ending == "active"
    assert Story(until="not gone()").poll("here").ending == "done"


def test_gone_is_no_bare_name_and_is_refused_for_a_command():
    assert Story(until="gone").poll({"gone": True}).ending == "done"
    with pytest.raises(Refusal, match="exit code"):
        Story(command="ls x", until="gone()")


@pytest.mark.parametrize(
    ("until", "ending"),
    [
        ('text != "running"', "active"),
        ('"running" not in text', "active"),
        ("not text", "active"),
        ('text != "running" and len(text) < 99', "active"),
        ('text == ""', "done"),
        ("len(text) == 0", "done"),
        ('matches(text, "^$")', "done"),
        ("file.size == 0", "done"),
    ],
)
def test_a_file_that_is_being_rewritten_is_blank_only_to_a_test_for_emptiness(until, ending):
    assert Story(file="status", until=until).poll(BLANK).ending == ending


def test_a_rewritten_file_neither_changes_nor_oscillates():
    assert Story(file="status", until="changed(text)").poll(*["running", BLANK] * 9).ending == "active"
    assert Story(file="status", until='text == "done"').poll(*["running", BLANK] * 9).ending == "active"


@pytest.mark.parametrize(
    ("pattern", "text", "ending"),
    [
        ("^ERROR", "finished\nERROR: full", "fail-condition"),
        ("FAILED$", "step FAILED\r\nfinished", "fail-condition"),
        ("(?i)^error$", "finished\r\nError\r\nbye", "fail-condition"),
        ("^ERROR", "finished with no ERROR", "done"),
        ("^(?!finished)", "finished\nbye", "done"),
        (r"^\s*$", "finished\n\nbye", "done"),
        (r"[$]5|\$6", "finished, $5", "fail-condition"),
    ],
)
def test_the_anchors_of_fail_match_apply_at_each_line(pattern, text, ending):
    assert Story(match="finished", fail_match=pattern).poll(text).ending == ending


@pytest.mark.parametrize("until", ['"维护" not in text', 'not matches(text, "维.")', 'text != "维护"'])
def test_non_ascii_text_is_not_absent_from_bytes_that_were_replaced(until):
    story = Story(until=until, max_polls=1).poll(GARBLED)
    assert story.ending == "max-polls" and "encoding" in story.record["detail"]
    assert Story(until=until, encoding="utf-8").poll(GARBLED).ending == "done"


def test_an_ended_watch_keeps_its_cause_apart_from_the_warnings():
    watch = Story(until='redy == "a; warning: b"', max_polls=1).poll({"ready": 1}).watch
    assert watch.explanation.cause == "not true after 1 poll: redy is unknown"
    assert watch.detail == f"{watch.explanation.cause}; warning: {watch.explanation.warnings[0]}"


def test_ascii_text_can_be_absent_from_bytes_that_were_replaced():
    story = Story(until='"down" not in text').poll(GARBLED)
    assert (story.ending, story.watch.explanation.warnings) == ("done", ())


def test_a_guessed_encoding_that_does_not_fit_is_ambiguous_only_if_the_text_is_read():
    reading = Reading("x", decoding=Decoding(replaced=True, guessed="utf-32-be"))
    assert Story(match="x").poll(reading).ending == "ambiguous"
    assert Story().poll(reading).ending == "done"


@pytest.mark.parametrize("name", ["klingon", "zlib", "idna"])
def test_an_encoding_must_be_a_character_set(name):
    with pytest.raises(Refusal, match="encoding"):
        Story(encoding=name)


def test_a_time_out_says_how_much_of_a_log_was_unread():
    behind = replace(lines("a", more=True), unread_bytes=3 * 2**30)
    story = Story(log="a.log", match="x", timeout=5).poll(behind).to_deadline().poll(CUT_SHORT)
    assert story.record["detail"].startswith("3.0 GB of the log still unread after 5s")


@pytest.mark.parametrize("second", [{"match": "ready"}, {"contains": "ready"}])
def test_one_line_passes_one_of_two_equal_stages_however_often_it_is_given(second):
    story = Story(log="a.log", stages=[{"match": "ready"}, second]).poll(lines("ready"), lines("ready"))
    assert (story.ending, story.watch.memory.stage) == ("active", 1)
    assert story.poll(lines("stopping", "ready", first=2)).ending == "done"
    assert story.watch.explanation.warnings == ()


def test_count_holds_at_the_nth_line_and_counts_none_twice():
    story = Story(log="a.log", contains="up", count=3).poll(lines("up", "x", "up"), lines("up", first=3), DOWN)
    assert story.ending == "active"
    assert story.poll(lines("up again", first=4)).record["detail"] == "the log says: up again (3 times)"


def test_a_time_out_says_how_many_lines_had_passed():
    story = Story(log="a.log", contains="up", count=3, max_polls=1).poll(lines("up"))
    assert "1 of 3 lines" in story.record["detail"]


def test_count_goes_only_with_a_log():
    with pytest.raises(Refusal, match="stable_for"):
        Story(match="up", count=2)


def test_other_lines_do_not_restart_a_search_that_must_be_stable():
    story = Story(log="a.log", match="Started", stable_for=2).poll(lines("Started", "GET /"), lines("GET /", first=3))
    assert story.ending == "active"
    assert story.poll(lines("GET /", first=4)).record["detail"] == "the log says: Started, and nothing failed for 2s"


def test_a_failure_further_on_in_the_log_beats_the_end_of_stable_for():
    story = Story(log="a.log", match="Started", fail_match="FATAL", stable_for=1).poll(lines("Started"))
    assert story.poll(lines("GET /", first=2, more=True), lines("ok", "FATAL", first=3)).ending == "fail-condition"


def test_a_gap_restarts_stable_for_on_a_log_without_needing_the_line_again():
    story = Story(log="a.log", match="Started", stable_for=2).poll(lines("Started", "x")).skip(60)
    assert story.poll(lines("x", first=2), lines("x", first=2)).ending == "active"
    assert story.poll(lines("x", first=2)).ending == "done"


@pytest.mark.parametrize(("line", "ending"), [('{"ok": false}', "active"), ("a stack trace", "done")])
def test_a_false_line_restarts_until_and_an_unknown_one_does_not(line, ending):
    story = Story(log="a.log", until="ok", stable_for=2).poll(lines('{"ok": true}'))
    assert story.poll(lines(line, first=2), lines(line, first=2)).ending == ending


@pytest.mark.parametrize("until", ["file.quiet >= 2", "unchanged(file.size) >= 2"])
def test_a_write_that_leaves_the_size_alone_restarts_the_wait(until):
    story = Story(file="image", until=until).poll(*map(file, "abcdee"))
    assert story.ending == "active"
    assert story.poll(file("e")).ending == "done"


def test_a_gap_restarts_file_quiet():
    assert Story(file="image", until="file.quiet >= 5").poll(file("a")).skip(60).poll(file("a")).ending == "active"


def test_a_write_is_no_change_of_size():
    assert Story(file="image", until="changed(file.size)").poll(*map(file, "abc")).ending == "active"


def test_a_changed_age_means_a_modified_file():
    story = Story(file="out", until="changed(file.age)").poll(*(file("a", age=age, modified=5) for age in (1, 2, 3)))
    assert story.ending == "active"
    assert story.poll(file("b", age=0, modified=9)).ending == "done"


@pytest.mark.parametrize(
    ("keys", "ending"),
    [
        ({"until": "http.status in [200, 403]"}, "done"),
        ({"until": 'http.status == "403"'}, "done"),
        ({"until": "http.status == 403", "stable_for": 5}, "active"),
        ({"stages": [{"until": "http.status == 403"}, {"until": "reachable"}]}, "active"),
        ({"until": "reachable", "fail_when": "http.status == 403"}, "fail-condition"),
        ({"until": "http.status < 500"}, "unreadable"),
        ({"until": "http.status != 503"}, "unreadable"),
        ({"until": "http.status == 401 or not reachable"}, "unreadable"),
        ({"until": "not reachable", "max_errors": "off"}, "active"),
        ({"until": "http.status < 500", "max_errors": 5}, "active"),
    ],
)
def test_a_first_403_decides_only_a_condition_that_names_it(keys, ending):
    assert Story(**keys).poll(FORBIDDEN).ending == ending


def test_a_typed_max_errors_counts_refusals_and_an_implied_one_does_not():
    assert Story(max_errors=3).poll(DENIED, DENIED, DENIED).ending == "unreadable"
    assert Story(max_errors=3).poll(DENIED, DENIED, "up").ending == "done"
    implied = Story(AddContext(withheld=("max_polls",)), max_errors=10).poll(DENIED)
    assert implied.ending == "unreadable" and "max_errors" in implied.record["detail"]


def test_a_poll_that_was_held_back_is_no_error():
    held_back = Reading.failed(Cause.HELD_BACK, "waiting out the rate limit")
    assert Story(match="x", max_errors=1).poll(held_back, held_back).ending == "active"
    assert Story(until="not reachable").poll(held_back).ending == "active"


@pytest.mark.parametrize(
    "texts", [("Restoring.", "Restoring.."), ("web-0", "web-1"), ("⠋ größer", "⠙ größer…"), ("| wait", "/ wait")]
)
def test_texts_that_differ_only_in_signs_and_digits_are_one_state(texts):
    assert Story(match="Finished").poll(*texts * 9).ending == "active"


def test_a_field_still_oscillates_between_numbers():
    assert Story(until="code == 9").poll(*[{"code": 1}, {"code": 2}] * 3).ending == "oscillation"


@pytest.mark.parametrize(
    "extra", [lambda n: {"percentDone": n}, lambda n: {"progress": {"files": n}}, lambda n: {"remaining": f"{n}%"}]
)
def test_a_number_that_says_progress_clears_the_history(extra):
    steps = [{"state": "ab"[n % 2], **extra(n)} for n in range(20)]
    assert Story(until='state == "done"').poll(*steps).ending == "active"


def test_a_number_in_text_can_say_progress_and_another_number_does_not():
    assert Story(match="done").poll(*(f"{'ab'[n % 2]}, processed: {n}" for n in range(20))).ending == "active"
    steps = [{"state": "ab"[n % 2], "restarts": n, "progress": 5} for n in range(6)]
    assert Story(until='state == "done"').poll(*steps).ending == "oscillation"


@pytest.mark.parametrize("text", ["[INFO] a+b (1.0)", 'say "hi"', "C:\\logs\\", "it's"])
def test_contains_takes_any_text_as_it_is(text):
    assert Story(contains=text).poll("other", f"x {text} y").record["polls"] == 2
    assert Story(contains="x", fail_contains=text).poll(f"x {text} y").ending == "fail-condition"


def test_a_verdict_says_what_was_seen():
    assert Story().poll(Reading("", summary="HTTP 200")).record["message"] == "job: done: HTTP 200"
    assert Story(until="not reachable").poll(DOWN).record["detail"] == "connection refused"


def test_the_output_is_the_masked_end_of_a_failed_command_or_a_log():
    said = "\n".join(f"line {n} hunter2hunter2" for n in range(30))
    failed = replace(Reading.failed(Cause.DOWN, "exit code 1", exit_code=1), output=said)
    story = Story(mask=Mask(["hunter2hunter2"]), command="job").poll(failed)
    assert story.record["output"].splitlines() == [f"line {n} ***" for n in range(10, 30)]
    assert story.poll(Reading("", {"exit_code": 0})).record["output"] is None
    assert Story(log="a.log", match="b").poll(lines("a", "b")).record["output"] == "a\nb"
