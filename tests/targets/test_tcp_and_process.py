import os
import socket
import subprocess

import pytest

from tests.support.waiting import alive, free_port, soon
from watchtui._core.reading import Cause, Failure, Reading
from watchtui._core.specs import CommandSpec, FileSpec, HttpSpec, LogSpec, ProcessSpec, TcpSpec
from watchtui._targets.kinds import anchor


async def test_a_port_is_readable_once_it_accepts(targets):
    port = free_port()
    target = targets.open(TcpSpec("localhost", port))
    assert (await target.read()).failure == Failure(Cause.DOWN, "connection refused")
    with socket.create_server(("127.0.0.1", port)):
        assert await target.read() == Reading(text="")


async def test_connecting_to_ourselves_is_not_an_open_port(targets, monkeypatch):
    port, connect = free_port(), socket.socket.connect

    def from_the_same_port(sock, address):
        sock.bind(address)
        connect(sock, address)

    monkeypatch.setattr(socket.socket, "connect", from_the_same_port)
    assert (await targets.read(TcpSpec("127.0.0.1", port))).failure.text == "connection refused"


@pytest.mark.parametrize("spec", [TcpSpec("typo.test", 1), HttpSpec("http://typo.test/")])
async def test_a_failed_lookup_is_not_a_target_that_is_down(targets, monkeypatch, spec):
    def resolver(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", resolver)
    expected = Failure(Cause.UNRESOLVED, "can't look up typo.test: name or service not known")
    assert (await targets.read(spec)).failure == expected


async def test_running_out_of_descriptors_says_nothing_of_any_target(targets, tmp_path, out_of_descriptors):
    (tmp_path / "a.log").write_text("x\n")
    port = free_port()
    specs = [TcpSpec("127.0.0.1", port), HttpSpec(f"http://127.0.0.1:{port}"), FileSpec("a.log"), FileSpec("*.log")]
    specs += [LogSpec("a.log"), CommandSpec("true"), ProcessSpec(os.getpid())]
    opened = [targets.open(spec) for spec in specs]
    with out_of_descriptors():
        readings = [await target.read() for target in opened]
    assert [reading.failure.cause for reading in readings] == [Cause.LOCAL] * len(specs)
    assert all(reading.facts.get("exists", True) for reading in readings)


async def test_a_process_runs_until_it_is_a_zombie_and_stays_ended(targets):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        spec = ProcessSpec(process.pid)
        cursor = anchor(spec, "/", {})
        assert (await targets.read(spec, cursor=cursor)).facts == {"running": True}
        process.stdin.close()
        await soon(lambda: not alive(process.pid))
        assert (await targets.read(spec, cursor=cursor)).facts == {"running": False}
    assert await targets.read(spec, cursor=cursor) == Reading(text="", facts={"running": False})


async def test_another_process_under_the_same_pid_is_not_running(targets):
    cursor = anchor(ProcessSpec(1), "/", {})
    assert (await targets.read(ProcessSpec(os.getpid()), cursor=cursor)).facts == {"running": False}


@pytest.mark.parametrize("pid", [2**31 - 1, 10**30])
async def test_a_pid_that_was_absent_when_added_is_denied(targets, pid):
    reading = await targets.read(ProcessSpec(pid), cursor=anchor(ProcessSpec(pid), "/", {}))
    assert reading.failure.cause is Cause.DENIED
