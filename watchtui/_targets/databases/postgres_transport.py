"""The connections that asyncpg makes, on our terms."""

import asyncio
import ssl
import struct
from collections.abc import Callable
from typing import Any

from watchtui._core.kinds.connection_string import Settings
from watchtui._targets.databases.postgres_auth import AuthGuard
from watchtui._targets.databases.postgres_settings import Server
from watchtui._targets.databases.session import MAX_RECEIVED_BYTES, Disconnected, connect
from watchtui._targets.failures import Unreadable

_SSL_REQUEST = struct.pack("!ii", 8, 80877103)


class NoTls(ConnectionError):
    """The server answered that it has no TLS."""


class SocketLoop:
    """Stands in for the event loop, which is asyncpg's only way to be given a socket.

    The loop's own name lookups share a small pool of threads, so a hung resolver would delay the other watches.
    TLS is begun here too, so that the guard sees the server's first message before asyncpg answers it.
    """

    def __init__(self, server: Server, settings: Settings, tls: ssl.SSLContext | None) -> None:
        self._loop = asyncio.get_running_loop()
        self._server = server
        self._settings = settings
        self._tls = tls
        # That of the session. Any later connection only cancels a query.
        self.meter: Meter | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loop, name)

    async def create_connection(self, factory: Callable[[], asyncio.Protocol], host: str, port: int = 0) -> Any:
        sock = await connect(self._server.address or host, port)
        try:
            if self._tls:
                await self._loop.sock_sendall(sock, _SSL_REQUEST)
                if (answer := await self._loop.sock_recv(sock, 1)) != b"S":
                    raise NoTls if answer == b"N" else Disconnected("PostgreSQL")
        except BaseException:
            sock.close()
            raise
        protocol = factory()
        meter = Meter(protocol, AuthGuard(self._settings, self._server.password))
        self.meter = self.meter or meter
        name = host if self._tls else None
        transport, _ = await self._loop.create_connection(lambda: meter, sock=sock, ssl=self._tls, server_hostname=name)
        return transport, protocol

    create_unix_connection = create_connection


class Meter(asyncio.Protocol):
    """Stands before asyncpg. It cuts the connection at a login that the guard refuses, or a poll that is too large."""

    def __init__(self, protocol: asyncio.Protocol, guard: AuthGuard) -> None:
        self.received = 0
        self.refusal: Unreadable | None = None
        self._protocol = protocol
        self._guard = guard
        self._transport: Any = None

    @property
    def overflowed(self) -> bool:
        return self.received > MAX_RECEIVED_BYTES

    def abort(self) -> None:
        if self._transport:
            self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport
        self._protocol.connection_made(transport)

    def data_received(self, data: bytes) -> None:
        self.received += len(data)
        if self._guard.active and not self.refusal:
            try:
                data = self._guard.for_driver(data, self._transport)
            except Unreadable as refusal:
                self.refusal = refusal
        if self.overflowed or self.refusal:
            self.abort()
        elif data:
            self._protocol.data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._protocol.connection_lost(exc)

    def pause_writing(self) -> None:
        self._protocol.pause_writing()

    def resume_writing(self) -> None:
        self._protocol.resume_writing()
