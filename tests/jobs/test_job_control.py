"""Starting, following and ending real jobs, with nothing but their folders."""

import asyncio
import math
import os
import signal
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.waiting import alive, eventually
from watchtui._core.kinds.exec import ExecSpec
from watchtui._core.kinds.serve import ServeSpec
from watchtui._home.environment import Environment
from watchtui._system.supervisor.folder import JobFolder
from watchtui._targets.supervised.job_control import end_job, ended
from watchtui._targets.supervised.job_output import follow_output
from watchtui._targets.supervised.launch import Supervisors
from watchtui._targets.supervised.lifeline import Lifeline

CHILD = "sleep 60 & echo $! > child"


@pytest.fixture
async def start(tmp_path):
    folders = []

    async def start(spec, supervisors=None, folder=None, hidden=None):
        folders.append(folder := folder or JobFolder(str(tmp_path / f"job-{len(folders)}")))
        environment = Environment(str(tmp_path), dict(os.environ), hidden or {}, None)
        with closing(await (supervisors or Supervisors()).prepare_job(folder, spec, environment)) as standby:
            await standby.go(math.inf)
        return folder

    yield start
    for folder in folders:
        await end_job(folder, grace=0)


def pid_in(path):
    return int(eventually(lambda: path.exists() and path.read_text().strip()))


async def test_the_end_of_a_job_is_awaited(start):
    status = await ended(await start(ExecSpec("sleep 0.2; exit 7")))
    assert (status.exit.code, status.may_have_run, status.killed, status.is_lost) == (7, True, False, False)


async def test_a_missing_program_has_not_run(start):
    status = await ended(await start(ExecSpec(("no-such-program",))))
    assert not status.may_have_run and "not found" in status.exit.error


async def test_a_job_whose_supervisor_was_killed_is_lost(start):
    folder = await start(ExecSpec("sleep 60"))
    os.kill(folder.status().group.session, signal.SIGKILL)
    assert await end_job(folder)
    status = await ended(folder)
    assert status.is_lost and status.may_have_run


@pytest.mark.parametrize(
    "text", [CHILD, f"trap '' TERM; {CHILD}; wait", "timeout 60 sh -c 'echo $$ > child; exec sleep 60'; true"]
)
async def test_ending_a_job_ends_its_children(start, tmp_path, text):
    folder = await start(ExecSpec(text))
    child = pid_in(tmp_path / "child")
    assert await end_job(folder, grace=0.1)
    assert not alive(child) and folder.status().exit


async def test_a_server_has_a_stdin_that_stays_open(start):
    server, job = await start(ServeSpec(("cat",))), await start(ExecSpec(("cat",)))
    await ended(job)
    assert server.status().running
    assert await end_job(server) and server.status().killed


async def test_output_is_followed_and_masked(start):
    folder = await start(ExecSpec("echo one; sleep 0.1; printf 'two hunter2222'"), hidden={"a": "hunter2222"})
    output = b"".join([block async for block in follow_output(folder)])
    assert output.startswith(b"one\ntwo ") and b"hunter" not in output


async def test_a_spare_supervisor_runs_the_next_job(start):
    supervisors = Supervisors()
    supervisors.keep_spare()
    assert (await ended(await start(ExecSpec("exit 3"), supervisors))).exit.code == 3


async def test_closing_a_lifeline_ends_all_but_what_was_released(start, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    supervisors = Supervisors(lifeline := Lifeline())
    job = await start(ExecSpec(CHILD), supervisors, lifeline.folder(1))
    server = await start(ServeSpec("echo up; cat"), supervisors, lifeline.folder(2))
    await ended(job)
    released = lifeline.release(server)
    assert await lifeline.close() == []
    assert not alive(pid_in(tmp_path / "child")) and not os.path.exists(job.path)
    await asyncio.sleep(0.2)
    assert alive(released.pid) and eventually(lambda: (tmp_path / released.output).read_text()) == "up\n"


TIED = """
import asyncio, math, os, sys
from watchtui._core.kinds.exec import ExecSpec
from watchtui._home.environment import Environment
from watchtui._targets.supervised.launch import Supervisors
from watchtui._targets.supervised.lifeline import Lifeline

async def main():
    supervisors = Supervisors(lifeline := Lifeline())
    for number, text in enumerate(sys.argv[1:]):
        environment = Environment(os.getcwd(), dict(os.environ), {}, None)
        await (await supervisors.prepare_job(lifeline.folder(number), ExecSpec(text), environment)).go(math.inf)
    await asyncio.sleep(60)

asyncio.run(main())
"""


@pytest.mark.parametrize("text", [CHILD, f"{CHILD}; wait"])
def test_no_tied_job_outlives_a_killed_process(tmp_path, text):
    (temporary := tmp_path / "tmp").mkdir()
    env = {**os.environ, "TMPDIR": str(temporary)}
    with subprocess.Popen([sys.executable, "-c", TIED, "true", text], cwd=tmp_path, env=env) as process:
        try:
            child = pid_in(tmp_path / "child")
        finally:
            process.kill()
    eventually(lambda: not alive(child) and not list(temporary.iterdir()))
