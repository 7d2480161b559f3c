"""One stored watch in a runner's care: loaded, polled, and its verdict written."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

from watchtui._control.admission import load_definition
from watchtui._control.probe import Probe
from watchtui._core.definitions.model import Definition
from watchtui._core.definitions.parse import read_channels
from watchtui._core.errors import Refusal
from watchtui._core.parsing.fields import Fields
from watchtui._core.secrets.masking import Mask, TypedSecrets
from watchtui._core.verdicts.lifecycle import abandon
from watchtui._core.verdicts.messages import with_final_message
from watchtui._core.verdicts.outbox import Delivery, deliveries, messages
from watchtui._core.watch import State, Watch
from watchtui._home.install import THIS_INSTALL
from watchtui._home.secrets import Secrets
from watchtui._runner.broken_install import install_is_to_blame
from watchtui._runner.context import LOST_ENVIRONMENT, RunnerContext
from watchtui._runner.poller import Poller
from watchtui._runner.problem_log import RETRY_SECONDS, passing
from watchtui._store import queries, runner_writes
from watchtui._store.format import StoreError, UnusableStore
from watchtui._store.rows import DAMAGED, Change, StoredDefinition
from watchtui._store.sync_reads import Bound


def _internal_error(watch: Watch) -> bool:
    return "internal error" in (watch.error or "")


class WatchTask:
    def __init__(
        self,
        context: RunnerContext,
        watch_id: int,
        bound: Bound,
        place: int,
        sync_with_database: Callable[[], None],
        on_verdict: Callable[[], None],
    ) -> None:
        self._context = context
        self._bound = bound
        self._sync_with_database = sync_with_database
        self._on_verdict = on_verdict
        self._poller: Poller | None = None
        self._keys: Mapping[str, Any] = {}
        self._definition: Definition | None = None
        self._concluding = self._dismissed = False
        self.task = asyncio.create_task(self._run(watch_id, place))

    def set_bound(self, bound: Bound) -> None:
        if self._poller:
            self._poller.set_bound(bound.deadline, bound.max_polls)
            if bound.nudges != self._bound.nudges:
                self._poller.poll_now()
        self._bound = bound

    def dismiss(self) -> None:
        """Stop, though not in the middle of writing a verdict."""
        if not (self._dismissed or self._concluding):
            self.task.cancel()
        self._dismissed = True

    async def _run(self, watch_id: int, place: int) -> None:
        database, persist = self._context.database, self._context.trouble.persist
        with suppress(queries.UnknownWatch):
            watch, stored = await persist(lambda: self._context.batch_loader.load(watch_id))
            self._keys = {**stored.connector_defaults.preset, **stored.keys}
            if watch.active and (problem := await self._poll(watch, stored, place)):
                # From what is stored: what is in memory may be the very thing that can't be written.
                while (watch := await persist(lambda: queries.watch(database, watch_id))).active:
                    await self._write(self._abandoned(watch, problem), [])

    async def _poll(self, watch: Watch, stored: StoredDefinition, place: int) -> str | None:
        """Returns why the watch can't be polled, if it can't. A bug here must end this watch and no other."""
        if watch.error == DAMAGED or not stored.keys:
            return DAMAGED
        trouble, secrets = self._context.trouble, await self._context.secrets(stored.environment)
        mask = secrets.mask if secrets else Mask()
        while True:
            try:
                if not (probe := await trouble.persist(partial(self._open, watch, stored, secrets))):
                    return LOST_ENVIRONMENT
                self._poller = Poller(probe, watch, self._context.clock, place)
                self.set_bound(self._bound)
                await self._poller.run(self)
                return None
            except UnusableStore:
                raise
            except Exception as error:
                if not passing(error):
                    refused = isinstance(error, Refusal)
                    return mask.text(f"its definition is refused: {error}") if refused else trouble.bug(error, mask)
            watch = self._poller.watch if self._poller else watch
            await asyncio.sleep(RETRY_SECONDS)

    async def _open(self, watch: Watch, stored: StoredDefinition, secrets: Secrets | None) -> Probe | None:
        hidden = TypedSecrets(secrets.environment.hidden if secrets else {})
        self._definition = load_definition(stored.keys, stored.connector_defaults, hidden)
        if secrets is None:
            return None
        return Probe(self._definition, watch.memory.cursor, secrets, self._context.home, self._context.config)

    def _abandoned(self, watch: Watch, problem: str) -> Watch:
        ended = abandon(watch, problem, time.time())
        if not self._definition:
            return ended
        # Its on_fail still needs the values for its tokens.
        return replace(ended, memory=with_final_message(self._definition, ended, None, time.time(), Mask()).memory)

    def before_poll(self) -> None:
        self._sync_with_database()
        if self._dismissed:
            raise asyncio.CancelledError

    def progressed(self, before: Watch, watch: Watch) -> None:
        if _internal_error(watch) and THIS_INSTALL.changed():
            self._leave_to_next_runner(watch)
        self._context.progress_writer.note(before, watch)

    async def concluded(self, before: Watch, watch: Watch) -> bool:
        return await self._write(watch, self._context.progress_writer.changes_with(before, watch))

    async def _write(self, watch: Watch, changes: list[tuple[int, Change]]) -> bool:
        suspect = watch.state is State.ERRORED or _internal_error(watch)
        if suspect and await install_is_to_blame(f"{watch.error} {watch.detail}"):
            self._leave_to_next_runner(watch)
        context, due, logged = self._context, self._deliveries(watch), False

        async def save() -> bool:
            nonlocal logged
            try:
                return await runner_writes.save_verdict(context.database, watch, due, changes)
            except StoreError:
                if not logged:  # should this process not live to write it, the log will be all that knows
                    context.trouble.log(
                        f"watch {watch.id} is {watch.state}, which can't be stored yet: {watch.message}"
                    )
                logged = True
                raise

        self._concluding = True
        try:
            if await context.trouble.persist(save):
                self._on_verdict()
                return True
        finally:
            self._concluding = False
        self.before_poll()
        return False

    def _leave_to_next_runner(self, watch: Watch) -> NoReturn:
        problem = watch.error or watch.detail
        self._context.trouble.log(
            f"watch {watch.id} is left for the next runner, as the install has changed: {problem}"
        )
        raise asyncio.CancelledError

    def _deliveries(self, watch: Watch) -> list[Delivery]:
        if self._definition:
            return deliveries(self._definition, self._keys, watch)
        with suppress(Refusal):  # whoever was to be told still is, if that much can be read
            return messages(Fields(self._keys).get("notify", read_channels, ()), watch)
        return []
