"""Bytes to and from a server, in the clear or through TLS.

asyncio's own TLS streams hold a 256 KB buffer each, which is most of the memory of a few hundred watches.
"""

import asyncio
import fcntl
import socket
import ssl
import termios
from collections.abc import Callable
from typing import Protocol, TypeVar

T = TypeVar("T")

_READ_BYTES = 16 * 1024


class ByteStream(Protocol):
    """A two-way stream of bytes."""

    async def send(self, data: bytes) -> None: ...

    async def receive(self) -> bytes:
        """Empty once the other side has closed."""


class SocketStream:
    """A stream over a non-blocking socket."""

    def __init__(self, sock: socket.socket, *, keeps_listening: bool = False) -> None:
        """One that `keeps_listening` stays known to the event loop between reads, so only `close` may close it."""
        self._socket = sock
        self._loop = asyncio.get_running_loop()
        self._keeps_listening = keeps_listening
        self._is_listening = False
        self._received: asyncio.Future[bytes] | None = None

    async def send(self, data: bytes) -> None:
        await self._loop.sock_sendall(self._socket, data)

    async def receive(self) -> bytes:
        # Yield to the loop even if bytes are waiting, so that a fast server can't starve the other watches.
        self._received = self._loop.create_future()
        if not self._is_listening:
            self._loop.add_reader(self._socket.fileno(), self._on_readable)
            self._is_listening = True
        try:
            return await self._received
        finally:
            self._received = None
            if not self._keeps_listening:
                self._stop_listening()

    def is_quiet(self) -> bool:
        """Still open, with nothing to read."""
        try:
            self._socket.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def has_undelivered(self) -> bool:
        """The other side has not acknowledged all that was sent. Always false except on Linux."""
        try:
            return any(fcntl.ioctl(self._socket, termios.TIOCOUTQ, bytes(4)))
        except OSError:
            return False

    def close(self) -> None:
        self._stop_listening()
        self._socket.close()

    def _on_readable(self) -> None:
        """It reads at once, or the loop would find the socket readable again before the waiting task had run."""
        if self._received is None:  # nobody reads, so it would stay readable and the loop would spin
            self._stop_listening()
        elif not self._received.done():
            try:
                self._received.set_result(self._socket.recv(_READ_BYTES))
            except BlockingIOError:
                pass
            except OSError as error:
                self._received.set_exception(error)

    def _stop_listening(self) -> None:
        if self._is_listening:
            self._is_listening = False
            self._loop.remove_reader(self._socket.fileno())


class TlsStream:
    """TLS on top of another stream."""

    def __init__(self, under: ByteStream, context: ssl.SSLContext, host: str) -> None:
        self._under = under
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_hostname=host.rstrip("."))

    async def handshake(self) -> ssl.SSLObject:
        await self._drive(self._tls.do_handshake)
        return self._tls

    async def send(self, data: bytes) -> None:
        await self._drive(lambda: self._tls.write(data))

    async def receive(self) -> bytes:
        try:
            return await self._drive(lambda: self._tls.read(_READ_BYTES))
        except (ssl.SSLEOFError, ssl.SSLZeroReturnError):
            return b""  # many servers just hang up; HTTP's own framing tells whether something is missing

    async def _drive(self, step: Callable[[], T]) -> T:
        while True:
            try:
                result = step()
            except ssl.SSLWantReadError:
                await self._flush()
                if data := await self._under.receive():
                    self._incoming.write(data)
                else:
                    self._incoming.write_eof()
            else:
                await self._flush()
                return result

    async def _flush(self) -> None:
        if self._outgoing.pending:
            await self._under.send(self._outgoing.read())
