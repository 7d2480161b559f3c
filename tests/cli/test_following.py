"""The command after `--` gets what watchtui was given: as the same process, as a child, and as process 1."""

import os
import pty
import signal
import subprocess
import sys

import click
import psutil
import pytest

from tests.support.waiting import eventually
from watchtui._cli.arguments.for_click import split_at_dashes

# A `wait` that changes all that the real one does, and holds once the file `go` is there.
WAIT = """
import asyncio, os, sys
from watchtui._cli import init_process, loop
from watchtui._cli.following import FollowingCommand
from watchtui._cli.printing.streams import fill_closed_descriptors
from watchtui._system.limits import allow_many_connections
from watchtui._system.title import set_title

async def wait():
    allow_many_connections(), set_title("watchtui wait"), os.set_inheritable(os.pipe()[0], True)
    os.system("sleep 0.01 &")
    open("waiting", "w").close()
    while not os.path.exists("go"):
        await asyncio.sleep(0.01)
    return await following.run_as_child() if sys.argv[1] == "child" else None

fill_closed_descriptors()
if os.getpid() == 1 and (handed_over := init_process.fork_worker()):
    sys.exit(FollowingCommand(handed_over).execute())
following = FollowingCommand(sys.argv[2:])
following.look_up()
code = loop.run_async(wait())
following.replace_process() if code is None else sys.exit(code)
"""
COUNT_SIGNALS = """
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM, signal.SIGWINCH])
open("began", "w").close()
while (received := signal.sigwaitinfo([signal.SIGINT, signal.SIGTERM, signal.SIGWINCH])).si_signo != signal.SIGWINCH:
    print(received.si_pid, file=open("senders", "a"), flush=True)
"""
AS_PROCESS_1 = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc"]
linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
both_ways = pytest.mark.parametrize("how", ["exec", "child"])


@pytest.fixture
def start(tmp_path):
    started = []

    def start(how, *command, before=(), go=True, **options):
        if go:
            (tmp_path / "go").touch()
        waiting = [sys.executable, "-c", WAIT, how] if how else []
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        started.append(subprocess.Popen([*before, *waiting, *command], cwd=tmp_path, start_new_session=True, **options))
        return started[-1]

    yield start
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@pytest.fixture
def as_process_1():
    if sys.platform != "linux" or subprocess.run([*AS_PROCESS_1, "true"], capture_output=True).returncode:
        pytest.skip("needs a pid namespace")
    return AS_PROCESS_1


def ending(process):
    out, err = process.communicate(timeout=60)
    return process.returncode, (out + err).decode()


@pytest.mark.parametrize(
    ("line", "ours", "theirs"),
    [
        ("db:1", "db:1", None),
        ("db:1 --", "db:1", []),
        ("db:1 --json -- app --help -- x", "db:1 --json", ["app", "--help", "--", "x"]),
        ("--contains -- -- app", "--contains --", ["app"]),
    ],
)
def test_a_line_is_split_at_the_first_dashes_that_are_no_value(line, ours, theirs):
    command = click.Command("wait", params=[click.Option(["--contains"]), click.Option(["--json"], is_flag=True)])
    assert split_at_dashes(command, line.split()) == (ours.split(), theirs)


def test_the_command_takes_the_process_and_gets_its_arguments_untouched(start):
    process = start("exec", "sh", "-c", 'echo $$ "$0"; exit 5', "$HOME *")
    assert ending(process) == (5, f"{process.pid} $HOME *\n")


@linux
@both_ways
@pytest.mark.parametrize(
    "report",
    [
        ["grep", "-E", "^(SigBlk|SigIgn|Umask)", "/proc/self/status"],
        ["cat", "/proc/self/limits", "/proc/self/environ"],
        ["ls", "/proc/self/fd"],
    ],
)
def test_the_command_cannot_tell_that_watchtui_came_before_it(start, how, report):
    setting = "ulimit -Sn 300; umask 027; exec 7</dev/null <&-; exec env --ignore-signal=HUP,CHLD --block-signal=USR1"
    given = {"before": ["sh", "-c", f'{setting} "$@"', "sh"], "env": {"PATH": os.environ["PATH"], "LANG": "C"}}
    expected = ending(start(None, *report, **given))
    assert expected[0] == 0 and ending(start(how, *report, **given)) == expected


@pytest.mark.parametrize(("name", "code"), [("absent", 127), ("plain", 126), ("npm test", 127), ("", 127)])
def test_a_command_that_path_lacks_is_found_out_before_the_waiting(start, tmp_path, name, code):
    (tmp_path / "plain").touch()
    result = ending(start("exec", name, go=False, env={"PATH": str(tmp_path)}))
    assert result[0] == code and "can't run" in result[1] and not (tmp_path / "waiting").exists()


@both_ways
@pytest.mark.parametrize(
    ("text", "mode", "code"), [("exit 9", 0o755, 9), ("exit 9", 0o644, 126), ("#!/bin/sh\r\n", 0o755, 127)]
)
def test_a_path_may_appear_during_the_waiting(start, tmp_path, how, text, mode, code):
    process = start(how, "./app", go=False)
    eventually((tmp_path / "waiting").exists)
    (tmp_path / "app").write_text(text)
    (tmp_path / "app").chmod(mode)
    (tmp_path / "go").touch()
    assert ending(process)[0] == code


def test_a_child_that_a_signal_ends_gives_128_plus_its_number(start, tmp_path):
    process = start("child", "sh", "-c", "touch began; exec sleep 60")
    eventually((tmp_path / "began").exists)
    process.terminate()
    assert ending(process) == (143, "")


@linux
@pytest.mark.parametrize("sender", ["terminal", "kill", "kill the group"])
def test_a_child_gets_each_signal_once(start, tmp_path, sender):
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal) as stdin:
        own_terminal = ["sh", "-c", f'exec "$@" <>{os.ttyname(terminal)}', "sh"]
        process = start("child", sys.executable, "-c", COUNT_SIGNALS, before=own_terminal, stdin=stdin)
        eventually((tmp_path / "began").exists)
        if sender == "terminal":
            keys.write(b"\x03")
        else:
            (os.kill if sender == "kill" else os.killpg)(process.pid, signal.SIGINT)
        eventually((tmp_path / "senders").exists)
        process.send_signal(signal.SIGWINCH)  # it is passed on after any copy of the first
        assert ending(process) == (0, "")
    expected = {"terminal": 0, "kill": process.pid, "kill the group": os.getpid()}[sender]
    assert (tmp_path / "senders").read_text().split() == [str(expected)]


def test_as_process_1_it_reaps_orphans_and_then_becomes_the_command(start, tmp_path, as_process_1):
    process = start("exec", "sh", "-c", "echo $$; exit 5", before=as_process_1, go=False)
    eventually((tmp_path / "waiting").exists)
    eventually(lambda: len(psutil.Process(process.pid).children(recursive=True)) == 2)
    (tmp_path / "go").touch()
    assert ending(process) == (5, "1\n")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_as_process_1_a_real_wait_ends_on_a_signal(start, tmp_path, as_process_1, number):
    flags = ["--command", "touch waiting; false", "--timeout", "60"]
    process = start(None, sys.executable, "-m", "watchtui", "wait", *flags, before=as_process_1)
    eventually((tmp_path / "waiting").exists)
    psutil.Process(process.pid).children()[0].send_signal(number)
    assert ending(process)[0] == 128 + number
