"""PostgreSQL's values as psql shows them, where asyncpg would give something else."""

import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

import asyncpg
from asyncpg.types import Attribute, Type

from watchtui._targets.databases.rows import JsonColumn

_EPOCH = datetime(2000, 1, 1)
_MICROSECONDS_IN_DAY = 86_400_000_000


async def set_codecs(connection: "asyncpg.Connection[Any]") -> None:
    """asyncpg's own would give one value for both 9999-12-31 and infinity."""
    for name, decoder in _DECODERS.items():
        await connection.set_type_codec(name, schema="pg_catalog", encoder=tuple, decoder=decoder, format="tuple")


def with_text_casts(query: str, columns: Sequence[Attribute]) -> str | None:
    """The query with the server's own spelling of each column that has no value in JSON. None if there is none."""
    names = [f"c{number}" for number in range(len(columns))]
    cast = [_cast(name, column.type) for name, column in zip(names, columns, strict=True)]
    return None if cast == names else f"SELECT {', '.join(cast)} FROM (\n{query}\n) AS watchtui ({', '.join(names)})"


def converted(values: Sequence[Any], type_: Type) -> Sequence[object]:
    """One column of a batch."""
    convert = _CONVERTERS.get(type_.name.removesuffix("[]"))
    return _converted(values, convert) if convert else values


def _cast(column: str, type_: Type) -> str:
    if type_.schema == "pg_catalog" and type_.name.removesuffix("[]") in _UNCAST:
        return column
    if type_.name == "inet":  # as text it would gain a /32
        return f"pg_catalog.abbrev({column})"
    return f"{column}::text[]" if type_.kind == "array" else f"{column}::text"


def _converted(values: Sequence[Any], convert: Callable[[Any], object]) -> list[object]:
    return [
        _converted(value, convert) if isinstance(value, list) else None if value is None else convert(value)
        for value in values
    ]


def _date(parts: tuple[int]) -> date | str:
    return _infinity(parts[0], 31) or _EPOCH.date() + timedelta(days=parts[0])


def _timestamp(parts: tuple[int], epoch: datetime = _EPOCH) -> datetime | str:
    return _infinity(parts[0], 63) or epoch + timedelta(microseconds=parts[0])


def _interval(parts: tuple[int, int, int]) -> Decimal | str:
    """In seconds, as `extract(epoch …)` counts them: a month has 30 days, and a year 365.25."""
    months, days, microseconds = parts
    years = int(months / 12)
    microseconds += (years * 1461 + ((months - 12 * years) * 30 + days) * 4) * _MICROSECONDS_IN_DAY // 4
    return _infinity(months, 31) or Decimal(microseconds).scaleb(-6).normalize()


def _infinity(number: int, bits: int) -> str | None:
    return {2**bits - 1: "infinity", -(2**bits): "-infinity"}.get(number)


def _single_precision(value: float) -> float:
    """The shortest number that is this `real`, as psql shows it: 0.1, not 0.10000000149011612."""
    for digits in range(1, 9):
        with suppress(OverflowError):
            if struct.pack("f", short := float(f"{value:.{digits}g}")) == struct.pack("f", value):
                return short
    return float(f"{value:.9g}")


def _range(value: "asyncpg.Range[Any]") -> object:
    return "empty" if value.isempty else {"lower": value.lower, "upper": value.upper}


def _lsn(position: int) -> str:
    return f"{position >> 32 & 0xFFFFFFFF:X}/{position & 0xFFFFFFFF:X}"


_DECODERS: dict[str, Callable[[Any], object]] = {
    "date": _date,
    "timestamp": _timestamp,
    "timestamptz": partial(_timestamp, epoch=_EPOCH.replace(tzinfo=UTC)),
    "interval": _interval,
}
_CONVERTERS: dict[str, Callable[[Any], object]] = {
    "json": JsonColumn,
    "jsonb": JsonColumn,
    # SQL's own comparisons ignore the padding of a char(10).
    "bpchar": lambda text: text.rstrip(" "),
    "float4": _single_precision,
    "pg_lsn": _lsn,
    **dict.fromkeys(("bit", "varbit"), lambda bits: bits.as_string().replace(" ", "")),
    **dict.fromkeys(("int4range", "int8range", "numrange", "daterange", "tsrange", "tstzrange"), _range),
}
_UNCAST = {
    *("bool", "int2", "int4", "int8", "oid", "xid", "xid8", "numeric", "float8"),
    *("text", "varchar", "name", "xml", "uuid", "bytea", "time", "timetz", "void"),
    *_DECODERS,
    *_CONVERTERS,
}
