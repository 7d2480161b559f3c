"""`wait` with jobs, servers, messages, questions and a command after `--`, through the real command."""

import os
import pty
import re
import select
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.program import COMMAND
from tests.support.waiting import alive, eventually, free_port
from tests.support.web import Reply

BOUND = ("-t", 60)
JOB = "sleep 600 & echo $! > pid; wait"
AS_PROCESS_1 = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc"]


def pid_in(program, name="pid"):
    path = program.folder / name
    return int(eventually(lambda: path.exists() and path.read_text().strip(), 60))


@pytest.fixture
def serve():
    """The arguments for a web server that has a child, and for its URL."""
    port = free_port()
    server = f"sleep 600 & echo $! > pid; exec {sys.executable} -m http.server -b 127.0.0.1 {port}"
    return "--serve", server, f"http://127.0.0.1:{port}/", *BOUND


@pytest.fixture
def hook(program, web):
    program.config(channels={"ops": f"json://{web.address}/hook"})
    return lambda *replies: web.script("/hook", *replies)


def test_the_command_takes_the_process_and_has_stdout_to_itself(program):
    waiting = program.start("wait", "--exec", "echo job", "--json", *BOUND, "--", "sh", "-c", "echo $$; exit 5")
    result = waiting.finish()
    assert (result.code, result.out) == (5, f"{waiting.pid}\n") and '"done"' in result.err


def test_the_command_inherits_no_child_or_temporary_folder_of_a_job(program, tmp_path_factory):
    temporary = tmp_path_factory.mktemp("temporary")
    children = "import psutil; print(psutil.Process().children())"
    steps = program.definition({"steps": [{"exec": "true"}, {"command": "true"}], "timeout": 60})
    result = program.run("wait", "-f", steps, "--", sys.executable, "-c", children, env={"TMPDIR": str(temporary)})
    assert result.out == "[]\n" and list(temporary.iterdir()) == []


@pytest.mark.parametrize(("flags", "code"), [(("--exec", "exit 9"), 1), (("--file", "no", "--max-polls", 1), 124)])
def test_the_command_is_not_run_after_a_bad_verdict(program, flags, code):
    assert program.run("wait", *flags, *BOUND, "--", "touch", "ran").code == code
    assert not (program.folder / "ran").exists()


def test_a_server_and_its_children_end_after_the_command_which_gives_the_code(program, serve):
    result = program.run("wait", *serve, "--", "sh", "-c", "kill -0 $(cat pid) && exit 5")
    assert result.code == 5 and not alive(pid_in(program))


@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 7), (signal.SIGINT, 7), (signal.SIGKILL, -9)])
def test_a_signal_is_passed_to_the_command_and_the_server_ends_all_the_same(program, serve, number, code):
    tests = "trap 'kill -0 $(cat pid) && exit 7' TERM INT; echo $$ > tests; while :; do sleep 0.1; done"
    waiting = program.start("wait", *serve, "--", "sh", "-c", tests)
    command = pid_in(program, "tests")
    waiting.signal(number)
    try:
        assert waiting.finish().code == code
        eventually(lambda: not alive(pid_in(program)))
    finally:
        if alive(command):
            os.kill(command, signal.SIGKILL)


def test_a_server_that_exits_first_fails_with_its_last_lines(program):
    flags = ("--serve", "echo no such module; echo Bye; exit 3", f"127.0.0.1:{free_port()}", "-q", "-t", 600)
    result = program.run("wait", *flags, "--", "touch", "ran")
    assert result.code == 1 and "no such module" in result.err.partition("exited")[2]


def test_a_server_that_has_detached_itself_is_reported(program):
    flags = ("--serve", "(sleep 1; touch up.pid) >/dev/null 2>&1 &", "--file", "up.pid", *BOUND)
    result = program.run("wait", *flags, "--", "true")
    assert result.code == 0 and "detached" in result.err


def test_someone_elses_server_is_ambiguous_and_nothing_is_run(program, web):
    result = program.run("wait", "--serve", "touch ran", web.script("/", "up"), *BOUND, "--", "touch", "ran")
    assert result.code == 3 and "another server" in result.err and not (program.folder / "ran").exists()


def test_a_lone_server_is_left_running_with_its_pid_and_its_output(program, tmp_path_factory):
    server = "echo Listening; until [ -e go ]; do sleep 0.1; done; echo later; exec sleep 600"
    env = {"TMPDIR": str(tmp_path_factory.mktemp("temporary"))}
    result = program.run("wait", "--serve", server, "--contains", "Listening", *BOUND, env=env)
    pid, output = re.search(r"pid (\d+); its output is in (.*)", result.err).groups()
    try:
        (program.folder / "go").touch()
        eventually(lambda: (program.folder / output).read_text() == "Listening\nlater\n")
        assert result.code == 0 and alive(int(pid))
    finally:
        os.kill(int(pid), signal.SIGKILL)


