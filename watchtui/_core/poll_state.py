"""What the polls of one watch have found so far: what the rules remember, and what a person is shown."""

from collections.abc import Mapping
from dataclasses import field
from typing import NamedTuple

from watchtui._core.immutable import immutable
from watchtui._core.reading import Cursor

# Names with the values that they had, spelled for a person.
Shown = tuple[tuple[str, str], ...]
NO_VALUE = "unknown"


class LinesPassed(NamedTuple):
    """Which lines of a log have been counted, so that none counts twice."""

    # How many have passed the current stage, and the number of the latest.
    total: int = 0
    latest: int | None = None
    # The line that last completed a stage.
    used: int | None = None
    # Of the text that completed the stage.
    used_length: int = 0
    used_digest: int = 0


@immutable()
class Memory:
    """What the rules carry from one poll to the next. Times are seconds since the epoch."""

    ever_read: bool = False
    # A poll has found the target there, so that gone() means a removal.
    ever_present: bool = False
    stage: int = 0
    holding_since: float | None = None
    lines_passed: LinesPassed = LinesPassed()
    # For `file.quiet`: the digest of the files, and when it last changed.
    fingerprint: str | None = None
    quiet_since: float | None = None
    unread_bytes: int = 0
    # Of a file that has fields only when two polls in a row find the same text.
    text_digest: str | None = None
    # Of the last reading, if judging it again would change nothing.
    reply_digest: str | None = None
    # Unreadable polls in a row.
    errors: int = 0
    errors_since: float | None = None
    missing_since: float | None = None
    # The `TrackedValues` of changed() and unchanged().
    trail: Mapping[str, tuple[str, str | None, float]] = field(default_factory=dict)
    # For oscillation: a digest of each recent state, and the last few as they are shown.
    states: tuple[str, ...] = ()
    states_shown: tuple[Shown, ...] = ()
    # A digest of the numbers that say how far the job has come.
    progress_numbers: str | None = None
    cursor: Cursor | None = None
    # Where a log was begun, so that an edit can judge it again, and where the part with the passing line began.
    first_cursor: Cursor | None = None
    passed_cursor: Cursor | None = None
    # In a step that goes on after the line that passed an earlier step, lines up to this number are used.
    skip_lines: int = 0
    # How many of the watch's polls were made between regular ones.
    extra_polls: int = 0
    polled_at: float | None = None
    # When the next poll should start; one that starts much later follows a gap.
    due_at: float | None = None
    # The end of a Retry-After.
    not_before: float | None = None
    # When the target last printed or changed, which `quiet()` counts from.
    active_at: float | None = None
    # A digest of what it showed then.
    activity: str | None = None
    # A job's count of CPU time and I/O, and when that last changed.
    work_done: int | None = None
    worked_at: float | None = None
    # When it had been quiet for `stall_after`. It is cleared by the next sign of life.
    stalled_at: float | None = None
    # Why a success would be `ambiguous`, by a digest of what each is about; and a digest of the conditions in doubt.
    doubts: Mapping[str, str] = field(default_factory=dict)
    doubted: str | None = None
    captured: Mapping[str, str] = field(default_factory=dict)
    # The values for the action's tokens, fixed when the watch ends.
    action_values: Mapping[str, str] = field(default_factory=dict)


class ClauseResult(NamedTuple):
    """One clause of a condition, as the last poll found it."""

    # "until" or "fail_when"
    role: str
    text: str
    result: bool | None
    values: Shown
    # When its values last changed.
    since: float

    def stood_for(self, duration: str) -> str:
        return f"for {duration}" if all(value == NO_VALUE for _, value in self.values) else f"unchanged for {duration}"


class Trend(NamedTuple):
    """The recent values of a number that the condition compares with a goal, as in `percent >= 100`."""

    name: str
    goal: float
    rising: bool
    # (time, value), at each change; thinned as it grows.
    samples: tuple[tuple[float, float], ...]


@immutable()
class Explanation:
    """What a person is shown about why a watch has or has not ended. No verdict depends on it."""

    # The stages' names; empty for a plain `until`.
    stages: tuple[str, ...] = ()
    stable_for: float = 0
    clauses: tuple[ClauseResult, ...] = ()
    # Hints at why it is not true yet: the definition's, the readings', and the names that the reading lacks. A watch
    # that is done has none.
    warnings: tuple[str, ...] = ()
    # Those of them that came from readings, and the one that says why ready() is false.
    from_readings: tuple[str, ...] = ()
    not_ready: str | None = None
    # The end of a failed command's output.
    output: str | None = None
    # The log line that last passed `until`.
    passing_line: str | None = None
    trend: Trend | None = None
    # A log's last lines, with their numbers.
    tail: tuple[tuple[int, str], ...] = ()
    # How often what the watch sees has changed, and a digest of what it sees now.
    changes: int = 0
    seen: str = ""
    # Once it has ended: the verdict's `detail` without the warnings that follow it there.
    cause: str | None = None
