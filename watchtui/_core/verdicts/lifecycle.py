"""A watch's life: `begin` makes it, and `step` takes it from poll to poll and to its verdict."""

from dataclasses import replace

from watchtui._core.definitions.model import Definition
from watchtui._core.kinds import describe
from watchtui._core.poll_state import Explanation, Memory
from watchtui._core.reading import Cursor, Reading
from watchtui._core.secrets.masking import Mask
from watchtui._core.verdicts import job_rules
from watchtui._core.verdicts.doubts import with_doubts
from watchtui._core.verdicts.end_rules import (
    bound_reached,
    end_after_reading,
    end_by_repetition,
    is_left_to_regular_poll,
)
from watchtui._core.verdicts.explanation import spell_warnings, with_reading
from watchtui._core.verdicts.hints import definition_hints
from watchtui._core.verdicts.job_rules import End
from watchtui._core.verdicts.judgement import Judgement, Outcome
from watchtui._core.verdicts.judging import judge
from watchtui._core.verdicts.memory import (
    next_memory,
    restart_clocks,
    restart_clocks_after_gap,
    shows_presence,
    with_quiet_time,
)
from watchtui._core.verdicts.messages import progress_line, with_final_message
from watchtui._core.verdicts.poll import GRACE, Poll
from watchtui._core.verdicts.quiet import with_quiet
from watchtui._core.verdicts.repeats import memory_after_repeat, reads_clock, reply_digest
from watchtui._core.verdicts.settling import text_digest
from watchtui._core.watch import STATE_FOR, Reason, State, Watch, copy_with

__all__ = ["GRACE", "Poll", "abandon", "begin", "step", "with_baseline"]

# The facts of these have an `exit_code` that is the watch's own. A polled command's is only that of one poll.
_EXITING = ("exec", "process")


def begin(definition: Definition, now: float, mask: Mask, cursor: Cursor | None = None) -> Watch:
    """A new watch that has not been polled."""
    return Watch(
        kind=definition.kind,
        timeout=definition.timeout,
        name=mask.start(definition.name, 200),
        target=mask.start(describe(definition.target), 200),
        created_at=now,
        deadline=None if definition.timeout is None else now + definition.timeout,
        max_polls=definition.max_polls,
        every=definition.every,
        origin=definition.origin and mask.text(definition.origin),
        chip=definition.progress is not None,
        memory=Memory(cursor=cursor, first_cursor=cursor),
        explanation=Explanation(warnings=spell_warnings(definition_hints(definition), mask)),
    )


def step(definition: Definition, watch: Watch, poll: Poll, now: float, mask: Mask) -> Watch:
    """The watch after a poll that finished at `now`."""
    if not watch.active:
        return watch
    reading, found, end = poll.reading, None, None
    if reading is not None:
        if same := _repeated(definition, watch, poll, reading, now):
            return same
        judged, found, end = _apply_reading(definition, watch, poll, reading, now, mask)
        # A condition that holds is counting `stable_for`, and an extra poll leaves no state for oscillation to repeat.
        may_repeat = found.holding_since is None and poll.counts_in_a_row and not end
        digest = reply_digest(definition, watch.memory, poll, reading) if may_repeat else None
        digest = None if digest and reads_clock(definition, found, now) else digest
        if digest != judged.memory.reply_digest:
            judged = copy_with(judged, memory=copy_with(judged.memory, reply_digest=digest))
        if poll.extra and is_left_to_regular_poll(end, reading):
            return copy_with(watch, memory=copy_with(watch.memory, cursor=judged.memory.cursor))
        watch = judged
        if not end and poll.counts_in_a_row:
            end = end_by_repetition(definition, watch, reading, now)
    unfinished = reading is not None and reading.more and end is None
    if not unfinished:
        watch = _with_poll_counted(watch, poll, decides=end is not None)
    if found and (progress := progress_line(definition, watch, found, now, mask)) != watch.progress:
        watch = copy_with(watch, progress=progress)
    if end is None and not unfinished:
        end = bound_reached(definition, watch, poll, now)
    if end is None:
        return watch
    reason, detail = end
    already = reason is None and watch.polls == 1
    if reading and reading.command:  # a job is started by its watch, so it is never found done
        already = reason is None and reading.command.first_batch
    hints = _hints_for_verdict(watch.explanation, reason, found)
    from_readings = tuple(hint for hint in watch.explanation.from_readings if hint in hints)
    watch = copy_with(
        watch,
        state=STATE_FOR[reason],
        reason=reason,
        detail=mask.text("; warning: ".join([detail, *(hint for hint in hints if hint not in detail)])),
        explanation=replace(
            watch.explanation, cause=mask.text(detail), warnings=hints, from_readings=from_readings, not_ready=None
        ),
        memory=copy_with(watch.memory, stalled_at=None),
        cycles=definition.max_cycles if reason is Reason.OSCILLATION else None,
        late=poll.late,
        already=already,
        progress=None,
        ended_at=now,
    )
    return with_final_message(definition, watch, found, now, mask)


