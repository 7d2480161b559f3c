"""Telling a finished file from one that is being written, and from the last run's."""

import asyncio
import mmap
import os
import socket
import sys
import time

import pytest

from tests.support.waiting import soon
from watchtui._core.kinds.file import FileSpec
from watchtui._system import real_time
from watchtui._system.file_writers import has_writer, shared_devices
from watchtui._targets.file import readiness
from watchtui._targets.readers import take_baseline

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows a file's writers")

READY = {"needs_content": False, "names": frozenset({"ready"}), "has_default_until": True}


@pytest.fixture
def no_quiet_needed(monkeypatch):
    monkeypatch.setattr(readiness, "QUIET_SECONDS", 0)


@pytest.fixture
def everything_is_old(monkeypatch, no_quiet_needed):
    monkeypatch.setattr(readiness, "OLD_SECONDS", -1)


async def test_one_poll_confirms_a_file_that_was_just_finished(targets, tmp_path):
    (path := tmp_path / "dump").write_text("x")
    reading = await targets.read(FileSpec("dump"), **READY)
    assert reading.not_ready is None and time.time() - path.stat().st_ctime >= 0.49


async def test_a_file_that_is_open_for_writing_is_not_ready_however_quiet(targets, tmp_path, no_quiet_needed):
    target = targets.open(FileSpec("dump"), **READY)
    with (tmp_path / "dump").open("w"):
        assert "open for writing; until: file.exists" in (await target.read()).not_ready
    with (tmp_path / "dump").open():
        assert (await target.read()).not_ready is None


def test_a_mapping_is_a_writer_too(tmp_path):
    (path := tmp_path / "dump").write_text("x")
    with path.open("r+b") as file:
        mapped = mmap.mmap(file.fileno(), 0)
    with mapped:
        assert has_writer(str(path), path.stat())
    assert has_writer(str(path), path.stat()) is False


async def test_the_close_and_the_end_of_the_quiet_time_each_bring_a_poll(targets, tmp_path):
    target, events = targets.open(FileSpec("dump"), **READY), []
    with (tmp_path / "dump").open("w") as file:
        await target.read()
        target.subscribe(lambda: events.append(1))
        await target.read()
        file.write("the end")
        events.clear()
    while True:
        await soon(lambda: events)
        events.clear()
        if not (await target.read()).not_ready:
            break


async def test_where_writers_cannot_be_seen_it_takes_longer(targets, tmp_path, monkeypatch, no_quiet_needed):
    monkeypatch.setattr(readiness, "has_writer", lambda *_: None)
    monkeypatch.setattr(readiness, "_QUIET_SECONDS_UNSEEN", 3600)
    (tmp_path / "dump").write_text("x")
    target = targets.open(FileSpec("dump"), **READY)
    assert "can't be seen" in (await target.read()).not_ready
    monkeypatch.setattr(readiness, "_QUIET_SECONDS_UNSEEN", 0)
    assert (await target.read()).not_ready is None


def test_writers_cannot_be_seen_on_a_network_file_system():
    mounts = (
        "25 1 254:0 / / rw shared:1 - ext4 /dev/vda rw\n"
        "40 25 0:52 / /mnt/a\\040b rw - nfs4 nas:/export rw\n"
        "41 25 0:53 / /mnt/c rw - fuse.sshfs me@host: rw\n"
    )
    assert shared_devices(mounts) == {os.makedev(0, 52), os.makedev(0, 53)}


async def test_a_change_that_was_seen_counts_though_the_servers_clock_is_behind(targets, tmp_path, monkeypatch):
    (path := tmp_path / "dump").write_text("x")
    writes, real = readiness.Writes(), time.time
    monkeypatch.setattr(readiness, "QUIET_SECONDS", 600)
    monkeypatch.setattr(real_time, "time", lambda: real() + 3600)
    assert writes.unfinished(str(path), path.stat(), {}) is None
    path.write_text("xy")
    assert writes.unfinished(str(path), path.stat(), {})


