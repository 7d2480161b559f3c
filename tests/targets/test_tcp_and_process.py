import asyncio
import contextlib
import errno
import os
import signal
import socket
import struct
import subprocess
import sys

import psutil
import pytest

from tests.support.waiting import alive, free_port, soon
from watchtui._core.kinds.command import CommandSpec
from watchtui._core.kinds.file import FileSpec
from watchtui._core.kinds.http import HttpSpec
from watchtui._core.kinds.log import LogSpec
from watchtui._core.kinds.process import ProcessSpec
from watchtui._core.kinds.tcp import TcpSpec
from watchtui._core.reading import Cause, Failure, Reading
from watchtui._targets import process as process_target
from watchtui._targets import tcp
from watchtui._targets.readers import take_baseline

PLAIN = {"needs_content": False, "names": frozenset({"reachable"})}
NAMES_CLOSED = {"needs_content": False, "names": frozenset({"reachable", "tcp.closed"})}
READS_TEXT = {"needs_content": True, "names": frozenset({"text"})}


@pytest.fixture
async def port_that():
    """Starts a server that sends `pieces`, a moment apart, and then "stays", "closes" or "resets"."""
    servers = []

    async def start(ending, *pieces):
        async def connected(reader, writer):
            with contextlib.closing(writer), contextlib.suppress(OSError):
                for piece in pieces:
                    writer.write(piece)
                    await asyncio.sleep(0.03)
                if ending == "resets":
                    linger = struct.pack("ii", 1, 0)
                    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
                elif ending == "stays":
                    await reader.read()

        servers.append(await asyncio.start_server(connected, "127.0.0.1", 0))
        return TcpSpec("127.0.0.1", servers[-1].sockets[0].getsockname()[1])

    yield start
    for server in servers:
        server.close()


async def test_a_port_is_readable_once_it_accepts(targets):
    port = free_port()
    target = targets.open(TcpSpec("localhost", port), **PLAIN)
    refused = await target.read()
    assert (refused.failure, refused.absent) == (Failure(Cause.DOWN, "connection refused", refused=True), True)
    with socket.create_server(("127.0.0.1", port)):
        assert await target.read() == Reading(text="", summary="port open")


