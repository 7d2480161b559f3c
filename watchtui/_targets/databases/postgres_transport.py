"""The connections that asyncpg makes, on our terms."""

import asyncio
from collections.abc import Callable
from typing import Any

from watchtui._targets.databases.session import MAX_RECEIVED_BYTES, connect


class Connector:
    """Stands in for the event loop, which is asyncpg's only way to be given a socket.

    The loop's own name lookups share a small pool of threads, so a hung resolver would delay the other watches.
    """

    def __init__(self, address: str) -> None:
        self._loop = asyncio.get_running_loop()
        self._address = address
        self.transport: asyncio.Transport | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loop, name)

    async def create_connection(self, factory: Callable[[], asyncio.Protocol], host: str, port: int = 0) -> Any:
        sock = await connect(self._address or host, port)
        self.transport, protocol = await self._loop.create_connection(factory, sock=sock)
        return self.transport, protocol

    create_unix_connection = create_connection

    async def start_tls(self, *args: Any, **options: Any) -> asyncio.Transport | None:
        self.transport = await self._loop.start_tls(*args, **options)
        return self.transport


class Meter(asyncio.Protocol):
    """Stands between a transport and asyncpg, and cuts the connection when one poll has received too much."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self.transport = transport
        self.received = 0
        self._protocol: Any = transport.get_protocol()
        transport.set_protocol(self)

    @property
    def overflowed(self) -> bool:
        return self.received > MAX_RECEIVED_BYTES

    def data_received(self, data: bytes) -> None:
        self.received += len(data)
        if self.overflowed:
            self.transport.abort()
        else:
            self._protocol.data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._protocol.connection_lost(exc)

    def pause_writing(self) -> None:
        self._protocol.pause_writing()

    def resume_writing(self) -> None:
        self._protocol.resume_writing()
