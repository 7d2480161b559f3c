"""Sending and retrying messages, and running actions."""

import asyncio
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from functools import partial

from watchtui._core.definitions.stored import DAMAGED
from watchtui._core.verdicts.groups.timers import GIVEN_UP_SECONDS
from watchtui._core.verdicts.outbox import Delivery, Status, is_due, next_attempt
from watchtui._engine.clock import Clock
from watchtui._engine.host import Host
from watchtui._engine.store import Store
from watchtui._engine.watch_task import LOST_ENVIRONMENT

_MAX_ACTIONS_AT_ONCE = 32
_OUTDATED_RETRY_SECONDS = 10
_LONGEST_SLEEP = 30
# A burst of verdicts is handled in one round.
_ROUND_SECONDS = 0.05


class OutboxWorker:
    """Works through the outbox with a task for each channel and each action, so that none delays another."""

    def __init__(self, store: Store, clock: Clock, host: Host) -> None:
        self.store, self.clock, self.host = store, clock, host
        self._channels: dict[object, asyncio.Task[None]] = {}
        self._actions: dict[object, asyncio.Task[None]] = {}
        self._woken = asyncio.Event()
        self._claiming = asyncio.Lock()
        self._stopping = False
        self._task_error: BaseException | None = None

    def wake(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        while True:
            self._woken.clear()
            if self._task_error:  # a message that can't be marked as sent would be sent without end
                raise self._task_error
            # A task that ends during the read may have settled a row that the read still shows as pending.
            busy = {*self._channels, *self._actions}
            pending = await self.host.retry(self.store.pending_deliveries)
            waiting = [each for each in pending if (each.channel or each.id) not in busy]
            if self.host.is_outdated():  # a tool needs imports, and an action has only one try
                waiting = [each for each in waiting if each.channel or "run" in each.payload.get("action", ())]
            held_back = await self._held_back(waiting)
            self._start([each for each in waiting if each not in held_back and is_due(each, self.clock.now())])
            moments = [each.due_at for each in waiting if each.attempts]
            moments += [each.created_at + GIVEN_UP_SECONDS for each in held_back]
            with suppress(TimeoutError):
                delay = min(max(min(moments) - self.clock.now(), 0.1), _LONGEST_SLEEP) if moments else None
                async with asyncio.timeout(delay):
                    await self._woken.wait()
            await asyncio.sleep(_ROUND_SECONDS)

    async def _held_back(self, waiting: Sequence[Delivery]) -> list[Delivery]:
        """The actions that may not begin, as a job of their watch still runs. After an hour, one has failed."""
        if not (actions := [each for each in waiting if not each.channel]):
            return []
        blocked = await self.host.retry(
            partial(self.store.with_given_up_jobs, {each.watch_id or 0 for each in actions})
        )
        for action in (held_back := [each for each in actions if each.watch_id in blocked]):
            if self.clock.now() >= action.created_at + GIVEN_UP_SECONDS:
                await self.settle(action, Status.FAILED, "not run: the job was still running an hour after the verdict")
                self.wake()
        return held_back

    async def finish_messages(self) -> None:
        """Start nothing new, and wait for the messages being sent, or the next runner would send them again."""
        self._stopping = True
        await asyncio.gather(*self._channels.values(), return_exceptions=True)

    async def finish_claims(self) -> None:
        """Wait until an action that is being marked as running is marked. The next runner looks for those only once."""
        async with self._claiming:
            self._stopping = True

    async def finish_actions(self) -> None:
        await asyncio.gather(*self._actions.values(), return_exceptions=True)

    async def abort(self) -> None:
        """Give up the messages and the actions that are under way."""
        self._stopping = True
        for task in (tasks := [*self._channels.values(), *self._actions.values()]):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    @property
    def running_actions(self) -> int:
        return len(self._actions)

    def _start(self, due: list[Delivery]) -> None:
        if self._stopping:
            return
        for channel in {each.channel for each in due if each.channel}:
            self._spawn(self._channels, channel, self._send_all([each for each in due if each.channel == channel]))
        for action in [each for each in due if not each.channel][: _MAX_ACTIONS_AT_ONCE - len(self._actions)]:
            self._spawn(self._actions, action.id, self._run_action(action))

    def _spawn(self, tasks: dict[object, asyncio.Task[None]], key: object, work: Coroutine[None, None, None]) -> None:
        def done(task: asyncio.Task[None]) -> None:
            del tasks[key]
            if not task.cancelled():
                self._task_error = task.exception() or self._task_error
            self.wake()
            self.host.schedule_changed()

        tasks[key] = asyncio.create_task(work)
        tasks[key].add_done_callback(done)

    async def _send_all(self, messages: list[Delivery]) -> None:
        for message in messages:
            if self._stopping:
                return
            if message.outcome == DAMAGED:
                await self.settle(message, Status.FAILED, DAMAGED)
            else:
                await self.settle(message, *await self.host.send(message))

    async def _run_action(self, action: Delivery) -> None:
        secrets = await self.host.secrets(action.environment or "")

        async def claim() -> bool:
            async with self._claiming:
                return not self._stopping and await self.store.claim(action)

        if not await self.host.retry(claim):
            return
        if action.outcome == DAMAGED:
            status, outcome = Status.FAILED, DAMAGED
        elif gap := action.payload.get("gap"):
            status, outcome = Status.FAILED, f"not run: {gap}"
        elif secrets is None:
            status, outcome = Status.SKIPPED, f"not run: {LOST_ENVIRONMENT}"
        else:
            try:
                status, outcome = await self.host.perform(action, secrets)
            except Exception as error:
                status, outcome = Status.UNKNOWN, self.host.bug(error, secrets.mask)
        await self.settle(action, status, outcome)

    async def settle(self, delivery: Delivery, status: Status, outcome: str) -> None:
        """Keep the outcome of one attempt. If the status is PENDING, schedule the retry."""
        now, again = self.clock.now(), None
        if status is Status.PENDING:
            # A failure may be due to the install. Then retry soon and never give up: the next runner may succeed.
            again = now + _OUTDATED_RETRY_SECONDS if self.host.is_outdated() else next_attempt(delivery, now)
            if again is None:
                status, outcome = Status.FAILED, f"given up after 24 hours: {outcome}"
        await self.host.retry(partial(self.store.settle, delivery, status, outcome, again or 0))
