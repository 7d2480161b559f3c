"""A story that is written to the store poll by poll, as the runner would write it."""

import json
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.story import START, Story, lines
from watchtui._control import client
from watchtui._control.admission import Request, admit
from watchtui._core.definitions.parse import define
from watchtui._core.definitions.stored import StoredDefinition
from watchtui._core.phases import Phase
from watchtui._core.reading import CommandState, Reading, RunState
from watchtui._core.secrets.masking import Mask, TypedSecrets
from watchtui._core.verdicts.groups import polling
from watchtui._core.verdicts.groups.wording import below
from watchtui._core.verdicts.lifecycle import Poll, step
from watchtui._home.config import Config
from watchtui._home.environment import Environment
from watchtui._store import adding, progress, queries
from watchtui._store.jobs import folder_of
from watchtui._store.stored_watches import unit_of_work
from watchtui._system.supervisor.folder import Segment, segment_name


def without_runner(database):
    """An order would wake a runner, which would poll the made-up targets and run the made-up jobs."""
    database.ensure_runner = lambda home: None
    return database


@contextmanager
def clock_at(database, now):
    """Whatever is written through this database meanwhile is dated `now`."""
    before, database.now = database.now, lambda: now
    try:
        yield
    finally:
        database.now = before


async def keep(database, watch, changes, job=polling.JobState.OVER):
    """Store a polled watch as the engine would, with all that follows from its verdict."""
    await progress.save_progress(database, [watch] if watch.active else [], changes)
    if not watch.active:
        with clock_at(database, watch.ended_at):
            async with unit_of_work(database) as (work, _):
                assert await polling.conclude(work, watch, job)


class StoredStory:
    def __init__(self, database, add_context=None, **keys):
        self._database = without_runner(database)
        self._story = story = Story(add_context, **keys)
        hidden = TypedSecrets()
        self._stored = StoredDefinition(hidden.conceal(story.definition.keys), story.definition.add_context, "/srv/app")
        story.mask = Mask(hidden.values.values())

    @property
    def id(self):
        return self._story.watch.id

    @property
    def now(self):
        return self._story.now

    async def poll(self, *readings):
        """Adds the watch first, if that is still to do."""
        story, database, changes = self._story, self._database, []
        if self.id is None:
            queued = replace(story.watch, id=1, phase=Phase.QUEUED, deadline=None)
            with clock_at(database, story.now):
                [watch_id] = await adding.add(database, [(queued, [self._stored], None)], Environment("/", {}), 1000)
            story.watch = await queries.watch(database, watch_id)
        for reading in readings:
            before, at = story.watch.explanation.changes, story.now
            if story.poll(reading).watch.explanation.changes != before:
                changes.append((self.id, progress.change_in(story.watch, at)))
        await keep(database, story.watch, changes)
        return self


class Staged:
    """Any definition, stored as `add` would store it, with no runner. It is polled with made-up readings.

    A member is known by its name, and also by its path, as in "fleet › web01 › deploy".
    """

    def __init__(self, database, watch):
        self.database, self.id, self.now = without_runner(database), watch.id, watch.created_at
        self.ids = {each.name: each.id for each in watch.walk()} | {each.name: each.watch.id for each in below(watch)}
        self._printed, self._printed_at = {}, {}

    @classmethod
    async def add(cls, database, name, *, added=START, **keys):
        request, place = Request({"name": name, "timeout": "1h", **keys}), Environment(database.home.state, {})
        with clock_at(database, added):
            batch = admit([request], database.home, Config(), place, origin="test")
            [watch] = await client.add(database, batch, start=False)
        return cls(database, watch)

    async def poll(self, name, *readings, at=START + 1):
        """They come `every` apart. One may be given as data, to be spelled as JSON."""
        watch, stored = await self._begun(name), await queries.definition(self.database, self.ids[name])
        definition, changes, job = define(stored.keys, stored.add_context), [], polling.JobState.OVER
        for number, reading in enumerate(readings):
            self.now = now = at + number * definition.every
            before = watch.explanation.changes
            if not isinstance(reading, Reading):
                reading = Reading(json.dumps(reading), {"status": 200})
            if reading.command and reading.command.state is RunState.RUNNING:
                job = polling.JobState.RUNNING
            watch = step(definition, watch, Poll(now, reading), now, Mask())
            if watch.explanation.changes != before:
                changes.append((watch.id, progress.change_in(watch, now)))
        await keep(self.database, watch, changes, job)

    async def writes(self, name, text):
        """Add to a job's output, as its supervisor would, with no poll."""
        folder = folder_of(self.database.home, await self._begun(name))
        Path(folder.path).mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(folder.file(segment_name(Segment(0, 0))), "a") as output:
            output.write(text)

    async def prints(self, name, *texts, at=START + 1, exit_code=None):
        """A job prints lines, and ends if it is given an exit code. A poll then finds that."""
        await self.writes(name, "".join(f"{text}\n" for text in texts))
        first = self._printed.get(name, 0) + 1
        self._printed[name] = first + len(texts) - 1
        printed_at = self._printed_at[name] = at if texts else self._printed_at.get(name)
        running = exit_code is None
        state = RunState.RUNNING if running else RunState.EXITED
        reading = replace(
            lines(*texts, first=first),
            facts={"running": running} | ({} if running else {"exit_code": exit_code}),
            summary="running" if running else f"exited {exit_code}",
            absent=not running,
            command=CommandState(state, 4711, ended_at=0 if running else at, printed_at=printed_at),
        )
        await self.poll(name, reading, at=at)

    async def _begun(self, name):
        """A job that is due is marked as started."""
        if (watch := await queries.watch(self.database, self.ids[name])).phase is Phase.STARTING:
            with clock_at(self.database, watch.started_at):
                async with unit_of_work(self.database) as (work, _):
                    return await polling.mark_started(work, watch)
        return watch


async def fleet(database, hosts, name="patch", **keys):
    """Each member holds when it is polled with `{"up": True}`."""
    return await Staged.add(database, name, **fleet_keys(hosts), **keys)


def fleet_keys(hosts):
    return {"each": {"host": hosts}, "http": "http://{host}/health", "until": "up"}


@contextmanager
def time_zone(name):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", name)
        time.tzset()
        yield
    time.tzset()
