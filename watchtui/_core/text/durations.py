"""Durations, as people type and read them."""

import re

from watchtui._core.errors import Refusal
from watchtui._core.text.lazy_regex import lazy_regex

_LONGEST = 3650 * 86400
_UNITS = {
    spelling: seconds
    for spellings, seconds in {
        "ms msec msecs millisecond milliseconds": 0.001,
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86400,
        "w week weeks": 7 * 86400,
    }.items()
    for spelling in spellings.split()
}
_NUMBER = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)"
_PART = lazy_regex(rf"({_NUMBER})\s*([a-z]+)(?:,?\s+and\s+|,?\s*)")
_MAX_LENGTH = 100


def parse_duration(text: str) -> float:
    """The seconds in `90`, `500ms`, `1h30m` or `2 Hours`."""
    if len(typed := text.strip()) > _MAX_LENGTH:
        raise Refusal("this is too long to be a duration; write it like 90s, 10m, 1h30m or 2d")
    seconds = _seconds(re.sub("^[-+−]", "", typed.lower()))
    if seconds is None:
        raise Refusal(f'"{typed}" {_why_not(typed)}')
    if seconds <= 0 or typed.startswith(("-", "−")):
        raise Refusal(f'"{typed}" must be more than zero')
    if seconds > _LONGEST:
        raise Refusal(f'"{typed}" is over the limit of 10 years')
    return seconds


def _seconds(text: str) -> float | None:
    if re.fullmatch(rf"{_NUMBER}(?:e[+-]?[0-9]+)?", text):
        return float(text)
    parts = _PART.findall(text)
    units = [_UNITS.get(unit) for _, unit in parts]
    if not parts or _PART.sub("", text) or None in units or len(set(units)) < len(units):
        return None
    return sum(float(number) * _UNITS[unit] for number, unit in parts)


def _why_not(typed: str) -> str:
    if ":" in typed:
        return "could be hours or minutes; give the units, as in 1h30m or 1m30s"
    if re.search(r"[0-9],[0-9]", typed):
        return "has a comma, which could mark decimals or thousands; write 1.5 or 1500"
    return "is not a duration; write it like 90s, 10m, 1h30m or 2d"


def spell_duration(seconds: float) -> str:
    """The two largest units, as in `1h30m`; tenths below ten seconds."""
    seconds = max(seconds, 0)
    if seconds < 10:
        return f"{round(seconds, 1):g}s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "m"), (rest, "s")]
    first = next(index for index, (count, _) in enumerate(parts) if count)
    return "".join(f"{count}{unit}" for count, unit in parts[first : first + 2] if count)
