"""Taking later steps' baselines just before a member starts, so that they miss nothing that it does."""

import asyncio
from contextlib import suppress
from functools import partial

from watchtui._control.admission import load_definition
from watchtui._control.baseline import MAX_AT_ONCE, with_baseline_taken
from watchtui._core.errors import Refusal
from watchtui._core.secrets.masking import TypedSecrets
from watchtui._core.watch import Watch
from watchtui._runner.context import RunnerContext
from watchtui._store import queries, runner_writes


class StepBaselines:
    """Shared by a runner's watch tasks, since all the members of a fleet wait for the same baselines."""

    def __init__(self, context: RunnerContext) -> None:
        self._context = context
        self._room = asyncio.Semaphore(MAX_AT_ONCE)
        self._taking: dict[int, asyncio.Task[None]] = {}

    async def take_before(self, member: Watch) -> Watch:
        """Returns the member, which may have had its own baseline taken."""
        context = self._context
        due = await context.retry(partial(queries.baselines_due, context.database, member))
        for watch_id in due:
            if watch_id not in self._taking:
                self._taking[watch_id] = asyncio.create_task(self._take(watch_id))
        await asyncio.shield(asyncio.gather(*(self._taking[watch_id] for watch_id in due)))
        if member.id not in due:
            return member
        return await context.retry(partial(queries.watch, context.database, member.id or 0))

    def close(self) -> None:
        for task in self._taking.values():
            task.cancel()

    async def _take(self, watch_id: int) -> None:
        context = self._context
        try:
            # A watch that can't be loaded says so when its own turn comes.
            with suppress(Refusal):
                watch, stored = await context.retry(partial(context.batch_loader.load, watch_id))
                if watch.baseline_by and (secrets := await context.secrets(stored.environment)):
                    hidden = TypedSecrets(secrets.environment.hidden)
                    definition = load_definition(stored.keys, stored.add_context, hidden)
                    async with self._room:
                        watch = await with_baseline_taken(
                            definition, watch, secrets, context.home, context.config, context.supervision(watch)
                        )
                    await context.retry(partial(runner_writes.save_baseline, context.database, watch))
        finally:
            del self._taking[watch_id]
            context.job_clearer.wake()  # a stream may have been started just as its watch was cancelled
