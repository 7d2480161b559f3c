"""Calls, the watches that their `async` blocks register, and chains."""

import pytest

from tests.support.outcomes import DONE, verdict_of
from tests.support.waiting import eventually
from tests.support.web import HANG, Reply
from watchtui._core.errors import Refusal

BLOCK = {"poll": "status", "poll_args": {"job": "{result.job}", "zone": "{args.zone}"}, "done_path": "ok"}


@pytest.fixture
def lab(bench, web, program):
    """Installs `lab.start` with an async block. `program` stops the runner that a call starts."""
    web.script("/start", {"job": "7", "build": 6957, "private": "unnamed-field"})
    web.script("/status", {"ok": True, "build": "6957"})
    web.script("/report", {})

    def install(block=None, config=None, **start):
        def tool(name, *args, method="GET"):
            query = {arg: f"{{args.{arg}}}" for arg in args}
            return {"request": {"method": method, "url": f"{{settings.base_url}}/{name}", "query": query}}

        tools = {
            "start": tool("start", "host", "zone", "password", method="POST")
            | {"async": BLOCK | (block or {})}
            | start,
            "status": tool("status", "job", "zone", "password"),
            "report": tool("report", "note", "token", method="POST"),
        }
        bench.install({"id": "lab", "tools": tools})
        settings = {"lab": {"base_url": web.base, "token": "token-123"}}
        bench.configure(connectors=settings, secrets={"pin": "pin-456789"}, **config or {})

    return install


def stored(watchtui_home):
    return b"".join(path.read_bytes() for path in watchtui_home.glob("watchtui.db*"))


async def test_a_call_registers_a_watch_that_is_worded_with_its_values(bench, lab, web, program, watchtui_home):
    message = "{args.host} runs {poll.build} for job {result.job} with {settings.token}"
    lab({"done_match": {"path": "build", "equals": "{result.build}"}, "on_done": {"mode": "chat", "message": message}})
    called = await bench.call("lab.start", host="lab1")
    assert verdict_of(program, called.watch_id) == DONE
    record = program.show(called.watch_id)
    assert (record["name"], record["max_polls"], record["origin"]) == ("lab.start lab1", 40, "test")
    assert record["message"] == "lab1 runs 6957 for job 7 with {settings.token}"
    assert web.requests("/status")[0].query == {"job": "7"}
    assert b"unnamed-field" not in stored(watchtui_home)


@pytest.mark.parametrize(
    ("block", "words"),
    [
        ({"poll": "statsu"}, 'did you mean "lab.status"'),
        ({"done_path": None}, "give done_match or done_path"),
        ({"done_match": {"path": "a", "equals": "{args.zone}"}}, "has no value"),
        ({"poll_args": {"jbo": "{result.job}"}}, 'did you mean "job"'),
        ({"on_fail": {"mode": "shout"}}, "unknown mode"),
        ({"on_done": {"mode": "tool", "tool": "nothing"}}, "unknown tool"),
    ],
)
async def test_a_bad_block_is_refused_before_the_tool_runs(bench, lab, web, block, words):
    lab(block)
    with pytest.raises(Refusal, match=words):
        await bench.call("lab.start")
    assert not web.requests()


async def test_a_reference_is_not_waited_for_as_if_it_were_the_value(bench, lab):
    lab({"done_match": {"path": "zone", "equals": "{args.zone}"}})
    with pytest.raises(Refusal, match="the value itself"):
        await bench.call("lab.start", zone="{env.PATH}")


async def test_the_cap_is_met_before_the_tool_runs(bench, lab, web, program):
    lab(config={"max_active": 1})
    program.add("--no-start", file="never", timeout=99)
    with pytest.raises(Refusal, match="max_active"):
        await bench.call("lab.start")
    assert not web.requests()


async def test_a_result_that_lacks_the_awaited_value_is_returned_without_a_watch(bench, lab):
    lab({"done_match": {"path": "build", "equals": "{result.target}"}})
    called = await bench.call("lab.start")
    assert (called.ok, called.result["job"], called.watch_id) == (True, "7", None)
    assert "{result.target} has no value" in called.watch_error


@pytest.mark.parametrize(("reply", "words"), [(Reply(status=500), "HTTP 500"), (HANG, "may have taken effect")])
async def test_a_call_that_fails_registers_nothing(bench, lab, web, reply, words):
    lab(timeout_ms=200 if reply is HANG else 60000)
    web.script("/start", reply)
    called = await bench.call("lab.start")
    assert (called.ok, called.watch_id) == (False, None)
    assert words in called.error


@pytest.mark.parametrize(("typed", "sent"), [("hunter2!", "hunter2!"), ("{secret.pin}", "pin-456789")])
async def test_secrets_are_handed_on_but_a_reply_can_not_ask_for_one(
    bench, lab, web, program, watchtui_home, typed, sent
):
    action = {"mode": "tool", "tool": "report", "args": {"note": "{poll.note}", "token": "{settings.token}"}}
    lab({"poll_args": {"job": "{result.job}", "password": "{args.password}"}, "on_done": action})
    web.script("/start", {"job": "{secret.pin}"})
    web.script("/status", {"ok": True, "note": "{secret.pin}"})
    await bench.call("lab.start", password=typed)
    [report] = eventually(lambda: web.requests("/report"))
    assert web.requests("/status")[0].query == {"job": "{secret.pin}", "password": sent}
    assert report.query == {"note": "{secret.pin}", "token": "token-123"}
    assert not any(secret.encode() in stored(watchtui_home) for secret in (sent, "token-123"))


async def test_the_third_watch_s_action_runs_but_registers_no_fourth(bench, lab, web, program):
    lab({"on_done": {"mode": "tool", "tool": "lab.start"}})
    await bench.call("lab.start")
    eventually(lambda: len(web.requests("/start")) >= 4 and program.runner() is None)
    assert [(record["state"], record["origin"]) for record in program.records("list")] == [("done", "test")] * 3
    assert len(web.requests("/start")) == 4


@pytest.mark.parametrize(("mode", "messages"), [("chat", 1), ("none", 0)])
async def test_mode_none_only_records_the_verdict(bench, lab, web, program, mode, messages):
    web.script("/hook", "")
    lab({"on_done": {"mode": mode}}, {"channels": {"ops": f"json://{web.address}/hook"}, "notify": ["ops"]})
    called = await bench.call("lab.start")
    assert verdict_of(program, called.watch_id) == DONE
    eventually(lambda: program.runner() is None)
    assert len(web.requests("/hook")) == messages
