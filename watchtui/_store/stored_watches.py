"""The watches as one transaction sees them, for the rules that reach from one watch to others."""

import json
from collections.abc import Sequence
from dataclasses import replace

from watchtui._core.definitions.group import define_ending
from watchtui._core.errors import Refusal
from watchtui._core.reports.history import with_secrets_masked
from watchtui._core.secrets.masking import Mask
from watchtui._core.verdicts.cascade import Change
from watchtui._core.verdicts.messages import headline, with_final_message
from watchtui._core.verdicts.outbox import Delivery, deliveries
from watchtui._core.watch import Watch
from watchtui._store.database import Transaction
from watchtui._store.queries import SELECT_ONE, SELECT_TREE, UnknownWatch
from watchtui._store.rows import (
    DEFINITION_COLUMNS,
    WATCH_COLUMNS,
    definition_from,
    watch_from,
    watch_values,
    with_members,
)

_COLUMNS = tuple(column for column in WATCH_COLUMNS if column not in ("id", "root"))


class StoredWatches:
    """The store's `cascade.Watches`."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        # A watch has begun, or there is something to deliver.
        self.made_work = False

    async def get(self, watch_id: int) -> Watch:
        return await self._load(SELECT_ONE, watch_id)

    async def tree(self, watch_id: int) -> Watch:
        return await self._load(SELECT_TREE, watch_id)

    async def waiting_for(self, watch_id: int) -> Sequence[Watch]:
        select = "SELECT id FROM watches WHERE after_id = ? AND +state = 'active'"
        return [await self.tree(found) for (found,) in await self._transaction.run(select, watch_id)]

    async def group_deadline(self, member: Watch) -> float | None:
        """That of the nearest group above it that has one."""
        while member.parent is not None:
            if (member := await self.get(member.parent)).deadline is not None:
                return member.deadline
        return None

    async def put(self, changes: Sequence[Change]) -> None:
        rows = []
        for before, watch in changes:
            if before.active and not watch.active:
                watch = await self._concluded(watch)
            self.made_work |= watch.active and before.queued and not watch.queued
            rows.append((*watch_values(watch, _COLUMNS), watch.id))
        # Only a group's counts are of no concern to the runner.
        signal = any(not watch.tally or not watch.active for _, watch in changes)
        await self._transaction.run("UPDATE counters SET revision = revision + 1, orders = orders + ?", signal)
        await self._transaction.run_many(f"UPDATE watches SET {assignments(_COLUMNS)} WHERE id = ?", rows)

    async def _load(self, select: str, watch_id: int) -> Watch:
        if not (rows := await self._transaction.run(select, watch_id) if 0 < watch_id < 2**63 else []):
            raise UnknownWatch(watch_id)
        return with_members([watch_from(row) for row in rows])[0]

    async def _concluded(self, watch: Watch) -> Watch:
        """With its message, and its number among the endings. Its deliveries are queued."""
        if watch.message is None:
            watch, due = await self._worded(watch)
            await queue_deliveries(self._transaction, watch, due)
            self.made_work |= bool(due)
            watch = replace(watch, unseen=watch.parent is None)
        if watch.parent is None:
            await self._transaction.run("UPDATE counters SET seq = seq + 1")
            watch = replace(watch, seq=(await self._transaction.run("SELECT seq FROM counters"))[0][0])
        return watch

    async def _worded(self, watch: Watch) -> tuple[Watch, list[Delivery]]:
        select = (
            f"SELECT {', '.join(DEFINITION_COLUMNS)} FROM watches LEFT JOIN definitions ON watch_id = id WHERE id = ?"
        )
        stored = definition_from(*(await self._transaction.run(select, watch.id))[0])
        defaults = replace(stored.add_context, fixed=with_secrets_masked(stored.add_context.fixed))
        try:
            definition = define_ending(with_secrets_masked(stored.keys), defaults)
        except Refusal:  # a damaged definition must not keep the verdict back
            return replace(watch, message=f"{watch.name}: {headline(watch)}: {watch.detail}"), []
        watch = with_final_message(definition, watch, None, watch.ended_at or 0, Mask())
        return watch, deliveries(definition, {**defaults.preset, **stored.keys}, watch)


def assignments(columns: Sequence[str]) -> str:
    """The SET clause for these columns, which also marks the row as changed."""
    return "".join(f"{column} = ?, " for column in columns) + "revision = (SELECT revision FROM counters)"


async def queue_deliveries(transaction: Transaction, watch: Watch, deliveries: Sequence[Delivery]) -> None:
    for each in deliveries:
        await transaction.run(
            """INSERT INTO outbox
               (watch_id, surroundings, channel, status, attempts, created_at, due_at, outcome, payload)
               SELECT watch_id, surroundings, ?, ?, 0, ?, ?, ?, ? FROM definitions WHERE watch_id = ?""",
            *(each.channel, each.status, each.created_at, each.due_at, each.outcome),
            *(json.dumps(each.payload), watch.id),
        )
