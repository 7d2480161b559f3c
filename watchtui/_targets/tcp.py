"""A port or a Unix socket, which is readable when it accepts a connection."""

import asyncio
import errno
import os
import socket
import stat
from dataclasses import replace
from typing import NamedTuple

from watchtui._core.kinds.tcp import MYSQL_PORT, POSTGRES_PORT, REDIS_PORT, TcpSpec
from watchtui._core.reading import Cause, Reading
from watchtui._system.paths import locate
from watchtui._system.serial_thread import SerialThread
from watchtui._system.sockets import connect
from watchtui._targets.failures import is_missing, of_connection, of_unix_socket
from watchtui._targets.target import Context
from watchtui._targets.text import decode

_LISTEN_SECONDS = 1.0
# A forwarder closes as soon as it has been refused in its turn, which takes a round trip to what is behind it.
_FORWARDER_SECONDS = 0.25
_MAX_BANNER_BYTES = 64 * 1024
# After the length of MySQL's first packet: its number, the mark of an error, and the error 1129.
_HOST_IS_BLOCKED = b"\0\xff" + (1129).to_bytes(2, "little")

_ACCEPT_IT = "until: reachable accepts any open port"
_FORWARDER = "the port closes without a word, as a forwarder with nothing behind it does"
_NO_BANNER = (
    "the port is open but sent nothing within 1s, so `text` is empty; "
    "a server that speaks only when it is asked needs `http` or `command`"
)
_STILL_LISTENING = "the port is open, but `poll_timeout` ended the poll while it listened; give a longer one"
_BLOCKED = "MySQL has blocked this host for too many connections that did not log in; run `mysqladmin flush-hosts`"


class _Greeting(NamedTuple):
    """What a server did of its own accord after it accepted a connection."""

    banner: bytes
    closed: bool


class TcpTarget:
    """Connects, and listens for as long as the conditions need. Only `ready()` on a database's port sends anything."""

    def __init__(self, spec: TcpSpec, context: Context) -> None:
        self._spec = spec
        self._context = context
        self._listens = context.needs_content or "tcp.closed" in context.names
        self._tests_readiness = "ready" in context.names
        self._accepted = False
        self._thread = SerialThread()

    async def read(self) -> Reading:
        self._accepted = False
        try:
            if not (self._tests_readiness and self._spec.port in (POSTGRES_PORT, REDIS_PORT)):
                return self._reading(await self._greeting())
            from watchtui._targets.database_ports import why_not_serving

            reading = self._reading(await self._greeting() if self._listens else _Greeting(b"", closed=False))
            why = await why_not_serving(self._spec, self._connect)
            return replace(reading, not_ready=why and f"{why}; {_ACCEPT_IT}")
        except OSError as error:
            refused = isinstance(error, ConnectionRefusedError)
            if path := self._spec.socket:
                return Reading(failure=of_unix_socket(error, path), absent=refused or is_missing(error))
            failure = of_connection(error, self._spec.host)
            return Reading(failure=failure, absent=refused, summary="connection refused" if refused else None)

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
            sock = await connect(self._spec.host, self._spec.port)
        else:
            path = locate(self._spec.socket, self._context.folder, self._context.env)
            sock = await self._thread.run(lambda: _connect_unix(path))
        self._accepted = True
        return sock

    async def _greeting(self) -> _Greeting:
        try:
            with await self._connect() as sock:
                if self._listens:
                    return await _listen(sock, _LISTEN_SECONDS, enough=_MAX_BANNER_BYTES)
                return await _listen(sock, _FORWARDER_SECONDS if self._tests_readiness else 0, enough=1)
        except ConnectionResetError:  # only a connection that was accepted can be reset
            return _Greeting(b"", closed=True)

    def _reading(self, greeting: _Greeting) -> Reading:
        context = self._context
        if self._tests_readiness and self._spec.port == MYSQL_PORT and greeting.banner[3:7] == _HOST_IS_BLOCKED:
            return Reading.failed(Cause.DENIED, _BLOCKED)
        text, decoding = decode(greeting.banner if context.needs_content else b"", context.encoding)
        opened = "socket open" if self._spec.socket else "port open"
        is_silent = not greeting.banner and not greeting.closed
        return Reading(
            text=text,
            # A brief wait is too short to say that the connection stays open.
            facts={"closed": greeting.closed} if greeting.closed or self._listens else {},
            summary=f"{opened}, but it closed the connection" if greeting.closed else opened,
            not_ready=f"{_FORWARDER}; {_ACCEPT_IT}" if greeting.closed and not greeting.banner else None,
            warnings=(_NO_BANNER,) if is_silent and "text" in context.names else (),
            decoding=decoding,
        )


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


async def _listen(sock: socket.socket, seconds: float, enough: int) -> _Greeting:
    """What comes in that time, or until there are `enough` bytes. A banner may come in pieces."""
    loop = asyncio.get_running_loop()
    ends, banner = loop.time() + seconds, b""
    while len(banner) < enough:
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
