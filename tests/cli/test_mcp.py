"""`watchtui mcp` as a process. Its tools are tested through the SDK's client, among the integration tests."""

import itertools
import json
import signal
import subprocess

import pytest

from tests.support.waiting import eventually

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def send(server, **message):
    server.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
    server.process.stdin.flush()


@pytest.fixture
def server(program):
    server = program.start("mcp", stdin=subprocess.PIPE)
    send(server, id=1, method="initialize", params=HELLO)
    send(server, method="notifications/initialized")
    eventually(lambda: server.out)
    with server.process.stdin:
        yield server


def test_it_ends_quietly_with_its_input_even_during_a_wait(program, server):
    watch_id = program.add(file="absent", timeout=999)
    server.process.stdin.write(b"not JSON\n")
    wait = {"name": "wait_watch", "arguments": {"watch_id": watch_id, "timeout_sec": 500}}
    send(server, id=2, method="tools/call", params=wait)
    send(server, id=3, method="ping")
    eventually(lambda: '"id":3' in server.out)
    server.process.stdin.close()
    result = server.finish()
    assert (result.code, result.err) == (0, "")
    assert {message["jsonrpc"] for message in result.records} == {"2.0"}


def test_a_signal_ends_it_while_its_input_is_open(server):
    server.signal(signal.SIGTERM)
    assert server.finish().code == 143


def test_a_broken_config_is_reported_to_the_client(program, server):
    program.config("max_activ: 1")
    send(server, id=2, method="tools/call", params={"name": "list_tools"})
    eventually(lambda: "max_active" in server.out)
    assert server.running


def asker_with_tasks(server):
    """Makes requests as a client that declares the tasks extension."""
    numbers = itertools.count(1)
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"extensions": {"io.modelcontextprotocol/tasks": {}}},
    }

    def ask(method, **params):
        send(server, id=(number := next(numbers)), method=method, params={**params, "_meta": meta})
        eventually(lambda: server.out.count("\n") == number)
        answer = json.loads(server.out.splitlines()[-1])
        return answer.get("result", answer.get("error"))

    return ask


def test_a_wait_is_a_task_for_a_client_that_declares_them_and_has_no_line_of_a_job(program):
    watch_id = program.add(name="night", steps=[{"name": "job", "exec": "echo private; exit 3"}], timeout=600)
    server = program.start("mcp", stdin=subprocess.PIPE)
    ask = asker_with_tasks(server)
    with server.process.stdin:
        task = ask("tools/call", name="wait_watch", arguments={"watch_id": watch_id})
        done = eventually(lambda: (now := ask("tasks/get", taskId=task["taskId"]))["status"] != "working" and now)
    assert (task["resultType"], done["status"]) == ("task", "completed")
    assert done["result"]["structuredContent"]["state"] == "failed"
    assert "private" not in server.out and "private" in program.show(watch_id)["detail"]


def test_cancelling_a_task_ends_the_wait_and_not_the_watch(program):
    watch_id = program.add(file="absent", timeout=600)
    server = program.start("mcp", stdin=subprocess.PIPE)
    ask = asker_with_tasks(server)
    with server.process.stdin:
        task = ask("tools/call", name="wait_watch", arguments={"watch_id": watch_id})["taskId"]
        ask("tasks/update", taskId=task, inputResponses={})
        assert ask("tasks/get", taskId=task)["status"] == "working"
        ask("tasks/cancel", taskId=task)
        assert ask("tasks/get", taskId=task)["status"] == "cancelled"
    assert program.show(watch_id)["state"] == "active"


def test_a_task_outlives_its_server_and_one_that_was_never_given_out_is_unknown(program):
    watch_id = program.add(file="absent", timeout=600)
    ask = asker_with_tasks(first := program.start("mcp", stdin=subprocess.PIPE))
    with first.process.stdin:
        kept, cancelled = (
            ask("tools/call", name="wait_watch", arguments={"watch_id": watch_id})["taskId"] for _ in "12"
        )
        ask("tasks/cancel", taskId=cancelled)
    ask = asker_with_tasks(second := program.start("mcp", stdin=subprocess.PIPE))
    with second.process.stdin:
        assert [ask("tasks/get", taskId=task)["status"] for task in (kept, cancelled)] == ["working", "cancelled"]
        for unknown in ("nonsense", "watch-99-1-1-00000000", f"{kept[:-8]}00000000"):
            assert {ask(f"tasks/{method}", taskId=unknown)["code"] for method in ("get", "cancel")} == {-32602}
