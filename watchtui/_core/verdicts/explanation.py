"""Turning a judgement into what a person is shown: masked, and cut to size only after that."""

from collections.abc import Iterable, Mapping
from itertools import islice

from watchtui._core.conditions import UNKNOWN, Evaluation, Gauge, QuantifierSummary, Scope
from watchtui._core.definitions.model import Definition
from watchtui._core.poll_state import NO_VALUE, ClauseResult, Explanation, Shown, Trend
from watchtui._core.reading import TAIL_LINES, VOLATILE_FACTS, Reading
from watchtui._core.secrets.masking import MASKED, Mask, unless_credentials
from watchtui._core.text.formats import JSON
from watchtui._core.text.printable import cut
from watchtui._core.text.values import digest, dump_json, spell
from watchtui._core.verdicts import job_rules
from watchtui._core.verdicts.hints import definition_hints, reading_hints
from watchtui._core.verdicts.judgement import Judgement, Outcome
from watchtui._core.verdicts.settling import UNSETTLED
from watchtui._core.watch import Watch, copy_with

_MAX_LAST_BYTES = 64 * 1024
# Stands for the mask while a text is parsed, since YAML would take stars for an alias.
_STARS = "watchtui0masked0value"
_MAX_SAMPLES = 60
# A reading's summary, such as "HTTP 200", says these better.
_SUMMARISED = (
    "reachable",
    "gone()",
    "ready()",
    "http.status",
    "command.exit_code",
    "exec.exit_code",
    "process.running",
    "process.exit_code",
    "file.exists",
    "tls.valid",
    "tls.cert_days",
    "call.holds",
    "call.fails",
)
_MAX_WARNINGS = 10


def show(values: Iterable[tuple[str, object]], mask: Mask) -> Shown:
    """Names and values as they are displayed: masked, spelled as JSON and shortened."""
    return tuple((mask.start(name, 80), cut(_show_value(name, value, mask), 120)) for name, value in values)


def _show_value(name: str, value: object, mask: Mask) -> str:
    if value is UNKNOWN:
        return NO_VALUE
    if isinstance(value, QuantifierSummary):
        return str(value)
    if isinstance(value, float):
        value = round(value, 3)
    last_key = name.strip("]\"'").replace('["', ".").rpartition(".")[2]
    return dump_json(_abridged(unless_credentials(last_key, value), mask, 3))


def _abridged(value: object, mask: Mask, depth: int) -> object:
    """A masked copy of the first few items and levels of a value that may be huge."""
    if isinstance(value, Mapping):
        items = ((mask.start(key, 200), unless_credentials(key, item)) for key, item in islice(value.items(), 12))
        return {key: _abridged(item, mask, depth - 1) for key, item in items} if depth else "{…}"
    if isinstance(value, list):
        return [_abridged(item, mask, depth - 1) for item in value[: 40 if depth == 3 else 12]] if depth else "[…]"
    return mask.start(value, 200) if isinstance(value, str) else mask.value(value)


def recorded_text(scope: Scope, text: str, mask: Mask, *, whole: bool = False) -> str:
    """The reading as it is kept. One that was cut is no longer JSON, so it reads back as `{"_raw": …}`.

    The fields of any other format are kept as JSON, so that nothing that shows a reading needs to know its format.
    """
    if scope.parse != JSON and (scope.has_fields or scope.unsettled) and (whole or len(text) <= _MAX_LAST_BYTES):
        text = _fields_as_json(scope, text, mask)
        if whole or _fits(text):
            return text
    elif whole or _fits(text):
        return dump_json(mask.value(scope.poll)) if mask.could_hide_in(text) and scope.has_fields else mask.text(text)
    start = mask.start(text, _MAX_LAST_BYTES).removesuffix("…")
    return start.encode()[: _MAX_LAST_BYTES - 3].decode(errors="ignore") + "…"


def _fits(text: str) -> bool:
    return len(text[: _MAX_LAST_BYTES + 1].encode(errors="replace")) <= _MAX_LAST_BYTES


