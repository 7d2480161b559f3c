"""JSON values with exact numbers: reading, spelling and telling apart."""

import json
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from decimal import Decimal, InvalidOperation
from enum import Enum
from typing import Any, Final

from watchtui._core.text.lazy_regex import lazy_regex

# Deep enough for any real reply, and shallow enough for every recursive walker in the project.
MAX_DEPTH = 200
TOO_DEEP = f"it nests more than {MAX_DEPTH} levels deep"
# `int` takes quadratic time over long digits, and Python refuses to convert them; `Decimal` has neither fault.
MAX_INT_DIGITS = 600
_PYTHONS_DIGITS = 4300
# Normalizing takes quadratic time over a run of accents.
_MAX_NORMALIZED = 300

_FIRST_CHARACTERS = frozenset('{["-0123456789tfn')
_UNPRINTABLE = lazy_regex("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_encode_text = json.JSONEncoder(ensure_ascii=False).encode


class Unknown(Enum):
    """A value that isn't there, which is not the same as null."""

    UNKNOWN = "unknown"

    def __repr__(self) -> str:
        return "UNKNOWN"


UNKNOWN: Final = Unknown.UNKNOWN


class _Spelled(Decimal):
    """A number that `Decimal` would spell differently from its source, such as 1e3."""

    spelling: str

    def __str__(self) -> str:
        return self.spelling


def exact_number(spelling: str) -> Decimal | float:
    """The number with this spelling, or NaN if its exponent is past all arithmetic."""
    try:
        number = Decimal(spelling)
    except InvalidOperation:
        return math.nan
    if str(number) == spelling:
        return number
    spelled = _Spelled(spelling)
    spelled.spelling = spelling
    return spelled


def _integer(digits: str) -> int | Decimal:
    return int(digits) if len(digits) <= MAX_INT_DIGITS else Decimal(digits)


_SMALL = json.JSONDecoder(parse_float=exact_number)
# The C scanner keeps the GIL until it calls back into Python, so the no-op hook lets other threads run.
_LARGE = json.JSONDecoder(parse_float=exact_number, parse_int=_integer, object_hook=lambda mapping: mapping)
# A long list of texts or of lists makes no such call. The scanner that is written in Python is slower, but lets go.
_LONG_LIST = json.JSONDecoder(parse_float=exact_number, parse_int=_integer)
_LONG_LIST.scan_once = json.scanner.py_make_scanner(_LONG_LIST)  # type: ignore[attr-defined]
_CHUNK = 2**20
_MANY_VALUES = 20_000


def parse_json(text: str) -> object:
    """The value that `text` spells. Raises ValueError if it is not JSON, or is nested deeper than `MAX_DEPTH`."""
    text = text.removeprefix("\ufeff").strip()
    if text[:1] not in _FIRST_CHARACTERS:
        raise ValueError("not JSON")
    try:
        value = _decoder_for(text).decode(text)
        if text.count("[") + text.count("{") <= MAX_DEPTH or is_shallow(value):
            return value
    except RecursionError:
        pass
    raise ValueError(f"JSON nested more than {MAX_DEPTH} levels deep")


def json_error(text: str, error: ValueError) -> str | None:
    """The error of `parse_json` in words, if the text begins as a JSON object does."""
    if not re.match(r'[\s\[]*\{\s*["\'/]', text):
        return None
    if isinstance(error, json.JSONDecodeError):
        return f"it breaks at line {error.lineno}, column {error.colno}"
    return TOO_DEEP


def _decoder_for(text: str) -> json.JSONDecoder:
    if len(text) <= MAX_INT_DIGITS:
        return _SMALL
    for start in range(0, len(text) - _CHUNK, _CHUNK):
        if text.find('":', start, start + _CHUNK) < 0 and text.count(",", start, start + _CHUNK) > _MANY_VALUES:
            return _LONG_LIST
    return _LARGE


def is_shallow(value: object) -> bool:
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return True
    return False


def poll_of(text: str) -> object:
    """What conditions and templates know as `poll`."""
    try:
        return parse_json(text)
    except ValueError:
        return {"_raw": text}


def portable(value: object) -> object:
    """With the whole numbers that Python's `json` would refuse to read turned into text."""
    if isinstance(value, dict):
        return {key: portable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [portable(item) for item in value]
    too_long = isinstance(value, Decimal) and len(str(value)) > _PYTHONS_DIGITS and str(value)[1:].isdigit()
    return str(value) if too_long else value


def dump_json(value: object, indent: int | None = None) -> str:
    """Valid JSON that is safe to print. What JSON can't hold (NaN, infinity, UNKNOWN) becomes null."""
    dumped = _dump(value, "" if indent is None else "\n", " " * (indent or 0))
    if dumped.isprintable():
        return dumped
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", dumped)


def _dump(value: object, margin: str, step: str) -> str:
    if isinstance(value, str):
        return _encode_text(value)
    if value is None or value is UNKNOWN:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return repr(value) if math.isfinite(value) else "null"
    if isinstance(value, int):
        return str(Decimal(value))
    if isinstance(value, Decimal):
        return str(value) if value.is_finite() else "null"
    inner = margin + step
    if isinstance(value, Mapping):
        pairs = [f"{_encode_text(spell(key))}: {_dump(item, inner, step)}" for key, item in value.items()]
        return _enclose("{}", pairs, margin, inner)
    if isinstance(value, list | tuple):
        return _enclose("[]", [_dump(item, inner, step) for item in value], margin, inner)
    return _encode_text(str(value))


def _enclose(brackets: str, parts: Iterable[str], margin: str, inner: str) -> str:
    body = ("," + (inner or " ")).join(parts)
    return f"{brackets[0]}{inner}{body}{margin}{brackets[1]}" if body else brackets


def spell(value: object) -> str:
    """Text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else dump_json(value)


def accent_forms(text: str) -> tuple[str, ...]:
    """The text, also with its accents joined to their letters, and apart from them as macOS may write them."""
    if text.isascii() or len(text) > _MAX_NORMALIZED:
        return (text,)
    return tuple(dict.fromkeys((text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text))))


def digest(value: object) -> str:
    """A short, stable hash of a value. The order of keys doesn't matter, and 7, 7.0 and "7" are the same."""
    from hashlib import blake2b

    if isinstance(value, int | float | Decimal):
        value = spell(value if isinstance(value, int) else _plain(Decimal(str(value))))
    encoder, hashed = json.JSONEncoder(sort_keys=True, default=_plain), blake2b(digest_size=12)
    # Encoding at one go is quicker, but keeps the GIL.
    for piece in encoder.iterencode(value) if _is_large(value) else [encoder.encode(value)]:
        hashed.update(piece.encode())
    return hashed.hexdigest()


def _is_large(value: object) -> bool:
    found = [value]
    for each in found:
        if isinstance(each, dict | list | tuple):
            if len(found) + len(each) > _MANY_VALUES:
                return True
            found += each.values() if isinstance(each, dict) else each
    return False


def _plain(value: object) -> object:
    """One form, which `json` can write, for all the spellings of a value."""
    if isinstance(value, Mapping):
        return dict(value)
    if not isinstance(value, Decimal) or not value.is_finite():
        return {"": repr(value)}
    if not value:
        return 0
    if abs(value.adjusted()) < MAX_INT_DIGITS:
        return int(value) if value == value.to_integral_value() else f"{value:f}".rstrip("0")
    mantissa, _, exponent = f"{value:e}".partition("e")
    return f"{mantissa.rstrip('0').rstrip('.')}e{exponent}"
