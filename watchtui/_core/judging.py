"""Trying a definition's conditions on one reading."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from watchtui._core.conditions import Condition, Evaluation, Scope, Seen, Trail
from watchtui._core.definition import Definition
from watchtui._core.errors import Ambiguous
from watchtui._core.patterns import search
from watchtui._core.reading import Cause, Reading
from watchtui._core.watch import Memory

# These say nothing of the target, so they must never pass for "it went down".
_INCONCLUSIVE = (Cause.THROTTLED, Cause.HELD_BACK, Cause.LOCAL, Cause.UNPREPARED)


class Outcome(Enum):
    HOLDS = auto()
    FAILS = auto()
    AMBIGUOUS = auto()


@dataclass(slots=True)
class Judgement:
    """Where the conditions stand after a reading or, in a log, after the line that decided or else the last one."""

    stage: int
    holding_since: float | None
    trail: Trail
    scope: Scope
    # The last log line that was judged.
    line: int | None = None
    captured: dict[str, str] = field(default_factory=dict)
    until: Evaluation | None = None
    fail_when: Evaluation | None = None
    outcome: Outcome | None = None
    ambiguity: str = ""


def judge(definition: Definition, memory: Memory, reading: Reading, now: float) -> Judgement:
    trail = {key: Seen(*seen) for key, seen in memory.trail.items()}
    found = Judgement(memory.stage, memory.holding_since, trail, Scope(None, reachable=None))
    reachable = _reachable(reading, memory.ever_read)
    args = definition.supplement.args if definition.kind == "tool" else None
    try:
        for found.line, text, facts in _parts(reading):
            captured: dict[str, str] = {}
            found.scope = Scope(
                text, reachable=reachable, kind=definition.facts, facts=facts, captured=captured, args=args
            )
            if text is not None and definition.capture:
                captured |= _capture(definition.capture, text.strip())
                found.captured |= captured
            _try_conditions(definition, found, now)
            if found.outcome:
                break
        # Explaining costs more than deciding, so it is done once however many lines there were.
        failure = _failure_condition(definition, found, now)
        found.fail_when = _explain(failure, found, now) if failure else None
        found.until = _explain(definition.stages[found.stage].until, found, now)
    except Ambiguous as ambiguity:
        found.outcome, found.ambiguity = Outcome.AMBIGUOUS, str(ambiguity)
    return found


def _reachable(reading: Reading, ever_read: bool) -> bool | None:
    if reading.failure is None:
        return True
    cause = reading.failure.cause
    return None if cause in _INCONCLUSIVE or (cause is Cause.UNRESOLVED and not ever_read) else False


def _parts(reading: Reading) -> Iterator[tuple[int | None, str | None, Mapping[str, object]]]:
    if reading.failure or not reading.lines:
        yield None, None if reading.failure else reading.text, reading.facts
    else:
        for number, line in reading.lines:
            yield number, line, {**reading.facts, "lines": number}


def _capture(patterns: Mapping[str, str], text: str) -> dict[str, str]:
    matches = ((name, search(pattern, text)) for name, pattern in patterns.items())
    values = ((name, match[1 if match.re.groups else 0]) for name, match in matches if match)
    return {name: value for name, value in values if value is not None}


def _try_conditions(definition: Definition, found: Judgement, now: float) -> None:
    for condition in definition.conditions:
        if condition.remembers:
            found.trail = condition.remember(found.scope, found.trail, now)
    if _is_true(definition.fail_when, found, now):
        found.outcome = Outcome.FAILS
        return
    while _is_true((stage := definition.stages[found.stage]).until, found, now):
        if found.holding_since is None:
            found.holding_since = now
        if now - found.holding_since < stage.stable_for:
            return
        if found.stage == len(definition.stages) - 1:
            found.outcome = Outcome.HOLDS
            return
        found.stage, found.holding_since = found.stage + 1, None
    found.holding_since = None
    if _is_true(definition.preset_fail_when, found, now):
        found.outcome = Outcome.FAILS


def _is_true(condition: Condition | None, found: Judgement, now: float) -> bool:
    return condition is not None and condition.holds(found.scope, found.trail, now) is True


def _failure_condition(definition: Definition, found: Judgement, now: float) -> Condition | None:
    """The one worth showing: the one that ended the watch, or else the watch's own."""
    if found.outcome is Outcome.FAILS and not _is_true(definition.fail_when, found, now):
        return definition.preset_fail_when
    return definition.fail_when or definition.preset_fail_when


def _explain(condition: Condition, found: Judgement, now: float) -> Evaluation | None:
    try:
        return condition.evaluate(found.scope, found.trail, now)
    except Ambiguous:  # in a condition that the decision didn't need
        return None
