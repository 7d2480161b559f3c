"""Gathering what is kept of one watch."""

from dataclasses import replace

from watchtui._core.reports.history import History, with_secrets_masked
from watchtui._core.reports.receipt import receipt
from watchtui._store import queries
from watchtui._store.database import Database


async def history_of(database: Database, watch_id: int, known: History | None = None) -> History:
    """What can't have changed since the `known` history is not read again. Raises UnknownWatch."""
    watch = await queries.watch(database, watch_id)
    if known is None:
        stored = await queries.definition(database, watch_id)
        known = History(
            watch,
            with_secrets_masked(stored.keys),
            with_secrets_masked(stored.connector_defaults.preset),
            stored.folder,
            (),
            (),
        )
    changes = known.changes
    if watch.explanation.changes != (changes[-1].number if changes else 0):
        # The runner may have written more since the watch was read.
        changes = [
            each for each in await queries.changes(database, watch_id) if each.number <= watch.explanation.changes
        ]
    deliveries = () if watch.active else await queries.deliveries(database, watch_id)
    return replace(known, watch=watch, changes=changes, deliveries=deliveries)


async def receipt_for(database: Database, watch_id: int, now: float) -> str:
    """Raises UnknownWatch."""
    return receipt(await history_of(database, watch_id), now)
