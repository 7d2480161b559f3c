"""WebSockets, against the server of the `websockets` library."""

import asyncio
import contextlib

import pytest
from websockets.asyncio.server import serve

from tests.support.waiting import free_port, soon
from tests.support.web import Reply
from watchtui._core.kinds.websocket import WebSocketSpec
from watchtui._core.reading import Cause


@pytest.fixture
async def feed():
    """Starts a server that sends these messages, and then stays or closes. `feed.requests` are its handshakes."""
    async with contextlib.AsyncExitStack() as servers:

        async def start(*messages, stays=True, tls=None):
            async def talk(connection):
                start.requests.append(connection.request)
                for message in messages:
                    await connection.send(message)
                await (connection.wait_closed() if stays else connection.close(1008, "no token"))

            server = await servers.enter_async_context(serve(talk, "127.0.0.1", 0, ssl=tls))
            return f"{'wss' if tls else 'ws'}://127.0.0.1:{server.sockets[0].getsockname()[1]}/feed"

        start.requests = []
        yield start


def test_a_bare_websocket_url_is_waited_for(program):
    result = program.run("wait", f"ws://127.0.0.1:{free_port()}/feed", "--max-polls", "1")
    assert result.code == 124 and "connection refused" in result.out + result.err


async def test_a_silent_websocket_is_readable_if_nothing_reads_its_text(targets, feed):
    reading = await targets.read(WebSocketSpec(await feed()), needs_content=False)
    assert (reading.failure, reading.summary) == (None, "WebSocket open")


@pytest.mark.parametrize("first", ["prêt", "prêt".encode()])
async def test_the_text_is_the_first_message(targets, feed, first):
    assert (await targets.read(WebSocketSpec(await feed(first, "later")))).text == "prêt"


async def test_a_close_before_any_message_gives_its_reason(targets, feed):
    failure = (await targets.read(WebSocketSpec(await feed(stays=False)))).failure
    assert failure.answered and "no token" in failure.text


async def test_a_message_that_never_comes_does_not_make_it_unreachable(targets, feed):
    target = targets.open(WebSocketSpec(await feed()))
    poll = asyncio.create_task(target.read())
    await soon(lambda: target.timed_out("no answer").failure.answered)
    poll.cancel()
    with pytest.raises(asyncio.CancelledError):
        await poll


async def test_headers_and_logins_are_sent_and_masked(targets, feed):
    url = (await feed("hi")).replace("//", "//me:hunter2@") + "?key={env.KEY}"
    await targets.read(WebSocketSpec(url, {"X-Key": "{env.KEY}"}), env={"KEY": "k-123"})
    [request] = feed.requests
    assert (request.path, request.headers["X-Key"]) == ("/feed?key=k-123", "k-123")
    assert request.headers["Authorization"] == "Basic bWU6aHVudGVyMg==" and "hunter2" in targets.secrets.hidden


async def test_the_certificate_is_checked_as_verify_says(targets, feed, authority):
    url = await feed("hi", tls=authority.server_context("127.0.0.1"))
    assert "doesn't verify" in (await targets.read(WebSocketSpec(url))).failure.text
    for verify in (str(authority.file), False):
        assert (await targets.read(WebSocketSpec(url, verify=verify))).text == "hi"


@pytest.mark.parametrize(
    ("status", "cause"), [(200, Cause.DOWN), (302, Cause.DOWN), (401, Cause.DENIED), (404, Cause.MISSING)]
)
async def test_an_ordinary_reply_is_no_websocket_and_no_redirect_is_followed(targets, web, status, cause):
    url = web.script("/feed", Reply(status=status, headers={"Location": "/other"})).replace("http", "ws")
    failure = (await targets.read(WebSocketSpec(url))).failure
    assert (failure.cause, len(web.requests())) == (cause, 1) and f"HTTP {status}" in failure.text


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_a_proxy_that_is_down_says_nothing_of_the_target(targets, scheme):
    env = {"all_proxy": f"{scheme}://me:hunter2@127.0.0.1:{free_port()}"}
    failure = (await targets.read(WebSocketSpec("ws://app.test/feed"), env=env)).failure
    assert failure.cause is Cause.LOCAL and "hunter2" not in failure.text


async def test_the_watchs_own_proxy_carries_it(targets, feed):
    port, heads = int((await feed("hi")).split(":")[2].partition("/")[0]), []

    async def pump(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while data := await reader.read(2**16):
                writer.write(data)

    async def tunnel(reader, writer):
        heads.append(await reader.readuntil(b"\r\n\r\n"))
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(pump(reader, far_writer), pump(far_reader, writer))

    async with await asyncio.start_server(tunnel, "127.0.0.1", 0) as proxy:
        env = {"http_proxy": f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}"}
        assert (await targets.read(WebSocketSpec("ws://app.test/feed"), env=env)).text == "hi"
    assert heads[0].startswith(b"CONNECT app.test:80 ")
