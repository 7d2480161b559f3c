"""An engine in this process, with nothing stored: that of `wait`, and of the Python API."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Self

from watchtui._control.admitted import Batch
from watchtui._control.new_watches import prepared
from watchtui._control.readers import Readers
from watchtui._core.kinds import KINDS
from watchtui._core.phases import Phase
from watchtui._core.verdicts.groups.starting import renumbered, set_off
from watchtui._core.verdicts.groups.unit_of_work import UnitOfWork, id_of
from watchtui._core.verdicts.groups.wording import PATH_SEPARATOR
from watchtui._core.verdicts.outbox import Delivery, Status, failure_of
from watchtui._core.watch import State, Watch, copy_with
from watchtui._engine.clock import Clock
from watchtui._engine.engine import Engine
from watchtui._engine.host import Host
from watchtui._engine.memory_store import MemoryStore
from watchtui._engine.poller import Poller
from watchtui._engine.watch_task import WatchTask
from watchtui._home.paths import Home
from watchtui._home.secrets import Secrets

if TYPE_CHECKING:
    from watchtui._engine.tied_jobs import OnOutput, TiedJobs
    from watchtui._targets.supervised.lifeline import ReleasedJob
    from watchtui._targets.supervised.polling import Supervision

_PROGRESS_SECONDS = 0.2
_SECONDS_PER_MEMBER = 0.002
MESSAGE_SECONDS = 60
DETACHED = "the server has detached itself, so it may not have been stopped"


def undelivered_in_words(delivery: Delivery) -> str:
    """For one of those that `Foreground.finish` returns."""
    if delivery.channel:
        return f"the message to {delivery.channel} was not sent: {delivery.outcome}"
    return f"{delivery.payload['name']}: {failure_of(delivery)}"


class _ForegroundPoller(Poller):
    """A deadline that a slow baseline has used up was not missed, so the first poll gets no time beyond it."""

    late_at_start_after = math.inf


class _ForegroundTask(WatchTask):
    poller_class = _ForegroundPoller


class Foreground(Host):
    """Runs a batch for as long as its `async with` block lasts. No job or poll outlives that.

    If the block is left early, as by a cancel, jobs are ended and `cleanup` steps are run. A second cancel skips those.
    """

    def __init__(
        self,
        batch: Batch,
        home: Home,
        *,
        readers: Readers | None = None,
        on_output: "OnOutput | None" = None,
        on_question: Callable[[Watch, str], None] | None = None,
        holds_servers: bool = False,
    ) -> None:
        """`on_question` is given each question and the path to its group when it is asked, and again when it has ended.

        With `holds_servers`, a server stays up until the block ends, whatever its `kill` says.
        """
        super().__init__(readers or Readers(home, lambda: batch.config, time.time))
        self._batch, self._secrets = batch, Secrets(batch.environment, lambda: batch.config)
        self._on_output, self._on_question, self._holds_servers = on_output, on_question, holds_servers
        self._store = MemoryStore(self.readers.now, self._on_change)
        self._jobs: TiedJobs | None = None
        # The outermost watches' ids, each with its place in the batch; and those that have ended, in that order.
        self._places: dict[int, int] = {}
        self._ended: dict[int, None] = {}
        self._given = 0
        self._on_progress: Callable[[int, Watch], None] | None = None
        self._changed: asyncio.Future[None] | None = None

    async def __aenter__(self) -> Self:
        # Loading a target's libraries takes a moment, which is not the job's time.
        for kind in {each.definition.kind for top in self._batch.watches for each in top.walk()} & KINDS.keys():
            with suppress(ImportError):  # its poll says so
                resolve_name(KINDS[kind].reader)
        trees = []
        for place, (watch, definitions, _) in enumerate(await prepared(self._batch, self.readers, first_polls=False)):
            trees.append(tree := self._tied(renumbered(watch, len(self._store))))
            self._store.insert(tree, definitions)
            self._places[id_of(tree)] = place

        async def set_all_off(work: UnitOfWork) -> None:
            for tree in trees:
                await work.get(tree.id)
                await set_off(work, tree)

        self._clock = Clock(self.readers.now)
        self._engine = Engine(self._store, self._clock, self, _ForegroundTask)
        self._engine.failure.add_done_callback(lambda _: self.schedule_changed())
        await self._engine.apply(set_all_off)
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            active = [self._store.tree(watch_id) for watch_id in self._places.keys() - self._ended.keys()]
            if any(watch.policy and watch.policy.unwinds for watch in active) and not self._engine.failure.done():
                await self._end_jobs_of(*map(id_of, active))
                await self._until(lambda: len(self._ended) == len(self._places))
                await self.finish(message_seconds=0)
        finally:
            try:
                if self._engine.outbox:
                    await self._engine.outbox.abort()
                await self._engine.stop()
            finally:
                self._clock.close()
                if self._jobs:
                    await self._jobs.close()

    async def endings(
        self, on_progress: Callable[[int, Watch], None] | None = None
    ) -> AsyncGenerator[tuple[int, Watch], None]:
        """Each watch as it ends, with its place in the batch. Its ids mean nothing outside this run."""
        self._on_progress = on_progress
        groups = [key for key in self._places if on_progress and self._store.tree(key).is_group]
        for watch_id in self._places.keys() - groups if on_progress else ():
            self._on_change(self._store.tree(watch_id))
        while self._given < len(self._places):
            for watch_id in groups:
                if on_progress and watch_id not in self._ended:
                    on_progress(self._places[watch_id], self._store.tree(watch_id))
            pause = _PROGRESS_SECONDS + _SECONDS_PER_MEMBER * len(self._store) if groups else math.inf
            await self._until(lambda: len(self._ended) > self._given, pause)
            for watch_id in list(self._ended)[self._given :]:
                if self._jobs:
                    await self._jobs.drain(self._store.tree(watch_id))
                self._given += 1
                yield self._places[watch_id], self._store.tree(watch_id)

    def unreported_endings(self) -> list[Watch]:
        """The watches that have ended and that `endings` has not given, as when the block was left early."""
        return [self._store.tree(watch_id) for watch_id in list(self._ended)[self._given :]]

    async def answer(self, question_id: int, *, approved: bool, who: str) -> None:
        """Raises Refusal if it is too late."""
        from watchtui._core.verdicts.groups.orders import answer

        await self._engine.apply(partial(answer, watch_id=question_id, approved=approved, who=who))

    async def finish(self, message_seconds: float = MESSAGE_SECONDS) -> list[Delivery]:
        """End the jobs that have outlived their verdict, and wait for the messages and the actions so far.

        A message gets one attempt, and more until `message_seconds` have passed. Returns all that didn't succeed.
        """
        left = [each for key in self._ended for each in self._store.tree(key).walk() if each.phase is Phase.OUTLIVED]
        if jobs := [id_of(each) for each in left if each.is_job]:
            await self._end_jobs_of(*jobs)
        deliveries, loop = self._store.deliveries, asyncio.get_running_loop()

        def is_settled(*, first_attempts: bool) -> bool:
            unsettled = (each for each in deliveries if each.status in (Status.PENDING, Status.RUNNING))
            return all(first_attempts and each.attempts and each.status is Status.PENDING for each in unsettled)

        give_up = loop.time() + message_seconds
        await self._until(partial(is_settled, first_attempts=True))
        await self._until(partial(is_settled, first_attempts=False), give_up - loop.time())
        await self._until(lambda: all(each.status is not Status.RUNNING for each in deliveries))
        return [each for each in deliveries if each.status is not Status.DONE]

    def release_servers(self) -> list["ReleasedJob"]:
        """Let the servers that held, and are in no group of steps, outlive this process."""

        def servers(watch: Watch) -> list[Watch]:
            if watch.kind == "steps":
                return []
            return [watch] if watch.phase is Phase.SERVING else [each for m in watch.members for each in servers(m)]

        held = (tree for tree in map(self._store.tree, self._ended) if tree.state is State.DONE)
        return [job for tree in held for each in servers(tree) if self._jobs and (job := self._jobs.release(each))]

    def detached_servers(self) -> list[Watch]:
        """Those that exited 0 beside their targets, and so have become daemons that can't be stopped."""
        everyone = (each for watch_id in self._places for each in self._store.tree(watch_id).walk())
        return [each for each in everyone if each.kind == "serve" and each.exit_code == 0 and each.parent]

    # The engine's `Host`.

    async def secrets(self, environment: str) -> Secrets:
        return self._secrets

    def supervision(self, watch: Watch) -> "Supervision":
        if self._jobs is None:
            from watchtui._engine.tied_jobs import TiedJobs

            self._jobs = TiedJobs(self._on_output)
        return self._jobs.supervision(watch)

    def job_started(self, watch: Watch) -> None:
        if self._jobs:
            self._jobs.relay(watch, self._store.path_to(watch))

    def schedule_changed(self) -> None:
        if self._changed and not self._changed.done():
            self._changed.set_result(None)

    def _on_change(self, watch: Watch) -> None:
        if watch.kind == "approve" and watch.begun and self._on_question:
            self._on_question(watch, self._store.path_to(watch).rpartition(PATH_SEPARATOR)[0])
        if watch.parent is None and not watch.active:
            self._ended[id_of(watch)] = None
        elif watch.parent is None and not watch.is_group and self._on_progress:
            self._on_progress(self._places[id_of(watch)], watch)

    async def _until(self, is_so: Callable[[], bool], seconds: float = math.inf) -> None:
        """Raises the error that has stopped the engine, if one has."""
        with suppress(TimeoutError):
            async with asyncio.timeout(None if seconds == math.inf else seconds):
                while not (is_so() or self._engine.failure.done()):
                    self._changed = asyncio.get_running_loop().create_future()
                    await self._changed
        if self._engine.failure.done():
            raise self._engine.failure.result()

    async def _end_jobs_of(self, *watch_ids: int) -> None:
        from watchtui._core.verdicts.groups.orders import cancel

        for watch_id in watch_ids:
            await self._engine.apply(partial(cancel, watch_id=watch_id, kill=True))

    def _tied(self, watch: Watch) -> Watch:
        """A job is ended at any bad verdict. A server is ended with the block, or sooner if it says so."""
        if watch.kind == "serve":
            return copy_with(watch, kill=(watch.kill and not self._holds_servers) or None)
        if watch.is_job or watch.members:
            return copy_with(watch, kill=watch.is_job or None, members=tuple(map(self._tied, watch.members)))
        return watch
