"""The web server that is polled. It notes when each request came, so no tool is taken at its own word."""

import asyncio
import resource
import threading
import time
from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import cast

_PORTS = 50
_REPLY = "HTTP/1.1 {status}\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n\r\n{body}"


class Site:
    """A path's first word says how it answers.

    `up` with 200, `down` with 503 until the path is put in `raised`, `hanging` never, and `counting` with a number
    that grows.
    """

    def __init__(self) -> None:
        self.ports: list[int] = []
        self.raised: set[str] = set()
        # For each path, on the monotonic clock: its requests, and its first answer after it was raised.
        self.arrivals: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self.decided: dict[str, float] = {}
        self.connections: set[asyncio.Transport] = set()

    def url(self, path: str, number: int = 0) -> str:
        return f"http://127.0.0.1:{self.ports[number % _PORTS]}{path}"

    def answer(self, path: str) -> bytes:
        self.arrivals[path].append(time.monotonic())
        kind, status = path.split("/")[1], "200 OK"
        if kind == "hanging":
            return b""
        if path in self.raised:
            self.decided.setdefault(path, time.monotonic())
        elif kind == "down":
            status = "503 Service Unavailable"
        done = len(self.arrivals[path]) if kind == "counting" else 7
        body = f'{{"state": "running", "version": "4.1.9", "steps": {{"done": {done}, "failed": 0}}}}'
        return _REPLY.format(status=status, length=len(body), body=body).encode()


class _Visit(asyncio.Protocol):
    def __init__(self, site: Site) -> None:
        self._site = site
        self._unread = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._site.connections.add(self._transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._site.connections.discard(self._transport)

    def data_received(self, data: bytes) -> None:
        *heads, self._unread = (self._unread + data).split(b"\r\n\r\n")
        for head in heads:
            self._transport.write(self._site.answer(head.split(b" ", 2)[1].decode()))


@contextmanager
def site() -> Iterator[Site]:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    served, loop = Site(), asyncio.new_event_loop()
    listen = partial(loop.create_server, lambda: _Visit(served), "127.0.0.1", 0, backlog=1024)
    servers = [loop.run_until_complete(listen()) for _ in range(_PORTS)]
    served.ports = [server.sockets[0].getsockname()[1] for server in servers]
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield served
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        for server in servers:
            server.close()
        for connection in served.connections:
            connection.close()
        loop.run_until_complete(asyncio.sleep(0))
        loop.close()
