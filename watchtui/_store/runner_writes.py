"""The runner's writes. Each applies only to a watch that is still active, so a cancel always wins."""

import json
from collections.abc import Collection, Iterable, Sequence

from watchtui._core.verdicts.outbox import Delivery
from watchtui._core.watch import State, Watch
from watchtui._store.database import Database, Transaction
from watchtui._store.rows import Change, watch_values

MAX_CHANGES = 100

_PROGRESS = ("polls", "error", "sees", "progress", "memory", "insight", "last")
_VERDICT = (*_PROGRESS, "state", "reason", "message", "detail", "cycles", "late", "already", "ended_at")


def change_in(watch: Watch, now: float) -> Change:
    reading = None if watch.error else watch.last
    return Change(
        watch.explanation.changes, now, max(watch.polls, 1), watch.memory.stage, watch.sees, watch.error, reading
    )


async def save_progress(
    database: Database, watches: Collection[Watch], changes: Iterable[tuple[int, Change]] = ()
) -> None:
    rows = [(*watch_values(watch, _PROGRESS), watch.id) for watch in watches]
    async with database.transaction(durable=False) as transaction:
        await transaction.run("UPDATE counters SET revision = revision + 1")
        await save_changes(transaction, changes)
        await transaction.run_many(f"UPDATE watches SET {_assign(_PROGRESS)} WHERE id = ? AND state = 'active'", rows)


async def save_verdict(
    database: Database, watch: Watch, deliveries: Sequence[Delivery], changes: Iterable[tuple[int, Change]] = ()
) -> bool:
    """Write the verdict, its unseen mark and its outbox rows together.

    False, with nothing written, if the watch has ended, or was extended and so might not have ended this way.
    """
    async with database.transaction() as transaction:
        bound = await transaction.run(
            "SELECT deadline, max_polls FROM watches WHERE id = ? AND state = 'active'", watch.id
        )
        if not bound:
            return False
        if bound != [(watch.deadline, watch.max_polls)] and watch.state not in (State.DONE, State.FAILED):
            return False
        await write_verdict(transaction, watch, deliveries, changes)
    return True


async def write_verdict(
    transaction: Transaction, watch: Watch, deliveries: Sequence[Delivery], changes: Iterable[tuple[int, Change]]
) -> None:
    await transaction.run("UPDATE counters SET revision = revision + 1, seq = seq + 1")
    await save_changes(transaction, changes)
    await transaction.run(
        f"UPDATE watches SET {_assign(_VERDICT)}, unseen = 1, seq = (SELECT seq FROM counters) WHERE id = ?",
        *(*watch_values(watch, _VERDICT), watch.id),
    )
    await queue_deliveries(transaction, watch, deliveries)


async def queue_deliveries(transaction: Transaction, watch: Watch, deliveries: Sequence[Delivery]) -> None:
    for each in deliveries:
        await transaction.run(
            """INSERT INTO outbox
               (watch_id, surroundings, channel, status, attempts, created_at, due_at, outcome, payload)
               SELECT watch_id, surroundings, ?, ?, 0, ?, ?, ?, ? FROM definitions WHERE watch_id = ?""",
            *(each.channel, each.status, each.created_at, each.due_at, each.outcome),
            *(json.dumps(each.payload), watch.id),
        )


def _assign(columns: Sequence[str]) -> str:
    return "".join(f"{column} = ?, " for column in columns) + "revision = (SELECT revision FROM counters)"


async def save_changes(transaction: Transaction, changes: Iterable[tuple[int, Change]]) -> None:
    # Slot 0 keeps the first reading for good; the others are overwritten in turn.
    rows = [
        (0 if change.number == 1 else 1 + (change.number - 2) % (MAX_CHANGES - 1), *change, watch_id)
        for watch_id, change in changes
    ]
    if rows:
        await transaction.run_many(
            f"""INSERT OR REPLACE INTO changes (watch_id, slot, {", ".join(Change._fields)})
                SELECT id, ?{", ?" * len(Change._fields)} FROM watches WHERE id = ? AND state = 'active'""",
            rows,
        )
