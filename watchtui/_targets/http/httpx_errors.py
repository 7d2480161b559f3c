"""Whether an error of httpx's transport is the proxy's or the target's, and how to word it."""

import ssl
from collections.abc import Iterator
from typing import Any

import h2.exceptions
import h11
import httpx

from watchtui._core.reading import Cause, Failure
from watchtui._targets.failures import Unreadable, of_connection, of_unix_socket
from watchtui._targets.http import tls
from watchtui._targets.http.connection import CUT_SHORT, NO_REPLY, NOT_HTTP, ONLY_HTTP2
from watchtui._targets.http.request import INVALID_REQUEST

# httpx lets some `ssl.SSLError`s, and h2's errors in a body, through as they are.
ERRORS = (httpx.TransportError, OSError, h2.exceptions.ProtocolError)

# httpcore gives a SOCKS reply's code only in words. These four say that the proxy tried the target (RFC 1928).
_SOCKS_TARGET_DOWN = ("network unreachable", "host unreachable", "connection refused", "ttl expired")


class Trace:
    """How far one request got, from httpcore's `trace` events. Its errors don't say which hop failed."""

    def __init__(self, url: httpx.URL, proxy: httpx.Proxy | None, unix_socket: str | None = None) -> None:
        self._url = url
        self._proxy = proxy
        self._unix_socket = unix_socket
        self._is_connecting = False
        self._in_http2 = False
        self._socket: Any = None
        self._at_proxy = False
        self._tunnel_status: int | None = None
        # Whether the request began a new connection, rather than reusing one.
        self.has_connected = False

    def record(self, event: str, info: dict[str, Any]) -> None:
        match event.split("."):
            case [_, "connect_tcp" | "connect_unix_socket", "started"]:
                self.has_connected, self._at_proxy = True, self._proxy is not None
                self._is_connecting = True
            case [_, "connect_tcp" | "connect_unix_socket", "complete"]:
                self._socket, self._is_connecting = info["return_value"], False
            case ["http2", "send_connection_init", "started"]:
                self._in_http2 = True
            case ["proxy" | "socks", "start_tls", "started"]:
                self._at_proxy = False
            case [_, "send_request_headers", "started"] if info["request"].method != b"CONNECT":
                self._at_proxy = False
            case ["http11", "receive_response_headers", "complete"] if self._at_proxy:
                self._tunnel_status = info["return_value"][1]

    async def close_socket(self) -> None:
        if self._socket:
            await self._socket.aclose()

    def can_explain(self, error: BaseException) -> bool:
        """A SOCKS handshake raises socksio's own errors too, which httpx doesn't wrap."""
        return isinstance(error, Exception if self._at_proxy else (*ERRORS, UnicodeError))

    def explain(self, error: BaseException) -> Unreadable:
        if self._proxy and self._at_proxy:
            failure = self._proxy_failure(error, self._proxy.url)
            return Unreadable(failure.cause, f"proxy {self._proxy.url.netloc.decode()}: {failure.text}")
        return Unreadable(*self._target_failure(error))

    def _target_failure(self, error: BaseException) -> Failure:
        causes = list(_causes(error))
        system_error = next((cause for cause in reversed(causes) if isinstance(cause, OSError)), None)
        if self._unix_socket and self._is_connecting and system_error:
            return of_unix_socket(system_error, self._unix_socket)
        if any(map(tls.refuses_our_protocols, causes)):
            return Failure(Cause.DENIED, ONLY_HTTP2)
        failure = _failure_of(error, self._url.host)
        if self._in_http2 and self._url.scheme == "http" and failure.cause is Cause.DOWN:
            return failure._replace(text=f"{failure.text}; if the server speaks only HTTP/1.1, leave out `http2`")
        # h11's words for a reply that starts with a control character, as a frame of HTTP/2 does.
        if failure.text == NOT_HTTP and "illegal request line" in str(error):
            return Failure(Cause.DOWN, f"{NOT_HTTP}; if the server speaks only HTTP/2, add `http2: true`")
        return failure

    def _proxy_failure(self, error: BaseException, proxy: httpx.URL) -> Failure:
        if status := self._tunnel_status:
            cause = Cause.DOWN if status >= 500 else Cause.THROTTLED if status == 429 else Cause.UNPREPARED
            return Failure(cause, f"HTTP {status} {httpx.codes.get_reason_phrase(status)}")
        if isinstance(error, httpx.ProxyError):
            text = str(error).rstrip(".").lower()
            if text.endswith(_SOCKS_TARGET_DOWN):
                return Failure(Cause.DOWN, text)
            return Failure(Cause.LOCAL if text.endswith("server failure") else Cause.UNPREPARED, text)
        if not isinstance(error, ERRORS):
            return Failure(Cause.LOCAL, "no valid SOCKS5 reply")
        # A proxy that is out of reach says nothing about the target.
        failure = _failure_of(error, proxy.host)
        is_setup = failure.cause in (Cause.DENIED, Cause.UNPREPARED)
        return Failure(Cause.UNPREPARED if is_setup else Cause.LOCAL, failure.text)


def explain_body_error(error: Exception) -> Unreadable:
    failure = _system_failure(error, "the server") or Failure(Cause.DOWN, CUT_SHORT)
    return Unreadable(*failure)


def _failure_of(error: BaseException, host: str) -> Failure:
    # httpcore blames our request for whatever h2 refuses, also in a reply.
    if any(isinstance(cause, h2.exceptions.ProtocolError) for cause in _causes(error)):
        return Failure(Cause.DOWN, f"{NOT_HTTP}/2")
    if isinstance(error, httpx.LocalProtocolError | UnicodeError):
        return Failure(Cause.UNPREPARED, INVALID_REQUEST)
    if any(isinstance(cause, h11.RemoteProtocolError) for cause in _causes(error)):
        return Failure(Cause.DOWN, NOT_HTTP)
    return _system_failure(error, host) or Failure(Cause.DOWN, NO_REPLY)


def _system_failure(error: BaseException, host: str) -> Failure | None:
    """From the socket or TLS error that httpx, httpcore and anyio have wrapped, if there is one."""
    for cause in _causes(error):
        if isinstance(cause, OSError) and cause.errno and not isinstance(cause, ssl.SSLWantReadError):
            return tls.failure_of(cause) if isinstance(cause, ssl.SSLError) else of_connection(cause, host)
    return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error.__context__
