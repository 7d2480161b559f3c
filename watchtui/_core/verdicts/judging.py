"""Trying a definition's conditions on one reading: `fail_when` first, then `until` stage by stage."""

from watchtui._core.conditions import Condition, Evaluation, Scope, TrackedValue
from watchtui._core.definitions.model import Definition, Stage
from watchtui._core.errors import Ambiguous
from watchtui._core.poll_state import LinesPassed, Memory
from watchtui._core.reading import Cause, Reading
from watchtui._core.verdicts import log_lines
from watchtui._core.verdicts.judgement import Judgement, Outcome
from watchtui._core.verdicts.scopes import scopes_of

__all__ = ["Judgement", "Outcome", "judge", "refusing_status"]


def judge(definition: Definition, memory: Memory, reading: Reading, now: float, last: str | None = None) -> Judgement:
    tracked = {key: TrackedValue(*seen) for key, seen in memory.trail.items()}
    passed = LinesPassed(*memory.lines_passed)
    found = Judgement(memory.stage, memory.holding_since, tracked, Scope(None, reachable=None), passed)
    if not memory.ever_read:
        found.refused_with = refusing_status(reading)
    captures = found.captured
    try:
        _require_known_encoding(definition, reading)
        for found.line, found.scope in scopes_of(definition, memory, reading, captures):
            _try_conditions(definition, found, now)
            found.search_inconclusive |= found.scope.search_inconclusive
            if found.outcome:
                break
        if not found.outcome and log_lines.has_been_stable(definition, reading, found, now):
            found.outcome = Outcome.HOLDS
        # Explaining costs more than deciding, so it is done once however many lines there were.
        failure = _failure_condition(definition, found, now)
        found.fail_when = _explain(failure, found, now) if failure else None
        found.until = _explain(definition.stages[found.stage].until, found, now)
    except Ambiguous as ambiguity:
        found.outcome, found.ambiguity = Outcome.AMBIGUOUS, str(ambiguity)
    return found


def refusing_status(reading: Reading) -> object:
    """401 or 403, if the server refused the request with one."""
    status = reading.facts.get("status") if reading.failure and reading.failure.cause is Cause.DENIED else None
    return status if status in (401, 403) else None


def _require_known_encoding(definition: Definition, reading: Reading) -> None:
    if (guessed := reading.decoding.guessed) and reading.decoding.replaced and definition.decides_on_content:
        raise Ambiguous(f"the text looks like {guessed} but is not valid as that; name its character set with encoding")


def _try_conditions(definition: Definition, found: Judgement, now: float) -> None:
    for condition in definition.conditions:
        if condition.remembers:
            found.tracked = condition.remember(found.scope, found.tracked, now)
    if _result(definition.fail_when, found, now):
        found.outcome = Outcome.FAILS
        return
    while _has_passed(definition, stage := definition.stages[found.stage], found, now):
        if found.holding_since is None:
            found.holding_since = now
        is_last, by_line = found.stage == len(definition.stages) - 1, log_lines.counts_lines(definition, stage)
        # In a log, a line further on may yet fail the watch.
        if now - found.holding_since < stage.stable_for or (is_last and by_line and stage.stable_for):
            return
        if by_line:
            log_lines.mark_line_used(found)
        if is_last:
            found.outcome = Outcome.HOLDS
            return
        found.stage, found.holding_since = found.stage + 1, None
        found.lines_passed = found.lines_passed._replace(total=0, latest=None)
    found.holding_since = None
    if _result(definition.preset_fail_when, found, now):
        found.outcome = Outcome.FAILS


def _has_passed(definition: Definition, stage: Stage, found: Judgement, now: float) -> bool:
    result = _result(stage.until, found, now)
    if not log_lines.counts_lines(definition, stage):
        return result is True
    return log_lines.count_line(definition, stage, found, result)


def _result(condition: Condition | None, found: Judgement, now: float) -> bool | None:
    if condition is None or (found.refused_with and found.refused_with not in condition.statuses):
        return None
    return condition.holds(found.scope, found.tracked, now)


def _failure_condition(definition: Definition, found: Judgement, now: float) -> Condition | None:
    """The failure condition to explain: the one that ended the watch, or else the watch's own before its preset's."""
    if found.outcome is Outcome.FAILS and not _result(definition.fail_when, found, now):
        return definition.preset_fail_when
    return definition.fail_when or definition.preset_fail_when


def _explain(condition: Condition, found: Judgement, now: float) -> Evaluation | None:
    try:
        return condition.evaluate(found.scope, found.tracked, now)
    except Ambiguous:  # in a condition that the decision didn't need
        return None
