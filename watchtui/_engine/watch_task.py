"""One watch's task: loading it, starting its job, polling it and keeping its verdict."""

import asyncio
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any, NoReturn

from watchtui._control.probe import Probe
from watchtui._core.definitions.stored import DAMAGED, StoredDefinition
from watchtui._core.errors import Refusal, UnknownWatch, WatchtuiError
from watchtui._core.kinds import KINDS
from watchtui._core.membership import Role
from watchtui._core.phases import Phase
from watchtui._core.secrets.masking import Mask
from watchtui._core.verdicts.groups import polling
from watchtui._core.verdicts.groups.members import with_verdict
from watchtui._core.verdicts.groups.planning import as_continued
from watchtui._core.verdicts.groups.polling import JobState
from watchtui._core.verdicts.groups.timers import PollControl, Work, control_of
from watchtui._core.verdicts.groups.unit_of_work import UnitOfWork, id_of
from watchtui._core.verdicts.lifecycle import abandon
from watchtui._core.watch import Reason, State, Watch, copy_with
from watchtui._engine.context import TaskContext
from watchtui._engine.poller import Poller
from watchtui._home.secrets import Secrets

LOST_ENVIRONMENT = "the private file with its folder and environment is lost"
_RETRY_SECONDS = 0.5
_SOMEONE_ELSES = (
    "its targets were ready before it was started, so another server is answering; stop that one, or leave serve out"
)


