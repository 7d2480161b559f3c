"""Values as they are stored, and back."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from watchtui._core.outbox import Delivery, Status
from watchtui._core.supplement import Supplement
from watchtui._core.watch import Insight, Memory, Reason, State, Trend, Watch, Why

WATCH_COLUMNS = tuple(field.name for field in fields(Watch))
DELIVERY_COLUMNS = tuple(field.name for field in fields(Delivery))


@dataclass(frozen=True, slots=True)
class StoredDefinition:
    """A definition with its typed secrets hidden."""

    keys: Mapping[str, Any]
    supplement: Supplement
    folder: str
    # The name of the private file. It is given when the watch is added.
    surroundings: str = ""
    assistant: bool = False


class Summary(NamedTuple):
    """What a list shows of a watch. It is light enough to hold for every watch."""

    id: int
    state: State
    name: str
    target: str
    polls: int
    max_polls: int | None
    created_at: float
    deadline: float | None
    ended_at: float | None
    sees: str
    error: str | None
    progress: str | None
    chip: bool
    message: str | None
    already: bool
    late: bool
    seq: int | None
    unseen: bool
    # One of its messages or actions has failed, or is being retried.
    troubled: bool


class Change(NamedTuple):
    """A poll on which what the watch saw was new."""

    number: int
    at: float
    poll: int
    stage: int
    sees: str
    error: str | None
    reading: str | None


class Bound(NamedTuple):
    """What other processes may change of an active watch."""

    deadline: float | None
    max_polls: int | None
    nudges: int


def watch_values(watch: Watch, columns: Sequence[str]) -> list[object]:
    values = (getattr(watch, column) for column in columns)
    return [dump_fields(value) if isinstance(value, Memory | Insight) else value for value in values]


def dump_fields(value: Memory | Insight | Supplement) -> str:
    return json.dumps({name: getattr(value, name) for name in value.__slots__}, separators=(",", ":"))


def watch_from(row: Sequence[Any]) -> Watch:
    values = dict(zip(WATCH_COLUMNS, row, strict=True))
    insight = _load_fields(values["insight"])
    insight["clauses"] = tuple(Why(*why) for why in insight["clauses"])
    insight["trend"] = insight["trend"] and Trend(*insight["trend"])
    values |= {flag: bool(values[flag]) for flag in ("chip", "late", "already", "unseen")}
    values |= {
        "state": State(values["state"]),
        "reason": values["reason"] and Reason(values["reason"]),
        "memory": Memory(**_load_fields(values["memory"])),
        "insight": Insight(**insight),
    }
    return Watch(**values)


def definition_from(keys: str, supplement: str, folder: str, surroundings: str, assistant: int) -> StoredDefinition:
    supplied = Supplement(**_load_fields(supplement))
    return StoredDefinition(json.loads(keys), supplied, json.loads(folder), surroundings, bool(assistant))


def delivery_from(row: Sequence[Any]) -> Delivery:
    values = dict(zip(DELIVERY_COLUMNS, row, strict=True))
    values |= {"payload": json.loads(values["payload"]), "status": Status(values["status"])}
    return Delivery(**values)


def _load_fields(text: str) -> dict[str, Any]:
    return {name: _tuples(value) for name, value in json.loads(text).items()}


def _tuples(value: object) -> object:
    return tuple(_tuples(item) for item in value) if isinstance(value, list) else value
