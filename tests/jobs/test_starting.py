"""The order of marking and starting a job, with a real store and real supervisors."""

import itertools
import os
import subprocess
import time
from contextlib import closing
from functools import partial

import pytest

from tests.support import stored
from tests.support.waiting import alive, soon
from watchtui._control import client, jobs
from watchtui._core.kinds.exec import ExecSpec
from watchtui._core.verdicts.groups import polling
from watchtui._engine.clock import Clock
from watchtui._engine.job_starter import JobStarter
from watchtui._home.environment import Environment
from watchtui._home.paths import Home
from watchtui._runner.problem_log import ProblemLog
from watchtui._runner.runner import Runner
from watchtui._runner.runner_host import RunnerHost
from watchtui._store import queries
from watchtui._store.database import open_database
from watchtui._store.jobs import folder_of
from watchtui._store.stored_watches import unit_of_work
from watchtui._system.process_groups import ProcessGroup
from watchtui._system.supervisor.folder import LOCK, STARTED, JobFolder
from watchtui._system.supervisor.output_writer import OutputWriter
from watchtui._targets.supervised.launch import Supervisors
from watchtui._targets.supervised.output_reader import OutputPlace, OutputReader

SCRIPT = "echo ran >> starts"


@pytest.fixture
async def database():
    async with open_database(Home.find()) as database:
        database.ensure_runner = lambda _: None  # the tests play its part
        yield database


def surroundings(database):
    return Environment(database.home.state, {"PATH": os.defpath})


async def start(database, watch, before_write=None):
    """`before_write` is awaited before each of the starter's transactions, with the number of those so far."""
    writes = itertools.count()

    async def apply(order, durable=True):
        if before_write:
            await before_write(next(writes))
        async with unit_of_work(database) as (work, _):
            return await order(work)

    with closing(Clock()) as clock:
        starter = JobStarter(clock, RunnerHost(database, ProblemLog(database.home, lambda _: None)), apply)
        return await starter.start(watch, ExecSpec(SCRIPT), surroundings(database))


async def mark_started(database, watch):
    async with unit_of_work(database) as (work, _):
        assert await polling.mark_started(work, watch)


async def times_run(database, watch, watchtui_home):
    await soon(lambda: not folder_of(database.home, watch).is_locked(LOCK))
    return (watchtui_home / "starts").read_text().count("ran") if (watchtui_home / "starts").exists() else 0


@pytest.mark.parametrize("change", [partial(client.cancel, keep=True), client.pause], ids=["cancel", "pause"])
@pytest.mark.parametrize("when", [0, 1], ids=["before the mark", "after the mark"])
async def test_no_job_starts_after_a_change_has_returned(database, watchtui_home, change, when):
    async def interrupt(writes):
        if writes == when:
            await change(database, [watch.id])

    watch = await stored.add(database, file=None, exec=SCRIPT)
    assert not await start(database, watch, interrupt)
    assert await times_run(database, watch, watchtui_home) == 0
    if not (await queries.watch(database, watch.id)).active:
        await Runner(database.home).run(until_idle=True)  # which finds that there is no job to follow
    assert not (await queries.watch(database, watch.id)).ran


async def test_a_second_runner_with_a_stale_copy_does_not_start_it_again(database, watchtui_home):
    watch = await stored.add(database, file=None, exec=SCRIPT)
    assert await start(database, watch)
    assert await times_run(database, watch, watchtui_home) == 1
    folder_of(database.home, watch).remove_all()
    assert not await start(database, watch)
    assert await times_run(database, watch, watchtui_home) == 1


async def test_no_job_starts_after_its_deadline(database, watchtui_home):
    watch = await stored.add(database, file=None, exec=SCRIPT)
    stored.sql("UPDATE watches SET deadline = ?", time.time())
    assert not await start(database, watch)
    assert "time ran out" in (await queries.watch(database, watch.id)).detail
    assert await times_run(database, watch, watchtui_home) == 0


async def test_a_supervisor_that_is_told_too_late_starts_nothing(database, watchtui_home):
    watch = await stored.add(database, file=None, exec=SCRIPT)
    standby = await Supervisors().prepare(folder_of(database.home, watch), ["sh", "-c", SCRIPT], surroundings(database))
    await standby.go(time.time() - 1)
    standby.close()
    assert await times_run(database, watch, watchtui_home) == 0


@pytest.mark.parametrize(
    ("history", "reason"),
    [
        (["long overdue"], "not-run"),
        (["marked", "died before go"], None),
        (["marked", "died before go", "long overdue"], "not-run"),
        (["marked"], "disappeared"),  # its files are lost
    ],
)
async def test_a_runner_starts_a_job_only_if_it_is_still_due_and_surely_never_ran(
    database, watchtui_home, history, reason
):
    watch = await stored.add(database, file=None, exec=SCRIPT)
    if "marked" in history:
        await mark_started(database, watch)
    if "died before go" in history:
        folder = folder_of(database.home, watch)
        (await Supervisors().prepare(folder, ["sh", "-c", SCRIPT], surroundings(database))).close()
        await times_run(database, watch, watchtui_home)  # its supervisor has gone by then
    if "long overdue" in history:
        stored.sql("UPDATE watches SET due_at = due_at - 61")
    await Runner(database.home).run(until_idle=True)
    assert (await queries.watch(database, watch.id)).reason == reason
    assert await times_run(database, watch, watchtui_home) == (reason is None)


async def test_a_stranger_with_the_jobs_pid_is_not_signalled(database):
    watch = await stored.add(database, file=None, exec=SCRIPT)
    await mark_started(database, watch)
    os.makedirs((folder := folder_of(database.home, watch)).path)
    with subprocess.Popen(["sleep", "60"], start_new_session=True) as stranger:
        try:
            ours = ProcessGroup.own()
            folder.write(STARTED, ours._replace(pid=stranger.pid))
            await client.cancel(database, [watch.id], kill=True)
            assert alive(stranger.pid)
        finally:
            stranger.kill()


async def test_the_live_tail_is_the_last_lines_without_colours(database):
    watch = await stored.add(database, file=None, exec=SCRIPT)
    assert jobs.live_tail(database.home, watch) == []
    os.makedirs((folder := folder_of(database.home, watch)).path)
    OutputWriter(folder).write(b"one\ntwo\n\x1b[31mthree\x1b[0m\nhalf a li")
    assert jobs.live_tail(database.home, watch, 3) == ["two", "three", "half a li"]


def test_what_could_not_be_written_is_known_to_be_dropped(tmp_path, monkeypatch):
    folder = JobFolder(str(tmp_path))
    writer, reader = OutputWriter(folder), OutputReader(folder, None, None)
    writer.write(b"before\n")
    with monkeypatch.context() as patch, open(os.devnull) as read_only:
        write = os.write
        patch.setattr(os, "write", lambda _, data: write(read_only.fileno(), data))
        writer.write(b"lost\n")
        writer.write(b"lost too\n")
    writer.write(b"after\n")
    place, more, seen = OutputPlace(), True, []
    while more:
        lines, place, more, _ = reader.next_part(place, reader.goal(final=True))
        seen += [text for _, text in lines]
    assert (seen, place.dropped) == (["before", "after"], True)
