"""Blocking calls that may hang, without a pile of threads."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from watchtui._system.threads import in_shared_thread, in_thread

T = TypeVar("T")


class SerialThread:
    """Runs one call at a time in a thread. A call that was given up on must return before the next one starts."""

    def __init__(self, *, brief: bool = False) -> None:
        """Calls that are mostly `brief` share their thread with others."""
        self._start = in_shared_thread if brief else in_thread
        self._running: asyncio.Future[Any] | None = None

    async def run(self, work: Callable[[], T]) -> T:
        while self._running:
            await asyncio.wait([self._running])
        self._running = running = self._start(work)
        running.add_done_callback(self._clear)
        return await asyncio.shield(running)

    def _clear(self, ended: asyncio.Future[Any]) -> None:
        self._running = None
        ended.exception()  # or asyncio would log the error of a call that nobody waits for any more
