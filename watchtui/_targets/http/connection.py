"""One HTTP/1.1 connection: h11 over a byte stream."""

import ssl
import time
from collections.abc import Sequence

import h11

from watchtui._core.reading import Cause
from watchtui._targets.failures import Unreadable, of_connection
from watchtui._targets.http import tls
from watchtui._targets.http.streams import SocketStream, Stream, TlsStream

# An open connection hides a change of address or certificate, and firewalls drop idle ones silently.
MAX_AGE_SECONDS = 60.0
# Only these reuse a connection: they can be sent again if the server was just closing it.
REPEATABLE_METHODS = ("GET", "HEAD")
_MAX_HEAD_BYTES = 100 * 1024

# All that can go wrong on a connection.
ERRORS = (OSError, h11.ProtocolError)

INVALID_REQUEST = "the method, headers and body don't make a valid HTTP request"
NO_REPLY = "connection closed without a reply"
CUT_SHORT = "the reply was cut short"
NOT_HTTP = "the reply is not valid HTTP"
ONLY_HTTP2 = "the server speaks only HTTP/2; add `http2: true`"

# Bytes 3 to 8 of an HTTP/2 server's first frame: SETTINGS or GOAWAY, with no flags, on stream 0 (RFC 9113).
_HTTP2_OPENINGS = (b"\4\0\0\0\0\0", b"\7\0\0\0\0\0")


class Connection:
    """An open connection to a server, which carries one exchange at a time."""

    def __init__(self, socket: SocketStream) -> None:
        self._socket = socket
        self._stream: Stream = socket
        self._parser = h11.Connection(h11.CLIENT, max_incomplete_event_size=_MAX_HEAD_BYTES)
        self._opened = time.monotonic()
        self._answered = False
        self._opening = b""
        self.certificate_expiry: float | None = None

    async def start_tls(self, context: ssl.SSLContext, host: str) -> None:
        self._stream = stream = TlsStream(self._stream, context, host)
        self.certificate_expiry = tls.certificate_expiry(await stream.handshake())

    async def send_request(self, head: h11.Request, content: bytes = b"") -> h11.Response:
        self._answered = False
        events: Sequence[h11.Event] = (head, h11.Data(content), _END) if content else (head, _END)
        await self._stream.send(b"".join([self._parser.send(event) or b"" for event in events]))
        while not isinstance(event := await self._next_event(), h11.Response):
            if not isinstance(event, h11.InformationalResponse):
                raise h11.RemoteProtocolError("no reply")
        return event

    async def next_chunk(self) -> bytes | None:
        """The next bytes of the body, or None at its end."""
        event = await self._next_event()
        return event.data if isinstance(event, h11.Data) else None

    def prepare_for_reuse(self) -> bool:
        """Get ready for another request. False if the last exchange did not finish cleanly."""
        if self._parser.our_state is self._parser.their_state is h11.DONE and not self._parser.trailing_data[0]:
            self._parser.start_next_cycle()
            return True
        return False

    def is_usable(self) -> bool:
        return time.monotonic() - self._opened < MAX_AGE_SECONDS and self._socket.is_quiet()

    def was_closed_unread(self, error: Exception) -> bool:
        """Whether the server closed the idle connection before it read our request, which may then be sent again.

        Such a server resets the connection or never acknowledges the request. One that read it acknowledges it first.
        """
        return not self._answered and (isinstance(error, ConnectionError) or self._socket.has_undelivered())

    def explain(self, error: Exception, host: str) -> Unreadable:
        if self._opening[3:] in _HTTP2_OPENINGS or tls.refuses_our_protocols(error):
            return Unreadable(Cause.DENIED, ONLY_HTTP2)
        if isinstance(error, OSError):
            failure = tls.failure_of(error) if isinstance(error, ssl.SSLError) else of_connection(error, host)
            return Unreadable(failure.cause, failure.text)
        if isinstance(error, h11.LocalProtocolError):
            return Unreadable(Cause.UNPREPARED, INVALID_REQUEST)
        if not self._answered:
            return Unreadable(Cause.DOWN, NO_REPLY)
        closed = self._parser.trailing_data[1]
        return Unreadable(Cause.DOWN, CUT_SHORT if closed else NOT_HTTP)

    def close(self) -> None:
        self._socket.close()

    async def _next_event(self) -> object:
        while (event := self._parser.next_event()) is h11.NEED_DATA:
            data = await self._stream.receive()
            self._answered = self._answered or bool(data)
            self._opening = self._opening or data[:9]
            self._parser.receive_data(data)
        return event


_END = h11.EndOfMessage()
