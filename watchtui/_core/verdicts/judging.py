"""Trying a definition's conditions on one reading."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from watchtui._core.conditions import Condition, Evaluation, Scope, Seen, Trail
from watchtui._core.definitions.model import Definition, Stage
from watchtui._core.errors import Ambiguous
from watchtui._core.reading import Cause, Reading
from watchtui._core.text.patterns import search
from watchtui._core.watch import LinesPassed, Memory

# These say nothing of the target, so they must never pass for "it went down".
_INCONCLUSIVE = (Cause.THROTTLED, Cause.HELD_BACK, Cause.LOCAL, Cause.UNKNOWABLE, Cause.UNPREPARED)


class Outcome(Enum):
    """What the conditions have decided."""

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
    lines_passed: LinesPassed
    # Set if the watch has met only refusals so far: just a condition that names this HTTP status can be true.
    refused_with: object = None
    # The last log line that was judged, and the text of the last one that passed `until`.
    line: int | None = None
    passing_line: str | None = None
    captured: dict[str, str] = field(default_factory=dict)
    until: Evaluation | None = None
    fail_when: Evaluation | None = None
    outcome: Outcome | None = None
    ambiguity: str = ""
    # A search for non-ASCII text had no answer, because bytes had been replaced.
    doubted: bool = False
    warnings: list[str] = field(default_factory=list)


def judge(definition: Definition, memory: Memory, reading: Reading, now: float) -> Judgement:
    trail = {key: Seen(*seen) for key, seen in memory.trail.items()}
    passed = LinesPassed(*memory.lines_passed)
    found = Judgement(memory.stage, memory.holding_since, trail, Scope(None, reachable=None), passed)
    if not memory.ever_read:
        found.refused_with = refusing_status(reading)
    captures = found.captured
    try:
        _require_sure_decoding(definition, reading)
        for found.line, found.scope in _scopes(definition, memory, reading, captures):
            _try_conditions(definition, found, now)
            found.doubted |= found.scope.doubted
            if found.outcome:
                break
        if not found.outcome and _log_has_been_stable(definition, reading, found, now):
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


def _require_sure_decoding(definition: Definition, reading: Reading) -> None:
    if (guessed := reading.decoding.guessed) and reading.decoding.replaced and definition.decides_on_content:
        raise Ambiguous(f"the text looks like {guessed} but is not valid as that; name its character set with encoding")


def _scopes(
    definition: Definition, memory: Memory, reading: Reading, captures: dict[str, str]
) -> Iterator[tuple[int | None, Scope]]:
    """The reading, or each of its lines with its number. What they capture is added to `captures`."""
    reachable, gone = _reachable(reading, memory.ever_read), _gone(reading)
    args = definition.connector_defaults.args if definition.kind == "tool" else None
    for number, text, facts in _parts(reading):
        captured = _capture(definition.capture, text.strip()) if text is not None and definition.capture else {}
        captures |= captured
        replaced = reading.decoding.replaced if number is None else "\ufffd" in (text or "")
        scope = Scope(
            text,
            reachable=reachable,
            kind=definition.facts,
            facts=facts,
            captured=captured,
            args=args,
            gone=gone,
            lossy=replaced and not definition.encoding,
            rewriting=reading.rewriting,
            fingerprint=reading.fingerprint,
        )
        yield number, scope


def _reachable(reading: Reading, ever_read: bool) -> bool | None:
    if reading.failure is None:
        return True
    cause = reading.failure.cause
    return None if cause in _INCONCLUSIVE or (cause is Cause.UNRESOLVED and not ever_read) else False


def _gone(reading: Reading) -> bool | None:
    if reading.absent or (reading.failure and reading.failure.cause is Cause.MISSING):
        return True
    return None if reading.failure else False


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
    if _result(definition.fail_when, found, now):
        found.outcome = Outcome.FAILS
        return
    while _has_passed(definition, stage := definition.stages[found.stage], found, now):
        if found.holding_since is None:
            found.holding_since = now
        is_last, by_line = found.stage == len(definition.stages) - 1, _goes_by_line(definition, stage)
        # In a log, a line further on may yet fail the watch.
        if now - found.holding_since < stage.stable_for or (is_last and by_line and stage.stable_for):
            return
        if by_line:
            _use_line(found)
        if is_last:
            found.outcome = Outcome.HOLDS
            return
        found.stage, found.holding_since = found.stage + 1, None
        found.lines_passed = found.lines_passed._replace(total=0, latest=None)
    found.holding_since = None
    if _result(definition.preset_fail_when, found, now):
        found.outcome = Outcome.FAILS


def _goes_by_line(definition: Definition, stage: Stage) -> bool:
    """A line is an event: once it has passed, it stays passed. A fact such as `log.exists` is a state."""
    return definition.by_line and (stage.until.needs_content or stage.count > 1)


def _has_passed(definition: Definition, stage: Stage, found: Judgement, now: float) -> bool:
    result = _result(stage.until, found, now)
    if not _goes_by_line(definition, stage):
        return result is True
    passed = found.lines_passed
    if found.line is None and result:  # by a fact alone
        return passed.total + 1 >= stage.count
    if result and found.line != passed.latest and not _is_used_up(definition, stage, found):
        passed = passed._replace(total=passed.total + 1, latest=found.line)
        found.passing_line = found.scope.text
    elif result is False and passed.total >= stage.count and not stage.is_search:
        passed = passed._replace(total=stage.count - 1, latest=None)
    found.lines_passed = passed
    return passed.total >= stage.count and found.scope.reachable is True


def _is_used_up(definition: Definition, stage: Stage, found: Judgement) -> bool:
    """Whether this line has already completed a stage with the same condition."""
    passed = found.lines_passed
    earlier = definition.stages[passed.used_from : found.stage] if found.line == passed.used else ()
    return any(_same(other.until, stage.until) for other in earlier)


def _same(one: Condition, other: Condition) -> bool:
    """`contains: ready` and `match: ready` are the same, too."""
    if one.patterns and other.patterns and len(one.searches) == len(other.searches) == 1:
        return one.searches[0].sought == other.searches[0].sought
    return one.source.strip() == other.source.strip()


def _use_line(found: Judgement) -> None:
    passed = found.lines_passed
    if passed.latest is None:
        return
    if passed.used == passed.latest:
        problem = f"one line passed both stage {found.stage} and stage {found.stage + 1}"
        found.warnings.append(f"{problem}; if they are separate events, give each a text that only its own line has")
    else:
        found.lines_passed = passed._replace(used=passed.latest, used_from=found.stage)


def _log_has_been_stable(definition: Definition, reading: Reading, found: Judgement, now: float) -> bool:
    stage = definition.stages[-1]
    waiting = found.stage == len(definition.stages) - 1 and stage.stable_for and _goes_by_line(definition, stage)
    if not waiting or found.holding_since is None or reading.more:
        return False
    return now - found.holding_since >= stage.stable_for


def _result(condition: Condition | None, found: Judgement, now: float) -> bool | None:
    if condition is None or (found.refused_with and found.refused_with not in condition.statuses):
        return None
    return condition.holds(found.scope, found.trail, now)


def _failure_condition(definition: Definition, found: Judgement, now: float) -> Condition | None:
    """The one worth showing: the one that ended the watch, or else the watch's own."""
    if found.outcome is Outcome.FAILS and not _result(definition.fail_when, found, now):
        return definition.preset_fail_when
    return definition.fail_when or definition.preset_fail_when


def _explain(condition: Condition, found: Judgement, now: float) -> Evaluation | None:
    try:
        return condition.evaluate(found.scope, found.trail, now)
    except Ambiguous:  # in a condition that the decision didn't need
        return None
