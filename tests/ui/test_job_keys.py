"""The keys that could kill a job or run it twice, with real jobs and a real runner."""

import os
import signal
import time
from contextlib import suppress

import pytest

from tests.support.dashboard import opened
from tests.support.jobs import JOB, let_go, starts, verdict
from tests.support.waiting import alive, soon


@pytest.fixture(autouse=True)
def jobs_ended(program):
    yield
    for pid in filter(alive, starts(program)):
        with suppress(ProcessLookupError):
            os.killpg(os.getpgid(pid), signal.SIGKILL)


@pytest.fixture
def pid(program):
    program.run("exec", "--name", "backup", "--", "sh", "-c", JOB)
    return starts(program)[0]


async def test_cancel_leaves_a_job_running_and_can_kill_it_afterwards(pid, database):
    async with opened(database, (80, 24), time.time()) as dashboard:
        await dashboard.press("x")
        await dashboard.shows("K  kill", "y  yes")
        await dashboard.press("k", "y")
        await dashboard.toasted("Left running: the job of backup")
        await dashboard.shows("▸", "cancelled")
        await dashboard.press("R")
        await dashboard.toasted("is still running")
        assert alive(pid)
        await dashboard.press("x")
        await dashboard.shows("Kill what backup left running?")
        await dashboard.press("y")
        await soon(lambda: not alive(pid))


async def test_cancel_kills_the_job_when_told_to(pid, database, program):
    async with opened(database, now=time.time()) as dashboard:
        await dashboard.press("x", "K")
        await dashboard.toasted("Killed the job of backup")
    assert (alive(pid), verdict(program, 1)["state"]) == (False, "cancelled")


@pytest.mark.parametrize(("key", "survives"), [("y", True), ("K", False)])
async def test_delete_offers_to_keep_or_to_kill_the_job(pid, database, key, survives):
    async with opened(database, now=time.time()) as dashboard:
        await dashboard.press("d")
        await dashboard.shows("y leaves that running; K kills it too")
        await dashboard.press(key)
        await dashboard.shows("No watches yet")
    assert alive(pid) == survives


async def test_a_job_is_not_run_again_while_an_earlier_repeat_has_yet_to_end(pid, database, program):
    let_go(program)
    verdict(program, 1)
    (program.folder / "go").unlink()
    async with opened(database, now=time.time()) as dashboard:
        await dashboard.press("R")
        await dashboard.shows("backup: run sh -c")
        await dashboard.press("y")
        await dashboard.shows("▸", "active")
        await dashboard.press("G", "R")
        await dashboard.toasted("Can't run again: the job of backup (watch 2)")
    let_go(program)


async def test_skip_asks_before_it_kills_a_job(program, database):
    steps = f"[{{name: migrate, exec: [sh, -c, '{JOB}']}}, {{file: /}}]"
    (program.folder / "night.yaml").write_text(f"timeout: 1h\nsteps: {steps}\n")
    program.run("add", "-f", "night.yaml")
    [pid] = starts(program)
    async with opened(database, now=time.time()) as dashboard:
        await dashboard.press("l", "j", "X")
        await dashboard.shows("Kill the job, and skip migrate?")
        await dashboard.press("enter", "X")
        assert alive(pid)
        await dashboard.press("y")
        await dashboard.toasted("Skipped migrate.")
    assert (alive(pid), verdict(program, 1)["state"]) == (False, "done")
