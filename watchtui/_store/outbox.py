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
        update = "UPDATE outbox SET status = 'running' WHERE id = ? AND attempts = ? AND status = 'pending'"
        if claimed := await transaction.change(update, action.id, action.attempts):
            await _touch(transaction, [(action.watch_id,)])
        return claimed


async def settle(database: Database, delivery: Delivery, status: Status, outcome: str, due_at: float = 0) -> None:
    """Each attempt is settled once, so a word that comes late can't undo a later attempt."""
    async with database.transaction() as transaction:
        await transaction.run(
            """UPDATE outbox SET status = ?, outcome = ?, due_at = ?, attempts = attempts + 1
               WHERE id = ? AND attempts = ?""",
            *(status, outcome, due_at or delivery.due_at, delivery.id, delivery.attempts),
        )
        await _touch(transaction, [(delivery.watch_id,)])


async def postpone(database: Database, delivery: Delivery, problem: str, now: float) -> None:
    """Note a message that wasn't sent or an action that wasn't started, and when the next attempt is due."""
    if due_at := next_attempt(delivery, now):
        await settle(database, delivery, Status.PENDING, problem, due_at)
    else:
        await settle(database, delivery, Status.FAILED, f"given up after 24 hours: {problem}")


async def abandon_running(database: Database) -> None:
    """For a runner that takes over. If the last one is only letting an action finish, it will still settle it."""
    running = f"{_OPEN} AND status = 'running'"
    async with database.transaction() as transaction:
        if watch_ids := await transaction.run(f"SELECT watch_id FROM outbox WHERE {running}"):
            outcome = "its runner stopped while it ran; it is not run again"
            await transaction.run(f"UPDATE outbox SET status = ?, outcome = ? WHERE {running}", Status.UNKNOWN, outcome)
            await _touch(transaction, watch_ids)


async def _touch(transaction: Transaction, watch_ids: list[tuple[int | None]]) -> None:
    """A delivery's fate is shown on its watch, so screens must hear of it."""
    await transaction.run("UPDATE counters SET revision = revision + 1")
    await transaction.run_many("UPDATE watches SET revision = (SELECT revision FROM counters) WHERE id = ?", watch_ids)
