"""Values as they are stored, and back.

JSON is stored by field name: one that is missing takes its default, and one that is no longer known is passed over.
A row that can't be understood comes back marked as damaged, so that it takes no other row with it.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, TypeVar

from watchtui._core.definitions.add_context import AddContext
from watchtui._core.poll_state import ClauseResult, Explanation, Memory, Trend
from watchtui._core.verdicts.outbox import Delivery, Status
from watchtui._core.watch import Note, Reason, State, Tally, Watch

T = TypeVar("T", Memory, Explanation, AddContext, ClauseResult, Trend, Tally, Note)

DAMAGED = "its record in the database is damaged"
_DECODE_ERRORS = (ValueError, TypeError, KeyError, AttributeError)
_compact_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode

# The columns whose names differ from their fields'.
_COLUMN_FOR = {"explanation": "insight", "environment": "surroundings", "after": "after_id"}
_FIELD_FOR = {column: field for field, column in _COLUMN_FOR.items()}

_WATCH_FIELDS = tuple(field.name for field in fields(Watch) if field.name != "members")
WATCH_COLUMNS = tuple(_COLUMN_FOR.get(name, name) for name in _WATCH_FIELDS)
DEFINITION_COLUMNS = ("keys", "supplement", "folder", "surroundings", "assistant", "source")
DELIVERY_COLUMNS = tuple(_COLUMN_FOR.get(field.name, field.name) for field in fields(Delivery))


@dataclass(frozen=True, slots=True)
class StoredDefinition:
    """A definition with its typed secrets hidden."""

    keys: Mapping[str, Any]
    add_context: AddContext
    folder: str
    # The name of the private file. It is given when the watch is added.
    environment: str = ""
    assistant: bool = False
    # The whole definition as it was given, with its variables open, if that differs from `keys`.
    source: Mapping[str, Any] | None = None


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
    values = (getattr(watch, _FIELD_FOR.get(column, column)) for column in columns)
    return [_as_json(value) if isinstance(value, Memory | Explanation | tuple) else value for value in values]


def _as_json(value: Memory | Explanation | tuple[Any, ...]) -> str:
    if isinstance(value, tuple):
        return json.dumps(value._asdict() if isinstance(value, Tally) else [note._asdict() for note in value])
    return dump_fields(value)


def with_members(watches: Sequence[Watch]) -> list[Watch]:
    """Put each watch under its group, given in the order of their ids. Returns those whose group is not among them."""
    below: dict[int | None, list[Watch]] = {}
    for watch in reversed(watches):
        members = below.pop(watch.id, None)
        whole = replace(watch, members=tuple(reversed(members))) if members else watch
        below.setdefault(watch.parent, []).append(whole)
    return sorted((watch for rest in below.values() for watch in rest), key=lambda watch: watch.id or 0)


def dump_fields(value: Memory | Explanation | AddContext) -> str:
    named = {name: getattr(value, name) for name in value.__match_args__}
    if isinstance(value, Explanation):
        named |= {"clauses": [why._asdict() for why in value.clauses], "trend": value.trend and value.trend._asdict()}
    return _compact_json(named)


def watch_from(row: Sequence[Any]) -> Watch:
    """If it is damaged, its `error` is DAMAGED."""
    values = dict(zip(_WATCH_FIELDS, row, strict=True))
    values |= {flag: bool(values[flag]) for flag in ("chip", "late", "already", "unseen", "skipped", "queued")}
    for column, (read, blank) in _READERS.items():
        try:
            values[column] = None if values[column] is None else read(values[column])
        except _DECODE_ERRORS:
            values |= {column: blank, "error": DAMAGED}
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
    values: dict[str, Any] = {name: _tuples(value) for name, value in named.items() if name in kind.__match_args__}
    return kind(**values)


def _tuples(value: object) -> object:
    return tuple(_tuples(item) for item in value) if isinstance(value, list) else value


# For each column that can be garbled: how it is read, and what stands in for it.
_READERS: dict[str, tuple[Callable[[str], object], object]] = {
    "state": (State, State.ERRORED),
    "reason": (Reason, None),
    "tally": (lambda text: _load(Tally, json.loads(text)), Tally(0)),
    "notes": (lambda text: tuple(_load(Note, note) for note in json.loads(text)), ()),
    "memory": (lambda text: _load(Memory, json.loads(text)), Memory()),
    "explanation": (_explanation_from, Explanation()),
}
