"""The rules that take a watch from poll to poll and to its verdict. `step` applies them, in order."""

from dataclasses import replace
from typing import NamedTuple

from watchtui._core.conditions import Seen, restart
from watchtui._core.definitions.model import Definition
from watchtui._core.definitions.warnings import definition_warnings
from watchtui._core.kinds import KINDS, describe
from watchtui._core.reading import Cause, Cursor, Reading
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.plurals import counted, spell_size
from watchtui._core.verdicts import oscillation
from watchtui._core.verdicts.explanation import explain_poll, recorded_text, spell_warnings, summary
from watchtui._core.verdicts.judging import Judgement, Outcome, judge, refusing_status
from watchtui._core.verdicts.messages import progress_line, with_final_message
from watchtui._core.watch import STATE_FOR, Explanation, Memory, Reason, State, Watch

# A poll is given up this long after the deadline, so that the verdict comes within 2 s of it.
GRACE = 1.5
_GAP = 2
_LONGEST_RETRY_AFTER = 3600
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
        explanation=Explanation(warnings=spell_warnings((each.text for each in definition_warnings(definition)), mask)),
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
        detail=mask.text("; warning: ".join([detail, *_explaining(definition, watch, reason, mask)])),
        cycles=definition.max_cycles if reason is Reason.OSCILLATION else None,
        late=poll.late,
        already=reason is None and watch.polls == 1,
        progress=None,
        ended_at=now,
    )
    return with_final_message(definition, watch, found, now, mask)


def abandon(watch: Watch, detail: str, now: float) -> Watch:
    """End a watch that can't be polled at all, so that it is neither stranded nor taken for a result."""
    message = f"{watch.name}: can't be watched: {detail}"
    blocked = replace(watch, state=State.ERRORED, reason=Reason.UNREADABLE, progress=None, ended_at=now)
    return replace(blocked, detail=detail, message=message)


def _explaining(definition: Definition, watch: Watch, reason: Reason | None, mask: Mask) -> tuple[str, ...]:
    """The warnings that may explain the verdict. A missing name can't be why a condition was true."""
    if reason not in (None, Reason.FAIL_CONDITION) or not watch.explanation.warnings:
        return watch.explanation.warnings
    of_definition = (each.text for each in definition_warnings(definition) if each.explains_decision)
    return spell_warnings([*of_definition, *watch.explanation.from_readings], mask)


