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
        self._now, self._has_jumped = now, False
        self.sleepers: set[Callable[[], None]] = set()
        self._loop = asyncio.get_running_loop()
        self._interruptions = 0
        self._wall, self._steady = now(), self._loop.time()
        self._timer = self._loop.call_later(_TICK, self._tick)

    def now(self) -> float:
        """A timer may be set from this, so a jump counts even if the clock is set right again before the next tick."""
        wall = self._now()
        self._has_jumped |= abs(wall - self._wall - (self._loop.time() - self._steady)) > _SLACK
        return wall

    def interruptions(self) -> int:
        """Check for a jump now. Returns the number of jumps so far."""
        wall, steady = self.now(), self._loop.time()
        interrupted = self._has_jumped or steady - self._steady > _TICK + _SLACK
        self._wall, self._steady, self._has_jumped = wall, steady, False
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
