"""Polling in this process, with nothing stored."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import closing
from dataclasses import replace
from functools import partial

from watchtui._control.admission import Admitted, Batch, begin_now
from watchtui._control.probe import Probe
from watchtui._core.definitions.model import Definition
from watchtui._core.reading import Reading
from watchtui._core.secrets.masking import Mask
from watchtui._core.verdicts.lifecycle import Poll, abandon, step
from watchtui._core.watch import Watch
from watchtui._home.paths import Home
from watchtui._home.secrets import Secrets
from watchtui._runner.clock_jumps import ClockJumps
from watchtui._runner.extra_polls import ExtraPollBudget
from watchtui._runner.poller import Poller
from watchtui._system.limits import allow_many_connections
from watchtui._system.threads import in_thread


class _Reporter:
    """A `PollListener` that passes progress to a callback and stores nothing."""

    def __init__(self, on_progress: Callable[[Watch], None]) -> None:
        self._on_progress = on_progress

    def before_poll(self) -> None:
        pass

    def progressed(self, before: Watch, watch: Watch) -> None:
        self._on_progress(watch)

    async def concluded(self, before: Watch, watch: Watch) -> bool:
        return True


async def watch_all(
    batch: Batch, home: Home, on_progress: Callable[[int, Watch], None]
) -> AsyncGenerator[tuple[int, Watch], None]:
    """Each watch as it ends, with its position in the batch. Closing this stops the others and their children."""
    secrets = Secrets(batch.environment, lambda: batch.config)
    budget = ExtraPollBudget()

    async def poll(definition: Definition, watch: Watch, position: int, report: Callable[[Watch], None]) -> Watch:
        try:
            probe = Probe(definition, watch.memory.cursor, secrets, home, lambda: batch.config)
            watch = watch if watch.parent else _starting_now(watch)
            return await Poller(probe, watch, clock, budget, position).run(_Reporter(report))
        except Exception as error:
            return abandon(watch, secrets.mask.text(f"internal error: {type(error).__name__}: {error}"), time.time())

    async def follow(position: int, admitted: Admitted) -> tuple[int, Watch]:
        report = partial(on_progress, position)
        if admitted.members:
            from watchtui._runner.foreground_group import ForegroundGroup

            ended = await ForegroundGroup(admitted, batch, home, secrets, poll).run(report)
            await _stop_unread_streams(ended)
            return position, ended
        report(watch := begin_now(admitted, batch.environment))
        return position, await poll(admitted.definition, watch, position, report)

    allow_many_connections()
    with closing(ClockJumps()) as clock:
        tasks = [asyncio.create_task(follow(position, admitted)) for position, admitted in enumerate(batch.watches)]
        try:
            for ended in asyncio.as_completed(tasks):
                yield await ended
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)


async def _stop_unread_streams(group: Watch) -> None:
    """A later step's stream is started early, and its step may never have begun."""
    for stream in (each for each in group.walk() if each.kind == "stream"):
        from watchtui._targets.supervised.stream import stop_temporary_stream

        await stop_temporary_stream(stream.memory.cursor)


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
