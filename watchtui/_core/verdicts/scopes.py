"""From a reading to the scopes that conditions are evaluated in: one for the reading, or one for each log line."""

from collections.abc import Iterator, Mapping

from watchtui._core.conditions import Scope
from watchtui._core.definitions.model import Definition
from watchtui._core.poll_state import Memory
from watchtui._core.reading import Cause, Reading
from watchtui._core.text.pattern_syntax import search_lines
from watchtui._core.text.printable import without_colours
from watchtui._core.verdicts.settling import text_digest

# These errors don't say that the target is down, so they leave `reachable` unknown rather than false.
_INCONCLUSIVE = (Cause.DENIED, Cause.THROTTLED, Cause.HELD_BACK, Cause.LOCAL, Cause.UNKNOWABLE, Cause.UNPREPARED)


def scopes_of(
    definition: Definition, memory: Memory, reading: Reading, captures: dict[str, str]
) -> Iterator[tuple[int | None, Scope]]:
    """The reading, or each of its lines with its number. What they capture is added to `captures`."""
    reachable, gone = _reachable(reading, memory.ever_read), _gone(reading)
    args = definition.add_context.args if definition.kind == "tool" else None
    unsettled = text_digest(definition, reading) not in (None, memory.text_digest)
    searched = reading.searched and without_colours(reading.searched)
    for number, text, facts in _parts(reading):
        captured = {}
        if text is not None and definition.capture:
            captured = _capture(definition.capture, (text if searched is None else searched).strip())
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
            searched=searched,
            not_ready=reading.not_ready,
            quiet=reading.quiet,
            lossy=replaced and not definition.encoding,
            rewriting=reading.rewriting,
            fingerprint=reading.fingerprint,
            parse=definition.parse,
            unsettled=unsettled,
        )
        yield number, scope


def _reachable(reading: Reading, ever_read: bool) -> bool | None:
    if reading.failure is None:
        return True
    cause = reading.failure.cause
    if reading.failure.answered or cause in _INCONCLUSIVE or (cause is Cause.UNRESOLVED and not ever_read):
        return None
    return False


def _gone(reading: Reading) -> bool | None:
    if reading.absent or (reading.failure and reading.failure.cause is Cause.MISSING):
        return True
    return None if reading.failure else False


def _parts(reading: Reading) -> Iterator[tuple[int | None, str | None, Mapping[str, object]]]:
    if reading.failure or not reading.lines:
        facts = reading.facts
        if isinstance(stderr := facts.get("stderr"), str) and "\x1b" in stderr:
            facts = {**facts, "stderr": without_colours(stderr).strip()}
        yield None, None if reading.failure or reading.text is None else without_colours(reading.text), facts
    else:  # a reader of lines has dropped the colour codes, as its filter must not see them
        for number, line in reading.lines:
            yield number, line, {**reading.facts, "lines": number}


def _capture(patterns: Mapping[str, str], text: str) -> dict[str, str]:
    matches = ((name, search_lines(pattern, text)) for name, pattern in patterns.items())
    values = ((name, match[1 if match.re.groups else 0]) for name, match in matches if match)
    return {name: value for name, value in values if value is not None}