@pytest.mark.parametrize("name", ["app.pid", "app.lock", "app.log", "folder", "socket"])
async def test_what_stays_in_use_is_ready_when_it_exists(targets, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(readiness, "QUIET_SECONDS", 3600)
    os.mkdir("folder")
    with socket.socket(socket.AF_UNIX) as server, open(name if "." in name else "other", "w"):
        server.bind("socket")
        reading = await targets.read(FileSpec(name), **READY)
    assert (reading.failure, reading.not_ready) == (None, None)


@pytest.mark.parametrize(
    ("path", "successor"), [("a.tar", ".a.tar.Xb12cD"), ("a.tar", "a.tar.part"), ("*.tar", ".b.tar.Xb12cD")]
)
async def test_a_file_is_not_ready_while_its_successor_arrives(targets, tmp_path, no_quiet_needed, path, successor):
    (tmp_path / "a.tar").write_text("last night's")
    target = targets.open(FileSpec(path), **READY)
    with (tmp_path / successor).open("w"):
        assert successor in (await target.read()).not_ready
    assert (await target.read()).not_ready is None  # one that was abandoned is no obstacle


@pytest.mark.parametrize("watch", ["stored", "after_job"])
@pytest.mark.parametrize(
    ("path", "change"),
    [("a.tar", "echo >> a.tar"), ("a.tar", "mv other a.tar"), ("*.tar", "ln -s other b.tar")],
)
async def test_the_last_runs_file_is_not_news(targets, tmp_path, everything_is_old, watch, path, change):
    for name in ("other", "a.tar"):
        (tmp_path / name).write_text("x")
    cursor = take_baseline(FileSpec(path), str(tmp_path), {}, READY["names"])
    context = READY | {watch: True, "cursor": cursor}
    assert "until: file.exists" in (await targets.read(FileSpec(path), **context)).not_ready
    await (await asyncio.create_subprocess_shell(change, cwd=tmp_path)).wait()
    reading = await targets.read(FileSpec(path), **context)
    assert reading.not_ready is None and reading.facts["path"].endswith(change[-5:])


async def test_a_file_from_the_minute_before_the_watch_is_news(targets, tmp_path, no_quiet_needed):
    (tmp_path / "a.tar").write_text("x")
    os.utime(tmp_path / "a.tar", (0, 0))  # as `cp -p` leaves it
    cursor = take_baseline(FileSpec("a.tar"), str(tmp_path), {}, READY["names"])
    assert (await targets.read(FileSpec("a.tar"), stored=True, cursor=cursor, **READY)).not_ready is None


@pytest.mark.parametrize("context", [{}, {"stored": True, "has_default_until": False}])
async def test_an_old_file_is_ready_with_its_age_for_wait_or_a_typed_condition(targets, tmp_path, monkeypatch, context):
    (tmp_path / "a.tar").write_text("x")
    real = time.time
    monkeypatch.setattr(real_time, "time", lambda: real() + 3 * 86400)
    reading = await targets.read(FileSpec("a.tar"), **READY | context)
    assert (reading.not_ready, reading.summary) == (None, "file exists, last changed 3d ago")


@pytest.mark.parametrize(
    ("path", "doubted"), [("$HOME/a", True), ("{a,b}", True), ("[$]HOME", False), ("[{]a,b}", False)]
)
async def test_the_absence_of_a_path_that_was_meant_for_a_shell_proves_nothing(targets, path, doubted):
    assert bool((await targets.read(FileSpec(path), needs_content=False)).doubt) is doubted


async def test_such_a_path_can_go_once_it_was_seen(targets, tmp_path):
    (path := tmp_path / "Outer$Inner.class").write_text("x")
    cursor = (await targets.read(FileSpec(path.name), needs_content=False)).cursor
    path.unlink()
    assert (await targets.read(FileSpec(path.name), needs_content=False, cursor=cursor)).doubt is None


def test_a_lack_of_descriptors_does_not_hide_a_writer(tmp_path, out_of_descriptors):
    with (path := tmp_path / "dump").open("w"):
        assert has_writer(str(path), path.stat())
        with out_of_descriptors(), pytest.raises(OSError, match="open files"):
            has_writer(str(path), path.stat())
