"""quiet() and stall_after."""

from dataclasses import replace

import pytest

from tests.support.story import DOWN, MISSING, START, Story, lines
from watchtui._core.reading import CommandState, Reading, RunState


def running(printed=0, work=None, *texts):
    state = CommandState(RunState.RUNNING, 1, printed_at=START + printed, work_done=work)
    return Reading(facts={"running": True}, lines=list(enumerate(texts, 1)), command=state)


def polls_until_end(story, reading):
    while story.watch.active:
        story.poll(reading)
    return story.ending, story.now - START - 1


def test_a_job_that_never_prints_is_quiet_from_its_start_however_hard_it_works():
    story = Story(exec="job", fail_when="quiet() > 3").poll(*(running(work=n) for n in range(5)))
    assert story.ending == "fail-condition"


def test_the_same_line_again_is_printing():
    story = Story(exec="job", fail_when="quiet() > 3").poll(*(running(n, None, "same") for n in range(10)))
    assert polls_until_end(story, running(9, None, "same")) == ("fail-condition", 13)


def test_a_job_that_ended_while_nobody_looked_was_not_quiet_since():
    ended = CommandState(RunState.EXITED, 1, ended_at=START + 2, printed_at=START + 1)
    story = Story(exec="job", fail_when="quiet() > 3").poll(running()).skip(600)
    assert story.poll(Reading(facts={"running": False, "exit_code": 0}, lines=[], command=ended)).ending == "done"


def test_the_time_that_the_machine_slept_is_no_quiet():
    story = Story(exec="job", fail_when="quiet() > 3").poll(running()).skip(600).poll(running(), interrupted=True)
    assert story.poll(running()).ending == "active"


def test_a_log_is_quiet_from_its_last_new_line_and_skipped_lines_count():
    story = Story(log="a.log", until="quiet() >= 3")
    story.poll(*(replace(lines("a"), facts={"lines": n}) for n in range(6)))
    assert polls_until_end(story, replace(lines("a"), facts={"lines": 5})) == ("done", 8)
    assert story.record["detail"] == "quiet() is 3.0; the log last said: a"


def test_quiet_does_not_make_every_line_matter():
    assert Story(log="a.log", contains="up", fail_when='quiet() > 9 or "bad" in text').definition.patterns == (
        "up",
        "bad",
    )


def test_a_missing_log_can_fail_for_being_quiet_but_not_succeed():
    assert Story(log="a.log", until="quiet() > 2").poll(*[MISSING] * 9).ending == "active"
    assert polls_until_end(Story(log="a.log", contains="x", fail_when="quiet() > 2"), MISSING) == ("fail-condition", 3)


@pytest.mark.parametrize(
    ("until", "reply"),
    [
        ("n >= 100", lambda n, t: {"n": n, "t": t}),
        ("all(j.n > 99 for j in js)", lambda n, t: {"js": [{"n": n, "t": t}]}),
    ],
)
def test_other_targets_are_quiet_while_the_values_that_until_reads_stand_still(until, reply):
    story = Story(until=until, fail_when="quiet() > 2").poll(*(reply(min(t, 5), t) for t in range(8)))
    assert story.ending == "active" and story.poll(reply(5, 9)).ending == "fail-condition"


def test_quiet_alone_waits_for_the_text_to_settle():
    story = Story(until="quiet() >= 2").poll("a", "b", "c", "c", DOWN, "c", "c")
    assert story.definition.needs_content and story.ending == "active" and story.poll("c").ending == "done"


def test_a_gap_restarts_the_quiet_of_a_polled_target_but_lifts_no_stall():
    story = Story(until="n > 9", fail_when="quiet() > 5", stall_after=1).poll({"n": 1}, {"n": 1}).skip(60)
    assert story.poll({"n": 1}).ending == "active" and story.watch.memory.stalled_at == START + 1


def test_a_stall_is_marked_once_and_cleared_by_the_next_sign_of_life():
    story, marks = Story(exec="job", stall_after=2), []
    for printed, work in [(0, 1), (0, 1), (0, 1), (0, 1), (0, 2), (0, 2), (0, 2), (7, 2)]:
        stalled_at = story.poll(running(printed, work)).watch.memory.stalled_at
        marks.append(stalled_at and stalled_at - START)
    assert marks == [None, None, 2, 2, None, None, 6, None]


def test_only_a_job_stalls_by_default():
    assert Story(exec="job").poll(running()).skip(1800).poll(running()).watch.memory.stalled_at
    assert not Story(exec="job", stall_after="off").poll(running()).skip(1800).poll(running()).watch.memory.stalled_at
    assert Story(until="n > 1").definition.stall_after is None
