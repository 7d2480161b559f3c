"""A job or a stream is judged at once, even with an `every` that is longer than any test."""

import sys

import pytest

from tests.support.jobs import AWAIT_GO, JOB, ending, kill_and_wait, let_go, starts, verdict
from tests.support.waiting import eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux sends file events")

RARELY = {"every": "1h", "timeout": "2h"}


@pytest.mark.parametrize(("code", "state"), [(0, "done"), (3, "failed")])
def test_a_jobs_end(program, code, state):
    watch_id = program.add(exec=JOB, **RARELY)
    eventually(lambda: program.show(watch_id)["polls"] > 1)
    let_go(program, code)
    assert verdict(program, watch_id)["state"] == state


def test_the_end_of_a_job_that_came_while_there_was_no_runner(program):
    watch_id = program.add(exec=JOB, **RARELY)
    starts(program)
    eventually(lambda: program.show(watch_id)["polls"])
    kill_and_wait(program.runner())
    let_go(program)
    assert ending(verdict(program, watch_id)) == ("done", None)


@pytest.mark.parametrize("kind", ["serve", "stream"])
def test_a_line_of_output(program, kind):
    watch_id = program.add(**{kind: f"echo starting; {AWAIT_GO}; echo ready; sleep 600"}, contains="ready", **RARELY)
    eventually(lambda: program.show(watch_id)["polls"] > 1)
    let_go(program)
    assert ending(verdict(program, watch_id)) == ("done", None)
