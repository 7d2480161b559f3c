"""One HTTP/1.1 connection: h11 over a wire."""

import ssl
import time
from collections.abc import Sequence

import h11

from watchtui._core.reading import Cause
from watchtui._targets.failures import Unreadable, of_connection
from watchtui._targets.http import tls
from watchtui._targets.http.wire import SocketWire, TlsWire, Wire

# A connection outlasts a change of address or certificate, and a firewall forgets an idle one without a word.
_MAX_AGE_SECONDS = 60.0
_MAX_HEAD_BYTES = 100 * 1024

# All that can go wrong on a connection.
ERRORS = (OSError, h11.ProtocolError)


class Connection:
    def __init__(self, socket: SocketWire) -> None:
        self._socket = socket
        self._wire: Wire = socket
        self._parser = _new_parser()
        self._opened = time.monotonic()
        self._answered = False
        self.certificate_expiry: float | None = None

    async def start_tls(self, context: ssl.SSLContext, host: str) -> None:
        self._wire = wire = TlsWire(self._wire, context, host)
        self._parser = _new_parser()  # the old one may have become a tunnel
        certificate = await wire.shake_hands()
        self.certificate_expiry = tls.expiry_of(certificate) if certificate else None

    async def ask(self, head: h11.Request, content: bytes = b"") -> h11.Response:
        self._answered = False
        events: Sequence[h11.Event] = (head, h11.Data(content), _END) if content else (head, _END)
        await self._wire.send(b"".join([self._parser.send(event) or b"" for event in events]))
        while not isinstance(event := await self._next_event(), h11.Response):
            if not isinstance(event, h11.InformationalResponse):
                raise h11.RemoteProtocolError("no reply")
        return event

    async def next_piece(self) -> bytes | None:
        """Of the body; None at its end."""
        event = await self._next_event()
        return event.data if isinstance(event, h11.Data) else None

    def rest(self) -> bool:
        """Make ready for another request, if the last exchange was whole."""
        if self._parser.our_state is self._parser.their_state is h11.DONE and not self._parser.trailing_data[0]:
            self._parser.start_next_cycle()
            return True
        return False

    def is_usable(self) -> bool:
        return time.monotonic() - self._opened < _MAX_AGE_SECONDS and self._socket.is_quiet()

    def was_closed_unread(self, error: Exception) -> bool:
        """Whether the server's closing of an idle connection crossed our request, as against dropping one it had read.

        The first resets the connection or never acknowledges the request; the second acknowledges it and closes.
        """
        return not self._answered and (isinstance(error, ConnectionError) or self._socket.has_undelivered())

    def explain(self, error: Exception, host: str) -> Unreadable:
        if isinstance(error, OSError):
            failure = tls.failure_of(error) if isinstance(error, ssl.SSLError) else of_connection(error, host)
            return Unreadable(failure.cause, failure.text)
        if isinstance(error, h11.LocalProtocolError):
            return Unreadable(Cause.UNPREPARED, "the method, headers and body don't make a valid HTTP request")
        if not self._answered:
            return Unreadable(Cause.DOWN, "connection closed without a reply")
        closed = self._parser.trailing_data[1]
        return Unreadable(Cause.DOWN, "the reply was cut short" if closed else "the reply is not valid HTTP")

    def close(self) -> None:
        self._socket.close()

    async def _next_event(self) -> object:
        while (event := self._parser.next_event()) is h11.NEED_DATA:
            data = await self._wire.receive()
            self._answered = self._answered or bool(data)
            self._parser.receive_data(data)
        return event


_END = h11.EndOfMessage()


def _new_parser() -> h11.Connection:
    return h11.Connection(h11.CLIENT, max_incomplete_event_size=_MAX_HEAD_BYTES)
