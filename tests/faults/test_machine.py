"""Real faults of the machine. Each is told of, and once its cause has gone everything goes on by itself.

WATCHTUI_LOCK_SECONDS=60 keeps the database locked for a full minute.
"""

import os
import resource
import shutil
import signal
import sqlite3
import threading
import time
from contextlib import closing, contextmanager

import psutil
import pytest

from tests.support import program as programs
from tests.support.outcomes import DONE, ending, verdict_of
from tests.support.stored import sql
from tests.support.waiting import alive, eventually
from tests.support.web import Reply
from watchtui._home.lock import lock_holder
from watchtui._home.paths import Home

LOCK_SECONDS = float(os.environ.get("WATCHTUI_LOCK_SECONDS", 0))
COUNTED_ACTION = {"run": ["sh", "-c", "echo ran >> ran"]}


@contextmanager
def limited(pid, what, limit):
    process = psutil.Process(pid)
    usual, hard = process.rlimit(what)
    process.rlimit(what, (limit, hard))
    try:
        yield
    finally:
        if alive(pid):
            process.rlimit(what, (usual, hard))


def disk_full(pid):
    """No write past a file's first kilobytes succeeds."""
    return limited(pid, resource.RLIMIT_FSIZE, 4096)


@contextmanager
def locked(program):
    with closing(sqlite3.connect(program.home / "watchtui.db", isolation_level=None, timeout=30)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        until = time.monotonic() + LOCK_SECONDS
        yield
        time.sleep(max(until - time.monotonic(), 0))


@contextmanager
def frozen(pid):
    """Not in the middle of a write, which would also keep others from writing."""
    with closing(sqlite3.connect(os.environ["WATCHTUI_HOME"] + "/watchtui.db", timeout=30)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        os.kill(pid, signal.SIGSTOP)
        eventually(lambda: psutil.Process(pid).status() == psutil.STATUS_STOPPED)
    try:
        yield
    finally:
        if alive(pid):
            os.kill(pid, signal.SIGCONT)


@pytest.fixture
def unprivileged(monkeypatch):
    """Root would write to a read-only folder all the same."""
    if os.geteuid() == 0:
        monkeypatch.setattr(programs, "COMMAND", ["setpriv", "--bounding-set=-dac_override", *programs.COMMAND])


@contextmanager
def read_only(*paths):
    modes = {path: path.stat().st_mode for path in paths}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


def polled(program, **keys):
    """A watch on the file "flag" that a runner has begun to poll."""
    watch_id = program.add(**{"file": "flag", "every": 0.1, "timeout": "10m"} | keys)
    eventually(lambda: program.show(watch_id)["polls"])
    return watch_id


def holds_for_a_moment(program):
    (program.folder / "flag").touch()
    log = program.home / "runner.log"
    eventually(lambda: log.exists() and "is done, which can't be stored yet" in log.read_text(), 40)
    (program.folder / "flag").unlink()


@pytest.mark.parametrize(("fault", "words"), [("full", "disk"), ("locked", "keeps it locked")])
def test_a_verdict_that_cannot_be_written_is_kept_and_whoever_waits_is_told(program, web, fault, words):
    web.script("/ops", "")
    program.config(channels={"ops": f"json://{web.address}/ops"})
    watch_id = polled(program, notify="ops", on_done=COUNTED_ACTION)
    waiter = program.start("wait", "--id", watch_id, "--json")
    with disk_full(program.runner()) if fault == "full" else locked(program):
        holds_for_a_moment(program)
        eventually(lambda: words in waiter.err)
        assert words in program.run("doctor").out
        assert [program.run(*command).code for command in (["status"], ["list"], ["show", watch_id])] == [0, 0, 0]
        assert not web.requests() and not (program.folder / "ran").exists()
    assert ending(waiter.finish()) == DONE
    eventually(lambda: program.runner() is None)
    assert (len(web.requests()), (program.folder / "ran").read_text()) == (1, "ran\n")


def test_a_runner_that_is_stopped_says_that_it_waits_to_write_its_verdict(program):
    watch_id = polled(program)
    with disk_full(program.runner()):
        holds_for_a_moment(program)
        stop = program.start("stop")
        eventually(lambda: "will stop once it has stored" in stop.err)
    assert (stop.finish().code, program.show(watch_id)["state"]) == (0, "done")


def test_a_watch_that_is_added_while_a_runner_is_slow_to_stop_is_not_stranded(program, web):
    held = threading.Event()
    web.script("/ops", lambda _: held.wait(60))
    program.config(channels={"ops": f"json://{web.address}/ops?rto=30"})
    program.add(file=".", timeout="10m", notify="ops")
    eventually(web.requests)
    stop = program.start("stop")
    eventually(lambda: lock_holder(Home.find()).leaving)
    watch_id = program.add(file=".", timeout="10m")
    held.set()
    assert stop.finish().code == 0
    eventually(lambda: program.show(watch_id)["state"] == "done")


def test_a_dashboard_that_quits_says_that_it_waits_to_write_its_verdict(program, pane):
    pane.start().shows("runner: here")
    watch_id = polled(program)
    with disk_full(pane.pid):
        holds_for_a_moment(program)
        pane.keys("q")
        pane.shows("Waiting for")
    assert (pane.exit_code(), program.show(watch_id)["state"]) == (0, "done")


def test_an_add_on_a_full_disk_is_refused_whole(program, monkeypatch):
    polled(program)
    with monkeypatch.context() as patch:
        patch.setattr(programs, "COMMAND", ["prlimit", "--fsize=2048:", *programs.COMMAND])
        result = program.run("add", "--file", "other", "--timeout", "1m")
    assert (result.code, "can't use" in result.err, len(program.records("list"))) == (2, True, 1)


@pytest.mark.parametrize("what", [".", "watchtui.db"])
def test_what_is_read_only_is_named_and_a_runner_waits_for_it(program, unprivileged, what):
    polled(program)
    runner = program.runner()
    program.run("stop")
    eventually(lambda: not alive(runner))
    (program.folder / "flag").touch()
    with read_only(program.home / what):
        for command in (["status"], ["list"], ["show", 1], ["wait", "--id", 1], ["cancel", 1]):
            result = program.run(*command)
            assert (result.code, "writable" in result.err) == (2, True), result
        runner = program.start("run", "--until-idle")
        eventually(lambda: "writable" in runner.err)
    assert (runner.finish().code, program.show(1)["state"]) == (0, "done")


def test_a_runner_at_work_goes_on_when_its_folder_becomes_read_only(program, unprivileged):
    program.add("--no-start", file="flag", every=0.1, timeout="10m", on_done=COUNTED_ACTION)
    program.start("run")
    eventually(lambda: program.show(1)["polls"])
    with read_only(program.home, program.home / "surroundings"):
        refused = program.run("add", "--file", "other", "--timeout", "1m")
        assert (refused.code, "Permission denied" in refused.err) == (2, True)
        (program.folder / "flag").touch()
        assert verdict_of(program, 1) == DONE
        eventually((program.folder / "ran").exists)


def test_with_no_descriptors_no_watch_ends_wrongly_and_no_action_or_message_is_lost(program, web):
    web.script("/ops", "")
    program.config(channels={"ops": f"json://{web.address}/ops"})
    keys = [
        {"file": "flag", "until": "file.exists", "notify": "ops", "on_done": COUNTED_ACTION},
        {"command": "cat later || true", "until": 'text == "up"', "max_errors": 1},
        {"tcp": web.address, "until": "not reachable"},
    ]
    batch = program.definition([each | {"every": 0.1, "timeout": "10m"} for each in keys])
    acting, strict, gone = (record["id"] for record in program.records("add", "-f", batch))
    eventually(lambda: all(record["polls"] for record in program.records("list")))
    with limited(program.runner(), resource.RLIMIT_NOFILE, 3):
        (program.folder / "flag").touch()
        newcomer = program.add(http=web.script("/up", "up"), timeout="10m", max_errors=1)
        waiter = program.start("wait", "--id", newcomer, "--json")
        eventually(lambda: "open files" in waiter.err)
        eventually(lambda: len(sql("SELECT 1 FROM outbox WHERE status = 'pending' AND attempts")) == 2)
        assert "not started: too many open files" in program.run("show", acting).out
        for watch_id in (strict, gone):
            eventually(lambda watch_id=watch_id: "too many open files" in (program.show(watch_id)["error"] or ""))
    (program.folder / "later").write_text("up")
    assert (ending(waiter.finish()), verdict_of(program, strict)) == (DONE, DONE)
    eventually(lambda: sql("SELECT status FROM outbox") == [("done",)] * 2, 60)
    assert (len(web.requests("/ops")), (program.folder / "ran").read_text()) == (1, "ran\n")
    assert program.show(gone)["state"] == "active"


def test_a_frozen_runner_is_reported_and_blames_no_target_for_its_absence(program, web):
    url = web.script("/slow", Reply("no", delay=3600), "yes")
    watch_id = program.add(http=url, match="yes", poll_timeout=6, max_errors=1, timeout="10m")
    eventually(web.requests)
    waiter = program.start("wait", "--id", watch_id, "--json")
    with frozen(int((program.home / "runner.lock").read_text().split()[0])):
        eventually(lambda: "is suspended" in waiter.err)
        eventually(lambda: time.monotonic() > web.requests()[0].at + 7)
    assert ending(waiter.finish()) == DONE


def test_a_deadline_that_passes_while_the_runner_is_frozen_gets_a_last_look(program):
    watch_id = polled(program)
    with frozen(program.runner()):
        sql("UPDATE counters SET schedule_revision = schedule_revision + 1")
        sql(
            "UPDATE watches SET deadline = ?, schedule_revision = (SELECT schedule_revision FROM counters)", time.time()
        )
        (program.folder / "flag").touch()
        time.sleep(3)
    record = program.record("wait", "--id", watch_id)
    assert (record["state"], record["late"]) == ("done", True)


def test_stop_reaches_a_frozen_runner(program):
    polled(program)
    with frozen(program.runner()):
        assert (program.run("stop").code, program.runner()) == (0, None)


def test_a_watch_says_that_its_folder_is_gone_and_goes_on_when_it_is_back(program):
    folder = program.folder / "job"
    folder.mkdir()
    keys = {"command": "ls", "match": "result", "every": 0.1, "timeout": "10m"}
    watch_id = program.record("add", "-f", program.definition(keys), cwd=folder)["id"]
    eventually(lambda: program.show(watch_id)["polls"])
    shutil.rmtree(folder)
    eventually(lambda: "can't enter the watch's folder" in (program.show(watch_id)["error"] or ""))
    folder.mkdir()
    (folder / "result").touch()
    assert verdict_of(program, watch_id) == DONE


def test_an_action_says_that_its_folder_is_gone(program):
    folder = program.folder / "job"
    folder.mkdir()
    keys = {"file": "/", "timeout": "10m", "on_done": COUNTED_ACTION}
    program.run("add", "--no-start", "-f", program.definition(keys), cwd=folder)
    folder.rmdir()
    program.run("run", "--until-idle")
    assert f"can't enter the watch's folder {folder}" in program.run("show", 1).out


def test_a_database_that_is_deleted_in_use_is_reported_and_its_runner_leaves(program):
    watch_id = polled(program)
    runner, waiter = program.runner(), program.start("wait", "--id", watch_id)
    # Its second connection is the one that it waits on.
    eventually(lambda: sum(file.path.endswith(".db") for file in psutil.Process(waiter.pid).open_files()) > 1)
    (program.home / "watchtui.db").unlink()
    result = waiter.finish()
    assert (result.code, "deleted or replaced" in result.err) == (2, True), result
    eventually(lambda: not alive(runner))


FORWARDED = {"SSH_CONNECTION": "192.0.2.1 5 192.0.2.2 22", "SSH_AUTH_SOCK": "agent.1"}


@pytest.mark.parametrize(
    ("keys", "env", "warns"),
    [
        ({"command": {"run": "true", "ssh": "build.invalid"}}, FORWARDED, True),
        ({"command": "git ls-remote origin"}, FORWARDED, True),
        ({"file": "x", "on_done": {"run": ["scp", "x", "build.invalid:"]}}, FORWARDED, True),
        ({"file": "x"}, FORWARDED, False),
        ({"command": "git ls-remote origin"}, FORWARDED | {"SSH_AGENT_PID": "1"}, False),
        ({"command": "git ls-remote origin"}, {"SSH_AUTH_SOCK": "agent.1"}, False),
    ],
)
def test_a_watch_that_leans_on_a_forwarded_agent_is_added_with_a_warning(program, keys, env, warns):
    program.env = {name: value for name, value in program.env.items() if not name.startswith("SSH_")}
    result = program.run("add", "--no-start", "-f", program.definition(keys | {"timeout": 60}), env=env)
    assert (result.code, "agent seems to be forwarded" in result.err) == (0, warns)
