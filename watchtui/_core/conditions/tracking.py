"""What changed() and unchanged() remember between polls. It is stored, so it holds digests and no values."""

from collections.abc import Mapping
from typing import NamedTuple


class Seen(NamedTuple):
    first: str
    # None when the run of equal values has been broken, by a gap or by a poll that didn't have the value.
    latest: str | None
    since: float


Trail = Mapping[str, Seen]


def after_seeing(seen: Seen | None, current: str | None, now: float) -> Seen | None:
    """The entry after a poll whose value has the digest `current`, which is None if the value is unknown."""
    if seen is None:
        return None if current is None else Seen(current, current, now)
    first, latest, since = seen
    # `min`, because the wall clock may be set back.
    return Seen(first, current, min(since, now) if current == latest else now)


def restart(trail: Trail) -> Trail:
    """The trail with every unchanged() clock set to start again at the next poll."""
    return {key: Seen(first, None, since) for key, (first, _, since) in trail.items()}
