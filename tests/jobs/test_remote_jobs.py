"""Jobs on another host, which is a real sshd on this one."""

import math
import os
import shutil
import signal
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from tests.support.jobs import JOB, kill_and_wait, let_go, starts, verdict
from tests.support.waiting import alive, eventually, free_port, soon
from watchtui._core.kinds.exec import ExecSpec
from watchtui._home.environment import Environment
from watchtui._system.supervisor.folder import OFFLINE, REMOTE, JobFolder
from watchtui._targets.supervised.job_control import end_job, ended
from watchtui._targets.supervised.job_output import follow_output
from watchtui._targets.supervised.launch import Supervisors
from watchtui._targets.supervised.lifeline import Lifeline


class Job:
    """One job, whose text runs in `place`, and the ways in which its connection fails."""

    def __init__(self, sshd, place):
        self.sshd, self.place = sshd, place
        self.folder, self.supervisors = JobFolder(str(place / "job")), Supervisors()
        self.env = {**os.environ, **sshd.configured(place, "")}

    async def start(self, run, host=None):
        spec = ExecSpec(f"cd {self.place}; {run}" if isinstance(run, str) else run, host or self.sshd.host)
        environment = Environment(str(self.place), self.env)
        with closing(await self.supervisors.prepare_job(self.folder, spec, environment)) as standby:
            await standby.go(math.inf)

    async def running(self, run=JOB):
        """Returns its pid, and its folder on the host."""
        await self.start(run)
        await soon(lambda: any(b"working" in path.read_bytes() for path in Path(self.folder.path).glob("output-*")))
        return int((self.place / "starts").read_text()), Path(self.folder.read(REMOTE))

    async def output(self):
        return b"".join([block async for block in follow_output(self.folder)]).decode()

    async def disconnect(self):
        (self.place / "ssh_config").write_text(f"Port {free_port()}\n{self.sshd.config.read_text()}")
        for ssh in psutil.Process(self.folder.status().group.session).children():
            ssh.kill()
        await soon(lambda: self.folder.has(OFFLINE))

    def reconnect(self):
        (self.place / "ssh_config").write_text(self.sshd.config.read_text())

    def let_go(self, code):
        (self.place / "go").write_text(str(code))


@pytest.fixture
async def job(sshd, tmp_path):
    yield (job := Job(sshd, tmp_path))
    job.reconnect()
    await end_job(job.folder)


async def test_arguments_arrive_whole(job):
    await job.start(("printf", "%s|", "a b", "$HOME;'\n", "é"))
    assert await job.output() == "a b|$HOME;'\n|é|"
    assert job.folder.status().exit.code == 0


async def test_a_pipeline_fails_there_as_it_does_here(job):
    await job.start("seq 200000; echo kept > /dev/stderr; yes | head -1; (exit 3) | cat; echo went on")
    assert (await job.output()).split() == [*map(str, range(1, 200001)), "kept", "y"]
    assert job.folder.status().exit.code == 3


async def test_a_job_outlives_its_connection_and_255_is_its_own(job):
    pid, files = await job.running()
    assert files.stat().st_mode & 0o077 == 0
    await job.disconnect()
    job.let_go(255)
    await soon(lambda: not alive(pid))
    assert job.folder.status().running
    job.reconnect()
    assert await job.output() == "working\nlast words\n"
    assert job.folder.status().exit.code == 255
    assert (job.place / "starts").read_text() == f"{pid}\n" and not files.exists()


async def test_a_login_that_fails_has_started_nothing(job, sshd):
    await job.start(JOB, sshd.host_that_refuses_our_key)
    status = await ended(job.folder)
    assert not status.may_have_run and "Permission denied" in status.exit.error


async def test_a_missing_program_has_not_run(job):
    await job.start(("no-such-program",))
    status = await ended(job.folder)
    assert not status.may_have_run and status.exit.error == "command not found: no-such-program"


@pytest.mark.parametrize("reboot", ["processes gone", "files gone", "another boot"])
async def test_the_outcome_is_unknown_after_a_reboot(job, reboot):
    pid, files = await job.running()
    await job.disconnect()
    os.killpg(os.getpgid(pid), signal.SIGKILL)
    if reboot == "files gone":
        shutil.rmtree(files)
    elif reboot == "another boot":  # its pid is now a stranger's
        started = Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19]
        (files / "pid").write_text(f"{os.getpid()} {started} earlier\n")
    job.reconnect()
    status = await ended(job.folder)
    assert status.is_lost and status.may_have_run and not files.exists()
    assert (job.place / "starts").read_text() == f"{pid}\n"


async def test_a_kill_reaches_the_job_and_its_children(job):
    pid, files = await job.running(f"timeout 60 sleep 60 & echo $! > child; {JOB}")
    assert await end_job(job.folder)
    assert not alive(pid) and not alive(int((job.place / "child").read_text())) and not files.exists()
    assert job.folder.status().exit.code == 143


async def test_a_new_supervisor_follows_the_job_and_starts_nothing(job):
    pid, _ = await job.running()
    await soon(lambda: job.folder.read("remote-offset"))
    os.kill(job.folder.status().group.session, signal.SIGKILL)
    await ended(job.folder)
    await job.start(JOB)
    job.let_go(4)
    assert await job.output() == "working\nlast words\n"
    assert job.folder.status().exit.code == 4 and (job.place / "starts").read_text() == f"{pid}\n"


async def test_a_lifeline_reaches_the_job(job):
    job.supervisors = Supervisors(lifeline := Lifeline())
    job.folder = lifeline.folder(1)
    pid, files = await job.running()
    assert await lifeline.close() == []
    assert not alive(pid) and not files.exists()


async def test_a_host_needs_only_a_shell_and_coreutils(job):
    (programs := job.place / "coreutils").mkdir()
    for name in (
        "sh",
        "cat",
        "date",
        "head",
        "mkdir",
        "mv",
        "rm",
        "seq",
        "sleep",
        "sort",
        "tail",
        "timeout",
        "true",
        "wc",
    ):
        (programs / name).symlink_to(shutil.which(name))
    wrapper = job.place / "bin/ssh"
    wrapper.write_text(wrapper.read_text().replace('"$@"', f'{job.sshd.host} "PATH={programs}; exec sh"'))
    pid, _ = await job.running()
    await job.disconnect()
    job.reconnect()
    assert await end_job(job.folder) and not alive(pid)


def test_a_stored_job_is_followed_again_after_this_machine_has_lost_its_supervisor(program, sshd):
    program.env |= sshd.env
    watch = program.add(exec={"run": f"cd {program.folder}; {JOB}", "ssh": sshd.host}, timeout=50)
    eventually(lambda: list(program.home.glob("jobs/*/remote-offset")))
    [folder] = program.home.glob("jobs/*")
    kill_and_wait(JobFolder(str(folder)).status().group.session)
    let_go(program, 255)
    assert verdict(program, watch)["detail"] == "exited 255: last words"
    assert len(starts(program)) == 1


def test_a_stored_job_whose_login_fails_is_unreadable(program, sshd):
    program.env |= sshd.env
    record = verdict(program, program.add(exec={"run": "true", "ssh": sshd.host_with_unknown_key}, timeout=50))
    assert record["reason"] == "unreadable" and "Host key verification failed" in record["detail"]
