import asyncio
import os
import signal
import subprocess
import threading

import psutil
import pytest

from tests.support.waiting import alive, soon
from watchtui._system import child


@pytest.fixture
def sh(tmp_path):
    return lambda script, **options: child.run(["sh", "-c", script], folder=str(tmp_path), env=os.environ, **options)


async def pid_in(path):
    return int(await soon(lambda: path.exists() and path.read_text().strip()))


async def test_both_outputs_and_the_exit_code_come_back(sh):
    assert await sh("echo out; echo err >&2; exit 3") == child.Finished(3, b"out\n", b"err\n", False)


async def test_a_signal_is_reported_as_a_shell_would(sh):
    assert (await sh("kill -9 $$")).exit_code == 137


async def test_there_is_no_terminal_and_no_input(sh):
    assert (await sh("cat; (: </dev/tty) 2>/dev/null || echo none")).stdout == b"none\n"


async def test_input_larger_than_a_pipe_is_fed_while_output_is_read(sh):
    assert (await sh("cat", stdin=b"x" * 500_000)).stdout == b"x" * 500_000


async def test_the_program_is_found_on_the_given_path(tmp_path):
    (tmp_path / "mine").write_text("#!/bin/sh\necho $WORD\n")
    (tmp_path / "mine").chmod(0o755)
    assert (await child.run(["mine"], folder="/", env={"PATH": str(tmp_path), "WORD": "hi"})).stdout == b"hi\n"


@pytest.mark.parametrize("argv", [["no-such-program"], ["echo", "a\0b"], ["echo", "\ud800"]])
async def test_a_command_that_cannot_start_raises_os_error(argv):
    with pytest.raises(OSError):
        await child.run(argv, folder="/", env=os.environ)


async def test_a_flood_is_killed(sh):
    finished = await sh("yes", limit=1000)
    assert (finished.overflowed, finished.exit_code, len(finished.stdout)) == (True, 137, 1000)


async def test_a_talkative_action_is_left_to_finish(sh):
    finished = await sh("seq 100000; seq 100000 >&2", limit=10, keep_tail=True)
    assert (finished.exit_code, finished.stdout) == (0, b"\n100000\n")
    assert finished.stderr.split() == [b"%d" % number for number in range(89_079, 100_001)]
    assert len(finished.stderr) <= child.STDERR_BYTES


async def test_a_cancel_kills_the_whole_group(sh, tmp_path):
    running = asyncio.create_task(sh("sleep 60 & echo $! > pid; wait"))
    pid = await pid_in(tmp_path / "pid")
    running.cancel()
    await asyncio.wait([running])
    await soon(lambda: not alive(pid))


async def test_a_cancel_while_starting_kills_too(sh, monkeypatch):
    starting, go_on, started, popen = threading.Event(), threading.Event(), [], subprocess.Popen

    def slow_start(*args, **options):
        started.append(popen(*args, **options))
        starting.set()
        go_on.wait()
        return started[0]

    monkeypatch.setattr(subprocess, "Popen", slow_start)
    running = asyncio.create_task(sh("sleep 60"))
    await soon(starting.is_set)
    running.cancel()
    await asyncio.wait([running])
    go_on.set()
    await soon(lambda: started[0].returncode == -signal.SIGKILL)


async def test_a_daemon_that_holds_the_pipe_is_neither_awaited_nor_killed(sh, tmp_path):
    finished = await sh("sleep 600 & echo $! > pid; echo done")
    pid = await pid_in(tmp_path / "pid")
    assert finished.stdout == b"done\n" and alive(pid)
    os.kill(pid, signal.SIGKILL)


async def test_no_descriptor_is_left(sh):
    before = psutil.Process().num_fds()
    for _ in range(10):
        await sh("yes", limit=10)
        with pytest.raises(OSError):
            await child.run(["no-such-program"], folder="/", env={})
    assert psutil.Process().num_fds() <= before


async def test_it_works_on_another_threads_loop(sh):
    assert (await asyncio.to_thread(asyncio.run, sh("echo hi"))).stdout == b"hi\n"
