"""Another host is played by another boot id, and NFS by the local file locks that it passes on to its server."""

import os
from pathlib import Path

import pytest

from tests.support.stored import add
from watchtui._home.lock import RunnerLock
from watchtui._home.paths import Home
from watchtui._store import hosts
from watchtui._store.database import open_database
from watchtui._store.sync_reads import read_counts


@pytest.fixture
def become(monkeypatch):
    def become(name, kernel):
        monkeypatch.setattr(hosts, "_kernel", lambda: kernel.ljust(40))
        monkeypatch.setattr(os, "uname", lambda: os.uname_result(("Linux", name, "", "", "")))

    return become


async def test_every_command_is_refused_while_another_host_uses_the_database(become, program):
    become("jump-2", b"another kernel")
    async with open_database(Home.find()) as database:
        await add(database)
        for command in (["status"], ["list"], ["cancel", 1], ["run"]):
            result = program.run(*command)
            assert (result.code, "in use on another host (jump-2)" in result.err) == (2, True), result
    assert program.show(1)["state"] == "active"


async def test_a_new_host_name_or_a_container_on_the_same_kernel_is_let_in(become):
    become("laptop", b"one kernel")
    async with open_database(Home.find()) as database:
        await add(database)
        become("laptop.cafe.example", b"one kernel")
        assert read_counts(Home.find()).active == 1


def test_stop_signals_nobody_when_the_runners_pid_is_from_elsewhere(program):
    bystander = program.start("wait", "--file", "never", "--timeout", "5m")
    lock = RunnerLock(Home.find())
    lock.acquire()
    Path(Home.find().lock).write_text(f"{bystander.pid:<12}runner")
    result = program.run("stop")
    lock.release()
    assert (result.code, "on another host" in result.err, bystander.running) == (2, True, True)
