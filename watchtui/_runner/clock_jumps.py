"""Detecting a suspend, a frozen process, or a change of the system clock."""

import asyncio
import time
from collections.abc import Callable

_TICK = 0.5
_SLACK = 2


class ClockJumps:
    """Wakes sleeping pollers after a jump, as timers use the monotonic clock and deadlines the wall clock."""

    def __init__(self) -> None:
        self.sleepers: set[Callable[[], None]] = set()
        self._interruptions = 0
        self._wall, self._steady = time.time(), time.monotonic()
        self._timer = asyncio.get_running_loop().call_later(_TICK, self._tick)

    def interruptions(self) -> int:
        """Check for a jump now. Returns the number of jumps so far."""
        wall, steady = time.time(), time.monotonic()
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
        self._timer = asyncio.get_running_loop().call_later(_TICK, self._tick)
