"""The rules from a poll to a verdict, in their order."""

import pytest

from tests.support.story import CUT_SHORT, DENIED, DOWN, MISSING, Story
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.reading import Cause, Failure, Reading
from watchtui._core.verdicts.lifecycle import Poll, step
from watchtui._core.watch import ENDINGS, STATE_FOR

BUILD = {"until": 'result == "SUCCESS"', "fail_when": 'result != "SUCCESS"'}
RUNNING, PASSED, FAILED = ({"result": result} for result in (None, "SUCCESS", "FAILURE"))
NO_FILE = Reading.failed(Cause.MISSING, "no such file", exists=False)


def test_each_reason_has_its_state_verdict_and_exit_code():
    table = {reason: (state, *ENDINGS[state][:2]) for reason, state in STATE_FOR.items()}
    assert table == {
        None: ("done", "predicate-holds", 0),
        "fail-condition": ("failed", "non-converged", 1),
        "oscillation": ("failed", "non-converged", 1),
        "rejected": ("failed", "non-converged", 1),
        "deadline": ("timed_out", "non-converged", 124),
        "max-polls": ("timed_out", "non-converged", 124),
        "unreadable": ("errored", "blocked", 3),
        "disappeared": ("errored", "blocked", 3),
        "not-run": ("errored", "blocked", 3),
        "ambiguous": ("errored", "blocked", 3),
        "bad-definition": ("refused", "blocked", 2),
    }


def test_a_verdict_has_the_last_state_the_poll_count_and_the_cause():
    assert Story(**BUILD).poll(RUNNING, DOWN, FAILED).record == {
        "id": None,
        "name": "job",
        "state": "failed",
        "verdict": "non-converged",
        "reason": "fail-condition",
        "message": 'job: failed: result is "FAILURE"',
        "detail": 'result is "FAILURE"',
        "polls": 3,
        "max_polls": None,
        "last": FAILED,
        "error": None,
        "cycles": None,
        "late": False,
        "already": False,
        "seq": None,
        "progress": None,
        "origin": None,
        "output": None,
        "phase": None,
        "parent": None,
        "members": None,
        "exit_code": None,
        "role": "step",
        "rollback": None,
        "retry_of": None,
        "rollback_of": None,
        "job_running": False,
        "stalled": False,
        "skipped": False,
        "notes": [],
        "began_at": "2027-01-15T08:00:00.000Z",
        "created_at": "2027-01-15T08:00:00.000Z",
        "deadline": "2027-01-16T08:00:00.000Z",
        "ended_at": "2027-01-15T08:00:02.000Z",
    }


def test_an_ended_watch_stays_as_it_is():
    story = Story(**BUILD).poll(FAILED)
    passed = Poll(story.now, Reading('{"result": "SUCCESS"}'))
    assert step(story.definition, story.watch, passed, story.now, story.mask) is story.watch


def test_failure_beats_success():
    assert Story(until="done", fail_when="error").poll({"done": True, "error": "disk"}).ending == "fail-condition"


def test_only_success_on_the_first_poll_is_already_true():
    assert Story(**BUILD).poll(PASSED).watch.already
    assert not Story(**BUILD).poll(DOWN, PASSED).watch.already
    assert not Story(**BUILD).poll(FAILED).watch.already


def test_a_list_compared_with_a_number_blocks_the_watch():
    story = Story(until="pods > 1").poll({"pods": [1, 2]})
    assert story.ending == "ambiguous" and "pods" in story.watch.detail


@pytest.mark.parametrize("cause", [Cause.DENIED, Cause.UNPREPARED])
def test_an_error_that_waiting_cannot_mend_ends_a_watch_that_was_never_read(cause):
    assert Story(until="not reachable").poll(Reading.failed(cause, "no")).ending == "unreadable"
    assert Story(**BUILD).poll(DOWN, Reading.failed(cause, "no")).ending == "unreadable"


def test_the_same_error_after_a_good_read_is_ridden_out():
    assert Story(**BUILD).poll(RUNNING, DENIED, PASSED).ending == "done"


def test_an_error_page_is_never_judged():
    page = Reading("all is well", failure=Failure(Cause.DOWN, "HTTP 502"))
    story = Story(until='"maintenance" not in text').poll("maintenance", page)
    assert (story.ending, story.record["last"], story.watch.error) == ("active", {"_raw": "maintenance"}, "HTTP 502")


@pytest.mark.parametrize("cause", [Cause.THROTTLED, Cause.LOCAL, Cause.UNPREPARED])
def test_what_says_nothing_of_the_target_is_not_taken_for_its_going_down(cause):
    assert Story(until="not reachable").poll("up", Reading.failed(cause, "no")).ending == "active"


def test_a_failed_lookup_means_down_only_after_a_good_read():
    lookup = Reading.failed(Cause.UNRESOLVED, "unknown host")
    story = Story(until="not reachable").poll(lookup, "up")
    assert story.ending == "active"
    assert story.poll(lookup).ending == "done"


@pytest.mark.parametrize(
    "keys", [{}, {"until": "http.status == 200"}, {"stages": [{"until": "up"}, {"until": "reachable"}]}]
)
def test_errors_are_not_counted_while_they_are_what_is_waited_out(keys):
    assert Story(max_errors=1, max_polls=3, **keys).poll(DOWN, DOWN, DOWN).ending == "max-polls"


