"""Picks the transport for a watch's requests: our own for a plain one, httpx's for any other."""

import functools
import ssl
from typing import TYPE_CHECKING

from watchtui._core.kinds.http import HttpSpec
from watchtui._core.reading import Cause
from watchtui._system.paths import locate
from watchtui._system.serial_thread import SerialThread
from watchtui._targets.failures import Unreadable
from watchtui._targets.http import tls
from watchtui._targets.http.direct import DirectTransport
from watchtui._targets.http.proxy import proxy_for
from watchtui._targets.http.request import HttpRequest, HttpResponse, Url, basic_auth
from watchtui._targets.target import Context

if TYPE_CHECKING:
    import httpx

    from watchtui._targets.http.httpx_transport import HttpxTransport

# The scheme, the host and port, and the watch's `verify`, `cert`, `socket` and `http2`. A connection serves one route.
_Route = tuple[tuple[str, str, int | None], bool | str, tuple[str, ...], str | None, bool]


class Transport:
    """A watch's one connection, which is replaced when a request needs another route."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._thread = SerialThread()
        self._current: tuple[_Route, DirectTransport | HttpxTransport] | None = None

    async def send(self, request: HttpRequest, spec: HttpSpec) -> HttpResponse:
        """Raises Unreadable."""
        route = (request.url[:3], spec.verify, spec.cert, spec.socket, spec.http2)
        if self._current is None or self._current[0] != route:
            await self.aclose()
            self._current = (route, await self._choose(request.url, spec))
        return await self._current[1].send(request)

    async def aclose(self) -> None:
        current, self._current = self._current, None
        if current:
            await current[1].aclose()

    async def _choose(self, url: Url, spec: HttpSpec) -> "DirectTransport | HttpxTransport":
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

    async def _proxy(self, url: Url) -> "httpx.Proxy":
        import httpx

        if url.login:
            basic_auth(url.login, self._context.secrets.hide)  # registers the login as a secret; httpx sends it
        try:
            context = await self._tls_context(True, ()) if url.scheme == "https" else None
        except Unreadable as error:
            raise Unreadable(error.failure.cause, f"proxy {url.netloc}: {error}") from None
        return httpx.Proxy(url.text, ssl_context=context, auth=url.login)

    async def _tls_context(
        self, verify: bool | str, cert: tuple[str, ...], protocols: tuple[str, ...] = tls.HTTP1
    ) -> ssl.SSLContext:
        return await self._thread.run(
            functools.partial(tls.context_for, verify, cert, self._context.folder, self._context.env, protocols)
        )
