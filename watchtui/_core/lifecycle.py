"""The rules that take a watch from poll to poll and to its verdict. `step` applies them, in order."""

from dataclasses import replace
from typing import NamedTuple

from watchtui._core import oscillation
from watchtui._core.conditions import Seen, restart
from watchtui._core.definition import Definition
from watchtui._core.durations import spell_duration
from watchtui._core.insight import gain_insight, recorded_text, summary
from watchtui._core.judging import Judgement, Outcome, judge
from watchtui._core.kinds import describe
from watchtui._core.masking import Mask
from watchtui._core.messages import progress_line, word_ending
from watchtui._core.plurals import counted
from watchtui._core.reading import Cause, Cursor, Reading
from watchtui._core.watch import STATE_FOR, Memory, Reason, State, Watch

# A poll is given up this long after the deadline, so that the verdict comes within 2 s of it.
GRACE = 1.5
_GAP = 2
_LONGEST_RETRY_AFTER = 3600
_MISSING_FOR = 5
_REBOOT_ERRORS, _REBOOT_SECONDS = 10, 300

# The reason (None for success) and the cause in words.
_End = tuple[Reason | None, str]


class Poll(NamedTuple):
    started: float
    # None if the deadline cut the poll short.
    reading: Reading | None
    # This process was frozen, or the clock jumped, since the previous poll.
    interrupted: bool = False
    # The deadline passed while nobody was polling.
    late: bool = False


def begin(definition: Definition, now: float, mask: Mask, cursor: Cursor | None = None) -> Watch:
    return Watch(
        name=mask.start(definition.name, 200),
        target=mask.start(describe(definition.target), 200),
        created_at=now,
        deadline=None if definition.timeout is None else now + definition.timeout,
        max_polls=definition.max_polls,
        every=definition.every,
        origin=definition.origin and mask.text(definition.origin),
        chip=definition.progress is not None,
        memory=Memory(cursor=cursor),
    )


def step(definition: Definition, watch: Watch, poll: Poll, now: float, mask: Mask) -> Watch:
    """The watch after a poll that finished at `now`."""
    if not watch.active:
        return watch
    reading, found, end = poll.reading, None, None
    if reading is not None:
        watch, found, end = _take_in(definition, watch, poll, reading, now, mask)
    unfinished = reading is not None and reading.more and end is None
    watch = replace(watch, polls=watch.polls + (not unfinished))
    if found and (progress := progress_line(definition, watch, found, now, mask)) != watch.progress:
        watch = replace(watch, progress=progress)
    if end is None and not unfinished:
        end = _bound(definition, watch, poll, now)
    if end is None:
        return watch
    reason, detail = end
    watch = replace(
        watch,
        state=STATE_FOR[reason],
        reason=reason,
        detail=mask.text(detail),
        cycles=definition.max_cycles if reason is Reason.OSCILLATION else None,
        late=poll.late,
        already=reason is None and watch.polls == 1,
        progress=None,
        ended_at=now,
    )
    return word_ending(definition, watch, found, now, mask)


def abandon(watch: Watch, detail: str, now: float) -> Watch:
    """End a watch that can't be polled at all, so that it is neither stranded nor taken for a result."""
    message = f"{watch.name}: can't be watched: {detail}"
    blocked = replace(watch, state=State.ERRORED, reason=Reason.UNREADABLE, progress=None, ended_at=now)
    return replace(blocked, detail=detail, message=message)


def _take_in(
    definition: Definition, watch: Watch, poll: Poll, reading: Reading, now: float, mask: Mask
) -> tuple[Watch, Judgement, _End | None]:
    before = _after_any_gap(watch.memory, poll)
    found = judge(definition, before, reading, now)
    watch = _observe(definition, watch, reading, found, now, mask)
    memory = _remember(definition, before, poll, reading, found, now, mask)
    end = (
        _beyond_mending(watch, reading, before)
        or _decided(definition, watch, found)
        or _unreadable(definition, watch, reading, memory, now)
        or _oscillating(definition, memory)
    )
    return replace(watch, memory=memory), found, end


def _after_any_gap(memory: Memory, poll: Poll) -> Memory:
    """Nobody knows what the target did during a gap, so nothing has been seen to hold across it."""
    if memory.due_at is None or memory.polled_at is None:
        return memory
    if poll.interrupted or not memory.polled_at <= poll.started <= memory.due_at + _GAP:
        trail = restart({key: Seen(*seen) for key, seen in memory.trail.items()})
        return replace(memory, holding_since=None, trail=trail, errors_since=None, missing_since=None)
    return memory


def _observe(definition: Definition, watch: Watch, reading: Reading, found: Judgement, now: float, mask: Mask) -> Watch:
    last, error, text = watch.last, None, found.scope.text
    if reading.failure:
        error = mask.start(reading.failure.text, 500)
    elif text is not None or last is None:
        last = recorded_text(found.scope, text or "", mask)
    if (last, error) != (watch.last, watch.error):  # copying a watch is the dearest part of a quiet poll
        watch = replace(watch, last=last, error=error)
    insight = gain_insight(definition, watch, reading, found, now, mask)
    if error or (reading.lines is not None and not insight.tail):
        sees = error or "no lines yet"
    elif reading.lines is not None:
        sees = insight.tail[-1][1]
    elif found.outcome is Outcome.FAILS:
        sees = summary(insight.clauses, "fail_when", true=True)
    else:
        sees = summary(insight.clauses, "until", true=found.holding_since is not None)
    return replace(watch, insight=insight, sees=sees)