def test_a_server_among_steps_ends_with_the_wait(program):
    steps = [{"serve": "sleep 600 & echo $! > pid; echo up; wait", "contains": "up"}, {"exec": "kill -0 $(cat pid)"}]
    assert program.wait(steps=steps, timeout=60).code == 0 and not alive(pid_in(program))


def test_output_goes_to_stderr_as_it_comes_masked_and_under_its_steps_name(program):
    job = "echo using $API_TOKEN; until [ -e go ]; do sleep 0.1; done; printf unfinished"
    file = program.definition({"steps": [{"name": "build", "exec": job}], "timeout": 60})
    waiting = program.start("wait", "-f", file, env={"API_TOKEN": "tok-91f3aa"})
    eventually(lambda: "build | using ***\n" in waiting.err, 60)
    (program.folder / "go").touch()
    result = waiting.finish()
    assert result.code == 0 and "build | unfinished\n" in result.err and "tok-91f3aa" not in result.out + result.err


def test_quiet_keeps_only_failures(program):
    steps = [{"name": "first", "exec": "echo chatter"}, {"name": "second", "exec": "cat said; test -e fine"}]
    (program.folder / "said").write_text("no space\n")
    failed = program.run("wait", "-q", "-f", file := program.definition({"steps": steps, "timeout": 60}))
    assert (failed.code, failed.err) == (1, "") and "no space" in failed.out and "chatter" not in failed.out
    (program.folder / "fine").touch()
    assert vars(program.run("wait", "-q", "-f", file)) == {"code": 0, "out": "", "err": ""}


def test_it_stays_for_its_message_and_its_action(program, web, hook):
    hook(Reply(status=503), "ok")
    result = program.wait(
        command="true", notify="ops", on_done={"run": ["sh", "-c", "sleep 0.3; touch acted"]}, timeout=60
    )
    assert (result.code, len(web.requests("/hook"))) == (0, 2) and (program.folder / "acted").exists()


def test_a_message_gets_one_attempt_before_the_command(program, web, hook):
    hook(Reply(status=503))
    result = program.run("wait", "--command", "true", "--notify", "ops", *BOUND, "--", "echo", "ran")
    assert (result.out, len(web.requests("/hook"))) == ("ran\n", 1) and "ops was not sent" in result.err


def test_an_on_done_that_fails_makes_the_code_1_and_an_on_fail_changes_none(program):
    result = program.run("wait", "--command", "true", "--on-done", "{run: [false]}", *BOUND, "--", "echo", "ran")
    assert (result.code, result.out) == (1, "") and "on_done" in result.err
    result = program.wait(file="no", max_polls=1, on_fail={"run": ["false"]})
    assert result.code == 124 and "on_fail" in result.err


def test_a_job_is_ended_at_the_bound_before_on_fail_runs(program):
    action = {"run": ["sh", "-c", "kill -0 $(cat pid) || touch acted"]}
    result = program.wait(exec="echo $$ > pid; echo up; exec sleep 600", fail_contains="up", on_fail=action, timeout=60)
    assert result.code == 1 and (program.folder / "acted").exists()


@pytest.mark.parametrize("kind", ["exec", "serve", "stream", "command"])
@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGKILL])
def test_nothing_outlives_the_wait(program, kind, number):
    waiting = program.start("wait", f"--{kind}", JOB, "--contains", "never", *BOUND)
    child = pid_in(program)
    waiting.signal(number)
    waiting.finish()
    eventually(lambda: not alive(child))


def test_with_any_a_files_other_jobs_are_ended_and_cleaned_up(program):
    slow = {"exec": JOB, "cleanup": {"exec": "touch cleaned"}, "timeout": 60}
    result = program.run("wait", "--any", "-f", program.definition([slow, {"file": "pid", "timeout": 60}]))
    assert result.code == 0 and not alive(pid_in(program)) and (program.folder / "cleaned").exists()


def test_with_any_a_job_of_a_group_is_not_cut_short(program):
    job = "touch began; sleep 1; touch ended"
    assert program.run("wait", "--any", "--exec", job, "--file", "began", *BOUND).code == 0
    assert (program.folder / "ended").exists()


