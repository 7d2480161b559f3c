"""`watchtui mcp`, as the SDK's own client sees it."""

import asyncio
import json
import os
import signal
import threading
from contextlib import asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters

from tests.support import lab
from tests.support.program import COMMAND
from tests.support.waiting import soon

WATCH = {"poll": "lab.status", "poll_args": {"host": "a"}, "done_path": "healthy"}


@pytest.fixture
def connect(program, web):
    lab.install(program, web, secrets={"vault": "vault-4417"})
    web.script("/devices/a", {"healthy": False})

    @asynccontextmanager
    async def connect():
        env = program.env | {"PRIVATE": "private-2291"}
        async with Client(StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=env)) as client:

            async def call(name, **arguments):
                result = await asyncio.wait_for(client.call_tool(name, arguments), 120)
                answer = json.loads(result.content[0].text)
                assert result.is_error == (answer.get("ok") is False)
                assert result.structured_content.keys() == answer.keys()
                return answer

            call.client = client
            yield call

    return connect


async def test_the_tools_tell_a_model_to_stop_polling_and_list_only_what_it_may_poll(connect):
    async with connect() as call:
        offered = {tool.name: tool for tool in (await call.client.list_tools()).tools}
        assert offered.keys() == {
            "start_watch",
            "list_tools",
            "list_watches",
            "get_watch",
            "wait_watch",
            "cancel_watch",
        }
        assert "STOP polling" in offered["start_watch"].description
        [tool] = (await call("list_tools", connector="lab"))["tools"]
        assert (tool["name"], tool["watch"]) == ("lab.status", {"until": "healthy"})
        assert tool["parameters"]["host"]["required"]
        names = [tool["name"] for tool in (await call("list_tools"))["tools"]]
        assert "jenkins.get_build" in names and "jenkins.trigger_build" not in names


async def test_numbers_and_booleans_work_as_arguments_and_as_values(connect, web):
    web.script("/devices/7", {"build": 6957, "healthy": False, "load": 0.5})
    args = {"host": 7, "depth": 3, "verbose": True}
    async with connect() as call:
        for path, value in [("build", 6957), ("healthy", False), ("load", 0.5)]:
            done = {"path": path, "equals": value}
            started = await call("start_watch", poll="lab.status", poll_args=args, done_match=done, max_polls=1)
            assert (started["ok"], started["polling"]) == (True, "lab.status")
            ended = await call("wait_watch", watch_id=started["watch_id"])
            assert (ended["state"], ended["name"], ended["origin"]) == ("done", "lab.status 7", "mcp")
    assert web.requests()[0].query == {"depth": "3", "verbose": "true"}


async def test_odd_json_from_a_target_reaches_the_client(connect, web):
    deep = "[" * 198 + "]" * 198
    web.script("/devices/a", f'{{"healthy": 1e999, "id": {"9" * 30}, "half": "\\ud800", "deep": {deep}}}')
    async with connect() as call:
        await call("start_watch", **WATCH)
        assert (await call("wait_watch", watch_id=1))["last"]["id"] == int("9" * 30)


async def test_a_wait_blocks_no_other_call_and_returns_at_the_ending(connect):
    async with connect() as call:
        watch_id = (await call("start_watch", **WATCH))["watch_id"]
        waiting = asyncio.create_task(call("wait_watch", watch_id=watch_id, timeout_sec=10**6))
        for seconds in (0.2, 0):
            assert (await call("wait_watch", watch_id=watch_id, timeout_sec=seconds))["state"] == "active"
        assert not waiting.done()
        cancelled = await call("cancel_watch", watch_id=str(watch_id))
        assert cancelled["state"] == "cancelled"
        assert await waiting == cancelled == await call("get_watch", watch_id=watch_id)


