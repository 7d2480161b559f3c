"""Polling in this process, with nothing stored."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import closing
from dataclasses import replace
from functools import partial

from watchtui._control.admission import Admitted, Batch, begin_now
from watchtui._control.probe import Probe
from watchtui._core.reading import Reading
from watchtui._core.secrets.masking import Mask
from watchtui._core.verdicts.lifecycle import Poll, abandon, step
from watchtui._core.watch import Watch
from watchtui._home.paths import Home
from watchtui._home.secrets import Secrets
from watchtui._runner.clock_jumps import ClockJumps
from watchtui._runner.poller import Poller
from watchtui._system.limits import allow_many_connections
from watchtui._system.threads import in_thread


class _Reporter:
    """A `PollListener` that passes progress to a callback and stores nothing."""

    def __init__(self, position: int, on_progress: Callable[[int, Watch], None]) -> None:
        self._position, self._on_progress = position, on_progress

    def before_poll(self) -> None:
        pass

    def progressed(self, before: Watch, watch: Watch) -> None:
        self._on_progress(self._position, watch)

    async def concluded(self, before: Watch, watch: Watch) -> bool:
        return True


async def watch_all(
    batch: Batch, home: Home, on_progress: Callable[[int, Watch], None]
) -> AsyncGenerator[tuple[int, Watch], None]:
    """Each watch as it ends, with its position in the batch. Closing this stops the others and their children."""
    secrets = Secrets(batch.environment, lambda: batch.config)
    ended: asyncio.Queue[tuple[int, Watch]] = asyncio.Queue()

    async def follow(position: int, admitted: Admitted) -> None:
        watch = begin_now(admitted, batch.environment)
        on_progress(position, watch)
        try:
            probe = Probe(admitted.definition, watch.memory.cursor, secrets, home, lambda: batch.config)
            watch = await Poller(probe, _starting_now(watch), clock, position).run(_Reporter(position, on_progress))
        except Exception as error:
            watch = abandon(watch, secrets.mask.text(f"internal error: {type(error).__name__}: {error}"), time.time())
        ended.put_nowait((position, watch))

    allow_many_connections()
    with closing(ClockJumps()) as clock:
        tasks = [asyncio.create_task(follow(position, admitted)) for position, admitted in enumerate(batch.watches)]
        try:
            for _ in tasks:
                yield await ended.get()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)


def _starting_now(watch: Watch) -> Watch:
    """Loading a target's libraries takes a moment, which is not the job's time."""
    delay = time.time() - watch.created_at
    return replace(watch, created_at=watch.created_at + delay, deadline=watch.deadline and watch.deadline + delay)


async def poll_once(
    admitted: Admitted, batch: Batch, home: Home, *, everything: bool = False
) -> tuple[Watch, Reading, Mask]:
    """One poll, judged as a watch's first would be, though no bound ends it. The reading is not masked."""
    secrets = Secrets(batch.environment, lambda: batch.config)
    definition = admitted.definition
    watch = replace(begin_now(admitted, batch.environment), deadline=None, max_polls=None)
    probe = Probe(definition, watch.memory.cursor, secrets, home, lambda: batch.config, everything=everything)
    started = time.time()
    try:
        while True:
            reading = await probe.read()
            watch = await in_thread(partial(step, definition, watch, Poll(started, reading), time.time(), probe.mask))
            if not (watch.active and reading.more and time.time() - started < definition.poll_timeout):
                return watch, reading, probe.mask
    finally:
        await probe.close()
