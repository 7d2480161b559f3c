"""The engine's store for stored watches."""

import math
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager

from watchtui._core.verdicts.groups.timers import PollControl, Work
from watchtui._core.verdicts.groups.unit_of_work import Watches
from watchtui._core.verdicts.outbox import Delivery, Status
from watchtui._core.watch import Watch
from watchtui._runner.progress_writer import ProgressWriter
from watchtui._store import outbox
from watchtui._store.batch_loader import BatchLoader
from watchtui._store.database import Database
from watchtui._store.stored_watches import StoredWatches
from watchtui._store.sync_reads import ChangeCounters, Counters

_BASELINES_DUE = """
    WITH RECURSIVE above (step) AS (SELECT ? UNION SELECT parent FROM watches JOIN above ON id = step)
    SELECT id FROM watches WHERE baseline_due IN above AND baseline_due IS NOT NULL AND +state = 'active'"""


class DatabaseStore:
    """A `Store` to which other processes write too."""

    def __init__(self, database: Database, progress_writer: ProgressWriter) -> None:
        self.next_wake = math.inf
        self._database = database
        self._progress_writer = progress_writer
        self.note_progress = progress_writer.note
        self.load = BatchLoader(database).load
        self.change_counters = ChangeCounters(database.home, strict=True)
        self._synced_at: Counters | None = None
        self._with_work: set[int] = set()

    def close(self) -> None:
        self.change_counters.close()

    @asynccontextmanager
    async def transaction(self, *, durable: bool = True) -> AsyncIterator[Watches]:
        async with self._database.transaction(durable=durable) as transaction:
            yield StoredWatches(transaction, self._progress_writer.unwritten_changes)

    def new_controls(self) -> Mapping[int, PollControl | None] | None:
        counters, before = self.change_counters.read(), self._synced_at
        if not counters or (before and counters.schedule_revision == before.schedule_revision):
            return None
        # A watch that was deleted has no row to say so.
        since = before.schedule_revision if before and counters.removals == before.removals else None
        rows, next_wake = self.change_counters.controls(since), self.change_counters.next_wake()
        if rows is None or next_wake is None:
            return None
        self._synced_at, self.next_wake = counters, next_wake
        controls: dict[int, PollControl | None] = dict.fromkeys(self._with_work if since is None else ())
        for watch_id, work, version, deadline, max_polls, requests in rows:
            controls[watch_id] = work and PollControl(Work(work), version, deadline, max_polls, requests)
        for watch_id, control in controls.items():
            (self._with_work.add if control else self._with_work.discard)(watch_id)
        return controls

    async def waking(self, now: float) -> Sequence[int]:
        return sorted(key for (key,) in await self._database.read("SELECT id FROM watches WHERE wake_at <= ?", now))

    async def baselines_due(self, watch: Watch) -> Sequence[int]:
        return [watch_id for (watch_id,) in await self._database.read(_BASELINES_DUE, watch.id)]

    async def pending_deliveries(self) -> Sequence[Delivery]:
        return await outbox.pending(self._database)

    async def with_given_up_jobs(self, watch_ids: Collection[int]) -> Collection[int]:
        select = """SELECT watches.id FROM outbox JOIN watches ON watches.id = watch_id
                    WHERE status IN ('pending', 'running') AND channel IS NULL AND phase IN ('outlived', 'killing')"""
        return {watch_id for (watch_id,) in await self._database.read(select)}.intersection(watch_ids)

    async def claim(self, action: Delivery) -> bool:
        return await outbox.claim(self._database, action)

    async def settle(self, delivery: Delivery, status: Status, outcome: str, due_at: float = 0) -> None:
        await outbox.settle(self._database, delivery, status, outcome, due_at)
