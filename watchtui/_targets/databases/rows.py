"""A query's rows as the JSON text of a reading, with exact numbers, and within the limit on its size."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from json.encoder import encode_basestring
from typing import Any

from watchtui._core.reading import MAX_READING_BYTES, Cause, Reading
from watchtui._core.text.plurals import counted
from watchtui._core.text.values import dump_json, parse_json
from watchtui._targets.failures import OVER_THE_LIMIT, Unreadable

ROWS_PER_FETCH = 2000
# Narrow rows cost far more time and memory than their bytes suggest.
MAX_ROWS = 1_000_000


class TooLarge(Unreadable):
    """The result is past a limit."""

    def __init__(self, how: str = OVER_THE_LIMIT) -> None:
        super().__init__(Cause.DENIED, f"the query's result is {how}; ask for a count, or fewer rows", answered=True)


class JsonColumn(str):
    """JSON as the server wrote it. It becomes fields, and is searched as it is."""


class Rows:
    """Takes rows a batch at a time, and keeps only their text."""

    def __init__(self, columns: Iterable[str], *, searched: bool) -> None:
        """`searched` says that a condition looks for text in the values."""
        self._lines: list[str] | None = [] if searched else None
        names = (encode_basestring(name).replace("%", "%%") for name in _distinct(columns))
        self._row_template = "{" + ", ".join(f"{name}: %s" for name in names) + "}"
        self._batches: list[str] = []
        self._value: str | None = None
        self._count = 0
        self._bytes = 0

    def add(self, columns: Sequence[Sequence[Any]]) -> None:
        """A batch, column by column, which lets the commonest types be spelled without a Python call for each."""
        if not columns:
            return
        self._count += len(columns[0])
        if self._count > MAX_ROWS:
            raise TooLarge(f"over the limit of {MAX_ROWS:,} rows")
        spelled = [_spell_column(column) for column in columns]
        if self._value is None:
            self._value = spelled[0][0]
        batch = ", ".join(map(self._row_template.__mod__, zip(*spelled, strict=True)))
        self._bytes += len(batch.encode(errors="replace"))
        if self._bytes > MAX_READING_BYTES:
            raise TooLarge
        self._batches.append(batch)
        if self._lines is not None:
            self._lines.append(as_lines(list(zip(*columns, strict=True))))

    def reading(self, **facts: object) -> Reading:
        """Without a row there is no `value`, so that `value != "running"` is unknown rather than true."""
        value = "" if self._value is None else f'"value": {self._value}, '
        text = f'{{{value}"rows": [{", ".join(self._batches)}]}}'
        searched = None if self._lines is None else "\n".join(self._lines)
        return Reading(text=text, searched=searched, facts=facts, summary=counted(self._count, "row"))


def _distinct(columns: Iterable[str]) -> list[str]:
    """A second `count` becomes `count_2`, where a mapping would lose one of the two."""
    given = list(columns)
    names: list[str] = []
    for column in given:
        name, number = column, 1
        while name in names or (number > 1 and name in given):
            number += 1
            name = f"{column}_{number}"
        names.append(name)
    return names


def _spell_column(column: Sequence[Any]) -> list[str]:
    types = set(map(type, column))
    if types == {int}:
        return list(map(str, column))
    return list(map(encode_basestring if types == {str} else spell_value, column))


def spell_value(value: object) -> str:
    """JSON for whatever a driver returns."""
    if isinstance(value, Decimal | float) and not (
        value.is_finite() if isinstance(value, Decimal) else math.isfinite(value)
    ):
        return f'"{Decimal(value)}"'  # as null, it would pass for NULL
    if isinstance(value, Decimal):
        return f"{value:f}" if abs(value.adjusted()) < 1000 else str(value)
    if isinstance(value, JsonColumn):
        try:
            return spell_value(parse_json(value))
        except ValueError:  # nested too deeply
            return encode_basestring(value)
    if isinstance(value, date | time):
        return f'"{value.isoformat()}"'
    if isinstance(value, bytes):
        return encode_basestring(_text_or_hex(value))
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{spell_value(key)}: {spell_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(spell_value, value)) + "]"
    return dump_json(value)


def as_lines(value: object) -> str:
    """The values one to a line, without names, quotes or escapes. NULL is an empty line."""
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping | list | tuple):
        return "\n".join(map(as_lines, value.values() if isinstance(value, Mapping) else value))
    if isinstance(value, bytes):
        return _text_or_hex(value)
    return "" if value is None else spell_value(value).strip('"')


def _text_or_hex(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return f"\\x{value.hex()}"
