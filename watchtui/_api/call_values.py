"""What a `call` has returned, as the text of a reading."""

import reprlib
from collections.abc import Collection, Mapping, Sequence, Set, ValuesView
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from os import PathLike
from typing import Any
from uuid import UUID

from watchtui._core.conditions.read_paths import FieldPath
from watchtui._core.text.values import MAX_DEPTH, dump_json

# One object may lead to all the others of a program, so those that no condition names are followed only this deep.
_OBJECT_DEPTH = 4
_LEFT_OUT = "…"
_MISSING = object()

_short = reprlib.Repr()
_short.maxlevel, _short.maxdict, _short.maxlist = 3, 8, 8
# A text that was cut might end in a part of a secret, which could then not be masked. The engine masks, and then cuts.
_short.maxstring = _short.maxother = 100_000


def in_words(value: object) -> str:
    return _short.repr(value)


def as_text(value: object, wanted: Collection[FieldPath]) -> str:
    """Text is left as it is, as a command's output would be. Anything else becomes JSON."""
    data = _as_data(value, wanted, _OBJECT_DEPTH, ())
    return data if isinstance(data, str) else dump_json(data)


def _as_data(value: Any, wanted: Collection[FieldPath], objects_left: int, above: tuple[int, ...]) -> object:
    if isinstance(value, Enum):
        return _as_data(value.value, wanted, objects_left, above)
    if value is None or isinstance(value, str | int | float | Decimal):
        return value
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    names = {path[0] for path in wanted if path and isinstance(path[0], str)}
    if isinstance(value, date | time | timedelta | PathLike | UUID) and not names:
        return _as_scalar(value)
    if len(above) >= MAX_DEPTH // 2 or (id(value) in above and not any(wanted)):
        return _LEFT_OUT
    above = (*above, id(value))
    if isinstance(value, Mapping | Sequence) and hasattr(value, "keys"):  # a row of sqlite3 is a sequence
        items = {key: value[key] for key in value.keys()}  # noqa: SIM118
    elif isinstance(value, Sequence | Set | ValuesView) and not hasattr(value, "_fields"):
        below = [path[1:] for path in wanted if path]
        return [_as_data(item, below, objects_left, above) for item in value]
    elif objects_left <= 0 and not any(wanted):
        return _LEFT_OUT
    elif items := _attributes(value, names):
        objects_left -= 1
    else:
        return str(value)
    fields = {}
    for key, item in items.items():
        name = str(key.value if isinstance(key, Enum) else key)
        below = [path[1:] for path in wanted if path and (path[0] is None or str(path[0]) == name)]
        fields[name] = _as_data(item, below, objects_left, above)
    return fields


def _as_scalar(value: object) -> object:
    if isinstance(value, timedelta):
        return value.total_seconds()
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _attributes(value: object, named: Set[str]) -> dict[str, object]:
    """The public ones that it holds, and the `named` ones however they are made. A property may cost a request."""
    slots = (getattr(kind, "__slots__", ()) for kind in type(value).__mro__)
    held = [*getattr(type(value), "_fields", ()), *getattr(value, "__dict__", ()), *(n for each in slots for n in each)]
    found = {name: getattr(value, name, _MISSING) for name in (*(n for n in held if n[:1] != "_"), *sorted(named))}
    # A method that was named without being called is left missing, or it would always be true.
    return {name: item for name, item in found.items() if item is not _MISSING and not _is_function(item)}


def _is_function(item: object) -> bool:
    return callable(item) and hasattr(item, "__name__")
