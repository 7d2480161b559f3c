"""Files, logs and processes send an event when they change, from the real kernel."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.waiting import soon
from watchtui._core.kinds.file import FileSpec
from watchtui._core.kinds.log import LogSpec
from watchtui._core.kinds.process import ProcessSpec

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux sends these events")


class Listening:
    """A target that has subscribed as a poller does, and a count of the events since its latest read."""

    def __init__(self, target):
        self.target, self.events = target, 0

    @classmethod
    async def to(cls, target):
        listening = cls(target)
        await target.read()
        target.subscribe(listening._count)
        await listening.read()
        return listening

    async def read(self):
        self.events = 0
        return await self.target.read()

    async def hears(self):
        await soon(lambda: self.events)
        return await self.read()

    def _count(self):
        self.events += 1


@pytest.fixture
def shell(tmp_path):
    return lambda script: subprocess.run(script, shell=True, cwd=tmp_path, check=True)


@pytest.fixture
def all_delivered(targets, shell):
    """Events come in order, so once a later one has come, every earlier one has."""

    async def wait():
        marker = await Listening.to(targets.open(FileSpec("marker")))
        shell("touch marker")
        await marker.hears()
        await marker.target.close()
        shell("rm marker")

    return wait


def kernel_watches():
    return sum(each.read_text().count("inotify wd:") for each in Path("/proc/self/fdinfo").iterdir() if each.exists())


@pytest.mark.parametrize("spec", [FileSpec, LogSpec])
@pytest.mark.parametrize(
    ("path", "before", "change"),
    [
        ("out.log", "true", "echo a > out.log"),
        ("out.log", "echo a > out.log", "echo b >> out.log"),
        ("out.log", "echo a > out.log", ": > out.log"),
        ("out.log", "echo a > out.log", "rm out.log"),
        ("out.log", "echo a > out.log; echo b > new", "mv new out.log"),
        ("out.log", "echo a > out.log", "mv out.log out.log.1"),
        ("out.log", "echo a > out.log", "chmod 600 out.log"),
        ("out.pyc", "true", "touch out.pyc"),
        ("out[1].log", "true", "touch 'out[1].log'"),
        ("café.log", "true", "touch café.log"),
        ("a/b/out.log", "true", "mkdir a"),
        ("a/out.log", "mkdir a", "mv a b"),
        ("~/out.log", "true", "touch out.log"),
        ("link", "mkdir a; touch a/out.log; ln -s a/out.log link", "echo b >> a/out.log"),
        ("current/out.log", "mkdir a b; touch a/out.log; ln -s a current", "ln -sfn b current"),
        ("*.log", "true", "touch out.log"),
        ("*.log", "touch a.log b.log", "echo b >> a.log"),
        ("*.log", "for n in $(seq 100 199); do touch $n.log; done", "echo b >> 199.log"),
        ("run-*/out.log", "mkdir run-1", "touch run-1/out.log"),
        ("**/out.log", "mkdir -p a/b; ln -s .. a/b/loop", "touch a/b/out.log"),
    ],
)
async def test_a_change_sends_an_event(targets, shell, tmp_path, spec, path, before, change):
    shell(before)
    listening = await Listening.to(targets.open(spec(path), env={"HOME": str(tmp_path)}))
    assert not listening.events
    shell(change)
    await listening.hears()


async def test_a_log_is_followed_into_a_new_folder_and_across_a_rotation(targets, shell, tmp_path, all_delivered):
    listening = await Listening.to(targets.open(LogSpec(str(tmp_path / "a/b/out.log"))))
    for change in ("mkdir -p a/b", "echo 1 > a/b/out.log", "mv a/b/out.log a/b/old; touch a/b/out.log"):
        shell(change)
        await all_delivered()
        await listening.hears()
    await all_delivered()
    await listening.read()
    shell("echo 2 >> a/b/out.log")
    assert (await listening.hears()).lines == [(2, "2")]


async def test_neither_a_read_nor_a_busy_neighbour_sends_one(targets, shell, all_delivered):
    shell("echo a > there.log")
    watches = [await Listening.to(targets.open(FileSpec(path))) for path in ("there.log", "missing.log", "*.log")]
    shell("cat there.log > /dev/null; for n in $(seq 200); do echo $n >> busy; touch other-$n; done")
    await all_delivered()
    assert [each.events for each in watches] == [0, 0, 0]


async def test_a_busy_file_sends_no_more_until_it_is_read(targets, shell, all_delivered):
    shell("touch out.log")
    listening = await Listening.to(targets.open(LogSpec("out.log")))
    for _ in range(6):
        shell("echo a >> out.log")
        await all_delivered()
    assert 1 <= listening.events <= 2  # the kernel may report the change and the end of its listening apart


async def test_watches_of_one_file_come_and_go_independently_and_leave_nothing_behind(targets, shell):
    shell("touch out.log")
    before = kernel_watches()
    first, second = [await Listening.to(targets.open(LogSpec("out.log"))) for _ in range(2)]
    assert kernel_watches() == before + 2
    await first.target.close()
    shell("echo a >> out.log")
    await second.hears()
    await second.target.close()
    assert (first.events, kernel_watches()) == (0, before)


async def test_without_events_a_file_is_read_as_ever(targets, shell, monkeypatch):
    monkeypatch.setitem(sys.modules, "watchtui._system.inotify", None)
    listening = await Listening.to(targets.open(FileSpec("out")))
    shell("echo a > out")
    assert (await listening.read()).text == "a\n"


@pytest.mark.parametrize("by_name", [False, True])
async def test_a_process_sends_one_event_as_it_exits(targets, shell, tmp_path, by_name):
    shell("cp /bin/cat copier")
    with subprocess.Popen([tmp_path / "copier"], stdin=subprocess.PIPE) as child:
        spec = ProcessSpec(program=str(tmp_path / "copier")) if by_name else ProcessSpec(pid=child.pid)
        listening = await Listening.to(targets.open(spec))
        descriptors = len(os.listdir("/proc/self/fd"))
        assert not listening.events
        child.stdin.close()
        await soon(lambda: listening.events)
        for _ in range(5):
            await asyncio.sleep(0)
        assert listening.events == 1
        assert (await listening.read()).facts["running"] is False
        assert len(os.listdir("/proc/self/fd")) == descriptors - 2
