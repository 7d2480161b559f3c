"""The writes that users ask for. Each is one transaction: all of it happens, or none."""

import math
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import NamedTuple

from watchtui._core.errors import Refusal
from watchtui._core.verdicts import cascade, groups, time_limits
from watchtui._core.watch import Watch
from watchtui._home.environment import remove_environments
from watchtui._store import vacuum
from watchtui._store.database import Database, Transaction
from watchtui._store.stored_watches import StoredWatches
from watchtui._store.sync_reads import HAS_FAILED_ACTION

_Change = Callable[[StoredWatches, Watch], Awaitable[Watch]]
_ORPHANED = """SELECT id FROM watches WHERE after_id IS NOT NULL AND +state = 'active'
               AND after_id NOT IN (SELECT id FROM watches)"""

_REVISION = "(SELECT revision FROM counters)"
# A later one could not be printed as a date.
_LAST_DEADLINE = 2.22e11


class Changed(NamedTuple):
    """The result of a write that may reach other watches."""

    # The watches that were asked for, as they then are.
    watches: list[Watch]
    # A step has begun or a message is waiting, so a runner is needed.
    made_work: bool


async def _change(database: Database, watch_ids: Sequence[int], now: float, change: _Change) -> Changed:
    async with database.transaction() as transaction:
        store = StoredWatches(transaction)
        for watch_id in dict.fromkeys(watch_ids):
            watch = await store.tree(watch_id)
            await cascade.apply(store, watch, await change(store, watch), now)
        return Changed([await store.tree(watch_id) for watch_id in watch_ids], store.made_work)


async def cancel(database: Database, watch_ids: Sequence[int], now: float) -> Changed:
    """One that has ended stays as it was."""

    async def cancelled(_: StoredWatches, watch: Watch) -> Watch:
        return groups.cancel(watch, now)

    return await _change(database, watch_ids, now, cancelled)


async def skip(database: Database, watch_ids: Sequence[int], now: float, *, kill: bool = False) -> Changed:
    """Only with `kill` may a running job be skipped, as the next step would run beside it. The caller ends it."""

    async def skipped(store: StoredWatches, watch: Watch) -> Watch:
        if watch.parent is None:
            raise Refusal(f"watch {watch.id} is in no group, so there is no count to take it out of; cancel it")
        if not (await store.get(watch.parent)).active:
            raise Refusal(f"watch {watch.id} is in group {watch.parent}, which has ended; a verdict stays as it is")
        if not kill and any(each.active and each.job_started_at for each in watch.walk()):
            raise Refusal(f"watch {watch.id} has a job that is running", flag_advice="add --kill to end the job")
        return groups.skip(watch, now)

    return await _change(database, watch_ids, now, skipped)


async def pause(database: Database, watch_ids: Sequence[int], now: float, seconds: float) -> Changed:
    async def paused(store: StoredWatches, watch: Watch) -> Watch:
        _require_active(watch, "paused")
        await _require_running_group(store, watch)
        # A member must have its last poll when its group's time is up.
        return time_limits.pause(watch, now, min(now + seconds, await store.group_deadline(watch) or math.inf))

    return await _change(database, watch_ids, now, paused)


async def resume(database: Database, watch_ids: Sequence[int], now: float) -> Changed:
    """A group that is not paused itself has its paused members resumed."""

    async def resumed(store: StoredWatches, watch: Watch) -> Watch:
        _require_active(watch, "resumed")
        await _require_running_group(store, watch)
        for each in watch.walk():
            if each.resume_at is not None:
                await _resume(store, each.id or 0, now)
        return watch

    return await _change(database, watch_ids, now, resumed)


async def resume_due(database: Database, now: float) -> None:
    """Resume the watches whose pause has run out."""
    async with database.transaction() as transaction:
        await signal_runner(transaction)
        for (watch_id,) in await transaction.run("SELECT id FROM watches WHERE resume_at <= ? ORDER BY id", now):
            await _resume(StoredWatches(transaction), watch_id, now)


async def _resume(store: StoredWatches, watch_id: int, now: float) -> None:
    """Nothing happens if it has been resumed with its group."""
    watch = await store.tree(watch_id)
    await cascade.apply(store, watch, time_limits.resume(watch, now, await store.group_deadline(watch)), now)


