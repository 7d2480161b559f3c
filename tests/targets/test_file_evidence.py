"""What a file's reading may be taken to mean: hidden folders, old files, unfinished writes and doubtful bytes."""

import asyncio
import glob
import json
import os
import shutil
import threading
import time

import pytest

from watchtui._core.kinds.file import FileSpec
from watchtui._core.reading import Cause, Decoding
from watchtui._targets.file import target as file_target
from watchtui._targets.readers import take_baseline

FRESH, QUIET = frozenset({"file.fresh"}), frozenset({"file.quiet"})


@pytest.fixture
def write(tmp_path):
    def write(name, data="x", at=None):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        if at:
            os.utime(path, (at, at))
        return path

    return write


@pytest.fixture
def shut(monkeypatch):
    """The names of the folders that can't be listed. A real chmod would not stop root."""
    names, scandir = set(), os.scandir

    def guarded(path):
        if isinstance(path, str) and os.path.basename(path.rstrip("/")) in names:
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    return names


@pytest.fixture
def add(targets):
    """Adds a watch that names `file.fresh`. Each of its polls is made by a new runner, from the stored cursor."""

    def add(path, **context):
        cursor = take_baseline(FileSpec(path), str(targets.folder), {}, FRESH)

        async def poll():
            nonlocal cursor
            stored = json.loads(json.dumps(cursor))
            reading = await targets.read(FileSpec(path), cursor=stored, names=FRESH, needs_content=False, **context)
            cursor = reading.cursor or cursor
            return reading.facts

        return poll

    return add


@pytest.mark.parametrize(
    "pattern", ["*", "**", "**/", "a/**", "**/*.out", "*/*.out", "a/**/c/*", ".*", "**/.h*", "*/b/c/1.out", "[ab]/"]
)
async def test_a_glob_matches_what_pythons_glob_does(targets, write, tmp_path, pattern):
    for name in ("0.out", ".h.out", "a/1.out", "a/.h", "a/b/c/1.out", "a/c/2.txt", ".git/3.out", "b/4.out"):
        write(name)
    expected = len(glob.glob(pattern, root_dir=tmp_path, recursive=True))
    assert (await targets.read(FileSpec(pattern), needs_content=False)).facts["count"] == expected > 0


@pytest.mark.parametrize("pattern", ["**/*.out", "*/a.out", "**/**/*.out"])
async def test_a_folder_with_links_to_it_is_counted_once_under_its_real_name(targets, write, tmp_path, pattern):
    path = write("run1/a.out")
    for name, goal in {"latest": "run1", "run1/up": "..", "run1/self": ".", "loop": "loop"}.items():
        (tmp_path / name).symlink_to(goal)
    facts = (await targets.read(FileSpec(pattern))).facts
    assert (facts["count"], facts["path"]) == (1, str(path))


async def test_a_glob_follows_a_link_out_of_its_tree(targets, write, tmp_path):
    write("scratch/a.out")
    write("work/notes")
    (tmp_path / "work/data").symlink_to("../scratch")
    assert (await targets.read(FileSpec("work/**/*.out"))).facts["count"] == 1


@pytest.mark.parametrize("pattern", ["**/*.lock", "*/*/*.lock"])
async def test_an_unreadable_folder_makes_no_match_and_the_count_unknown(targets, write, shut, pattern):
    write("a/private/job.lock")
    shut.add("private")
    reading = await targets.read(FileSpec(pattern))
    assert (reading.failure.cause, reading.facts) == (Cause.LOCAL, {})
    assert "a/private" in reading.failure.text
    write("a/open/job.lock")
    reading = await targets.read(FileSpec(pattern))
    assert reading.facts["exists"] and "count" not in reading.facts and "a/private" in reading.warnings[0]


async def test_a_match_that_is_removed_before_it_is_read_does_not_hide_the_others(targets, write, monkeypatch):
    write("a.job", "left", at=10)
    taken, content = write("b.job"), file_target._content
    monkeypatch.setattr(file_target, "_content", lambda path: (taken.unlink(missing_ok=True), content(path))[1])
    reading = await targets.read(FileSpec("*.job"))
    assert (reading.text, reading.facts["count"]) == ("left", 1)


async def test_a_scan_ends_with_its_watch(targets, write, monkeypatch):
    for number in range(20):
        write(f"{number}/a")
    listed, begun, go_on, scandir = [], threading.Event(), threading.Event(), os.scandir

    def held(path):
        listed.append(path)
        begun.set()
        go_on.wait(30)
        return scandir(path)

    target = targets.open(FileSpec("**/*.out"))
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", held)
        reading = asyncio.create_task(target.read())
        await asyncio.to_thread(begun.wait, 30)
        reading.cancel()
        await asyncio.wait([reading])
        go_on.set()
        await target._thread.run(lambda: None)  # returns once the scan's thread has
    assert len(listed) == 1


@pytest.mark.parametrize(
    ("data", "age", "rewriting"), [("", 0, True), (" \n", 0, True), ("", 60, False), ("running", 0, False)]
)
async def test_a_file_is_being_rewritten_while_it_is_blank_and_new(targets, write, data, age, rewriting):
    write("status", data, at=time.time() - age)
    reading = await targets.read(FileSpec("status"))
    assert (reading.text, reading.rewriting) == (data, rewriting)


async def test_a_file_servers_wrong_clock_neither_hides_a_rewrite_nor_prolongs_it(targets, write, monkeypatch):
    target = targets.open(FileSpec("status"))
    write("status", "running", at=1000)
    await target.read()
    write("status", "", at=1001)
    assert (await target.read()).rewriting
    write("status", "", at=time.time() + 3600)
    monkeypatch.setattr(file_target, "_REWRITE_SECONDS", 0)
    assert not (await target.read()).rewriting


