"""When runners have died, so that one that keeps dying is slowed down. `watchtui status` reads this."""

import os
from contextlib import suppress
from typing import NamedTuple

from watchtui._home.paths import Home, private

_REMEMBERED_MINUTES = 10
_DEATHS_TO_SLOW_DOWN = 3
_LONGEST_PAUSE_SECONDS = 60


class RunnerDeaths(NamedTuple):
    """The times at which runners have lately died while there was work."""

    times: tuple[float, ...]

    @property
    def pause(self) -> int:
        """The seconds that the next runner waits before it starts."""
        beyond = len(self.times) - _DEATHS_TO_SLOW_DOWN
        return 0 if beyond < 0 else min(1 << beyond, _LONGEST_PAUSE_SECONDS)

    @property
    def warning(self) -> str | None:
        """Short enough for a status bar."""
        return f"RUNNER DIED {len(self.times)} TIMES in {_REMEMBERED_MINUTES}m, slowed down" if self.pause else None


def recent_deaths(home: Home, now: float) -> RunnerDeaths:
    try:
        with open(_path(home), "rb") as file:
            times = [float(word) for word in file.read().split()]
    except (OSError, ValueError):
        times = []
    return RunnerDeaths(tuple(at for at in times if abs(now - at) < _REMEMBERED_MINUTES * 60))


def record_death(home: Home, now: float) -> RunnerDeaths:
    deaths = RunnerDeaths((*recent_deaths(home, now).times, now))
    with suppress(OSError), open(_path(home), "w", encoding="ascii", opener=private) as file:
        file.writelines(f"{at:.0f}\n" for at in deaths.times)
    return deaths


def _path(home: Home) -> str:
    return os.path.join(home.state, "runner.deaths")
