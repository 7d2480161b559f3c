"""What an adapter may do, and what it is told of the watch."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from types import MappingProxyType
from typing import Any, NamedTuple

from watchtui._core.reading import Reading
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.values import dump_json, poll_of, spell
from watchtui._targets.target import Context

# What ended this shortly before a watch was added is taken for the run that it was added for.
_RECENT_SECONDS = 60


class Goal(NamedTuple):
    """What the watch that polls a tool waits for. The defaults are those of a single call."""

    # The conditions for success, as they were written.
    until: str = ""
    # They are the user's own, and not the preset's.
    is_typed: bool = False
    # They are the preset's, or name it as ready().
    uses_preset: bool = True
    added_at: float | None = None
    # It is stored or follows a job, and so reports that something has happened, where `wait` asks whether it is so.
    reports_event: bool = False
    # Nothing before it can have removed its object, so an object that it never saw may be misspelt.
    must_see_object: bool = False

    def is_recent(self, moment: float) -> bool:
        return self.added_at is not None and moment >= self.added_at - _RECENT_SECONDS

    def left_over(self, ended_at: float | None) -> str | None:
        """The reason for waiting, if a run that ended then is an earlier one than the watch is about."""
        if not self.reports_event or self.is_typed or not self.added_at or not ended_at or self.is_recent(ended_at):
            return None
        age = spell_duration(round(self.added_at - ended_at))
        return f"it ended {age} before this watch was added; waiting for a new run, or give until: ready() to take that"


class Adapter:
    """Adapts one service's replies for one watch or call. This base class changes nothing."""

    # The arguments of the run whose reading is being adapted.
    args: Mapping[str, object] = MappingProxyType({})
    goal = Goal()

    def check(self, typed: Mapping[str, object], args: Mapping[str, object], base_url: object) -> None:
        """Raise Refusal if a new watch could never work. `args` are the `typed` arguments after their rewrites."""

    async def adapt(self, reading: Reading, context: Context) -> Reading:
        """A readable reading, as the manifest's and the watch's conditions get it."""
        return reading

    async def adapt_failure(self, reading: Reading, context: Context) -> Reading:
        """The same for an unreadable one."""
        return reading


class FieldAdapter(Adapter):
    """Adds fields to a JSON reply. It takes none away, since a watch's own conditions may name any of them."""

    async def adapt(self, reading: Reading, context: Context) -> Reading:
        poll = poll_of(reading.text or "")
        return with_fields(reading, poll, self.further_fields(poll)) if isinstance(poll, Mapping) else reading

    def further_fields(self, poll: Mapping[str, Any]) -> Mapping[str, object]:
        raise NotImplementedError


def with_fields(reading: Reading, poll: Mapping[str, object], fields: Mapping[str, object]) -> Reading:
    """`poll` is the parsed reply. Conditions get these fields too, while a search still gets what the service sent."""
    if not fields:
        return reading
    reply = (reading.text or "").rstrip()
    if poll and "_raw" not in poll and reply.endswith("}") and poll.keys().isdisjoint(fields):
        text = f"{reply[:-1]}, {dump_json(fields)[1:]}"  # spelling the whole reply again is most of a poll's cost
    else:
        text = dump_json({**poll, **fields})
    return replace(reading, text=text, searched=reading.text)


def values_by_line(value: object) -> str:
    """What a search gets of JSON that watchtui wrote: its values, without its keys and punctuation."""
    if isinstance(value, Mapping | list):
        return "\n".join(map(values_by_line, value.values() if isinstance(value, Mapping) else value))
    return "" if value is None else spell(value)


def timestamp_of(moment: object) -> float | None:
    """Of a time in ISO 8601. Services give the year 1 for "never"."""
    try:
        return max(datetime.fromisoformat(str(moment)).timestamp(), 0) or None
    except (ValueError, OverflowError):
        return None
