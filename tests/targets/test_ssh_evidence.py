"""What a command over ssh reports, whatever the user's config and however busy the server."""

import asyncio
import socket
import subprocess
import uuid

import pytest

from tests.support.servers.sshd import sshd as start_sshd
from tests.support.waiting import free_port
from watchtui._core.kinds.command import CommandSpec
from watchtui._core.reading import Cause
from watchtui._targets.command.ssh import LOGINS_TOGETHER


@pytest.mark.parametrize(
    "setting",
    [
        "LogLevel QUIET",
        "LogLevel DEBUG3",
        "ForkAfterAuthentication yes",
        "RemoteCommand true",
        "SessionType none",
        "StdinNull yes",
        "RequestTTY force",
        "PermitLocalCommand yes\nLocalCommand echo local",
        "IgnoreUnknown UseKeychain\nUseKeychain yes",
    ],
)
async def test_the_users_config_changes_neither_exit_code_nor_output(targets, sshd, tmp_path, setting):
    spec = CommandSpec("ps >/dev/null; echo out; exit 7", frozenset({7}), ssh=sshd.host)
    target = targets.open(spec, env=sshd.configured(tmp_path, setting))
    for _ in ("logging in", "on the shared connection"):
        reading = await target.read()
        assert (reading.text, reading.facts) == ("out\n", {"exit_code": 7, "stderr": ""})


async def test_a_refused_key_is_denied_under_a_quiet_config(targets, sshd, tmp_path):
    spec = CommandSpec("true", ssh=sshd.host_that_refuses_our_key)
    assert (await targets.read(spec, env=sshd.configured(tmp_path, "LogLevel QUIET"))).failure.cause is Cause.DENIED


async def test_a_drop_by_max_startups_says_nothing_of_the_host(targets):
    with start_sshd(max_startups=1) as server, socket.create_connection(("127.0.0.1", server.port)) as other:
        assert other.recv(4) == b"SSH-"
        failure = (await targets.read(CommandSpec("true", ssh=server.host), env=server.env)).failure
    assert failure.cause is Cause.THROTTLED and "MaxStartups" in failure.text


async def test_a_closed_port_is_down(targets, sshd, tmp_path):
    env = sshd.configured(tmp_path, f"Port {free_port()}")
    assert (await targets.read(CommandSpec("true", ssh=sshd.host), env=env)).failure.cause is Cause.DOWN


async def test_a_host_that_its_jump_host_cannot_reach_is_down(targets, sshd, tmp_path):
    env = sshd.configured(tmp_path, f"Host inner\nProxyJump {sshd.host}\nPort {free_port()}")
    assert (await targets.read(CommandSpec("true", ssh="inner"), env=env)).failure.cause is Cause.DOWN


async def test_many_watches_of_one_host_under_many_names_all_log_in(targets):
    with start_sshd(max_startups=2 * LOGINS_TOGETHER - 1) as server:
        polls = [targets.read(CommandSpec("echo up", ssh=f"alias{n}"), env=server.env) for n in range(16)]
        assert [reading.text for reading in await asyncio.gather(*polls)] == ["up\n"] * 16


@pytest.mark.parametrize("form", ["pgrep -f {} | cat", "ps ax -o args | grep -v grep | grep {} | cat"])
async def test_neither_the_remote_shell_nor_ssh_shows_in_a_list_of_processes(targets, sshd, form):
    name = uuid.uuid4().hex
    target = targets.open(CommandSpec(form.format(name), ssh=sshd.host), env=sshd.env)
    assert (await target.read()).text == ""
    with subprocess.Popen([name], executable="cat", stdin=subprocess.PIPE):
        assert len((await target.read()).text.splitlines()) == 1


async def test_a_remote_syntax_error_is_reported(targets, sshd):
    reading = await targets.read(CommandSpec("pgrep 'unclosed", ssh=sshd.host), env=sshd.env)
    assert reading.facts["exit_code"] != 0 and "eval" not in reading.facts["stderr"]


async def test_the_users_master_is_used_while_it_lives_and_is_never_closed(targets, sshd, tmp_path):
    # Only the master has the right key, as only the user has the second factor.
    host, shared = sshd.host_that_refuses_our_key, f"ControlPath {sshd.folder}/{uuid.uuid4().hex[:8]}"
    env = sshd.configured(tmp_path, f"ControlMaster auto\nControlPersist 60\n{shared}")

    def ssh(*arguments):
        return subprocess.run([tmp_path / "bin/ssh", *arguments], stdin=subprocess.DEVNULL).returncode

    target = targets.open(CommandSpec("echo up", ssh=host), env=env)
    assert ssh("-i", sshd.client_key, host, "true") == 0
    try:
        logins = sshd.logins()
        assert (await target.read()).text == "up\n"
        await target.close()
        assert (await target.read()).text == "up\n"
        assert (ssh("-O", "check", host), sshd.logins()) == (0, logins)
    finally:
        ssh("-O", "exit", host)
    assert (await target.read()).failure
