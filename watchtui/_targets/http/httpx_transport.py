"""Requests that `direct` can't send (through a proxy or a Unix socket, or in HTTP/2), by httpx's own transport."""

import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import httpx

from watchtui._targets.http import tls
from watchtui._targets.http.connection import MAX_AGE_SECONDS, REPEATABLE_METHODS
from watchtui._targets.http.httpx_errors import ERRORS, Trace, explain_body_error
from watchtui._targets.http.request import HttpRequest, HttpResponse

_LIMITS = httpx.Limits(max_connections=1, keepalive_expiry=MAX_AGE_SECONDS)


class HttpxTransport:
    """An `httpx.AsyncHTTPTransport` with one connection to one origin. Raises Unreadable."""

    def __init__(
        self,
        tls_context: Callable[[], Awaitable[ssl.SSLContext]],
        proxy: httpx.Proxy | None = None,
        socket: str | None = None,
        http2: bool = False,
    ) -> None:
        self._tls_context = tls_context
        self._proxy = proxy
        self._socket = socket
        self._http2 = http2
        self._pool: httpx.AsyncHTTPTransport | None = None
        self._opened = 0.0
        self._certificate_expiry: float | None = None

    async def send(self, sent: HttpRequest) -> HttpResponse:
        request = httpx.Request(sent.method, sent.url.text, headers=sent.fields, content=sent.content or None)
        if request.method not in REPEATABLE_METHODS or time.monotonic() - self._opened >= MAX_AGE_SECONDS:
            await self.aclose()
        reused = self._pool is not None
        pool = self._pool or await self._open(request.url)
        trace = Trace(request.url, self._proxy, self._socket)

        async def on_event(event: str, info: dict[str, Any]) -> None:
            trace.record(event, info)
            if event == "http11.send_request_headers.started" and ":" in request.url.host:
                _bracket_ipv6(info["request"], request.url.raw_host)

        request.extensions["trace"] = on_event
        try:
            response = await pool.handle_async_request(request)
        except BaseException as error:
            # httpcore leaves a connection that failed half way through a proxy's handshake open, or in its pool.
            await trace.close_socket()
            await self.aclose()
            if not trace.can_explain(error):
                raise
            if not reused or trace.has_connected:
                raise trace.explain(error) from None
        else:
            if trace.has_connected and request.url.scheme == "https":
                session = response.extensions["network_stream"].get_extra_info("ssl_object")
                self._certificate_expiry = tls.certificate_expiry(session)
            assert isinstance(response.stream, httpx.AsyncByteStream)
            body = _HttpxBody(response.stream, self)
            return HttpResponse(response.status_code, response.headers.raw, body, self._certificate_expiry)
        # The idle connection may have been closed just as it was reused. Only a new one shows an outage.
        return await self.send(sent)

    async def aclose(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            await pool.aclose()

    async def _open(self, url: httpx.URL) -> httpx.AsyncHTTPTransport:
        verify = await self._tls_context() if url.scheme == "https" else False
        self._pool = httpx.AsyncHTTPTransport(
            verify=verify,
            trust_env=False,
            limits=_LIMITS,
            proxy=self._proxy,
            uds=self._socket,
            http2=self._http2,
            # Without TLS nothing is negotiated, and httpx speaks HTTP/2 only if it may speak nothing else.
            http1=not self._http2 or url.scheme == "https",
        )
        self._opened = time.monotonic()
        return self._pool


def _bracket_ipv6(sent: Any, host: bytes) -> None:
    """httpcore 1.0 names an IPv6 target to an HTTP proxy without its brackets, which no proxy can parse."""
    prefix = b"" if sent.method == b"CONNECT" else b"http://"
    if sent.url.target.startswith(prefix + host):
        sent.url.target = sent.url.target.replace(host, b"[%b]" % host, 1)
        if sent.method == b"CONNECT":
            sent.headers = [(name, sent.url.target if name == b"Host" else value) for name, value in sent.headers]


class _HttpxBody:
    """A reply's body, with httpx's errors turned into Unreadable."""

    def __init__(self, stream: httpx.AsyncByteStream, transport: HttpxTransport) -> None:
        self._stream = stream
        self._transport = transport
        self._finished = False

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._stream:
                yield chunk
        except ERRORS as error:
            raise explain_body_error(error) from None
        self._finished = True

    def has_arrived(self) -> bool:
        return False

    async def aclose(self) -> None:
        await self._stream.aclose()
        if not self._finished:  # httpcore doesn't reset an HTTP/2 stream, so the server would go on sending
            await self._transport.aclose()
