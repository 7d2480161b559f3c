"""Turning a judgement into what a person is shown: masked, and cut to size only after that."""

from collections.abc import Iterable, Mapping
from itertools import islice

from watchtui._core.conditions import UNKNOWN, Evaluation, Gauge, Scope, Tally
from watchtui._core.definition import Definition
from watchtui._core.judging import Judgement
from watchtui._core.masking import Mask, unless_credentials
from watchtui._core.printable import cut as cut
from watchtui._core.reading import TAIL_LINES, Reading
from watchtui._core.values import digest, dump_json, spell
from watchtui._core.watch import NO_VALUE, Insight, Shown, Trend, Watch, Why

_MAX_LAST_BYTES = 64 * 1024
_MAX_SAMPLES = 60
# These move on every poll, so they are no change of the target's.
_RESTLESS_FACTS = ("age", "elapsed", "cert_days", "headers")


def show(values: Iterable[tuple[str, object]], mask: Mask) -> Shown:
    return tuple((mask.start(name, 80), cut(_show_value(name, value, mask), 120)) for name, value in values)


def _show_value(name: str, value: object, mask: Mask) -> str:
    if value is UNKNOWN:
        return NO_VALUE
    if isinstance(value, Tally):
        return str(value)
    if isinstance(value, float):
        value = round(value, 3)
    last_key = name.strip("]\"'").replace('["', ".").rpartition(".")[2]
    return dump_json(_glimpse(unless_credentials(last_key, value), mask, 3))


def _glimpse(value: object, mask: Mask, depth: int) -> object:
    """The start of a value that may be huge."""
    if isinstance(value, Mapping):
        items = ((mask.start(key, 200), unless_credentials(key, item)) for key, item in islice(value.items(), 12))
        return {key: _glimpse(item, mask, depth - 1) for key, item in items} if depth else "{…}"
    if isinstance(value, list):
        return [_glimpse(item, mask, depth - 1) for item in value[: 40 if depth == 3 else 12]] if depth else "[…]"
    return mask.start(value, 200) if isinstance(value, str) else mask.value(value)


def recorded_text(scope: Scope, text: str, mask: Mask) -> str:
    """The reading as it is kept. One that was cut is no longer JSON, so it reads back as `{"_raw": …}`."""
    if len(text[: _MAX_LAST_BYTES + 1].encode(errors="replace")) <= _MAX_LAST_BYTES:
        return dump_json(mask.value(scope.poll)) if mask.could_hide_in(text) and scope.is_json else mask.text(text)
    start = mask.start(text, _MAX_LAST_BYTES).removesuffix("…")
    return start.encode()[: _MAX_LAST_BYTES - 3].decode(errors="ignore") + "…"


def summary(clauses: Iterable[Why], role: str, *, true: bool) -> str:
    """The values behind those of the role's clauses that are true, or that aren't."""
    chosen = (why for why in clauses if why.role == role and (why.result is True) == true)
    values = dict(pair for why in chosen for pair in why.values)
    return cut(", ".join(f"{name} is {value}" for name, value in values.items()), 300)


def gain_insight(
    definition: Definition, watch: Watch, reading: Reading, found: Judgement, now: float, mask: Mask
) -> Insight:
    """`watch` has the new reading already, and still the old insight."""
    before = watch.insight
    facts = {name: value for name, value in reading.facts.items() if name not in _RESTLESS_FACTS}
    seen = digest([watch.last, watch.error, found.stage, facts])
    staged = len(definition.stages) > 1 or definition.stages[0].name
    return Insight(
        stages=tuple(mask.text(stage.name or stage.until.source) for stage in definition.stages) if staged else (),
        stable_for=definition.stages[found.stage].stable_for,
        clauses=(
            *_whys("until", found.until, before, now, mask),
            *_whys("fail_when", found.fail_when, before, now, mask),
        ),
        warnings=_warnings(definition, watch, found, mask),
        trend=_trend(before.trend, found.until.gauge if found.until else None, now, mask),
        tail=_tail(before.tail, reading, found.line, mask),
        changes=before.changes + (seen != before.seen),
        seen=seen,
    )


def _whys(role: str, evaluation: Evaluation | None, before: Insight, now: float, mask: Mask) -> Iterable[Why]:
    since = {(why.text, why.values): why.since for why in before.clauses if why.role == role}
    for clause in evaluation.clauses if evaluation else ():
        text, values = mask.text(clause.text), show(clause.values[:6], mask)
        yield Why(role, text, clause.result, values, since.get((text, values), now))


def _warnings(definition: Definition, watch: Watch, found: Judgement, mask: Mask) -> tuple[str, ...]:
    """Names missing from the first reading. Each warning stays until its name turns up."""
    first = watch.memory.ever_read is False or not watch.insight.seen
    if found.scope.text is None or not (first or watch.insight.warnings):
        return watch.insight.warnings
    own = [stage.until for stage in definition.stages if definition.keys.keys() & {"until", "stages"}]
    own += [definition.fail_when] if definition.fail_when and "fail_when" in definition.keys else []
    warnings = dict.fromkeys(mask.start(text, 300) for each in own for text in each.warnings(found.scope))
    return tuple(text for text in warnings if first or text in watch.insight.warnings)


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
    latest = [line for line in reading.lines if line[0] <= upto][-TAIL_LINES:]
    lines = dict(before) | {number: mask.start(text, 300) for number, text in latest}
    return tuple(lines.items())[-TAIL_LINES:]
