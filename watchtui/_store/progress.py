"""Polls that ended nothing, and a watch's history. Each write applies only to the version that was polled."""

import asyncio
from collections.abc import Collection, Iterable, Sequence

from watchtui._core.verdicts.groups.polling import PROGRESS_FIELDS
from watchtui._core.watch import Watch
from watchtui._store.connection import Brief
from watchtui._store.database import Database, Transaction
from watchtui._store.rows import Change, watch_values

MAX_CHANGES = 100
# Polls that fall due get their turn between so many rows.
_ENCODED_AT_A_TIME = 50

_UNCHANGED = "id = ? AND version = ? AND state = 'active'"
_QUIET_PROGRESS = ("polls", "memory")
_SAVE_CHANGE = Brief(
    f"""INSERT OR REPLACE INTO changes (watch_id, slot, {", ".join(Change._fields)})
        SELECT id, ?{", ?" * len(Change._fields)} FROM watches WHERE id = ? AND state = 'active'"""
)


def assignments(columns: Sequence[str]) -> str:
    """The SET clause for these columns, which also marks the row as changed."""
    return "".join(f"{column} = ?, " for column in columns) + "revision = (SELECT revision FROM counters)"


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
        for columns, chosen in ((PROGRESS_FIELDS, watches), (_QUIET_PROGRESS, quiet))
        if chosen
    }
    async with database.transaction(durable=False) as transaction:
        await transaction.run(Brief("UPDATE counters SET revision = revision + 1"))
        await save_changes(transaction, changes)
        for columns, rows in updates.items():
            await transaction.run_many(Brief(f"UPDATE watches SET {assignments(columns)} WHERE {_UNCHANGED}"), rows)


async def _rows_to_update(watches: Iterable[Watch], columns: Sequence[str]) -> list[tuple[object, ...]]:
    rows = []
    for count, watch in enumerate(watches, 1):
        rows.append((*watch_values(watch, columns), watch.id, watch.version))
        if not count % _ENCODED_AT_A_TIME:
            await asyncio.sleep(0)
    return rows


async def save_changes(transaction: Transaction, changes: Iterable[tuple[int, Change]]) -> None:
    # Slot 0 keeps the first reading for good; the others are overwritten in turn.
    rows = [
        (0 if change.number == 1 else 1 + (change.number - 2) % (MAX_CHANGES - 1), *change, watch_id)
        for watch_id, change in changes
    ]
    if rows:
        await transaction.run_many(_SAVE_CHANGE, rows)
