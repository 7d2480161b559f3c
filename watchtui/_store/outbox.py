"""The outbox's rows. A message is marked after it is sent (at least once), an action before it runs (at most once)."""

from watchtui._core.outbox import Delivery, Status, next_attempt
from watchtui._store.database import Database, Transaction
from watchtui._store.queries import SELECT_DELIVERY
from watchtui._store.rows import delivery_from

_OPEN = "status IN ('pending', 'running')"


async def pending(database: Database) -> list[Delivery]:
    rows = await database.read(f"{SELECT_DELIVERY} WHERE {_OPEN} AND status = 'pending' ORDER BY id")
    return [delivery_from(row) for row in rows]


async def claim(database: Database, action: Delivery) -> bool:
    """True for the one caller that may run the action."""
    async with database.transaction() as transaction:
        update = (
            "UPDATE outbox SET status = 'running', attempts = 1 WHERE id = ? AND status = 'pending' RETURNING watch_id"
        )
        return await _touching_watches(transaction, update, action.id)


async def settle(database: Database, delivery: Delivery, status: Status, outcome: str, due_at: float = 0) -> None:
    async with database.transaction() as transaction:
        update = "UPDATE outbox SET status = ?, outcome = ?, attempts = ?, due_at = ? WHERE id = ? RETURNING watch_id"
        values = (status, outcome, delivery.attempts + 1, due_at or delivery.due_at, delivery.id)
        await _touching_watches(transaction, update, *values)


async def postpone(database: Database, message: Delivery, problem: str, now: float) -> None:
    """Note an attempt that failed, and when the next is due."""
    if due_at := next_attempt(message, now):
        await settle(database, message, Status.PENDING, problem, due_at)
    else:
        await settle(database, message, Status.FAILED, f"given up after 24 hours: {problem}")


async def abandon_running(database: Database) -> None:
    """For a runner that takes over. If the last one is only letting an action finish, it will still settle it."""
    async with database.transaction() as transaction:
        update = f"UPDATE outbox SET status = ?, outcome = ? WHERE {_OPEN} AND status = 'running' RETURNING watch_id"
        await _touching_watches(
            transaction, update, Status.UNKNOWN, "the runner ended while it ran; it is not run again"
        )


async def _touching_watches(transaction: Transaction, update: str, *values: object) -> bool:
    """A delivery's fate is shown on its watch, so screens must hear of it."""
    if watch_ids := await transaction.run(update, *values):
        await transaction.run("UPDATE counters SET revision = revision + 1")
        await transaction.run_many(
            "UPDATE watches SET revision = (SELECT revision FROM counters) WHERE id = ?", watch_ids
        )
    return bool(watch_ids)
