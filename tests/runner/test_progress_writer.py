import asyncio
from contextlib import closing
from dataclasses import replace

import pytest

from tests.support.stored import add
from tests.support.waiting import soon
from watchtui._home.paths import Home
from watchtui._runner import progress_writer
from watchtui._runner.problem_log import ProblemLog
from watchtui._runner.progress_writer import ProgressWriter
from watchtui._runner.retry import Retrier
from watchtui._store import queries
from watchtui._store.database import open_database
from watchtui._store.sync_reads import connect


@pytest.fixture
async def database():
    async with open_database(Home.find()) as database:
        yield database


@pytest.fixture
async def writer(database, monkeypatch, request):
    monkeypatch.setattr(progress_writer, "_QUIET_SECONDS", getattr(request, "param", 3600))
    problem_log = ProblemLog(database.home, lambda _: None)
    writer = ProgressWriter(database, problem_log, Retrier(problem_log))
    running = asyncio.create_task(writer.run())
    yield writer
    running.cancel()
    await asyncio.gather(running, return_exceptions=True)


def polled(writer, before, **found):
    polls = before.polls + 1
    watch = replace(before, polls=polls, memory=replace(before.memory, polled_at=float(polls)), **found)
    writer.note(before, watch)
    return watch


def stored_polls(watch):
    with closing(connect(Home.find(), 5)) as connection:
        return connection.execute("SELECT polls FROM watches WHERE id = ?", [watch.id]).fetchone()[0]


async def test_news_is_written_while_a_poll_that_found_nothing_waits(database, writer):
    quiet, busy = await add(database), await add(database)
    quiet, busy = polled(writer, quiet), polled(writer, busy, sees="copied 62%")
    await soon(lambda: stored_polls(busy) == 1)
    assert stored_polls(quiet) == 0
    await writer.flush()
    assert await queries.watch(database, quiet.id) == quiet


@pytest.mark.parametrize("writer", [0.01], indirect=True)
async def test_polls_that_found_nothing_are_counted_in_the_end(database, writer):
    watch = await add(database)
    for _ in range(3):
        watch = polled(writer, watch)
        await soon(lambda: stored_polls(watch) == watch.polls)  # noqa: B023 - it is awaited at once


async def test_news_is_not_lost_behind_a_later_poll_that_found_nothing(database, writer):
    watch = polled(writer, polled(writer, await add(database), sees="copied 62%"))
    await soon(lambda: stored_polls(watch) == 2)
    assert await queries.watch(database, watch.id) == watch


async def test_a_count_that_bounds_the_watch_does_not_wait(database, writer):
    watch = polled(writer, replace(await add(database), max_polls=5))
    await soon(lambda: stored_polls(watch) == 1)


async def test_a_poll_that_a_user_asked_for_does_not_wait(database, writer):
    watch = await add(database)
    writer.note(watch, replace(watch, polls=1), asked_for=True)
    await soon(lambda: stored_polls(watch) == 1)


async def test_the_same_state_again_is_no_news(database, writer):
    quiet, busy = await add(database), await add(database)
    writer.note(quiet, replace(quiet, polls=1, memory=replace(quiet.memory, states=("a", "a"))))
    polled(writer, busy, sees="copied 62%")
    await soon(lambda: stored_polls(busy) == 1)
    assert stored_polls(quiet) == 0
