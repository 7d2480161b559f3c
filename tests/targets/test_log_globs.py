"""A log that is given as a glob."""

import shutil

import pytest

from tests.targets.test_log import Follower
from watchtui._core.kinds.log import LogSpec


@pytest.fixture(params=[False, True], ids=["running", "restarting"])
def log(targets, request):
    follower = Follower(targets, request.param)
    follower.spec = LogSpec("app*")
    return follower


async def test_a_later_match_is_read_even_if_it_says_the_same_as_an_earlier_one(log):
    log.write("Started\n", "app-01.log")
    assert await log.poll() == [(1, "Started")]
    log.write("Started\n", "app-02.log")
    assert await log.poll() == [(2, "Started")]
    log.write("late\n", "app-01.log")
    assert await log.poll() == [(3, "late")]


@pytest.mark.parametrize("name", ["app.log.1", "app-old.log"])
@pytest.mark.parametrize("rotate", [shutil.move, shutil.copy])
async def test_a_rotated_match_keeps_its_position(log, rotate, name):
    log.write("one\n")
    await log.poll()
    log.write("two\n")
    rotate(log.path, log.path.with_name(name))
    log.path.write_text("three\n")
    assert await log.poll() == [(2, "two"), (3, "three")]


async def test_a_copy_is_not_news_before_its_original_is_truncated(log):
    log.write("one\n")
    await log.poll()
    shutil.copy(log.path, log.path.with_name("app.log.1"))
    assert await log.poll() == [(1, "one")]
    log.path.write_text("two\n")
    assert await log.poll() == [(2, "two")]


async def test_a_log_that_is_rotated_out_of_the_glob_twice_between_polls_loses_no_line(log):
    log.spec = LogSpec("*.log")
    log.write("one\n")
    await log.poll()
    for line, name in [("two\n", "app.log.2"), ("three\n", "app.log.1")]:
        log.write(line)
        log.rotate(name)
    log.write("four\n")
    assert await log.poll() == [(2, "two"), (3, "three"), (4, "four")]


async def test_a_path_that_exists_means_that_very_file(log):
    log.spec = LogSpec("app[1].log")
    log.write("other\n", "app1.log")
    log.write("mine\n", "app[1].log")
    assert await log.poll() == [(1, "mine")]


async def test_a_path_with_a_host_in_it_gets_a_warning(targets):
    [warning] = (await targets.read(LogSpec("me@web:/var/log/app.log"))).warnings
    assert "ssh: me@web" in warning