async def test_bad_input_gets_an_answer_with_the_cause_and_stores_nothing(connect, web, program):
    refusals = [
        ("start_watch", {}, '"poll" is missing'),
        ("start_watch", {"command": "touch made", "timeout": 9}, 'unknown key "command"'),
        ("start_watch", WATCH | {"on_done": {"run": ["touch", "made"]}}, 'unknown key "on_done"'),
        ("start_watch", WATCH | {"poll": "lab.upgrade"}, "destructive"),
        ("start_watch", WATCH | {"poll": "lab.greet"}, "under pollable"),
        ("start_watch", WATCH | {"poll": "lab.search"}, "under pollable"),
        ("start_watch", WATCH | {"poll": "lab.direct", "poll_args": {"port": web.port}}, "sends credentials"),
        ("start_watch", WATCH | {"poll": "lab.click"}, "unsupported"),
        ("start_watch", WATCH | {"poll": "lab.stats"}, 'did you mean "lab.status"'),
        ("start_watch", WATCH | {"poll_args": {}}, 'needs the argument "host"'),
        ("start_watch", WATCH | {"poll_args": {"host": "a", "base_url": web.base}}, "unknown argument"),
        ("start_watch", WATCH | {"poll": "jenkins.get_build", "poll_args": {"base_url": web.base}}, "leave out"),
        ("start_watch", WATCH | {"poll_args": ["a"]}, "poll_args"),
        ("start_watch", WATCH | {"done_path": "a..b"}, "done_path"),
        ("start_watch", WATCH | {"timeout_sec": -1}, "timeout_sec"),
        ("get_watch", {"watch_id": 99}, "no watch 99"),
        ("wait_watch", {"watch_id": 99}, "no watch 99"),
        ("cancel_watch", {"watch_id": "seven"}, "watch_id"),
        ("list_watches", {"state": "activ"}, 'did you mean "active"'),
        ("list_tools", {"connector": "labb"}, 'did you mean "lab"'),
        ("stop_watch", {}, "unknown tool"),
    ]
    async with connect() as call:
        for name, arguments, words in refusals:
            answer = await call(name, **arguments)
            assert answer["ok"] is False and words in answer["error"], (arguments, answer)
    assert not web.requests() and not program.records("list")


async def test_the_user_can_allow_a_tool_while_the_server_runs(connect, web, program):
    async with connect() as call:
        lab.install(program, web, pollable=["lab.greet", "lab.direct"])
        assert (await call("start_watch", poll="lab.greet", done_match={"path": "_raw", "contains": "HELLO"}))["ok"]
        assert (await call("wait_watch", watch_id=1))["state"] == "done"
        assert (await call("start_watch", poll="lab.direct", poll_args={"port": web.port}, done_path="ok"))["ok"]


async def test_an_assistants_text_pulls_in_no_secret(connect, web):
    wish = "{secret.vault}{env.PRIVATE}{settings.token}"
    web.script("/devices/%7Bsecret.vault%7D%7Benv.PRIVATE%7D%7Bsettings.token%7D", {"healthy": True})
    async with connect() as call:
        await call("start_watch", **WATCH | {"poll_args": {"host": wish}, "message": wish, "max_polls": 1})
        ended = await call("wait_watch", watch_id=1)
    assert (ended["state"], ended["message"]) == ("done", wish)


async def test_assistants_have_50_watches_and_get_a_bounded_list(connect, program):
    program.add(file="absent", timeout=99)
    async with connect() as call:
        answers = await asyncio.gather(*(call("start_watch", **WATCH, origin="chat:1") for _ in range(51)))
        [refused] = [answer for answer in answers if not answer["ok"]]
        assert "50 watches" in refused["error"]
        listed = await call("list_watches")
        assert ([watch["id"] for watch in listed["watches"]], listed["total"]) == (list(range(51, 1, -1)), 51)
        listed = await call("list_watches", origin="cli", state="active", limit=5)
        assert [watch["id"] for watch in listed["watches"]] == [1]


async def test_a_killed_runner_is_replaced_and_the_watch_outlives_the_client(connect, program, web):
    finished = threading.Event()
    web.script("/devices/a", lambda _: {"healthy": finished.wait(60)})
    async with connect() as call:
        await call("start_watch", **WATCH)
        os.kill(first := await soon(program.runner), signal.SIGKILL)
        second = await soon(lambda: (pid := program.runner()) != first and pid)
    assert program.runner() == second
    finished.set()
    assert program.record("wait", "--id", 1)["state"] == "done"