@pytest.mark.parametrize("number", [errno.EHOSTUNREACH, errno.ETIMEDOUT, errno.EMFILE])
async def test_a_port_that_is_out_of_reach_is_not_absent(targets, monkeypatch, number):
    async def connect(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(tcp, "connect", connect)
    reading = await targets.read(TcpSpec("127.0.0.1", free_port()))
    assert reading.failure and not reading.absent


async def test_a_reset_that_overtakes_the_connect_is_a_close_too(targets, monkeypatch):
    async def connect(*_):
        raise ConnectionResetError

    monkeypatch.setattr(tcp, "connect", connect)
    reading = await targets.read(TcpSpec("127.0.0.1", free_port()))
    assert (reading.failure, reading.facts) == (None, {"closed": True})


@pytest.mark.parametrize("ending", ["closes", "resets"])
async def test_a_port_that_closes_at_once_is_readable_with_a_warning(targets, port_that, monkeypatch, ending):
    monkeypatch.setattr(tcp, "_brief_listen_seconds", lambda _: 30)  # or a loaded machine would close too late
    reading = await targets.read(await port_that(ending), **PLAIN)
    [warning] = reading.warnings
    assert reading.failure is None and "reachable and not tcp.closed" in warning


@pytest.mark.parametrize(("connecting", "listening"), [(0, 0.01), (0.004, 0.014), (0.3, 0.02)])
def test_a_port_further_away_gets_longer_to_close_up_to_20_ms(connecting, listening):
    assert tcp._brief_listen_seconds(connecting) == pytest.approx(listening)


async def test_a_health_port_that_answers_and_closes_gets_no_warning(targets, port_that, monkeypatch):
    monkeypatch.setattr(tcp, "_brief_listen_seconds", lambda _: 30)
    reading = await targets.read(await port_that("closes", b"OK\n"), **PLAIN)
    assert (reading.text, reading.warnings) == ("", ())


@pytest.mark.parametrize(
    ("script", "closed"), [(["closes", b"", b""], True), (["closes", b"too many clients\n"], True), (["stays"], False)]
)
async def test_a_condition_that_names_the_close_sees_a_late_one(targets, port_that, script, closed):
    reading = await targets.read(await port_that(*script), **NAMES_CLOSED)
    assert (reading.facts, reading.warnings) == ({"closed": closed}, ())


@pytest.mark.parametrize("ending", ["stays", "closes"])
async def test_a_banner_that_comes_in_pieces_is_the_text(targets, port_that, ending):
    spec = await port_that(ending, b"220-mail\r\n", b"220 pr", b"\xeat\r\n")
    reading = await targets.read(spec, encoding="latin-1", **READS_TEXT)
    assert (reading.text, reading.warnings) == ("220-mail\r\n220 prêt\r\n", ())


async def test_a_time_out_while_listening_does_not_make_an_open_port_unreachable(targets, port_that, monkeypatch):
    monkeypatch.setattr(tcp, "_LISTEN_SECONDS", 3600)
    target = targets.open(await port_that("stays"), **READS_TEXT)
    assert target.timed_out("no answer").failure == Failure(Cause.DOWN, "no answer")
    poll = asyncio.create_task(target.read())
    await soon(lambda: target.timed_out("no answer").failure.cause is Cause.LOCAL)
    poll.cancel()
    with pytest.raises(asyncio.CancelledError):
        await poll
    assert "`poll_timeout`" in target.timed_out("no answer").failure.text


async def test_a_flood_gives_a_banner_of_bounded_size(targets, port_that):
    assert (await targets.read(await port_that("stays", b"a" * 2**20), **READS_TEXT)).text == "a" * 2**16


async def test_reading_the_text_of_a_silent_port_is_warned_of(targets, port_that):
    reading = await targets.read(await port_that("stays"), **READS_TEXT)
    [warning] = reading.warnings
    assert reading.text == "" and "sent nothing" in warning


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
        cursor = take_baseline(spec, "/", {})
        assert (await targets.read(spec, cursor=cursor)).facts == {"running": True, "count": 1}
        process.stdin.close()
        await soon(lambda: not alive(process.pid))
        assert (await targets.read(spec, cursor=cursor)).facts == {"running": False, "count": 0}
    ended = Reading(
        text="", facts={"running": False, "count": 0}, summary="ended; its exit status is not known", absent=True
    )
    assert await targets.read(spec, cursor=cursor) == ended


async def test_a_process_that_becomes_hidden_has_not_ended(targets, monkeypatch):
    spec = ProcessSpec(os.getpid())
    cursor = take_baseline(spec, "/", {})
    for way in ("_look_in_proc", "_ask_psutil"):
        monkeypatch.setattr(process_target, way, lambda _: None)
    reading = await targets.read(spec, cursor=cursor)
    assert (reading.facts, reading.absent) == ({"running": True, "count": 1}, False)


async def test_a_process_outlives_a_change_of_the_clock_where_psutil_is_asked(targets, monkeypatch):
    monkeypatch.setattr(process_target, "_look_in_proc", process_target._ask_psutil)
    spec, before = ProcessSpec(os.getpid()), psutil.Process().create_time()
    cursor, booted = take_baseline(spec, "/", {}), psutil.boot_time()
    system = psutil._pslinux if sys.platform == "linux" else psutil._psosx
    monkeypatch.setattr(system, "boot_time", lambda: booted + 3600)
    assert cursor["started"] and psutil.Process().create_time() != before
    assert (await targets.read(spec, cursor=cursor)).facts == {"running": True, "count": 1}


async def test_a_stopped_process_is_running_with_a_warning(targets):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        target = targets.open(ProcessSpec(process.pid))
        assert (await target.read()).warnings == ()
        process.send_signal(signal.SIGSTOP)
        try:
            os.waitpid(process.pid, os.WUNTRACED)
            reading = await target.read()
        finally:
            process.kill()
    assert reading.facts == {"running": True, "count": 1} and f"kill -CONT {process.pid}" in reading.warnings[0]


async def test_another_process_under_the_same_pid_is_not_running(targets):
    cursor = take_baseline(ProcessSpec(1), "/", {})
    assert (await targets.read(ProcessSpec(os.getpid()), cursor=cursor)).facts == {"running": False, "count": 0}


@pytest.mark.parametrize("pid", [2**31 - 1, 10**30])
async def test_a_pid_that_was_absent_when_added_is_denied(targets, pid):
    reading = await targets.read(ProcessSpec(pid), cursor=take_baseline(ProcessSpec(pid), "/", {}))
    assert reading.failure.cause is Cause.DENIED and not reading.absent
