"""Plain HTTP/1.1, with or without TLS, over one connection that is kept between polls.

Nearly every poll comes this way, and it takes a fraction of the CPU of httpx's transport (docs/architecture.md).
Anything that it can't do belongs in `httpx_transport`.
"""

import ssl
from collections.abc import AsyncIterator, Awaitable, Callable

from watchtui._system.sockets import connect
from watchtui._targets.failures import Unreadable, of_connection
from watchtui._targets.http.connection import ERRORS, REPEATABLE_METHODS, BadReply, Connection
from watchtui._targets.http.request import HttpRequest, HttpResponse, Url
from watchtui._targets.http.streams import SocketStream


class DirectTransport:
    """Sends requests straight to one origin. Raises Unreadable."""

    def __init__(self, tls_context: Callable[[], Awaitable[ssl.SSLContext]]) -> None:
        self._tls_context = tls_context
        self._idle: Connection | None = None

    async def send(self, request: HttpRequest) -> HttpResponse:
        if self._idle and not (request.method in REPEATABLE_METHODS and self._idle.is_usable()):
            await self.aclose()
        reused, self._idle = self._idle, None
        connection = reused or await self._open(request.url)
        try:
            status, fields = await connection.send_request(_as_bytes(request), request.method)
        except ERRORS as error:
            stale = reused and connection.was_closed_unread(error)
            connection.close()
            if stale:
                return await self.send(request)
            raise connection.explain(error, request.url.host) from None
        except BaseException:
            connection.close()
            raise
        return HttpResponse(status, fields, _DirectBody(self, connection), connection.certificate_expiry)

    async def aclose(self) -> None:
        if self._idle:
            self._idle.close()
            self._idle = None

    def release(self, connection: Connection) -> None:
        """Keep the connection for the next request, or close it if its reply was not read to the end."""
        if connection.is_reusable():
            self._idle = connection
        else:
            connection.close()

    async def _open(self, url: Url) -> Connection:
        # Before connecting, so that a missing CA file is not mistaken for a server that is down.
        context = await self._tls_context() if url.scheme == "https" else None
        try:
            connection = Connection(SocketStream(await connect(url.host, url.port_number), keeps_listening=True))
        except OSError as error:
            failure = of_connection(error, url.host)
            raise Unreadable(*failure) from None
        try:
            if context:
                await connection.start_tls(context, url.host)
        except BaseException as error:
            connection.close()
            if isinstance(error, ERRORS):
                raise connection.explain(error, url.host) from None
            raise
        return connection


def _as_bytes(request: HttpRequest) -> bytes:
    first_line = f"{request.method} {request.url.path}{request.url.query} HTTP/1.1".encode()
    return b"\r\n".join([first_line, *map(b": ".join, request.fields), b"", request.content])


class _DirectBody:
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

    def has_arrived(self) -> bool:
        try:
            return self._connection.has_whole_reply()
        except BadReply as error:
            raise self._connection.explain(error, "the server") from None

    async def aclose(self) -> None:
        self._transport.release(self._connection)