class WatchTask:
    """The asyncio task that does one `Work` for one version of a watch. It is its poller's `PollListener`."""

    poller_class = Poller

    def __init__(self, context: TaskContext, watch_id: int, control: PollControl, position: int) -> None:
        """Tasks that start together give their `position` in line, so that their polls are spread out."""
        self._context, self._host = context, context.host
        self._control = control
        # The watch needs another task once this one has stopped.
        self.superseded = False
        self._poller: Poller | None = None
        self._probe: Probe | None = None
        # The unexpected exception that ended polling.
        self._crash: Exception | None = None
        self._writing_verdict = self._stopping = self._poll_asked_for = False
        # Its job was marked as started by an earlier task, which may have died before it said go.
        self._found_marked = False
        self.task = asyncio.create_task(self._run(watch_id, position))

    def heed(self, control: PollControl | None) -> None:
        """With None, or other work, the task stops. If it is writing a verdict, it finishes that first."""
        if control is None or control[:2] != self._control[:2] or self._stopping:
            if not (self._stopping or self._writing_verdict):
                self.task.cancel()
            self.superseded, self._stopping = control is not None, True
            return
        if self._poller:
            self._poller.set_bound(control.deadline, control.max_polls)
            if control.poll_requests != self._control.poll_requests:
                self._poll_asked_for = True
                self._poller.poll_now()
        self._control = control

    async def _run(self, watch_id: int, position: int) -> None:
        with suppress(UnknownWatch):
            watch, stored = await self._load(watch_id)
            if (control := control_of(watch)) is None or control[:2] != self._control[:2]:
                return  # the engine has yet to learn of the change
            if control.work is not Work.POLL:
                from watchtui._engine.jobs import follow

                await follow(self._context, watch, kill=control.work is Work.KILL)
                return
            self._found_marked = watch.job_runs
            if (watch.parent is not None or watch.baseline_due) and not watch.polls:
                watch = await self._after_baselines(watch)
                if watch.version != control.version:
                    return  # it was paused or edited meanwhile
            if watch.active and (problem := await self._poll(watch, stored, position)):
                # Start from the stored watch, because the one in memory may hold a value that can't be written.
                while (watch := (await self._load(watch_id))[0]).active and watch.version == control.version:
                    await self._write(abandon(watch, problem, self._context.clock.now()))

    async def _load(self, watch_id: int) -> tuple[Watch, StoredDefinition]:
        return await self._host.retry(partial(self._context.store.load, watch_id))

    async def _after_baselines(self, watch: Watch) -> Watch:
        """Whatever its own baseline was to wait for, now is the last moment."""
        due = await self._host.retry(partial(self._context.store.baselines_due, watch))
        if not (due := list(dict.fromkeys([*due, *([id_of(watch)] if watch.baseline_due else [])]))):
            return watch
        async with AsyncExitStack() as waiting:
            if watch.phase is Phase.STARTING:
                await waiting.enter_async_context(
                    self._context.job_starter.kept_waiting(watch, "a later step's baseline")
                )
            await self._context.baselines.take(due)
        return (await self._load(id_of(watch)))[0] if watch.baseline_due else watch

    async def _poll(self, watch: Watch, stored: StoredDefinition, position: int) -> str | None:
        """Returns why the watch can't be polled, if it can't. A bug here must end this watch and no other."""
        if watch.error == DAMAGED or not stored.keys:
            return DAMAGED
        context, host = self._context, self._host
        if not (secrets := await host.secrets(stored.environment)):
            return LOST_ENVIRONMENT
        while True:
            try:
                self._probe = probe = await host.retry(partial(self._open, watch, stored, secrets))
                if watch.phase is Phase.STARTING:
                    if not (started := await self._start_job(watch, probe, secrets)):
                        return None
                    watch = started
                self._poller = self.poller_class(probe, watch, context.clock, context.extra_poll_budget, position)
                self._poller.set_bound(self._control.deadline, self._control.max_polls)
                await self._poller.run(self)
                return None
            except UnknownWatch:
                raise
            except Exception as error:
                if host.is_fatal(error):
                    raise
                if not host.transient_problem(error):
                    return await self._problem_in(error, watch, secrets.mask)
            watch = self._poller.watch if self._poller else watch
            await asyncio.sleep(_RETRY_SECONDS)

    async def _problem_in(self, error: Exception, watch: Watch, mask: Mask) -> str | None:
        if isinstance(error, Refusal) and watch.links.values:
            why = mask.text(f"a value of an earlier step can't stand there: {error}")
            await self._write(with_verdict(watch, Reason.NOT_RUN, why, self._context.clock.now()), ran=False)
            return None
        if isinstance(error, Refusal):
            return mask.text(f"its definition is refused: {error}")
        self._crash = error
        return mask.text(str(error)) if isinstance(error, WatchtuiError) else self._host.bug(error, mask)

    async def _open(self, watch: Watch, stored: StoredDefinition, secrets: Secrets) -> Probe:
        definition = as_continued(self._host.readers.definition(watch, stored, secrets), watch)
        supervision = self._host.supervision(watch) if KINDS[definition.kind].supervised else None
        return self._host.readers.open(definition, watch.memory.cursor, secrets, supervision)

    async def _start_job(self, watch: Watch, probe: Probe, secrets: Secrets) -> Watch | None:
        from watchtui._engine.jobs import is_someone_elses

        if watch.role is Role.SERVER and await is_someone_elses(self._context, watch):
            await self._write(with_verdict(watch, Reason.AMBIGUOUS, _SOMEONE_ELSES, self._context.clock.now()))
            return None
        spec: Any = probe.definition.target
        return await self._context.job_starter.start(watch, spec, secrets.environment)

    def before_poll(self) -> None:
        self._context.sync()
        if self._stopping:
            raise asyncio.CancelledError

    def progressed(self, before: Watch, watch: Watch) -> None:
        if self._internal_error is not None and self._host.is_outdated():
            self._leave_to_next_runner(watch)
        self._context.store.note_progress(before, watch, asked_for=self._poll_asked_for)
        self._poll_asked_for = False

    async def stalled(self, watch: Watch) -> None:
        await self._context.apply(partial(polling.stalled, polled=watch))

    async def concluded(self, before: Watch, watch: Watch) -> bool:
        return await self._write(watch)

    async def _write(self, watch: Watch, *, ran: bool = True) -> bool:
        suspect = watch.state is State.ERRORED or self._internal_error is not None
        if suspect and await self._host.is_to_blame(self._internal_error):
            self._leave_to_next_runner(watch)
        job = JobState.OVER if ran else JobState.NEVER_RAN
        if watch.job_runs:
            from watchtui._engine.jobs import job_state

            job, exit_code = job_state(self._context, watch)
            watch = copy_with(watch, exit_code=exit_code)
        self._writing_verdict = True
        # If this process dies before the write succeeds, the log is the only record.
        words = f"watch {watch.id} is {watch.state}, which can't be stored yet: {watch.message}"
        slow = asyncio.get_running_loop().call_later(_RETRY_SECONDS * 2, self._host.log, words)
        try:
            if await self._context.apply(partial(self.conclude, watch=watch, job=job)):
                return True
        finally:
            slow.cancel()
            self._writing_verdict = False
        self.before_poll()
        return False

    async def conclude(self, work: UnitOfWork, watch: Watch, job: JobState) -> bool:
        """One attempt to keep the verdict. False if the watch was changed meanwhile."""
        if self._found_marked and job is JobState.NEVER_RAN and watch.reason is Reason.NOT_RUN:
            await polling.take_mark_back(work, watch)
            return True
        return await polling.conclude(work, watch, job)

    @property
    def _internal_error(self) -> Exception | None:
        """The unexpected exception behind the watch's present error, if there is one."""
        return self._crash or (self._probe.internal_error if self._probe else None)

    def _leave_to_next_runner(self, watch: Watch) -> NoReturn:
        problem = watch.error or watch.detail
        self._host.log(f"watch {watch.id} is left for the next runner, as the install has changed: {problem}")
        raise asyncio.CancelledError
