"""`wait`, `wait_async` and `serving`: their arguments, results and errors."""

import dataclasses
import os
import pickle
import signal
import socket
import sys
from datetime import timedelta

import pytest

import watchtui
from tests.support.waiting import alive, eventually, free_port
from tests.support.web import Reply
from watchtui._api.keywords import AddKeywords, WaitKeywords
from watchtui._core.definitions.options import OPTION_FOR

FAST = {"every": 0.1, "timeout": 60}
BUILD = {"until": 'result == "ok"', "fail_when": 'result == "bad"'}


def raised(*targets, **keys):
    with pytest.raises((watchtui.NotHeld, watchtui.BadDefinition)) as caught:
        watchtui.wait(*targets, **keys)
    return caught.value


def test_the_keywords_are_the_keys_of_a_definition():
    keys = {"from_" if key == "from" else key for key in OPTION_FOR} | {"any", "again", "definition", "cwd", "env"}
    assert WaitKeywords.__annotations__.keys() == keys - {"after"} | {"call", "inline"}
    assert AddKeywords.__annotations__.keys() == keys | {"no_start"}


def test_a_result_has_the_fields_of_the_json_record(program, web):
    url = web.script("/b", {"result": "ok", "share": 0.5, "items": [1, None]})
    record, result = program.record("wait", url, "-t", 60), dataclasses.asdict(watchtui.wait(url, timeout=60))
    assert result.keys() - record.keys() == {"value", "servers"}
    differing = {key for key in record if repr(record[key]) != repr(result[key])}
    assert differing <= {"created_at", "began_at", "deadline", "ended_at", "origin"}


@pytest.mark.parametrize("format", ["json", "yaml"])
def test_the_last_reading_is_whole_at_any_size_and_masked(web, format):
    body = {"result": "ok", "filler": "x" * 200_000, "said": "tok-91f3aa"}
    result = watchtui.wait(web.script("/b", body), **BUILD, **FAST, parse=format, env={"API_TOKEN": "tok-91f3aa"})
    assert result.last == body | {"said": "***"}


@pytest.mark.parametrize(
    ("reply", "error", "at_bound"),
    [
        ({"result": "bad"}, watchtui.Failed, False),
        ({"result": None}, watchtui.TimedOut, True),
        (Reply(status=401), watchtui.Blocked, False),
        (Reply(status=503), watchtui.Blocked, True),
    ],
)
@pytest.mark.parametrize("members", [1, 2])
def test_a_bad_verdict_is_raised_with_its_words_and_its_result(web, reply, error, at_bound, members):
    caught = raised(*[web.script("/b", reply)] * members, **BUILD, every=0.1, max_polls=2, timeout=60)
    for each in (caught, pickle.loads(pickle.dumps(caught))):
        assert isinstance(each, error) and isinstance(each, TimeoutError) is at_bound
        assert str(each) == each.result.message


def test_a_target_that_is_never_read_is_a_timeout_error_at_the_deadline():
    assert isinstance(raised(call=lambda: 1 / 0, timeout=timedelta(seconds=0.2)), TimeoutError)


def test_keywords_reach_the_targets_long_form(web):
    url = web.script("/b", Reply({"ok": True}, status=418))
    watchtui.wait(url, method="post", headers={"X-A": "1:2"}, body={"n": 1}, ok_codes=[200, 418], until="ok", **FAST)
    [request] = web.requests()
    assert (request.method, request.headers["X-A"], request.json()) == ("POST", "1:2", {"n": 1})


def test_paths_and_commands_go_by_cwd_and_env(tmp_path):
    (tmp_path / "a b.log").write_text("Started\n")
    (script := tmp_path / "a script").write_text('#!/bin/sh\necho "$WORD$HOME"')
    script.chmod(0o755)
    watchtui.wait(log="a b.log", from_="start", contains="Started", cwd=tmp_path, **FAST)
    assert watchtui.wait(tmp_path / "a b.log", **FAST).state == "done"
    assert watchtui.wait(command=script, contains="hi", env={"WORD": "hi"}, **FAST).last == {"_raw": "hi"}


def test_several_targets_and_fleets_are_groups(web):
    up, down = web.script("/1", "up"), web.script("/2", Reply(status=503))
    assert [each.state for each in watchtui.wait(http=[down, up], any=True, **FAST).members] == ["cancelled", "done"]
    fleet = watchtui.wait(web.url("/{n}"), each={"n": range(1, 3)}, need=1, **FAST)
    assert [each.name for each in fleet.members] == ["1", "2"]


def test_a_file_or_a_saved_name_takes_variables_and_keywords(program, web):
    web.script("/up", "up")
    path = program.definition({"vars": {"page": None}, "http": web.url("/{page}")})
    assert watchtui.wait(definition=path, vars={"page": "up"}, name="mine", **FAST).name == "mine"
    (program.home / "watches").mkdir()
    path.rename(program.home / "watches/page.yaml")
    assert watchtui.wait("@page", vars={"page": "up"}, **FAST).state == "done"


