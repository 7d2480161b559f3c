"""Which of a log's lines belong to the run that is watched."""

import json
import os
import subprocess
import time

import pytest

from tests.support.waiting import eventually
from watchtui._core.kinds.log import LogSpec
from watchtui._targets.log import beginning
from watchtui._targets.log.age import OpenDescriptor, was_emptied_since
from watchtui._targets.log.baseline import baseline, identity
from watchtui._targets.log.disk import LocalDisk
from watchtui._targets.log.remote_disk import RemoteDisk


class Watched:
    """Reads a log from a baseline, each time as a new runner that has only the stored cursor."""

    def __init__(self, targets, path="app.log", begin=None, cursor=None, **context):
        self.targets, self.spec, self.context = targets, LogSpec(path, begin), context
        self.cursor = cursor or baseline(self.spec, str(targets.folder), {}, None)

    async def poll(self):
        """The lines, each old one in brackets."""
        target, lines, more = self.targets.open(self.spec, cursor=self.cursor, **self.context), [], True
        while more:
            self.reading = reading = await target.read()
            self.cursor, more = json.loads(json.dumps(reading.cursor or self.cursor)), reading.more
            lines += [f"[{text}]" if number <= reading.old_lines else text for number, text in reading.lines]
        return lines


@pytest.fixture
def shell(tmp_path):
    return lambda script: subprocess.run(script, shell=True, cwd=tmp_path, check=True)


@pytest.fixture
def last_night(tmp_path):
    def write(text, name="app.log"):
        (tmp_path / name).write_text(text)
        os.utime(tmp_path / name, (time.time() - 36000,) * 2)

    return write


async def test_a_log_that_was_just_created_counts_from_its_start(targets, shell):
    shell("echo Started >> app.log")
    assert await Watched(targets).poll() == ["Started"]


async def test_last_nights_lines_are_old_and_stay_so(targets, shell, last_night):
    last_night("Started\nserving\n")
    log = Watched(targets)
    assert await log.poll() == ["[Started]", "[serving]"]
    assert await log.poll() == ["[serving]"]
    shell("echo Stopped >> app.log")
    assert await log.poll() == await log.poll() == ["Stopped"]


@pytest.mark.parametrize(
    ("change", "lines"),
    [
        ("echo new >> app.log", ["[old]", "new"]),
        ("echo the new run > app.log", ["the new run"]),
        ("mv app.log app.log.1; echo new > app.log", ["[old]", "new"]),
        ("cp app.log app.log.1; echo new > app.log", ["[old]", "new"]),
    ],
)
@pytest.mark.parametrize("path", ["app.log", "app.log*"])
async def test_what_happens_before_the_first_poll_is_news(targets, shell, last_night, change, lines, path):
    last_night("old\n")
    log = Watched(targets, path)
    shell(change)
    assert await log.poll() == lines


async def test_an_old_last_line_that_is_finished_is_judged_again_as_new(targets, shell, last_night):
    last_night("Star")
    log = Watched(targets)
    shell("echo ted >> app.log")
    assert await log.poll() == ["[Star]", "Started"]


async def test_each_match_of_a_glob_has_its_own_age(targets, shell, last_night):
    last_night("yesterday\n", "app-01.log")
    shell("echo today > app-02.log")
    assert await Watched(targets, "app-*.log").poll() == ["[yesterday]", "today"]


def over_a_shell(path):
    return RemoteDisk(path, lambda script: subprocess.run(script, shell=True, capture_output=True, check=True).stdout)


