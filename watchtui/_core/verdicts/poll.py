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
    # It was made between two regular polls. It can pass or fail a condition, and counts towards no other rule.
    extra: bool = False

    @property
    def counts_in_a_row(self) -> bool:
        """Whether it counts towards errors in a row and oscillation.

        A stream's failure is seen by one poll only, of whichever sort, and only a regular poll starts it again.
        """
        return not self.extra or bool(self.reading and self.reading.command and self.reading.command.has_ended)