def test_a_target_that_was_never_read_is_waited_for_and_then_blocked():
    story = Story(every=60, **BUILD).poll(*[MISSING] * 30)
    assert story.ending == "active"
    assert story.to_deadline().poll(MISSING).ending == "unreadable"
    assert "never read" in story.watch.detail and "404" in story.watch.detail


@pytest.mark.parametrize(("every", "errors"), [(1, 301), (600, 10)])
@pytest.mark.parametrize(("error", "reason"), [(DOWN, "unreadable"), (MISSING, "disappeared")])
def test_errors_are_tolerated_until_there_are_ten_and_five_minutes_have_passed(every, errors, error, reason):
    story = Story(every=every, **BUILD).poll(RUNNING, *[error] * errors)
    assert story.ending == reason


def test_max_errors_counts_exactly_and_only_in_a_row():
    assert Story(max_errors=3, **BUILD).poll(DOWN, DOWN, RUNNING, DOWN, DOWN, DOWN).ending == "unreadable"
    assert Story(max_errors=1, **BUILD).poll(MISSING).ending == "unreadable"
    assert Story(max_errors="off", every=60, **BUILD).poll(RUNNING, *[DOWN] * 50).ending == "active"


def test_trouble_on_this_machine_uses_up_no_errors():
    assert Story(max_errors=1, **BUILD).poll(Reading.failed(Cause.LOCAL, "too many open files")).ending == "active"


def test_a_rate_limit_is_a_wait_unless_errors_are_counted_exactly():
    limit = Reading(failure=Failure(Cause.THROTTLED, "HTTP 429"), retry_after=60)
    assert Story(every=60, **BUILD).poll(RUNNING, *[limit] * 30).ending == "active"
    assert Story(max_errors=2, **BUILD).poll(limit, limit).ending == "unreadable"


def test_retry_after_is_heeded_for_an_hour_at_most():
    story = Story(**BUILD)
    polled_at = story.now
    story.poll(Reading(failure=Failure(Cause.THROTTLED, "HTTP 429"), retry_after=10**9))
    assert story.watch.memory.not_before == polled_at + 3600


def test_a_file_that_was_read_disappears_after_five_seconds_missing():
    story = Story(file="state.json", until="done").poll({"done": False}, *[NO_FILE] * 5, {"done": False})
    assert story.poll(*[NO_FILE] * 6).ending == "disappeared"
    assert story.record["last"] == {"done": False}


def test_max_polls_counts_failed_polls_too():
    story = Story(max_polls=3, **BUILD).poll(RUNNING, DOWN, RUNNING)
    assert (story.ending, story.watch.detail) == ("max-polls", "not true after 3 polls: result is null")


def test_the_poll_at_the_deadline_is_judged():
    assert Story(**BUILD).poll(RUNNING).to_deadline().poll(PASSED).ending == "done"
    assert Story(**BUILD).poll(RUNNING).to_deadline().poll(RUNNING).ending == "deadline"


def test_a_poll_that_spans_the_deadline_is_the_last_only_if_no_other_would_fit():
    assert Story(**BUILD).to_deadline(-0.1).poll(RUNNING, takes=0.2).ending == "active"
    assert Story(**BUILD).to_deadline(-0.1).poll(RUNNING, takes=1.3).ending == "deadline"


def test_a_reading_from_before_a_freeze_does_not_stand_in_for_the_last_poll():
    story = Story(**BUILD).to_deadline(-5).poll(RUNNING, takes=600, interrupted=True)
    assert story.poll(PASSED, late=True).ending == "done"
    assert story.record["late"] is True


def test_a_poll_cut_short_is_counted_but_neither_judged_nor_an_error():
    story = Story(until="not reachable").poll("up").to_deadline().poll(CUT_SHORT, takes=1.5)
    assert (story.ending, story.watch.polls, story.watch.error) == ("deadline", 2, None)
    assert Story(**BUILD).to_deadline(-1).poll(CUT_SHORT, takes=2.5).ending == "unreadable"


def test_a_time_out_names_a_field_that_was_never_there():
    assert "building" in Story(until="biulding", max_polls=2).poll(*[{"building": True}] * 2).watch.detail


def test_a_large_reading_is_judged_whole_and_kept_cut():
    story = Story(until="done", message="{poll.done}").poll({"pad": "é" * 100_000, "done": "yes"})
    assert (story.ending, story.watch.message) == ("done", "yes")
    assert len(story.record["last"]["_raw"].encode()) <= 64 * 1024


class TestUnderAPreset:
    PRESET = AddContext(preset={"until": "healthy", "fail_when": "bricked", "every": 7}, facts="http")

    def test_its_conditions_apply(self):
        assert Story(self.PRESET, tool="a.b").poll({"healthy": True, "bricked": True}).ending == "fail-condition"

    def test_its_failure_ends_a_watch_with_its_own_until_unless_that_is_true(self):
        assert Story(self.PRESET, tool="a.b", until="n == 2").poll({"n": 1, "bricked": 1}).ending == "fail-condition"
        assert Story(self.PRESET, tool="a.b", until="n == 1").poll({"n": 1, "bricked": 1}).ending == "done"

    def test_its_failure_still_counts_beside_the_watchs_own(self):
        story = Story(self.PRESET, tool="a.b", until="n == 2", fail_when="n == 3").poll({"n": 1, "bricked": True})
        assert (story.ending, story.watch.detail) == ("fail-condition", "bricked is true")
