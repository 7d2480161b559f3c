"""Blocking work, off the event loop."""

import asyncio
import contextlib
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def in_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    """Run `work` in a daemon thread of its own.

    A pool would let a few hung calls (a dead NFS mount, a slow resolver) starve every other watch, and would keep the
    process from exiting.
    """
    loop = asyncio.get_running_loop()
    future: asyncio.Future[T] = loop.create_future()

    def settle(report: Callable[..., None], outcome: object) -> None:
        if not future.done():
            report(outcome)

    def run() -> None:
        report: Callable[..., None]
        outcome: object
        try:
            report, outcome = future.set_result, work()
        except Exception as error:
            report, outcome = future.set_exception, error
        with contextlib.suppress(RuntimeError):  # the loop has closed, so nobody is waiting
            loop.call_soon_threadsafe(settle, report, outcome)

    threading.Thread(target=run, daemon=True).start()
    return future
