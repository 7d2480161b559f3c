"""Plain HTTP/1.1, with or without TLS, over one connection that is kept between polls.

Nearly every poll comes this way, and it takes a fraction of the CPU of httpx's transport (docs/architecture.md).
Anything that it can't do belongs in `httpx_transport`.
"""

import ssl
from collections.abc import AsyncIterator, Awaitable, Callable

import h11
import httpx

from watchtui._core.reading import Cause
from watchtui._system.sockets import connect
from watchtui._targets.failures import Unreadable, of_connection
from watchtui._targets.http.connection import ERRORS, REPEATABLE_METHODS, Connection
from watchtui._targets.http.request import port_of
from watchtui._targets.http.streams import SocketStream


class DirectTransport(httpx.AsyncBaseTransport):
    """Sends requests straight to one origin. Raises Unreadable."""

    def __init__(self, tls_context: Callable[[], Awaitable[ssl.SSLContext]]) -> None:
        self._tls_context = tls_context
        self._latest: tuple[httpx.Request, h11.Request] | None = None
        self._idle: Connection | None = None

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        head = self._head_of(request)
        if self._idle and not (request.method in REPEATABLE_METHODS and self._idle.is_usable()):
            await self.aclose()
        reused, self._idle = self._idle, None
        connection = reused or await self._open(request.url)
        try:
            reply = await connection.send_request(head, request.content)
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
            extensions={"certificate_expiry": connection.certificate_expiry},
        )

    async def aclose(self) -> None:
        if self._idle:
            self._idle.close()
            self._idle = None

    def release(self, connection: Connection) -> None:
        """Keep the connection for the next request, or close it if its reply was not read to the end."""
        if connection.prepare_for_reuse():
            self._idle = connection
        else:
            connection.close()

    def _head_of(self, request: httpx.Request) -> h11.Request:
        """Cached, since h11 validates every header and most polls repeat the same request."""
        if self._latest is None or self._latest[0] is not request:
            try:
                head = h11.Request(method=request.method, target=request.url.raw_path, headers=request.headers.raw)
            except (h11.LocalProtocolError, UnicodeError):
                raise Unreadable(Cause.UNPREPARED, "the method and headers don't make a valid HTTP request") from None
            self._latest = (request, head)
        return self._latest[1]

    async def _open(self, url: httpx.URL) -> Connection:
        # Before connecting, so that a missing CA file is not mistaken for a server that is down.
        context = await self._tls_context() if url.scheme == "https" else None
        host = url.raw_host.decode()
        try:
            connection = Connection(SocketStream(await connect(host, port_of(url))))
        except OSError as error:
            failure = of_connection(error, url.host)
            raise Unreadable(*failure) from None
        try:
            if context:
                await connection.start_tls(context, host)
        except BaseException as error:
            connection.close()
            if isinstance(error, ERRORS):
                raise connection.explain(error, url.host) from None
            raise
        return connection


class _Body(httpx.AsyncByteStream):
    """A reply's body. Closing it gives the connection back to the transport."""

    def __init__(self, transport: DirectTransport, connection: Connection) -> None:
        self._transport = transport
        self._connection = connection

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            while (chunk := await self._connection.next_chunk()) is not None:
                yield chunk
        except ERRORS as error:
            raise self._connection.explain(error, "the server") from None

    async def aclose(self) -> None:
        self._transport.release(self._connection)
