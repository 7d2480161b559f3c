"""Warnings from a reading: the user's search nearly found something, or the verdict may not be the one meant."""

from collections.abc import Iterator

from watchtui._core.conditions import Search
from watchtui._core.definitions.model import Definition
from watchtui._core.definitions.warnings import plain_text_key
from watchtui._core.errors import Ambiguous
from watchtui._core.reading import Cause, Reading
from watchtui._core.text.formats import FORMATS, JSON
from watchtui._core.text.pattern_syntax import may_be_regex, with_line_anchors
from watchtui._core.text.patterns import is_valid, search
from watchtui._core.verdicts.judgement import Judgement, Outcome

# No verdict rests on these searches, so they get little time.
_SEARCH_SECONDS = 0.2
NEVER_PRESENT = (
    "the target was never seen, so its name may be misspelt; to be sure, give stages: not gone(), then gone()"
)


def reading_warnings(definition: Definition, reading: Reading, found: Judgement, *, ever_read: bool) -> list[str]:
    warnings = [*reading.warnings, *found.warnings, *_decoding_warnings(definition, reading, found)]
    if definition.parse != JSON and reading.lines is None and (problem := found.scope.parse_error):
        warnings.append(f"the reading has no fields, because it is not {FORMATS[definition.parse].title}: {problem}")
    if definition.parse == "jsonl" and reading.lines and found.outcome is Outcome.AMBIGUOUS:
        warnings.append("each line is judged by itself, so to name a line's fields, leave out parse: jsonl")
    if found.outcome in (Outcome.HOLDS, Outcome.FAILS) and reading.failure:
        warnings += _absence_warnings(definition, reading, found, ever_read)
    if not ever_read and _is_decided_by_readable_absence(definition, reading, found):
        warnings.append(NEVER_PRESENT)
    for key, each in definition.typed_searches:
        try:
            warnings += _search_warnings(key, each, reading, found) if each.in_text else ()
        except Ambiguous:  # a search ran out of time
            continue
    return warnings


def _decoding_warnings(definition: Definition, reading: Reading, found: Judgement) -> Iterator[str]:
    if definition.encoding or not definition.decides_on_content:
        return
    if reading.decoding.guessed and not reading.decoding.replaced:
        yield f"the text has no byte-order mark and was taken for {reading.decoding.guessed}; say which with encoding"
    skipped_lines = reading.lines is not None and reading.decoding.replaced
    if found.search_inconclusive or skipped_lines:
        yield "some bytes are not valid text, so non-ASCII text can't be ruled out; give the right encoding"


def _absence_warnings(definition: Definition, reading: Reading, found: Judgement, ever_read: bool) -> Iterator[str]:
    condition = definition.stages[-1].until if found.outcome is Outcome.HOLDS else definition.fail_when
    names = condition.names if condition else frozenset()
    if found.scope.gone and "gone" in names and not ever_read:
        yield "the target was never seen, so its name may be misspelt; to be sure, give stages: reachable, then gone()"
    answered = "status" in reading.facts or (reading.failure and reading.failure.cause is Cause.DENIED)
    unproven = answered and not found.scope.gone and definition.kind != "command" and "http.status" not in names
    if unproven and found.outcome is Outcome.HOLDS and "reachable" in names:
        yield "it could not be read, which doesn't show that it has been removed; to wait for a removal, write gone()"


def _is_decided_by_readable_absence(definition: Definition, reading: Reading, found: Judgement) -> bool:
    """As by a name that DNS doesn't know, or a 404 in `ok_codes`. A process or a job that has ended was there."""
    if reading.failure or not reading.absent or definition.kind in ("process", "exec"):
        return False
    if found.outcome is Outcome.FAILS:
        return definition.fail_when is not None and "gone" in definition.fail_when.names
    return found.holding_since is not None and "gone" in definition.stages[found.stage].until.names


def _search_warnings(key: str, each: Search, reading: Reading, found: Judgement) -> Iterator[str]:
    text, shown = found.scope.text or "", each.sought.removeprefix("(?m)").replace(r"\r?$", "$")
    stderr = reading.facts.get("stderr")
    if reading.failure and reading.output and _finds(each.pattern, reading.output):
        code = reading.facts.get("exit_code")
        advice = f"add {code} to ok_codes, and 2>&1 if it is on stderr"
        yield f'"{shown}" is in the output, which is not searched when the exit code is {code}; {advice}'
    elif isinstance(stderr, str) and stderr and _finds(each.pattern, stderr) and not _finds(each.pattern, text):
        yield f'"{shown}" is on stderr, which is not searched; add 2>&1 to the command'
    texts = [line.strip() for _, line in reading.lines] if reading.lines else [text]
    if each.is_regex:
        if any(shown in part and not _finds(each.sought, part) for part in texts):
            yield f'the text has "{shown}", but as a regex it means something else; give it as {plain_text_key(key)}'
        elif reading.lines is None and _is_found_only_by_line(each.sought, text):
            advice = "put (?m) before it" + (r", and write \r?$ for $" if "\r\n" in text and "$" in shown else "")
            yield f'"{shown}" matches a line, but its ^ and $ mean the ends of the whole text; {advice}'
    elif may_be_regex(shown) and is_valid(shown) and any(shown not in part and _finds(shown, part) for part in texts):
        regex_key = "fail_match" if key.startswith("fail_") else "match"
        yield f'"{shown}" is searched for as plain text, but would be found as a regex; give it as {regex_key}'


def _is_found_only_by_line(pattern: str, text: str) -> bool:
    by_line = with_line_anchors(pattern) if "\n" in text else pattern
    return by_line != pattern and _finds(by_line, text) and not _finds(pattern, text)


def _finds(pattern: str, text: str) -> bool:
    return search(pattern, text, _SEARCH_SECONDS) is not None
