"""The runner's writes. Each applies only to the version that was polled, so a cancel or an edit always wins."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from watchtui._core.verdicts import cascade
from watchtui._core.verdicts.outbox import Delivery
from watchtui._core.watch import State, Watch
from watchtui._store.database import Database, Transaction
from watchtui._store.rows import Change, watch_values
from watchtui._store.stored_watches import StoredWatches, assignments, queue_deliveries

MAX_CHANGES = 100
# Polls that fall due get their turn between so many rows.
_ENCODED_AT_A_TIME = 50

_UNCHANGED = "id = ? AND version = ? AND state = 'active'"
_PROGRESS = ("polls", "error", "sees", "progress", "memory", "insight", "last")
_QUIET_PROGRESS = ("polls", "memory")
_VERDICT = (*_PROGRESS, "state", "reason", "message", "detail", "cycles", "late", "already", "ended_at", "exit_code")


def change_in(watch: Watch, now: float) -> Change:
    reading = None if watch.error else watch.last
    return Change(
        watch.explanation.changes, now, max(watch.polls, 1), watch.memory.stage, watch.sees, watch.error, reading
    )


async def save_progress(
    database: Database,
    watches: Collection[Watch],
    changes: Iterable[tuple[int, Change]] = (),
    *,
    quiet: Collection[Watch] = (),
) -> None:
    """The `quiet` watches differ from what is stored only in their count of polls and their memory."""
    updates = {
        columns: await _rows_to_update(chosen, columns)
        for columns, chosen in ((_PROGRESS, watches), (_QUIET_PROGRESS, quiet))
        if chosen
    }
    async with database.transaction(durable=False) as transaction:
        await transaction.run("UPDATE counters SET revision = revision + 1")
        await save_changes(transaction, changes)
        for columns, rows in updates.items():
            await transaction.run_many(f"UPDATE watches SET {assignments(columns)} WHERE {_UNCHANGED}", rows)


async def _rows_to_update(watches: Iterable[Watch], columns: Sequence[str]) -> list[tuple[object, ...]]:
    rows = []
    for count, watch in enumerate(watches, 1):
        rows.append((*watch_values(watch, columns), watch.id, watch.version))
        if not count % _ENCODED_AT_A_TIME:
            await asyncio.sleep(0)
    return rows


async def save_verdict(
    database: Database,
    watch: Watch,
    deliveries: Sequence[Delivery],
    changes: Iterable[tuple[int, Change]] = (),
    now: float | None = None,
) -> bool:
    """Write the verdict, its unseen mark, its outbox rows and all that follows for other watches together.

    False, with nothing written, if the watch has ended or was edited or paused, or if an extension may have saved it.
    """
    async with database.transaction() as transaction:
        bound = await transaction.run(
            f"SELECT deadline, max_polls FROM watches WHERE {_UNCHANGED}", watch.id, watch.version
        )
        if not bound:
            return False
        if bound != [(watch.deadline, watch.max_polls)] and watch.state not in (State.DONE, State.FAILED):
            return False
        await write_verdict(transaction, watch, deliveries, changes, now)
    return True


async def write_verdict(
    transaction: Transaction,
    watch: Watch,
    deliveries: Sequence[Delivery],
    changes: Iterable[tuple[int, Change]],
    now: float | None = None,
) -> None:
    """`now` is when it is written, if that may be long after it was seen, as behind a full disk."""
    # Endings are numbered, and left unseen, by whole groups.
    outermost = watch.parent is None
    await transaction.run("UPDATE counters SET revision = revision + 1, seq = seq + ?", outermost)
    await save_changes(transaction, changes)
    news = ", unseen = 1, seq = (SELECT seq FROM counters)" if outermost else ""
    await transaction.run(
        f"UPDATE watches SET {assignments(_VERDICT)}{news} WHERE id = ?", *watch_values(watch, _VERDICT), watch.id
    )
    await queue_deliveries(transaction, watch, deliveries)
    assert watch.ended_at is not None
    before = replace(watch, state=State.ACTIVE)
    await cascade.apply(StoredWatches(transaction), before, watch, now or watch.ended_at, stored=True)


async def save_baseline(database: Database, watch: Watch) -> None:
    """It is durable, since a job may start next, and what came before that can't be seen again."""
    async with database.transaction() as transaction:
        update = "UPDATE watches SET memory = ?, baseline_by = NULL WHERE id = ? AND baseline_by IS NOT NULL"
        await transaction.run(update, *watch_values(watch, ["memory"]), watch.id)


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
