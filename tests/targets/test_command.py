import asyncio
import os
import signal
import subprocess
import uuid

import psutil
import pytest

from tests.support.waiting import alive, eventually, soon
from watchtui._core.kinds.command import CommandSpec
from watchtui._core.reading import Cause, Failure, Reading


async def test_a_command_runs_in_the_watchs_folder_and_environment(targets, tmp_path):
    reading = await targets.read(CommandSpec("echo $PWD $WORD; echo note >&2"), env={"WORD": "hi"})
    assert reading == Reading(text=f"{tmp_path} hi\n", facts={"exit_code": 0, "stderr": "note"}, summary="exited 0")


async def test_a_bad_exit_code_is_told_with_the_last_complaint(targets):
    reading = await targets.read(CommandSpec("echo out; printf 'one\\ntwo\\n' >&2; exit 3"))
    assert reading.failure == Failure(Cause.DOWN, "exit code 3: two")
    assert reading.facts == {"exit_code": 3, "stderr": "one\ntwo"}
    assert (reading.summary, reading.output) == ("exited 3", "out\none\ntwo")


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


async def test_an_ok_code_other_than_zero_keeps_the_output_too(targets):
    reading = await targets.read(CommandSpec("seq 100; echo full >&2; exit 1", frozenset({1})))
    assert reading.output.split() == [*map(str, range(81, 101)), "full"]


async def test_the_output_never_begins_with_part_of_a_word(targets):
    reading = await targets.read(CommandSpec("printf '%05000d end' 0; exit 1"))
    assert reading.output.strip() == "end"


async def test_the_encoding_is_used_and_replaced_bytes_are_reported(targets):
    spec = CommandSpec(r"printf 'caf\351'; printf 'th\351' >&2")
    named, unnamed = await targets.read(spec, encoding="latin-1"), await targets.read(spec)
    assert (named.text, named.facts["stderr"], named.decoding.replaced) == ("café", "thé", False)
    assert unnamed.decoding.replaced


async def test_the_shells_complaint_is_legible_beside_utf_16(targets):
    assert "not found" in (await targets.read(CommandSpec("no-such-program"), encoding="utf-16")).failure.text


@pytest.mark.parametrize("shell", [None, "sh", "bash"])
async def test_pgrep_finds_the_job_and_not_the_polls_shell(targets, shell):
    name = uuid.uuid4().hex
    script = f"pgrep -f {name} | cat"
    target = targets.open(CommandSpec((shell, "-c", script) if shell else script))
    assert (await target.read()).text == ""
    with subprocess.Popen([name], executable="cat", stdin=subprocess.PIPE) as job:
        assert (await target.read()).text == f"{job.pid}\n"


@pytest.mark.parametrize(
    "script",
    [
        "true\nno-such-program",
        "cat; read line || echo no input\necho $0 $# $?",
        "echo 'unclosed",
        "echo first\nif",
        "cat <<END\nnever ended",
        "# only a comment",
        "set -e; false; echo unreached",
        "trap 'echo bye' EXIT; exit 9 # why",
        "echo é &",
    ],
)
async def test_a_script_behaves_as_under_sh_dash_c(targets, script):
    plain = subprocess.run(["/bin/sh", "-c", script], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    reading = await targets.read(CommandSpec(script, frozenset(range(256))))
    assert reading.text == plain.stdout
    assert reading.facts == {"exit_code": plain.returncode, "stderr": plain.stderr.strip()}


def masters(target):
    title = f"{target._connection._socket_folder}/socket [mux]"
    return [p.pid for p in psutil.process_iter(["cmdline"]) if title in " ".join(p.info["cmdline"] or ())]


async def test_ssh_keeps_each_argument_whole_and_logs_in_once(targets, sshd):
    before = sshd.logins()
    target = targets.open(CommandSpec(("printf", "%s|", "a b", "$HOME;'"), ssh=sshd.host), env=sshd.env)
    assert [(await target.read()).text for _ in range(3)] == ["a b|$HOME;'|"] * 3
    assert sshd.logins() == before + 1
    [master], folder = masters(target), target._connection._socket_folder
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


@pytest.mark.parametrize("remote", [False, True])
async def test_a_pipeline_that_broke_half_way_is_unreadable(targets, sshd, remote):
    async def read(text):
        return await targets.read(CommandSpec(text, ssh=sshd.host if remote else None), env=sshd.env)

    broken = await read("(echo no cluster >&2; exit 3) | wc -l")
    assert broken.failure == Failure(Cause.DOWN, "part of the command exited 3: no cluster")
    assert broken.facts == {"stderr": "no cluster"} and "2>/dev/null" in broken.warnings[0]
    assert (await read("no-such-program | wc -l")).failure.cause is Cause.DENIED
    for text in ("ls /no/such 2>/dev/null | wc -l", "set +e; ls /no/such | wc -l", "echo a | grep b | wc -l"):
        assert (await read(text)).text == "0\n"


async def test_a_poll_leaves_nothing_running(targets):
    reading = await targets.read(CommandSpec("sleep 60 >/dev/null 2>&1 & echo $!"))
    await soon(lambda: not alive(int(reading.text)))


@pytest.mark.parametrize("text", ["sleep 60 & echo $! > pid; wait", "sh -c 'echo $$ > pid; exec sleep 60' | cat"])
def test_no_poll_outlives_a_wait_that_is_killed(program, text):
    noted = program.folder / "pid"
    waiting = program.start("wait", "--command", text, "--timeout", "60")
    pid = int(eventually(lambda: noted.exists() and noted.read_text().strip()))
    waiting.signal(signal.SIGKILL)
    eventually(lambda: not alive(pid))