async def extend(database: Database, watch_id: int, seconds: float) -> Watch:
    async def extended(store: StoredWatches, watch: Watch) -> Watch:
        _require_active(watch, "extended")
        if (watch.deadline or watch.timeout or 0) + seconds > _LAST_DEADLINE:
            raise Refusal(f"that would put the deadline of watch {watch_id} past the year 9000")
        if watch.deadline and watch.deadline + seconds > (await store.group_deadline(watch) or math.inf):
            raise Refusal(f"that would take watch {watch_id} past its group's deadline; extend watch {watch.root}")
        return time_limits.extend(watch, seconds)

    # An extension ends and begins nothing, so the time plays no part.
    return (await _change(database, [watch_id], 0, extended)).watches[0]


def _require_active(watch: Watch, verb: str) -> None:
    if not watch.active:
        raise Refusal(f"watch {watch.id} has ended ({watch.state}), so it can't be {verb}")


async def _require_running_group(store: StoredWatches, watch: Watch) -> None:
    if watch.parent is not None and (await store.get(watch.parent)).paused_at is not None:
        raise Refusal(f"watch {watch.id} is paused with its group; resume watch {watch.parent}")


async def delete(database: Database, watch_ids: Sequence[int], now: float) -> bool:
    """An active watch is thereby cancelled, and an ended one's deliveries still go out. True if a runner is needed."""
    async with database.transaction() as transaction:
        store = StoredWatches(transaction)
        for watch_id in watch_ids:
            if (watch := await store.get(watch_id)).root not in (None, *watch_ids):
                raise Refusal(f"watch {watch_id} is a member of watch {watch.root}; cancel or skip it, or delete that")
        await signal_runner(transaction)
        await transaction.run("UPDATE counters SET removals = removals + 1")
        await transaction.run_many("DELETE FROM watches WHERE id = ?", [(watch_id,) for watch_id in watch_ids])
        for (watch_id,) in await transaction.run(_ORPHANED):
            watch = await store.tree(watch_id)
            why = f"it was to come after watch {watch.after}, which was deleted"
            await cascade.apply(store, watch, groups.not_run(watch, why, now), now)
    await vacuum.release_free_pages(database)
    return store.made_work


async def request_poll(database: Database, watch_ids: Collection[int]) -> None:
    async with database.transaction(durable=False) as transaction:
        await signal_runner(transaction)
        update = "UPDATE watches SET nudges = nudges + 1 WHERE (id = ? OR parent = ? OR root = ?) AND +state = 'active'"
        await transaction.run_many(update, [(watch_id,) * 3 for watch_id in watch_ids])


async def mark_seen(database: Database, watch_ids: Collection[int], *, failures_too: bool = False) -> None:
    async with database.transaction(durable=False) as transaction:
        await transaction.run("UPDATE counters SET revision = revision + 1")
        update = f"UPDATE watches SET unseen = 0, revision = {_REVISION} WHERE id = ? AND unseen"
        update += "" if failures_too else f" AND NOT {HAS_FAILED_ACTION}"
        await transaction.run_many(update, [(watch_id,) for watch_id in watch_ids])


async def prune(database: Database, ended_before: float | None) -> None:
    """Remove old verdicts that were seen, their settled deliveries, and unused environment files."""
    async with database.transaction(durable=False) as transaction:
        if await transaction.change(
            """DELETE FROM watches WHERE ended_at < ? AND NOT unseen AND parent IS NULL
               AND id NOT IN (SELECT watch_id FROM outbox WHERE status IN ('pending', 'running'))""",
            ended_before,
        ):
            await transaction.run("UPDATE counters SET revision = revision + 1, removals = removals + 1")
        await transaction.run(
            "DELETE FROM outbox WHERE status NOT IN ('pending', 'running') AND watch_id NOT IN (SELECT id FROM watches)"
        )
    await remove_unused_environments(database)
    await vacuum.release_free_pages(database)


async def remove_unused_environments(database: Database) -> None:
    """Remove the environment files that no active watch or open delivery needs.

    A deletion can't be rolled back, so this runs in its own transaction, after the one that ended the last user.
    """
    async with database.transaction(durable=False) as transaction:
        needed = await transaction.run(
            """SELECT surroundings FROM watches JOIN definitions ON watch_id = id WHERE state = 'active'
               UNION SELECT surroundings FROM outbox WHERE status IN ('pending', 'running')"""
        )
        remove_environments(database.home, {name for (name,) in needed})


async def signal_runner(transaction: Transaction) -> None:
    """Raise the counters that make the runner and the screens read the watches again."""
    await transaction.run("UPDATE counters SET revision = revision + 1, orders = orders + 1")
