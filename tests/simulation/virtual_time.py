"""An event loop on which waiting takes no time, and a wall clock that can be set."""

import asyncio

# What the wall clock shows when a history begins.
START = 4_000_000_000.0


class Stuck(AssertionError):
    pass


class VirtualTime:
    """The two clocks of one history, and its event loop."""

    def __init__(self):
        self.steady = 0.0
        self.offset = START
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

    def _write_to_self(self):
        pass


class _Skipping:
    """A selector that moves the clock in place of waiting."""

    def __init__(self, clock):
        self._clock = clock

    def select(self, timeout=None):
        if timeout is None:
            raise Stuck("every task waits for another")
        # Even the shortest wait must show on the wall clock, whose floats are coarse.
        self._clock.steady += timeout and max(timeout, 2e-6)
        return []
