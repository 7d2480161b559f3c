import asyncio
import socket
import threading

import pytest

from tests.support.waiting import soon
from watchtui._system import sockets
from watchtui._system.serial_thread import SerialThread
from watchtui._system.threads import in_shared_thread, in_thread


def resolving_to(*ports):
    return lambda *_, **__: [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", port)) for port in ports]


async def test_a_hung_call_gets_no_thread_piled_on_it_and_its_result_is_not_reused():
    lane, release, calls = SerialThread(), threading.Event(), []

    def work():
        calls.append(None)
        release.wait()
        return len(calls)

    for _ in range(5):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(lane.run(work), 0.01)
    release.set()
    assert await lane.run(work) == 2


async def test_no_call_waits_for_a_thread_and_only_a_few_threads_outlast_their_calls():
    together = threading.Barrier(30)

    def work():
        together.wait(20)
        return threading.current_thread()

    first = await asyncio.gather(*(in_thread(work) for _ in range(30)))
    await soon(lambda: sum(thread.is_alive() for thread in first) < 10)
    second = await asyncio.gather(*(in_thread(work) for _ in range(30)))
    assert set(first) & set(second)


async def test_a_hung_call_in_a_shared_thread_holds_up_neither_those_before_it_nor_those_after():
    release = threading.Event()
    calls = [lambda: "before", release.wait, lambda: 1 / 0, release.wait, lambda: "after"]
    before, hung, failing, hung_too, after = map(in_shared_thread, calls)
    assert (await before, await after) == ("before", "after")
    with pytest.raises(ZeroDivisionError):
        await failing
    release.set()
    assert await asyncio.gather(hung, hung_too) == [True, True]


async def test_hung_lookups_share_a_thread_and_hold_up_no_other_name(monkeypatch):
    release, asked = threading.Event(), []

    def resolver(host, port, **_):
        asked.append(host)
        if host != "quick.test":
            release.wait()
        return resolving_to(port)()

    monkeypatch.setattr(socket, "getaddrinfo", resolver)
    with socket.create_server(("127.0.0.1", 0), backlog=200) as server:
        port = server.getsockname()[1]
        hung = [asyncio.create_task(sockets.connect(f"slow{n % 50}.test", port)) for n in range(100)]
        (await sockets.connect("quick.test", port)).close()
        release.set()
        for sock in await asyncio.gather(*hung):
            sock.close()
    assert len(asked) == 51


async def test_a_silent_address_does_not_hide_an_open_one(monkeypatch):
    with (
        socket.create_server(("127.0.0.1", 0), backlog=0) as full,
        socket.create_connection(full.getsockname()),
        socket.create_server(("127.0.0.1", 0)) as server,
    ):
        monkeypatch.setattr(socket, "getaddrinfo", resolving_to(full.getsockname()[1], server.getsockname()[1]))
        with await sockets.connect("two.test", 1) as sock:
            assert sock.getpeername() == server.getsockname()
