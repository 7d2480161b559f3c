"""What follows from a verdict: the messages to send, when to retry them, and the action to run."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from watchtui._core.definitions.action_tokens import is_documented
from watchtui._core.definitions.model import Definition
from watchtui._core.definitions.parse import read_action
from watchtui._core.membership import Rollback
from watchtui._core.parsing.fields import Fields
from watchtui._core.secrets.masking import MASKED
from watchtui._core.text.templates import tokens
from watchtui._core.verdicts.messages import action_for, message_with_caveats
from watchtui._core.watch import State, Watch

_FIRST_RETRY, _LONGEST_RETRY = 2, 15 * 60
_ROLLBACK_IN_TITLE: Mapping[Rollback | None, str] = {
    Rollback.DONE: ", rolled back",
    Rollback.FAILED: ", ROLLBACK FAILED",
}
_RETRY_FOR = 24 * 3600


class Status(StrEnum):
    """How far a delivery has got."""

    PENDING = "pending"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    UNKNOWN = "outcome unknown"
    SKIPPED = "skipped"


@dataclass(frozen=True, slots=True)
class Delivery:
    """A message for one channel, or an action."""

    # The channel's name, or None for an action.
    channel: str | None
    # A message's {"title", "body", "success"}, or an action's {"key", "action", "values", "link", "origin", "name",
    # "notify", "gap"}.
    payload: Mapping[str, Any]
    created_at: float
    due_at: float
    status: Status = Status.PENDING
    attempts: int = 0
    # What became of it, in words.
    outcome: str | None = None
    id: int | None = None
    watch_id: int | None = None
    environment: str | None = None


def messages(channels: Iterable[str], watch: Watch) -> list[Delivery]:
    assert watch.ended_at is not None
    message = {
        "title": f"{watch.name}: {watch.state.replace('_', ' ')}" + _ROLLBACK_IN_TITLE.get(watch.rollback, ""),
        "body": message_with_caveats(watch.message, already=watch.already, late=watch.late),
        "success": watch.state is State.DONE,
    }
    return [Delivery(channel, message, watch.ended_at, watch.ended_at) for channel in channels]


def notices(channels: Iterable[str], title: str, body: str, now: float) -> list[Delivery]:
    """Messages about something else than a verdict."""
    return [Delivery(channel, {"title": title, "body": body, "success": False}, now, now) for channel in channels]


def deliveries(definition: Definition, stored_keys: Mapping[str, Any], watch: Watch) -> list[Delivery]:
    """The messages and the action for a verdict. The action comes from the stored keys, which hide typed secrets."""
    assert watch.ended_at is not None
    now, key = watch.ended_at, "on_done" if watch.state is State.DONE else "on_fail"
    due = messages(() if key in definition.add_context.quiet else definition.notify or (), watch)
    if action := action_for(definition, watch):
        payload = {
            "key": key,
            "action": Fields(stored_keys).need(key, read_action),
            "values": watch.memory.action_values,
            "link": definition.add_context.link,
            "origin": watch.origin,
            # For the message that reports its failure, which may come after the watch was deleted.
            "name": watch.name,
            "notify": list(definition.notify or ()),
            "gap": _gap_in(action, watch.memory.action_values),
        }
        if watch.late and watch.deadline and now - watch.deadline > watch.deadline - watch.started_at:
            why = "not run: the verdict came more than twice the timeout after the start"
            due.append(Delivery(None, payload, now, now, Status.SKIPPED, outcome=why))
        else:
            due.append(Delivery(None, payload, now, now))
    return due


def _gap_in(action: Mapping[str, Any], values: Mapping[str, str]) -> str | None:
    """Why the action must not run: it would get a token as it was typed, or stars for a secret."""
    for token in filter(is_documented, tokens(action)):
        if token not in values:
            return f"{{{token}}} has no value"
        if MASKED in values[token]:
            return f"{{{token}}} holds a secret, which is not kept"
    return None


def failure_of(action: Delivery) -> str:
    """A failed action in a few words."""
    return f"{_headline(action)}: {action.outcome}"


def has_failed(delivery: Delivery) -> bool:
    """It is an action that failed, or may have."""
    return not delivery.channel and delivery.status in (Status.FAILED, Status.UNKNOWN)


def failure_messages(action: Delivery, now: float) -> list[Delivery]:
    name, channels = action.payload.get("name", f"watch {action.watch_id}"), action.payload.get("notify", ())
    messages = notices(channels, f"{name}: {_headline(action)}", f"{name}: {failure_of(action)}", now)
    return [replace(each, watch_id=action.watch_id, environment=action.environment) for each in messages]


def _headline(action: Delivery) -> str:
    return f"{action.payload.get('key', 'action')} {'failed' if action.status is Status.FAILED else 'may have failed'}"


def next_attempt(message: Delivery, now: float) -> float | None:
    """When to try again after the attempt that has just failed, or None if it is time to give up."""
    if now - message.created_at >= _RETRY_FOR:
        return None
    return now + min(_FIRST_RETRY << min(message.attempts, 20), _LONGEST_RETRY)


def is_due(delivery: Delivery, now: float) -> bool:
    """Whether to attempt it now. A retry further off than the longest back-off is due: the clock was set back."""
    return not delivery.attempts or not 0 < delivery.due_at - now <= _LONGEST_RETRY
