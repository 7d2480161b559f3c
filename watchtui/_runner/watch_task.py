"""Loading one stored watch, polling it and storing its verdict."""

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
from watchtui._core.verdicts.groups import not_run
from watchtui._core.verdicts.lifecycle import abandon
from watchtui._core.verdicts.messages import with_final_message
from watchtui._core.verdicts.outbox import Delivery, deliveries, messages
from watchtui._core.verdicts.planning import as_continued
from watchtui._core.watch import Phase, State, Watch
from watchtui._home.install import THIS_INSTALL
from watchtui._home.secrets import Secrets
from watchtui._runner.broken_install import install_is_to_blame
from watchtui._runner.context import LOST_ENVIRONMENT, RunnerContext
from watchtui._runner.job_starter import TooLate
from watchtui._runner.poller import Poller
from watchtui._runner.retry import RETRY_SECONDS, transient_problem
from watchtui._runner.step_baselines import StepBaselines
from watchtui._store import queries, runner_writes
from watchtui._store.database import Database
from watchtui._store.format import StoreError, UnusableStore
from watchtui._store.rows import DAMAGED, Change, StoredDefinition
from watchtui._store.sync_reads import Bound
from watchtui._targets.supervised.launch import SupervisorFailed


class WatchTask:
    """The asyncio task of one active watch, and its poller's `PollListener`."""

    poller_class = Poller

    def __init__(
        self,
        context: RunnerContext,
        watch_id: int,
        bound: Bound,
        position: int,
        sync_with_database: Callable[[], None],
        on_verdict: Callable[[], None],
        baselines: StepBaselines,
    ) -> None:
        self._context = context
        self._bound = bound
        self._sync_with_database = sync_with_database
        self._on_verdict = on_verdict
        self._baselines = baselines
        # The watch was edited, paused or resumed, so a new task must load it again once this one has stopped.
        self.superseded = False
        self._poller: Poller | None = None
        self._probe: Probe | None = None
        # The unexpected exception that ended polling.
        self._crash: Exception | None = None
        self._keys: Mapping[str, Any] = {}
        self._definition: Definition | None = None
        self._writing_verdict = self._stopping = self._poll_asked_for = False
        self.task = asyncio.create_task(self._run(watch_id, position))

    def set_bound(self, bound: Bound) -> None:
        if bound.version != self._bound.version:
            self.superseded = True
            self.stop()
        elif self._poller:
            self._poller.set_bound(bound.deadline, bound.max_polls)
            if bound.nudges != self._bound.nudges:
                self._poll_asked_for = True
                self._poller.poll_now()
        self._bound = bound

    def stop(self) -> None:
        """Cancel the task. If it is writing a verdict, it finishes that first."""
        if not (self._stopping or self._writing_verdict):
            self.task.cancel()
        self._stopping = True

    async def _run(self, watch_id: int, position: int) -> None:
        database, retry = self._context.database, self._context.retry
        with suppress(queries.UnknownWatch):
            watch, stored = await retry(lambda: self._context.batch_loader.load(watch_id))
            self._keys = {**stored.add_context.preset, **stored.keys}
            if watch.phase is Phase.POLLING and watch.parent is not None and not watch.polls:
                watch = await self._baselines.take_before(watch)
            version = watch.version
            if watch.phase is Phase.POLLING and (problem := await self._poll(watch, stored, position)):
                # Start from the stored watch, because the one in memory may hold a value that can't be written.
                while (
                    watch := await retry(lambda: queries.watch(database, watch_id))
                ).active and watch.version == version:
                    await self._write(self._abandoned(watch, problem), [])

    async def _poll(self, watch: Watch, stored: StoredDefinition, position: int) -> str | None:
        """Returns why the watch can't be polled, if it can't. A bug here must end this watch and no other."""
        if watch.error == DAMAGED or not stored.keys:
            return DAMAGED
        context = self._context
        secrets = await context.secrets(stored.environment)
        mask = secrets.mask if secrets else Mask()
        while True:
            try:
                if not (probe := await context.retry(partial(self._open, watch, stored, secrets))):
                    return LOST_ENVIRONMENT
                self._probe = probe
                if watch.is_job and watch.job_started_at is None:
                    if not await self._start_job(watch, probe, secrets):
                        self.superseded = True  # it has ended, or is to be loaded again
                        return None
                    watch = replace(watch, job_started_at=time.time())
                self._poller = self.poller_class(probe, watch, context.clock, context.extra_poll_budget, position)
                self.set_bound(self._bound)
                await self._poller.run(self)
                return None
            except UnusableStore:
                raise
            except Exception as error:
                if not transient_problem(error):
                    if isinstance(error, Refusal):
                        return mask.text(f"its definition is refused: {error}")
                    self._crash = error
                    if isinstance(error, SupervisorFailed):
                        return str(error)
                    return context.problem_log.bug(error, mask)
            watch = self._poller.watch if self._poller else watch
            await asyncio.sleep(RETRY_SECONDS)

    async def _open(self, watch: Watch, stored: StoredDefinition, secrets: Secrets | None) -> Probe | None:
        hidden = TypedSecrets(secrets.environment.hidden if secrets else {})
        self._definition = load_definition(stored.keys, stored.add_context, hidden)
        if secrets is None:
            return None
        return Probe(
            as_continued(self._definition, watch),
            watch.memory.cursor,
            secrets,
            self._context.home,
            self._context.config,
            supervision=self._context.supervision(watch),
        )

    async def _start_job(self, watch: Watch, probe: Probe, secrets: Secrets | None) -> bool:
        """False if it was not started by this call."""
        assert secrets
        try:
            return await self._context.job_starter.start(watch, probe.definition.target, secrets.environment)
        except TooLate as why:
            ended = not_run(watch, str(why), time.time())
            await self._write(with_final_message(probe.definition, ended, None, time.time(), probe.mask), [])
            return False

    def _abandoned(self, watch: Watch, problem: str) -> Watch:
        ended = abandon(watch, problem, time.time())
        if not self._definition:
            return ended
        # Its on_fail still needs the values for its tokens.
        return replace(ended, memory=with_final_message(self._definition, ended, None, time.time(), Mask()).memory)

    def before_poll(self) -> None:
        self._sync_with_database()
        if self._stopping:
            raise asyncio.CancelledError

    def progressed(self, before: Watch, watch: Watch) -> None:
        if self._internal_error is not None and THIS_INSTALL.changed():
            self._leave_to_next_runner(watch)
        self._context.progress_writer.note(before, watch, asked_for=self._poll_asked_for)
        self._poll_asked_for = False

    async def concluded(self, before: Watch, watch: Watch) -> bool:
        return await self._write(watch, self._context.progress_writer.changes_with(before, watch))

    async def _write(self, watch: Watch, changes: list[tuple[int, Change]]) -> bool:
        suspect = watch.state is State.ERRORED or self._internal_error is not None
        if suspect and await install_is_to_blame(self._internal_error):
            self._leave_to_next_runner(watch)
        context, due, logged = self._context, self._deliveries(watch), False

        async def save() -> bool:
            nonlocal logged
            try:
                return await self.save_verdict(context.database, watch, due, changes)
            except StoreError:
                if not logged:  # if this process dies before the write succeeds, the log is the only record
                    context.problem_log.log(
                        f"watch {watch.id} is {watch.state}, which can't be stored yet: {watch.message}"
                    )
                logged = True
                raise

        self._writing_verdict = True
        try:
            if await context.retry(save):
                self._on_verdict()
                return True
        finally:
            self._writing_verdict = False
        self.before_poll()
        return False

    async def save_verdict(
        self, database: Database, watch: Watch, due: list[Delivery], changes: list[tuple[int, Change]]
    ) -> bool:
        """One attempt to store the verdict. False if the watch was changed meanwhile."""
        return await runner_writes.save_verdict(database, watch, due, changes, time.time())

    @property
    def _internal_error(self) -> Exception | None:
        """The unexpected exception behind the watch's present error, if there is one."""
        return self._crash or (self._probe.internal_error if self._probe else None)

    def _leave_to_next_runner(self, watch: Watch) -> NoReturn:
        problem = watch.error or watch.detail
        self._context.problem_log.log(
            f"watch {watch.id} is left for the next runner, as the install has changed: {problem}"
        )
        raise asyncio.CancelledError

    def _deliveries(self, watch: Watch) -> list[Delivery]:
        if self._definition:
            return deliveries(self._definition, self._keys, watch)
        with suppress(Refusal):  # whoever was to be told still is, if that much can be read
            return messages(Fields(self._keys).get("notify", read_channels, ()), watch)
        return []
