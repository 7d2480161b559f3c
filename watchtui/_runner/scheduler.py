"""The active watches, each with its poller, kept in step with the database."""

import asyncio
import math
from collections.abc import Callable
from functools import partial

from watchtui._runner.context import RunnerContext
from watchtui._runner.step_baselines import StepBaselines
from watchtui._runner.watch_task import WatchTask
from watchtui._store.format import UnusableStore
from watchtui._store.sync_reads import Bound


class Scheduler:
    """Starts, updates and stops a `WatchTask` for each active watch in the database."""

    def __init__(self, context: RunnerContext, on_verdict: Callable[[], None], watch_task: type[WatchTask]) -> None:
        self._new_watch_task = watch_task
        self._context = context
        self._on_verdict = on_verdict
        self._watch_tasks: dict[int, WatchTask] = {}
        self._synced_at_count = -1
        self._stopping = False
        self._baselines = StepBaselines(context)
        # When the first pause runs out.
        self.next_resume = math.inf
        # Set when a watch task finds the database unusable. The runner raises it.
        self.fatal: UnusableStore | None = None

    def __len__(self) -> int:
        return len(self._watch_tasks)

    def sync_with_database(self) -> None:
        """Catch up with what other processes have added, cancelled or extended. It costs little if there is nothing."""
        change_counters = self._context.change_counters
        counters = change_counters.read()
        if not counters or counters.orders == self._synced_at_count:
            return
        if (bounds := change_counters.bounds()) is not None and (next_resume := change_counters.next_resume()):
            self._synced_at_count, self.next_resume = counters.orders, next_resume
            self._apply_bounds(bounds)
            self._on_verdict()  # a user's skip or cancel can end a group, and queue its message

    def _apply_bounds(self, bounds: dict[int, Bound]) -> None:
        for watch_id in self._watch_tasks.keys() - bounds.keys():
            self._watch_tasks[watch_id].stop()
        for watch_id in self._watch_tasks.keys() & bounds.keys():
            self._watch_tasks[watch_id].set_bound(bounds[watch_id])
        for position, watch_id in enumerate([] if self._stopping else sorted(bounds.keys() - self._watch_tasks.keys())):
            self._watch_tasks[watch_id] = watch_task = self._new_watch_task(
                self._context,
                watch_id,
                bounds[watch_id],
                position,
                self.sync_with_database,
                self._on_verdict,
                self._baselines,
            )
            watch_task.task.add_done_callback(partial(self._on_task_done, watch_id))

    def _on_task_done(self, watch_id: int, task: asyncio.Task[None]) -> None:
        if self._watch_tasks.pop(watch_id).superseded:
            self._force_sync()
        error = None if task.cancelled() else task.exception()
        if isinstance(error, UnusableStore):
            self.fatal = error
        elif error:
            self._context.problem_log.log(f"watch {watch_id} stopped, and is restarted in 5s: {type(error).__name__}")
            asyncio.get_running_loop().call_later(5, self._force_sync)

    def _force_sync(self) -> None:
        self._synced_at_count = -1

    async def stop(self) -> None:
        """Stop polling. A verdict that has been observed is written first, however long that takes."""
        self._stopping = True
        for watch_task in self._watch_tasks.values():
            watch_task.stop()
        await asyncio.gather(*(watch_task.task for watch_task in self._watch_tasks.values()), return_exceptions=True)
        self._baselines.close()
