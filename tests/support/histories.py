"""A story that is written to the store poll by poll, as the runner would write it."""

import json
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.story import START, Story
from watchtui._control import watches
from watchtui._control.admission import Request, admit
from watchtui._core.definitions.parse import define
from watchtui._core.definitions.stored import StoredDefinition
from watchtui._core.reading import Reading
from watchtui._core.secrets.masking import Mask, TypedSecrets
from watchtui._core.verdicts.lifecycle import Poll, step
from watchtui._core.verdicts.outbox import deliveries
from watchtui._home.config import Config
from watchtui._home.environment import Environment
from watchtui._store import adding, queries, runner_writes
from watchtui._store.jobs import folder_of
from watchtui._system.supervisor.folder import Segment, segment_name


class StoredStory:
    def __init__(self, database, add_context=None, **keys):
        self._database = database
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
            [story.watch] = await adding.add(
                database, [adding.NewWatch(story.watch, self._stored)], Environment("/", {}), 1000, story.now
            )
        for reading in readings:
            before, at = story.watch.explanation.changes, story.now
            if story.poll(reading).watch.explanation.changes != before:
                changes.append((self.id, runner_writes.change_in(story.watch, at)))
        if story.watch.active:
            await runner_writes.save_progress(database, [story.watch], changes)
        else:
            due = deliveries(story.definition, self._stored.keys, story.watch)
            await runner_writes.save_verdict(database, story.watch, due, changes)
        return self


class Admitted:
    """Any definition, added at START as `add` would add it, with no runner. Its watches are known by their names."""

    @classmethod
    async def add(cls, database, name, **keys):
        self = cls()
        self._database, self.now = database, START
        request = Request({"name": name, "timeout": "1h", **keys})
        batch = admit([request], database.home, Config(), Environment(database.home.state, {}), origin="test")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(time, "time", lambda: START)
            [self.watch] = await watches.add(database, batch, start=False)
        self.id, self.ids = self.watch.id, {each.name: each.id for each in self.watch.walk()}
        return self

    async def poll(self, name, reading, after=0):
        """`after` counts seconds from START. A reading may be given as data, to be spelled as JSON."""
        database, self.now = self._database, START + after
        stored = await queries.definition(database, self.ids[name])
        reading = reading if isinstance(reading, Reading) else Reading(json.dumps(reading), {"status": 200})
        before = await queries.watch(database, self.ids[name])
        watch = step(define(stored.keys, stored.add_context), before, Poll(self.now, reading), self.now, Mask())
        if watch.active:
            await runner_writes.save_progress(database, [watch], [])
        else:
            await runner_writes.save_verdict(database, watch, [])

    async def prints(self, name, text):
        """Add to a job's output, as its supervisor would."""
        folder = folder_of(self._database.home, await queries.watch(self._database, self.ids[name]))
        Path(folder.path).mkdir(parents=True, exist_ok=True)
        with open(folder.file(segment_name(Segment(0, 0))), "a") as output:
            output.write(text)


async def fleet(database, hosts, name="patch", **keys):
    """Each member holds when it is polled with `{"up": True}`."""
    return await Admitted.add(database, name, **fleet_keys(hosts), **keys)


def fleet_keys(hosts):
    return {"each": {"host": hosts}, "http": "http://{host}/health", "until": "up"}


@contextmanager
def time_zone(name):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", name)
        time.tzset()
        yield
    time.tzset()
