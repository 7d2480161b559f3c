"""Streams, through the real command and real processes."""

import psutil
import pytest

from tests.support.jobs import AWAIT_GO, NOTE_START, ending, kill_and_wait, let_go, starts, verdict
from tests.support.waiting import alive, eventually

DONE = ("done", None)
SILENT = f"{NOTE_START}; exec sleep 60"


def test_success_in_the_first_lines_is_already_true_and_the_stream_ends_with_the_wait(program):
    record = program.wait(stream=f"{NOTE_START}; echo ready >&2; exec sleep 60", match="ready", timeout=30).record
    assert (ending(record), record["already"]) == (DONE, True)
    assert not alive(starts(program)[0])


def test_success_in_later_lines_is_news(program):
    watch = program.add(stream=f"{NOTE_START}; echo old; {AWAIT_GO}; echo ready; sleep 60", match="ready", timeout=50)
    eventually(lambda: program.show(watch)["output"] == "old")
    let_go(program)
    record = verdict(program, watch)
    assert (ending(record), record["already"]) == (DONE, False)
    eventually(lambda: not alive(starts(program)[0]))


def test_a_stream_ends_with_a_wait_that_is_killed(program, tmp_path_factory):
    program.env["TMPDIR"] = str(temporary := tmp_path_factory.mktemp("temporary"))
    waiting = program.start_wait(stream=f"trap '' TERM; {SILENT}", match="ready", timeout=50)
    pid = starts(program)[0]
    kill_and_wait(waiting.pid)
    eventually(lambda: not alive(pid) and not list(temporary.iterdir()))


@pytest.mark.parametrize("change", ["cancel", "delete"])
def test_a_stream_survives_a_pause_and_its_runner_but_not_its_watch(program, change):
    watch = program.add(stream=SILENT, match="ready", timeout=50)
    pid = starts(program)[0]
    assert program.run("pause", watch).code == program.run("resume", watch).code == 0
    polls = program.show(watch)["polls"]
    eventually(lambda: program.show(watch)["polls"] > polls)
    kill_and_wait(program.runner())
    assert starts(program) == [pid] and alive(pid)
    program.run(change, watch)
    assert not alive(pid)


def test_with_no_runner_a_stream_waits_and_loses_no_line(program):
    flood = "yes 'a line of a stream that prints a great deal, over and over' | head -c 130000000; echo"
    script = f"{NOTE_START}; {AWAIT_GO}; echo first; {flood}; echo second; sleep 60"
    watch = program.add(stream=script, stages=[{"match": "first"}, {"match": "second"}], timeout=120)
    starts(program)
    kill_and_wait(program.runner())
    let_go(program)
    eventually(lambda: len(list(program.home.glob("jobs/*/output-*"))) >= 10)
    assert ending(verdict(program, watch)) == DONE
    assert len(starts(program)) == 1
    program.run("delete", watch)


def test_a_stream_that_ends_is_started_again_and_its_repeated_lines_do_not_add_up(program):
    script = f"{NOTE_START}; echo ready; [ $(wc -l < starts) -lt 3 ] || echo ready"
    assert ending(program.wait(stream=script, match="ready", count=2, every=0.1, timeout=30).record) == DONE
    assert len(starts(program)) == 3


def test_a_stream_whose_supervisor_is_killed_is_replaced(program):
    program.add(stream=SILENT, match="ready", timeout=50)
    kill_and_wait(psutil.Process(starts(program)[0]).ppid())
    first, second = starts(program, 2)
    assert not alive(first) and alive(second)


@pytest.mark.parametrize(
    ("keys", "detail"),
    [
        ({"stream": "no-such-program -f"}, "not found"),
        ({"stream": ["no-such-program"]}, "command not found"),
        ({"stream": "echo no such pod; exit 1", "max_errors": 3}, "exit code 1: no such pod, on 3 polls in a row"),
    ],
)
def test_a_stream_that_cannot_work_is_unreadable(program, keys, detail):
    record = program.wait(**keys, match="ready", timeout=30).record
    assert ending(record) == ("errored", "unreadable") and detail in record["detail"]


