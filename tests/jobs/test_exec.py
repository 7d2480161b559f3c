"""Jobs, through the real command and real processes."""

import os
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import psutil
import pytest

import watchtui
from tests.support.jobs import AWAIT_GO, JOB, NOTE_START, ending, kept_output, kill_and_wait, let_go, starts, verdict
from tests.support.waiting import alive, eventually
from watchtui._system.process_groups import ProcessGroup
from watchtui._targets.supervised.work import work_done

DONE, FAILED, UNREADABLE = ("done", None), ("failed", "fail-condition"), ("errored", "unreadable")
FLOOD = "yes 'a line of a job that prints a great deal, over and over again' | head -c 130000000; echo"


def run(program, **keys):
    return program.record("add", "--wait", "-f", program.definition({"timeout": 50, **keys}))


@pytest.mark.parametrize(
    ("keys", "expected", "detail"),
    [
        ({"exec": ["true"]}, DONE, "exited 0"),
        ({"exec": "printf 'no space'; exit 11"}, FAILED, "exited 11: no space"),
        ({"exec": "kill -9 $$"}, FAILED, "exited 137"),
        ({"exec": "echo FATAL; echo fine", "fail_match": "FATAL"}, FAILED, "the output says: FATAL"),
        ({"exec": "echo fine", "fail_match": "FATAL"}, DONE, "exited 0"),
        ({"exec": "echo booting", "contains": "listening"}, FAILED, "exited 0 before it printed listening: booting"),
        ({"exec": "echo complete; sleep 0.3; echo oops; exit 1", "match": "complete"}, FAILED, "exited 1: oops"),
        ({"exec": "echo complete; sleep 0.3; echo bye", "match": "complete"}, DONE, "the output says: complete"),
        ({"exec": "echo ok; exit 1", "until": 'exec.exit_code == 1 and "ok" in text'}, DONE, "ok"),
        ({"exec": "no-such-program | gzip > out.gz"}, FAILED, "exited 127"),
        ({"exec": "cd /no/such/folder\necho went on"}, FAILED, "/no/such/folder"),
        ({"serve": "echo port is taken; exit 1", "contains": "listening"}, FAILED, "port is taken"),
        ({"exec": "echo up", "match": "up", "stable_for": 30}, FAILED, "before 30s had passed"),
        ({"exec": "exit 3", "until": "exec.exit_code in [0, 3]"}, DONE, "exited 3"),
        ({"exec": "echo a; echo ok", "until": 'exec.exit_code == 0 and "ok" in text'}, DONE, "ok"),
        ({"exec": ["./no-such-program"]}, UNREADABLE, "command not found: ./no-such-program"),
        ({"exec": "./no-such-program --full"}, UNREADABLE, "not found"),
        ({"exec": "echo migrated; no-such-program"}, FAILED, "exited 127"),
    ],
)
def test_a_job_gets_the_verdict_of_its_lines_and_then_its_exit_code(program, keys, expected, detail):
    record = run(program, **keys)
    assert (ending(record), record["already"]) == (expected, False)
    assert detail in record["detail"]


def test_a_failed_jobs_message_has_its_quotes_once(program):
    record = run(program, exec=["sh", "-c", "echo 'no space'; exit 3"], contains="complete")
    name = "sh -c \"echo 'no space'; exit 3\""
    assert record["message"] == f"{name}: failed: exited 3 before it printed complete: no space"


def test_a_job_that_has_printed_its_line_says_that_it_waits_for_the_end(program):
    watch = program.add(exec=JOB, contains="working", timeout=50)
    eventually(lambda: "use serve" in program.run("show", watch).out)
    assert program.show(watch)["state"] == "active"
    let_go(program)
    assert ending(verdict(program, watch)) == DONE


