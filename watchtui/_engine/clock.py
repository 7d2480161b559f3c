"""The time, and detecting a suspend, a frozen process, or a change of the system clock."""

import asyncio
import time
from collections.abc import Callable

_TICK = 0.5
_SLACK = 2


class Clock:
    """Wakes sleepers after a jump, as timers use the event loop's clock and deadlines the wall clock."""

    def __init__(self, now: Callable[[], float] = time.time) -> None:
        """`now` gives the seconds since the epoch."""
        self.now = now
        self.sleepers: set[Callable[[], None]] = set()
        self._loop = asyncio.get_running_loop()
        self._interruptions = 0
        self._wall, self._steady = now(), self._loop.time()
        self._timer = self._loop.call_later(_TICK, self._tick)

    def interruptions(self) -> int:
        """Check for a jump now. Returns the number of jumps so far."""
        wall, steady = self.now(), self._loop.time()
        passed = steady - self._steady
        interrupted = passed > _TICK + _SLACK or abs(wall - self._wall - passed) > _SLACK
        self._wall, self._steady = wall, steady
        if interrupted:
            self._interruptions += 1
            for wake in list(self.sleepers):
                wake()
        return self._interruptions

    def close(self) -> None:
        self._timer.cancel()

    def _tick(self) -> None:
        self.interruptions()
        self._timer = self._loop.call_later(_TICK, self._tick)
