"""A story that is written to the store poll by poll, as the runner would write it."""

import time
from contextlib import contextmanager

import pytest

from tests.support.story import Story
from watchtui._core.secrets.masking import Mask, TypedSecrets
from watchtui._core.verdicts.outbox import deliveries
from watchtui._home.environment import Environment
from watchtui._store import adding, runner_writes
from watchtui._store.rows import StoredDefinition


class StoredStory:
    def __init__(self, database, connector_defaults=None, **keys):
        self._database = database
        self._story = story = Story(connector_defaults, **keys)
        hidden = TypedSecrets()
        self._stored = StoredDefinition(
            hidden.conceal(story.definition.keys), story.definition.connector_defaults, "/srv/app"
        )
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


@contextmanager
def time_zone(name):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", name)
        time.tzset()
        yield
    time.tzset()
