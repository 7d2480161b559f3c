"""The real dashboard under Pilot, on a clock that only the test moves, with nothing polled.

async with opened(database) as dashboard:
    await dashboard.press("x", "y")
    await dashboard.shows("deploy", "cancelled")
"""

from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from textual import events
from textual.keys import _character_to_key

from tests.support.histories import StoredStory, clock_at, without_runner
from tests.support.story import DENIED, DOWN, START
from tests.support.waiting import soon
from watchtui._control import client
from watchtui._core.phases import Phase
from watchtui._core.watch import State, Watch
from watchtui._home.config import Config
from watchtui._store.rows import WATCH_COLUMNS, watch_values
from watchtui._ui.app import Dashboard

# When every watch of `busy_day` has just been polled.
BUSY_NOW = START + 400


@dataclass
class ManualClock:
    now: float = START

    def __call__(self):
        return self.now


class Opened:
    def __init__(self, pilot, clock):
        self.pilot, self.app, self.press, self.clock = pilot, pilot.app, pilot.press, clock

    async def burst(self, text):
        """Type without a pause, as over a link that has stalled."""
        for character in text:
            self.app.post_message(events.Key(_character_to_key(character), character))
        await self.pilot.pause()

    def lines(self):
        compositor = self.app.screen._compositor
        with self.app._context():
            return [strip.text.rstrip() for strip in compositor.render_strips()]

    def screen(self):
        return "\n".join(self.lines())

    def listed(self):
        return [watch.name for watch in self.app.feed.board]

    def toasts(self):
        return [f"{toast.title}\n{toast.message}".strip() for toast in self.app._notifications]

    @property
    def selected(self):
        return self.app.main.selection.watch.name

    async def shows(self, *words):
        """Wait for one line that holds all the words, and return its number."""

        def probe():
            found = [y for y, line in enumerate(self.lines()) if all(word in line for word in words)]
            assert found, f"no line has {words}:\n{self.screen()}"
            return found

        return (await soon(probe))[0]

    async def hides(self, text):
        def probe():
            assert text not in self.screen(), self.screen()
            return True

        await soon(probe)

    async def toasted(self, text):
        def probe():
            assert any(text in toast for toast in self.toasts()), self.toasts()
            return True

        await soon(probe)


@asynccontextmanager
async def opened(database, size=(100, 30), now=START, runner=None, **config):
    clock = database.now = ManualClock(now)
    app = Dashboard(database if runner else without_runner(database), Config(**config), now=clock, runner=runner)
    async with app.run_test(size=size, notifications=True) as pilot:
        await pilot.pause()
        yield Opened(pilot, clock)


async def waiting(database, name, *readings, **keys):
    """A watch that has been polled and is not done. Poll it with `{"done": True}` to end it."""
    keys = {key: value for key, value in ({"until": "done"} | keys).items() if value is not None}
    story = StoredStory(database, name=name, **keys)
    return await story.poll(*readings or [{"done": False}])


async def ended(database, name, *, seen=False, **keys):
    story = await waiting(database, name, {"done": False}, {"done": True}, **keys)
    if seen:
        await client.mark_seen(database, [story.id])
    return story


async def many_ended(database, count):
    """Seen, and with no definitions: only for filling the list."""
    watch = Watch("", "db:5432", START, START + 60, None, 1, state=State.DONE, polls=3, message="up", ended_at=START)
    rows = (
        watch_values(replace(watch, name=f"old {n}", seq=n, phase=Phase.ENDED), WATCH_COLUMNS)
        for n in range(1, count + 1)
    )
    async with database.transaction() as transaction:
        columns = ", ".join(WATCH_COLUMNS)
        await transaction.run_many(
            f"INSERT INTO watches (revision, {columns}) VALUES (1{', ?' * len(WATCH_COLUMNS)})", rows
        )
        await transaction.run("UPDATE counters SET revision = 1, seq = ?", count)


async def busy_day(database):
    """Watches in every state, to be shown at `BUSY_NOW`."""
    await waiting(
        database,
        "deploy 4.2",
        *({"version": "4.1.9", "ready": min(poll // 3, 40), "state": "rolling"} for poll in range(40)),
        http="https://app.example.com/version",
        until='version == "4.2.0" and ready >= 40',
        fail_when='state == "rolled-back"',
        progress="{poll.ready} of 40 ready",
        every=10,
        timeout="30m",
    )
    await waiting(
        database, "db up", *[DOWN] * 20, http="http://db:8008/health", until="reachable", every=20, max_polls=40
    )
    await waiting(
        database,
        "backup",
        *({"percent": poll} for poll in range(20)),
        http="https://nas.example.com/job/7",
        until="percent >= 100",
        every=20,
        timeout="15m",
    )
    await ended(database, "certificate", seen=True, http="https://www.example.com/renewal")
    cancelled = await waiting(database, "old migration", http="https://db.example.com/migration")
    with clock_at(database, START + 5):
        await client.cancel(database, [cancelled.id])
    slow = await waiting(database, "report", *[{"done": False}] * 3, max_polls=3)
    locked = await waiting(database, "firmware", DENIED, http="https://switch.example.com/status")
    await client.mark_seen(database, [slow.id, locked.id])
    await waiting(
        database,
        "nightly",
        {"result": None},
        {"result": "FAILURE"},
        http="https://ci.example.com/job/nightly/18",
        until='result == "SUCCESS"',
        fail_when='result == "FAILURE"',
    )
    await ended(database, "image build", message="Image 4.2.0 is pushed", http="https://ci.example.com/job/image/77")
