"""The commands on stored watches, through the real command."""

import re
import subprocess
import sys
from datetime import datetime

import pytest

from tests.support.waiting import alive, eventually
from watchtui import __version__

FLAG = {"file": "flag", "every": 0.1, "timeout": 600}


def raise_flag(program):
    (program.folder / "flag").touch()


def test_a_watch_goes_on_in_the_background_and_is_unseen_until_looked_at(program):
    watch = program.add(**FLAG)
    runner = program.runner()
    assert runner and program.run("status").out == "1 active\n"
    raise_flag(program)
    eventually(lambda: program.run("status").out == "0 active, 1 unseen\n")
    assert f"{watch}*" in program.run("list").out
    assert "done" in program.run("show", watch).out
    assert program.record("status")["unseen"] == 0
    eventually(lambda: not alive(runner))


def test_add_wait_prints_only_the_verdict_and_exits_with_its_code(program):
    result = program.run("add", "--wait", "--json", "--file", "flag", "--max-polls", 1)
    assert (result.code, result.record["id"], result.record["origin"]) == (124, 1, "cli")
    assert program.record("status")["unseen"] == 0


def test_stranded_work_is_reported_and_a_waiter_starts_the_runner(program):
    watch = program.add("--no-start", **FLAG)
    assert "NO RUNNER" in program.run("status").out and "NO RUNNER" in program.run("list").err
    raise_flag(program)
    assert program.run("wait", "--id", watch).code == 0


@pytest.mark.parametrize("command", ["cancel", "delete"])
def test_a_waiter_hears_of_a_cancel_or_a_delete(program, command):
    watch = program.add("--no-start", **FLAG)
    waiting = program.start("wait", "--id", watch, "--json")
    eventually(program.runner)
    assert program.run(command, watch).code == 0
    result = waiting.finish()
    assert (result.code, result.record["state"], result.record["verdict"]) == (4, "cancelled", None)


def test_cancelling_an_ended_watch_changes_nothing(program):
    raise_flag(program)
    watch = program.add(**FLAG)
    ended = program.record("wait", "--id", watch)
    assert program.record("cancel", watch) == ended
    assert program.run("extend", watch, "1m").code == 2


@pytest.mark.parametrize("words", ["show 9", "cancel 1 9", "delete 1 9", "extend 9 1m", "wait --id 9", f"show {9**30}"])
def test_an_unknown_id_exits_2_and_changes_nothing(program, words):
    program.add("--no-start", **FLAG)
    result = program.run(*words.split())
    assert result.code == 2 and "there is no watch" in result.err
    assert program.show(1)["state"] == "active"


def test_extend_moves_the_deadline_and_max_polls_in_step(program):
    before = program.show(program.add("--no-start", file="flag", every=10, timeout=600, max_polls=60))
    after = program.record("extend", before["id"], "5 min")
    moved = datetime.fromisoformat(after["deadline"]) - datetime.fromisoformat(before["deadline"])
    assert (moved.total_seconds(), after["max_polls"]) == (300, 90)
    assert program.runner()


def test_a_file_with_one_bad_watch_stores_nothing(program):
    result = program.run("add", "-f", program.definition([FLAG, {**FLAG, "until": "("}], name="two.yaml"))
    assert result.code == 2 and "two.yaml: line 7: until" in result.err
    assert program.records("list") == []


def test_events_come_in_the_order_of_their_endings(program):
    first, second, third = (program.add("--no-start", origin=origin, **FLAG) for origin in "aba")
    program.run("cancel", third, first, second)
    assert [(each["id"], each["seq"]) for each in program.records("events")] == [(third, 1), (first, 2), (second, 3)]
    assert [each["id"] for each in program.records("events", "--origin", "a", "--since", 1)] == [first]
    assert len(program.records("list", "--state", "cancelled")) == 3


def test_following_events_starts_a_runner_and_prints_each_ending(program):
    following = program.start("events", "--follow")
    program.add("--no-start", message="flag is up", **FLAG)
    raise_flag(program)
    eventually(lambda: "flag is up" in following.out)


def test_stop_ends_the_runner_and_keeps_the_watch(program):
    watch = program.add(**FLAG)
    runner = program.runner()
    assert f"pid {runner}" in program.run("run").out
    assert program.run("stop").code == 0
    eventually(lambda: not alive(runner))
    assert (program.runner(), program.show(watch)["state"]) == (None, "active")


def test_status_creates_nothing_and_loads_no_heavy_library(program):
    argv = [sys.executable, "-X", "importtime", "-m", "watchtui", "status"]
    done = subprocess.run(argv, env=program.env, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "sqlite3" in loaded and not loaded & {"asyncio", "click", "yaml", "httpx", "textual"}
    assert list(program.home.iterdir()) == []


def test_help_lists_every_command_and_each_has_an_example(program):
    assert program.run("--version").out == f"watchtui {__version__}\n"
    commands = re.findall(r"^  ([a-z]+)  ", program.run("--help").out, re.MULTILINE)
    assert {"wait", "add", "check", "list", "show", "cancel", "delete", "extend", "status", "events"} < set(commands)
    assert [name for name in commands if "Example" not in program.run(name, "--help").out] == []
    assert 'did you mean "list"' in program.run("lsit").err


def test_a_change_of_runner_does_not_hurry_the_next_poll(program, web):
    watch = program.add(http=web.script("/slow", {}), until="done", every="1h", max_polls=2)
    eventually(lambda: program.show(watch)["polls"])
    program.run("stop")
    assert program.run("add", "--wait", "--http", web.script("/other", {}), "--max-polls", 1).code == 0
    assert (program.show(watch)["state"], len(web.requests("/slow"))) == ("active", 1)


def test_stop_returns_once_a_running_action_has_finished(program):
    raise_flag(program)
    program.add(on_done={"run": ["sh", "-c", "touch began; sleep 3; touch ended"]}, **FLAG)
    eventually((program.folder / "began").exists)
    assert program.run("stop").code == 0
    assert (program.folder / "ended").exists()


def test_a_runner_with_no_work_still_prunes(program):
    program.run("cancel", program.add("--no-start", **FLAG))
    program.config(keep="1ms")
    program.run("run", "--until-idle")
    assert program.records("list") == []


def test_doctor_names_a_bad_key_and_a_bad_theme(program):
    program.config(keys={"delet": "z"}, theme="nrod")
    result = program.run("doctor")
    assert result.code == 1 and 'did you mean "delete"' in result.out and 'did you mean "nord"' in result.out
