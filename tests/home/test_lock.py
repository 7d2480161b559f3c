import json
import os
import subprocess
import sys

import pytest

from watchtui._home.install import THIS_INSTALL
from watchtui._home.lock import Holder, RunnerLock, lock_holder
from watchtui._home.paths import Home

INSTALL = json.dumps(THIS_INSTALL).encode()
HOLD = """
import sys
from watchtui._home.lock import RunnerLock
from watchtui._home.paths import Home
print(RunnerLock(Home.find()).acquire(), flush=True)
sys.stdin.read()
"""


@pytest.fixture
def lock():
    lock = RunnerLock(Home.find(), dashboard=True)
    yield lock
    lock.release()


def test_only_one_holds_the_lock_and_others_can_see_who(lock):
    assert lock_holder(Home.find()) is None
    assert lock.acquire()
    assert not RunnerLock(Home.find()).acquire()
    assert lock_holder(Home.find()) == Holder(os.getpid(), dashboard=True, install=INSTALL)
    lock.release()
    assert lock_holder(Home.find()) is None


def test_the_lock_dies_with_its_holder(lock):
    with subprocess.Popen([sys.executable, "-c", HOLD], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"True\n"
        assert lock_holder(Home.find()) == Holder(holder.pid, dashboard=False, install=INSTALL)
        assert not lock.acquire()
        holder.kill()
    assert lock.acquire()


@pytest.mark.parametrize("remove", [os.unlink, lambda path: os.rename(path, path + ".old")])
def test_a_holder_knows_when_its_file_has_gone(lock, remove):
    assert lock.acquire() and lock.held
    remove(Home.find().lock)
    assert not lock.held


def test_a_note_of_trouble_never_grows_the_file_and_is_not_inherited(lock):
    lock.acquire()
    size = os.path.getsize(Home.find().lock)
    lock.note("the disk is full " * 1000)
    assert lock_holder(Home.find()).trouble.startswith("the disk is full")
    assert os.path.getsize(Home.find().lock) == size
    lock.release()
    lock.acquire()
    assert lock_holder(Home.find()).trouble == ""
