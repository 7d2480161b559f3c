"""Bounding what starts together, so that our own load is never taken for a target's failure."""

import asyncio
import contextlib
import math
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterator
from contextlib import AbstractAsyncContextManager
from contextvars import ContextVar
from weakref import WeakValueDictionary

from watchtui._system.threads import in_thread

COMMANDS_TOGETHER = max(8, 2 * (os.cpu_count() or 1))
_CHECK_SECONDS = 0.2
_LONGEST_TURN = 5.0

_limit: ContextVar[asyncio.Timeout | None] = ContextVar("limit", default=None)
_gates: WeakValueDictionary[Hashable, "Gate"] = WeakValueDictionary()


@contextlib.asynccontextmanager
async def time_limit(seconds: float | None) -> AsyncIterator[None]:
    """As `asyncio.timeout`, but the time spent waiting for a turn does not count."""
    async with asyncio.timeout(seconds) as limit:
        token = _limit.set(limit)
        try:
            yield
        finally:
            _limit.reset(token)


@contextlib.contextmanager
def _limit_paused() -> Iterator[None]:
    limit, now = _limit.get(), asyncio.get_running_loop().time
    if limit is None or limit.expired() or (when := limit.when()) is None:
        yield
        return
    left = when - now()
    limit.reschedule(None)
    try:
        yield
    finally:
        limit.reschedule(now() + left)


class Gate:
    """Lets a few pieces of work start at a time. A turn ends before its work does, so work that hangs blocks nobody."""

    def __init__(self, width: int, longest_turn: float = _LONGEST_TURN) -> None:
        self._longest_turn = longest_turn
        self._slots = asyncio.Semaphore(width)
        self._waiting = 0

    @contextlib.asynccontextmanager
    async def turn(self, still_starting: Callable[[], Awaitable[bool]]) -> AsyncIterator[None]:
        """The turn ends with the block, or once `still_starting` is false, or after `longest_turn` seconds."""
        self._waiting += 1
        try:
            with _limit_paused():
                await self._slots.acquire()
        finally:
            self._waiting -= 1
        holder = asyncio.create_task(self._hold(still_starting))
        holder.add_done_callback(lambda _: self._slots.release())
        try:
            yield
        finally:
            holder.cancel()

    async def _hold(self, still_starting: Callable[[], Awaitable[bool]]) -> None:
        with contextlib.suppress(OSError, RuntimeError):  # the time is up, or there is no descriptor or thread to look
            async with asyncio.timeout(self._longest_turn):
                await asyncio.sleep(_CHECK_SECONDS)
                while not self._waiting or await still_starting():
                    await asyncio.sleep(_CHECK_SECONDS)


def gate(name: Hashable, width: int) -> Gate:
    """This event loop's gate of that name. It lasts for as long as it is used."""
    return _gates.setdefault((asyncio.get_running_loop(), name), Gate(width))


def command_turn(*, slow: bool = False) -> AbstractAsyncContextManager[None]:
    """Commands that are known to be `slow` wait in a line of their own, so that quick ones never wait behind them."""
    return gate(("commands", slow), COMMANDS_TOGETHER).turn(_load.is_high)


class _Load:
    """Whether our commands are competing for the processors. Those that sleep or wait for the network are not."""

    def __init__(self) -> None:
        self._counted_at = -math.inf
        self._count: asyncio.Future[int] | None = None

    async def is_high(self) -> bool:
        loop, count = asyncio.get_running_loop(), self._count
        # Callers share a count that is under way: it is slowest just when the last one would mislead them.
        if (
            not count
            or count.get_loop() is not loop
            or (count.done() and loop.time() - self._counted_at > _CHECK_SECONDS)
        ):
            self._counted_at = loop.time()
            self._count = count = in_thread(_runnable_descendants)
        return await asyncio.shield(count) >= COMMANDS_TOGETHER // 2


def _runnable_descendants() -> int:
    import psutil

    count = 0
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            count += process.status() == psutil.STATUS_RUNNING
    return count


_load = _Load()
