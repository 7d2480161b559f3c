"""What a runner does besides running its engine: clearing up, pruning, and closing a dead runner's actions."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from watchtui._control.jobs import clear_up
from watchtui._core.errors import Refusal
from watchtui._home.handover import uses_database
from watchtui._home.lock import RunnerLock
from watchtui._runner.runner_host import RunnerHost
from watchtui._store import housekeeping, outbox
from watchtui._store.format import StoreError

_PRUNE_SECONDS = 3600
_PREDECESSOR_SECONDS = 1
# A fleet's members end in quick succession, and one round serves them all. The rounds take at most this share of the
# time, since each looks at every job's folder.
_PAUSE_SECONDS, _BUSY_SHARE = 0.2, 1 / 50


async def clear_up_after_changes(host: RunnerHost) -> None:
    """Stop the streams of watches that have ended, mask their output, and remove their environments."""
    loop = asyncio.get_running_loop()
    while True:
        await host.changed.wait()
        host.changed.clear()
        began = loop.time()
        try:
            await clear_up(host.database)
            await housekeeping.remove_unused_environments(host.database)
        except StoreError:
            host.changed.set()
        await asyncio.sleep(min(max(_PAUSE_SECONDS, (loop.time() - began) / _BUSY_SHARE), 5))


async def prune(host: RunnerHost) -> None:
    keep = None
    with suppress(Refusal):  # a broken config may have meant "forever"
        keep = host.readers.config().keep
    with suppress(StoreError):
        await housekeeping.prune(host.database, keep and host.database.now() - keep)
    with suppress(StoreError):
        await clear_up(host.database)


async def prune_hourly(host: RunnerHost) -> None:
    while True:
        await prune(host)
        await asyncio.sleep(_PRUNE_SECONDS)


async def close_inherited_actions(
    host: RunnerHost, lock: RunnerLock, action_ids: list[int], on_closed: Callable[[], None]
) -> None:
    """Record that the outcome of an earlier runner's actions is unknown, once that has gone. They never run again."""
    database = host.database
    while {*action_ids} & {*await host.retry(partial(outbox.running, database))}:
        if not any(uses_database(pid, database.home) for pid in lock.predecessors):
            await host.retry(partial(outbox.abandon, database, action_ids))
            on_closed()
            break
        await asyncio.sleep(_PREDECESSOR_SECONDS)
    lock.forget_predecessors()
