"""Sending and retrying messages, and running actions."""

import asyncio
import os
import time
from collections.abc import Coroutine
from contextlib import suppress
from functools import partial

from watchtui._control.resource_errors import resource_error_behind
from watchtui._core.errors import WatchtuiError, unknown
from watchtui._core.verdicts.outbox import Delivery, Status, is_due
from watchtui._home.environment import Environment
from watchtui._home.handover import uses_database
from watchtui._home.install import THIS_INSTALL
from watchtui._home.lock import RunnerLock
from watchtui._home.secrets import Secrets
from watchtui._runner.actions import perform
from watchtui._runner.context import LOST_ENVIRONMENT, RunnerContext
from watchtui._store import outbox, user_writes
from watchtui._store.database import Database
from watchtui._store.format import StoreError
from watchtui._store.rows import DAMAGED

_MAX_ACTIONS_AT_ONCE = 32
_PREDECESSOR_SECONDS = 1
_OUTDATED_RETRY_SECONDS = 10


class OutboxWorker:
    """Works through the outbox with a task for each channel and each action, so that none delays another."""

    def __init__(self, context: RunnerContext, lock: RunnerLock) -> None:
        self._context = context
        self._lock = lock
        self._retry = context.retry
        self._channels: dict[object, asyncio.Task[None]] = {}
        self._actions: dict[object, asyncio.Task[None]] = {}
        self._woken = asyncio.Event()
        self._claiming = asyncio.Lock()
        self._stopping = False
        # Running actions of an earlier runner. This one reports their failures, as the first release doesn't.
        self.inherited: list[int] = []
        self._task_error: BaseException | None = None

    def wake(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        database = self._context.database
        self.inherited = await self._retry(lambda: outbox.running(database))
        while True:
            self._woken.clear()
            if self._task_error:  # a message that can't be marked as sent would be sent without end
                raise self._task_error
            if self.inherited and not await self._predecessor_is_finishing(self.inherited):
                await self._retry(partial(self.abandon_actions, database, self.inherited))
                self.inherited = []
            if not self.inherited:
                self._lock.forget_predecessors()
            with suppress(StoreError):
                await user_writes.remove_unused_environments(database)
            # A task that ends during the read may have settled a row that the read still shows as pending.
            busy = {*self._channels, *self._actions}
            pending = await self._retry(lambda: outbox.pending(database))
            waiting = [each for each in pending if (each.channel or each.id) not in busy]
            if THIS_INSTALL.changed():  # a tool needs imports, and an action has only one try
                waiting = [each for each in waiting if each.channel or "run" in each.payload.get("action", ())]
            self._start([each for each in waiting if is_due(each, time.time())])
            retries = [each.due_at - time.time() for each in waiting if each.attempts]
            retries += [_PREDECESSOR_SECONDS] if self.inherited else []
            with suppress(TimeoutError):
                async with asyncio.timeout(min(max(min(retries), 0.1), 30) if retries else None):
                    await self._woken.wait()
            await asyncio.sleep(0.05)  # handle a burst of verdicts in one round

    async def abandon_actions(self, database: Database, action_ids: list[int]) -> None:
        """Record that the outcome of a dead runner's actions is unknown. They are never run again."""
        await outbox.abandon(database, action_ids)

    async def _predecessor_is_finishing(self, action_ids: list[int]) -> bool:
        """Whether a runner that has handed over is still running any of these actions."""
        context = self._context
        running = await self._retry(lambda: outbox.running(context.database))
        return bool({*running} & {*action_ids}) and any(
            uses_database(pid, context.home) for pid in self._lock.predecessors
        )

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

        tasks[key] = asyncio.create_task(work)
        tasks[key].add_done_callback(done)

    async def _send_all(self, messages: list[Delivery]) -> None:
        for message in messages:
            if self._stopping:
                return
            if message.outcome == DAMAGED:
                await self.settle(message, Status.FAILED, DAMAGED)
            else:
                await self.settle(message, *await self._send(message))

    async def _send(self, message: Delivery) -> tuple[Status, str]:
        context, channel = self._context, message.channel or ""
        secrets = await context.secrets(message.environment or "") or Secrets(
            Environment("/", os.environ), context.config
        )
        try:
            from watchtui._notify.channels import send

            if channel not in (channels := context.config().channels):
                return Status.PENDING, unknown("channel", channel, channels)
            payload = message.payload
            await send(
                await secrets.fill(channels[channel]),
                title=payload["title"],
                body=payload["body"],
                success=payload["success"],
            )
        except WatchtuiError as error:
            return Status.PENDING, secrets.mask.text(str(error))
        except Exception as error:
            return Status.PENDING, resource_error_behind(error) or context.problem_log.bug(error, secrets.mask)
        return Status.DONE, "sent"

    async def _run_action(self, action: Delivery) -> None:
        context = self._context
        secrets = await context.secrets(action.environment or "")

        async def claim() -> bool:
            async with self._claiming:
                return not self._stopping and await outbox.claim(context.database, action)

        if not await self._retry(claim):
            return
        if action.outcome == DAMAGED:
            status, outcome = Status.FAILED, DAMAGED
        elif secrets is None:
            status, outcome = Status.SKIPPED, f"not run: {LOST_ENVIRONMENT}"
        else:
            try:
                status, outcome = await perform(action, secrets, context)
            except Exception as error:
                status, outcome = Status.UNKNOWN, context.problem_log.bug(error, secrets.mask)
        await self.settle(action, status, outcome)

    async def settle(self, delivery: Delivery, status: Status, outcome: str) -> None:
        """Store the outcome of one attempt. If the status is PENDING, schedule the retry."""
        database = self._context.database
        if status is Status.PENDING and THIS_INSTALL.changed():
            # The failure may be due to the install, so retry soon and never give up: the next runner may succeed.
            again = time.time() + _OUTDATED_RETRY_SECONDS
            await self._retry(partial(outbox.settle, database, delivery, status, outcome, again))
        elif status is Status.PENDING:
            await self._retry(partial(outbox.postpone, database, delivery, outcome, time.time()))
        else:
            await self._retry(partial(outbox.settle, database, delivery, status, outcome))
