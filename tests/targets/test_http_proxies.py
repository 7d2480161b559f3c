"""Polls through HTTP and SOCKS5 proxies on loopback. Each proxy forwards to one test server, whatever it is asked."""

import asyncio
import contextlib

import pytest

from tests.support.waiting import free_port, soon
from tests.support.web import HANG, Reply, Web
from watchtui._core.kinds.http import HttpSpec
from watchtui._core.reading import Cause, Failure


class Proxy:
    """A proxy that records where it is asked to connect. `refusal` is a SOCKS reply code or an HTTP status."""

    def __init__(self, scheme, port=None, refusal=0, login=None):
        self.scheme, self.port, self.refusal, self.login = scheme, port, refusal, login
        self.asked, self.open = [], 0

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.address = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()

    def env(self, login=""):
        return {"ALL_PROXY": f"{self.scheme}://{login}{self.address}"}

    async def _serve(self, reader, writer):
        self.open += 1
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            if await (self._connect if self.scheme == "http" else self._socks)(reader, writer):
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.port)
                await asyncio.gather(pump(reader, far_writer), pump(far_reader, writer))
            await reader.read()
        self.open -= 1

    async def _connect(self, reader, writer):
        self.asked.append((await reader.readuntil(b"\r\n\r\n")).split()[1].decode())
        writer.write(b"HTTP/1.1 %d X\r\n\r\n" % (self.refusal or 200))
        return not self.refusal

    async def _socks(self, reader, writer):
        async def counted():
            return await reader.readexactly((await reader.readexactly(1))[0])

        await reader.readexactly(1)
        await counted()
        writer.write(b"\5\2" if self.login else b"\5\0")
        if self.login:
            await reader.readexactly(1)
            accepted = (await counted(), await counted()) == self.login
            writer.write(b"\1\0" if accepted else b"\1\1")
        await reader.readexactly(4)
        self.asked.append(f"{(await counted()).decode()}:{int.from_bytes(await reader.readexactly(2))}")
        writer.write(bytes([5, self.refusal, 0, 1]) + bytes(6))
        return not self.refusal


async def pump(reader, writer):
    with contextlib.closing(writer):
        while data := await reader.read(2**16):
            writer.write(data)


@pytest.fixture
def app(authority):
    with Web(tls=authority.server_context("app.test")) as web:
        web.script("/", "up")
        yield web


@pytest.mark.parametrize("verified", [True, False])
@pytest.mark.parametrize("scheme", ["http", "socks5", "socks5h"])
async def test_polls_through_a_proxy_share_a_connection_and_know_the_certificate(
    targets, app, authority, scheme, verified
):
    async with Proxy(scheme, app.port) as proxy:
        target = targets.open(HttpSpec("https://app.test/", verify=verified and str(authority.file)), env=proxy.env())
        for _ in range(3):
            reading = await target.read()
            assert reading.text == "up" and 89.9 < reading.facts["cert_days"] < 90
        assert proxy.asked == ["app.test:443"]


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_a_bad_certificate_behind_a_proxy_is_the_targets_at_every_poll(targets, app, scheme):
    async with Proxy(scheme, app.port) as proxy:
        target = targets.open(HttpSpec("https://app.test/"), env=proxy.env())
        for _ in range(2):
            failure = (await target.read()).failure
            assert failure.cause is Cause.DENIED and failure.text.startswith("the certificate doesn't verify")


async def test_a_socks_login_is_sent_and_hidden_and_a_wrong_one_is_no_outage(targets, web):
    web.script("/", "up")
    async with Proxy("socks5", web.port, login=(b"me", b"hunter22")) as proxy:
        assert (await targets.read(HttpSpec("http://app.test/"), env=proxy.env("me:hunter22@"))).text == "up"
        assert "hunter22" in targets.secrets.hidden
        for login in ("me:wrong@", ""):
            failure = (await targets.read(HttpSpec("http://app.test/"), env=proxy.env(login))).failure
            assert failure.cause is Cause.UNPREPARED


@pytest.mark.parametrize(
    ("scheme", "refusal", "cause"),
    [
        *[("socks5", code, "DOWN") for code in (3, 4, 5, 6)],
        ("socks5", 1, "LOCAL"),
        ("socks5", 2, "UNPREPARED"),
        ("socks5", 99, "LOCAL"),
        ("http", 502, "DOWN"),
        ("http", 429, "THROTTLED"),
        ("http", 407, "UNPREPARED"),
    ],
)
async def test_a_proxys_refusal_is_an_outage_only_if_it_tried_the_target(targets, scheme, refusal, cause):
    async with Proxy(scheme, refusal=refusal) as proxy:
        failure = (await targets.open(HttpSpec("https://app.test/"), env=proxy.env()).read()).failure
        assert failure.cause.name == cause and failure.text.startswith(f"proxy {proxy.address}: ")
        await soon(lambda: proxy.open == 0)


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
async def test_a_proxy_that_is_down_is_our_own_trouble(targets, scheme):
    address = f"127.0.0.1:{free_port()}"
    reading = await targets.read(HttpSpec("https://app.test/"), env={"ALL_PROXY": f"{scheme}://{address}"})
    assert reading.failure == Failure(Cause.LOCAL, f"proxy {address}: connection refused")


async def test_an_https_proxy_is_verified_and_its_certificate_is_not_the_targets(targets, secure_web, authority):
    secure_web.script("/", "up")
    spec, env = HttpSpec("http://app.test/"), {"http_proxy": secure_web.base}
    assert (await targets.read(spec, env=env)).failure.cause is Cause.UNPREPARED
    reading = await targets.read(spec, env={**env, "SSL_CERT_FILE": str(authority.file)})
    assert reading.text == "up" and "cert_days" not in reading.facts


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (Reply(drop=True), "connection closed without a reply"),
        (Reply("hal", headers={"Content-Length": 9, "Connection": "close"}), "the reply was cut short"),
        (Reply(headers={"Content-Length": "many"}), "the reply is not valid HTTP"),
    ],
)
async def test_a_broken_reply_has_the_same_words_through_a_proxy(targets, web, reply, text):
    web.script("/", reply)
    reading = await targets.read(HttpSpec("http://app.test/"), env={"http_proxy": web.address})
    assert reading.failure == Failure(Cause.DOWN, text)


@pytest.mark.parametrize("stall", [HANG, Reply("slow", drip=60)])
async def test_a_poll_that_timed_out_behind_a_proxy_does_not_spoil_the_next(targets, web, stall):
    web.script("/", stall)
    target = targets.open(HttpSpec("http://app.test/"), env={"http_proxy": web.address})
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(target.read(), 0.3)
    web.script("/", "up")
    assert (await target.read()).text == "up"


async def test_a_proxy_that_drops_a_reused_connection_is_no_outage(targets, web):
    web.script("/", "a", Reply(drop=True), "b")
    target = targets.open(HttpSpec("http://app.test/"), env={"http_proxy": web.address})
    assert [(await target.read()).text for _ in range(2)] == ["a", "b"]


async def test_an_ipv6_target_is_named_to_the_proxy_in_brackets(targets, web):
    await targets.read(HttpSpec("http://[2001:db8::1]:81/"), env={"http_proxy": web.address})
    assert web.requests()[0].target == "http://[2001:db8::1]:81/"
    async with Proxy("http", refusal=502) as proxy:
        await targets.read(HttpSpec("https://[2001:db8::1]/"), env=proxy.env())
        assert proxy.asked == ["[2001:db8::1]:443"]
