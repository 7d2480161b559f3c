"""Editing a job or a stream while its command runs."""

from tests.support.jobs import AWAIT_GO, JOB, NOTE_START, ending, let_go, starts, verdict
from tests.support.waiting import eventually

PACE = {"every": 0.1, "timeout": 600}


def printed(program, watch, text):
    eventually(lambda: text in (program.show(watch)["output"] or ""))


def test_an_edited_job_is_judged_from_its_first_line_and_not_run_again(program):
    watch = program.add(exec=f"echo BAD; {JOB}", **PACE)
    printed(program, watch, "working")
    assert program.run("edit", watch, "--fail-match", "BAD").code == 0
    assert ending(verdict(program, watch)) == ("failed", "fail-condition") and len(starts(program)) == 1


def test_a_job_whose_condition_is_unset_is_judged_by_its_exit_code(program):
    watch = program.add(exec=JOB, contains="typo", **PACE)
    printed(program, watch, "working")
    assert program.run("edit", watch, "--unset", "contains").code == 0
    let_go(program)
    assert ending(verdict(program, watch)) == ("done", None) and len(starts(program)) == 1


def test_an_edited_stream_is_judged_from_its_first_line_and_keeps_a_condition(program):
    watch = program.add(stream=f"{NOTE_START}; echo ready; echo later; {AWAIT_GO}", contains="typo", **PACE)
    printed(program, watch, "later")
    assert program.run("edit", watch, "--unset", "contains").code != 0
    assert program.run("edit", watch, "--contains", "ready").code == 0
    assert ending(verdict(program, watch)) == ("done", None) and len(starts(program)) == 1


def test_the_lines_of_a_streams_earlier_runs_do_not_add_up_after_an_edit(program):
    watch = program.add(stream=f"{NOTE_START}; echo ready", contains="typo", **PACE)
    starts(program, 3)
    assert program.run("edit", watch, "--contains", "ready", "--count", 2).code == 0
    starts(program, len(starts(program)) + 2)
    assert program.show(watch)["state"] == "active"
