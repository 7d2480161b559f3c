"""Timing the polls that a watch makes between its regular ones, because it is young or its target has sent an event."""

import math
from collections import defaultdict

from watchtui._core.reading import Cause, Reading
from watchtui._core.verdicts.pace import POLITE_INTERVAL, SHORTEST_INTERVAL, Pace, interval_at

# For all of a process's young watches together, and as many again for all that get events.
POLLS_PER_SECOND = 40
# So many events in quick succession each get a poll at once, such as the changes of a pod that starts. In a fleet,
# fewer do.
EVENT_BURST = 8
# Extra polls take up at most this share of a watch's time.
_BUSY_SHARE = 1 / 4
# Polling faster would not help with these, and may get an account locked.
_NO_HURRY = (Cause.DENIED, Cause.UNPREPARED, Cause.UNRESOLVED, Cause.LOCAL)


class ExtraPollBudget:
    """The watches of one process that want extra polls. The more there are, the fewer each gets."""

    def __init__(self) -> None:
        self.young: set[object] = set()
        self.young_by_host: defaultdict[str, set[object]] = defaultdict(set)
        # Those that have had an event since their latest regular poll.
        self.prompted: set[object] = set()


class ExtraPolls:
    """When one watch's next extra poll is due. Times are the event loop's."""

    def __init__(self, pace: Pace, every: float, budget: ExtraPollBudget) -> None:
        self._pace, self._every, self._budget = pace, every, budget
        self._due_by_age = math.inf
        self._event_is_waiting = self._rate_limited = False
        # The next poll starts a stream's command again, which must not happen more often than its `every`.
        self._restart_is_due = False
        self._credit, self._credit_at = float(EVENT_BURST), -math.inf
        # The shorter of the last two polls is what a poll costs, since a first one also loads libraries and connects.
        self._durations = (0.0, 0.0)
        if pace.by_age:
            budget.young.add(self)
            if pace.host:
                budget.young_by_host[pace.host].add(self)

    def note_event(self) -> bool:
        """False if an earlier event is still waiting for its poll, which will do for both."""
        is_new, self._event_is_waiting = not self._event_is_waiting, True
        self._budget.prompted.add(self)
        return is_new

    def due(self) -> float:
        if self._rate_limited or self._restart_is_due:
            return math.inf
        if not self._event_is_waiting:
            return self._due_by_age
        return min(self._due_by_age, self._credit_at + (1 - self._credit) * self._event_interval())

    def poll_began(self, now: float, *, extra: bool) -> None:
        """Any poll answers the events that came before it."""
        if extra and now < self._due_by_age:
            earned = (now - self._credit_at) / self._event_interval()
            burst = min(EVENT_BURST, max(POLLS_PER_SECOND / max(len(self._budget.prompted), 1), 1))
            self._credit, self._credit_at = min(self._credit + earned, burst) - 1, now
        elif not extra:
            self._budget.prompted.discard(self)
        self._event_is_waiting = False

    def poll_ended(self, reading: Reading | None, began: float, now: float, age: float, regular_due: float) -> None:
        self._durations = (self._durations[1], now - began)
        cause = reading and reading.failure and reading.failure.cause
        self._rate_limited |= bool(reading and reading.has_quota) or cause in (Cause.THROTTLED, Cause.HELD_BACK)
        self._restart_is_due = bool(reading and reading.command and reading.command.has_ended)
        self._due_by_age = math.inf
        if self._rate_limited or interval_at(age) >= self._every:
            self._grow_old()
        elif self in self._budget.young and reading and cause not in _NO_HURRY:
            # The time up to the regular poll is cut into equal parts, so that the last is no shorter than the others.
            left = max(regular_due - began, 0)
            parts = min(round(left / interval_at(age)), math.floor(left / self._shortest_interval(reading) + 1e-6))
            self._due_by_age = began + left / parts if parts > 1 else math.inf

    def close(self) -> None:
        self._grow_old()
        self._budget.prompted.discard(self)

    def _grow_old(self) -> None:
        self._budget.young.discard(self)
        by_host = self._budget.young_by_host
        if on_host := by_host.get(self._pace.host):
            on_host.discard(self)
            if not on_host:
                del by_host[self._pace.host]

    def _shortest_interval(self, reading: Reading) -> float:
        interval = self._fair_interval(len(self._budget.young))
        if not self._pace.polite or (reading.failure and reading.failure.refused):
            return interval
        return max(interval, POLITE_INTERVAL * len(self._budget.young_by_host.get(self._pace.host, [self])))

    def _event_interval(self) -> float:
        return max(self._fair_interval(len(self._budget.prompted)), POLITE_INTERVAL if self._pace.polite else 0)

    def _fair_interval(self, watches: int) -> float:
        return max(SHORTEST_INTERVAL, watches / POLLS_PER_SECOND, min(self._durations) / _BUSY_SHARE)
