"""Servers and proxies that are scripted byte by byte."""

import asyncio
import contextlib
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.waiting import free_port, soon
from tests.support.web import Web
from watchtui._core.kinds.http import HttpSpec
from watchtui._core.reading import Cause
from watchtui._targets.http import request
from watchtui._targets.http.connection import Connection
from watchtui._targets.http.proxy import proxy_for
from watchtui._targets.http.request import parse_url

UP = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nup"


@pytest.fixture
async def serve():
    """Starts a server that calls `talk(head, reader, writer)` for each connection, and gives its address."""
    servers = []

    async def start(talk):
        async def connected(reader, writer):
            with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
                await talk(await reader.readuntil(b"\r\n\r\n"), reader, writer)

        servers.append(await asyncio.start_server(connected, "127.0.0.1", 0))
        return f"http://127.0.0.1:{servers[-1].sockets[0].getsockname()[1]}"

    yield start
    for server in servers:
        server.close()


@pytest.mark.parametrize(("reconnect", "expected"), [(False, 1), (True, 3)])
async def test_polls_share_one_connection_unless_each_must_connect_anew(targets, serve, reconnect, expected):
    connections = []

    async def talk(head, reader, writer):
        connections.append(head)
        while not writer.write(UP):
            await reader.readuntil(b"\r\n\r\n")

    target = targets.open(HttpSpec(await serve(talk)), reconnect=reconnect)
    assert [(await target.read()).text for _ in range(3)] == ["up"] * 3
    assert len(connections) == expected


@pytest.mark.parametrize("noticed", [True, False], ids=["before the request", "crossing the request"])
async def test_an_idle_connection_that_the_server_closed_is_not_an_outage(targets, serve, monkeypatch, noticed):
    writers = []

    async def talk(head, reader, writer):
        writers.append(writer)
        writer.write(UP)

    if not noticed:
        monkeypatch.setattr(Connection, "is_usable", lambda _: True)
    target = targets.open(HttpSpec(await serve(talk)))
    for _ in range(3):
        assert (await target.read()).text == "up"
        await soon(lambda: writers[-1].get_extra_info("socket").fileno() == -1)


async def test_an_endless_body_is_refused(targets, serve):
    async def talk(head, reader, writer):
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while not writer.write(bytes(2**20)):
            await writer.drain()

    assert (await targets.read(HttpSpec(await serve(talk)))).failure.cause is Cause.DENIED


async def test_another_protocol_is_named_as_such(targets, serve):
    async def talk(head, reader, writer):
        writer.write(b"SSH-2.0-OpenSSH\r\n\r\n")
        await reader.read()

    assert (await targets.read(HttpSpec(await serve(talk)))).failure.text == "the reply is not valid HTTP"


async def test_plain_http_is_asked_of_the_proxy(targets, web):
    web.script("/a", "up")
    reading = await targets.read(HttpSpec("http://app.test/a"), env={"http_proxy": f"me:secret@{web.address}"})
    [sent] = web.requests()
    assert (reading.text, sent.target) == ("up", "http://app.test/a")
    assert sent.headers["Proxy-Authorization"] == "Basic bWU6c2VjcmV0"


async def test_https_is_tunnelled_and_neither_side_sees_the_others_login(targets, serve, authority):
    heads = []

    async def pump(reader, writer):
        while data := await reader.read(2**16):
            writer.write(data)
        writer.close()

    async def tunnel(head, reader, writer):
        heads.append(head)
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", web.port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(pump(reader, far_writer), pump(far_reader, writer))

    with Web(tls=authority.server_context("app.test")) as web:
        web.script("/", "up")
        spec = HttpSpec("https://app.test/", headers={"X-Key": "k"}, verify=str(authority.file))
        reading = await targets.read(spec, env={"HTTPS_PROXY": (await serve(tunnel)).replace("//", "//me:pw@")})
        assert reading.text == "up" and "Proxy-Authorization" not in web.requests()[0].headers
    assert heads[0].startswith(b"CONNECT app.test:443 ") and b"X-Key" not in heads[0]