def test_a_server_holds_on_its_line_and_stays_up(program):
    assert ending(run(program, serve=f"{NOTE_START}; echo listening; cat", contains="listening")) == DONE
    assert alive(starts(program)[0])


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"serve": "./server"}, "contains: Listening"),
        ({"exec": "if true | cat"}, "set +e;"),
        ({"command": "! kubectl get pod x"}, "until: command.exit_code == 0"),
    ],
)
def test_a_definition_that_could_hide_a_failure_is_refused(program, keys, advice):
    refused = program.run("add", "-f", program.definition({"timeout": 5, **keys}))
    assert refused.code == 2 and advice in refused.err


def test_the_work_of_a_silent_job_is_seen():
    with subprocess.Popen(["sh", "-c", "timeout 30 yes > /dev/null; :"], start_new_session=True) as supervisor:
        group = ProcessGroup(eventually(psutil.Process(supervisor.pid).children)[0].pid, supervisor.pid)
        try:
            before = eventually(lambda: work_done(group))
            eventually(lambda: work_done(group) > before)
        finally:
            os.kill(group.pid, signal.SIGTERM)


def test_the_exec_command_gives_the_job_its_own_flags_and_our_surroundings(program):
    umask = os.umask(0o027)
    try:
        script = 'echo "$PWD $COLOUR $(umask) $0"; cat'
        result = program.run("exec", "--wait", "--json", "--", "sh", "-c", script, "--wait", env={"COLOUR": "red"})
    finally:
        os.umask(umask)
    assert (result.code, result.record["output"]) == (0, f"{program.folder} red 0027 --wait")
    assert {stat.S_IMODE(path.stat().st_mode) for path in program.home.glob("jobs/*/*")} == {0o600}


def test_a_flag_that_may_be_ours_is_not_passed_to_the_job_unasked(program):
    refused = program.run("exec", "touch", "ran", "--timeout", "5m")
    assert refused.code == 2 and "--timeout could be the job's" in refused.err
    assert program.run("exec", "--wait", "test ! -e ran && touch ran").code == 0


def test_a_job_runs_once_and_keeps_its_exit_code_when_the_runner_is_killed(program):
    watch = program.add(exec=JOB, timeout=50)
    starts(program)
    kill_and_wait(program.runner())
    let_go(program, 5)
    assert verdict(program, watch)["detail"] == "exited 5: last words"
    assert len(starts(program)) == 1
    assert program.run("output", watch).out == "working\nlast words\n"


def test_a_job_outlives_its_killed_supervisor_and_its_outcome_is_then_unknown(program):
    watch = program.add(exec=f"{NOTE_START}; {AWAIT_GO}; echo more; touch finished", timeout=50)
    kill_and_wait(psutil.Process(starts(program)[0]).ppid())
    polls = program.show(watch)["polls"]
    eventually(lambda: program.show(watch)["polls"] > polls + 1)
    let_go(program)
    record = verdict(program, watch)
    assert ending(record) == ("errored", "disappeared") and "outcome unknown" in record["detail"]
    assert (program.folder / "finished").exists() and len(starts(program)) == 1


def test_a_supervisor_is_small_shows_no_secret_and_outlasts_sigterm(program):
    watch = program.add(exec=f": https://ann:hunter2-secret@db/; {JOB}", timeout=50)
    supervisor = psutil.Process(starts(program)[0]).parent()
    assert "hunter2" not in " ".join(supervisor.cmdline())
    assert supervisor.memory_info().rss < 15_000_000
    supervisor.send_signal(signal.SIGTERM)
    let_go(program)
    assert ending(verdict(program, watch)) == DONE


def test_a_daemon_that_holds_the_pipe_is_not_waited_for_and_may_print_on(program):
    assert ending(run(program, exec=f"({AWAIT_GO}; echo late; touch survived) & echo started")) == DONE
    let_go(program)
    eventually((program.folder / "survived").exists)


def test_a_time_out_leaves_the_job_running_until_it_is_killed(program):
    watch = program.add(exec=f"sleep 60 & echo $! >> starts; {JOB}", timeout=4)
    pids, record = starts(program, 2), verdict(program, watch)
    assert ending(record) == ("timed_out", "deadline")
    assert all(map(alive, pids))
    assert program.run("cancel", "--kill", watch).code == 0
    assert not any(map(alive, pids))


