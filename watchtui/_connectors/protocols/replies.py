"""Trying a manifest's own conditions on a reply, before any watch judges it."""

from dataclasses import replace

from watchtui._connectors.inputs import Inputs
from watchtui._connectors.manifest.model import FACTS, Tool
from watchtui._core.conditions import Condition, Scope
from watchtui._core.reading import Cause, Failure, Reading
from watchtui._core.text.templates import render

# These say nothing of the target, so a manifest's `not reachable` must not take them for its answer.
_INCONCLUSIVE = (Cause.THROTTLED, Cause.HELD_BACK, Cause.LOCAL, Cause.UNPREPARED)


def scope_of(tool: Tool, reading: Reading, inputs: Inputs) -> Scope:
    kind = FACTS.get(tool.protocol)
    reachable = None if reading.failure and reading.failure.cause in _INCONCLUSIVE else reading.failure is None
    return Scope(reading.text, reachable=reachable, kind=kind, facts=reading.facts, args=inputs.args)


def is_true(condition: Condition, scope: Scope) -> bool:
    return condition.holds(scope, {}, 0) is True


def with_faults(tool: Tool, reading: Reading, inputs: Inputs, *, uses_preset: bool) -> Reading:
    """The reading, made unreadable if the manifest says that this is what such a reply means."""
    scope = scope_of(tool, reading, inputs)
    faults = (fault for fault in tool.faults if uses_preset or not fault.preset_only)
    fault = next((fault for fault in faults if is_true(fault.when, scope)), None)
    if fault is None:
        return reading
    words = [reading.failure and reading.failure.text, fault.text and render(fault.text, inputs.text)]
    text = ": ".join(part for part in words if part) or "the reply says that there is nothing to read"
    return made_unreadable(reading, Failure(fault.cause, text, answered=fault.answered))


def unexpected(reply: Reading, problem: str) -> Reading:
    """The server has answered, but not with what was asked for."""
    return made_unreadable(reply, Failure(Cause.DOWN, problem, answered=True))


def made_unreadable(reading: Reading, failure: Failure) -> Reading:
    """Only the new cause says whether the target is gone, and an "HTTP 200" would no longer describe what was seen."""
    summary = reading.summary if reading.failure else failure.text
    return replace(reading, text=None, searched=None, failure=failure, absent=False, summary=summary)
