"""Logs on another host, through the system's ssh and a real sshd."""

import os
import shutil
import subprocess
import time

import pytest

from tests.support.outcomes import DONE, UNREADABLE, ending, verdict_of
from watchtui._core.kinds.log import LogSpec
from watchtui._targets.readers import open_target
from watchtui._targets.target import Context


def append(path, text):
    with path.open("a") as file:
        file.write(text)


async def poll(target):
    lines = []
    while True:
        reading = await target.read()
        lines += reading.lines or []
        if not reading.more:
            return lines


@pytest.mark.parametrize("name", ["it's $(a) log", "it's $(a) l*"])
@pytest.mark.parametrize("copies", [False, True])
async def test_a_log_that_is_rotated_while_the_connection_is_cut_is_resumed(sshd, tmp_path, name, copies):
    log, rotated, cut = tmp_path / "it's $(a) log", tmp_path / "it's $(a) log.1", tmp_path / "cut"
    env = sshd.configured(tmp_path, f'Match exec "test -e {cut}"\n    ProxyCommand false\nMatch all')
    target = open_target(LogSpec(str(tmp_path / name), ssh=sshd.host), Context(str(tmp_path), env, None))
    try:
        logins = sshd.logins()
        append(log, "one\n")
        assert await poll(target) == [(1, "one")]
        append(log, "two\n")
        assert await poll(target) == [(2, "two")]
        assert sshd.logins() == logins + 1

        cut.touch()
        socket = f"{target._connection._socket_folder}/socket"
        subprocess.run(["ssh", "-S", socket, "-O", "exit", sshd.host], env=env, check=True)
        append(log, "three\n")
        (shutil.copy if copies else shutil.move)(log, rotated)
        log.write_text("four\n")
        assert (await target.read()).failure.text.startswith("ssh: ")

        cut.unlink()
        assert await poll(target) == [(3, "three"), (4, "four")]
    finally:
        await target.close()


def test_the_end_of_a_remote_log_is_where_it_was_when_the_watch_was_added(program, sshd, tmp_path):
    program.env |= sshd.env
    log = tmp_path / "app.log"
    log.write_text("FATAL in the last run\n" * 200)
    target = {"path": str(log), "ssh": sshd.host, "from": "end"}
    watch = program.add(log=target, contains="ready", fail_contains="FATAL", timeout="2m", every=0.2)
    append(log, "working\n" * 400_000 + "ready\n")
    assert verdict_of(program, watch) == DONE


def test_a_refused_key_ends_a_remote_log_at_once(program, sshd):
    program.env |= sshd.env
    result = program.wait(log={"path": "a.log", "ssh": sshd.host_that_refuses_our_key}, contains="x", timeout="2m")
    assert (ending(result), result.record["polls"]) == (UNREADABLE, 1)


@pytest.mark.parametrize(("age", "state"), [(0, "done"), (36000, "errored")])
def test_a_remote_line_counts_only_in_a_log_that_was_just_begun(program, sshd, tmp_path, age, state):
    program.env |= sshd.env
    log = tmp_path / "app.log"
    log.write_text("Started\n")
    os.utime(log, (time.time() - age,) * 2)
    record = program.wait(log={"path": str(log), "ssh": sshd.host}, contains="Started", timeout="2m").record
    assert record["state"] == state and "Started" in record["detail"]