@pytest.mark.parametrize("as_process_1", [False, True])
@pytest.mark.parametrize("signals", [1, 2])
def test_a_signal_runs_the_cleanup_and_a_second_skips_it(program, as_process_1, signals):
    if as_process_1 and (sys.platform != "linux" or subprocess.run([*AS_PROCESS_1, "true"]).returncode):
        pytest.skip("needs a pid namespace")
    cleanup = {"exec": "echo $$ > cleaning; until [ -e go ]; do sleep 0.1; done; touch cleaned"}
    file = program.definition(
        {"steps": [{"exec": JOB, "cleanup": cleanup, "undo": {"exec": "touch undone"}}], "timeout": 60}
    )
    argv = [*AS_PROCESS_1 * as_process_1, *COMMAND, "wait", "-f", file, "--", "touch", "ran"]
    with subprocess.Popen(argv, cwd=program.folder, env=program.env, start_new_session=True) as process:
        try:
            pid_in(program)
            waiting = psutil.Process(process.pid).children()[0] if as_process_1 else process
            waiting.terminate()
            pid_in(program, "cleaning")
            waiting.terminate() if signals == 2 else (program.folder / "go").touch()
            assert process.wait(60) == 128 + signal.SIGTERM
        finally:
            process.kill()
    made = {path.name for path in program.folder.iterdir()} & {"cleaned", "undone", "ran"}
    assert made == ({"cleaned"} if signals == 1 else set())
    assert as_process_1 or not (alive(pid_in(program)) or alive(pid_in(program, "cleaning")))


def test_a_signal_that_stops_a_rollback_still_prints_the_verdict_and_what_is_left(program):
    file = program.definition({"steps": [{"name": "a", "exec": "false", "undo": {"exec": JOB}}], "timeout": 60})
    argv, piped = [*COMMAND, "wait", "-f", file], {"stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(argv, cwd=program.folder, env=program.env, start_new_session=True, **piped) as process:
        try:
            pid_in(program)
            process.terminate()
            assert "ROLLBACK FAILED: undo a: cancelled; not undone: a." in process.communicate(timeout=60)[0]
        finally:
            process.kill()
    assert process.returncode == 128 + signal.SIGTERM


@pytest.mark.parametrize(
    ("typed", "code"), [(["yes\n"], 0), (["\n", "maybe\n", "N\n"], 1), (["\x04"], 1), (["\x03"], 130), ([], 124)]
)
def test_a_question_is_asked_on_the_terminal_and_only_a_yes_approves(program, typed, code):
    steps = [{"approve": "Go on?", "timeout": 60 if typed else 0.5}, {"exec": "touch ran"}]
    file = program.definition({"steps": [{"name": "web1", "steps": steps}], "timeout": 60})
    keyboard, terminal = pty.openpty()
    argv = ["sh", "-c", f'exec "$@" <>{os.ttyname(terminal)} >&0 2>&0', "sh", *COMMAND, "wait", "-f", file]
    shown = bytearray()

    def prompts():
        while select.select([keyboard], [], [], 0)[0]:
            shown.extend(os.read(keyboard, 65536))
        return shown.count(b"web1: Go on? [yes/no]")

    os.write(keyboard, b"yes\n")  # typed before the question, so no answer to it
    process = subprocess.Popen(argv, cwd=program.folder, env=program.env, start_new_session=True)
    try:
        for asked, keys in enumerate(typed):
            eventually(lambda asked=asked: prompts() > asked, 60)
            os.write(keyboard, keys.encode())
        eventually(lambda: prompts() and process.poll() is not None, 60)
    finally:
        process.kill(), process.wait(), os.close(keyboard), os.close(terminal)
    assert (process.returncode, (program.folder / "ran").exists()) == (code, code == 0), shown


def test_a_question_is_refused_without_a_terminal(program):
    result = program.wait(steps=[{"exec": "touch ran"}, {"approve": "Go on?"}], timeout=60)
    assert result.code == 2 and "no terminal" in result.err and not (program.folder / "ran").exists()


def test_a_baseline_that_uses_up_the_bound_earns_the_first_poll_no_more_time(program):
    members = [{"command": "sleep 600", "until": "changed(text)", "poll_timeout": "10m"}]
    result = program.wait(all=members, timeout=1)
    assert result.code in (3, 124) and not result.record["late"]


def test_a_later_steps_baseline_that_hangs_does_not_outlast_the_bound(program):
    steps = [{"exec": "true"}, {"command": "sleep 600", "until": "changed(text)", "poll_timeout": "10m"}]
    assert program.wait(steps=steps, timeout=1).code in (3, 124)
