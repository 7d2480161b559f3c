"""After a change that is meant, look at the report and run `pytest tests/ui/test_snapshots.py --snapshot-update`."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from tests.support.dashboard import BUSY_NOW, ManualClock, Opened, busy_day
from tests.support.histories import time_zone
from tests.support.night import (
    NIGHT_NOW,
    RELEASE_NOW,
    asking_release,
    change_night,
    rollback_failed,
    rolled_back_release,
    rolling_release,
    six_plain_watches,
)
from tests.support.waiting import soon
from watchtui._home.config import Config
from watchtui._home.paths import Home
from watchtui._store.database import open_database
from watchtui._ui.app import Dashboard
from watchtui._ui.main import screen

SIZES = pytest.mark.parametrize("size", [(80, 24), (120, 36)], ids=["80x24", "120x36"])
ALL_SIZES = pytest.mark.parametrize(
    "size", [(60, 20), (80, 24), (120, 36), (200, 50)], ids=["60x20", "80x24", "120x36", "200x50"]
)


@pytest.fixture
def matches(snap_compare, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    # Its toast comes by the real clock.
    monkeypatch.setattr(screen, "_OVERDUE_SCAN_SECONDS", 3600)

    def compare(size, ready, *keys, fill=None, now=BUSY_NOW, **config):
        if fill:
            runner.run(fill(database))

        async def prepare(pilot):
            dashboard = Opened(pilot, None)
            # A dialog keeps the screen behind it from being laid out.
            await dashboard.shows("q quit")
            await soon(lambda: not fill or pilot.app.main.pane.watch_shown)
            await pilot.pause()
            await pilot.press(*keys)
            await dashboard.shows(ready)

        return snap_compare(Dashboard(database, Config(**config), now=ManualClock(now)), (), size, prepare)

    # `snap_compare` runs a loop of its own, so the database is opened and closed from another.
    with time_zone("UTC"), asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        stack = AsyncExitStack()
        database = runner.run(stack.enter_async_context(open_database(Home.find())))
        yield compare
        runner.run(stack.aclose())


@SIZES
def test_the_list_looks_as_it_did(matches, size):
    assert matches(size, "why not yet", fill=busy_day)


@ALL_SIZES
def test_six_plain_watches_look_as_they_did(matches, size):
    assert matches(size, "why not yet", fill=six_plain_watches, now=NIGHT_NOW)


@ALL_SIZES
def test_a_change_night_looks_as_it_did(matches, size):
    assert matches(size, "│ applying 0048_orders", fill=change_night, now=NIGHT_NOW)


@pytest.mark.parametrize("size", [(60, 20), (80, 24), (120, 36)], ids=["60x20", "80x24", "120x36"])
def test_an_open_fleet_in_a_light_theme_looks_as_it_did(matches, size):
    assert matches(size, "11 of 12 held", "j", "l", fill=change_night, now=NIGHT_NOW, theme="paper")


@SIZES
@pytest.mark.parametrize(
    ("fill", "keys", "ready"),
    [
        pytest.param(rolling_release, "", "last output", id="under-way"),
        pytest.param(asking_release, "", "wave 1 of 4", id="asking"),
        pytest.param(asking_release, "a", "What will follow", id="approving"),
        pytest.param(rolled_back_release, "", "│ cp: no space", id="rolled-back"),
        pytest.param(rollback_failed, "", "│ cp: no space", id="rollback-failed"),
        pytest.param(rollback_failed, "enter", "ROLLBACK FAILED: undo", id="failure"),
        pytest.param(rollback_failed, "B", "run ./restore", id="rolling-back"),
        pytest.param(rolled_back_release, "F", "run ./migrate", id="retrying"),
    ],
)
def test_a_release_looks_as_it_did(matches, size, fill, keys, ready):
    assert matches(size, ready, *keys.split(), fill=fill, now=RELEASE_NOW)


@ALL_SIZES
def test_the_empty_list_looks_as_it_did(matches, size):
    assert matches(size, "No watches yet")


@SIZES
def test_the_help_looks_as_it_did(matches, size):
    assert matches(size, "esc closes", "?")


def test_a_verdict_in_a_light_theme_looks_as_it_did(matches):
    assert matches((80, 24), "certificate: done", "G", fill=busy_day, theme="daylight")


def test_the_smallest_screen_looks_as_it_did(matches):
    assert matches((40, 10), "why not yet", fill=busy_day)
