"""The rules for a log's lines: each counts once, and a stage that a line has passed stays passed."""

from watchtui._core.conditions import Condition
from watchtui._core.definitions.model import Definition, Stage
from watchtui._core.reading import Reading
from watchtui._core.verdicts.judgement import Judgement


def counts_lines(definition: Definition, stage: Stage) -> bool:
    """Whether the stage waits for lines, which stay passed, rather than for a fact such as `log.exists`."""
    return definition.by_line and (stage.until.needs_content or stage.count > 1)


def count_line(definition: Definition, stage: Stage, found: Judgement, result: bool | None) -> bool:
    """Count the current line, for which `until` gave `result`. Returns whether enough lines have passed the stage."""
    passed = found.lines_passed
    if found.line is None and result:  # there is no line, so a fact made it true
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
    return any(_same_condition(other.until, stage.until) for other in earlier)


def _same_condition(one: Condition, other: Condition) -> bool:
    """Whether they have the same source or search for the same text, as `contains: ready` and `match: ready` do."""
    if one.patterns and other.patterns and len(one.searches) == len(other.searches) == 1:
        return one.searches[0].sought == other.searches[0].sought
    return one.source.strip() == other.source.strip()


def mark_line_used(found: Judgement) -> None:
    """Record that the latest line completed a stage, and warn if it completed the previous one too."""
    passed = found.lines_passed
    if passed.latest is None:
        return
    if passed.used == passed.latest:
        problem = f"one line passed both stage {found.stage} and stage {found.stage + 1}"
        found.warnings.append(f"{problem}; if they are separate events, give each a text that only its own line has")
    else:
        found.lines_passed = passed._replace(used=passed.latest, used_from=found.stage)


def has_been_stable(definition: Definition, reading: Reading, found: Judgement, now: float) -> bool:
    """Whether the last stage has passed, and the log has been read to its end with no failure for `stable_for`."""
    stage = definition.stages[-1]
    waiting = found.stage == len(definition.stages) - 1 and stage.stable_for and counts_lines(definition, stage)
    if not waiting or found.holding_since is None or reading.more:
        return False
    return now - found.holding_since >= stage.stable_for
