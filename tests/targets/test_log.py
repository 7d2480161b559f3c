import asyncio
import json
import os
import shutil
import time

import pytest

from watchtui._core.kinds.log import LogSpec
from watchtui._core.reading import Cause
from watchtui._targets.log import target as log_target
from watchtui._targets.log.lines import MAX_LINE_BYTES
from watchtui._targets.readers import take_baseline


class Follower:
    """Polls app.log. With `restarts`, each poll is made by a new target that has only the stored cursor."""

    def __init__(self, targets, restarts):
        self.targets, self.restarts = targets, restarts
        self.path = targets.folder / "app.log"
        self.spec, self.cursor, self.target, self.last = LogSpec("app.log"), None, None, None
        self.clock = time.time()

    def begin_at_the_end(self):
        self.spec = LogSpec("app.log", "end")
        self.cursor = take_baseline(self.spec, str(self.targets.folder), {})

    def write(self, data, name="app.log"):
        path = self.path.with_name(name)
        with path.open("ab") as file:
            file.write(data.encode() if isinstance(data, str) else data)
        self.clock += 0.01  # a file system's clock is too coarse to order a test's writes
        os.utime(path, (self.clock, self.clock))

    def rotate(self, name="app.log.1"):
        self.path.rename(self.path.with_name(name))

    async def poll(self):
        if self.restarts and self.target:
            await self.target.close()
        if self.restarts or not self.target:
            self.target = self.targets.open(self.spec, cursor=self.cursor)
        lines = []
        while True:
            self.last = await self.target.read()
            self.cursor = json.loads(json.dumps(self.last.cursor or self.cursor))
            lines += self.last.lines or []
            if not self.last.more:
                return lines


@pytest.fixture(params=[False, True], ids=["one runner", "restarts"])
def log(request, targets, monkeypatch):
    monkeypatch.setattr(log_target, "_STILL_SECONDS", 3600)
    return Follower(targets, request.param)


@pytest.fixture
def stand_still(monkeypatch):
    return lambda: monkeypatch.setattr(log_target, "_STILL_SECONDS", 0)


async def test_each_line_comes_once_and_the_latest_again_when_nothing_is_new(log):
    log.write("a\nb\n")
    assert await log.poll() == [(1, "a"), (2, "b")]
    assert await log.poll() == [(2, "b")]
    assert log.last.cursor is None
    log.write("c\n")
    assert await log.poll() == [(3, "c")]
    assert log.last.facts == {"exists": True, "lines": 3}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_lines_are_the_same_however_they_were_saved(log, encoding):
    log.write("\x1b[1;32mready\x1b(B\x1b[m\r\n\u0a05\u0100 é\r\n".encode(encoding))
    assert await log.poll() == [(1, "ready"), (2, "\u0a05\u0100 é")]
    assert await log.poll() == [(2, "\u0a05\u0100 é")]


async def test_from_end_judges_only_what_came_after_the_watch_was_added(log, stand_still):
    stand_still()
    log.write("old\nready")
    log.begin_at_the_end()
    assert await log.poll() == []
    log.write("new\n")
    assert await log.poll() == [(1, "new")]


async def test_from_end_of_a_log_not_yet_written_is_its_start(log):
    log.begin_at_the_end()
    log.write("a\n")
    assert await log.poll() == [(1, "a")]


async def test_a_rotation_before_the_first_poll_is_followed(log):
    log.write("old\n")
    log.begin_at_the_end()
    log.write("a\nb")
    log.rotate("elsewhere")
    log.write("c\n")
    assert await log.poll() == [(1, "a"), (2, "b"), (3, "c")]


async def test_a_writer_may_go_on_in_the_old_file(log):
    log.write("a\n")
    await log.poll()
    log.rotate()
    log.write("")
    await log.poll()
    log.write("late\n", "app.log.1")
    log.write("new\n")
    assert await log.poll() == [(2, "late"), (3, "new")]


async def test_no_file_is_skipped_when_there_were_two_rotations(log):
    log.write("last week\n", "app.log.3")
    log.write("a\n")
    await log.poll()
    for line, name in [("b\n", "app.log.2"), ("c\n", "app.log.1")]:
        log.write(line)
        log.rotate(name)
    log.write("d\n")
    assert await log.poll() == [(2, "b"), (3, "c"), (4, "d")]


async def test_the_rest_is_read_before_the_log_is_called_missing(log):
    log.write("a\n")
    await log.poll()
    log.write("b\n")
    log.rotate()
    assert await log.poll() == [(2, "b")]
    assert (log.last.failure.cause, log.last.facts) == (Cause.MISSING, {"exists": False, "lines": 2})


async def test_copytruncate_loses_nothing_and_an_older_copy_is_not_mistaken_for_it(log):
    log.write("start\nlast week\n", "app.log.2")
    log.write("start\n")
    await log.poll()
    log.write("b\n")
    shutil.copy2(log.path, log.path.with_name("app.log.1"))
    os.truncate(log.path, 0)
    log.write("c\n")
    assert await log.poll() == [(2, "b"), (3, "c")]


@pytest.mark.parametrize("empty", [os.unlink, lambda path: os.truncate(path, 0)])
async def test_a_log_begun_again_is_noticed_though_it_has_outgrown_the_old(log, empty):
    log.write("first\n")
    await log.poll()
    empty(log.path)
    log.write("second run\n")
    assert await log.poll() == [(2, "second run")]


async def test_the_hole_left_by_a_writer_that_kept_its_place_is_no_line(log):
    log.write(bytes(3 * MAX_LINE_BYTES) + b"ready\n")
    assert await log.poll() == [(1, "ready")]


async def test_a_last_line_is_judged_once_still_and_again_whole_if_it_grows(log, stand_still):
    log.write("a\nrea")
    assert await log.poll() == [(1, "a")]
    stand_still()
    assert await log.poll() == [(2, "rea")]
    assert await log.poll() == [(2, "rea")]
    log.write("dy\nb\n")
    assert await log.poll() == [(2, "ready"), (3, "b")]


async def test_a_line_over_the_limit_comes_in_pieces_under_one_number(log, stand_still):
    stand_still()
    log.write("first" + "é" * (MAX_LINE_BYTES // 2))
    pieces = await log.poll()
    assert {number for number, _ in pieces} == {1} and log.last.long_line == 1
    assert pieces[0][1].startswith("firsté") and all(text.strip("…first").strip("é") == "" for _, text in pieces)
    log.write("rest\nb\n")
    assert [(number, text[0], text[-4:]) for number, text in await log.poll()] == [(1, "…", "rest"), (2, "b", "b")]


async def test_a_poll_ends_however_fast_the_log_grows(targets, tmp_path):
    with (tmp_path / "app.log").open("ab", buffering=0) as file:
        file.write(b"a line of some length\n" * 10_000)
        target, reads = targets.open(LogSpec("app.log")), 0
        while (reading := await target.read()).more:
            assert len(reading.lines) < 5_000 and (reads := reads + 1) < 100
            file.write(b"a line of some length\n" * 10_000)
    assert reads > 1


async def test_a_cancelled_read_loses_nothing(targets, tmp_path):
    (tmp_path / "app.log").write_text("a\nb\n")
    target = targets.open(LogSpec("app.log"))
    reading = asyncio.create_task(target.read())
    await asyncio.sleep(0)
    reading.cancel()
    assert (await target.read()).lines == [(1, "a"), (2, "b")]


async def test_a_named_pipe_is_refused_unopened(targets, tmp_path):
    os.mkfifo(tmp_path / "app.log")
    assert "named pipe" in (await targets.read(LogSpec("app.log"))).failure.text