@pytest.mark.parametrize("disk_of", [lambda path: LocalDisk(path, "/", {}), over_a_shell], ids=["local", "remote"])
@pytest.mark.parametrize(("redirection", "is_begun"), [(">", True), (">>", False), ("1<>", False)])
def test_only_a_writer_that_emptied_the_log_has_begun_it(tmp_path, disk_of, redirection, is_begun):
    path = tmp_path / "app.log"
    path.write_text("from the last run\n")
    disk, moment = disk_of(str(path)), time.time() + 0.1
    disk.refresh()
    assert disk.birth_time(str(path)) == pytest.approx(moment, abs=30)
    time.sleep(1 if disk_of is over_a_shell else 0.2)
    with subprocess.Popen(f"exec {redirection} {path}; echo Started; exec sleep 60", shell=True) as server:
        try:
            eventually(lambda: "Started" in path.read_text())
            name = disk.refresh()
            status, holders = disk.status(name), disk.open_descriptors(name)
            assert was_emptied_since(moment, holders, status.st_size, time.time()) is is_begun
        finally:
            server.kill()


def test_a_young_child_of_an_old_writer_has_not_emptied_the_log():
    parent, child = OpenDescriptor(os.O_WRONLY, 9, 100), OpenDescriptor(os.O_WRONLY, 9, 1000)
    assert was_emptied_since(990, [child], 9, 1001) and not was_emptied_since(990, [parent, child], 9, 1001)


@pytest.mark.parametrize("begin", [None, "end"])
@pytest.mark.parametrize(
    ("job", "lines"),
    [
        ("echo booting >> app.log", ["booting"]),
        ("touch app.log", []),
        ("echo Started > app.log", ["Started"]),
        ("echo Started again, and longer > new; cp new app.log", ["Started again, and longer"]),
        ("rm app.log; printf 'Started\\nserving\\n' > app.log", ["Started", "serving"]),
    ],
)
async def test_a_step_after_a_job_reads_what_the_job_wrote(targets, shell, begin, job, lines):
    shell("echo Started > app.log")
    log = Watched(targets, begin=begin, after_job=True)
    shell(f"sleep 0.05; {job}")
    assert await log.poll() == lines


async def test_from_end_of_a_log_that_could_not_be_read_then_skips_only_what_is_surely_older(
    targets, shell, last_night
):
    last_night("untouched\n", "a.log")
    shell("echo before > b.log; sleep 0.05")
    cursor = beginning.unseen_log()
    shell("sleep 0.05; echo after >> b.log; sleep 0.05; echo new > c.log")
    assert await Watched(targets, "*.log", "end", cursor).poll() == ["[before]", "[after]", "new"]


async def test_a_line_that_the_filter_skips_is_still_a_sign_of_life(targets, shell, last_night):
    last_night("old\n")
    log = Watched(targets, patterns=("ready",))
    await log.poll()
    assert log.reading.printed_at is None
    shell("printf . >> app.log")
    await log.poll()
    assert log.reading.printed_at == pytest.approx(time.time(), abs=30)


def test_an_old_file_on_stdin_is_as_old_as_one_that_is_named(program, last_night, tmp_path):
    last_night("Started\n")
    for flags, code in [((), 3), (("--from", "end"), 3), (("--from", "start"), 0)]:
        with (tmp_path / "app.log").open() as file:
            waiting = program.start("wait", "--log", "-", "--contains", "Started", "--timeout", 30, *flags, stdin=file)
        assert waiting.finish().code == code


def test_spellings_of_one_log_have_one_identity(tmp_path):
    (tmp_path / "current.log").symlink_to("app.log")
    spellings = ["app.log", "./app.log", f"{tmp_path}/app.log", "~/app.log", "current.log"]
    assert len({identity(LogSpec(path), str(tmp_path), {"HOME": str(tmp_path)}) for path in spellings}) == 1
    places = [LogSpec("/a.log"), LogSpec("/a.log", ssh="web1"), LogSpec("/a.log", ssh="web2")]
    assert len({identity(spec, "/", {}) for spec in places}) == 3


def test_a_later_step_loses_no_line_of_a_log_that_was_rewritten_during_the_earlier_one(program, last_night, tmp_path):
    last_night("the last run\n")
    watch = program.add(steps=[{"log": "app.log", "contains": text} for text in ("migrated", "Started")], timeout=50)
    eventually(lambda: program.show(watch)["members"][0]["output"])
    (tmp_path / "app.log").write_text("migrated\nStarted\n")
    assert program.run("wait", "--id", watch).code == 0
