"""Which watches get extra polls between their regular ones, and how far apart. See "Pace" in docs/verdicts.md."""

from typing import NamedTuple

from watchtui._core.definitions.model import Definition
from watchtui._core.kinds import KINDS
from watchtui._core.kinds.addresses import is_loopback

SHORTEST_INTERVAL = 0.1
POLITE_INTERVAL = 1.0
_SHARE_OF_AGE = 1 / 50


class Pace(NamedTuple):
    """How a watch is polled besides at each `every` and on its target's events."""

    # It is polled more often while it is young.
    by_age: bool
    # A poll may be a burden to somebody else, so polls that are answered stay `POLITE_INTERVAL` apart.
    polite: bool
    # The other machine that it asks, if that is known. All the watches that ask it share that interval.
    host: str


def pace_of(definition: Definition) -> Pace | None:
    """None if it gets no extra polls."""
    kind, defaults = KINDS[definition.kind], definition.add_context
    chosen = "every" in definition.keys or defaults.group_gave_every or definition.max_polls is not None
    if kind.supervised:
        # A job's lines and its end come as events, so it needs polls by age only where time itself decides.
        is_timed = "quiet" in definition.names or any(stage.stable_for for stage in definition.stages)
        return Pace(by_age=not chosen and (kind.prefix != "exec" or is_timed), polite=False, host="")
    # Two polls that are a moment apart would not show that a file is complete.
    if chosen or definition.needs_two_polls or kind.punishes_polls(definition.target):
        return None
    host = kind.host(definition.target)
    remote = not is_loopback(host)
    polite = remote or bool(kind.side_effect(definition.target))
    return Pace(by_age=definition.kind != "tool", polite=polite, host=host if remote else "")


def interval_at(age: float) -> float:
    """The seconds between the polls of a watch that began this long ago, if that is less than its `every`."""
    return max(age * _SHARE_OF_AGE, SHORTEST_INTERVAL)
