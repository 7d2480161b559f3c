"""A port or a Unix socket, which is readable when it accepts a connection."""

import asyncio
import errno
import os
import socket
import stat
import time
from typing import NamedTuple

from watchtui._core.kinds.tcp import TcpSpec
from watchtui._core.reading import Cause, Reading
from watchtui._system.paths import locate
from watchtui._system.serial_thread import SerialThread
from watchtui._system.sockets import connect
from watchtui._targets.failures import is_missing, of_connection, of_unix_socket
from watchtui._targets.target import Context
from watchtui._targets.text import decode

_LISTEN_SECONDS = 1.0
# ssh -L and socat close within 4 ms on an idle machine, and nearly always within 10 ms on a busy one.
_FORWARDER_CLOSE_SECONDS = 0.01
_MAX_BRIEF_LISTEN_SECONDS = 0.02
_MAX_BANNER_BYTES = 64 * 1024

_CLOSED_AT_ONCE = (
    "the port accepted the connection and closed it at once, as a forwarder with nothing behind it does; "
    "to wait for a server that keeps it open, use `until: reachable and not tcp.closed`"
)
_NO_BANNER = (
    "the port is open but sent nothing within 1s, so `text` is empty; "
    "a server that speaks only when it is asked needs `http` or `command`"
)
_STILL_LISTENING = "the port is open, but `poll_timeout` ended the poll while it listened; raise it above 1s"


class _Greeting(NamedTuple):
    """What a server did of its own accord after it accepted a connection."""

    banner: bytes
    closed: bool


class TcpTarget:
    """Connects, sends nothing, and listens for as long as the conditions need."""

    def __init__(self, spec: TcpSpec, context: Context) -> None:
        self._spec = spec
        self._context = context
        self._listens = context.needs_content or "tcp.closed" in context.names
        self._accepted = False
        self._thread = SerialThread()

    async def read(self) -> Reading:
        self._accepted = False
        began = time.monotonic()
        try:
            with await self._connect() as sock:
                self._accepted = True
                seconds = _LISTEN_SECONDS if self._listens else _brief_listen_seconds(time.monotonic() - began)
                greeting = await _listen(sock, seconds)
        except ConnectionResetError:  # only a connection that was accepted can be reset
            greeting = _Greeting(b"", closed=True)
        except OSError as error:
            refused = isinstance(error, ConnectionRefusedError)
            if path := self._spec.socket:
                return Reading(failure=of_unix_socket(error, path), absent=refused or is_missing(error))
            failure = of_connection(error, self._spec.host)
            return Reading(failure=failure, absent=refused, summary="connection refused" if refused else None)
        return self._reading(greeting)

    def timed_out(self, text: str) -> Reading:
        """Time that we spent listening must not make an open port unreachable."""
        if self._accepted:
            return Reading.failed(Cause.LOCAL, _STILL_LISTENING)
        # Connecting to a Unix socket never waits for its server, only for the disk.
        return Reading.failed(Cause.LOCAL if self._spec.socket else Cause.DOWN, text)

    async def close(self) -> None:
        """Nothing is held between polls."""

    async def _connect(self) -> socket.socket:
        if self._spec.socket is None:
            return await connect(self._spec.host, self._spec.port)
        path = locate(self._spec.socket, self._context.folder, self._context.env)
        return await self._thread.run(lambda: _connect_unix(path))

    def _reading(self, greeting: _Greeting) -> Reading:
        context = self._context
        text, decoding = decode(greeting.banner if context.needs_content else b"", context.encoding)
        opened = "socket open" if self._spec.socket else "port open"
        warnings: tuple[str, ...] = ()
        if not greeting.banner and greeting.closed and "tcp.closed" not in context.names:
            warnings = (_CLOSED_AT_ONCE,)
        elif not greeting.banner and not greeting.closed and "text" in context.names:
            warnings = (_NO_BANNER,)
        return Reading(
            text=text,
            # The brief wait is too short to say that the connection stays open.
            facts={"closed": greeting.closed} if greeting.closed or self._listens else {},
            summary=f"{opened}, but it closed the connection" if greeting.closed else opened,
            warnings=warnings,
            decoding=decoding,
        )


def _brief_listen_seconds(connect_seconds: float) -> float:
    """When no condition asks what the server does, only a close that comes at once is worth a warning.

    That close takes a round trip to arrive, as the connection did.
    """
    return min(connect_seconds + _FORWARDER_CLOSE_SECONDS, _MAX_BRIEF_LISTEN_SECONDS)


def _connect_unix(path: str) -> socket.socket:
    """Not asyncio's `sock_connect`, which takes the EAGAIN of a full backlog for a connection."""
    if not stat.S_ISSOCK(os.stat(path).st_mode):  # Linux would say "refused", as of a server that has gone
        raise OSError(errno.ENOTSOCK, os.strerror(errno.ENOTSOCK))
    sock = socket.socket(socket.AF_UNIX)
    try:
        sock.setblocking(False)
        sock.connect(path)
    except OSError:
        sock.close()
        raise
    return sock


async def _listen(sock: socket.socket, seconds: float) -> _Greeting:
    """All that comes in that time, since a banner may come in pieces, and a refusal is often a line and a close."""
    loop = asyncio.get_running_loop()
    ends, banner = loop.time() + seconds, b""
    while len(banner) < _MAX_BANNER_BYTES:
        # The socket is asked before the clock, so a busy loop never hides what came in time.
        try:
            piece = sock.recv(_MAX_BANNER_BYTES - len(banner))
        except BlockingIOError:
            if loop.time() >= ends:
                break
            await _readable(sock, ends)
            continue
        except ConnectionError:
            piece = b""
        if not piece:
            return _Greeting(banner, closed=True)
        banner += piece
    return _Greeting(banner, closed=False)


async def _readable(sock: socket.socket, ends: float) -> None:
    """Returns at `ends` at the latest. A `sock_recv` that times out could lose the bytes it had just taken."""
    loop, woken = asyncio.get_running_loop(), asyncio.Event()
    timer = loop.call_at(ends, woken.set)
    loop.add_reader(sock.fileno(), woken.set)
    try:
        await woken.wait()
    finally:
        loop.remove_reader(sock.fileno())
        timer.cancel()
