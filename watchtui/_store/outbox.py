"""The outbox's rows. A message is marked after it is sent (at least once), an action before it runs (at most once)."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace

from watchtui._core.verdicts.outbox import Delivery, Status, failure_messages, has_failed
from watchtui._store.database import Database, Transaction
from watchtui._store.queries import SELECT_DELIVERY
from watchtui._store.rows import delivery_from

_OPEN = "status IN ('pending', 'running')"
_PENDING = f"{_OPEN} AND status = 'pending'"


async def pending(database: Database) -> list[Delivery]:
    rows = await database.read(f"{SELECT_DELIVERY} WHERE {_PENDING} ORDER BY id")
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
        settled = await transaction.change(
            """UPDATE outbox SET status = ?, outcome = ?, due_at = ?, attempts = attempts + 1
               WHERE id = ? AND attempts = ?""",
            *(status, outcome, due_at or delivery.due_at, delivery.id, delivery.attempts),
        )
        if settled and has_failed(delivery := replace(delivery, status=status, outcome=outcome)):
            await _report_failure(transaction, delivery, database.now())
        await _bump_revision(transaction, [(delivery.watch_id,)])


async def running(database: Database) -> list[int]:
    """The ids of the actions that have begun and are not settled."""
    return [key for (key,) in await database.read(f"SELECT id FROM outbox WHERE {_OPEN} AND status = 'running'")]


async def abandon(database: Database, action_ids: Collection[int]) -> None:
    """Close the actions that an earlier runner had begun, now that it has settled them or is gone."""
    async with database.transaction() as transaction:
        for action_id in action_ids:
            why = "its runner stopped while it ran; it is not run again"
            await _fail(transaction, "id = ? AND status = 'running'", action_id, Status.UNKNOWN, why, database.now())


async def fail_actions_of(transaction: Transaction, watch_id: int, why: str, now: float) -> None:
    """Those that have yet to begin."""
    await _fail(transaction, f"watch_id = ? AND channel IS NULL AND {_PENDING}", watch_id, Status.FAILED, why, now)


async def _fail(transaction: Transaction, chosen: str, key: int, status: Status, why: str, now: float) -> None:
    for action in map(delivery_from, await transaction.run(f"{SELECT_DELIVERY} WHERE {chosen}", key)):
        await transaction.run("UPDATE outbox SET status = ?, outcome = ? WHERE id = ?", status, why, action.id)
        await _report_failure(transaction, replace(action, status=status, outcome=why), now)
        await _bump_revision(transaction, [(action.watch_id,)])


async def _report_failure(transaction: Transaction, action: Delivery, now: float) -> None:
    """Its watch becomes unseen again, and its channels get a message."""
    outermost = await transaction.run("SELECT coalesce(root, id) FROM watches WHERE id = ?", action.watch_id)
    await transaction.run_many("UPDATE watches SET unseen = 1 WHERE id = ?", outermost)
    await _bump_revision(transaction, outermost)
    await queue(transaction, failure_messages(action, now))


async def queue(transaction: Transaction, deliveries: Sequence[Delivery]) -> None:
    """One with no `environment` gets its watch's."""
    for each in deliveries:
        await transaction.run(
            """INSERT INTO outbox
               (watch_id, environment, channel, status, attempts, created_at, due_at, outcome, payload)
               VALUES (?1, coalesce(?2, (SELECT environment FROM definitions WHERE watch_id = ?1), ''),
                       ?, ?, 0, ?, ?, ?, ?)""",
            *(each.watch_id, each.environment, each.channel, each.status, each.created_at, each.due_at, each.outcome),
            json.dumps(each.payload),
        )


async def _bump_revision(transaction: Transaction, watch_ids: list[tuple[int | None]]) -> None:
    """Mark these watches as changed, because screens show a delivery's status on its watch."""
    await transaction.run("UPDATE counters SET revision = revision + 1")
    await transaction.run_many("UPDATE watches SET revision = (SELECT revision FROM counters) WHERE id = ?", watch_ids)
