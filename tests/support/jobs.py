"""Real jobs that note each start and end when they are told to."""

import os
import signal
from contextlib import suppress

import psutil

from tests.support.processes import kill
from tests.support.waiting import alive, eventually

NOTE_START = "echo $$ >> starts"
AWAIT_GO = "for i in $(seq 1200); do [ -s go ] && break; sleep 0.05; done"
# It exits with the code that is written to `go`.
JOB = f"{NOTE_START}; echo working; {AWAIT_GO}; echo last words >&2; exit $(cat go)"


def starts(program, at_least=1):
    """The pid of each start, once there have been that many."""
    noted = program.folder / "starts"
    eventually(lambda: noted.exists() and len(noted.read_text().split()) >= at_least)
    return [int(pid) for pid in noted.read_text().split()]


def let_go(program, code=0):
    (program.folder / "go").write_text(str(code))


def verdict(program, watch_id):
    return program.record("wait", "--id", watch_id)


def ending(record):
    return record["state"], record["reason"]


def keepers_of(pid):
    """The shell that would bring this process back, if it is a runner."""
    keepers = []
    for child in psutil.Process(pid).children():
        with suppress(psutil.NoSuchProcess):
            keepers += [child] * ("watchtui-keeper" in child.cmdline())
    return keepers


def kill_and_wait(pid):
    """A runner stays dead, as after a reboot, until a command starts the next."""
    kill(keepers_of(pid))
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: not alive(pid))


def kept_output(program):
    return b"".join(path.read_bytes() for path in sorted(program.home.glob("jobs/*/output-*")))
