"""An httpx transport that holds a single connection.

httpx's own costs several times the CPU for each poll, takes long to import, looks names up in a small shared pool of
threads, and can't tell a stale connection from a dropped request.
"""

import contextlib
import functools
import ssl
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

import h11
import httpx

from watchtui._core.reading import Cause
from watchtui._system.serial_thread import SerialThread
from watchtui._system.sockets import connect
from watchtui._targets.failures import Unreadable, of_connection
from watchtui._targets.http import tls
from watchtui._targets.http.connection import ERRORS, Connection
from watchtui._targets.http.proxy import port_of, proxy_for
from watchtui._targets.http.request import basic_auth
from watchtui._targets.http.wire import SocketWire
from watchtui._targets.target import Context

_Trust = tuple[bool | str, tuple[str, ...]]
_USUAL_TRUST: _Trust = (True, ())


@dataclass(frozen=True, slots=True)
class _Route:
    """How one request is sent."""

    request: httpx.Request
    origin: tuple[str, bytes]
    proxy: httpx.URL | None
    head: h11.Request


class Transport(httpx.AsyncBaseTransport):
    """Raises Unreadable. A response's `certificate_expiry` extension is a timestamp, or None without TLS."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._trust = _USUAL_TRUST
        self._thread = SerialThread()
        self._route: _Route | None = None
        self._idle: Connection | None = None

    def trust(self, verify: bool | str, cert: tuple[str, ...]) -> None:
        if self._trust != (verify, cert):
            self._trust = (verify, cert)
            self._hang_up()

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        route = self._route_for(request)
        # Only a request that is safe to repeat may risk a connection that the server could be closing.
        if self._idle and not (request.method in ("GET", "HEAD") and self._idle.is_usable()):
            self._hang_up()
        reused, self._idle = self._idle, None
        connection = reused or await self._open(route)
        try:
            reply = await connection.ask(route.head, request.content)
        except ERRORS as error:
            stale = reused and connection.was_closed_unread(error)
            connection.close()
            if stale:
                return await self.handle_async_request(request)
            raise connection.explain(error, request.url.host) from None
        except BaseException:
            connection.close()
            raise
        return httpx.Response(
            reply.status_code,
            headers=reply.headers.raw_items(),
            stream=_Body(self, connection),
            extensions={"certificate_expiry": connection.certificate_expiry if route.origin[0] == "https" else None},
        )

    async def aclose(self) -> None:
        self._hang_up()

    def take_back(self, connection: Connection) -> None:
        if connection.rest():
            self._idle = connection
        else:
            connection.close()

    def _hang_up(self) -> None:
        if self._idle:
            self._idle.close()
            self._idle = None

    def _route_for(self, request: httpx.Request) -> _Route:
        if self._route and self._route.request is request:
            return self._route
        url, headers = request.url, request.headers.raw
        origin, proxy, target = (url.scheme, url.netloc), proxy_for(url, self._context.env), url.raw_path
        if proxy and url.scheme == "http":
            target, headers = b"http://" + url.netloc + target, [*headers, *self._proxy_login(proxy)]
        try:
            head = h11.Request(method=request.method, target=target, headers=headers)
        except (h11.LocalProtocolError, UnicodeError):
            raise Unreadable(Cause.UNPREPARED, "the method and headers don't make a valid HTTP request") from None
        if self._route and self._route.origin != origin:
            self._hang_up()
        self._route = _Route(request, origin, proxy, head)
        return self._route

    async def _open(self, route: _Route) -> Connection:
        url = route.request.url
        # Before connecting, so that a missing CA file is not waited out as a server that is down.
        secured = await self._tls_context(self._trust) if url.scheme == "https" else None
        connection = await (self._through(route.proxy, url) if route.proxy else _dial(url))
        if secured:
            with _closed_on_error(connection, url):
                await connection.start_tls(secured, url.raw_host.decode())
        return connection

    async def _through(self, proxy: httpx.URL, url: httpx.URL) -> Connection:
        status = 200
        try:
            secured = await self._tls_context(_USUAL_TRUST) if proxy.scheme == "https" else None
            connection = await _dial(proxy)
            with _closed_on_error(connection, proxy):
                if secured:
                    await connection.start_tls(secured, proxy.raw_host.decode())
                if url.scheme == "https":
                    place = url.netloc if url.port else url.netloc + b":443"
                    headers = [(b"Host", place), *self._proxy_login(proxy)]
                    status = (
                        await connection.ask(h11.Request(method="CONNECT", target=place, headers=headers))
                    ).status_code
        except Unreadable as error:
            # A proxy that is out of reach says nothing of the target.
            cause = Cause.UNPREPARED if error.failure.cause in (Cause.DENIED, Cause.UNPREPARED) else Cause.LOCAL
            raise Unreadable(cause, f"proxy {proxy.netloc.decode()}: {error}") from None
        if status < 300:
            return connection
        connection.close()
        cause = Cause.DOWN if status >= 500 else Cause.THROTTLED if status == 429 else Cause.UNPREPARED
        raise Unreadable(cause, f"proxy {proxy.netloc.decode()}: HTTP {status} {httpx.codes.get_reason_phrase(status)}")

    def _proxy_login(self, proxy: httpx.URL) -> list[tuple[bytes, bytes]]:
        if not proxy.userinfo:
            return []
        return [(b"Proxy-Authorization", basic_auth(proxy, self._context.secrets.hide).encode())]

    async def _tls_context(self, trust: _Trust) -> ssl.SSLContext:
        return await self._thread.run(
            functools.partial(tls.context_for, *trust, self._context.folder, self._context.env)
        )


async def _dial(url: httpx.URL) -> Connection:
    try:
        return Connection(SocketWire(await connect(url.raw_host.decode(), port_of(url))))
    except OSError as error:
        failure = of_connection(error, url.host)
        raise Unreadable(failure.cause, failure.text) from None


@contextlib.contextmanager
def _closed_on_error(connection: Connection, url: httpx.URL) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        connection.close()
        if isinstance(error, ERRORS):
            raise connection.explain(error, url.host) from None
        raise


class _Body(httpx.AsyncByteStream):
    def __init__(self, transport: Transport, connection: Connection) -> None:
        self._transport = transport
        self._connection = connection

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            while (piece := await self._connection.next_piece()) is not None:
                yield piece
        except ERRORS as error:
            raise self._connection.explain(error, "the server") from None

    async def aclose(self) -> None:
        self._transport.take_back(self._connection)
