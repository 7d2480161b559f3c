"""Gathering what is kept of one watch."""

from dataclasses import replace

from watchtui._core.history import History, starred
from watchtui._core.receipt import receipt
from watchtui._store import queries
from watchtui._store.database import Database


async def history_of(database: Database, watch_id: int, known: History | None = None) -> History:
    """What can't have changed since the `known` history is not read again. Raises UnknownWatch."""
    watch = await queries.watch(database, watch_id)
    if known is None:
        stored = await queries.definition(database, watch_id)
        known = History(watch, starred(stored.keys), starred(stored.supplement.preset), stored.folder, (), ())
    changes = known.changes
    if watch.insight.changes != (changes[-1].number if changes else 0):
        # The runner may have written more since the watch was read.
        changes = [each for each in await queries.changes(database, watch_id) if each.number <= watch.insight.changes]
    deliveries = () if watch.active else await queries.deliveries(database, watch_id)
    return replace(known, watch=watch, changes=changes, deliveries=deliveries)


async def receipt_for(database: Database, watch_id: int, now: float) -> str:
    """Raises UnknownWatch."""
    return receipt(await history_of(database, watch_id), now)
