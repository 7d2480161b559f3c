"""Unix sockets, and names whose addresses fail in different ways."""

import errno
import os
import socket
from contextlib import ExitStack

import pytest

from tests.support.outcomes import DONE, ending
from tests.support.servers.daemon import scratch
from watchtui._core.kinds.tcp import TcpSpec
from watchtui._core.reading import Cause
from watchtui._system import sockets


@pytest.fixture
def folder():
    """pytest's own folders can be too long for a socket's path."""
    with scratch("unix") as path:
        yield path


@pytest.fixture
def target(targets, folder):
    return targets.open(TcpSpec(socket="app.sock"), folder=folder, needs_content=False)


async def test_a_socket_is_absent_before_its_server_and_after_it(target, folder):
    assert (await target.read()).absent
    with socket.create_server(str(folder / "app.sock"), family=socket.AF_UNIX):
        assert (await target.read()).summary == "socket open"
    left_behind = await target.read()
    assert (left_behind.failure.cause, left_behind.absent) == (Cause.DOWN, True)


async def test_a_socket_with_a_full_backlog_is_neither_open_nor_absent(target, folder):
    with ExitStack() as stack:
        stack.enter_context(socket.create_server(str(folder / "app.sock"), family=socket.AF_UNIX, backlog=0))
        stack.enter_context(socket.socket(socket.AF_UNIX)).connect(str(folder / "app.sock"))
        reading = await target.read()
    assert (reading.failure.cause, reading.absent) == (Cause.DOWN, False)


async def test_a_plain_file_is_not_a_socket_that_has_gone(target, folder):
    (folder / "app.sock").touch()
    reading = await target.read()
    assert (reading.failure[:2], reading.absent) == ((Cause.DENIED, "not a stream socket: app.sock"), False)


@pytest.mark.parametrize(
    ("other", "number", "absent"),
    [
        ("192.0.2.1", errno.ECONNREFUSED, True),
        ("192.0.2.1", errno.EHOSTUNREACH, False),
        ("192.0.2.1", errno.ETIMEDOUT, False),
        ("2001:db8::1", errno.ENETUNREACH, False),
        ("::1", errno.EADDRNOTAVAIL, True),
    ],
)
async def test_a_port_is_absent_only_if_no_address_can_have_it_open(targets, monkeypatch, other, number, absent):
    async def look_up(_host, port):
        return [(socket.AF_INET, (host, port)) for host in ("127.0.0.1", other)]

    async def attempt(address):
        met = number if address[1][0] == other else errno.ECONNREFUSED
        raise OSError(met, os.strerror(met))

    monkeypatch.setattr(sockets, "look_up", look_up)
    monkeypatch.setattr(sockets, "_attempt", attempt)
    reading = await targets.read(TcpSpec("two.test", 1))
    assert (reading.failure.cause, reading.absent) == (Cause.DOWN, absent)
    assert absent or other in reading.failure.text


def test_a_bare_host_and_port_is_a_tcp_target(program):
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert ending(program.run("wait", f"127.0.0.1:{server.getsockname()[1]}", "--max-polls", "1", "--json")) == DONE
