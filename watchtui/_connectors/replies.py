"""Trying a manifest's own conditions on a reply, before any watch judges it."""

from dataclasses import replace

from watchtui._connectors.inputs import Inputs
from watchtui._connectors.tool import FACTS, Tool
from watchtui._core.conditions import Condition, Scope
from watchtui._core.reading import Failure, Reading
from watchtui._core.templates import render


def scope_of(tool: Tool, reading: Reading, inputs: Inputs) -> Scope:
    kind = FACTS.get(tool.protocol)
    return Scope(reading.text, reachable=reading.failure is None, kind=kind, facts=reading.facts, args=inputs.args)


def is_true(condition: Condition, scope: Scope) -> bool:
    return condition.holds(scope, {}, 0) is True


def with_faults(tool: Tool, reading: Reading, inputs: Inputs) -> Reading:
    """The reading, made unreadable if the manifest says that this is what such a reply means."""
    scope = scope_of(tool, reading, inputs)
    fault = next((fault for fault in tool.faults if is_true(fault.when, scope)), None)
    if fault is None:
        return reading
    words = [reading.failure and reading.failure.text, fault.text and render(fault.text, inputs.text)]
    text = ": ".join(part for part in words if part) or "the reply says that there is nothing to read"
    return replace(reading, text=None, failure=Failure(fault.cause, text))
