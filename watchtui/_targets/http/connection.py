"""One HTTP/1.1 connection: httptools's parser over a byte stream."""

import re
import ssl
import time
from itertools import cycle

import httptools

from watchtui._core.reading import Cause
from watchtui._targets.failures import Unreadable, of_connection
from watchtui._targets.http import tls
from watchtui._targets.http.request import HeaderFields
from watchtui._targets.http.streams import ByteStream, SocketStream, TlsStream

# An open connection hides a change of address or certificate, and firewalls drop idle ones silently.
MAX_AGE_SECONDS = 60.0
# They differ, or thousands of watches that began together would all connect again together, and make polls late.
_LIFETIMES = cycle([MAX_AGE_SECONDS * (1 - share / 16) for share in range(8)])
# Only these reuse a connection: they can be sent again if the server was just closing it.
REPEATABLE_METHODS = ("GET", "HEAD")
_MAX_HEAD_BYTES = 100 * 1024
_END_OF_HEAD = re.compile(rb"\n\r?\n")
_SAYS_CLOSE = re.compile(rb"\nconnection:[^\n]*close", re.IGNORECASE)

NO_REPLY = "connection closed without a reply"
CUT_SHORT = "the reply was cut short"
NOT_HTTP = "the reply is not valid HTTP"
ONLY_HTTP2 = "the server speaks only HTTP/2; add `http2: true`"

# Bytes 3 to 8 of an HTTP/2 server's first frame: SETTINGS or GOAWAY, with no flags, on stream 0 (RFC 9113).
_HTTP2_OPENINGS = (b"\4\0\0\0\0\0", b"\7\0\0\0\0\0")


class BadReply(Exception):
    """What came is not a whole HTTP/1 reply. Its text says how."""


# All that can go wrong on a connection.
ERRORS = (OSError, BadReply)


class Connection:
    """An open connection to a server, which carries one exchange at a time."""

    def __init__(self, socket: SocketStream) -> None:
        self._socket = socket
        self._stream: ByteStream = socket
        self._expires = time.monotonic() + next(_LIFETIMES)
        self._answered = False
        self._opening = b""
        self._reply = _ReplySoFar()
        self._parser = _parser_for(self._reply)
        # What came with the head, and has not been parsed yet.
        self._rest = b""
        self._keeps_alive = False
        self.certificate_expiry: float | None = None

    async def start_tls(self, context: ssl.SSLContext, host: str) -> None:
        self._stream = stream = TlsStream(self._stream, context, host)
        self.certificate_expiry = tls.certificate_expiry(await stream.handshake())

    async def send_request(self, request: bytes, method: str) -> tuple[int, HeaderFields]:
        """The reply's status and headers."""
        self._answered = False
        await self._stream.send(request)
        status = 100
        while status < 200:  # an interim reply, such as 103 Early Hints
            self._reply = _ReplySoFar()
            self._parser = _parser_for(self._reply)
            self._feed(head := await self._next_head())
            status = self._parser.get_status_code()
        self._keeps_alive = self._parser.get_http_version() == "1.1" and not _SAYS_CLOSE.search(head)
        self._reply.is_whole |= method == "HEAD"
        return status, self._reply.fields[:]

    def has_whole_reply(self) -> bool:
        """Whether the rest of the reply came with its head, as a short one does."""
        if self._rest and not self._reply.is_whole:
            data, self._rest = self._rest, b""
            self._feed(data)
        return self._reply.is_whole

    async def next_chunk(self) -> bytes | None:
        """The next bytes of the body, or None at its end."""
        reply = self._reply
        while not (reply.chunks or reply.is_whole):
            data, self._rest = self._rest or await self._stream.receive(), b""
            if data:
                self._feed(data)
            elif reply.ends_at_close():
                reply.is_whole, self._keeps_alive = True, False
            else:
                raise BadReply(CUT_SHORT)
        chunk = b"".join(reply.chunks)
        reply.chunks.clear()
        return chunk or None

    def is_reusable(self) -> bool:
        """Whether the last exchange finished cleanly, and the server takes another."""
        return self._keeps_alive and self._reply.is_whole and not (self._rest or self._reply.has_surplus)

    def is_usable(self) -> bool:
        return time.monotonic() < self._expires and self._socket.is_quiet()

    def was_closed_unread(self, error: Exception) -> bool:
        """Whether the server closed the idle connection before it read our request, which may then be sent again.

        Such a server resets the connection or never acknowledges the request. One that read it acknowledges it first.
        """
        return not self._answered and (isinstance(error, ConnectionError) or self._socket.has_undelivered())

    def explain(self, error: Exception, host: str) -> Unreadable:
        if self._opening[3:] in _HTTP2_OPENINGS or tls.refuses_our_protocols(error):
            return Unreadable(Cause.DENIED, ONLY_HTTP2)
        if isinstance(error, OSError):
            return Unreadable(
                *(tls.failure_of(error) if isinstance(error, ssl.SSLError) else of_connection(error, host))
            )
        return Unreadable(Cause.DOWN, str(error))

    def close(self) -> None:
        self._socket.close()

    async def _next_head(self) -> bytes:
        data = self._rest
        while not (end := _END_OF_HEAD.search(data)):
            if len(data) > _MAX_HEAD_BYTES or not b"HTTP/".startswith(data[:5]):
                raise BadReply(NOT_HTTP)
            if not (piece := await self._stream.receive()):
                raise BadReply(CUT_SHORT if self._answered else NO_REPLY)
            data, self._answered = data + piece, True
            self._opening = self._opening or data[:9]
        head, self._rest = data[: end.end()], data[end.end() :]
        if not head.startswith(b"HTTP/"):
            raise BadReply(NOT_HTTP)
        # Browsers and curl accept a length that is given twice, and the parser doesn't.
        if head.lower().count(b"\ncontent-length:") > 1:
            return b"".join({line.lower(): line for line in head.splitlines(keepends=True)}.values())
        return head

    def _feed(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            if not (self._reply.is_whole and self._parser.get_status_code() >= 200):
                raise BadReply(NOT_HTTP) from None
            self._reply.has_surplus = True


class _ReplySoFar:
    """What the parser has found. It calls the methods whose names begin with `on_`."""

    __slots__ = ("chunks", "fields", "has_surplus", "is_whole")

    def __init__(self) -> None:
        self.fields: list[tuple[bytes, bytes]] = []
        self.chunks: list[bytes] = []
        self.is_whole = False
        # The server sent something after the reply's end.
        self.has_surplus = False

    def on_message_begin(self) -> None:
        self.has_surplus = self.is_whole

    def on_header(self, name: bytes, value: bytes) -> None:
        self.fields.append((name, value))

    def on_body(self, chunk: bytes) -> None:
        if not self.is_whole:
            self.chunks.append(chunk)

    def on_message_complete(self) -> None:
        self.is_whole = True

    def ends_at_close(self) -> bool:
        return not any(name.lower() in (b"content-length", b"transfer-encoding") for name, _ in self.fields)


def _parser_for(reply: _ReplySoFar) -> httptools.HttpResponseParser:
    parser = httptools.HttpResponseParser(reply)
    # The danger is to proxies, which must agree with the next hop. A client should take what browsers take.
    parser.set_dangerous_leniencies(
        lenient_headers=True,
        lenient_chunked_length=True,
        lenient_optional_cr_before_lf=True,
        lenient_spaces_after_chunk_size=True,
    )
    return parser
