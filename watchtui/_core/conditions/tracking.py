"""What changed() and unchanged() remember between polls. It is stored, so it holds digests and no values."""

from collections.abc import Mapping
from typing import NamedTuple


class TrackedValue(NamedTuple):
    """The digests of the first and the latest value of one expression, and when the latest was first seen."""

    first: str
    # None when the run of equal values has been broken, by a gap or by a poll that didn't have the value.
    latest: str | None
    since: float


TrackedValues = Mapping[str, TrackedValue]


def after_seeing(seen: TrackedValue | None, current: str | None, now: float) -> TrackedValue | None:
    """The entry after a poll whose value has the digest `current`, which is None if the value is unknown."""
    if seen is None:
        return None if current is None else TrackedValue(current, current, now)
    first, latest, since = seen
    # `min`, because the wall clock may be set back.
    return TrackedValue(first, current, min(since, now) if current == latest else now)


def restart(tracked: TrackedValues) -> TrackedValues:
    """The tracked values with every unchanged() clock set to start again at the next poll."""
    return {key: TrackedValue(first, None, since) for key, (first, _, since) in tracked.items()}
