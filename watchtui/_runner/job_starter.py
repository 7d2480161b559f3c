"""Starting a job at most once, and never after a cancel, skip or pause has returned."""

import asyncio
import time
from contextlib import closing
from functools import partial

from watchtui._core.kinds.exec import ExecSpec
from watchtui._core.verdicts.job_rules import latest_start, too_late_to_start
from watchtui._core.watch import Watch
from watchtui._home.environment import Environment
from watchtui._runner.retry import Retrier
from watchtui._store import jobs
from watchtui._store.database import Database
from watchtui._targets.supervised.launch import Standby, Supervisors

# A supervisor needs a processor to itself for a moment as it starts.
_PREPARED_AT_ONCE = 4


class TooLate(Exception):
    """The job was not started, and must never be. The text says why."""


class JobStarter:
    """The only code that starts a job."""

    def __init__(self, database: Database, retrier: Retrier, supervisors: Supervisors) -> None:
        self.database = database
        self.retry = retrier.retry
        self.supervisors = supervisors
        self._room = asyncio.Semaphore(_PREPARED_AT_ONCE)

    async def start(self, watch: Watch, spec: ExecSpec, environment: Environment) -> bool:
        """False if the watch has changed since it was loaded, so that nothing was started. Raises TooLate."""
        async with self._room:
            _require_in_time(watch)
            folder = jobs.folder_of(self.database.home, watch)
            with closing(await self.supervisors.prepare_job(folder, spec, environment)) as standby:
                # A mark with no start would end the watch, so a pause or a hand-over waits for these two steps.
                starting = asyncio.create_task(self.mark_and_go(watch, standby))
                try:
                    return await asyncio.shield(starting)
                except asyncio.CancelledError:
                    await asyncio.gather(starting, return_exceptions=True)
                    raise

    async def mark_and_go(self, watch: Watch, standby: Standby) -> bool:
        """The mark is committed first, so a crash at any point leaves a job that is never started again."""
        if not await self.retry(partial(self.mark, watch)):
            return False
        told = False

        async def go() -> None:
            nonlocal told
            if not told:  # the transaction can fail after the job has started
                async with jobs.changes_held_off(self.database, watch) as unchanged:
                    if told := unchanged and not too_late_to_start(watch, time.time()):
                        await standby.go(latest_start(watch))

        await self.retry(go)
        if not told:
            await self.retry(partial(jobs.take_mark_back, self.database, watch))
            _require_in_time(watch)
        return told

    async def mark(self, watch: Watch) -> bool:
        _require_in_time(watch)
        return await jobs.mark_started(self.database, watch, time.time())


def _require_in_time(watch: Watch) -> None:
    if why := too_late_to_start(watch, time.time()):
        raise TooLate(why)
