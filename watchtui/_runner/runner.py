"""The runner's life: taking the lock, working, and leaving so that no watch is stranded."""

import asyncio
import time
from collections.abc import Callable
from contextlib import closing, suppress

from watchtui._core.errors import Refusal
from watchtui._home.detach import start_runner
from watchtui._home.handover import must_give_way, take_over
from watchtui._home.install import OUTDATED, THIS_INSTALL
from watchtui._home.lock import RunnerLock, is_attended, lock_holder
from watchtui._home.paths import Home
from watchtui._runner.broken_install import await_replacement
from watchtui._runner.context import RunnerContext
from watchtui._runner.outbox_worker import OutboxWorker
from watchtui._runner.problem_log import RETRY_SECONDS, ProblemLog, passing
from watchtui._runner.scheduler import Scheduler
from watchtui._store import queries, user_writes
from watchtui._store.database import Database, open_database
from watchtui._store.format import StoreError, UnusableStore, store_error
from watchtui._store.sync_reads import read_counts
from watchtui._system.limits import allow_many_connections
from watchtui._system.threads import in_thread

_TRY_FOR_LOCK = 5
_ORDERS_SECONDS = 0.1
_PRUNE_SECONDS = 3600
_INSTALL_SECONDS = 1


def _ignore(*_: object) -> None:
    pass


class Runner:
    def __init__(
        self,
        home: Home,
        *,
        dashboard: bool = False,
        on_trouble: Callable[[str | None], None] = _ignore,
        on_verdict: Callable[[], None] = _ignore,
    ) -> None:
        self.trouble = ProblemLog(home, self._tell)
        self.running = False
        self._home = home
        self._dashboard = dashboard
        self._lock = RunnerLock(home, dashboard=dashboard)
        self._on_trouble, self._on_verdict = on_trouble, on_verdict
        self._outbox_worker: OutboxWorker | None = None
        # A detached runner is started for work that nobody else will do, so it has a first turn whatever its install.
        self._first_turn = not dashboard
        self._stopping = self._hand_over = self._outdated = False

    def adopt_lock(self, descriptor: int) -> None:
        """Start with the lock that the parent process took from an outdated runner."""
        self._lock.adopt(descriptor, passed_on=True)

    def stop(self, *, hand_over: bool = False) -> None:
        """Ask `run` to return, from any thread. With `hand_over`, a detached runner takes on any work that is left."""
        self._hand_over, self._stopping = hand_over, True

    @property
    def running_actions(self) -> int:
        return self._outbox_worker.running_actions if self._outbox_worker else 0

    async def run(self, *, until_idle: bool = False) -> bool:
        """False if another runner kept the lock. A dashboard's runner waits for it for as long as it takes.

        A runner whose install has changed returns once it has handed over.
        """
        allow_many_connections()
        try:
            if not await self._take_lock():
                return False
            while True:
                await self._serve(until_idle)
                self._lock.release()
                # Whoever added a watch a moment ago saw the lock held, and started no runner.
                if self._stopping or (until_idle and not self.has_work()) or not await self._take_lock():
                    return True
        finally:
            self._leave()

    def _tell(self, trouble: str | None) -> None:
        self._lock.note(trouble or (OUTDATED if self._outdated else ""))
        self._on_trouble(trouble)

    async def _take_lock(self) -> bool:
        give_up = time.monotonic() + _TRY_FOR_LOCK
        while not self._stopping and (self._dashboard or time.monotonic() < give_up):
            if THIS_INSTALL.changed() and not self._first_turn:
                return False
            try:
                if self._lock.held or self._lock.acquire() or await self._take_over():
                    self._first_turn = False
                    self._lock.note(self.trouble.current or "")
                    return True
                if (holder := lock_holder(self._home)) and holder.leaving:
                    give_up = time.monotonic() + _TRY_FOR_LOCK
            except OSError as error:
                raise store_error(self._home.lock, error) from None
            await asyncio.sleep(0.25 if self._dashboard else 0.05)
        return False

    async def _take_over(self) -> bool:
        holder = lock_holder(self._home)
        return bool(holder and must_give_way(holder)) and await in_thread(lambda: take_over(self._home, self._lock))

    async def _mind_install(self) -> None:
        """With its install gone, a runner goes on with what it can until there is a successor."""
        while not THIS_INSTALL.changed():
            await asyncio.sleep(_INSTALL_SECONDS)
        self._outdated = True
        self.trouble.log(OUTDATED)
        self._tell(self.trouble.current)
        await await_replacement(self._home)
        self.stop(hand_over=True)

    async def _serve(self, until_idle: bool) -> None:
        """A database that can't be opened just now is waited for, under the lock so that no more runners pile up."""
        while not self._stopping and self._lock.held:
            try:
                async with open_database(self._home, as_runner=True) as database:
                    await self._work(database, until_idle)
                return
            except Exception as error:
                if not (trouble := passing(error)):
                    raise
                self.trouble.begin(trouble)
            await asyncio.sleep(RETRY_SECONDS)

    async def _work(self, database: Database, until_idle: bool) -> None:
        context = RunnerContext(database, self.trouble)
        outbox_worker = self._outbox_worker = OutboxWorker(context, self._lock)

        def on_verdict() -> None:
            outbox_worker.wake()
            self._on_verdict()

        scheduler = Scheduler(context, on_verdict)
        chores = [
            asyncio.create_task(chore)
            for chore in (context.progress_writer.run(), outbox_worker.run(), _prune_hourly(context))
        ]
        chores.append(asyncio.create_task(self._mind_install()))
        self.running = True
        with closing(context):
            try:
                await self._stay(context, scheduler, chores, until_idle)
            finally:
                if self._stopping:
                    self._lock.give_notice()
                await outbox_worker.finish_messages()
                await scheduler.stop()
                for chore in chores:
                    chore.cancel()
                await asyncio.gather(*chores, return_exceptions=True)
                with suppress(StoreError):
                    await context.progress_writer.flush()
                self.running = False
                if outbox_worker.running_actions:  # the watches need not wait for them
                    self._leave()
                    await outbox_worker.finish_actions()
                await _prune(context)

    async def _stay(
        self, context: RunnerContext, scheduler: Scheduler, chores: list[asyncio.Task[None]], until_idle: bool
    ) -> None:
        while not self._stopping and self._lock.held:
            context.database.check_in_place()
            for chore in chores:
                if chore.done():
                    chore.result()
            if scheduler.fatal:
                raise scheduler.fatal
            scheduler.sync_with_database()
            busy = scheduler or (self._outbox_worker and self._outbox_worker.inherited)
            with suppress(StoreError):  # if it lasts, the chores meet it too
                if until_idle and not busy and not (await queries.counts(context.database)).work:
                    return
            await asyncio.sleep(_ORDERS_SECONDS)

    def has_work(self) -> bool:
        try:
            return read_counts(self._home).work
        except StoreError as error:
            return not isinstance(error, UnusableStore)

    def _leave(self) -> None:
        self._lock.release()
        try:
            if self._hand_over and self.has_work() and not is_attended(self._home):
                start_runner(self._home)
        except OSError as error:
            self.trouble.begin(f"no runner could be started to go on with the watches: {error.strerror}")


async def _prune(context: RunnerContext) -> None:
    keep = None
    with suppress(Refusal):  # a broken config may have meant "forever"
        keep = context.config().keep
    with suppress(StoreError):
        await user_writes.prune(context.database, keep and time.time() - keep)


async def _prune_hourly(context: RunnerContext) -> None:
    while True:
        await _prune(context)
        await asyncio.sleep(_PRUNE_SECONDS)
