"""A runner that is killed comes back by itself, and one that is stopped does not."""

import os
import shutil
import signal
import time

import pytest

from tests.support.jobs import keepers_of
from tests.support.waiting import alive, eventually
from watchtui._home.deaths import recent_deaths, record_death
from watchtui._home.lock import runner_pid
from watchtui._home.paths import Home

WAITING = {"file": "flag", "until": "file.exists", "every": 0.1, "timeout": 120}


def runner():
    return eventually(lambda: runner_pid(Home.find()))


def keeper_of(pid):
    [keeper] = keepers_of(pid)
    return keeper.pid


def killed_runner():
    """Returns the pid of its keeper, which the next runner will have."""
    keeper = keeper_of(pid := runner())
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: runner_pid(Home.find()) != pid)
    return keeper


def died_lately(times):
    for _ in range(times):
        record_death(Home.find(), time.time())


def test_a_killed_runner_comes_back_each_time_and_leaves_nothing_when_the_work_is_done(program):
    program.add(**WAITING, on_done={"run": ["touch", "acted"]})
    for _ in range(2):
        assert killed_runner() == runner()
    last = [runner(), keeper_of(runner())]
    (program.folder / "flag").touch()
    eventually((program.folder / "acted").exists)
    eventually(lambda: not any(map(alive, last)))
    assert (program.home / "runner.log").read_text().count("has died") == 2


def test_a_runner_in_the_foreground_comes_back(program):
    program.add("--no-start", **WAITING)
    assert program.start("run").pid == runner()
    assert killed_runner() == runner()


def test_a_runner_in_a_dashboard_comes_back(program, pane):
    program.add("--no-start", **WAITING)
    pane.start()
    assert killed_runner() == runner()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_runner_that_is_asked_to_stop_takes_its_keeper_along(program, number):
    program.add("--no-start", **WAITING)
    running = program.start("run")
    keeper = keeper_of(runner())
    running.signal(number)
    running.finish()
    assert not alive(keeper)


def test_a_runner_with_no_work_stays_dead(program):
    program.start("run")
    keeper = killed_runner()
    eventually(lambda: not alive(keeper))
    assert program.runner() is None and not recent_deaths(Home.find(), time.time()).times


@pytest.mark.parametrize("how", ["stop", "cancel", "remove the home"])
def test_a_runner_that_waits_to_come_back_gives_up_when_it_is_no_longer_wanted(program, how):
    program.add(**WAITING)
    died_lately(9)
    keeper = killed_runner()
    eventually(lambda: len(recent_deaths(Home.find(), time.time()).times) == 10)
    assert program.runner() is None and "RUNNER DIED 10 TIMES" in program.run("doctor").out
    if how == "remove the home":
        shutil.rmtree(program.home)
    else:
        program.run(*{"stop": ["stop"], "cancel": ["cancel", 1]}[how])
    eventually(lambda: not alive(keeper))
    assert runner_pid(Home.find()) is None and program.home.exists() == (how != "remove the home")


def test_a_stop_does_not_hold_for_the_next_runner(program):
    program.add(**WAITING)
    program.run("stop")
    program.add(**WAITING)
    assert killed_runner() == runner()


def test_the_pause_grows_with_each_death_up_to_a_minute_and_is_forgotten_in_time():
    pauses = [record_death(Home.find(), 1000 + second).pause for second in range(10)]
    assert pauses == [0, 0, 1, 2, 4, 8, 16, 32, 60, 60]
    assert recent_deaths(Home.find(), 1010).warning and not recent_deaths(Home.find(), 1610).warning
