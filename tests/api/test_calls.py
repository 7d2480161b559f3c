"""A function as the target."""

import asyncio
import contextvars
import dataclasses
import enum
import itertools
import sqlite3
import threading
from collections import namedtuple
from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

import watchtui

FAST = {"every": 0.1, "timeout": 60}
ONCE = {"max_polls": 1}


class Status(enum.Enum):
    RUNNING = "RUNNING"
    DONE = "DONE"


@dataclasses.dataclass(slots=True)
class Job:
    status: Status
    parent: object = None

    @property
    def finished(self):
        return self.status is Status.DONE

    @property
    def costly(self):
        raise SystemExit("no condition names this")

    def done(self):
        return False


def in_turn(*outcomes):
    """The last one repeats."""
    left = list(outcomes)

    def call():
        if isinstance(outcome := left.pop(0) if len(left) > 1 else left[0], BaseException):
            raise outcome
        return outcome

    return call


def test_it_holds_when_the_value_is_true_and_exceptions_are_waited_out():
    value = [1]
    result = watchtui.wait(call=in_turn(None, OSError(), StopIteration(), TimeoutError(), [], "", value), **FAST)
    assert result.value is value and (result.polls, result.last) == (7, [1])


def circular():
    job = Job(Status.DONE)
    job.parent = job
    return job


@pytest.mark.parametrize(
    ("value", "until"),
    [
        (Job(Status.DONE), 'status == "DONE" and finished'),
        (circular(), 'parent.parent.status == "DONE"'),
        ({"jobs": [Job(Status.DONE)]}, "jobs[0].finished"),
        (namedtuple("Row", "count_")(3), "count_ == 3"),
        (SimpleNamespace(at=datetime(2030, 1, 2, tzinfo=UTC)), '"2030-01-02" in at'),
        (Status.DONE, 'text == "DONE"'),
        (b'{"n": 2}', "n == 2"),
        (7, "poll > 5"),
    ],
)
def test_items_and_attributes_are_fields(value, until):
    assert watchtui.wait(call=lambda: value, until=until, **ONCE).value is value


def test_a_method_that_is_named_is_not_true():
    with pytest.raises(watchtui.TimedOut):
        watchtui.wait(call=lambda: Job(Status.RUNNING), until="done", **ONCE)


@pytest.mark.parametrize("value", ["pending", b"no", Status.RUNNING, Job(Status.RUNNING).done, iter([])])
def test_a_value_that_is_true_whatever_it_says_is_ambiguous(value):
    with pytest.raises(watchtui.Blocked, match="until=bool") as caught:
        watchtui.wait(call=lambda: value, **FAST)
    assert caught.value.result.reason == "ambiguous"
    assert watchtui.wait(call=lambda: value, until=bool, **FAST).value is value


def test_an_enum_is_as_true_as_its_value():
    answer = enum.Enum("Answer", {"NO": False, "YES": True})
    assert watchtui.wait(call=in_turn(answer.NO, answer.YES), **FAST).value is answer.YES


def test_an_interrupt_of_an_inline_call_runs_the_cleanup(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        watchtui.wait(call=in_turn(KeyboardInterrupt()), inline=True, cleanup={"exec": "touch a"}, cwd=tmp_path, **FAST)
    assert (tmp_path / "a").exists()


def test_a_time_out_on_none_says_to_return_true():
    with pytest.raises(watchtui.TimedOut, match="returned None; return True"):
        watchtui.wait(call=lambda: None, **ONCE)


def test_conditions_may_be_functions_of_the_value():
    tests = {"until": lambda n: n == 2, "fail_when": lambda n: n < 0}
    assert watchtui.wait(call=itertools.count().__next__, **tests, **FAST).value == 2
    with pytest.raises(watchtui.Failed, match="returned -1") as caught:
        watchtui.wait(call=in_turn(0, -1), **tests, **FAST)
    assert caught.value.result.value == -1


def test_the_last_exception_is_the_cause():
    with pytest.raises(watchtui.Blocked, match="KeyError") as caught:
        watchtui.wait(call=in_turn(OSError(), last := KeyError("k")), every=0.1, max_polls=2)
    assert caught.value.__cause__ is last


@pytest.mark.parametrize("inline", [False, True])
@pytest.mark.parametrize(
    ("key", "error"),
    [
        ("call", NameError("x")),
        ("call", SystemExit(3)),
        ("call", KeyboardInterrupt()),
        ("call", asyncio.CancelledError()),
        ("until", KeyError("x")),
        ("fail_when", OSError()),
    ],
)
def test_a_bug_is_raised_at_once(key, error, inline):
    keys = {"call": lambda: 0, "until": bool, key: lambda *_: in_turn(error)()}
    with pytest.raises(type(error)) as caught:
        watchtui.wait(**keys, inline=inline, timeout=600)
    assert caught.value is error


def test_a_call_that_hangs_is_bounded_and_is_not_called_again_meanwhile():
    release, calls = threading.Event(), []
    with pytest.raises(TimeoutError):
        watchtui.wait(call=lambda: calls.append(1) or release.wait(), poll_timeout=0.2, every=0.1, max_polls=3)
    release.set()
    assert calls == [1]


def test_every_call_is_made_in_one_helper_thread_with_the_callers_context():
    variable, seen = contextvars.ContextVar("variable"), []
    variable.set("mine")
    watchtui.wait(call=lambda: seen.append((threading.current_thread(), variable.get())) or len(seen) == 3, **FAST)
    [(thread, value)] = set(seen)
    assert value == "mine" and thread is not threading.current_thread() and not thread.is_alive()


def test_inline_calls_are_made_in_the_callers_thread():
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        row = watchtui.wait(
            call=lambda: database.execute("SELECT 5 AS n").fetchone(), until="n == 5", inline=True, **ONCE
        )
    assert row.value["n"] == 5


async def test_async_functions_run_on_the_callers_loop_unless_wait_blocks_that():
    async def loop():
        await asyncio.sleep(0)
        return asyncio.get_running_loop()

    async def is_ours(value):
        return value is await loop()

    assert (await watchtui.wait_async(call=loop, until=is_ours, **ONCE)).value is await loop()
    assert (await watchtui.wait_async(call=lambda: loop(), **ONCE)).value is await loop()
    assert watchtui.wait(call=loop, **ONCE).value is not await loop()


async def test_an_async_call_that_hangs_is_cancelled_at_the_bound():
    with pytest.raises(TimeoutError):
        await watchtui.wait_async(call=asyncio.Event().wait, poll_timeout=0.2, **ONCE)
    await asyncio.sleep(0)
    assert asyncio.all_tasks() == {asyncio.current_task()}


def test_a_function_cannot_be_stored_or_typed(program):
    for keys in ({"call": bool}, {"steps": [{"call": bool}]}):
        with pytest.raises(watchtui.BadDefinition, match="can't be stored"):
            watchtui.add(**keys, timeout=5)
    assert "only a Python program" in program.wait(call="f", timeout=5).err
    assert program.run("wait", "--call", "f", "-t", 5).code == 2
