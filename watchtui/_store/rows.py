"""Values as they are stored, and back.

JSON is stored by field name: one that is missing takes its default, and one that is no longer known is passed over.
A row that can't be understood comes back marked as damaged, so that it takes no other row with it.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import partial
from typing import Any, NamedTuple, TypeVar

from watchtui._core.definitions.add_context import AddContext
from watchtui._core.definitions.stored import DAMAGED, StoredDefinition
from watchtui._core.membership import (
    EarlierRuns,
    GroupCounts,
    GroupPolicy,
    Links,
    NoUndo,
    Role,
    Rollback,
    Schedule,
    Unwinding,
    ValueUse,
)
from watchtui._core.phases import Phase
from watchtui._core.poll_state import ClauseResult, Explanation, Memory, Trend
from watchtui._core.verdicts.outbox import Delivery, Status
from watchtui._core.watch import Note, Reason, State, Watch

T = TypeVar("T")

_DECODE_ERRORS = (ValueError, TypeError, KeyError, AttributeError)
_compact_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
# The columns whose names differ from their fields', which SQL has taken.
_COLUMN_FOR = {"after": "after_id", "values": "step_values"}
_FIELD_FOR = {column: field for field, column in _COLUMN_FOR.items()}
_WATCH_FIELDS = tuple(field.name for field in fields(Watch) if field.name != "members")
_FLAGS = ("chip", "late", "already", "unseen", "skipped", "spare", "kept", "ran_before")
# A column with one of these values is null, and so costs a plain watch nothing.
_USUAL: dict[str, object] = {
    "links": Links(),
    "values": {},
    "counts": GroupCounts(),
    "schedule": Schedule(),
    "earlier_runs": EarlierRuns(),
}

WATCH_COLUMNS = tuple(_COLUMN_FOR.get(name, name) for name in _WATCH_FIELDS)
DEFINITION_COLUMNS = ("keys", "defaults", "folder", "environment", "assistant", "source")
DELIVERY_COLUMNS = tuple(field.name for field in fields(Delivery))
# Readers for people leave out a guard's copy that has not begun.
SHOWN = "NOT (spare AND began_at IS NULL)"


class Change(NamedTuple):
    """A poll on which what the watch saw was new."""

    number: int
    at: float
    poll: int
    stage: int
    sees: str
    error: str | None
    reading: str | None


def watch_values(watch: Watch, columns: Sequence[str]) -> list[object]:
    return [_encoded(name, getattr(watch, name)) for name in (_FIELD_FOR.get(column, column) for column in columns)]


def _encoded(name: str, value: Any) -> object:
    if name not in _READERS or value is None or isinstance(value, str):
        return value
    if name in _USUAL and value == _USUAL[name]:
        return None
    if isinstance(value, Memory | Explanation):
        return dump_fields(value)
    if name == "notes":
        return json.dumps([note._asdict() for note in value])
    return _compact_json(value if name == "values" else value._asdict())


def dump_fields(value: Memory | Explanation | AddContext) -> str:
    named = {name: getattr(value, name) for name in value.__match_args__}
    if isinstance(value, Explanation):
        named |= {"clauses": [why._asdict() for why in value.clauses], "trend": value.trend and value.trend._asdict()}
    return _compact_json(named)


def watch_from(row: Sequence[Any]) -> Watch:
    """If it is damaged, its `error` is DAMAGED."""
    values = dict(zip(_WATCH_FIELDS, row, strict=True))
    values |= {flag: bool(values[flag]) for flag in _FLAGS}
    values["kill"] = None if values["kill"] is None else bool(values["kill"])
    for name, (read, blank) in _READERS.items():
        try:
            values[name] = _USUAL.get(name) if values[name] is None else read(values[name])
        except _DECODE_ERRORS:
            values |= {name: blank, "error": DAMAGED}
    return Watch(**values)


def definition_from(
    keys: str, add_context: str, folder: str, environment: str, assistant: int, source: str | None
) -> StoredDefinition:
    """If it is damaged, it has no keys."""
    try:
        supplied = _load(AddContext, json.loads(add_context))
        return StoredDefinition(
            {**json.loads(keys)},
            supplied,
            json.loads(folder),
            environment,
            bool(assistant),
            json.loads(source or "null"),
        )
    except _DECODE_ERRORS:
        return StoredDefinition({}, AddContext(), "/", environment or "")


def delivery_from(row: Sequence[Any]) -> Delivery:
    """If it is damaged, it has failed."""
    values = dict(zip(Delivery.__match_args__, row, strict=True))
    try:
        values |= {"payload": {**json.loads(values["payload"])}, "status": Status(values["status"])}
    except _DECODE_ERRORS:
        nothing = {"key": "action", "action": {"run": []}, "values": {}}
        values |= {"payload": nothing, "status": Status.FAILED, "outcome": DAMAGED}
    return Delivery(**values)


def _explanation_from(text: str) -> Explanation:
    named = json.loads(text)
    clauses, trend = (
        tuple(_load(ClauseResult, why) for why in named["clauses"]),
        named["trend"] and _load(Trend, named["trend"]),
    )
    return _load(Explanation, named | {"clauses": clauses, "trend": trend})


def _load(kind: type[T], named: Mapping[str, Any]) -> T:
    known: tuple[str, ...] = kind.__match_args__  # type: ignore[attr-defined]
    return kind(**{name: _tuples(value) for name, value in named.items() if name in known})


def load_json(kind: type[T], text: str) -> T:
    return _load(kind, json.loads(text))


def _links_from(text: str) -> Links:
    links = load_json(Links, text)
    return links._replace(values=tuple(ValueUse(*use) for use in links.values))


def _unwinding_from(text: str) -> Unwinding:
    unwinding = load_json(Unwinding, text)
    return unwinding._replace(rollback=unwinding.rollback and Rollback(unwinding.rollback))


def _tuples(value: object) -> object:
    return tuple(_tuples(item) for item in value) if isinstance(value, list) else value


# For each column that can be garbled: how it is read, and what stands in for it.
_READERS: dict[str, tuple[Callable[[str], object], object]] = {
    "state": (State, State.ERRORED),
    "reason": (Reason, None),
    "phase": (Phase, Phase.ENDED),
    "role": (Role, Role.STEP),
    "no_undo": (NoUndo, None),
    "rollback": (Rollback, None),
    "policy": (partial(load_json, GroupPolicy), GroupPolicy(0, 0)),
    "counts": (partial(load_json, GroupCounts), GroupCounts()),
    "schedule": (partial(load_json, Schedule), Schedule(closed=True)),
    "unwinding": (_unwinding_from, None),
    "earlier_runs": (partial(load_json, EarlierRuns), EarlierRuns(undo_began=True, no_longer_holds=True)),
    "links": (_links_from, Links()),
    "values": (lambda text: {**json.loads(text)}, {}),
    "notes": (lambda text: tuple(_load(Note, note) for note in json.loads(text)), ()),
    "memory": (lambda text: _load(Memory, json.loads(text)), Memory()),
    "explanation": (_explanation_from, Explanation()),
}
