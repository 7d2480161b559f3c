"""An event loop on which waiting takes no time, and a wall clock that can be set."""

import asyncio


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


class _Loop(asyncio.BaseEventLoop):
    """It has no descriptors and no threads to wait for."""

    def __init__(self, clock):
        self.time = clock.monotonic
        self._selector = _Skipping(clock)
        super().__init__()

    def _process_events(self, events):
        pass


class _Skipping:
    """A selector that moves the clock in place of waiting."""

    def __init__(self, clock):
        self._clock = clock

    def select(self, timeout=None):
        if timeout is None:
            raise Stuck("every task waits for another")
        # Even the shortest wait must show on the wall clock, whose floats are coarse.
        self._clock.steady += timeout and max(timeout, 1e-6)
        return []
