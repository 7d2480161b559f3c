"""One poll, as the runner reports it to the rules."""

from typing import NamedTuple

from watchtui._core.reading import Reading

# A poll is abandoned this many seconds after the deadline, so that the verdict comes within 2 s of it.
GRACE = 1.5


class Poll(NamedTuple):
    """When a poll started, what it read, and what happened to the clock around it."""

    started: float
    # None if the deadline cut the poll short.
    reading: Reading | None
    # This process was frozen, or the clock jumped, since the previous poll.
    interrupted: bool = False
    # The deadline passed while nobody was polling.
    late: bool = False
