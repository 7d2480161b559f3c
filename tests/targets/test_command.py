import asyncio
import os
import signal

import psutil
import pytest

from tests.support.waiting import alive, soon
from watchtui._core.reading import Cause, Failure, Reading
from watchtui._core.specs import CommandSpec


async def test_a_command_runs_in_the_watchs_folder_and_environment(targets, tmp_path):
    reading = await targets.read(CommandSpec("echo $PWD $WORD; echo note >&2"), env={"WORD": "hi"})
    assert reading == Reading(text=f"{tmp_path} hi\n", facts={"exit_code": 0, "stderr": "note"})


async def test_a_bad_exit_code_is_told_with_the_last_complaint(targets):
    reading = await targets.read(CommandSpec("echo out; printf 'one\\ntwo\\n' >&2; exit 3"))
    assert reading == Reading.failed(Cause.DOWN, "exit code 3: two", exit_code=3, stderr="one\ntwo")


@pytest.mark.parametrize("run", ["no-such-program", ("no-such-program",), "./plain", ("./plain",)])
async def test_a_command_that_cannot_run_is_denied_unless_that_is_ok(targets, tmp_path, run):
    (tmp_path / "plain").touch()
    assert (await targets.read(CommandSpec(run))).failure.cause is Cause.DENIED
    assert (await targets.read(CommandSpec(run, frozenset({126, 127})))).failure is None


async def test_a_deleted_folder_is_not_a_missing_command(targets, tmp_path):
    failure = (await targets.read(CommandSpec("true"), folder=tmp_path / "gone")).failure
    assert failure.cause is Cause.UNPREPARED and "gone" in failure.text


async def test_a_flood_is_refused(targets):
    expected = Failure(Cause.DENIED, "the command's output is over the limit of 32 MB")
    assert (await targets.read(CommandSpec("yes"))).failure == expected


def masters(target):
    title = f"{target._socket_folder}/socket [mux]"
    return [p.pid for p in psutil.process_iter(["cmdline"]) if title in " ".join(p.info["cmdline"] or ())]


async def test_ssh_keeps_each_argument_whole_and_logs_in_once(targets, sshd):
    before = sshd.logins()
    target = targets.open(CommandSpec(("printf", "%s|", "a b", "$HOME;'"), ssh=sshd.host), env=sshd.env)
    assert [(await target.read()).text for _ in range(3)] == ["a b|$HOME;'|"] * 3
    assert sshd.logins() == before + 1
    [master], folder = masters(target), target._socket_folder
    await target.close()
    await soon(lambda: not alive(master))
    assert not os.path.exists(folder)


async def test_a_hung_shared_connection_costs_one_poll(targets, sshd):
    target = targets.open(CommandSpec("echo up", ssh=sshd.host), env=sshd.env)
    await target.read()
    [master] = masters(target)
    os.kill(master, signal.SIGSTOP)
    try:
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(target.read(), 0.3)
        assert (await target.read()).text == "up\n"
    finally:
        os.kill(master, signal.SIGKILL)


async def test_a_refused_login_or_host_key_is_denied_and_has_no_exit_code(targets, sshd):
    for host in (sshd.host_that_refuses_our_key, sshd.host_with_unknown_key):
        reading = await targets.read(CommandSpec("true", ssh=host), env=sshd.env)
        assert (reading.failure.cause, reading.facts) == (Cause.DENIED, {})


async def test_the_remote_commands_own_failure_has_its_exit_code(targets, sshd):
    reading = await targets.read(CommandSpec("echo Permission denied >&2; exit 1", ssh=sshd.host), env=sshd.env)
    assert (reading.failure.cause, reading.facts["exit_code"]) == (Cause.DOWN, 1)


async def test_a_host_is_never_taken_as_an_option(targets, sshd):
    assert (await targets.read(CommandSpec("true", ssh="-V"), env=sshd.env)).failure
