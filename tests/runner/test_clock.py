"""Noticing that the system clock was set."""

from contextlib import closing
from time import time

from watchtui._engine.clock import Clock


async def test_sleepers_are_woken_if_the_time_was_read_while_the_clock_was_wrong_for_a_moment():
    offset, woken = 0, []
    with closing(Clock(lambda: time() + offset)) as clock:
        clock.sleepers.add(lambda: woken.append(True))
        offset = -3600
        clock.now()
        offset = 0
        assert (clock.interruptions(), woken) == (1, [True])
