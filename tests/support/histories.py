"""A story that is written to the store poll by poll, as the runner would write it."""

import time
from contextlib import contextmanager

import pytest

from tests.support.story import Story
from watchtui._core.masking import Hidden, Mask
from watchtui._core.outbox import deliveries
from watchtui._home.surroundings import Surroundings
from watchtui._store import orders, results
from watchtui._store.rows import StoredDefinition


class StoredStory:
    def __init__(self, database, supplement=None, **keys):
        self._database = database
        self._story = story = Story(supplement, **keys)
        hidden = Hidden()
        self._stored = StoredDefinition(hidden.conceal(story.definition.keys), story.definition.supplement, "/srv/app")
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
            [story.watch] = await orders.add(
                database, [orders.NewWatch(story.watch, self._stored)], Surroundings("/", {}), 1000
            )
        for reading in readings:
            before, at = story.watch.insight.changes, story.now
            if story.poll(reading).watch.insight.changes != before:
                changes.append((self.id, results.change_in(story.watch, at)))
        if story.watch.active:
            await results.save_progress(database, [story.watch], changes)
        else:
            due = deliveries(story.definition, self._stored.keys, story.watch)
            await results.save_verdict(database, story.watch, due, changes)
        return self


@contextmanager
def time_zone(name):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", name)
        time.tzset()
        yield
    time.tzset()
