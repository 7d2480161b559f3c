"""How long a server asks to be left alone, and the back-off that the watches on one server share."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from watchtui._system import real_time

_LONGEST_SECONDS = 3600.0
# What GitHub asks for when its reply names no time. It doubles with each refusal in a row.
_FIRST_BACK_OFF_SECONDS = 60.0

Server = tuple[str, int | None]


class _BackOff(NamedTuple):
    """A back-off from one server: when it ends, and how many rate limits in a row led to it."""

    # On the monotonic clock.
    ends: float
    refusals: int


_holds: dict[Server, _BackOff] = {}


class Pacer:
    """Applies the back-off that all watches on a server share to one watch."""

    def __init__(self) -> None:
        self._reported: _BackOff | None = None

    def held_back(self, server: Server) -> float | None:
        """The seconds left of the server's back-off, returned only once for each back-off.

        A second early poll is a deadline or manual poll, and those skip the back-off.
        """
        hold = _holds.get(server)
        if hold is None or hold is self._reported or hold.ends <= real_time.monotonic():
            return None
        self._reported = hold
        return hold.ends - real_time.monotonic()

    def refused(self, server: Server, status: int, headers: Mapping[str, str]) -> float | None:
        """Note a rate limit, and give the seconds to wait."""
        now, last = real_time.monotonic(), _holds.get(server, _BackOff(0, 0))
        # Polls that were in flight together are one refusal, not several in a row.
        refusals = last.refusals + (last.ends <= now)
        seconds = retry_after(headers)
        if seconds is None and headers.get("x-ratelimit-remaining") == "0":
            seconds = _until_reset(headers)
        if seconds is None:
            if status == 429 and "x-ratelimit-remaining" not in headers:
                return None  # no sign of a quota that polling would use up, so the watch keeps its own pace
            seconds = min(_FIRST_BACK_OFF_SECONDS * 2 ** min(refusals - 1, 10), _LONGEST_SECONDS)
        self._reported = _holds[server] = _BackOff(max(now + seconds, last.ends), refusals)
        return seconds

    def served(self, server: Server) -> None:
        if (hold := _holds.get(server)) and hold.ends <= real_time.monotonic():
            _holds.pop(server, None)


def is_rate_limit(status: int, headers: Mapping[str, str], body: bytes) -> bool:
    if status != 403:
        return status == 429
    return "retry-after" in headers or headers.get("x-ratelimit-remaining") == "0" or b"rate limit" in body.lower()


def reports_rate_limit(headers: Mapping[str, str]) -> bool:
    return any(name.startswith(("x-ratelimit", "x-rate-limit", "ratelimit")) for name in headers)


def retry_after(headers: Mapping[str, str]) -> float | None:
    if not (value := headers.get("retry-after")):
        return None
    if (date := parse_date(value)) is not None:
        return _within_bounds(date - _server_time(headers))
    return _within_bounds(_number(value))


def poll_interval(headers: Mapping[str, str]) -> float | None:
    return _within_bounds(_number(headers["x-poll-interval"])) if "x-poll-interval" in headers else None


def parse_date(text: str) -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    try:
        return float(mktime_tz(parts)) if (parts := parsedate_tz(text)) else None
    except (ValueError, OverflowError):
        return None


def _until_reset(headers: Mapping[str, str]) -> float | None:
    reset = _number(headers.get("x-ratelimit-reset", ""))
    if reset is not None and reset > 1e9:  # a date, as GitHub sends it; others send the seconds that are left
        reset -= _server_time(headers)
    return _within_bounds(reset)


def _server_time(headers: Mapping[str, str]) -> float:
    """A server's dates are measured against its own clock, which may be far from ours."""
    return parse_date(headers.get("date", "")) or real_time.time()


def _number(text: str) -> float | None:
    try:
        return None if math.isnan(number := float(text)) else number
    except ValueError:
        return None


def _within_bounds(seconds: float | None) -> float | None:
    return None if seconds is None else min(max(seconds, 0.0), _LONGEST_SECONDS)