async def test_a_reading_says_what_was_seen_and_when_it_was_modified(targets, write):
    write("out/a", at=1e9)
    write("out/b", at=10)
    readings = [await targets.read(FileSpec(path), needs_content=False) for path in ("out/a", "out", "out/*")]
    assert [each.summary for each in readings] == ["file exists", "folder exists", "2 matches"]
    assert readings[2].facts["modified"] == 1e9


@pytest.mark.parametrize("path", ["out/a.tar", "out/*.tar", "out"])
@pytest.mark.parametrize(("data", "at"), [("longer", 4e9), ("new", 10)], ids=["size", "time"])
async def test_the_last_runs_file_is_not_fresh_until_it_changes_whatever_the_clocks_say(add, write, path, data, at):
    write("out/a.tar", "old", at=4e9).chmod(0o600)
    poll = add(path)
    assert (await poll())["fresh"] is False
    write("out/a.tar", data, at=at)
    assert (await poll())["fresh"] is True


async def test_a_file_that_came_before_the_first_poll_is_fresh(add, write):
    poll = add("out.tar")
    write("out.tar", at=10)
    assert (await poll())["fresh"] is True


async def test_a_file_that_was_replaced_by_its_like_is_fresh(add, write):
    path = write("out.tar", at=10)
    poll = add("out.tar")
    write("next", at=10).replace(path)
    assert (await poll())["fresh"] is True


async def test_a_file_that_went_and_came_back_is_fresh(add, write, tmp_path):
    path = write("out.tar")
    poll = add("out.tar")
    path.rename(tmp_path / "away")
    assert await poll() == {"exists": False, "count": 0, "fresh": False}
    (tmp_path / "away").rename(path)
    assert (await poll())["fresh"] is True


async def test_tidying_up_the_last_runs_files_makes_none_of_them_fresh(add, write, tmp_path):
    oldest, newest = write("a.tar", at=10), write("b.tar", at=20)
    poll = add("*.tar")
    newest.unlink()
    oldest.chmod(0o600)
    oldest.rename(tmp_path / "a.old.tar")
    assert (await poll())["fresh"] is False


async def test_a_glob_means_its_fresh_match_though_an_old_one_has_a_later_time(add, write):
    write("old.tar", at=20)
    poll = add("*.tar")
    copied = write("copied.tar", at=10)
    facts = await poll()
    assert (facts["fresh"], facts["path"]) == (True, str(copied))


@pytest.mark.parametrize(("path", "folder"), [("out/**/*.tar", "deep"), ("out/**/*.tar", "out"), ("out", "deep")])
async def test_an_old_file_is_not_fresh_because_its_folder_was_opened_or_shut(add, write, shut, path, folder):
    write("out/deep/a.tar")
    shut.add(folder)
    poll = add(path)
    assert "fresh" not in await poll()
    shut.clear()
    assert (await poll())["fresh"] is False
    shut.add(folder)
    assert "fresh" not in await poll()
    shut.clear()
    write("out/deep/a.tar", "new")
    assert (await poll())["fresh"] is True


def overwrite(folder):
    """As a copy that reserved its size does, here with the time put back too."""
    path = folder / "out/a/b/part1"
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text("y")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "a write to an older match": overwrite,
    "a new match with an old time": lambda folder: shutil.copy2(folder / "out/a/b/part1", folder / "out/a/b/part3"),
    "a removal": lambda folder: (folder / "out/a/b/part1").unlink(),
    "rsync's temporary file": lambda folder: (folder / "out/a/b/.part3.Xy12ab").write_text("x"),
}


@pytest.mark.parametrize("path", ["out", "out/*", "out/**", "out/**/part*"])
@pytest.mark.parametrize("change", CHANGES)
async def test_the_fingerprint_follows_every_match_and_all_that_is_in_a_folder(targets, write, tmp_path, path, change):
    write("out/a/b/part1", at=10)
    write("out/a/b/part2", at=20)
    target = targets.open(FileSpec(path), names=QUIET, needs_content=False)
    before = (await target.read()).fingerprint
    write("elsewhere")
    assert (await target.read()).fingerprint == before
    CHANGES[change](tmp_path)
    assert (await target.read()).fingerprint not in (before, None)


async def test_a_folder_is_walked_only_if_need_be_and_is_not_quiet_if_part_is_hidden(targets, write, shut):
    write("out/private/a")
    shut.add("private")
    assert (await targets.read(FileSpec("out"), needs_content=False)).warnings == ()
    reading = await targets.read(FileSpec("out"), needs_content=False, names=QUIET)
    assert reading.fingerprint is None and "out/private" in reading.warnings[0]


async def test_text_is_read_in_the_given_encoding_and_is_otherwise_called_doubtful(targets, write):
    write("gbk", "维护".encode("gbk"))
    write("wide", "ready".encode("utf-16-le"))
    given = await targets.read(FileSpec("gbk"), encoding="gbk")
    assert (given.text, given.decoding) == ("维护", Decoding())
    assert (await targets.read(FileSpec("gbk"))).decoding == Decoding(replaced=True)
    assert (await targets.read(FileSpec("wide"))).decoding == Decoding(guessed="utf-16-le")


@pytest.mark.parametrize(("path", "warned"), [("$OUT/a", True), ("*.{tar,zip}", True), ("C$/{1}", False)])
async def test_a_missing_path_in_a_shells_syntax_gets_a_warning(targets, path, warned):
    assert bool((await targets.read(FileSpec(path))).warnings) is warned