def test_a_later_stream_is_running_before_the_job_ahead_of_it_starts(program):
    job = "for i in $(seq 200); do [ -s starts ] && exit 0; sleep 0.05; done; exit 1"
    stream = {"stream": f"{NOTE_START}; echo ready; exec sleep 60", "match": "ready"}
    assert ending(verdict(program, program.add(steps=[{"exec": job}, stream], timeout=50))) == DONE
    assert len(starts(program)) == 1


@pytest.mark.parametrize("stored", [True, False])
def test_a_later_stream_is_killed_though_its_step_never_begins(program, stored):
    steps = [{"file": "starts", "contains": "never", "fail_when": "file.exists"}, {"stream": SILENT, "match": "ready"}]
    keys = {"steps": steps, "timeout": 50}
    record = verdict(program, program.add(**keys)) if stored else program.wait(**keys).record
    assert record["state"] == "failed"
    eventually(lambda: not alive(starts(program)[0]))


def test_a_stream_over_ssh_is_read_whatever_the_users_config(program, sshd, tmp_path_factory):
    program.env |= sshd.configured(tmp_path_factory.mktemp("ssh"), "ForkAfterAuthentication yes")
    stream = {"run": "while echo $SSH_CONNECTION; do sleep 0.1; done", "ssh": sshd.host}
    record = program.wait(stream=stream, contains=f" {sshd.port}", count=20, timeout=30).record
    assert ending(record) == DONE, record["detail"]


def test_a_denied_ssh_login_ends_a_stream(program, sshd):
    program.env |= sshd.env
    record = program.wait(stream={"run": "yes", "ssh": sshd.host_that_refuses_our_key}, match="^y$", timeout=30).record
    assert ending(record) == ("errored", "unreadable") and "Permission denied" in record["detail"]


def test_a_stream_that_prints_history_must_say_so(program):
    (program.folder / "app.log").write_text("Started\n")
    refused = program.wait(stream="tail -F app.log", contains="Started", timeout=30)
    assert refused.code == 2 and "-n0" in refused.record["detail"]
    flags = ["--stream", "tail -F app.log", "--from", "start", "--contains", "Started", "--timeout", 30]
    assert program.run("wait", *flags).code == 0


@pytest.mark.parametrize(("end", "ended"), [("echo FATAL", ("failed", "fail-condition")), ("echo bye", DONE)])
def test_what_an_ended_stream_printed_after_its_success_is_read(program, end, ended):
    script = f"{NOTE_START}; (echo Started; seq 200000; {end}) > out; exec cat out"
    steps = [{"command": "sleep 2"}, {"stream": script, "contains": "Started", "fail_contains": "FATAL"}]
    assert ending(program.wait(steps=steps, timeout=50).record) == ended
    assert len(starts(program)) == 1


@pytest.mark.parametrize("script", ["echo no such pod; exit 1", "exit 1", "true", "echo status"])
def test_a_stream_that_keeps_ending_says_so_at_once(program, script):
    watch = program.add(stream=script, contains="ready", timeout=50)
    eventually(lambda: "keeps ending" in program.run("show", watch).out)


@pytest.mark.parametrize("script", ["true", "echo connecting; sleep 3.5; exit 1"])
def test_a_stream_that_dies_silently_or_slowly_counts_towards_max_errors(program, script):
    record = program.wait(stream=script, contains="ready", max_errors=2, timeout=50).record
    assert ending(record) == ("errored", "unreadable")


@pytest.mark.parametrize("megabytes", [6, 25])
def test_a_long_line_is_one_line_though_it_spans_files_of_output(program, megabytes):
    script = f"printf BEGIN; head -c {megabytes}000000 /dev/zero | tr '\\0' x; echo END; echo last; sleep 60"
    keys = {"stages": [{"match": "^BEGINx"}, {"match": "^last"}], "fail_match": "^x", "timeout": 50}
    assert ending(program.wait(stream=script, **keys).record) == DONE
