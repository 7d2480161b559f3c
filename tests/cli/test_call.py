import json
import os
import pty
import subprocess

import pytest

from tests.support import lab
from tests.support.program import COMMAND
from tests.support.web import Reply


@pytest.fixture(autouse=True)
def connector(program, web):
    lab.install(program, web)
    web.script("/upgrade", {"target": 7})
    web.script("/devices/a", {"build": 7, "seen": lab.TOKEN})


def test_the_result_is_printed_with_secrets_masked(program):
    assert json.loads(program.run("call", "lab.status", "host=a").out) == {"build": 7, "seen": "***"}
    assert program.run("call", "lab.greet", "name=a=b; c").out == "hello a=b; c\n"
    assert program.record("call", "lab.greet") == {"ok": True, "result": {"_raw": "hello"}, "watch_id": None}


def test_a_call_says_which_watch_it_started(program):
    result = program.run("call", "lab.upgrade", "host=a", "--yes")
    assert (result.code, json.loads(result.out)) == (0, {"target": 7})
    assert "watchtui wait --id 1" in result.err
    assert program.record("wait", "--id", 1)["state"] == "done"


def test_a_failed_call_exits_1_and_starts_no_watch(program, web):
    web.script("/upgrade", Reply(status=503))
    result = program.run("call", "lab.upgrade", "host=a", "--yes", "--json")
    assert (result.code, result.record["ok"], result.record["watch_id"]) == (1, False, None)
    assert "503" in result.record["error"] and "503" in result.err
    assert not program.records("list")


def test_a_job_that_started_but_isnt_watched_is_no_plain_success(program, web):
    web.script("/upgrade", {"accepted": True})
    result = program.run("call", "lab.upgrade", "host=a", "--yes", "--json")
    assert (result.code, result.record["ok"], result.record["watch_id"]) == (3, True, None)
    assert "{result.target}" in result.record["error"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["lab.upgrade", "host=a"], "add --yes"),
        (["lab.upgrade"], 'needs the argument "host"'),
        (["lab.status", "host=a", "hunter22"], "argument 2 is not KEY=VALUE"),
        (["lab.status", "host=a", "host=b"], "given twice"),
        (["lab.status", "hots=a"], 'did you mean "host"'),
        (["lab.click"], "unsupported"),
        (["lab"], "unknown tool"),
    ],
)
def test_a_bad_call_is_refused_and_runs_nothing(program, web, arguments, words):
    result = program.run("call", *arguments, "--json", stdin="y\n")
    assert (result.code, result.record["ok"]) == (2, False)
    assert words in result.record["error"] and words in result.err
    assert not web.requests()


@pytest.mark.parametrize(("typed", "code", "calls"), [("\n", 2, 0), ("n\n", 2, 0), ("y\n", 0, 1)])
def test_a_terminal_is_asked_and_the_default_is_no(program, web, typed, code, calls):
    ours, theirs = pty.openpty()
    try:
        os.write(ours, typed.encode())
        argv = [*COMMAND, "call", "lab.upgrade", "host=a", "password=hunter22", "--json"]
        done = subprocess.run(argv, env=program.env, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, timeout=60)
        assert "lab.upgrade host=a password=*** is destructive. Run it? [y/N]" in os.read(ours, 4096).decode()
    finally:
        os.close(ours)
        os.close(theirs)
    assert (done.returncode, len(web.requests("/upgrade"))) == (code, calls)
    assert json.loads(done.stdout)["ok"] is (code == 0)