def _remember(
    definition: Definition, before: Memory, poll: Poll, reading: Reading, found: Judgement, now: float, mask: Mask
) -> Memory:
    failure = reading.failure
    not_before = now + min(reading.retry_after, _LONGEST_RETRY_AFTER) if reading.retry_after else None
    captured = {name: mask.start(value, 4000) for name, value in found.captured.items()}
    memory = replace(
        before,
        ever_read=before.ever_read or not failure,
        stage=found.stage,
        holding_since=found.holding_since,
        trail=found.trail,
        errors=before.errors + _counts_as_error(definition, reading) if failure else 0,
        errors_since=(before.errors_since or now) if failure else None,
        missing_since=(before.missing_since or now) if failure and failure.cause is Cause.MISSING else None,
        cursor=reading.cursor or before.cursor,
        polled_at=poll.started,
        due_at=max(poll.started + definition.every, not_before or now),
        not_before=not_before,
        # What a log's earlier lines gave stays good for templates.
        captured={**before.captured, **captured} if failure or reading.lines is not None else captured,
    )
    holds = found.holding_since is not None
    if memory.states and (failure or holds or found.stage != before.stage):
        memory = replace(memory, states=(), states_shown=())
    if definition.max_cycles and found.until and not (failure or holds or definition.kind == "log"):
        memory = oscillation.note_state(memory, found.until, definition.max_cycles, mask)
    return memory


def _counts_as_error(definition: Definition, reading: Reading) -> bool:
    """Trouble on this machine is not the target's. A rate limit that says when to come back is a wait, unless the
    watch has asked for an exact count."""
    cause = reading.failure and reading.failure.cause
    a_wait = cause is Cause.THROTTLED and reading.retry_after is not None and definition.max_errors is None
    return not (cause is Cause.LOCAL or a_wait or definition.waits_out_errors)


def _beyond_mending(watch: Watch, reading: Reading, before: Memory) -> _End | None:
    if reading.failure and not before.ever_read and reading.failure.cause in (Cause.DENIED, Cause.UNPREPARED):
        return Reason.UNREADABLE, watch.error or ""
    return None


def _decided(definition: Definition, watch: Watch, found: Judgement) -> _End | None:
    if found.outcome is Outcome.AMBIGUOUS:
        return Reason.AMBIGUOUS, found.ambiguity
    if found.outcome is None:
        return None
    role, reason = ("until", None) if found.outcome is Outcome.HOLDS else ("fail_when", Reason.FAIL_CONDITION)
    cause = summary(watch.insight.clauses, role, true=True) or f"{role} is true"
    if found.line is not None:
        cause = f"the log says: {watch.sees}"
    if reason is None and (stable_for := definition.stages[-1].stable_for):
        cause += f" for {spell_duration(stable_for)}"
    return reason, f"{cause} ({watch.error})" if watch.error else cause


def _unreadable(definition: Definition, watch: Watch, reading: Reading, memory: Memory, now: float) -> _End | None:
    if not reading.failure or not _counts_as_error(definition, reading):
        return None
    gone = memory.ever_read and reading.failure.cause is Cause.MISSING
    if gone and definition.kind in ("file", "log") and now - (memory.missing_since or now) >= _MISSING_FOR:
        return Reason.DISAPPEARED, f"was there, and has been missing for {_MISSING_FOR}s: {watch.error}"
    if definition.max_errors is None:
        lasted = now - (memory.errors_since or now)
        given_up = memory.ever_read and memory.errors >= _REBOOT_ERRORS and lasted >= _REBOOT_SECONDS
    else:
        given_up = memory.errors >= definition.max_errors
    if not given_up:
        return None
    streak = f", on {memory.errors} polls in a row" if memory.errors > 1 else ""
    return Reason.DISAPPEARED if gone else Reason.UNREADABLE, f"{watch.error}{streak}"


def _oscillating(definition: Definition, memory: Memory) -> _End | None:
    pattern = definition.max_cycles and oscillation.pattern(memory, definition.max_cycles)
    return (Reason.OSCILLATION, pattern) if pattern else None


def _bound(definition: Definition, watch: Watch, poll: Poll, now: float) -> _End | None:
    if watch.deadline is not None and _was_last(poll, watch.deadline, now):
        reason, bound = Reason.DEADLINE, spell_duration(watch.deadline - watch.created_at)
    elif watch.max_polls is not None and watch.polls >= watch.max_polls:
        reason, bound = Reason.MAX_POLLS, counted(watch.polls, "poll")
    else:
        return None
    sees = watch.sees or "no answer in time"
    if not watch.memory.ever_read and not definition.waits_out_errors:
        return Reason.UNREADABLE, f"never read in {bound}: {sees}"
    stages = watch.insight.stages
    if watch.memory.holding_since is not None:
        sees += f", but not yet for {spell_duration(watch.insight.stable_for)}"
    notes = [stages and f'in stage "{stages[watch.memory.stage]}"', sees, watch.progress, *watch.insight.warnings]
    return reason, f"not true after {bound}: " + "; ".join(note for note in notes if note)


def _was_last(poll: Poll, deadline: float, now: float) -> bool:
    """The poll made at the deadline is the last. So is one under way then, if it leaves no time for another."""
    return poll.started >= deadline or (not poll.interrupted and now >= deadline + GRACE / 2)