def _fields_as_json(scope: Scope, text: str, mask: Mask) -> str:
    """Masked before parsing, which may split a secret in two, and after it, since an escape may spell one.

    A file that has yet to be seen twice is parsed too, or its history would show each change as two.
    """
    masked = mask.text(text)
    if masked != text or scope.unsettled:
        scope = Scope(masked.replace(MASKED, _STARS), reachable=True, parse=scope.parse)
    return dump_json(mask.value(scope.poll)).replace(_STARS, MASKED) if scope.has_fields else masked


def summary(clauses: Iterable[ClauseResult], role: str, seen: str | None, *, true: bool) -> str:
    """The values that the role's true (or not true) clauses read, in one line. `seen` is the reading in words."""
    chosen = (clause for clause in clauses if clause.role == role and (clause.result is True) == true)
    values = dict(pair for clause in chosen for pair in clause.values)
    parts = (seen if seen and name in _SUMMARISED else f"{name} is {value}" for name, value in values.items())
    return cut(", ".join(dict.fromkeys(parts)), 600)


def with_reading(
    definition: Definition, watch: Watch, reading: Reading, found: Judgement, now: float, mask: Mask
) -> Watch:
    """The watch with the reading's masked text, its error, its explanation and its `sees` line."""
    last, error, text = watch.last, None, found.scope.text
    if reading.failure:
        error = mask.start(reading.failure.text, 500)
    elif text is not None and reading.keep is not None:
        from watchtui._core.verdicts.kept_fields import kept_text

        kept = kept_text(definition, found.scope, reading.keep)
        last = recorded_text(Scope(kept, reachable=True), kept, mask, whole=definition.keeps_whole_reading)
    elif text is not None or last is None:
        last = recorded_text(found.scope, text or "", mask, whole=definition.keeps_whole_reading)
    if (last, error) != (watch.last, watch.error):  # copying a watch is the main cost of a quiet poll
        watch = copy_with(watch, last=last, error=error)
    explanation = _explain_poll(definition, watch, reading, found, now, mask)
    seen = explanation.not_ready or reading_in_words(reading, watch, mask)
    if error or (reading.lines is not None and not explanation.tail):
        sees = error or (seen if definition.kind == "exec" else None) or "no lines yet"
    elif reading.lines is not None:
        sees = explanation.tail[-1][1]
    elif reading.rewriting and not found.outcome and definition.decides_on_content:
        sees = "the file is blank, and may be being rewritten"
    elif found.scope.unsettled and not found.outcome and definition.decides_on_content:
        sees = UNSETTLED
    elif found.outcome is Outcome.FAILS:
        sees = summary(explanation.clauses, "fail_when", seen, true=True)
    else:
        sees = summary(explanation.clauses, "until", seen, true=found.holding_since is not None)
    if reading.lines is not None and explanation.not_ready:
        sees += f"; {explanation.not_ready}"
    return copy_with(watch, explanation=explanation, sees=sees)


def reading_in_words(reading: Reading, watch: Watch, mask: Mask) -> str | None:
    return watch.error or (reading.summary and mask.start(reading.summary, 200))


def _reason_for_waiting(definition: Definition, reading: Reading, found: Judgement, mask: Mask) -> str | None:
    """The reader's own words, while ready() holds the watch back. Those about lines apply to any condition."""
    asked = "ready" in definition.stages[found.stage].until.names and found.holding_since is None
    if unfinished := job_rules.why_still_waiting(definition, reading, found):
        return unfinished
    reason = (reading.not_ready or found.waiting) if asked or reading.lines is not None else None
    return mask.start(reason, 400) if reason and not found.outcome else None


