"""Writing to a terminal without ever waiting for it."""

import os
import select
import threading
from collections.abc import Callable


class TerminalWriter:
    """Queues output and writes it from a thread, which also calls the callbacks."""

    def __init__(self, descriptor: int, *, on_drained: Callable[[], None], on_gone: Callable[[], None]) -> None:
        self._descriptor = descriptor
        self._on_drained = on_drained
        self._on_gone = on_gone
        self._waiting = bytearray()
        self._change = threading.Condition()
        threading.Thread(target=self._run, name="terminal-writer", daemon=True).start()

    def write(self, data: bytes) -> int:
        """Returns how many bytes the terminal has yet to take."""
        with self._change:
            self._waiting += data
            self._change.notify_all()
            return len(self._waiting)

    def drain(self, seconds: float) -> None:
        """Wait for the terminal to take everything, unless it takes nothing for that long."""
        with self._change:
            while self._waiting and self._change.wait(seconds):
                pass

    def _run(self) -> None:
        while True:
            with self._change:
                self._change.wait_for(lambda: self._waiting)
                piece = bytes(self._waiting[:4096])
            written = self._send(piece)
            with self._change:
                del self._waiting[:written]
                drained = not self._waiting
                self._change.notify_all()
            if drained:
                self._on_drained()

    def _send(self, piece: bytes) -> int:
        try:
            return os.write(self._descriptor, piece)
        except BlockingIOError:  # another program has left the terminal non-blocking
            select.select([], [self._descriptor], [])
            return 0
        except OSError:
            self._on_gone()
            return len(piece)
