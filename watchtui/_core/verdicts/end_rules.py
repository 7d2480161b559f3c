"""The rules that end a watch, in the order of the table in docs/verdicts.md.

Each returns the end that it finds, or None if the watch goes on.
"""

from watchtui._core.definitions.model import Definition
from watchtui._core.kinds import KINDS
from watchtui._core.poll_state import Memory
from watchtui._core.reading import Cause, Reading
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.plurals import counted, spell_size
from watchtui._core.verdicts import doubts, job_rules, oscillation, process_rules
from watchtui._core.verdicts.explanation import reading_in_words, summary
from watchtui._core.verdicts.job_rules import End
from watchtui._core.verdicts.judgement import Judgement, Outcome
from watchtui._core.verdicts.memory import counts_as_error
from watchtui._core.verdicts.poll import GRACE, Poll
from watchtui._core.watch import Reason, Watch

# Without `max_errors`, a target that was read before may be unreadable for about as long as a reboot takes.
_REBOOT_ERRORS, _REBOOT_SECONDS = 10, 300


def end_after_reading(
    definition: Definition, watch: Watch, before: Memory, reading: Reading, found: Judgement, now: float, mask: Mask
) -> End | None:
    """The rules that one poll can meet. `watch` already holds this reading, and `before` is its memory without it."""
    decided = _decided_by_condition(definition, watch, reading, found, mask)
    end = (
        _permanent_error(definition, watch, reading, found, before)
        or job_rules.no_exit_status(reading)
        or job_rules.command_end(definition, watch, reading, found, decided)
        or process_rules.ended_badly(definition, reading, found)
        or _gone_for_good(watch, reading)
    )
    if (end is None or end[0] is None) and (doubt := doubts.never_seen(definition, watch.memory, found)):
        return Reason.AMBIGUOUS, f"{reading_in_words(reading, watch, mask) or 'absent'}, but {doubt}"
    if end and end[0] is None and found.scope.unsettled and definition.fail_when and definition.fail_when.fields:
        return None  # the failure test has no fields to read before the next poll
    # This is the only way to a success, so none can have a doubt.
    if end and end[0] is None and (doubt := doubts.doubt_of_success(definition, watch.memory, reading, found)):
        return Reason.AMBIGUOUS, f"{end[1]}, but {doubt}"
    return end


def end_by_repetition(definition: Definition, watch: Watch, reading: Reading, now: float) -> End | None:
    """The rules that count polls in a row."""
    return _too_many_errors(definition, watch, reading, watch.memory, now) or _oscillating(definition, watch.memory)


def is_left_to_regular_poll(end: End | None, reading: Reading) -> bool:
    """Whether an extra poll that came to this end is to be ignored.

    It may have caught a passing state, such as a server that answers 403 while it starts, or a file just before its
    `chmod`. A line stays as it is, and so does a job that could not be started.
    """
    if end is None or reading.lines is not None or (reading.failure and reading.failure.cause is Cause.UNKNOWABLE):
        return False
    return end[0] in (Reason.UNREADABLE, Reason.AMBIGUOUS)


def _permanent_error(
    definition: Definition, watch: Watch, reading: Reading, found: Judgement, before: Memory
) -> End | None:
    """An error that waiting won't fix, such as a 401 before any good read, unless the definition expects it."""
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


def _decided_by_condition(
    definition: Definition, watch: Watch, reading: Reading, found: Judgement, mask: Mask
) -> End | None:
    """`until` or `fail_when` is true, or one of them is ambiguous."""
    source = "output" if reading.command else "log"
    if found.outcome is Outcome.AMBIGUOUS:
        quoted = "" if found.line is None else f"; the {source} says: {mask.start(found.scope.text or '', 300)}"
        return Reason.AMBIGUOUS, found.ambiguity + quoted
    if found.outcome is None:
        return None
    role, reason = ("until", None) if found.outcome is Outcome.HOLDS else ("fail_when", Reason.FAIL_CONDITION)
    cause = (
        summary(watch.explanation.clauses, role, reading_in_words(reading, watch, mask), true=True) or f"{role} is true"
    )
    stage, line = definition.stages[-1], watch.explanation.passing_line
    true_clauses = (clause for clause in watch.explanation.clauses if clause.role == role and clause.result)
    by_quiet = any(name == "quiet()" for clause in true_clauses for name, _ in clause.values)
    if by_quiet and definition.by_line and found.scope.text is not None:
        cause += f"; the {source} last said: {mask.start(found.scope.text, 300)}"
    elif reason is None and line is not None and found.lines_passed.total:
        cause = f"the {source} says: {line}" + (f" ({counted(stage.count, 'time')})" if stage.count > 1 else "")
        cause += f", and nothing failed for {spell_duration(stage.stable_for)}" if stage.stable_for else ""
    elif found.line is not None:
        cause = f"the {source} says: {mask.start(found.scope.text or '', 300)}"
    elif reason is None and stage.stable_for:
        cause += f" for {spell_duration(stage.stable_for)}"
    return reason, f"{cause} ({watch.error})" if watch.error and watch.error not in cause else cause


