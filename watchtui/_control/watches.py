"""Changing stored watches. The dashboard, the command line and assistants all come through here."""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from watchtui._control import jobs
from watchtui._control.admission import Admitted, Batch, begin_now
from watchtui._core.errors import Refusal
from watchtui._core.verdicts.outbox import deliveries
from watchtui._core.verdicts.time_limits import LONGEST_PAUSE
from watchtui._core.watch import Watch
from watchtui._home.detach import ensure_runner
from watchtui._home.environment import Environment, load_environment
from watchtui._store import adding, queries, user_writes
from watchtui._store.database import Database, outdated_runner_replaced
from watchtui._store.format import StoreError
from watchtui._store.rows import StoredDefinition
from watchtui._system.threads import in_thread


async def add(database: Database, batch: Batch, *, start: bool = True) -> list[Watch]:
    """Without `start` no runner is started, except in place of an outdated one."""
    prepared = await _prepared(database, batch)
    async with outdated_runner_replaced(database.home):
        new = []
        for position, each in enumerate(batch.watches):
            watch = prepared.get(position) or begin_now(each, batch.environment)
            own, *members = (_to_store(admitted, batch) for admitted in each.walk())
            keys = {**each.add_context.preset, **each.keys}
            new.append(
                adding.NewWatch(watch, own, [] if watch.active else deliveries(each.definition, keys, watch), members)
            )
        added = await adding.add(database, new, batch.environment, batch.config.max_active, time.time())
    if start:
        await wake_runner(database)
    return added


async def _prepared(database: Database, batch: Batch) -> dict[int, Watch]:
    """By position, the watches that need more than `begin_now`: groups, and those that compare with a baseline."""
    if not any(each.is_queued or each.definition.needs_baseline for each in batch.watches):
        return {}
    from watchtui._control.baseline import first_polls
    from watchtui._control.queuing import queued_watches

    count = sum(not each.members for top in batch.watches for each in top.walk())
    await adding.check_room(database, batch.config.max_active, count)
    prepared = await first_polls(batch, database.home)
    for position, each in enumerate(batch.watches):
        if each.is_queued:
            prepared[position] = await queued_watches(each, batch, database.home)
    return prepared


def _to_store(admitted: Admitted, batch: Batch) -> StoredDefinition:
    folder = batch.environment.folder
    return StoredDefinition(admitted.keys, admitted.add_context, folder, "", batch.assistant, admitted.source)


async def cancel(database: Database, watch_ids: Sequence[int], *, kill: bool = False) -> list[Watch]:
    """With `kill`, their jobs' process groups are ended, also where the watch had ended before."""
    cancelled = await _followed_up(database, await user_writes.cancel(database, watch_ids, time.time()))
    if kill:
        await jobs.kill_jobs(database.home, cancelled)
    return cancelled


async def skip(database: Database, watch_ids: Sequence[int], *, kill: bool = False) -> list[Watch]:
    """With `kill`, their jobs are ended first, so that the next step never runs beside them."""
    members = [await queries.watch(database, watch_id) for watch_id in watch_ids]
    groups = [member.parent and await queries.watch(database, member.parent, members=False) for member in members]
    # Otherwise the skip is about to be refused, and nothing may be killed for it.
    allowed = all(group and group.active for group in groups)
    if not kill and (running := jobs.running_jobs(database.home, members)) and allowed:
        problem = f"watch {running[0].watch.id} has a job that is running"
        raise Refusal(problem, flag_advice="add --kill to end the job")
    async with jobs.killed_unjudged(database.home, members if kill and allowed else []):
        changed = await user_writes.skip(database, watch_ids, time.time(), kill=kill)
    if kill:  # one may have started meanwhile
        await jobs.kill_jobs(database.home, changed.watches)
    return await _followed_up(database, changed)


async def pause(database: Database, watch_ids: Sequence[int], seconds: float | None = None) -> list[Watch]:
    return (await user_writes.pause(database, watch_ids, time.time(), seconds or LONGEST_PAUSE)).watches


async def resume(database: Database, watch_ids: Sequence[int]) -> list[Watch]:
    changed = await user_writes.resume(database, watch_ids, time.time())
    await wake_runner(database)
    return changed.watches


async def delete(database: Database, watch_ids: Sequence[int]) -> list[jobs.RunningJob]:
    """Returns the jobs that are left running."""
    deleted = [await queries.watch(database, watch_id) for watch_id in watch_ids]
    made_work = await user_writes.delete(database, watch_ids, time.time())
    running = jobs.running_jobs(database.home, deleted)
    await _followed_up(database, user_writes.Changed([], made_work))
    return running


async def _followed_up(database: Database, changed: user_writes.Changed) -> list[Watch]:
    await _remove_unused_environments(database)
    if changed.made_work:
        await wake_runner(database)
    with suppress(StoreError):  # the next runner does it too
        await jobs.clear_up(database)
    return changed.watches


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
