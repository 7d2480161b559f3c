"""Trying a condition on the reading, with the code that gives real verdicts."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto

from watchtui._core.definitions.model import Definition
from watchtui._core.kinds import KINDS
from watchtui._core.poll_state import Memory
from watchtui._core.reading import Reading
from watchtui._core.text.plurals import counted
from watchtui._core.text.printable import cut
from watchtui._core.verdicts.explanation import show
from watchtui._core.verdicts.hints import reading_hints
from watchtui._core.verdicts.judging import Judgement, Outcome, judge
from watchtui._core.verdicts.settling import text_digest
from watchtui._home.paths import Home
from watchtui._system.threads import in_thread
from watchtui._ui.form.preview.sample import Sample, search_log, with_condition

_MOST_VALUES = 4
_MOST_WARNINGS = 2
# A failure condition is tried as the matching success condition, so that it is explained in the same way.
_AS_SUCCESS = {"fail_when": "until", "fail_match": "match", "fail_contains": "contains"}


class Tone(Enum):
    """What sort of finding it is, which decides its sign and colour."""

    FALSE = auto()
    UNKNOWN = auto()
    WARNING = auto()


@dataclass(frozen=True, slots=True)
class PreviewLine:
    """A line to show under a condition."""

    tone: Tone
    text: str
    # Other conditions may give it too, and it is shown under the first.
    once: bool = False


async def try_condition(sample: Sample, keys: Mapping[str, object], home: Home) -> list[PreviewLine]:
    """`keys` give one condition, of success or of failure, or none for the default. Raises Refusal."""
    failing = not _AS_SUCCESS.keys().isdisjoint(keys)
    as_typed = with_condition(sample, {**keys, "until": "reachable"} if failing else keys, preset=not failing)
    as_success = {_AS_SUCCESS.get(key, key): each for key, each in keys.items()}
    definition = with_condition(sample, as_success, preset=False) if failing else as_typed
    reading = await search_log(sample, definition, home) if sample.partial else sample.reading
    # A trial shows what the watch would find if the file stayed as it is.
    memory = Memory(text_digest=await in_thread(lambda: text_digest(definition, reading)))
    found = await in_thread(lambda: judge(definition, memory, reading, time.time()))
    findings = await in_thread(
        lambda: [*_findings(sample, definition, reading, found, failing), *_warnings(as_typed, reading, found, failing)]
    )
    return [replace(each, text=cut(sample.mask.text(each.text), 300)) for each in findings]


def _warnings(as_typed: Definition, reading: Reading, found: Judgement, failing: bool) -> Iterator[PreviewLine]:
    """Those that this condition adds to the reading's own."""
    if failing and found.outcome is Outcome.HOLDS:
        found = replace(found, outcome=Outcome.FAILS)
    for text in reading_hints(as_typed, replace(reading, warnings=()), found, ever_present=not found.scope.gone):
        yield PreviewLine(Tone.WARNING, text, once=True)


def _findings(
    sample: Sample, definition: Definition, reading: Reading, found: Judgement, failing: bool
) -> Iterator[PreviewLine]:
    own = definition.stages[found.stage].until if "until" in definition.keys else None
    warnings = own.warnings(found.scope)[:_MOST_WARNINGS] if own and found.scope.text is not None else []
    if found.outcome is Outcome.AMBIGUOUS:
        yield PreviewLine(Tone.WARNING, f"the watch would be blocked: {found.ambiguity}")
    elif found.outcome is Outcome.FAILS:
        yield PreviewLine(Tone.WARNING, "the preset's failure condition is true: the watch would fail at once")
    elif found.outcome is Outcome.HOLDS and reading.doubt and not failing:
        yield PreviewLine(Tone.WARNING, f"the watch would be blocked: {reading.doubt}")
    elif reading.not_ready and "ready" in definition.names and not (found.until and found.until.result):
        yield PreviewLine(Tone.FALSE, f"false now: {reading.not_ready}")
    elif found.until and found.until.result:
        where = f" on line {found.line}" if found.line else ""
        yield PreviewLine(Tone.WARNING, f"true already{where}: the watch would {'fail' if failing else 'end'} at once")
    elif found.line or reading.more:
        read = counted(reading.lines[-1][0] if reading.lines else 0, "line")
        yield PreviewLine(Tone.FALSE, f"not true in the {'first ' * reading.more}{read}")
    elif reading.failure and not (found.until and found.until.result is False):
        yield PreviewLine(Tone.UNKNOWN, "unknown while the target is unreadable")
    elif KINDS[definition.kind].by_line and not reading.failure:
        yield PreviewLine(Tone.UNKNOWN, "there is no line to try it on yet")
    elif not warnings:
        false = found.until and found.until.result is False
        yield PreviewLine(
            Tone.FALSE if false else Tone.UNKNOWN, ("false now" if false else "unknown now") + _why(sample, found)
        )
    yield from (PreviewLine(Tone.WARNING, warning) for warning in warnings)


def _why(sample: Sample, found: Judgement) -> str:
    clauses = found.until.clauses if found.until else ()
    values = dict(pair for clause in clauses if not clause.result for pair in clause.values)
    shown = show(list(values.items())[:_MOST_VALUES], sample.mask)
    return ": " + ", ".join(f"{name} is {value}" for name, value in shown) if shown else ""
