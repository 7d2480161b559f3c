"""Where a moving number is heading, and whether it will get there in time. It is a guess: no verdict depends on it."""

import math
from dataclasses import dataclass
from itertools import pairwise

from watchtui._core.poll_state import Trend
from watchtui._core.watch import Watch

# The pace is that of the latest changes, so that a slow start is soon forgotten.
_RECENT = 12
_FEWEST_FOR_ESTIMATE = 3
# A number has stalled once it has stood still for several times its longest recent pause.
_STALL_PAUSES = 4
_SHORTEST_STALL = 10


@dataclass(frozen=True, slots=True)
class Forecast:
    """When a trend should reach its goal, or why there is no estimate."""

    trend: Trend
    # Seconds until the goal, at the recent pace.
    estimate: float | None = None
    # The watch's bound will be reached before the goal is.
    too_late: bool = False
    stalled_for: float | None = None
    receding: bool = False

    @property
    def worrying(self) -> bool:
        return self.too_late or self.stalled_for is not None


def forecast(watch: Watch, now: float) -> Forecast | None:
    """None unless a number has moved and has yet to reach its goal."""
    trend = watch.explanation.trend
    if not watch.active or trend is None or len(trend.samples) < 2:
        return None
    # The last trend is kept after its clause has come true, or its stage has passed.
    if not any(
        clause.role == "until" and clause.result is False and trend.name in clause.text
        for clause in watch.explanation.clauses
    ):
        return None
    recent = trend.samples[-_RECENT:]
    (first_at, first), (last_at, last) = recent[0], recent[-1]
    direction = 1 if trend.rising else -1
    to_go, gained = (trend.goal - last) * direction, (last - first) * direction
    if to_go <= 0 or not math.isfinite(to_go + gained):
        return None
    # Only polls can tell that it stands still: time without a runner is no stall.
    still = (watch.memory.polled_at or last_at) - last_at
    pause = max(later[0] - earlier[0] for earlier, later in pairwise(recent))
    if still >= max(_STALL_PAUSES * max(pause, watch.every), _SHORTEST_STALL):
        return Forecast(trend, stalled_for=still)
    if len(recent) < _FEWEST_FOR_ESTIMATE or last_at <= first_at or gained <= 0:
        return Forecast(trend, receding=gained < 0)
    estimate = to_go / gained * (last_at - first_at) - (now - last_at)
    if not math.isfinite(estimate):
        return Forecast(trend)
    return Forecast(trend, max(estimate, 0), too_late=estimate > seconds_left(watch, now))


def seconds_left(watch: Watch, now: float) -> float:
    """Seconds until the deadline or the last poll, whichever comes first."""
    by_clock = math.inf if watch.deadline is None else watch.deadline - now
    by_polls = math.inf if watch.max_polls is None else (watch.max_polls - watch.polls) * watch.every
    return max(min(by_clock, by_polls), 0)


def sparkline(trend: Trend, bars: str, width: int) -> str:
    """The trend's whole course in at most `width` of `bars`, which run from lowest to highest."""
    values = [value / 2 for _, value in trend.samples if math.isfinite(value)]  # halved, so no difference overflows
    if len(values) > width:
        values = [values[place * (len(values) - 1) // (width - 1)] for place in range(width)]
    low, high = min(values), max(values)
    return "".join(bars[round((value - low) / (high - low or 1) * (len(bars) - 1))] for value in values)
