"""Trying a condition on the reading, with the code that gives real verdicts."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from watchtui._core.definition import Definition
from watchtui._core.insight import show
from watchtui._core.judging import Judgement, Outcome, judge
from watchtui._core.plurals import counted
from watchtui._core.printable import cut
from watchtui._core.reading import Reading
from watchtui._core.watch import Memory
from watchtui._home.paths import Home
from watchtui._system.threads import in_thread
from watchtui._ui.form.looking import Look, search_log, with_condition

_MOST_VALUES = 4
_MOST_WARNINGS = 2


class Tone(Enum):
    FALSE = auto()
    UNKNOWN = auto()
    WARNING = auto()


@dataclass(frozen=True, slots=True)
class Finding:
    tone: Tone
    text: str


async def try_condition(look: Look, keys: Mapping[str, object], home: Home, *, failing: bool) -> list[Finding]:
    """`keys` give the condition as `until` or `match`, even a `failing` one. Raises Refusal."""
    definition = with_condition(look, keys, preset=not failing)
    reading = await search_log(look, definition, home) if look.partial else look.reading
    findings = await in_thread(lambda: list(_findings(look, definition, reading, failing)))
    return [Finding(each.tone, cut(look.mask.text(each.text), 300)) for each in findings]


def _findings(look: Look, definition: Definition, reading: Reading, failing: bool) -> Iterator[Finding]:
    found = judge(definition, Memory(), reading, time.time())
    own = definition.stages[found.stage].until if "until" in definition.keys else None
    warnings = own.warnings(found.scope)[:_MOST_WARNINGS] if own and found.scope.text is not None else []
    if found.outcome is Outcome.AMBIGUOUS:
        yield Finding(Tone.WARNING, f"the watch would be blocked: {found.ambiguity}")
    elif found.outcome is Outcome.FAILS:
        yield Finding(Tone.WARNING, "the preset's failure condition is true: the watch would fail at once")
    elif found.until and found.until.result:
        where = f" on line {found.line}" if found.line else ""
        yield Finding(Tone.WARNING, f"true already{where}: the watch would {'fail' if failing else 'end'} at once")
    elif found.line or reading.more:
        read = counted(reading.lines[-1][0] if reading.lines else 0, "line")
        yield Finding(Tone.FALSE, f"not true in the {'first ' * reading.more}{read}")
    elif reading.failure and not (found.until and found.until.result is False):
        yield Finding(Tone.UNKNOWN, "unknown while the target is unreadable")
    elif definition.kind == "log" and not reading.failure:
        yield Finding(Tone.UNKNOWN, "there is no line to try it on yet")
    elif not warnings:
        false = found.until and found.until.result is False
        yield Finding(
            Tone.FALSE if false else Tone.UNKNOWN, ("false now" if false else "unknown now") + _why(look, found)
        )
    yield from (Finding(Tone.WARNING, warning) for warning in warnings)


def _why(look: Look, found: Judgement) -> str:
    clauses = found.until.clauses if found.until else ()
    values = dict(pair for clause in clauses if not clause.result for pair in clause.values)
    shown = show(list(values.items())[:_MOST_VALUES], look.mask)
    return ": " + ", ".join(f"{name} is {value}" for name, value in shown) if shown else ""
