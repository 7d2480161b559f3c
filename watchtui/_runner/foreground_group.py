"""Polling a group in this process, with nothing stored. It follows the same rules as a stored one."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace

from watchtui._control.admission import Admitted, Batch
from watchtui._control.baseline import with_baseline_taken
from watchtui._control.queuing import queued_watches
from watchtui._core.definitions.model import Definition
from watchtui._core.verdicts import cascade, groups
from watchtui._core.verdicts.messages import with_final_message
from watchtui._core.verdicts.planning import as_continued
from watchtui._core.watch import Phase, Watch
from watchtui._home.paths import Home
from watchtui._home.secrets import Secrets

# Polls one watch to its verdict, given its place in line and where to report progress.
PollToVerdict = Callable[[Definition, Watch, int, Callable[[Watch], None]], Awaitable[Watch]]

_PROGRESS_SECONDS = 0.2
_SECONDS_PER_MEMBER = 0.002


class ForegroundGroup:
    """One group's watches in memory, as `cascade.Watches`, and a task for each member that is being polled."""

    def __init__(self, top: Admitted, batch: Batch, home: Home, secrets: Secrets, poll: PollToVerdict) -> None:
        self._top, self._batch, self._home, self._secrets, self._poll = top, batch, home, secrets, poll
        self._definitions = {number: each.definition for number, each in enumerate(top.walk(), 1)}
        self._watches: dict[int, Watch] = {}
        self._members: dict[int, list[int]] = {}
        # By the id of a step, the watches whose baselines are taken just before it starts.
        self._baselines_by: dict[int | None, list[int]] = {}
        self._baseline_tasks: dict[int, asyncio.Task[None]] = {}
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def run(self, on_progress: Callable[[Watch], None]) -> Watch:
        top = await queued_watches(self._top, self._batch, self._home)
        for watch in top.walk():
            self._watches[watch.id or 0] = replace(watch, members=())
            self._members[watch.id or 0] = [member.id or 0 for member in watch.members]
            self._baselines_by.setdefault(watch.baseline_by, []).append(watch.id or 0)
        try:
            await cascade.apply(self, top, groups.start(top, time.time()), time.time())
            while not self._ended.done():
                on_progress(_without_ids(self._tree(1)))
                await asyncio.wait([self._ended], timeout=_PROGRESS_SECONDS + _SECONDS_PER_MEMBER * len(self._watches))
            self._ended.result()
            return _without_ids(self._tree(1))
        finally:
            tasks = [*self._tasks.values(), *self._baseline_tasks.values()]
            for task in tasks:
                if not task.cancelling():  # a second cancel would cut its clean-up short
                    task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def get(self, watch_id: int) -> Watch:
        return self._watches[watch_id]

    async def tree(self, watch_id: int) -> Watch:
        return self._tree(watch_id)

    async def waiting_for(self, watch_id: int) -> Sequence[Watch]:
        return ()

    async def put(self, changes: Sequence[cascade.Change]) -> None:
        for position, (_, watch) in enumerate(changes):
            watch_id = watch.id or 0
            if not watch.active and watch.message is None:
                watch = with_final_message(self._definitions[watch_id], watch, None, time.time(), self._secrets.mask)
            self._watches[watch_id] = replace(watch, members=())
            task = self._tasks.get(watch_id)
            if watch.phase is Phase.POLLING and not watch.tally and not task:
                self._tasks[watch_id] = task = asyncio.create_task(self._follow(watch_id, position))
                task.add_done_callback(self._pass_on_error)
            elif task and not watch.active and task is not asyncio.current_task():
                task.cancel()
        if not self._watches[1].active and not self._ended.done():
            self._ended.set_result(None)

    def _tree(self, watch_id: int) -> Watch:
        members = tuple(map(self._tree, self._members[watch_id]))
        return replace(self._watches[watch_id], members=members) if members else self._watches[watch_id]

    def _pass_on_error(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()) and not self._ended.done():
            self._ended.set_exception(error)

    async def _follow(self, watch_id: int, position: int) -> None:
        due = [each for step in self._and_above(watch_id) for each in self._baselines_by.get(step, ())]
        for each in due:
            if each not in self._baseline_tasks:
                self._baseline_tasks[each] = asyncio.create_task(self._take_baseline(each))
        await asyncio.shield(asyncio.gather(*(self._baseline_tasks[each] for each in due)))
        watch = self._watches[watch_id]
        definition = as_continued(self._definitions[watch_id], watch)
        ended = await self._poll(definition, watch, position, self._note_progress)
        await cascade.apply(self, self._watches[watch_id], ended, time.time())

    def _note_progress(self, watch: Watch) -> None:
        self._watches[watch.id or 0] = watch

    def _and_above(self, watch_id: int | None) -> Iterator[int]:
        while watch_id is not None:
            yield watch_id
            watch_id = self._watches[watch_id].parent

    async def _take_baseline(self, watch_id: int) -> None:
        definition, watch = self._definitions[watch_id], self._watches[watch_id]
        taken = await with_baseline_taken(definition, watch, self._secrets, self._home, lambda: self._batch.config)
        self._watches[watch_id] = replace(self._watches[watch_id], memory=taken.memory, baseline_by=None)


def _without_ids(watch: Watch) -> Watch:
    """They were only for this run, and would pass for stored watches' ids."""
    return replace(watch, id=None, parent=None, root=None, members=tuple(map(_without_ids, watch.members)))
