"""A WebSocket, which is readable when its handshake succeeds."""

import logging
import re
import ssl
from typing import Any
from urllib.parse import quote

from websockets import exceptions
from websockets.asyncio.client import ClientConnection, connect

from watchtui import __version__
from watchtui._core.kinds.websocket import WebSocketSpec
from watchtui._core.reading import MAX_READING_BYTES, Cause, Decoding, Failure, Reading
from watchtui._system import sockets
from watchtui._system.serial_thread import SerialThread
from watchtui._targets.failures import OVER_THE_LIMIT, Unreadable, in_words, of_connection, unreadable
from watchtui._targets.http import tls
from watchtui._targets.http.proxy import proxy_for
from watchtui._targets.http.request import Url, basic_auth, parse_url, with_own_headers
from watchtui._targets.http.session import status_failure
from watchtui._targets.target import Context
from watchtui._targets.text import decode

# How long a server may take to answer our goodbye.
_CLOSE_SECONDS = 0.1
_MESSAGE_TOO_BIG = 1009
# The library logs every header at the level DEBUG. This logger is in no hierarchy, so nothing can turn it on.
_SILENT = logging.Logger(__name__, logging.CRITICAL + 1)
_SUMMARY = "WebSocket open"


class _ConnectWithoutRedirects(connect):
    """The library would send the watch's headers on to any host."""

    def process_redirect(self, exc: Exception) -> Exception | str:
        return exc


class WebSocketTarget:
    """Connects anew at each poll, sends no message, and takes the first one only if something reads it."""

    def __init__(self, spec: WebSocketSpec, context: Context) -> None:
        self._spec = spec
        self._context = context
        self._thread = SerialThread()
        self._is_open = False

    async def read(self) -> Reading:
        self._is_open = False
        try:
            connection = await self._open()
        except Unreadable as error:
            return unreadable(error.failure)
        self._is_open = True
        try:
            reading = await self._first_message(connection) if self._context.needs_content else None
            await connection.close()
        finally:
            connection.transport.abort()
        return reading or Reading(text="", summary=_SUMMARY)

    def timed_out(self, text: str) -> Reading:
        if self._is_open:
            return unreadable(Failure(Cause.DOWN, f"{text}; the WebSocket is open, but no message came", answered=True))
        return Reading.failed(Cause.DOWN, text)

    async def close(self) -> None:
        """Nothing is held between polls."""

    async def _first_message(self, connection: ClientConnection) -> Reading:
        try:
            message = await connection.recv()
        except exceptions.ConnectionClosed as closed:
            if closed.sent and closed.sent.code == _MESSAGE_TOO_BIG:
                return Reading.failed(Cause.DENIED, f"the first message is {OVER_THE_LIMIT}")
            why = f": {closed.rcvd}" if closed.rcvd else ""
            return unreadable(Failure(Cause.DOWN, f"the WebSocket was closed before any message{why}", answered=True))
        text, decoding = (message, Decoding()) if isinstance(message, str) else decode(message, self._context.encoding)
        return Reading(text=text, decoding=decoding, summary=_SUMMARY)

    async def _open(self) -> ClientConnection:
        """Raises Unreadable."""
        spec, secrets = self._spec, self._context.secrets
        # The handshake is an HTTP request, and goes the way that one to the same address would.
        as_http, is_websocket = re.subn(r"(?i)^ws(?=s?://)", "http", (await secrets.fill(spec.url)).strip())
        if not is_websocket or not (url := parse_url(as_http)):
            raise Unreadable(Cause.UNPREPARED, "the URL is not a valid ws:// or wss:// URL once it is filled in")
        own = {name: await secrets.fill(value) for name, value in spec.headers.items()}
        fields = with_own_headers({"User-Agent": f"watchtui/{__version__}"}, own, url, secrets.hide)
        proxy = proxy_for(url, self._context.env)
        options: dict[str, Any] = await self._through(proxy) if proxy else {"proxy": None}
        if url.scheme == "https":
            options["ssl"] = await self._tls_context(spec.verify)
        try:
            if not proxy:
                options["sock"] = await sockets.connect(url.host, url.port_number)
            return await _ConnectWithoutRedirects(
                url.text.replace("http", "ws", 1),
                additional_headers=[(name.decode(), value.decode("latin-1")) for name, value in fields],
                user_agent_header=None,
                open_timeout=None,
                ping_interval=None,
                close_timeout=_CLOSE_SECONDS,
                max_size=MAX_READING_BYTES,
                logger=_SILENT,
                **options,
            )
        except (OSError, exceptions.WebSocketException) as error:
            raise Unreadable(*_failure(error, url, proxy)) from None

    async def _through(self, proxy: Url) -> dict[str, Any]:
        """The library's options for this proxy."""
        login = ""
        if proxy.login:
            basic_auth(proxy.login, self._context.secrets.hide)  # registers the login as a secret
            login = ":".join(quote(part, safe="") for part in proxy.login) + "@"
        scheme = "socks5h" if proxy.scheme == "socks5" else proxy.scheme  # the proxy looks up the name, as for http
        options: dict[str, Any] = {"proxy": f"{scheme}://{login}{proxy.netloc}"}
        return options | ({"proxy_ssl": await self._tls_context(True)} if scheme == "https" else {})

    async def _tls_context(self, verify: bool | str) -> ssl.SSLContext:
        return await self._thread.run(lambda: tls.context_for(verify, (), self._context.folder, self._context.env))


def _failure(error: Exception, url: Url, proxy: Url | None) -> Failure:
    match error:
        case exceptions.InvalidStatus():
            failure = status_failure(status := error.response.status_code)
            if status == 429:
                return failure._replace(cause=Cause.THROTTLED)
            return failure._replace(text=f"{failure.text}, in place of a WebSocket")
        case ssl.SSLError():
            return tls.failure_of(error)
        case exceptions.InvalidProxyStatus() if proxy:
            status = error.response.status_code
            cause = Cause.DOWN if status >= 500 else Cause.UNPREPARED
            return Failure(cause, f"proxy {proxy.netloc}: {status_failure(status).text}")
        case OSError() | exceptions.ProxyError() if proxy:  # that says nothing about the target
            why = in_words(error) if isinstance(error, OSError) else str(error.__cause__ or error)
            return Failure(Cause.LOCAL, f"proxy {proxy.netloc}: {why}")
        case OSError():
            return of_connection(error, url.host)
        case exceptions.InvalidMessage() | exceptions.ConnectionClosed():
            return Failure(Cause.DOWN, "no valid HTTP reply to the WebSocket's handshake")
        case exceptions.InvalidHandshake():
            return Failure(Cause.DOWN, f"the WebSocket's handshake failed: {error}", answered=True)
    # The library's own words may quote a URL with its password.
    return Failure(Cause.UNPREPARED, "the URL, or that of the proxy, can't be used for a WebSocket")