def _gone_for_good(watch: Watch, reading: Reading) -> End | None:
    ended = reading.failure and reading.failure.cause is Cause.ENDED
    return (Reason.DISAPPEARED, watch.error or "") if ended else None


def _too_many_errors(definition: Definition, watch: Watch, reading: Reading, memory: Memory, now: float) -> End | None:
    if not reading.failure or not counts_as_error(definition, reading, memory):
        return None
    gone = memory.ever_read and reading.failure.cause is Cause.MISSING
    missing_for = KINDS[definition.kind].missing_for
    if gone and missing_for and now - (memory.missing_since or now) >= missing_for:
        return Reason.DISAPPEARED, f"was there, and has been missing for {spell_duration(missing_for)}: {watch.error}"
    if definition.max_errors is None:
        lasted = now - (memory.errors_since or now)
        has_begun = memory.ever_read or reading.command is not None  # a stream may die without a word
        given_up = has_begun and memory.errors >= _REBOOT_ERRORS and lasted >= _REBOOT_SECONDS
    else:
        given_up = memory.errors >= definition.max_errors
    if not given_up:
        return None
    streak = f", on {memory.errors} polls in a row" if memory.errors > 1 else ""
    return Reason.DISAPPEARED if gone else Reason.UNREADABLE, f"{watch.error}{streak}"


def _oscillating(definition: Definition, memory: Memory) -> End | None:
    pattern = definition.max_cycles and oscillation.pattern(memory, definition.max_cycles)
    return (Reason.OSCILLATION, pattern) if pattern else None


def bound_reached(definition: Definition, watch: Watch, poll: Poll, now: float) -> End | None:
    """The deadline or `max_polls` is reached. It is tried last, also when the poll gave no reading."""
    if watch.deadline is not None and _was_last_poll(poll, watch.deadline, now):
        reason, bound = Reason.DEADLINE, spell_duration(watch.deadline - watch.started_at)
    elif watch.max_polls is not None and watch.polls >= watch.max_polls:
        reason, bound = Reason.MAX_POLLS, counted(watch.polls, "poll")
    else:
        return None
    sees = watch.sees or "no answer in time"
    if not watch.memory.ever_read and not definition.waits_out_errors:
        return Reason.UNREADABLE, f"never read in {bound}: {sees}"
    stages = watch.explanation.stages
    if watch.memory.holding_since is not None and watch.explanation.stable_for:
        sees += f", but not yet for {spell_duration(watch.explanation.stable_for)}"
    passed, wanted = watch.memory.lines_passed[0], definition.stages[watch.memory.stage].count
    tally = f"{passed} of {wanted} lines have passed" if passed < wanted > 1 else None
    notes = [stages and f'in stage "{stages[watch.memory.stage]}"', tally, sees, watch.progress]
    unread = watch.memory.unread_bytes
    lacks_only_end = not definition.decides_on_content or (
        watch.memory.holding_since and not watch.explanation.stable_for
    )
    outcome = "not finished" if definition.kind == "exec" and lacks_only_end else "not true"
    if unread:
        outcome = f"{spell_size(unread)} of the {'log' if definition.kind == 'log' else 'output'} still unread"
    return reason, f"{outcome} after {bound}: " + "; ".join(note for note in notes if note)


def _was_last_poll(poll: Poll, deadline: float, now: float) -> bool:
    """A poll that starts at the deadline is the last. So is one that ends too far past it to allow another."""
    return poll.started >= deadline or (not poll.interrupted and now >= deadline + GRACE / 2)
