"""Pings of 127.0.0.1. Loopback loses nothing, so loss and lack of permission are planted in icmplib."""

import icmplib
import pytest

from tests.support.outcomes import DONE, ending
from watchtui._core.kinds.ping import PingSpec
from watchtui._core.reading import Cause
from watchtui._targets import ping

LOOPBACK = PingSpec("127.0.0.1")


@pytest.fixture
async def may_ping(targets):
    if (failure := (await targets.read(LOOPBACK)).failure) and "ping_group_range" in failure.text:
        pytest.skip(failure.text)


def test_a_bare_ping_url_holds_and_gives_the_round_trip(program, may_ping):
    assert (
        ending(program.run("wait", "ping://127.0.0.1", "--until", "ping.ms >= 0", "--timeout", "1m", "--json")) == DONE
    )


@pytest.mark.parametrize(("lost", "cause"), [(2, None), (3, Cause.DOWN)])
async def test_a_host_is_down_only_when_every_try_is_lost(targets, monkeypatch, may_ping, lost, cause):
    receive, losses = icmplib.AsyncSocket.receive, [icmplib.TimeoutExceeded(1)] * lost

    async def lossy(sock, request, _seconds):
        if losses:
            raise losses.pop()
        return await receive(sock, request, 60)

    monkeypatch.setattr(icmplib.AsyncSocket, "receive", lossy)
    reading = await targets.read(LOOPBACK)
    assert (reading.failure and reading.failure.cause, reading.absent) == (cause, False)


async def test_a_user_who_may_not_ping_is_told_what_to_set(targets, monkeypatch):
    def forbidden(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(ping.icmplib.ICMPv4Socket, "_create_socket", forbidden)
    failure = (await targets.read(LOOPBACK)).failure
    assert failure.cause is Cause.UNPREPARED
    assert "net.ipv4.ping_group_range" in failure.text


async def test_our_own_shortage_is_not_a_silent_host(targets, out_of_descriptors, may_ping):
    target = targets.open(LOOPBACK)
    await target.read()
    with out_of_descriptors():
        reading = await target.read()
    assert reading.failure.cause is Cause.LOCAL


def test_gone_is_refused_since_silence_does_not_show_it(program):
    result = program.run("wait", "ping://127.0.0.1", "--until", "gone()", "--timeout", "9")
    assert (result.code, "not reachable" in result.err) == (2, True)