def _explain_poll(
    definition: Definition, watch: Watch, reading: Reading, found: Judgement, now: float, mask: Mask
) -> Explanation:
    """The new explanation. `watch` already has the new reading, but still the old explanation."""
    before = watch.explanation
    facts = {name: value for name, value in reading.facts.items() if name not in VOLATILE_FACTS}
    seen = digest([watch.last, watch.error, found.stage, facts])
    staged = len(definition.stages) > 1 or definition.stages[0].name
    from_readings = _from_readings(definition, watch, reading, found, mask)
    until, fail_when = found.until, found.fail_when
    if reading.keep is not None:
        from watchtui._core.verdicts.kept_fields import outlined

        until, fail_when = outlined(until), outlined(fail_when)
    not_ready = _reason_for_waiting(definition, reading, found, mask)
    return Explanation(
        stages=tuple(mask.text(stage.name or stage.until.source) for stage in definition.stages) if staged else (),
        stable_for=definition.stages[found.stage].stable_for,
        clauses=(
            *_clause_results("until", until, before, now, mask),
            *_clause_results("fail_when", fail_when, before, now, mask),
        ),
        warnings=(*_warnings(definition, watch, found, from_readings, mask), *filter(None, [not_ready])),
        not_ready=not_ready,
        from_readings=from_readings,
        output=_output(reading.output, mask) if reading.output else None,
        passing_line=before.passing_line if found.passing_line is None else mask.start(found.passing_line, 300),
        trend=_trend(before.trend, found.until.gauge if found.until else None, now, mask),
        tail=_tail(before.tail, reading, found.line, mask),
        changes=before.changes + (seen != before.seen),
        seen=seen,
    )


def _clause_results(
    role: str, evaluation: Evaluation | None, before: Explanation, now: float, mask: Mask
) -> Iterable[ClauseResult]:
    since = {(clause.text, clause.values): clause.since for clause in before.clauses if clause.role == role}
    for clause in evaluation.clauses if evaluation else ():
        text, values = mask.text(clause.text), show(clause.values[:6], mask)
        yield ClauseResult(role, text, clause.result, values, since.get((text, values), now))


def _output(output: str, mask: Mask) -> str:
    lines = mask.text(output).strip().splitlines()[-TAIL_LINES:]
    return "\n".join(cut(line, 1000) for line in lines)


def spell_warnings(texts: Iterable[str], mask: Mask) -> tuple[str, ...]:
    return tuple(dict.fromkeys(mask.start(text, 400) for text in texts))


def _from_readings(
    definition: Definition, watch: Watch, reading: Reading, found: Judgement, mask: Mask
) -> tuple[str, ...]:
    """A whole new reading replaces the earlier warnings. More log lines, or a poll without text, add to them."""
    kept = watch.explanation.from_readings if reading.failure or reading.rewriting or reading.lines is not None else ()
    new = reading_hints(definition, reading, found, ever_present=watch.memory.ever_present)
    return spell_warnings([*kept, *new], mask)[-_MAX_WARNINGS:] if new else kept


def _warnings(
    definition: Definition, watch: Watch, found: Judgement, from_readings: tuple[str, ...], mask: Mask
) -> tuple[str, ...]:
    """A name that the first reading lacks is warned of until it turns up."""
    before = watch.explanation
    earlier = [text for text in before.warnings if text not in before.from_readings and text != before.not_ready]
    first = not watch.memory.ever_read or not before.seen
    first |= definition.needs_two_polls  # a file's first reading has no fields to look among
    if found.scope.text is not None and not found.scope.unsettled and (first or earlier):
        missing = spell_warnings(
            (text for _, each in definition.typed_conditions for text in each.warnings(found.scope)), mask
        )
        of_definition = spell_warnings(definition_hints(definition), mask)
        earlier = [*of_definition, *(text for text in missing if first or text in earlier)]
    return tuple(dict.fromkeys([*earlier, *from_readings]))


def _trend(before: Trend | None, gauge: Gauge | None, now: float, mask: Mask) -> Trend | None:
    if gauge is None or mask.text(spelled := spell(gauge.value)) != spelled:
        return before
    name = mask.text(gauge.name)
    samples = before.samples if before and before.name == name else ()
    if not samples or samples[-1][1] != gauge.value:
        samples = (*(samples if len(samples) < _MAX_SAMPLES else samples[::2]), (round(now, 2), gauge.value))
    return Trend(name, gauge.goal, gauge.rising, samples)


def _tail(
    before: tuple[tuple[int, str], ...], reading: Reading, upto: int | None, mask: Mask
) -> tuple[tuple[int, str], ...]:
    if not reading.lines or upto is None:
        return before
    latest = list({number: text for number, text in reading.lines if number <= upto}.items())[-TAIL_LINES:]
    lines = dict(before) | {number: mask.start(text, 300) for number, text in latest}
    return tuple(lines.items())[-TAIL_LINES:]
