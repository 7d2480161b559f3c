"""Cutting a service's reply down to the fields that its watch reads, since the rest may hold secrets.

Conditions see the whole reply. This decides only what is stored and shown.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from watchtui._core.conditions import Condition, Evaluation, Scope
from watchtui._core.conditions.read_paths import FieldPath
from watchtui._core.definitions.model import Definition
from watchtui._core.text.templates import tokens
from watchtui._core.text.values import dump_json

_NOT_KEPT = "…"


class _Wanted:
    """The parts of one value that are to be kept."""

    def __init__(self) -> None:
        self.whole = False
        self.parts: dict[str | None, _Wanted] = {}

    def add(self, path: FieldPath) -> "_Wanted":
        node = self
        for step in path:
            node = node.parts.setdefault(None if step is None else str(step), _Wanted())
        return node


def kept_text(definition: Definition, scope: Scope, further: Iterable[str]) -> str:
    """The reply with only the fields that conditions, templates and later steps name, and the `further` ones.

    A template keeps all of what it names. A condition that names a mapping, as has() may, keeps none of its fields.
    """
    if not scope.has_fields:
        text = scope.text or ""
        return _NOT_KEPT if text.startswith("{") else text  # JSON that was cut short
    named = (*further, *definition.add_context.kept_fields, *_in_templates(definition))
    return dump_json(_cut(scope.poll, [_wanted(definition.conditions, named)]))


def outlined(evaluation: Evaluation | None) -> Evaluation | None:
    """With neither the whole text nor any mapping's fields among the values that its clauses show."""
    if evaluation is None:
        return None
    clauses = (
        clause._replace(values=tuple((name, _outline(name, value)) for name, value in clause.values))
        for clause in evaluation.clauses
    )
    return evaluation._replace(clauses=tuple(clauses))


def _outline(name: str, value: object) -> object:
    if isinstance(value, list):
        return [_outline(name, item) for item in value]
    if isinstance(value, Mapping) and value:
        return "{…}"
    is_json = name in ("text", "_raw") and isinstance(value, str) and value.startswith("{")
    return _NOT_KEPT if is_json else value


def _in_templates(definition: Definition) -> Iterator[str]:
    cases = (*definition.message, *definition.fail_message, *(definition.progress or ()))
    for token in tokens([[case.text for case in cases], definition.on_done, definition.on_fail]):
        root, _, path = token.partition(".")
        if root == "poll":
            yield path


@lru_cache(maxsize=256)
def _wanted(conditions: tuple[Condition, ...], dotted_paths: tuple[str, ...]) -> _Wanted:
    top = _Wanted()
    for condition in conditions:
        for path in condition.fields:
            top.add(path)
    for dotted in dotted_paths:
        steps = dotted.split(".") if dotted else []
        top.add(tuple(steps)).whole = True
        for index in range(len(steps) - 1):  # a last key may have dots of its own
            top.add((*steps[:index], ".".join(steps[index:]))).whole = True
    return top


def _cut(value: object, wanted: list[_Wanted]) -> object:
    if any(each.whole for each in wanted):
        return value
    if isinstance(value, Mapping):
        return {key: _cut(item, parts) for key, item in value.items() if (parts := _parts(wanted, key))}
    if not isinstance(value, list):
        return value
    # Every item keeps its place. A list of plain values that is named as a whole, as by `in`, keeps them.
    is_named = any(not each.parts for each in wanted)
    items = []
    for index, item in enumerate(value):
        parts = _parts(wanted, None, str(index), str(index - len(value)))
        items.append(_cut(item, parts or [_Wanted()]) if parts or is_named else None)
    return items


def _parts(wanted: list[_Wanted], *steps: str | None) -> list[_Wanted]:
    return [each.parts[step] for each in wanted for step in steps if step in each.parts]
