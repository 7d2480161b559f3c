"""Blocking work, off the event loop."""

import asyncio
import contextlib
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from watchtui._system import real_time

T = TypeVar("T")

# None tells the thread to end.
_Inbox = SimpleQueue[Callable[[], None] | None]
# Gives a future its outcome. It is called in the event loop.
_Settle = Callable[[], None]

# Starting a thread costs more than most of the work that is done in one, so a few are kept for the next call.
_SPARE_THREADS = 4
# How long a call may be held up by those that share its thread.
_SHARED_SECONDS = 0.02
_gathering: dict[asyncio.AbstractEventLoop, "_Batch"] = {}
# What runs `in_thread`'s work in place of a thread, which would race with the simulation's virtual clock.
thread_stand_in: ContextVar[Callable[[Callable[[], None]], None] | None] = ContextVar("thread_stand_in", default=None)


def in_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    """Run `work` at once, in a daemon thread that has nothing else to do.

    A pool of fixed size would let a few hung calls (a dead NFS mount, a slow resolver) starve every other watch, and
    the standard one would keep the process from exiting.
    """
    loop = asyncio.get_running_loop()
    future: asyncio.Future[T] = loop.create_future()
    (thread_stand_in.get() or _start)(lambda: _tell(loop, _call(work, future)))
    return future


def in_shared_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    """For work that mostly costs less than waking a thread does, such as a `stat`.

    Calls that are made in the same turn of the event loop run one after another in one thread. If that takes long,
    those that have not begun get a thread each, so one that hangs still starves no other.
    """
    loop = asyncio.get_running_loop()
    future: asyncio.Future[T] = loop.create_future()
    if loop not in _gathering:
        _gathering[loop] = _Batch(loop)
    _gathering[loop].waiting.append((work, future))
    return future


class _Batch:
    """Calls that share a thread, and one wake-up of the event loop for their outcomes."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.waiting: deque[tuple[Callable[[], object], asyncio.Future[Any]]] = deque()
        self._loop = loop
        self._finished: deque[_Settle] = deque()
        self._timer = loop.call_later(_SHARED_SECONDS, self._split)
        loop.call_soon(self._begin)

    def _begin(self) -> None:
        del _gathering[self._loop]
        try:
            _start(self._work)
        except RuntimeError:
            self._split()

    def _work(self) -> None:
        for work, future in _taken_from(self.waiting):
            self._finished.append(_call(work, future))
        _tell(self._loop, self._report)

    def _report(self) -> None:
        self._timer.cancel()
        for settle in _taken_from(self._finished):
            settle()

    def _split(self) -> None:
        for work, future in _taken_from(self.waiting):
            try:
                _start(partial(self._work_alone, work, future))
            except RuntimeError as error:  # there is no thread to be had
                _settle(future, future.set_exception, error)
        self._report()

    def _work_alone(self, work: Callable[[], T], future: asyncio.Future[T]) -> None:
        _tell(self._loop, _call(work, future))


def _taken_from(queue: deque[T]) -> Iterator[T]:
    """Another thread may be taking from it too."""
    with contextlib.suppress(IndexError):
        while True:
            yield queue.popleft()


def _call(work: Callable[[], T], future: asyncio.Future[T]) -> _Settle:
    try:
        return partial(_settle, future, future.set_result, work())
    except Exception as error:
        return partial(_settle, future, future.set_exception, error)


def _settle(future: asyncio.Future[T], report: Callable[..., None], outcome: object) -> None:
    if not future.done():
        report(outcome)


def _tell(loop: asyncio.AbstractEventLoop, callback: Callable[[], None]) -> None:
    with contextlib.suppress(RuntimeError):  # the loop has closed, so nobody is waiting
        loop.call_soon_threadsafe(callback)


class _Pool:
    """Daemon threads, of which a few are kept while they are idle."""

    def __init__(self) -> None:
        self._idle: list[_Inbox] = []
        self._threads: WeakKeyDictionary[threading.Thread, _Inbox] = WeakKeyDictionary()

    def start(self, run: Callable[[], None]) -> None:
        try:
            inbox = self._idle.pop()
        except IndexError:
            inbox = _Inbox()
            thread = threading.Thread(target=self._serve, args=(inbox,), name="watchtui helper", daemon=True)
            thread.start()
            self._threads[thread] = inbox
        inbox.put(run)

    def close(self, seconds: float) -> None:
        """Each thread ends when its work has. This waits for that, but for no more than `seconds`."""
        threads, give_up = dict(self._threads), real_time.monotonic() + seconds
        for inbox in threads.values():
            inbox.put(None)
        for thread, inbox in threads.items():
            thread.join(None if inbox in self._idle else max(give_up - real_time.monotonic(), 0))

    def _serve(self, inbox: _Inbox) -> None:
        while run := inbox.get():
            run()
            del run  # or an idle thread would keep what the work refers to
            if len(self._idle) >= _SPARE_THREADS:
                return
            self._idle.append(inbox)


_shared_pool = _Pool()
_this_thread = threading.local()


@contextlib.contextmanager
def own_threads(seconds_to_end: float) -> Iterator[None]:
    """The helpers that this thread starts in the block end with it, unless their work hangs for longer than that."""
    pool = _this_thread.pool = _Pool()
    try:
        yield
    finally:
        del _this_thread.pool
        pool.close(seconds_to_end)


def _start(run: Callable[[], None]) -> None:
    getattr(_this_thread, "pool", _shared_pool).start(run)
