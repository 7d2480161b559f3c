"""The watches as one transaction sees them, for the rules that reach from one watch to others."""

from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

from watchtui._core.definitions.add_context import AddContext
from watchtui._core.errors import UnknownWatch
from watchtui._core.verdicts.groups.advancing import commit
from watchtui._core.verdicts.groups.timers import control_of, wake_at
from watchtui._core.verdicts.groups.unit_of_work import UnitOfWork, WatchChange, id_of
from watchtui._core.verdicts.outbox import Delivery
from watchtui._core.watch import Watch
from watchtui._store import outbox
from watchtui._store.connection import Brief
from watchtui._store.database import Database, Transaction
from watchtui._store.progress import assignments, change_in, save_changes
from watchtui._store.queries import SELECT_ONE, SELECT_TREE, SELECT_WATCH
from watchtui._store.rows import DEFINITION_COLUMNS, WATCH_COLUMNS, Change, definition_from, watch_from, watch_values

_COLUMNS = tuple(column for column in WATCH_COLUMNS if column not in ("id", "root", "seq"))
_UPDATE = f"""UPDATE watches SET {assignments([*_COLUMNS, "work", "wake_at"])},
              schedule_revision = CASE WHEN ? THEN (SELECT schedule_revision FROM counters) ELSE schedule_revision END
              WHERE id = ?"""
_COUNT_CHANGE = Brief("UPDATE counters SET revision = revision + 1, schedule_revision = schedule_revision + ?")
_IDS_AT_ONCE = 500


class StoredWatches:
    """The database's `Watches`."""

    stored = True

    def __init__(self, transaction: Transaction, unwritten: Callable[[int], Sequence[Change]] = lambda _: ()) -> None:
        """`unwritten` gives the part of a watch's history that its runner has yet to store."""
        self.transaction = transaction
        self._unwritten = unwritten
        # A runner is needed for something that was saved.
        self.made_work = False

    async def get(self, watch_id: int) -> Watch:
        if not (found := await self._select(Brief(SELECT_ONE), watch_id) if 0 < watch_id < 2**63 else []):
            raise UnknownWatch(watch_id)
        return found[0]

    async def member(self, group_id: int, position: int) -> Watch:
        select = Brief(f"{SELECT_WATCH} WHERE parent = ? AND position = ?")
        return (await self._select(select, group_id, position))[0]

    async def subtree(self, watch_id: int) -> Sequence[Watch]:
        return await self._select(SELECT_TREE, watch_id)

    async def waiting_for(self, watch_id: int) -> Sequence[Watch]:
        return await self._select(Brief(f"{SELECT_WATCH} WHERE after_id = ? AND +state = 'active'"), watch_id)

    async def waiting_for_baseline(self, step_ids: Collection[int]) -> Sequence[Watch]:
        ids, found = list(step_ids), []
        for start in range(0, len(ids), _IDS_AT_ONCE):
            some = ids[start : start + _IDS_AT_ONCE]
            chosen = (
                f"baseline_due IN ({', '.join('?' * len(some))}) AND baseline_due IS NOT NULL AND +state = 'active'"
            )
            found += await self._select(f"{SELECT_WATCH} WHERE {chosen}", *some)
        return found

    async def keys(self, watch_id: int) -> tuple[Mapping[str, Any], AddContext]:
        select = Brief(
            f"SELECT {', '.join(DEFINITION_COLUMNS)} FROM watches LEFT JOIN definitions ON watch_id = id WHERE id = ?"
        )
        stored = definition_from(*(await self.transaction.run(select, watch_id))[0])
        return stored.keys, stored.add_context

    async def save(self, changes: Sequence[WatchChange], deliveries: Sequence[Delivery]) -> None:
        rows, history, endings, concerns_runner = [], [], [], bool(deliveries)
        for before, watch in changes:
            control, moment = control_of(watch), wake_at(watch)
            has_changed, has_ended = control != control_of(before), before.active and not watch.active
            self.made_work |= (has_changed and control is not None) or moment not in (None, wake_at(before))
            concerns_runner |= has_changed or has_ended or moment != wake_at(before)
            rows.append((*watch_values(watch, _COLUMNS), control and control.work, moment, has_changed, watch.id))
            history += [(id_of(watch), change) for change in self._new_history(before, watch)]
            # Endings are numbered by whole groups.
            endings += [watch.id] if has_ended and watch.parent is None else []
        self.made_work |= bool(deliveries)
        run = self.transaction.run
        await run(_COUNT_CHANGE, concerns_runner)
        await save_changes(self.transaction, history)
        await self.transaction.run_many(Brief(_UPDATE), rows)
        for watch_id in endings:
            await run(Brief("UPDATE counters SET seq = seq + 1"))
            await run(Brief("UPDATE watches SET seq = (SELECT seq FROM counters) WHERE id = ?"), watch_id)
        await outbox.queue(self.transaction, deliveries)

    def _new_history(self, before: Watch, watch: Watch) -> list[Change]:
        if watch.explanation.changes <= before.explanation.changes:
            return []
        history = list(self._unwritten(id_of(watch)))
        if not history or history[-1].number < watch.explanation.changes:
            history.append(change_in(watch, watch.ended_at or watch.memory.polled_at or watch.created_at))
        return history

    async def _select(self, select: str, *values: object) -> list[Watch]:
        return [watch_from(row) for row in await self.transaction.run(select, *values)]


@asynccontextmanager
async def unit_of_work(database: Database) -> AsyncIterator[tuple[UnitOfWork, StoredWatches]]:
    """One transaction for a user's order. All that follows from it is worked out and saved as the block ends."""
    async with database.transaction() as transaction:
        watches = StoredWatches(transaction)
        yield (work := UnitOfWork(watches, database.now())), watches
        await commit(work)
