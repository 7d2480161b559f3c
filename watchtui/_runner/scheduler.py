"""The active watches, each with its poller, kept in step with the database."""

import asyncio
from collections.abc import Callable
from functools import partial

from watchtui._runner.context import RunnerContext
from watchtui._runner.watch_task import WatchTask
from watchtui._store.format import UnusableStore
from watchtui._store.sync_reads import Bound


class Scheduler:
    def __init__(self, context: RunnerContext, on_verdict: Callable[[], None]) -> None:
        self._context = context
        self._on_verdict = on_verdict
        self._watch_tasks: dict[int, WatchTask] = {}
        self._orders = -1
        self._stopping = False
        # What a watch task found that leaves the database beyond use.
        self.fatal: UnusableStore | None = None

    def __len__(self) -> int:
        return len(self._watch_tasks)

    def sync_with_database(self) -> None:
        """Catch up with what other processes have added, cancelled or extended. It costs little if there is nothing."""
        change_counters = self._context.change_counters
        counters = change_counters.read()
        if counters and counters.orders != self._orders and (bounds := change_counters.bounds()) is not None:
            self._orders = counters.orders
            self._follow(bounds)

    def _follow(self, bounds: dict[int, Bound]) -> None:
        for watch_id in self._watch_tasks.keys() - bounds.keys():
            self._watch_tasks[watch_id].dismiss()
        for watch_id in self._watch_tasks.keys() & bounds.keys():
            self._watch_tasks[watch_id].set_bound(bounds[watch_id])
        for place, watch_id in enumerate([] if self._stopping else sorted(bounds.keys() - self._watch_tasks.keys())):
            self._watch_tasks[watch_id] = watch_task = WatchTask(
                self._context, watch_id, bounds[watch_id], place, self.sync_with_database, self._on_verdict
            )
            watch_task.task.add_done_callback(partial(self._leave, watch_id))

    def _leave(self, watch_id: int, task: asyncio.Task[None]) -> None:
        del self._watch_tasks[watch_id]
        error = None if task.cancelled() else task.exception()
        if isinstance(error, UnusableStore):
            self.fatal = error
        elif error:
            self._context.trouble.log(f"watch {watch_id} was put down for now: {type(error).__name__}")
            asyncio.get_running_loop().call_later(5, self._forget_orders)

    def _forget_orders(self) -> None:
        self._orders = -1

    async def stop(self) -> None:
        """Stop polling. A verdict that has been observed is written first, however long that takes."""
        self._stopping = True
        for watch_task in self._watch_tasks.values():
            watch_task.dismiss()
        await asyncio.gather(*(watch_task.task for watch_task in self._watch_tasks.values()), return_exceptions=True)
