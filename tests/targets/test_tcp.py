import asyncio
import contextlib
import errno
import os
import socket
import struct

import pytest

from tests.support.waiting import free_port, soon
from watchtui._core.definitions.parse import define
from watchtui._core.kinds.command import CommandSpec
from watchtui._core.kinds.file import FileSpec
from watchtui._core.kinds.http import HttpSpec
from watchtui._core.kinds.log import LogSpec
from watchtui._core.kinds.process import ProcessSpec
from watchtui._core.kinds.tcp import TcpSpec
from watchtui._core.reading import Cause, Failure, Reading
from watchtui._core.verdicts.pace import pace_of
from watchtui._targets import tcp

PLAIN = {"needs_content": False, "names": frozenset({"reachable"})}
READY = {"needs_content": False, "names": frozenset({"ready"})}
NAMES_CLOSED = {"needs_content": False, "names": frozenset({"reachable", "tcp.closed"})}
READS_TEXT = {"needs_content": True, "names": frozenset({"text"})}


def own_loopback_address():
    return "127.61.{}.{}".format(*divmod(os.getpid() % 2**16, 256))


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
async def test_a_port_that_closes_without_a_word_is_readable_but_not_ready(targets, port_that, monkeypatch, ending):
    monkeypatch.setattr(tcp, "_FORWARDER_SECONDS", 30)  # or a loaded machine would close too late
    reading = await targets.read(await port_that(ending, b""), **READY)
    assert reading.failure is None and "until: reachable" in reading.not_ready


@pytest.mark.parametrize("ending", ["closes", "stays"])
async def test_a_first_byte_makes_a_port_ready_at_once(targets, port_that, monkeypatch, ending):
    monkeypatch.setattr(tcp, "_FORWARDER_SECONDS", 3600)
    reading = await targets.read(await port_that(ending, b"OK\n"), **READY)
    assert (reading.failure, reading.not_ready) == (None, None)


async def test_a_port_that_stays_open_in_silence_is_ready(targets, port_that):
    assert await targets.read(await port_that("stays"), **READY) == Reading(text="", summary="port open")


async def test_reachable_does_not_listen(targets, port_that, monkeypatch):
    monkeypatch.setattr(tcp, "_FORWARDER_SECONDS", 3600)
    assert (await targets.read(await port_that("stays"), **PLAIN)).summary == "port open"


@pytest.fixture
async def database_port():
    """Starts a server on a well-known port, at a loopback address of its own, that answers a question in pieces."""
    servers = []

    async def start(port, *pieces, tls=None, asked=True):
        async def connected(reader, writer):
            with contextlib.closing(writer), contextlib.suppress(OSError):
                await reader.read(4096 if asked else 0)
                for piece in pieces:
                    writer.write(piece)
                    await asyncio.sleep(0.01)

        servers.append(await asyncio.start_server(connected, host := own_loopback_address(), port, ssl=tls))
        return TcpSpec(host, port)

    yield start
    for server in servers:
        server.close()


def postgres_error(code, message):
    fields = b"SFATAL\0VFATAL\0C%b\0M%b\0\0" % (code, message)
    return b"E", (len(fields) + 4).to_bytes(4), fields


@pytest.mark.parametrize(
    ("port", "answer", "why"),
    [
        (5432, postgres_error(b"57P03", b"the database system is shutting down"), "is shutting down"),
        (5432, postgres_error(b"28000", b"no pg_hba.conf entry"), None),
        (5432, [b"R\0\0\0\x08\0\0\0\3"], None),
        (5432, [b"HTTP/1.1 400 Bad Request\r\n\r\n"], None),
        (5432, [], "neither PostgreSQL"),
        (6379, [b"-LOA", b"DING Redis is loading the dataset in memory\r\n"], "is loading"),
        (6379, [b"-NOAUTH Authentication required.\r\n"], None),
        (6379, [b"+PONG\r\n"], None),
        (6379, [], "neither Redis"),
    ],
)
async def test_a_databases_port_is_ready_when_it_says_anything_but_not_now(targets, database_port, port, answer, why):
    reading = await targets.read(await database_port(port, *answer), **READY)
    assert reading.failure is None
    assert why in reading.not_ready if why else reading.not_ready is None


@pytest.mark.parametrize(("answer", "ready"), [(b"+PONG\r\n", True), (b"-LOADING Redis is loading\r\n", False)])
async def test_a_redis_that_speaks_only_tls_is_asked_in_tls(targets, database_port, authority, answer, ready):
    reading = await targets.read(await database_port(6379, answer, tls=authority.server_context("cache")), **READY)
    assert reading.not_ready is None if ready else "is loading" in reading.not_ready


async def test_a_mysql_that_has_blocked_this_host_is_denied(targets, database_port):
    spec = await database_port(3306, b"\x0a\0\0\0\xff\x69\x04blocked", asked=False)
    assert (await targets.read(spec, **READY)).failure.cause is Cause.DENIED


@pytest.mark.parametrize(("port", "has_extra_polls"), [(3306, False), (3307, True)])
def test_mysqls_port_gets_no_extra_polls(port, has_extra_polls):
    assert bool(pace_of(define({"tcp": f"localhost:{port}", "timeout": 9}))) is has_extra_polls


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


async def test_reading_the_text_of_a_silent_port_says_why_there_is_none(targets, port_that):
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
