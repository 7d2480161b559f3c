"""Trying a definition's conditions on one reading: `fail_when` first, then `until` stage by stage."""

from dataclasses import replace

from watchtui._core.conditions import Condition, Evaluation, Scope, TrackedValue
from watchtui._core.definitions.model import Definition, Stage
from watchtui._core.errors import Ambiguous
from watchtui._core.poll_state import LinesPassed, Memory
from watchtui._core.reading import Cause, Reading
from watchtui._core.verdicts import log_lines
from watchtui._core.verdicts.judgement import Judgement, Outcome
from watchtui._core.verdicts.long_lines import is_proved_by_piece
from watchtui._core.verdicts.scopes import scopes_of

__all__ = ["Judgement", "Outcome", "judge", "refusing_status"]


def judge(definition: Definition, memory: Memory, reading: Reading, now: float, last: str | None = None) -> Judgement:
    tracked = {key: TrackedValue(*seen) for key, seen in memory.trail.items()}
    passed = LinesPassed(*memory.lines_passed)
    found = Judgement(memory.stage, memory.holding_since, tracked, Scope(None, reachable=None), passed)
    if not memory.ever_read:
        found.refused_with = refusing_status(reading)
    try:
        _require_known_encoding(definition, reading)
        if reading.lines is None or reading.failure:
            scopes = scopes_of(definition, memory, reading, found.captured)
            for found.line, found.scope in scopes:
                _remember(definition, found, now)
                _try_conditions(definition, found, now)
                found.search_inconclusive |= found.scope.search_inconclusive
        else:
            _LineJudge(definition, memory, reading, found, now).run(last)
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


class _LineJudge:
    """Tries a reading's lines in order. After the line that decides for success, it only looks for a failure."""

    def __init__(self, definition: Definition, memory: Memory, reading: Reading, found: Judgement, now: float) -> None:
        self._definition, self._memory, self._reading, self._found, self._now = definition, memory, reading, found, now
        self._has_passed = log_lines.has_deciding_line(definition, found)
        # The line that passed, if it is in this reading.
        self._deciding: tuple[int | None, Scope] | None = None
        # The watch goes on after that line, until its job ends or its `stable_for` is over.
        self._goes_on = definition.kind == "exec" or bool(definition.stages[-1].stable_for)

    def run(self, last: str | None) -> None:
        """`last` is the line that the watch last recorded, which stays the deciding one from part to part."""
        definition, reading, found = self._definition, self._reading, self._found
        found.long_line, found.waiting = reading.long_line, log_lines.encoding_problem(definition, reading)
        self._try_lines()
        if found.outcome is Outcome.FAILS:
            return
        if self._has_passed:
            self._return_to_deciding_line(last)
        elif self._is_old(found.line):
            self._try_facts_alone()
        if not found.outcome and log_lines.has_been_stable(definition, reading, found, self._now):
            found.outcome = Outcome.HOLDS
        if found.outcome is Outcome.HOLDS and definition.fail_when:
            self._look_ahead()

    def _try_lines(self) -> None:
        definition, found = self._definition, self._found
        for found.line, found.scope in scopes_of(definition, self._memory, self._reading, {}):
            _remember(definition, found, self._now)
            if self._is_old(found.line):
                self._require_no_decision()
            elif self._has_passed:
                self._try_failure()
            else:
                found.captured |= found.scope.captured
                _try_conditions(definition, found, self._now)
                if found.outcome is Outcome.HOLDS or log_lines.has_deciding_line(definition, found):
                    self._has_passed, self._deciding = True, (found.line, found.scope)
            found.search_inconclusive |= found.scope.search_inconclusive
            if found.outcome is Outcome.FAILS or (self._has_passed and not (definition.fail_when or self._goes_on)):
                return

    def _try_failure(self) -> None:
        found = self._found
        if _result(self._definition.fail_when, found, self._now):
            found.outcome = Outcome.FAILS
            found.captured |= found.scope.captured
        elif self._goes_on:  # what has been captured stays, and the rest may still come
            known = {*self._memory.captured, *found.captured}
            found.captured |= {name: value for name, value in found.scope.captured.items() if name not in known}

    def _return_to_deciding_line(self, last: str | None) -> None:
        found = self._found
        line, found.scope = self._deciding or (None, self._scope_of((found.lines_passed.latest or 0, last or "")))
        found.line = found.line if self._goes_on else line
        found.holding_since = found.holding_since or self._now
        if not self._definition.stages[-1].stable_for:
            found.outcome = Outcome.HOLDS

    def _look_ahead(self) -> None:
        """A success waits until all that was already written has been read, and a failure in that wins."""
        reading, found = self._reading, self._found
        if reading.more and reading.unread_bytes:
            found.outcome = None
        elif reading.unfinished_line:
            deciding = found.line, found.scope
            found.line, found.scope = reading.unfinished_line[0], self._scope_of(reading.unfinished_line)
            self._try_failure()
            if found.outcome is Outcome.HOLDS:
                found.line, found.scope = deciding

    def _is_old(self, line: int | None) -> bool:
        return line is not None and line <= self._reading.old_lines

    def _require_no_decision(self) -> None:
        """An old line must not be what makes a condition true. A fact such as `quiet()` may."""
        definition, found = self._definition, self._found
        for condition in (definition.fail_when, None if self._has_passed else definition.stages[found.stage].until):
            is_true = condition and _result(condition, found, self._now)
            if condition and is_true and not condition.holds(self._scope_of(None), found.tracked, self._now):
                raise Ambiguous(log_lines.old_line_problem(definition))

    def _try_facts_alone(self) -> None:
        found = self._found
        shown, (found.line, found.scope) = (found.line, found.scope), (None, self._scope_of(None))
        _try_conditions(self._definition, found, self._now)
        if not found.outcome:
            found.line, found.scope = shown

    def _scope_of(self, line: tuple[int, str] | None) -> Scope:
        """The reading with only this line, or with none."""
        facts = {name: value for name, value in self._reading.facts.items() if name != "lines"}
        alone = replace(self._reading, lines=[line] if line else [], facts=facts)
        return next(scopes_of(self._definition, self._memory, alone, {}))[1]


def _remember(definition: Definition, found: Judgement, now: float) -> None:
    for condition in definition.conditions:
        if condition.remembers:
            found.tracked = condition.remember(found.scope, found.tracked, now)


def _try_conditions(definition: Definition, found: Judgement, now: float) -> None:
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
    return log_lines.count_line(stage, found, result)


def _result(condition: Condition | None, found: Judgement, now: float) -> bool | None:
    if condition is None or (found.refused_with and found.refused_with not in condition.statuses):
        return None
    if found.line is not None and found.line == found.long_line and not is_proved_by_piece(condition):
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
