"""Taking later steps' baselines just before a member starts, so that they miss nothing that it does."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from watchtui._control.readers import MAX_AT_ONCE
from watchtui._core.errors import Refusal, UnknownWatch
from watchtui._core.kinds import KINDS
from watchtui._core.secrets.masking import Mask
from watchtui._core.verdicts.groups import polling
from watchtui._engine.host import Host
from watchtui._engine.store import Apply, Store


class StepBaselines:
    """Shared by an engine's tasks, since all the members of a fleet wait for the same baselines."""

    def __init__(self, store: Store, host: Host, apply: Apply) -> None:
        self._store, self._host, self._apply = store, host, apply
        self._room = asyncio.Semaphore(MAX_AT_ONCE)
        self._taking: dict[int, asyncio.Task[None]] = {}

    async def take(self, watch_ids: Sequence[int]) -> None:
        for watch_id in watch_ids:
            if watch_id not in self._taking:
                self._taking[watch_id] = task = asyncio.create_task(self._take(watch_id))
                task.add_done_callback(partial(self._forget, watch_id))
        for task in [self._taking[watch_id] for watch_id in watch_ids]:
            await asyncio.shield(task)  # others wait for it too

    async def close(self) -> None:
        for task in (tasks := list(self._taking.values())):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _forget(self, watch_id: int, _: object) -> None:
        del self._taking[watch_id]
        self._host.schedule_changed()  # a stream may have been started just as its watch was cancelled

    async def _take(self, watch_id: int) -> None:
        host = self._host
        with suppress(UnknownWatch):
            watch, stored = await host.retry(partial(self._store.load, watch_id))
            if watch.baseline_due is None or not watch.active:
                return
            secrets = await host.secrets(stored.environment)
            try:
                # A watch that can't be loaded says so when its own turn comes.
                with suppress(Refusal):
                    if secrets:
                        definition = host.readers.definition(watch, stored, secrets)
                        supervision = host.supervision(watch) if KINDS[watch.kind].supervised else None
                        take = partial(host.readers.with_baseline, definition, watch, secrets, supervision)
                        async with self._room:
                            watch = await host.retry(take)
            except Exception as error:
                problem = host.bug(error, secrets.mask if secrets else Mask())
                await self._apply(partial(polling.block, watch_id=watch_id, problem=problem))
                return
            # It is durable, since a job may start next, and what came before that can't be seen again.
            await self._apply(partial(polling.keep_baseline, watch_id=watch_id, memory=watch.memory))
