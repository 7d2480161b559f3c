"""Changing stored watches. The dashboard, the command line and assistants all come through here."""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from watchtui._control.admission import Batch, begin_now
from watchtui._core.verdicts.outbox import deliveries
from watchtui._core.watch import Watch
from watchtui._home.detach import ensure_runner
from watchtui._home.environment import Environment, load_environment
from watchtui._store import user_writes
from watchtui._store.database import Database, outdated_runner_replaced
from watchtui._store.format import StoreError
from watchtui._store.rows import StoredDefinition
from watchtui._system.threads import in_thread


async def add(database: Database, batch: Batch, *, start: bool = True) -> list[Watch]:
    """Without `start` no runner is started, except in place of an outdated one."""
    polled: dict[int, Watch] = {}
    if any(each.definition.needs_baseline for each in batch.watches):
        from watchtui._control.baseline import first_polls

        await user_writes.check_room(database, batch.config.max_active, len(batch.watches))
        polled = await first_polls(batch, database.home)
    async with outdated_runner_replaced(database.home):
        new = []
        for position, each in enumerate(batch.watches):
            watch = polled.get(position) or begin_now(each, batch.environment)
            stored = StoredDefinition(each.keys, each.connector_defaults, batch.environment.folder, "", batch.assistant)
            due = (
                []
                if watch.active
                else deliveries(each.definition, {**each.connector_defaults.preset, **each.keys}, watch)
            )
            new.append(user_writes.NewWatch(watch, stored, due))
        added = await user_writes.add(database, new, batch.environment, batch.config.max_active)
    if start:
        await wake_runner(database)
    return added


async def cancel(database: Database, watch_ids: Sequence[int]) -> list[Watch]:
    watches = await user_writes.cancel(database, watch_ids, time.time())
    await _remove_unused_environments(database)
    return watches


async def delete(database: Database, watch_ids: Sequence[int]) -> None:
    await user_writes.delete(database, watch_ids)
    await _remove_unused_environments(database)


async def extend(database: Database, watch_id: int, seconds: float) -> Watch:
    watch = await user_writes.extend(database, watch_id, seconds)
    await wake_runner(database)
    return watch


async def poll_now(database: Database, watch_ids: Collection[int]) -> None:
    await user_writes.request_poll(database, watch_ids)


async def mark_seen(database: Database, watch_ids: Collection[int], *, failures_too: bool = False) -> None:
    """A watch whose action failed stays unseen, unless the caller has shown that too.

    A verdict can still be read from a database that can't be written, so a failure here is ignored.
    """
    with suppress(StoreError):
        await user_writes.mark_seen(database, watch_ids, failures_too=failures_too)


async def wake_runner(database: Database) -> None:
    """Make sure that a runner is running. Errors are ignored, or the user would repeat a change that is stored."""
    with suppress(OSError, StoreError):
        async with outdated_runner_replaced(database.home) as replaced:
            if not replaced:
                await in_thread(lambda: ensure_runner(database.home))


def environment_for_copy(database: Database, stored: StoredDefinition) -> Environment:
    """The original's environment if its file is still kept, or else its folder with this process's variables."""
    try:
        return load_environment(database.home, stored.environment)
    except (OSError, ValueError):
        return replace(Environment.here(), folder=stored.folder)


async def _remove_unused_environments(database: Database) -> None:
    with suppress(StoreError):  # the change itself is made, and the next runner removes them too
        await user_writes.remove_unused_environments(database)
