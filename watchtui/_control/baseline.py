"""The first poll of a watch that uses `changed()`. It is made while adding: the job may start right afterwards."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from watchtui._control.admission import Admitted, Batch, begin_now
from watchtui._control.probe import Probe
from watchtui._core.definitions.model import Definition
from watchtui._core.errors import WatchtuiError
from watchtui._core.kinds import KINDS
from watchtui._core.kinds.stream import StreamSpec
from watchtui._core.reading import Reading
from watchtui._core.verdicts.lifecycle import GRACE, Poll, step, with_baseline
from watchtui._core.watch import Watch
from watchtui._home.config import Config
from watchtui._home.install import THIS_INSTALL
from watchtui._home.paths import Home
from watchtui._home.secrets import Secrets
from watchtui._system.limits import allow_many_connections
from watchtui._system.threads import in_thread
from watchtui._targets.readers import take_baseline

if TYPE_CHECKING:
    from watchtui._targets.supervised.polling import Supervision

MAX_AT_ONCE = 100


async def first_polls(batch: Batch, home: Home) -> dict[int, Watch]:
    """The watches that need a baseline, after their first poll, by their position in the batch."""
    secrets, room = Secrets(batch.environment, lambda: batch.config), asyncio.Semaphore(MAX_AT_ONCE)

    async def poll(admitted: Admitted) -> Watch:
        async with room:
            watch = begin_now(admitted, batch.environment)
            try:
                probe = Probe(admitted.definition, watch.memory.cursor, secrets, home, lambda: batch.config)
                polled = await _poll_once(probe, watch)
            except Exception:  # the runner meets the same fault, and knows whether to wait it out or end the watch
                return watch
            return watch if polled.error and THIS_INSTALL.changed() else polled

    needing = {
        position: each
        for position, each in enumerate(batch.watches)
        if each.definition.needs_baseline and not each.is_queued and not KINDS[each.definition.kind].supervised
    }
    allow_many_connections()
    return dict(zip(needing, await asyncio.gather(*map(poll, needing.values())), strict=True))


async def with_baseline_taken(
    definition: Definition,
    watch: Watch,
    secrets: Secrets,
    home: Home,
    config: Callable[[], Config],
    supervision: "Supervision | None" = None,
) -> Watch:
    """A watch that has not been polled, with what `from: end`, `file.fresh` and changed() will compare with.

    A stream in a later step is started, under its `supervision` if it is stored.
    """
    if isinstance(definition.target, StreamSpec) and watch.baseline_by:
        from watchtui._targets.supervised.stream import start_stream

        with suppress(OSError, WatchtuiError):  # its first poll tries again, and says what is wrong
            cursor = await start_stream(definition.target, secrets.environment, supervision)
            watch = replace(watch, memory=replace(watch.memory, cursor=cursor))
    if KINDS[definition.kind].baseline:
        place = secrets.environment
        cursor = await in_thread(lambda: take_baseline(definition.target, place.folder, place.env, definition.names))
        watch = replace(watch, memory=replace(watch.memory, cursor=cursor, first_cursor=cursor))
    if definition.needs_baseline and not KINDS[definition.kind].supervised:
        probe = Probe(definition, watch.memory.cursor, secrets, home, config)
        try:
            reading = await probe.read()
        finally:
            await probe.close()
        watch = await in_thread(partial(with_baseline, definition, watch, reading, time.time()))
    return replace(watch, baseline_by=None)


async def _poll_once(probe: Probe, watch: Watch) -> Watch:
    definition, started = probe.definition, time.time()
    try:
        while True:
            reading = await _read(probe, watch.deadline)
            watch = await in_thread(partial(step, definition, watch, Poll(started, reading), time.time(), probe.mask))
            if not (watch.active and reading and reading.more and time.time() - started < definition.poll_timeout):
                return watch
    finally:
        await probe.close()


async def _read(probe: Probe, deadline: float | None) -> Reading | None:
    """None if the deadline cut it short."""
    try:
        async with asyncio.timeout(deadline and deadline + GRACE - time.time()):
            return await probe.read()
    except TimeoutError:
        return None
