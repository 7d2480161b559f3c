"""An event loop on which waiting takes no time, and a wall clock that can be set."""

import asyncio
import selectors


class Stuck(AssertionError):
    pass


class VirtualTime:
    """Stands in for the `time` module."""

    def __init__(self):
        self.steady = 0.0
        self.offset = 1_800_000_000.0
        self.loop = _Loop(self)

    def monotonic(self):
        return self.steady

    def time(self):
        return self.steady + self.offset

    def run(self, work):
        return self.loop.run_until_complete(work)


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self, clock):
        self.time = clock.monotonic
        super().__init__(_Skipping(clock))


class _Skipping(selectors.SelectSelector):
    def __init__(self, clock):
        super().__init__()
        self._clock = clock

    def select(self, timeout=None):
        if timeout is None:
            raise Stuck("every task waits for another")
        # Even the shortest wait must show on the wall clock, whose floats are coarse.
        self._clock.steady += timeout and max(timeout, 1e-6)
        return []