@pytest.mark.parametrize(
    ("targets", "keys", "named"),
    [
        ([], {"timeout": None}, "say what to watch"),
        (["localhost:1"], {"timeout": None}, "needs a bound"),
        (["localhost:1"], {"timeot": 5}, 'did you mean "timeout"'),
        (["localhost:1"], {"timeout": object()}, "timeout: takes no object"),
        (["localhost:1"], {"headers": {"A": "b"}}, "only with http"),
        (["localhost:1"], {"until": bool}, "only beside call"),
        (["localhost:1"], {"cwd": "/no/such/folder"}, "not a folder"),
        (["localhost:1"], {"after": 7}, "stores nothing"),
        (["localhost:1", 30], {}, "timeout="),
        (["some words"], {}, "bare argument"),
        (["http://127.0.0.1:1/job/app/"], {}, "not the link of one build"),
        ([], {"call": True}, "the function itself"),
        ([], {"http": []}, "empty list"),
        ([], {"log": "-", "contains": "x"}, "stdin"),
        ([], {"approve": "Go on?"}, "watchtui approve"),
    ],
)
def test_bad_input_is_a_bad_definition(targets, keys, named):
    error = raised(*targets, **{"timeout": 5, **keys})
    assert isinstance(error, ValueError) and named in str(error)


def test_the_config_is_read_only_for_what_is_named(program, web):
    url = web.script("/up", "up")
    program.config("not: [valid")
    assert watchtui.wait(url, **FAST).state == "done"
    assert "config.yaml" in str(raised(url, notify="ops", **FAST))
    web.script("/hook", "ok")
    program.config(default_timeout="1m", channels={"ops": f"json://{web.address}/hook"}, secrets={"key": "k-77ab1"})
    assert "needs a bound" in str(raised(url))
    watchtui.wait(url, headers={"X-Key": "{secret.key}"}, notify=["ops"], **FAST)
    assert web.requests("/up")[-1].headers["X-Key"] == "k-77ab1" and len(web.requests("/hook")) == 1


def test_an_action_that_fails_is_not_lost(tmp_path):
    error = raised(tmp_path, on_done={"run": ["false"]}, **FAST)
    assert isinstance(error, watchtui.Failed) and "on_done" in str(error)
    with pytest.warns(RuntimeWarning, match="on_fail") as warned:
        raised(exec="exit 1", on_fail={"run": ["false"]}, **FAST)
    assert warned[0].filename == __file__


def test_a_failed_job_has_its_last_lines_in_the_traceback():
    error = raised(exec="echo first; echo second; exit 7", timeout=60)
    assert error.result.exit_code == 7 and "first" in "".join([str(error), *getattr(error, "__notes__", ())])


def test_a_later_step_gets_an_earlier_ones_value():
    first = {"name": "one", "call": lambda: {"id": 41}}
    result = watchtui.wait(steps=[first, {"command": ["echo", "{steps.one.poll.id}"], "until": "text == 41"}], **FAST)
    assert result.value == result.members[0].value == {"id": 41}


def server(port):
    return f"sleep 600 & echo $! > pid; exec {sys.executable} -m http.server -b 127.0.0.1 {port}"


def listens(port):
    with socket.socket() as sock:
        return sock.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize("ready", ["url", "call"])
def test_a_server_and_its_children_last_as_long_as_the_block(tmp_path, ready):
    port = free_port()
    keys = {"http": f"http://127.0.0.1:{port}/"} if ready == "url" else {"call": lambda: listens(port)}
    with pytest.raises(KeyError), watchtui.serving(server(port), **keys, cwd=tmp_path, timeout=60) as result:
        assert result.state == "done" and listens(port)
        raise KeyError
    assert not listens(port) and not alive(int((tmp_path / "pid").read_text()))


def test_a_server_that_exits_first_fails_at_once_with_its_last_lines():
    serving = watchtui.serving("echo no such module; exit 3", f"127.0.0.1:{free_port()}", timeout=600)
    with pytest.raises(watchtui.Failed, match="no such module"), serving:
        pass


def test_someone_elses_server_is_blocked(web):
    with pytest.raises(watchtui.Blocked, match="another server"), watchtui.serving("sleep 600", web.address, **FAST):
        pass


def test_a_server_that_has_detached_itself_is_warned_of(tmp_path):
    serving = watchtui.serving("(sleep 1; touch up.pid) >/dev/null 2>&1 &", file="up.pid", cwd=tmp_path, timeout=60)
    with pytest.warns(RuntimeWarning, match="detached"), serving:
        pass


def test_a_server_that_wait_has_started_is_left_running():
    [left] = watchtui.wait(serve="echo Listening; exec sleep 600", contains="Listening", timeout=60).servers
    try:
        assert alive(left.pid)
    finally:
        os.kill(left.pid, signal.SIGKILL)
    eventually(lambda: not alive(left.pid))