def _take_in(
    definition: Definition, watch: Watch, poll: Poll, reading: Reading, now: float, mask: Mask
) -> tuple[Watch, Judgement, _End | None]:
    before = _after_any_gap(watch.memory, poll)
    if reading.fingerprint or before.fingerprint:
        before, reading = _with_quiet_time(before, reading, poll, now)
    found = judge(definition, before, reading, now)
    watch = _observe(definition, watch, reading, found, now, mask)
    memory = _remember(definition, before, poll, reading, found, now, mask)
    end = (
        _beyond_mending(definition, watch, reading, found, before)
        or _decided(definition, watch, reading, found, mask)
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
        return replace(memory, holding_since=None, trail=trail, errors_since=None, missing_since=None, quiet_since=None)
    return memory


def _with_quiet_time(memory: Memory, reading: Reading, poll: Poll, now: float) -> tuple[Memory, Reading]:
    """`file.quiet` runs from the end of the poll that saw a change to the start of this one, however slow they were."""
    unchanged = reading.fingerprint == memory.fingerprint and memory.quiet_since is not None
    since = min(memory.quiet_since or now, now) if unchanged else now
    if reading.fingerprint:
        reading = replace(reading, facts={**reading.facts, "quiet": round(max(poll.started - since, 0), 3)})
    return replace(memory, fingerprint=reading.fingerprint, quiet_since=since), reading


def _observe(definition: Definition, watch: Watch, reading: Reading, found: Judgement, now: float, mask: Mask) -> Watch:
    last, error, text = watch.last, None, found.scope.text
    if reading.failure:
        error = mask.start(reading.failure.text, 500)
    elif text is not None or last is None:
        last = recorded_text(found.scope, text or "", mask)
    if (last, error) != (watch.last, watch.error):  # copying a watch is the dearest part of a quiet poll
        watch = replace(watch, last=last, error=error)
    explanation = explain_poll(definition, watch, reading, found, now, mask)
    seen = _in_words(reading, watch, mask)
    if error or (reading.lines is not None and not explanation.tail):
        sees = error or "no lines yet"
    elif reading.lines is not None:
        sees = explanation.tail[-1][1]
    elif reading.rewriting and not found.outcome and definition.decides_on_content:
        sees = "the file is blank, and may be being rewritten"
    elif found.outcome is Outcome.FAILS:
        sees = summary(explanation.clauses, "fail_when", seen, true=True)
    else:
        sees = summary(explanation.clauses, "until", seen, true=found.holding_since is not None)
    return replace(watch, explanation=explanation, sees=sees)


def _in_words(reading: Reading, watch: Watch, mask: Mask) -> str | None:
    return watch.error or (reading.summary and mask.start(reading.summary, 200))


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
        lines_passed=found.lines_passed,
        unread_bytes=reading.unread_bytes,
        trail=found.trail,
        errors=before.errors + _counts_as_error(definition, reading, before) if failure else 0,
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
    if definition.max_cycles and found.until and not (failure or holds or definition.by_line or reading.rewriting):
        memory = oscillation.note_state(memory, found.until, found.scope, definition.max_cycles, mask)
    return memory


def _counts_as_error(definition: Definition, reading: Reading, memory: Memory) -> bool:
    """Errors on this machine never count. A rate limit with `Retry-After` counts only if `max_errors` is given."""
    cause = reading.failure and reading.failure.cause
    if not memory.ever_read and (status := refusing_status(reading)):  # it would block, but for the user's word
        return not any(status in stage.until.statuses for stage in definition.stages)
    a_wait = cause is Cause.THROTTLED and reading.retry_after is not None and definition.max_errors is None
    return not (cause in (Cause.LOCAL, Cause.HELD_BACK) or a_wait or definition.waits_out_errors)


def _beyond_mending(
    definition: Definition, watch: Watch, reading: Reading, found: Judgement, before: Memory
) -> _End | None:
    if reading.failure and reading.failure.cause is Cause.UNKNOWABLE:
        return Reason.UNREADABLE, watch.error or ""
    if not reading.failure or before.ever_read or reading.failure.cause not in (Cause.DENIED, Cause.UNPREPARED):
        return None
    if not (status := found.refused_with):
        return Reason.UNREADABLE, watch.error or ""
    passed = definition.stages[: found.stage + (found.holding_since is not None)]
    if found.outcome or definition.typed_max_errors or any(status in stage.until.statuses for stage in passed):
        return None
    advice = (
        f"if that is expected, wait it out with max_errors, or accept it with until: http.status in [200, {status}]"
    )
    return Reason.UNREADABLE, f"{watch.error}; {advice}"


def _decided(definition: Definition, watch: Watch, reading: Reading, found: Judgement, mask: Mask) -> _End | None:
    if found.outcome is Outcome.AMBIGUOUS:
        return Reason.AMBIGUOUS, found.ambiguity
    if found.outcome is None:
        return None
    role, reason = ("until", None) if found.outcome is Outcome.HOLDS else ("fail_when", Reason.FAIL_CONDITION)
    cause = summary(watch.explanation.clauses, role, _in_words(reading, watch, mask), true=True) or f"{role} is true"
    stage, line = definition.stages[-1], watch.explanation.passing_line
    if reason is None and line is not None and found.lines_passed.total:
        cause = f"the log says: {line}" + (f" ({counted(stage.count, 'time')})" if stage.count > 1 else "")
        cause += f", and nothing failed for {spell_duration(stage.stable_for)}" if stage.stable_for else ""
    elif found.line is not None:
        cause = f"the log says: {watch.sees}"
    elif reason is None and stage.stable_for:
        cause += f" for {spell_duration(stage.stable_for)}"
    return reason, f"{cause} ({watch.error})" if watch.error and watch.error not in cause else cause


def _unreadable(definition: Definition, watch: Watch, reading: Reading, memory: Memory, now: float) -> _End | None:
    if not reading.failure or not _counts_as_error(definition, reading, memory):
        return None
    gone = memory.ever_read and reading.failure.cause is Cause.MISSING
    missing_for = KINDS[definition.kind].missing_for
    if gone and missing_for and now - (memory.missing_since or now) >= missing_for:
        return Reason.DISAPPEARED, f"was there, and has been missing for {spell_duration(missing_for)}: {watch.error}"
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
    stages = watch.explanation.stages
    if watch.memory.holding_since is not None:
        sees += f", but not yet for {spell_duration(watch.explanation.stable_for)}"
    passed, wanted = watch.memory.lines_passed[0], definition.stages[watch.memory.stage].count
    tally = f"{passed} of {wanted} lines have passed" if passed < wanted > 1 else None
    notes = [stages and f'in stage "{stages[watch.memory.stage]}"', tally, sees, watch.progress]
    unread = watch.memory.unread_bytes
    outcome = f"{spell_size(unread)} of the log still unread" if unread else "not true"
    return reason, f"{outcome} after {bound}: " + "; ".join(note for note in notes if note)


def _was_last(poll: Poll, deadline: float, now: float) -> bool:
    """The poll made at the deadline is the last. So is one under way then, if it leaves no time for another."""
    return poll.started >= deadline or (not poll.interrupted and now >= deadline + GRACE / 2)
