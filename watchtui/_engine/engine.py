"""The engine: a task for each watch that needs one, one timer for all the others, and the outbox's worker."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from watchtui._core.errors import UnknownWatch
from watchtui._core.verdicts.groups.advancing import commit
from watchtui._core.verdicts.groups.timers import PollControl
from watchtui._core.verdicts.groups.unit_of_work import UnitOfWork
from watchtui._engine.clock import Clock
from watchtui._engine.context import TaskContext
from watchtui._engine.host import Host
from watchtui._engine.store import Store
from watchtui._engine.watch_task import WatchTask

if TYPE_CHECKING:
    from watchtui._engine.outbox_worker import OutboxWorker

T = TypeVar("T")

_RESTART_SECONDS = 5


class Engine:
    """Runs the watches of a store. Whoever else writes to that calls `sync` afterwards."""

    def __init__(self, store: Store, clock: Clock, host: Host, watch_task: type[WatchTask] = WatchTask) -> None:
        self.store, self.clock, self.host = store, clock, host
        # It is set to the error, if one stops the engine.
        self.failure: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()
        # It is made by `deliver`.
        self.outbox: OutboxWorker | None = None
        self.context = TaskContext(store, clock, host, self.apply, self.sync)
        self._new_task = watch_task
        self._controls: dict[int, PollControl] = {}
        self._tasks: dict[int, WatchTask] = {}
        self._background: set[asyncio.Task[None]] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._waking = self._stopping = False
        clock.sleepers.add(self._set_timer)

    @property
    def is_busy(self) -> bool:
        return bool(self._tasks)

    async def apply(self, order: Callable[[UnitOfWork], Awaitable[T]], *, durable: bool = True) -> T:
        """Carry out an order and all that follows from it in one transaction, and act on the result."""

        async def attempt() -> tuple[T, bool]:
            async with self.store.transaction(durable=durable) as watches:
                result = await order(work := UnitOfWork(watches, self.clock.now()))
                await commit(work)
            return result, bool(work.deliveries)

        result, has_deliveries = await self.host.retry(attempt)
        if has_deliveries and not self._stopping:
            self.deliver()
        self.sync()
        return result

    def sync(self) -> None:
        """Catch up with the store. It costs little if nothing has changed."""
        if (controls := self.store.new_controls()) is None:
            return
        position = 0
        for watch_id, control in sorted(controls.items()):
            self._controls.pop(watch_id, None)
            if control:
                self._controls[watch_id] = control
            if task := self._tasks.get(watch_id):
                task.heed(control)
            elif control:
                self._start(watch_id, position)
                position += 1
        self._set_timer()
        if self.outbox:
            self.outbox.wake()
        self.host.schedule_changed()

    def deliver(self, worker: "OutboxWorker | None" = None) -> "OutboxWorker":
        """Work through the outbox from now on, with this worker or a plain one."""
        if self.outbox is None:
            from watchtui._engine.outbox_worker import OutboxWorker

            self.outbox = worker or OutboxWorker(self.store, self.clock, self.host)
            self.run_in_background(self.outbox.run())
        return self.outbox

    def run_in_background(self, work: Coroutine[None, None, None]) -> None:
        """It is cancelled by `stop`, and an error in it stops the engine."""
        self._background.add(task := asyncio.create_task(work))
        task.add_done_callback(self._on_background_done)

    async def stop(self) -> None:
        """Stop polling. A verdict that has been seen is written first, however long that takes."""
        self._stopping = True
        self.clock.sleepers.discard(self._set_timer)
        self._set_timer()
        tasks = list(self._tasks.values())
        for task in tasks:
            task.heed(None)
        await asyncio.gather(*(task.task for task in tasks), return_exceptions=True)
        for background in self._background:
            background.cancel()
        await asyncio.gather(*self._background, self.context.close(), return_exceptions=True)

    def _start(self, watch_id: int, position: int = 0) -> None:
        if not self._stopping and watch_id not in self._tasks and (control := self._controls.get(watch_id)):
            task = self._tasks[watch_id] = self._new_task(self.context, watch_id, control, position)
            task.task.add_done_callback(partial(self._on_task_done, watch_id))

    def _on_task_done(self, watch_id: int, done: asyncio.Task[None]) -> None:
        task, error = self._tasks.pop(watch_id), None if done.cancelled() else done.exception()
        if error and self._stops_engine(error):
            self._fail(error)
        elif error:
            self.host.log(f"watch {watch_id} stopped, and is restarted in {_RESTART_SECONDS}s: {type(error).__name__}")
            asyncio.get_running_loop().call_later(_RESTART_SECONDS, self._start, watch_id)
        elif task.superseded:
            self._start(watch_id)

    def _on_background_done(self, task: asyncio.Task[None]) -> None:
        self._background.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._fail(error)

    def _stops_engine(self, error: BaseException) -> bool:
        return not self.host.restarts_tasks or self.host.is_fatal(error)

    def _fail(self, error: BaseException) -> None:
        if not self.failure.done():
            self.failure.set_result(error)

    def _set_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None
        if self.store.next_wake < math.inf and not (self._waking or self._stopping):
            delay = max(self.store.next_wake - self.clock.now(), 0)
            self._timer = asyncio.get_running_loop().call_later(delay, self._on_timer)

    def _on_timer(self) -> None:
        self._waking = True
        self.run_in_background(self._wake_due())

    async def _wake_due(self) -> None:
        from watchtui._core.verdicts.groups.clocks import wake

        async def wake_all(work: UnitOfWork) -> None:
            for watch_id in due:
                with suppress(UnknownWatch):
                    await wake(work, watch_id)

        due: Sequence[int] = ()
        try:
            if due := await self.host.retry(lambda: self.store.waking(self.clock.now())):
                await self.apply(wake_all)
        except Exception as error:
            if self._stops_engine(error):
                raise
            self.host.log(f"a timer failed, and is tried again in {_RESTART_SECONDS}s: {error!r}")
            await asyncio.sleep(_RESTART_SECONDS)
        finally:
            self._waking = False
        if not due:  # the two clocks differ a little, or another process has come first
            await asyncio.sleep(0.005)
            self.sync()
        self._set_timer()
