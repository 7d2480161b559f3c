"""The rules for a log's lines: each counts once and passes one stage, and a stage that is passed stays passed."""

import zlib

from watchtui._core.conditions import Condition
from watchtui._core.definitions.model import Definition, Stage
from watchtui._core.kinds.log import LogSpec
from watchtui._core.reading import Reading
from watchtui._core.verdicts.judgement import Judgement
from watchtui._core.verdicts.long_lines import is_exact_on_pieces

_UNMARKED = "some lines have zero bytes, as UTF-16 has, and were read as UTF-8; give encoding: utf-16-le, or utf-8"
_USED_UP = "a line passes one stage, so this one needs another line; to ask both of one line, join them with and"


def counts_lines(definition: Definition, stage: Stage) -> bool:
    """Whether the stage waits for lines, which stay passed, rather than for a fact such as `log.exists`."""
    return definition.by_line and (stage.until.needs_content or stage.count > 1 or "log.lines" in stage.until.names)


def count_line(stage: Stage, found: Judgement, result: bool | None) -> bool:
    """Count the current line, for which `until` gave `result`. Returns whether enough lines have passed the stage."""
    passed = found.lines_passed
    if found.line is None and result:  # there is no line, so a fact made it true
        return passed.total + 1 >= stage.count
    if result and _is_used_up(found):
        found.waiting = _USED_UP
    elif result and found.line != passed.latest:
        passed = passed._replace(total=passed.total + 1, latest=found.line)
        found.passing_line = found.scope.text
    elif result is False and passed.total >= stage.count and not stage.is_search:
        passed = passed._replace(total=stage.count - 1, latest=None)
    found.lines_passed = passed
    return passed.total >= stage.count and found.scope.reachable is True


def _is_used_up(found: Judgement) -> bool:
    """Whether this line has completed a stage, though it may have grown since. Another redraw of it has not."""
    passed = found.lines_passed
    return found.line == passed.used and _digest((found.scope.text or "")[: passed.used_length]) == passed.used_digest


def mark_line_used(found: Judgement) -> None:
    """Record that the latest line to pass has completed a stage."""
    passed = found.lines_passed
    if passed.latest is not None:
        text = (found.scope.text or "") if found.line == passed.latest else ""
        found.lines_passed = passed._replace(used=passed.latest, used_length=len(text), used_digest=_digest(text))


def _digest(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def has_deciding_line(definition: Definition, found: Judgement) -> bool:
    """Whether a line has passed the last stage for good, so that only a failure can change the outcome."""
    stage = definition.stages[-1]
    if found.stage < len(definition.stages) - 1 or found.lines_passed.total < stage.count:
        return False
    return stage.is_search or not stage.stable_for


def has_been_stable(definition: Definition, reading: Reading, found: Judgement, now: float) -> bool:
    """Whether the last stage has passed, and the log has been read to its end with no failure for `stable_for`."""
    stage = definition.stages[-1]
    waiting = found.stage == len(definition.stages) - 1 and stage.stable_for and counts_lines(definition, stage)
    if not waiting or found.holding_since is None or reading.more:
        return False
    return now - found.holding_since >= stage.stable_for


def old_line_problem(definition: Definition) -> str:
    """Why a line that is left from before the watch can't be allowed to decide it."""
    if definition.add_context.after_job or (isinstance(definition.target, LogSpec) and definition.target.begin):
        return "the log could not be read when the watch began, so this line may be older; from: start accepts any line"
    return "a line from before the watch would decide it; give from: start to accept it, or from: end to skip old lines"


def encoding_problem(definition: Definition, reading: Reading) -> str | None:
    return _UNMARKED if reading.decoding.unmarked and definition.decides_on_content else None


def doubt(definition: Definition, reading: Reading) -> str | None:
    """Why a success can't be trusted: some line could not be judged."""
    if definition.fail_when and definition.fail_when.needs_content and reading.decoding.unmarked:
        return _UNMARKED
    conditions: list[Condition | None] = [definition.fail_when, *(stage.until for stage in definition.stages)]
    if reading.long_line is None or all(is_exact_on_pieces(each) for each in conditions if each):
        return None
    problem = f"line {reading.long_line} is so long that it could only be searched in pieces"
    return f"{problem}; use contains and fail_contains, or regexes without * and +"
