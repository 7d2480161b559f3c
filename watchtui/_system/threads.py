"""Blocking work, off the event loop."""

import asyncio
import contextlib
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import TypeVar

T = TypeVar("T")

_Inbox = SimpleQueue[Callable[[], None]]

# Starting a thread costs more than most of the work that is done in one, so a few are kept for the next call.
_SPARE_THREADS = 4
_idle: list[_Inbox] = []


def in_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    """Run `work` at once, in a daemon thread that has nothing else to do.

    A pool of fixed size would let a few hung calls (a dead NFS mount, a slow resolver) starve every other watch, and
    the standard one would keep the process from exiting.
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

    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = _Inbox()
        threading.Thread(target=_serve, args=(inbox,), daemon=True).start()
    inbox.put(run)
    return future


def _serve(inbox: _Inbox) -> None:
    while True:
        inbox.get()()
        if len(_idle) >= _SPARE_THREADS:
            return
        _idle.append(inbox)
