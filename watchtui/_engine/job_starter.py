"""Starting a job at most once, and never after a cancel, skip or pause has returned."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial
from weakref import WeakValueDictionary

from watchtui._core.kinds.exec import ExecSpec
from watchtui._core.kinds.serve import ServeSpec
from watchtui._core.verdicts.groups import polling
from watchtui._core.verdicts.groups.timers import JOB_START_SECONDS
from watchtui._core.verdicts.groups.unit_of_work import UnitOfWork
from watchtui._core.watch import Watch
from watchtui._engine.clock import Clock
from watchtui._engine.host import Host
from watchtui._engine.store import Apply
from watchtui._home.environment import Environment
from watchtui._targets.supervised.launch import Standby, Supervisors

# A supervisor needs a processor to itself for a moment as it starts. One watch's jobs take only some of the places.
_PREPARED_AT_ONCE, _PREPARED_FOR_ONE_WATCH = 8, 4
# A job that has waited this long says what for, and says so again well before it would count as late.
_SAID_AFTER_SECONDS, _SAID_AGAIN_SECONDS = 2, JOB_START_SECONDS / 3
# How long a supervisor stands by for a group's next job.
_SPARE_SECONDS = 600


class JobStarter:
    """The only code that starts a job."""

    def __init__(self, clock: Clock, host: Host, apply: Apply) -> None:
        self._clock, self._host, self._apply = clock, host, apply
        self._room = asyncio.Semaphore(_PREPARED_AT_ONCE)
        self._room_of: WeakValueDictionary[int | None, asyncio.Semaphore] = WeakValueDictionary()
        self._spare: tuple[Supervisors, asyncio.TimerHandle] | None = None

    @asynccontextmanager
    async def kept_waiting(self, watch: Watch, what: str) -> AsyncIterator[None]:
        """While the block keeps a due job waiting, the job does not become late, and shows what it waits for."""

        async def say_so() -> None:
            await asyncio.sleep(_SAID_AFTER_SECONDS)
            hold = partial(polling.hold_start, loaded=watch, what=what)
            while await asyncio.shield(self._apply(hold, durable=False)):
                await asyncio.sleep(_SAID_AGAIN_SECONDS)

        saying = asyncio.create_task(say_so())
        try:
            yield
        finally:
            saying.cancel()

    async def start(self, watch: Watch, spec: ExecSpec | ServeSpec, environment: Environment) -> Watch | None:
        """The watch once its job has started. None if it was too late, or has changed since it was loaded."""
        folder, supervisors = self._host.supervision(watch)
        own_room = self._room_of.setdefault(watch.root or watch.id, asyncio.Semaphore(_PREPARED_FOR_ONE_WATCH))
        async with self.kept_waiting(watch, "other jobs to be started"), own_room, self._room:
            with closing(await supervisors.prepare_job(folder, spec, environment)) as standby:
                # A pause or a hand-over waits for these two steps, so that it leaves no mark without a start.
                starting = asyncio.create_task(self.mark_and_go(watch, standby))
                try:
                    started = await asyncio.shield(starting)
                except asyncio.CancelledError:
                    await asyncio.gather(starting, return_exceptions=True)
                    raise
        if watch.parent is not None:
            self._keep_spare(supervisors)
        return started

    async def mark_and_go(self, watch: Watch, standby: Standby) -> Watch | None:
        """The mark is committed first, so after a crash only the job's folder can show that it never started."""
        if not (marked := await self._apply(partial(polling.mark_started, loaded=watch))):
            return None
        told = False

        async def go(work: UnitOfWork) -> None:
            """Inside a transaction, so that no cancel, skip or pause can return meanwhile."""
            nonlocal told
            if not told and await polling.unchanged(work, marked) and not polling.too_late_to_start(marked, work.now):
                told = True  # the transaction can still fail, and is then tried again
                await standby.go(polling.latest_start(marked))
                self._host.job_started(marked)

        await self._apply(go, durable=False)
        if not told:
            await self._apply(partial(polling.take_mark_back, marked=marked))
        return marked if told else None

    def close(self) -> None:
        if self._spare:
            self._spare[0].drop_spare()
            self._spare[1].cancel()
        self._spare = None

    def _keep_spare(self, supervisors: Supervisors) -> None:
        """The next job's supervisor stands by while this job runs."""
        if self._spare:
            self._spare[1].cancel()
        supervisors.keep_spare()
        self._spare = supervisors, asyncio.get_running_loop().call_later(_SPARE_SECONDS, self.close)
