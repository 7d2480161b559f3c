"""Reading `at`: a time of day, or a date and a time, with a zone or in the local one."""

import re
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo

from watchtui._core.errors import Refusal

_FORM = (
    r"(?:(\d{4})-(\d\d?)-(\d\d?)[T ]\s*)?(\d\d?):(\d\d)(?::(\d\d)(\.\d+)?)?"
    r"\s*([ap]m\b)?\s*(?:(Z|UTC|GMT)|([+-])(\d\d):?(\d\d)?|([A-Za-z_]+(?:/[\w+-]+)+))?"
)


def start_time(typed: str, now: float) -> float:
    """A time of day means the next one. Raises Refusal for a past time, and one that the clocks skip or double."""
    if not (found := re.fullmatch(_FORM, typed.strip(), re.IGNORECASE | re.ASCII)):
        raise Refusal("write 02:00, or 2027-03-14 02:00, with a zone such as Z, +01:00 or Europe/Berlin if need be")
    year, month, day, hour, minute, second, fraction, half = found.groups()[:8]
    zone = _zone(*found.groups()[8:])
    try:
        first = date(int(year), int(month), int(day)) if year else datetime.fromtimestamp(now, zone).date()
        if half and not 1 <= int(hour) <= 12:
            raise ValueError
        hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
        moment = datetime(first.year, first.month, first.day, hours, int(minute), int(second or 0), tzinfo=zone)
        moment += timedelta(seconds=float(fraction or 0))
        if not year and max(_meanings(moment)) <= now:
            moment += timedelta(days=1)
        earlier, later = _meanings(moment)
    except (ValueError, OverflowError):
        raise Refusal(f'"{typed[:40]}" is no date or time of day') from None
    if earlier != later:
        what = "comes twice" if earlier < later else "is skipped"
        raise Refusal(f"{moment:%Y-%m-%d %H:%M} {what} as the clocks change; give it with an offset, such as +01:00")
    if earlier <= now:
        raise Refusal(f"{typed.strip()} is in the past; leave at out to begin now")
    return earlier


def _meanings(moment: datetime) -> tuple[float, float]:
    return moment.replace(fold=0).timestamp(), moment.replace(fold=1).timestamp()


def _zone(utc: str | None, sign: str | None, hours: str | None, minutes: str | None, name: str | None) -> tzinfo | None:
    if name:
        from zoneinfo import ZoneInfo

        try:
            return ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise Refusal(f'unknown time zone "{name[:40]}"; write it as in Europe/Berlin, or as +01:00') from None
    if sign:
        if int(hours or 0) > 23:
            raise Refusal("a zone's offset is less than 24 hours")
        return timezone(int(f"{sign}1") * timedelta(hours=int(hours or 0), minutes=int(minutes or 0)))
    return UTC if utc else None
