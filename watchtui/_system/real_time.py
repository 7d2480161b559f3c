"""The kernel's clocks, also in a program whose tests have frozen or moved those of the `time` module.

Files' times and other processes go by these, and so must a bound. freezegun leaves `clock_gettime` alone, and
time-machine changes only its CLOCK_REALTIME.
"""

import sys
from time import CLOCK_MONOTONIC, CLOCK_REALTIME, clock_gettime

_CLOCK_REALTIME_COARSE = 5
# More than the coarse clock ever lags behind the exact one.
_MOST_LAG = 0.1


def time() -> float:
    """The seconds since the epoch."""
    exact = clock_gettime(CLOCK_REALTIME)
    if sys.platform == "linux" and abs(exact - (coarse := clock_gettime(_CLOCK_REALTIME_COARSE))) > _MOST_LAG:
        return coarse
    return exact


def monotonic() -> float:
    return clock_gettime(CLOCK_MONOTONIC)
