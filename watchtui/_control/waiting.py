"""Waiting for what the runner writes, and starting a runner if there is none."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import aclosing, closing, suppress
from dataclasses import replace

from watchtui._core.errors import UnknownWatch
from watchtui._core.watch import State, Watch
from watchtui._home.handover import must_give_way, suspension
from watchtui._home.lock import Holder, lock_holder
from watchtui._store import queries
from watchtui._store.database import Database, outdated_runner_replaced
from watchtui._store.format import StoreError, UnusableStore
from watchtui._store.sync_reads import ChangeCounters, Counters
from watchtui._system.threads import in_thread

_CHANGE_CHECK_SECONDS = 0.02
_SECONDS_PER_MEMBER = 0.002
_RUNNER_CHECK_SECONDS = 1
# A runner that has been missing for this many checks is not just being replaced.
_CHECKS_FOR_MISSING = 8


async def wake_runner(database: Database) -> None:
    """Make sure that a runner is running. Errors are ignored, or the user would repeat a change that is stored."""
    with suppress(OSError, StoreError):
        async with outdated_runner_replaced(database.home) as replaced:
            if not replaced:
                await in_thread(lambda: database.ensure_runner(database.home))


async def changes(
    database: Database, interval: float = _CHANGE_CHECK_SECONDS, again: Callable[[], bool] = bool
) -> AsyncGenerator[Counters, None]:
    """Yields at once, then after each change to the database, and also for as long as `again` says so."""
    supervisor = asyncio.create_task(keep_runner(database))
    try:
        with closing(ChangeCounters(database.home, strict=True)) as change_counters:
            last = None
            while True:
                if supervisor.done():
                    supervisor.result()
                if (counters := change_counters.read()) and (counters != last or again()):
                    last = counters
                    yield counters
                await asyncio.sleep(interval)
    finally:
        supervisor.cancel()


async def keep_runner(database: Database) -> None:
    """Start a runner whenever there is work and no usable runner. Runs until cancelled. Raises UnusableStore."""
    while True:
        try:
            database.check_in_place()
            holder = lock_holder(database.home)
            if (holder is None or must_give_way(holder)) and (await queries.counts(database)).work:
                await wake_runner(database)
        except UnusableStore:
            raise
        except (StoreError, OSError):
            pass
        await asyncio.sleep(_RUNNER_CHECK_SECONDS)


async def troubles(database: Database) -> AsyncIterator[str | None]:
    """Yields each problem that holds up verdicts when it begins, and None when it ends."""
    reported, missed = None, 0
    while True:
        await asyncio.sleep(_RUNNER_CHECK_SECONDS)
        with suppress(StoreError, OSError):
            holder = lock_holder(database.home)
            missed = missed + 1 if not holder and (await queries.counts(database)).work else 0
            problem = holder and trouble_of(holder)
            if missed >= _CHECKS_FOR_MISSING:
                problem = "there is work, but no runner has started; `watchtui run` starts one, or says why it can't"
            if problem != reported:
                yield (reported := problem)


def trouble_of(holder: Holder) -> str | None:
    if suspended := suspension(holder):
        return suspended
    return f"the runner (pid {holder.pid}) is waiting: {holder.trouble}" if holder.trouble else None


async def verdicts(
    database: Database, watch_ids: Sequence[int], on_progress: Callable[[Watch], None] | None = None
) -> AsyncGenerator[Watch, None]:
    """Each of these watches as it ends. One that is deleted meanwhile comes as cancelled. Raises UnknownWatch."""
    waiting = {watch_id: await queries.watch(database, watch_id) for watch_id in watch_ids}
    # A member's ending gets no number, so any change may be one.
    for_members = any(watch.parent is not None for watch in waiting.values())
    size = sum(1 for watch in waiting.values() for _ in watch.walk())
    # A change that came too soon to be shown may be the last for a long time, so it is come back to.
    ended, refreshed_at, unshown = None, -math.inf, False
    async with aclosing(changes(database, again=lambda: unshown)) as updates:
        async for counters in updates:
            # Progress is read less often the more watches there are; an ending is read at once.
            pause = _CHANGE_CHECK_SECONDS * (len(waiting) - 1) + _SECONDS_PER_MEMBER * (size - len(watch_ids))
            refresh = on_progress and time.monotonic() - refreshed_at >= pause
            unshown = bool(on_progress) and not refresh
            if not (refresh or for_members) and ended == (counters.seq, counters.removals):
                continue
            ended, refreshed_at = (counters.seq, counters.removals), time.monotonic() if refresh else refreshed_at
            unchanged = set() if refresh or size == 1 else await queries.active_ids(database)
            for watch_id in [watch_id for watch_id in waiting if watch_id not in unchanged]:
                watch = waiting[watch_id] = await _latest(database, waiting[watch_id], watch_id)
                if not watch.active:
                    yield waiting.pop(watch_id)
                elif on_progress:
                    on_progress(watch)
            if not waiting:
                return


async def _latest(database: Database, known: Watch, watch_id: int) -> Watch:
    with suppress(UnknownWatch):
        return await queries.watch(database, watch_id) if known.active else known
    message = f"{known.name}: deleted"
    return replace(known, state=State.CANCELLED, message=message, detail="deleted", progress=None, ended_at=time.time())


async def endings(database: Database, since: int, origin: str | None) -> AsyncIterator[Watch]:
    """Every ending after number `since`, without end."""
    seq = None
    async with aclosing(changes(database)) as updates:
        async for now in updates:
            if now.seq != seq:
                seq = now.seq
                async for watch in queries.endings(database, since, origin):
                    since = watch.seq or since
                    yield watch