def _repeated(definition: Definition, watch: Watch, poll: Poll, reading: Reading, now: float) -> Watch | None:
    """The watch after the same reading as its last. None if it is another, or if a verdict needs it to be judged."""
    if not watch.memory.reply_digest or watch.memory.reply_digest != reply_digest(
        definition, watch.memory, poll, reading
    ):
        return None
    watch = copy_with(watch, memory=memory_after_repeat(definition, watch.memory, poll, reading, now))
    watch = _with_poll_counted(watch, poll, decides=False)
    ends = end_by_repetition(definition, watch, reading, now) or bound_reached(definition, watch, poll, now)
    return None if ends else watch


def _with_poll_counted(watch: Watch, poll: Poll, *, decides: bool) -> Watch:
    if not poll.extra:
        return copy_with(watch, polls=watch.polls + 1)
    if watch.max_polls is not None and not decides:  # a job's or a stream's, whose output must not use up its bound
        return watch
    memory = copy_with(watch.memory, extra_polls=watch.memory.extra_polls + 1)
    return copy_with(watch, polls=watch.polls + 1, memory=memory)


def with_baseline(definition: Definition, watch: Watch, reading: Reading, now: float) -> Watch:
    """A watch that has not begun, with what changed() and gone() will compare with. The reading decides nothing."""
    tracked = judge(definition, watch.memory, reading, now).tracked
    present = watch.memory.ever_present or shows_presence(reading)
    return copy_with(watch, memory=restart_clocks(replace(watch.memory, trail=tracked, ever_present=present)))


def abandon(watch: Watch, detail: str, now: float) -> Watch:
    """End a watch that can't be polled at all as blocked, so that it doesn't stay active for ever."""
    message = f"{watch.name}: can't be watched: {detail}"
    blocked = copy_with(watch, state=State.ERRORED, reason=Reason.UNREADABLE, progress=None, ended_at=now)
    return replace(blocked, detail=detail, message=message)


def _hints_for_verdict(explanation: Explanation, reason: Reason | None, found: Judgement | None) -> tuple[str, ...]:
    """A hint says why a condition is not true, so a success has none, and a missing name explains no failure."""
    if reason is None or (reason is Reason.AMBIGUOUS and found and found.outcome is Outcome.HOLDS):
        return ()
    return explanation.from_readings if reason is Reason.FAIL_CONDITION else explanation.warnings


def _apply_reading(
    definition: Definition, watch: Watch, poll: Poll, reading: Reading, now: float, mask: Mask
) -> tuple[Watch, Judgement, End | None]:
    """Judge the reading, record it in the watch, and try the end rules."""
    before = job_rules.restarted(restart_clocks_after_gap(watch.memory, poll), reading)
    if definition.tracks_quiet:
        before, reading = with_quiet(definition, before, poll, reading, now)
    if before.skip_lines and reading.lines:
        reading = replace(reading, lines=[line for line in reading.lines if line[0] > before.skip_lines])
    if reading.fingerprint or before.fingerprint:
        before, reading = with_quiet_time(before, reading, poll, now)
    if watch.deadline is None and watch.max_polls is None:  # only `check` has no bound, and it has no second poll
        before = copy_with(before, text_digest=text_digest(definition, reading))
    found = judge(definition, before, reading, now, watch.last)
    watch = with_reading(definition, watch, reading, found, now, mask)
    if definition.facts in _EXITING and isinstance(code := reading.facts.get("exit_code"), int):
        watch = copy_with(watch, exit_code=code)
    memory = next_memory(definition, before, poll, reading, found, now, mask)
    memory = with_doubts(definition, before, memory, reading, found, mask)
    watch = copy_with(watch, memory=job_rules.with_errors_kept(before, memory, reading))
    return watch, found, end_after_reading(definition, watch, before, reading, found, now, mask)
