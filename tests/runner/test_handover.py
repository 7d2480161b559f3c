"""A runner whose install is gone, replaced or older gives way, and nothing is lost."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

import watchtui
from tests.support.releases import install_release
from tests.support.stored import add, sql
from tests.support.waiting import alive, eventually
from watchtui._home import handover
from watchtui._home.install import OUTDATED
from watchtui._home.lock import lock_holder
from watchtui._home.paths import Home
from watchtui._store import database as database_module
from watchtui._store import schema
from watchtui._store.database import open_database

PACKAGE = Path(watchtui.__file__).parent
WAITING = {"file": "flag", "every": 0.1, "timeout": 120}
# The dashboard's runner, with no screen.
DASHBOARD = """
from watchtui._home.paths import Home
from watchtui._runner.embedded import EmbeddedRunner
runner = EmbeddedRunner(Home.find(), on_trouble=print, on_verdict=print)
runner.start()
runner.join()
"""


def install_in(folder):
    shutil.copytree(PACKAGE, folder / "watchtui", copy_function=shutil.copy2)
    return folder


@pytest.fixture
def other(tmp_path_factory):
    return install_in(tmp_path_factory.mktemp("install"))


@pytest.fixture
def released(tmp_path_factory):
    return install_release(2, tmp_path_factory.mktemp("released"))


@pytest.fixture
def dashboard_of(program):
    started = []

    def start(install):
        env = program.env | {"PYTHONPATH": str(install)}
        started.append(subprocess.Popen([sys.executable, "-P", "-c", DASHBOARD], env=env))
        eventually(lambda: program.runner() == started[-1].pid)
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def add_from(install, program, *flags, **keys):
    result = program.run("add", "-f", program.definition(keys), *flags, env={"PYTHONPATH": str(install)})
    assert result.code == 0, result
    return program.runner()


def ends_done(program, *watch_ids):
    (program.folder / "flag").write_text("ready")
    for watch_id in watch_ids:
        assert program.record("wait", "--id", watch_id)["state"] == "done"


def test_a_removed_install_hands_over_to_the_one_that_adds(program, other, web):
    old = add_from(other, program, **WAITING)
    eventually(lambda: program.show(1)["polls"])
    shutil.rmtree(other)
    ends_done(program, program.add(http=web.script("/", "ok"), timeout=60), 1)
    eventually(lambda: not alive(old))


async def test_a_watch_that_a_removed_install_cannot_poll_waits_for_the_next_runner(program, other, database):
    add_from(other, program, command=["test", "-e", "flag"], every=0.1, timeout=120)
    eventually(lambda: program.show(1)["polls"])
    shutil.rmtree(other / "watchtui" / "_targets")
    (other / "watchtui" / "__init__.py").write_text("raise SystemExit(1)")
    with patch.object(handover, "must_give_way", return_value=False):  # as if it had been added just before
        await add(database, file=str(program.folder / "flag"))
    eventually(lambda: lock_holder(Home.find()).trouble == OUTDATED)
    eventually(lambda: re.search("watch 2 is left.*ModuleNotFoundError", (program.home / "runner.log").read_text()))
    assert program.show(2)["state"] == "active"
    assert OUTDATED in program.run("list").err
    ends_done(program, 2, 1)


def test_a_runner_moves_to_the_install_that_replaced_its_own(program, other):
    old = add_from(other, program, **WAITING)
    eventually(lambda: program.show(1)["polls"])
    (other / "watchtui" / "__init__.py").write_text('__version__ = "0.2.0"')
    eventually(lambda: not alive(old) and program.runner(), 40)
    ends_done(program, 1)


def test_two_sound_installs_share_one_runner(program, other):
    first = add_from(other, program, **WAITING)
    program.add(**WAITING)
    assert program.runner() == first == add_from(other, program, **WAITING)


def test_a_newer_install_takes_over_once_and_keeps_the_lock(program, other):
    (other / "watchtui" / "__init__.py").write_text('__version__ = "99.0"')
    program.add(**WAITING)
    older, newer = program.runner(), add_from(other, program, **WAITING)
    program.add(**WAITING)
    assert older != newer == program.runner()


@pytest.mark.parametrize("flags", [(), ("--no-start",)])
def test_the_last_release_hands_over_before_it_sees_a_key_that_it_would_refuse(program, released, flags):
    old = add_from(released, program, **WAITING)
    new = program.add(*flags, **WAITING, contains="ready")
    assert program.runner() not in (old, None)
    ends_done(program, new, 1)
    eventually(lambda: not alive(old))


@pytest.mark.parametrize("install", ["released", "other"])
def test_an_outdated_dashboard_hands_over_and_stays_open(program, dashboard_of, request, install):
    dashboard = dashboard_of(folder := request.getfixturevalue(install))
    shutil.rmtree(folder)
    watch_id = program.add(**WAITING, contains="ready")
    assert program.runner() != dashboard.pid
    ends_done(program, watch_id)
    assert dashboard.poll() is None


@pytest.mark.parametrize(("code", "status", "unseen"), [(0, "done", 0), (1, "failed", 1)])
def test_an_action_that_runs_through_a_handover_gets_its_real_outcome(program, other, code, status, unseen):
    (other / "watchtui" / "__init__.py").write_text('__version__ = "0.0.1"')
    held = {"run": ["sh", "-c", f"touch began; until [ -e go ]; do sleep 0.05; done; exit {code}"]}
    add_from(other, program, file=".", timeout=60, on_done=held)
    try:
        eventually((program.folder / "began").exists)
        program.run("show", 1)
        ends_done(program, program.add(**WAITING))
        assert sql("SELECT status FROM outbox") == [("running",)]
    finally:
        (program.folder / "go").touch()
    eventually(lambda: program.runner() is None)
    assert sql("SELECT status, unseen FROM outbox JOIN watches ON watches.id = watch_id") == [(status, unseen)]


def test_an_upgrade_lets_the_last_releases_action_finish_and_keeps_its_watches(program, released):
    old = add_from(released, program, **WAITING)
    held = "touch began; until [ -e go ]; do sleep 0.05; done"
    add_from(released, program, file=".", timeout=60, on_done={"run": ["sh", "-c", held]})
    try:
        eventually((program.folder / "began").exists)
        adding = program.start("add", "--file", "flag", "--timeout", "60")
        eventually(lambda: lock_holder(Home.find()).pid != old)
    finally:
        (program.folder / "go").touch()
    eventually(lambda: "added watch 3" in adding.out, 40)
    assert (sql("SELECT status FROM outbox"), sql("PRAGMA user_version")) == ([("done",)], [(len(schema.MIGRATIONS),)])
    ends_done(program, 1, 3)


def test_nothing_is_stored_while_an_outdated_runner_is_suspended(program, released):
    old = add_from(released, program, **WAITING)
    eventually(lambda: sql("SELECT polls FROM watches")[0][0])  # any command of this release would upgrade first
    os.kill(old, signal.SIGSTOP)
    try:
        result = program.run("add", "--file", "flag", "--timeout", "60")
    finally:
        os.kill(old, signal.SIGCONT)
    assert result.code == 2 and "suspended" in result.err
    assert len(program.records("list")) == 1


async def test_a_live_runner_hands_over_before_the_database_is_upgraded(program, released, monkeypatch):
    old, passed = add_from(released, program, **WAITING), []
    monkeypatch.setattr(database_module, "pass_to_runner", lambda _, lock: passed.append(lock))
    schema.MIGRATIONS.append(["ALTER TABLE watches ADD COLUMN colour TEXT"])
    try:
        async with open_database(Home.find()):
            assert sql("SELECT colour, state FROM watches") == [(None, "active")]
        assert passed[0].held
        eventually(lambda: not alive(old))
    finally:
        schema.MIGRATIONS.pop()
        for lock in passed:
            lock.release()
