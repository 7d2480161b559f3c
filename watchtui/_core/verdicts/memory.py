"""Updating a watch's `Memory`: the clocks, error counts and cursor that one poll hands to the next."""

from dataclasses import replace

from watchtui._core.conditions import TrackedValue, restart
from watchtui._core.definitions.model import Definition
from watchtui._core.poll_state import Memory
from watchtui._core.reading import Cause, Reading
from watchtui._core.secrets.masking import Mask
from watchtui._core.verdicts import oscillation
from watchtui._core.verdicts.judgement import Judgement
from watchtui._core.verdicts.judging import refusing_status
from watchtui._core.verdicts.poll import Poll
from watchtui._core.verdicts.settling import text_digest
from watchtui._core.watch import copy_with

# A poll that starts more than this many seconds after it was due follows a gap.
_GAP = 2
_LONGEST_RETRY_AFTER = 3600


def restart_clocks_after_gap(memory: Memory, poll: Poll) -> Memory:
    """Restart `stable_for`, `unchanged()` and the like after a gap, since nobody saw the target during it."""
    if memory.due_at is None or memory.polled_at is None:
        return memory
    if poll.interrupted or not memory.polled_at <= poll.started <= memory.due_at + _GAP:
        return restart_clocks(memory)
    return memory


def restart_clocks(memory: Memory) -> Memory:
    tracked = restart({key: TrackedValue(*seen) for key, seen in memory.trail.items()})
    return copy_with(
        memory,
        holding_since=None,
        trail=tracked,
        errors_since=None,
        missing_since=None,
        quiet_since=None,
        active_at=None,
    )


def with_quiet_time(memory: Memory, reading: Reading, poll: Poll, now: float) -> tuple[Memory, Reading]:
    """Add the fact `file.quiet`.

    It runs from the end of the poll that saw a change to the start of this one, so slow polls never inflate it.
    """
    unchanged = reading.fingerprint == memory.fingerprint and memory.quiet_since is not None
    since = min(memory.quiet_since or now, now) if unchanged else now
    if reading.fingerprint:
        reading = replace(reading, facts={**reading.facts, "quiet": round(max(poll.started - since, 0), 3)})
    return copy_with(memory, fingerprint=reading.fingerprint, quiet_since=since), reading


def next_memory(
    definition: Definition, before: Memory, poll: Poll, reading: Reading, found: Judgement, now: float, mask: Mask
) -> Memory:
    failure = reading.failure
    not_before = now + min(reading.retry_after, _LONGEST_RETRY_AFTER) if reading.retry_after else None
    captured = {name: mask.start(value, 4000) for name, value in found.captured.items()}
    memory = copy_with(
        with_errors_counted(definition, before, poll, reading, now),
        ever_read=before.ever_read or not failure,
        ever_present=before.ever_present or shows_presence(reading),
        stage=found.stage,
        holding_since=found.holding_since,
        lines_passed=found.lines_passed,
        unread_bytes=reading.unread_bytes,
        text_digest=text_digest(definition, reading),
        trail=found.tracked,
        cursor=reading.cursor or before.cursor,
        passed_cursor=before.passed_cursor if found.passing_line is None else before.cursor,
        polled_at=poll.started,
        due_at=max(poll.started + definition.every, not_before or now),
        not_before=not_before,
        # Templates can still use what an earlier log line, or the last readable poll, captured.
        captured={**before.captured, **captured} if failure or reading.lines is not None else captured,
    )
    holds = found.holding_since is not None
    # A target that is not ready is in no state yet, as one that can't be read is.
    stateless = failure or holds or reading.not_ready
    if memory.states and (stateless or found.stage != before.stage):
        memory = copy_with(memory, states=(), states_shown=())
    if not poll.counts_in_a_row or found.scope.unsettled:  # having no fields for one poll is not a state of the job
        return memory
    if definition.max_cycles and found.until and not (stateless or definition.by_line or reading.rewriting):
        memory = oscillation.note_state(memory, found.until, found.scope, definition.max_cycles, mask)
    return memory


def with_errors_counted(definition: Definition, memory: Memory, poll: Poll, reading: Reading, now: float) -> Memory:
    if not reading.failure:
        return copy_with(memory, errors=0, errors_since=None, missing_since=None)
    is_missing = reading.failure.cause is Cause.MISSING
    if not poll.counts_in_a_row:
        return memory if is_missing else copy_with(memory, missing_since=None)
    return copy_with(
        memory,
        errors=memory.errors + counts_as_error(definition, reading, memory),
        errors_since=memory.errors_since or now,
        missing_since=(memory.missing_since or now) if is_missing else None,
    )


def shows_presence(reading: Reading) -> bool:
    return not (reading.failure or reading.absent)


def counts_as_error(definition: Definition, reading: Reading, memory: Memory) -> bool:
    """Errors on this machine never count. A rate limit with `Retry-After` counts only if `max_errors` is given."""
    cause = reading.failure and reading.failure.cause
    if not memory.ever_read and (status := refusing_status(reading)):  # a 401 or 403 that `until` names is no error
        return not any(status in stage.until.statuses for stage in definition.stages)
    told_to_wait = cause is Cause.THROTTLED and reading.retry_after is not None and definition.max_errors is None
    return not (cause in (Cause.LOCAL, Cause.HELD_BACK) or told_to_wait or definition.waits_out_errors)
