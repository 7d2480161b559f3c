"""The mechanism, tried with a made-up next format."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from tests.support.stored import add, sql
from watchtui._home.lock import RunnerLock, runner_pid
from watchtui._home.paths import Home
from watchtui._runner.runner import Runner
from watchtui._store import queries
from watchtui._store.database import Transaction, open_database
from watchtui._store.format import StoreError, UnusableStore
from watchtui._store.schema import MIGRATIONS

TODAY = len(MIGRATIONS)
STEP = ["ALTER TABLE watches ADD COLUMN colour TEXT", "UPDATE watches SET colour = 'red'"]


@pytest.fixture
async def next_release():
    """Call it with the steps that the release adds. The database has one watch, in today's format."""
    async with open_database(Home.find()) as database:
        await add(database, name="kept", file="/")
    yield lambda *steps: MIGRATIONS.extend(steps)
    del MIGRATIONS[TODAY:]


async def names():
    async with open_database(Home.find()) as database:
        return [watch.name async for watch in queries.watches(database)]


def dump():
    with closing(sqlite3.connect(Home.find().database)) as connection:
        return [*connection.iterdump(), *connection.execute("PRAGMA user_version")]


async def test_an_upgrade_keeps_the_watches_and_is_made_once_however_many_ask(next_release):
    next_release(STEP)
    assert await asyncio.gather(*(names() for _ in range(4))) == [["kept"]] * 4
    assert sql("SELECT colour, user_version FROM watches, pragma_user_version") == [("red", TODAY + 1)]


async def test_an_upgrade_holds_the_runner_lock(next_release, monkeypatch):
    held, run = {}, Transaction.run

    def spy(self, statement, *values):
        held[statement] = bool(runner_pid(Home.find()))
        return run(self, statement, *values)

    monkeypatch.setattr(Transaction, "run", spy)
    next_release(STEP)
    await names()
    assert [held[statement] for statement in (*STEP, "COMMIT")] == [True] * 3
    assert runner_pid(Home.find()) is None


async def test_an_upgrade_waits_for_an_older_runner_to_go(next_release):
    before, older = dump(), RunnerLock(Home.find())
    older.acquire()
    next_release(STEP)
    with pytest.raises(StoreError, match=r"must be upgraded, but an older runner \(pid \d+\)"):
        await names()
    assert dump() == before
    older.release()
    assert await names() == ["kept"]


async def test_a_runner_upgrades_under_its_own_lock(next_release):
    next_release(STEP)
    assert await asyncio.wait_for(Runner(Home.find()).run(until_idle=True), 60)
    assert sql("SELECT colour, state FROM watches") == [("red", "done")]


async def test_an_upgrade_that_fails_in_its_last_step_changes_nothing(next_release):
    before = dump()
    next_release(STEP, ["DROP TABLE changes", "this is not SQL"])
    with pytest.raises(StoreError):
        await names()
    assert dump() == before
    assert runner_pid(Home.find()) is None


async def test_a_process_of_the_older_release_writes_nothing_after_an_upgrade(database):
    sql(f"PRAGMA user_version = {TODAY + 1}")
    with pytest.raises(UnusableStore, match="newer release"):
        await add(database)
    assert sql("SELECT * FROM watches") == []
