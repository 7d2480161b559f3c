"""Nothing runs beside a job that was given up."""

import pytest

from tests.support.jobs import JOB, let_go, starts, verdict
from tests.support.waiting import alive, eventually


@pytest.fixture
def messages(program, web):
    program.config(channels={"phone": web.script("/", {}).replace("http", "json")})
    return lambda: [request.json()["message"] for request in web.requests()]


@pytest.mark.parametrize("order", ["cancel", "delete"])
def test_giving_a_job_up_must_say_whether_it_ends(program, order):
    watch_id = program.add(exec=JOB, timeout=60)
    (pid,) = starts(program)
    refused = program.run(order, watch_id)
    assert (refused.code, "--kill" in refused.err, "--keep" in refused.err) == (2, True, True)
    assert (program.show(watch_id)["state"], alive(pid)) == ("active", True)
    assert program.run(order, "--kill", watch_id).code == 0
    assert not alive(pid)


def test_a_job_that_is_kept_is_followed_and_not_started_twice_by_mistake(program):
    watch_id = program.add(exec=JOB, timeout=60)
    starts(program)
    assert program.run("cancel", "--keep", watch_id).code == 0
    assert (program.show(watch_id)["job_running"], program.record("status")["jobs_left"]) == (True, 1)
    refused = program.run("exec", JOB)
    assert (refused.code, f"watch {watch_id}" in refused.err, "--again" in refused.err) == (2, True, True)
    assert program.run("retry", watch_id).code == 2
    assert program.run("exec", "--again", JOB).code == 0
    starts(program, 2)
    let_go(program, 5)
    eventually(lambda: program.show(watch_id)["exit_code"] == 5)


def test_the_message_goes_at_once_and_the_action_waits_for_the_job(program, messages):
    watch_id = program.add(
        exec=JOB, fail_contains="working", notify=["phone"], on_fail={"run": ["cp", "go", "saw"]}, timeout=60
    )
    assert verdict(program, watch_id)["state"] == "failed"
    assert "left running" in eventually(messages)[0]
    let_go(program, 3)
    eventually(lambda: (saw := program.folder / "saw").exists() and saw.read_text() == "3")
    eventually(lambda: "exited 3" in messages()[-1])
    assert program.record("status")["unseen"] == 1


def test_kill_ends_the_job_at_a_bad_verdict(program):
    watch_id = program.add(exec=JOB, fail_contains="working", kill=True, timeout=60)
    (pid,) = starts(program)
    assert verdict(program, watch_id)["state"] == "failed"
    eventually(lambda: not alive(pid) and not program.show(watch_id)["job_running"])


def test_a_stall_is_told_once_and_the_job_goes_on(program, messages):
    watch_id = program.add(exec="mkfifo go; read word < go", stall_after=1, every=0.2, notify=["phone"], timeout=60)
    assert "no sign of life" in eventually(messages)[0]
    assert program.show(watch_id).items() >= {"state": "active", "stalled": True}.items()
    (program.folder / "go").write_text("on\n")
    eventually(lambda: ": done" in messages()[-1])
    assert len(messages()) == 2


def test_an_action_does_not_run_with_a_gap(program):
    keys = {"exec": "echo nothing", "capture": {"id": r"id (\d+)"}, "on_done": {"run": ["touch", "x{captured.id}"]}}
    watch_id = program.add(**keys, timeout=60)
    assert "captured.id" in str(eventually(lambda: program.show(watch_id).get("failed_action")))
    assert program.wait(**keys, timeout=60).code == 1
    assert list(program.folder.glob("x*")) == []