def test_delete_removes_the_files_and_leaves_the_job(program):
    watch = program.add(exec=f"{JOB.partition('; exit')[0]}; touch finished", timeout=50)
    starts(program)
    assert "--keep" in program.run("delete", watch).err
    deleted = program.run("delete", "--keep", watch)
    assert "left running" in deleted.out + deleted.err
    assert not list(program.home.glob("jobs/*"))
    let_go(program)
    eventually((program.folder / "finished").exists)


def test_a_skipped_job_has_gone_before_the_next_step_begins(program):
    slow_to_die = f"trap 'echo FATAL; sleep 1; touch gone; exit 1' TERM; {JOB}"
    steps = [{"exec": slow_to_die, "fail_match": "FATAL"}, {"exec": "test -e gone"}]
    group = program.add(steps=steps, timeout=50)
    starts(program)
    assert program.run("skip", group + 1).code == 2
    assert program.run("skip", "--kill", group + 1).code == 0
    assert ending(verdict(program, group)) == DONE


@pytest.mark.parametrize(
    ("keys", "expected"),
    [({}, DONE), ({"fail_match": "FATAL"}, ("errored", "ambiguous")), ({"fail_match": "the end"}, FAILED)],
)
def test_lines_that_were_dropped_unjudged_forbid_success_only_if_a_condition_reads_them(program, keys, expected):
    watch = program.add(exec=f"{NOTE_START}; {AWAIT_GO}; echo FATAL; {FLOOD}; echo the end", timeout=120, **keys)
    pid = starts(program)[0]
    kill_and_wait(program.runner())
    let_go(program)
    eventually(lambda: not alive(pid), 60)
    assert 85_000_000 < sum(path.stat().st_size for path in program.home.glob("jobs/*/*")) <= 100_000_000
    assert ending(verdict(program, watch)) == expected
    program.run("delete", watch)


@pytest.mark.parametrize("ends_first", ["job", "watch"])
def test_conditions_see_a_secret_that_is_neither_shown_nor_kept(program, ends_first):
    say = "echo https://ann:hunter2-secret@db/ | cut -d: -f3 | cut -d@ -f1"
    script = say if ends_first == "job" else f"{say}; {AWAIT_GO}; {say}"
    record = run(program, **{"exec" if ends_first == "job" else "serve": script}, match="^hunter2.s")
    assert (ending(record), record["output"]) == (DONE, "***")
    assert program.run("output", record["id"]).out == "***\n"
    let_go(program)
    eventually(lambda: kept_output(program) == b"***\n" * script.count(say))
    eventually(lambda: not list(program.home.glob("jobs/*/secrets")))


def test_output_follows_a_job_to_its_end(program):
    watch = program.add(exec=JOB, timeout=50)
    following = program.start("output", watch, "--follow")
    eventually(lambda: following.out == "working\n")
    assert following.running
    let_go(program)
    assert following.finish().out == "working\nlast words\n"


def test_check_runs_no_job(program):
    program.run("check", "--exec", "touch ran", "--timeout", 5)
    assert not (program.folder / "ran").exists() and not (program.home / "jobs").exists()


def test_a_job_and_its_exit_code_outlive_the_install_that_started_it(program, tmp_path_factory):
    install = tmp_path_factory.mktemp("install")
    shutil.copytree(Path(watchtui.__file__).parent, install / "watchtui")
    added = program.run("exec", "--json", "--", "sh", "-c", JOB, env={"PYTHONPATH": str(install)}).record
    assert str(install) in psutil.Process(starts(program)[0]).parent().cmdline()
    kill_and_wait(program.runner())
    shutil.rmtree(install)
    let_go(program, 5)
    assert verdict(program, added["id"])["detail"] == "exited 5: last words"
