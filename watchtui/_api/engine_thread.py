"""Running the engine in a thread and an event loop of its own, so that it is a good guest in somebody's program.

The caller's thread only waits, and runs errands such as an `inline` call. So a KeyboardInterrupt never lands in the
engine, the caller's event loop is left alone, and whatever the engine has started ends with its loop.
"""

import asyncio
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

from watchtui._api.results import BadDefinition
from watchtui._core.errors import Refusal, WatchtuiError
from watchtui._system import real_time
from watchtui._system.threads import in_thread, own_threads

T = TypeVar("T")

__tracebackhide__ = True

# How long threads and tasks get to end after the work has. One that takes longer hangs, and must hold up nobody.
_END_SECONDS = 0.25
# Python runs a signal's handler only in the main thread, which is not woken if the signal has reached another.
_SIGNAL_CHECK_SECONDS = 0.2


def real_clock() -> Callable[[], float]:
    """The seconds since the epoch, which pass even while a test has frozen time."""
    if sys.platform == "linux":
        return real_time.time
    offset = real_time.time() - real_time.monotonic()
    return lambda: offset + real_time.monotonic()


class _GuestLoop(asyncio.SelectorEventLoop):
    """It keeps real time, logs nothing, and has no pool of threads that the program's exit would wait for."""

    time = staticmethod(real_time.monotonic)

    def run_in_executor(self, executor: Any, func: Callable[..., T], *args: object) -> asyncio.Future[T]:
        return super().run_in_executor(executor, func, *args) if executor else in_thread(partial(func, *args))

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        pass


class EngineThread(Generic[T]):
    """One piece of work, from its start until nothing of it is left."""

    def __init__(self, caller_loop: asyncio.AbstractEventLoop | None = None) -> None:
        """`caller_loop` is given if the caller will use `run_async`."""
        self.caller_loop = caller_loop
        self._errands: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._ended: Future[None] = Future()
        self._thread = threading.Thread(target=self._main, name="watchtui", daemon=True)
        self._abort: BaseException | None = None

    def run(self, work: Coroutine[None, None, T]) -> T:
        try:
            self.start(work)
            self.attend()
        finally:
            self.stop()
        return self.outcome()

    async def run_async(self, work: Coroutine[None, None, T]) -> T:
        self.start(work)
        ended, cancel = asyncio.wrap_future(self._ended), None
        while not ended.done():
            try:
                await asyncio.shield(ended)
            except BaseException as error:
                self._cancel()
                if not isinstance(error, asyncio.CancelledError):  # its coroutine is closed, and may not wait
                    raise
                cancel = error
        self._thread.join()
        if cancel:
            raise cancel
        return self.outcome()

    def start(self, work: Coroutine[None, None, T]) -> None:
        self._loop = _GuestLoop()
        self._task = self._loop.create_task(work)
        self._ended.add_done_callback(lambda _: self._errands.put(bool))
        self._thread.start()

    def attend(self, until: Callable[[], object] = bool) -> None:
        """Run errands until the work has ended, or an errand has made `until` true."""
        while not (self._ended.done() or until()):
            try:
                errand = self._errands.get(timeout=_SIGNAL_CHECK_SECONDS)
            except Empty:
                continue
            errand()

    def stop(self) -> None:
        """Cancel the work, and wait until it has tidied up. An interrupt meanwhile cancels it again."""
        if self._thread.ident is None:
            return
        try:
            self._cancel()
            self.attend()
        except BaseException:
            self.stop()
            raise
        self._thread.join()

    def outcome(self) -> T:
        """Of work that has ended."""
        if self._abort:
            raise self._abort
        if isinstance(error := self._task.exception(), WatchtuiError):
            raise (BadDefinition if isinstance(error, Refusal) else OSError)(str(error)) from None
        return self._task.result()

    # These are called by the work.

    def at_caller(self, errand: Callable[[], object]) -> None:
        if self.caller_loop:
            self.caller_loop.call_soon_threadsafe(errand)
        else:
            self._errands.put(errand)

    def abort(self, error: BaseException) -> None:
        """Cancel the work, and have the caller raise this."""
        if not self._abort:
            self._abort = error
            self._task.cancel()

    def _cancel(self) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._task.cancel)

    def _main(self) -> None:
        loop = self._loop
        try:
            with own_threads(_END_SECONDS):
                with suppress(BaseException):  # the task keeps it
                    loop.run_until_complete(self._task)
                loop.run_until_complete(self._end_leftovers())
            # What those threads have opened too late is closed by their callbacks, and transports close a turn later.
            loop.run_until_complete(asyncio.sleep(0))
        finally:
            loop.close()
            if inotify := getattr(sys.modules.get("watchtui._system.inotify"), "Inotify", None):
                inotify.close_unused()
            self._ended.set_result(None)

    async def _end_leftovers(self) -> None:
        if left := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in left:
                task.cancel()
            await asyncio.wait(left, timeout=_END_SECONDS)
        await self._loop.shutdown_asyncgens()
