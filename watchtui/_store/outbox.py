"""The outbox's rows. A message is marked after it is sent (at least once), an action before it runs (at most once)."""

import json
import time
from collections.abc import Collection

from watchtui._core.verdicts.outbox import Delivery, Status, failure_messages, next_attempt
from watchtui._store.database import Database, Transaction
from watchtui._store.queries import SELECT_DELIVERY
from watchtui._store.rows import delivery_from
from watchtui._store.sync_reads import FAILED_ACTION

_OPEN = "status IN ('pending', 'running')"


async def pending(database: Database) -> list[Delivery]:
    rows = await database.read(f"{SELECT_DELIVERY} WHERE {_OPEN} AND status = 'pending' ORDER BY id")
    return [delivery_from(row) for row in rows]


async def claim(database: Database, action: Delivery) -> bool:
    """True for the one caller that may run the action."""
    async with database.transaction() as transaction:
        update = "UPDATE outbox SET status = 'running' WHERE id = ? AND attempts = ? AND status = 'pending'"
        if claimed := await transaction.change(update, action.id, action.attempts):
            await _bump_revision(transaction, [(action.watch_id,)])
        return claimed


async def settle(database: Database, delivery: Delivery, status: Status, outcome: str, due_at: float = 0) -> None:
    """Store an attempt's outcome. The attempt count must match, so a late result can't undo a newer attempt."""
    async with database.transaction() as transaction:
        await transaction.run(
            """UPDATE outbox SET status = ?, outcome = ?, due_at = ?, attempts = attempts + 1
               WHERE id = ? AND attempts = ?""",
            *(status, outcome, due_at or delivery.due_at, delivery.id, delivery.attempts),
        )
        if not delivery.channel:
            await _report_if_failed(transaction, delivery.id)
        await _bump_revision(transaction, [(delivery.watch_id,)])


async def postpone(database: Database, delivery: Delivery, problem: str, now: float) -> None:
    """Note a message that wasn't sent or an action that wasn't started, and when the next attempt is due."""
    if due_at := next_attempt(delivery, now):
        await settle(database, delivery, Status.PENDING, problem, due_at)
    else:
        await settle(database, delivery, Status.FAILED, f"given up after 24 hours: {problem}")


async def running(database: Database) -> list[int]:
    """The ids of the actions that have begun and are not settled."""
    return [key for (key,) in await database.read(f"SELECT id FROM outbox WHERE {_OPEN} AND status = 'running'")]


async def abandon(database: Database, action_ids: Collection[int]) -> None:
    """Close the actions that an earlier runner had begun, now that it has settled them or is gone."""
    async with database.transaction() as transaction:
        for action_id in action_ids:
            await transaction.run(
                "UPDATE outbox SET status = ?, outcome = ? WHERE id = ? AND status = 'running'",
                *(Status.UNKNOWN, "its runner stopped while it ran; it is not run again", action_id),
            )
            await _report_if_failed(transaction, action_id)
            await _bump_revision(
                transaction, await transaction.run("SELECT watch_id FROM outbox WHERE id = ?", action_id)
            )


async def _report_if_failed(transaction: Transaction, action_id: int | None) -> None:
    """Once for each action: its watch becomes unseen again, and its channels get a message."""
    rows = await transaction.run(f"{SELECT_DELIVERY} WHERE id = ? AND {FAILED_ACTION}", action_id)
    if not rows or (action := delivery_from(rows[0])).payload.get("reported"):
        return
    payload = json.dumps({**action.payload, "reported": True})
    await transaction.run("UPDATE outbox SET payload = ? WHERE id = ?", payload, action_id)
    outermost = await transaction.run("SELECT coalesce(root, id) FROM watches WHERE id = ?", action.watch_id)
    await transaction.run_many("UPDATE watches SET unseen = 1 WHERE id = ?", outermost)
    await _bump_revision(transaction, outermost)
    for message in failure_messages(action, *await _name_and_channels(transaction, action), time.time()):
        await transaction.run(
            """INSERT INTO outbox (watch_id, surroundings, channel, status, attempts, created_at, due_at, payload)
               VALUES (?, ?, ?, 'pending', 0, ?, ?, ?)""",
            *(action.watch_id, action.environment, message.channel, message.created_at, message.due_at),
            json.dumps(message.payload),
        )


async def _name_and_channels(transaction: Transaction, action: Delivery) -> tuple[str, list[str]]:
    """The watch's name and channels. The first release didn't put them in the action."""
    if "notify" in action.payload:
        return action.payload["name"], action.payload["notify"]
    names = await transaction.run("SELECT name FROM watches WHERE id = ?", action.watch_id)
    told = await transaction.run("SELECT DISTINCT channel FROM outbox WHERE watch_id = ?", action.watch_id)
    return names[0][0] if names else f"watch {action.watch_id}", [channel for (channel,) in told if channel]


async def _bump_revision(transaction: Transaction, watch_ids: list[tuple[int | None]]) -> None:
    """Mark these watches as changed, because screens show a delivery's status on its watch."""
    await transaction.run("UPDATE counters SET revision = revision + 1")
    await transaction.run_many("UPDATE watches SET revision = (SELECT revision FROM counters) WHERE id = ?", watch_ids)
