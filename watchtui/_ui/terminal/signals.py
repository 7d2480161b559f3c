"""Shutting down on SIGHUP, SIGTERM or SIGINT."""

import asyncio
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

from watchtui._ui.runner_link import RunnerLink

_SIGNALS = (signal.SIGHUP, signal.SIGTERM, signal.SIGINT)
_GRACE_SECONDS = 2


class ShutdownSignals:
    """While this context lasts, a signal hands the watches over first and then closes the screen."""

    def __init__(self, runner: RunnerLink) -> None:
        self.signal = 0
        self._runner = runner
        self._close: Callable[[], object] = lambda: None
        self._closed = threading.Event()
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> Self:
        self._handlers = {number: signal.signal(number, self._receive) for number in _SIGNALS}
        return self

    def __exit__(self, *_: object) -> None:
        self.screen_closed()
        for number, handler in self._handlers.items():
            # SIGHUP often arrives more than once, and a repeat must not interrupt the caller's clean-up.
            signal.signal(number, signal.SIG_IGN if number == self.signal else handler)

    def close_with(self, close: Callable[[], None]) -> None:
        """`close` will be called on the running loop."""
        loop = asyncio.get_running_loop()
        self._close = lambda: loop.call_soon_threadsafe(close)
        if self.signal:
            self._close()

    def screen_closed(self) -> None:
        self._closed.set()

    def _receive(self, number: int, _frame: object) -> None:
        if self.signal:
            return
        self.signal = number
        self._runner.stop()
        with suppress(RuntimeError):  # the loop has closed already
            self._close()
        threading.Thread(target=self._exit_if_stuck, daemon=True).start()

    def _exit_if_stuck(self) -> None:
        if not self._closed.wait(_GRACE_SECONDS):
            self._runner.join()
            os._exit(128 + self.signal)
