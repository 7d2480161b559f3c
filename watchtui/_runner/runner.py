"""The runner's life cycle: taking the lock, working, and exiting without leaving a watch unpolled."""

import asyncio
from collections.abc import Callable
from contextlib import closing, suppress

from watchtui._engine.clock import Clock
from watchtui._engine.engine import Engine
from watchtui._engine.outbox_worker import OutboxWorker
from watchtui._home.handover import must_give_way, take_over
from watchtui._home.install import OUTDATED, THIS_INSTALL
from watchtui._home.lock import has_active_runner, lock_holder
from watchtui._home.paths import Home
from watchtui._runner import upkeep
from watchtui._runner.broken_install import await_replacement
from watchtui._runner.database_store import DatabaseStore
from watchtui._runner.parts import RunnerParts
from watchtui._runner.progress_writer import ProgressWriter
from watchtui._runner.retry import RETRY_SECONDS, transient_problem
from watchtui._store import outbox, queries
from watchtui._store.database import Database
from watchtui._store.format import StoreError, UnusableStore, store_error
from watchtui._store.sync_reads import read_counts
from watchtui._system.limits import allow_many_connections
from watchtui._system.threads import in_thread

_LOCK_WAIT_SECONDS = 5
_INSTALL_SECONDS = 1
_DEFAULT_PARTS = RunnerParts()


def _ignore(*_: object) -> None:
    pass


class Runner:
    """Polls the stored watches and delivers their verdicts, for as long as it holds the runner lock."""

    def __init__(
        self,
        home: Home,
        *,
        dashboard: bool = False,
        on_trouble: Callable[[str | None], None] = _ignore,
        on_verdict: Callable[[], None] = _ignore,
        parts: RunnerParts = _DEFAULT_PARTS,
    ) -> None:
        self._parts = parts
        self.problem_log = parts.problem_log(home, self._publish_problem)
        self.running = False
        self._home = home
        self.dashboard = dashboard
        self.lock = parts.lock(home, dashboard=dashboard)
        self._on_trouble, self._on_verdict = on_trouble, on_verdict
        self._outbox_worker: OutboxWorker | None = None
        # A detached runner takes the lock once even if its install has changed, as no other would do the work.
        self._first_attempt = not dashboard
        self._stopping = self._hand_over = self._outdated = False

    def adopt_lock(self, descriptor: int) -> None:
        """Start with the lock that the parent process took from an outdated runner."""
        self.lock.adopt(descriptor, passed_on=True)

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
                self.lock.release()
                # Whoever added a watch a moment ago saw the lock held, and started no runner.
                if self._stopping or (until_idle and not self.has_work()) or not await self._take_lock():
                    return True
        finally:
            self._release_and_hand_over()

    def _publish_problem(self, problem: str | None) -> None:
        self.lock.note(problem or (OUTDATED if self._outdated else ""))
        self._on_trouble(problem)

    async def _take_lock(self) -> bool:
        loop = asyncio.get_running_loop()
        give_up = loop.time() + _LOCK_WAIT_SECONDS
        while not self._stopping and (self.dashboard or loop.time() < give_up):
            if THIS_INSTALL.changed() and not self._first_attempt:
                return False
            try:
                if self.lock.held or self.lock.acquire() or await self._take_over():
                    self._first_attempt = False
                    self.lock.note(self.problem_log.current or "")
                    return True
                if (holder := lock_holder(self._home)) and holder.leaving:
                    give_up = loop.time() + _LOCK_WAIT_SECONDS
            except OSError as error:
                raise store_error(self._home.lock, error) from None
            await asyncio.sleep(0.25 if self.dashboard else 0.05)
        return False

    async def _take_over(self) -> bool:
        holder = lock_holder(self._home)
        return bool(holder and must_give_way(holder)) and await in_thread(lambda: take_over(self._home, self.lock))

    async def _monitor_install(self) -> None:
        """If the install changes, keep working until a new one is in place, and then hand over to it."""
        while not THIS_INSTALL.changed():
            await asyncio.sleep(_INSTALL_SECONDS)
        self._outdated = True
        self.problem_log.log(OUTDATED)
        self._publish_problem(self.problem_log.current)
        await await_replacement(self._home)
        self.stop(hand_over=True)

    async def _serve(self, until_idle: bool) -> None:
        """Open the database and work. Retries happen under the lock, so that no further runners are started."""
        while not self._stopping and self.lock.held:
            try:
                async with self._parts.open_database(self._home, as_runner=True) as database:
                    await self._work(database, until_idle)
                return
            except Exception as error:
                if not (problem := transient_problem(error)):
                    raise
                self.problem_log.begin(problem)
            await asyncio.sleep(RETRY_SECONDS)

    async def _work(self, database: Database, until_idle: bool) -> None:
        host = self._parts.host(database, self.problem_log)
        progress_writer = ProgressWriter(database, self.problem_log, host.retrier)
        with closing(DatabaseStore(database, progress_writer)) as store, closing(Clock(database.now)) as clock:
            inherited = await outbox.running(database)
            engine = Engine(store, clock, host, self._parts.watch_task)
            outbox_worker = self._outbox_worker = engine.deliver(self._parts.outbox_worker(store, clock, host))
            engine.run_in_background(progress_writer.run())
            engine.run_in_background(upkeep.close_inherited_actions(host, self.lock, inherited, outbox_worker.wake))
            engine.run_in_background(upkeep.clear_up_after_changes(host))
            engine.run_in_background(upkeep.prune_hourly(host))
            engine.run_in_background(self._monitor_install())
            host.on_schedule_change = self._on_verdict
            self.running = True
            try:
                await self._main_loop(engine, store, database, until_idle)
            finally:
                if self._stopping:
                    self.lock.mark_leaving()
                await outbox_worker.finish_messages()
                await outbox_worker.finish_claims()
                await engine.stop()
                with suppress(StoreError):
                    await progress_writer.flush()
                self.running = False
                if outbox_worker.running_actions:  # the watches need not wait for them
                    self._release_and_hand_over()
                    await outbox_worker.finish_actions()
                await upkeep.prune(host)

    async def _main_loop(self, engine: Engine, store: DatabaseStore, database: Database, until_idle: bool) -> None:
        had_work_at = None
        while not self._stopping and self.lock.held:
            database.check_in_place()
            if engine.failure.done():
                raise engine.failure.result()
            engine.sync()
            if until_idle and not engine.is_busy and (counters := store.change_counters.read()) != had_work_at:
                with suppress(StoreError):  # if it lasts, the background tasks report it
                    if not (await queries.counts(database)).work:
                        return
                    had_work_at = counters
            await asyncio.sleep(self._parts.sync_seconds)

    def has_work(self) -> bool:
        try:
            return read_counts(self._home).work
        except StoreError as error:
            return not isinstance(error, UnusableStore)

    def _release_and_hand_over(self) -> None:
        self.lock.release()
        try:
            if self._hand_over and self.has_work() and not has_active_runner(self._home):
                self._parts.start_runner(self._home)
        except OSError as error:
            self.problem_log.begin(f"no runner could be started to go on with the watches: {error.strerror}")
