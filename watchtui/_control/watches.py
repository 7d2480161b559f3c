"""Changing stored watches. The dashboard, the command line and assistants all come through here."""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from watchtui._control.admission import Batch, begin_now
from watchtui._core.watch import Watch
from watchtui._home.detach import ensure_runner
from watchtui._home.surroundings import Surroundings, load_surroundings
from watchtui._store import orders
from watchtui._store.database import Database
from watchtui._store.format import StoreError
from watchtui._store.rows import StoredDefinition
from watchtui._system.threads import in_thread


async def add(database: Database, batch: Batch, *, start: bool = True) -> list[Watch]:
    folder = batch.surroundings.folder
    new = [
        (begin_now(each, batch.surroundings), StoredDefinition(each.keys, each.supplement, folder, "", batch.assistant))
        for each in batch.watches
    ]
    added = await orders.add(database, new, batch.surroundings, batch.config.max_active)
    if start:
        await wake_runner(database)
    return added


async def cancel(database: Database, watch_ids: Sequence[int]) -> list[Watch]:
    watches = await orders.cancel(database, watch_ids, time.time())
    await _tidy(database)
    return watches


async def delete(database: Database, watch_ids: Sequence[int]) -> None:
    await orders.delete(database, watch_ids)
    await _tidy(database)


async def extend(database: Database, watch_id: int, seconds: float) -> Watch:
    watch = await orders.extend(database, watch_id, seconds)
    await wake_runner(database)
    return watch


async def poll_now(database: Database, watch_ids: Collection[int]) -> None:
    await orders.nudge(database, watch_ids)


async def mark_seen(database: Database, watch_ids: Collection[int]) -> None:
    """A verdict can still be read from a database that can't be written, so a failure here is let pass."""
    with suppress(StoreError):
        await orders.mark_seen(database, watch_ids)


async def wake_runner(database: Database) -> None:
    """A failure is let pass: the change is made, and whoever was told otherwise would make it twice."""
    with suppress(OSError):
        await in_thread(lambda: ensure_runner(database.home))


def surroundings_for_copy(database: Database, stored: StoredDefinition) -> Surroundings:
    """The original's surroundings while they are kept; after that, its folder with this process's environment."""
    try:
        return load_surroundings(database.home, stored.surroundings)
    except (OSError, ValueError):
        return replace(Surroundings.here(), folder=stored.folder)


async def _tidy(database: Database) -> None:
    with suppress(StoreError):  # the change itself is made, and the next runner tidies too
        await orders.tidy(database)
