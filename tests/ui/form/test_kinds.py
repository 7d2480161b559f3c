"""Each kind of target: how it is typed, what the preview shows of it, and what is stored."""

import os
import socket
import subprocess
import tempfile

import pytest

from tests.support.form import opened, stored
from tests.support.waiting import soon
from watchtui._control import client
from watchtui._home.config import Config
from watchtui._home.paths import Home
from watchtui._ui.form.target_guess import TargetGuesser


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("typed", "kind", "target", "ssh"),
    [
        ("postgres://app@db/shop", "postgres", None, None),
        ("mysql://app@db/shop", "mysql", None, None),
        ("redis://cache/0", "redis", None, None),
        ("dns://app.example.com", "dns", None, None),
        ("tls://ldap:636", "tls", None, None),
        ("grpc://api:50051/shop.Orders", "grpc", None, None),
        ("ping://gateway", "ping", None, None),
        ("unix:///run/app.sock", "tcp", None, None),
        ("process: nginx", "process", "nginx", None),
        ("log: logs/*.log", "log", "logs/*.log", None),
        ("ops@web1:/var/log/syslog", "log", "/var/log/syslog", "ops@web1"),
        ("{host}:~/logs/*.log", "log", "~/logs/*.log", "{host}"),
        ("job: $ make release", "exec", "make release", None),
        ("stream: journalctl -f", "stream", "journalctl -f", None),
        ("note: this", "command", None, None),
        ("{host}:{port}", "tcp", None, None),
        ("{host}:8080/{page}", "http", "http://{host}:8080/{page}", None),
        ("ping://{host}", "ping", None, None),
        ("http: {url}", "http", "{url}", None),
        ("file: @odd", "file", "@odd", None),
    ],
)
def test_the_text_says_the_kind(typed, kind, target, ssh):
    guess = TargetGuesser(Home.find(), Config()).guess(typed, None)
    assert (guess.kind, guess.target, guess.ssh) == (kind, target or typed, ssh)


async def test_a_process_is_found_by_its_pid_file(tmp_path):
    (tmp_path / "app.pid").write_text(f"{os.getpid()}\n")
    async with opened() as form:
        await form.type("process: app.pid", "\t")
        await form.shows("unknown now: process.exit_code is unknown")
        await form.press("enter")
        assert (await form.started()).keys["process"] == "app.pid"


async def test_a_program_needs_no_target_text(tmp_path):
    (tmp_path / "formnapper").symlink_to("/bin/sleep")
    with subprocess.Popen([tmp_path / "formnapper", "60"]) as napper:
        try:
            async with opened() as form:
                await form.type("process: ")
                await form.fill("program", "formnapper")
                await form.press("ctrl+r")
                await form.shows("count  1")
                await form.press("enter")
                assert (await form.started()).keys["process"] == {"program": "formnapper"}
        finally:
            napper.kill()


@pytest.mark.parametrize("key", ["program", "pidfile"])
async def test_a_copy_of_a_process_without_a_pid_opens_and_can_be_changed(key):
    async with opened(copy_of=await stored({"process": {key: "app"}, "timeout": 5})) as form:
        await form.fill(key, "2")
        await form.press("enter")
        assert (await form.started()).keys["process"] == {key: "app2"}


async def test_a_unix_socket_is_read():
    with tempfile.TemporaryDirectory() as short, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{short}/s")
        server.listen()
        async with opened() as form:
            await form.type(f"unix://{short}/s", "\t")
            await form.shows("true already")


async def test_a_log_is_read_by_its_glob(tmp_path):
    (tmp_path / "app-1.log").write_text("warming up\n")
    async with opened() as form:
        await form.type("log: app-*.log", "\t")
        await form.shows("warming up")


async def test_a_log_is_read_on_the_host_before_its_path(sshd, tmp_path, monkeypatch):
    for name, value in sshd.env.items():
        monkeypatch.setenv(name, value)
    (log := tmp_path / "app.log").write_text("warming up\n")
    async with opened() as form:
        await form.paste(f"host:{log}")
        await form.fill("contains", "ready")
        await form.shows("read over ssh, on host", "warming up")
        await form.press("enter")
        assert (await form.started()).keys["log"] == {"path": str(log), "ssh": "host"}


@pytest.mark.parametrize(("typed", "kind", "timeout"), [("job", "exec", "24h"), ("stream", "stream", "30m")])
async def test_a_job_or_a_stream_is_never_run_by_the_form(tmp_path, typed, kind, timeout):
    async with opened() as form:
        await form.type(f"{typed}: touch ran", "\t")
        await form.fill("contains", "done")
        await form.press("ctrl+r")
        await form.shows(f"The form never runs a {typed}")
        await form.press("enter")
        assert (await form.started()).keys == {kind: "touch ran", "contains": "done", "timeout": timeout}
    assert not (tmp_path / "ran").exists()


async def test_a_command_is_one_key_from_being_a_job():
    async with opened() as form:
        await form.type("$ make release")
        await form.shows("make it a job")
        await form.press("ctrl+t", "enter")
        assert (await form.started()).keys["exec"] == "make release"


async def test_a_copy_of_a_job_waits_for_the_original_to_end_and_then_asks():
    async with opened(copy_of=await stored({"exec": ["echo", "a b"], "timeout": 5})) as form:
        await form.press("enter")
        await form.shows("(watch 1) has yet to end")
        await client.cancel(form.app.database, [1])
        await form.press("enter")
        await form.shows("This runs a job again")
        await form.press("enter")
        assert (await form.started()).keys["exec"] == ["echo", "a b"]


async def test_paths_complete_folder_by_folder(tmp_path):
    (tmp_path / "logs").mkdir()
    for name in ("app.log", "audit.log", ".hidden"):
        (tmp_path / "logs" / name).touch()
    async with opened() as form:
        await form.type("lo")
        await form.shows("→ logs/")
        await form.press("right")
        assert ".hidden" not in await form.shows("→ app.log  audit.log")
        await form.type("au")
        await form.shows("logs/audit.log")
        await form.press("right")
        await soon(lambda: form.inputs.guess.kind == "log")
        assert form.inputs.guess.target == "logs/audit.log"


@pytest.mark.parametrize(
    ("target", "key", "typed"),
    [("job: sh ./ho", None, ""), ("ping://{host}", "host", "a,@ho"), ("tls://", "verify", "ho")],
)
async def test_a_path_completes_in_a_command_in_a_fleets_values_and_in_a_files_field(tmp_path, target, key, typed):
    (tmp_path / "hosts.txt").touch()
    async with opened() as form:
        await form.type(target)
        if key:
            await soon(lambda: form.inputs.guess.target == target)
            await form.fill(key, typed)
        await form.shows("→ hosts.txt")
