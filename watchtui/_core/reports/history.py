"""All that is kept of one watch, and the words for it that the receipt and the dashboard share."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol

from watchtui._core.definitions.parse import read_action
from watchtui._core.reports.diff import changed_fields
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.plurals import counted
from watchtui._core.text.templates import render_argv
from watchtui._core.verdicts.groups.telling import with_secrets_masked
from watchtui._core.verdicts.outbox import Delivery, Status
from watchtui._core.watch import Watch


class RecordedChange(Protocol):
    """A poll on which what the watch saw was new."""

    @property
    def number(self) -> int: ...
    @property
    def at(self) -> float: ...
    @property
    def poll(self) -> int: ...
    @property
    def stage(self) -> int: ...
    @property
    def sees(self) -> str: ...
    @property
    def error(self) -> str | None: ...
    @property
    def reading(self) -> str | None: ...


@dataclass(frozen=True, slots=True)
class History:
    """A watch with its definition, its recorded changes and its deliveries."""

    watch: Watch
    # The definition as it was given, and what its tool's preset added. Typed secrets read `***` in both.
    keys: Mapping[str, Any]
    preset: Mapping[str, Any]
    folder: str
    # Oldest first. Their numbers have a gap where changes were dropped.
    changes: Sequence[RecordedChange]
    deliveries: Sequence[Delivery]
    # The retry or rollback that has gone on from it, in words.
    next_run: str | None = None


def local_time(moment: float, form: str = "%Y-%m-%d %H:%M:%S %z") -> str:
    return datetime.fromtimestamp(moment).astimezone().strftime(form)


def polls_made(watch: Watch) -> str:
    return f"{watch.polls} of {watch.max_polls}" if watch.max_polls else str(watch.polls)


def time_left(watch: Watch, now: float) -> str | None:
    if watch.deadline is None or not watch.active or watch.unwinding:
        return None
    now = watch.paused_at or now  # its clock stands still
    return f"{spell_duration(watch.deadline - now)} left" if now < watch.deadline else "overdue"


def what_was_new(history: History, index: int) -> str:
    """A change in a few words. If the condition's own values stayed the same, it names the fields that changed."""
    change, earlier = history.changes[index], history.changes[index - 1] if index else None
    stages = history.watch.explanation.stages
    news = change.sees or change.error or "a new reading"
    if earlier is None or earlier.stage != change.stage:
        # An edit may have left it fewer stages than it had then.
        return f'{news} (now waiting for "{stages[change.stage]}")' if change.stage < len(stages) else news
    if earlier.sees == change.sees and earlier.number == change.number - 1 and earlier.reading and change.reading:
        return changed_fields(earlier.reading, change.reading) or news
    return news


def clock_form(history: History) -> str:
    """How to write a change's time: with the date only if the watch has seen more than one day."""
    days = {local_time(at, "%F") for at in (history.watch.created_at, *(change.at for change in history.changes[-1:]))}
    return "%H:%M:%S" if len(days) == 1 else "%m-%d %H:%M:%S"


def describe_delivery(delivery: Delivery) -> str:
    """What was to be done."""
    if delivery.channel:
        return f"message to {delivery.channel}"
    return f"{delivery.payload['key']}: {describe_action(delivery.payload['action'], delivery.payload['values'])}"


def describe_action(stored: Mapping[str, Any], values: Mapping[str, str] | None = None) -> str:
    action = with_secrets_masked(read_action(stored) if stored.get("run", True) else stored)
    if "run" not in action:
        return f"call {action['tool']}"
    return f"run {shlex.join(render_argv(action['run'], (values or {}).get))}"


def delivery_outcome(delivery: Delivery, now: float) -> str:
    """What became of it."""
    attempts = counted(delivery.attempts, "attempt")
    if delivery.status is Status.PENDING and delivery.attempts:
        again = f"again in {spell_duration(delivery.due_at - now)}" if delivery.due_at > now else "again now"
        return f"not sent after {attempts}, trying {again}: {delivery.outcome}"
    if delivery.status is Status.DONE and delivery.channel:
        return "sent" if delivery.attempts == 1 else f"sent after {attempts}"
    return f"{delivery.status}: {delivery.outcome}" if delivery.outcome else str(delivery.status)
