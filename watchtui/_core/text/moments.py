"""A moment in the past, as people type it."""

import re
from datetime import datetime, timedelta

from watchtui._core.errors import Refusal
from watchtui._core.text.durations import parse_duration

_FORMS = "write a duration (12h), a time of day (20:00) or a date (2026-01-05 20:00)"


def parse_since(text: str, now: float) -> float:
    """`12h` ago, the last time that it was `20:00`, or a date. Times are local unless they give their zone."""
    typed = text.strip()
    try:
        if re.fullmatch(r"[0-9]{1,2}(:[0-9]{2}){1,2}", typed):
            hour, minute, second, *_ = map(int, [*typed.split(":"), "0"])
            today = datetime.fromtimestamp(now).replace(hour=hour, minute=minute, second=second, microsecond=0)
            return (today if today.timestamp() <= now else today - timedelta(days=1)).timestamp()
        if not re.match(r"[0-9]{4}-", typed):
            return now - parse_duration(typed.removesuffix(" ago"))
        moment = datetime.fromisoformat(typed).timestamp()
    except (ValueError, OverflowError, Refusal):
        raise Refusal(f'"{typed[:100]}" is no time; {_FORMS}', key="since") from None
    if moment > now:
        raise Refusal(f'"{typed}" has not come yet', key="since")
    return max(moment, 0)