async def test_a_proxy_that_is_down_says_nothing_of_the_target(targets):
    reading = await targets.read(HttpSpec("http://app.test/"), env={"HTTP_PROXY": f"127.0.0.1:{free_port()}"})
    assert reading.failure.cause is Cause.LOCAL and "proxy" in reading.failure.text


@pytest.mark.parametrize(
    ("host", "no_proxy", "direct"),
    [
        ("localhost", "", True),
        ("127.0.0.2", "", True),
        ("[::1]", "", True),
        ("a.corp.test", "other, .corp.test", True),
        ("a.corp.test", "*.corp.test", True),
        ("a.corp.test", "*", True),
        ("a.corp.test:81", "corp.test:81", True),
        ("10.1.2.3", "10.0.0.0/8", True),
        ("acorp.test", "corp.test", False),
        ("notlocalhost", "", False),
    ],
)
def test_the_proxy_is_skipped_for_loopback_and_no_proxy(host, no_proxy, direct):
    proxy = proxy_for(parse_url(f"http://{host}/"), {"ALL_PROXY": "proxy.test:3128", "NO_PROXY": no_proxy})
    assert (proxy is None) is direct


@pytest.mark.parametrize(
    "reply",
    [
        b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + UP,
        b"HTTP/1.1 200\nContent-Length: 2\n\nup",
        b"HTTP/1.0 200 OK\r\n\r\nup",
        b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\ncontent-length: 2\r\n\r\nup",
        b"HTTP/1.1 200 OK\r\nX-Folded: a\r\n b\r\nX-Name: caf\xe9\r\nContent-Length: 2\r\n\r\nup",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;x=y\r\nu\r\n1 \r\np\r\n0\r\nX-Sum: 1\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nContent-Length: 9\r\n\r\n2\r\nup\r\n0\r\n\r\n",
        UP + b"\r\nleft over",
        UP + UP.replace(b"up", b"no"),
    ],
)
@pytest.mark.parametrize("piece", [1, 1000], ids=["byte by byte", "at once"])
async def test_replies_that_a_browser_takes_are_read(targets, serve, reply, piece):
    async def talk(head, reader, writer):
        for start in range(0, len(reply), piece):
            writer.write(reply[start : start + piece])
            await asyncio.sleep(0)

    reading = await targets.read(HttpSpec(await serve(talk)))
    assert (reading.failure, reading.text) == (None, "up")


@pytest.mark.parametrize(
    "reply",
    [
        UP[:-1],
        UP[:20],
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nup\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nup",
        b"HTTP/1.1 200 OK\r\nContent-Length: two\r\n\r\nup",
        b"HTTP/1.1 100 Continue\r\n\r\n",
        b"HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n",
    ],
)
async def test_a_reply_that_is_not_whole_has_no_status(targets, serve, reply):
    async def talk(head, reader, writer):
        writer.write(reply)

    reading = await targets.read(HttpSpec(await serve(talk)))
    assert reading.failure.cause is Cause.DOWN and "status" not in reading.facts


async def test_a_reply_that_nobody_asked_for_is_never_the_next_polls(targets, serve):
    async def talk(head, reader, writer):
        writer.write(UP + UP.replace(b"up", b"no"))
        await reader.read()

    target = targets.open(HttpSpec(await serve(talk)))
    assert [(await target.read()).text for _ in range(2)] == ["up", "up"]


@given(st.from_regex(request._PLAIN_URL, fullmatch=True))
def test_a_plain_url_is_read_as_httpx_would_read_it(text):
    assert parse_url(text) == request._parsed_by_httpx(text, None)


def test_a_plain_poll_does_not_load_httpx(web):
    script = (
        "import sys, asyncio; from watchtui._targets.http.target import *; from unittest.mock import Mock;"
        f"target = HttpTarget(HttpSpec({web.script('/', 'up')!r}), Context('/', {{}}, Mock()));"
        "print(asyncio.run(target.read()).text, 'httpx' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "up False\n"
