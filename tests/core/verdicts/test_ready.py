"""ready(), and what a reader can say against a success."""

import pytest

from tests.support.story import DOWN, Story
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.errors import Refusal
from watchtui._core.reading import Cause, CommandState, Failure, Reading, RunState

STARTING = Reading("", summary="HTTP 202", not_ready="202 says accepted, not finished; until: reachable accepts it")
UP = Reading("", summary="HTTP 200")


def test_ready_waits_while_the_reader_objects_and_says_why():
    story = Story(until="ready()").poll(DOWN, STARTING)
    assert (story.ending, story.watch.sees) == ("active", STARTING.not_ready)
    assert story.poll(UP).record["detail"] == "HTTP 200"


def test_a_time_out_gives_the_reason_for_waiting_once():
    story = Story(until="ready()").poll(STARTING).to_deadline().poll(STARTING)
    assert story.ending == "deadline" and story.record["detail"].count(STARTING.not_ready) == 1


def test_reachable_decides_over_the_readers_objection():
    assert Story(until="reachable").poll(STARTING).record["detail"] == "HTTP 202"


def test_being_ready_by_turns_is_no_oscillation():
    assert Story(until='ready() and "x" in text').poll(*[STARTING, UP] * 6).ending == "active"


def test_for_other_kinds_ready_is_the_default_condition():
    story = Story(command="probe", until='ready() and "up" in text')
    assert story.poll(Reading("up", {"exit_code": 1})).ending == "active"
    assert story.poll(Reading("up", {"exit_code": 0})).ending == "done"
    tool = Story(AddContext({"until": "n > 2"}), tool="ci.build", until="ready() and n != 3")
    assert tool.poll({"n": 2}, {"n": 3}, {"n": 4}).ending == "done"


def test_ready_is_refused_where_there_is_no_default():
    with pytest.raises(Refusal, match="has none"):
        Story(log="app.log", until="ready()")


def test_a_doubt_turns_a_success_into_ambiguous_and_leaves_a_failure_alone():
    story = Story(contains="ok").poll(Reading("no", doubt="it is a sign-in page"), Reading("ok", doubt="it is cached"))
    assert story.ending == "ambiguous" and story.record["detail"].endswith(", but it is cached")
    assert Story(contains="ok", fail_contains="bad").poll(Reading("bad", doubt="cached")).ending == "fail-condition"


def test_a_server_that_answered_is_not_unreachable():
    refused = Reading(failure=Failure(Cause.DOWN, 'relation "jobs" does not exist', answered=True))
    story = Story(until="not reachable").poll(UP, refused)
    assert story.ending == "active" and story.poll(DOWN).ending == "done"


def test_only_a_jobs_or_a_processs_exit_code_is_the_watchs():
    assert Story(command="probe").poll(Reading("", {"exit_code": 0})).watch.exit_code is None
    ended = Reading("", {"running": False, "exit_code": 23}, absent=True)
    assert Story(process="4242", until="gone()").poll(ended).watch.exit_code == 23


def test_a_job_that_has_printed_its_text_says_that_only_its_end_is_lacking():
    printed = Reading(facts={"running": True}, lines=[(1, "complete")], command=CommandState(RunState.RUNNING, 1))
    story = Story(exec="backup", contains="complete").poll(printed)
    assert "serve" in story.watch.sees and "serve" in story.watch.explanation.warnings[0]
    assert story.to_deadline().poll(printed).record["detail"].startswith("not finished")
