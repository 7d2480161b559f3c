"""Evaluating a condition with an explanation: each clause, its result and the values that it read."""

import math
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from watchtui._core.conditions.comparison import ORDERINGS, as_number
from watchtui._core.conditions.functions import Unchanged
from watchtui._core.conditions.nodes import Comparison, Junction, Literal, Node, Path
from watchtui._core.conditions.run import Run
from watchtui._core.errors import Ambiguous

Values = tuple[tuple[str, object], ...]


class Clause(NamedTuple):
    """One operand of `and` or `or`, with its result and the values that it read."""

    text: str
    result: bool | None
    values: Values
    # An earlier clause had already decided, so this one had no say.
    skipped: bool = False


class Gauge(NamedTuple):
    """A number and the goal that a comparison has yet to see it reach."""

    name: str
    value: float
    goal: float
    rising: bool


class Evaluation(NamedTuple):
    """A condition's result, with what is needed to explain it."""

    result: bool | None
    clauses: tuple[Clause, ...]
    # The values that may oscillate. One that is read inside a generator is a list, with an entry for each item.
    state: Values
    gauge: Gauge | None


def explain(tree: Node, run: Run) -> Evaluation:
    run.state, run.item_state = {}, {}
    judged: list[tuple[Node, Clause]] = []
    result = _evaluate_clauses(tree, run, judged, skipped=False)
    gauges = (_gauge(node, run.for_explanation()) for node, clause in judged if not result and not clause.result)
    return Evaluation(
        result,
        tuple(clause for _, clause in judged),
        (*run.state.items(), *run.item_state.items()),
        next(filter(None, gauges), None),
    )


def _evaluate_clauses(node: Node, run: Run, judged: list[tuple[Node, Clause]], *, skipped: bool) -> bool | None:
    result: bool | None = None
    if isinstance(node, Junction):
        result = not node.decisive
        for child in node.children:
            decided = result is node.decisive
            outcome = _evaluate_clauses(child, run, judged, skipped=skipped or decided)
            if not decided and outcome is not (not node.decisive):
                result = outcome
        return result
    active = run.for_explanation() if skipped else run
    shown: dict[str, object] = {}
    active.shown = shown
    try:
        result = node.test(active)
    except Ambiguous:
        if not skipped:
            raise
    active.shown = None
    judged.append((node, Clause(node.text, result, tuple(shown.items()), skipped)))
    return result


def _gauge(node: Node, run: Run) -> Gauge | None:
    if not isinstance(node, Comparison):
        return None
    for symbol, left, right in zip(node.symbols, node.children, node.children[1:], strict=False):
        if symbol not in ORDERINGS or _is_clock(left) or _is_clock(right):
            continue
        with suppress(Ambiguous):
            first, second = as_number(left.value(run), run), as_number(right.value(run), run)
            if first is None or second is None or ORDERINGS[symbol](first, second):
                continue
            value, goal = float(Decimal(first)), float(Decimal(second))
            if not (math.isfinite(value) and math.isfinite(goal)):
                continue
            if isinstance(left, Literal):
                return Gauge(right.text, goal, value, rising="<" in symbol)
            return Gauge(left.text, value, goal, rising=">" in symbol)
    return None


def _is_clock(tree: Node) -> bool:
    return any(
        isinstance(node, Unchanged) or (isinstance(node, Path) and (node.is_clock or node.is_fact("file", "modified")))
        for node in tree.walk()
    )
