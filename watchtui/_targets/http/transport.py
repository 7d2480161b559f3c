"""Picks the transport for a watch's requests: our own for a plain one, httpx's for any other."""

import functools
import ssl

import httpx

from watchtui._core.kinds.http import HttpSpec
from watchtui._core.reading import Cause
from watchtui._system.paths import locate
from watchtui._system.serial_thread import SerialThread
from watchtui._targets.failures import Unreadable
from watchtui._targets.http import tls
from watchtui._targets.http.direct import DirectTransport
from watchtui._targets.http.proxy import proxy_for
from watchtui._targets.http.request import basic_auth
from watchtui._targets.target import Context

# The scheme, the host and port, and the watch's `verify`, `cert`, `socket` and `http2`. A connection serves one route.
_Route = tuple[str, bytes, bool | str, tuple[str, ...], str | None, bool]


class Transport:
    """A watch's one connection, which is replaced when a request needs another route."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._thread = SerialThread()
        self._current: tuple[_Route, httpx.AsyncBaseTransport] | None = None

    async def send(self, request: httpx.Request, spec: HttpSpec) -> httpx.Response:
        """Raises Unreadable. The response's `certificate_expiry` extension is a timestamp, or None without TLS."""
        route = (request.url.scheme, request.url.netloc, spec.verify, spec.cert, spec.socket, spec.http2)
        if self._current is None or self._current[0] != route:
            await self.aclose()
            self._current = (route, await self._choose(request.url, spec))
        return await self._current[1].handle_async_request(request)

    async def aclose(self) -> None:
        current, self._current = self._current, None
        if current:
            await current[1].aclose()

    async def _choose(self, url: httpx.URL, spec: HttpSpec) -> httpx.AsyncBaseTransport:
        # httpcore sets ALPN on the context that it is given, so HTTP/2 can't share one with HTTP/1.1.
        protocols = tls.HTTP1_OR_2 if spec.http2 else tls.HTTP1
        tls_context = functools.partial(self._tls_context, spec.verify, spec.cert, protocols)
        socket = spec.socket and locate(spec.socket, self._context.folder, self._context.env)
        proxy = None if socket else proxy_for(url, self._context.env)
        if not (proxy or socket or spec.http2):
            return DirectTransport(tls_context)
        if spec.http2 and url.scheme == "http" and proxy and proxy.scheme in ("http", "https"):
            raise Unreadable(Cause.UNPREPARED, "an HTTP proxy can't carry HTTP/2 without TLS; put the host in no_proxy")
        from watchtui._targets.http.httpx_transport import HttpxTransport

        return HttpxTransport(tls_context, await self._proxy(proxy) if proxy else None, socket, spec.http2)

    async def _proxy(self, url: httpx.URL) -> httpx.Proxy:
        if url.userinfo:
            basic_auth(url, self._context.secrets.hide)  # registers the login as a secret; httpx sends it
        try:
            return httpx.Proxy(url, ssl_context=await self._tls_context(True, ()) if url.scheme == "https" else None)
        except Unreadable as error:
            raise Unreadable(error.failure.cause, f"proxy {url.netloc.decode()}: {error}") from None

    async def _tls_context(
        self, verify: bool | str, cert: tuple[str, ...], protocols: tuple[str, ...] = tls.HTTP1
    ) -> ssl.SSLContext:
        return await self._thread.run(
            functools.partial(tls.context_for, verify, cert, self._context.folder, self._context.env, protocols)
        )
