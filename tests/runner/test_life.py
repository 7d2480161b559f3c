"""How a runner starts, leaves and hands over."""

import asyncio
import os
import signal
import time

import pytest

from tests.support.jobs import kill_and_wait
from tests.support.outcomes import DONE, verdict_of
from tests.support.stored import add, end, private_files, sql
from tests.support.waiting import alive, eventually, soon
from watchtui._control import client
from watchtui._home.lock import runner_pid
from watchtui._runner.problem_log import ProblemLog
from watchtui._runner.retry import Retrier
from watchtui._runner.runner import Runner
from watchtui._store import queries
from watchtui._store.format import StoreError

HELD_ACTION = {"run": ["sh", "-c", "echo $$ >> began; until [ -e go ]; do sleep 0.05; done"]}


@pytest.mark.parametrize(("keep", "left"), [("1d", 0), ("3d", 1), ("forever", 1), ("[broken", 1)])
async def test_a_runner_prunes_by_keep_and_not_at_all_if_the_config_is_broken(database, watchtui_home, keep, left):
    old, _ = await add(database), await add(database, file="/", stable_for=0.3)
    await end(database, old, at=time.time() - 2 * 86400)
    await client.mark_seen(database, [old.id])
    (watchtui_home / "config.yaml").write_text(f"keep: {keep}")
    await Runner(database.home).run(until_idle=True)
    assert len(await queries.ids(database)) == 1 + left
    assert private_files() == []


async def test_a_service_takes_the_lock_anew_when_its_file_is_deleted(database):
    runner = Runner(database.home)
    running = asyncio.create_task(runner.run())
    await soon(lambda: runner.running)
    os.unlink(database.home.lock)
    await soon(lambda: runner_pid(database.home))
    runner.stop()
    assert await running


async def test_an_action_waits_for_a_broken_config_to_be_mended(database, watchtui_home, run_until_idle):
    await add(database, file="/", on_done={"run": ["touch", "ran"]})
    (watchtui_home / "config.yaml").write_text("read_only: [")
    running = asyncio.create_task(run_until_idle())
    [(outcome,)] = await soon(lambda: sql("SELECT outcome FROM outbox WHERE attempts"))
    assert "not started" in outcome and not (watchtui_home / "ran").exists()
    (watchtui_home / "config.yaml").unlink()
    await running
    assert (watchtui_home / "ran").exists()


async def test_trouble_is_told_once_and_is_over_only_when_nothing_fails(database):
    told, full = [], [True]
    trouble = ProblemLog(database.home, told.append)
    retry = Retrier(trouble).retry

    async def write():
        if full:
            raise StoreError("full")

    writing = asyncio.create_task(retry(write))
    await soon(lambda: told)
    await retry(lambda: queries.counts(database))
    assert told == ["full"]
    full.clear()
    await writing
    assert told == ["full", None]


def test_a_runner_that_is_stopped_lets_its_action_finish(program):
    program.add(file=".", timeout=60, on_done=HELD_ACTION)
    eventually((program.folder / "began").exists)
    runner = program.runner()
    assert program.run("stop").code == 0
    (program.folder / "go").touch()
    eventually(lambda: not alive(runner))
    assert sql("SELECT status FROM outbox") == [("done",)]
    assert private_files() == []


def test_an_action_cut_off_by_a_crash_is_marked_and_not_run_again(program):
    watch_id = program.add(file=".", timeout=60, on_done=HELD_ACTION)
    eventually((program.folder / "began").exists)
    os.kill(program.runner(), signal.SIGKILL)
    (program.folder / "go").touch()
    assert program.run("run", "--until-idle").code == 0
    assert "outcome unknown" in program.run("show", watch_id).out
    assert len((program.folder / "began").read_text().split()) == 1


def test_a_runner_that_is_hung_up_on_hands_its_watches_over(program):
    program.add("--no-start", file="flag", every=0.1, timeout=60)
    first = program.start("run")
    eventually(lambda: program.show(1)["polls"])
    first.signal(signal.SIGHUP)
    assert first.finish().code == 0
    (program.folder / "flag").touch()
    eventually(lambda: program.show(1)["state"] == "done")


def test_whoever_waits_replaces_a_runner_that_was_killed(program):
    watch_id = program.add(file="flag", every=0.1, timeout=60)
    eventually(lambda: program.show(watch_id)["polls"])
    kill_and_wait(program.runner())
    eventually(lambda: "NO RUNNER" in program.run("status").out)
    (program.folder / "flag").touch()
    assert verdict_of(program, watch_id) == DONE
