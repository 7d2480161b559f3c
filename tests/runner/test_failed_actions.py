"""An action that fails is news, though the verdict stays."""

import os
import signal

import pytest

from tests.support.stored import add, end, sql
from tests.support.waiting import eventually
from watchtui._control import client
from watchtui._core.verdicts.outbox import Status
from watchtui._store import outbox
from watchtui._store.database import Transaction

HELD = {"run": ["sh", "-c", "touch began; until [ -e go ]; do sleep 0.05; done; echo no space >&2; exit 3"]}


@pytest.fixture
def acting(program, web):
    """A watch whose verdict has been seen and sent, and whose action is running. Gives the titles sent so far."""
    program.config(channels={"ops": web.script("/hook", "ok").replace("http", "json")})
    program.add(name="backup", file=".", timeout=60, notify=["ops"], on_done=HELD)
    eventually((program.folder / "began").exists)
    eventually(lambda: sql("SELECT 1 FROM outbox WHERE status = 'done'"))
    program.run("show", 1)
    assert program.run("status").out == "0 active\n"
    yield lambda: [request.json()["title"] for request in web.requests("/hook")]
    (program.folder / "go").touch()


def test_a_failed_action_is_shown_and_sent_until_somebody_has_seen_it(program, acting):
    (program.folder / "go").touch()
    eventually(lambda: acting() == ["backup: done", "backup: on_done failed"])
    assert program.run("wait", "--id", 1).code == 0
    assert program.run("status").out == "0 active, 1 unseen, 1 action failed\n"
    assert program.record("status")["failed_actions"] == 1
    assert "on_done failed: exit code 3: no space" in program.run("list").out
    assert program.record("show", 1)["failed_action"] == "on_done failed: exit code 3: no space"
    assert program.run("status").out == "0 active\n"


def test_an_unknown_outcome_is_news_too(program, acting):
    os.kill(program.runner(), signal.SIGKILL)
    program.run("run", "--until-idle")
    assert acting() == ["backup: done", "backup: on_done may have failed"]
    assert program.run("status").out == "0 active, 1 unseen, 1 action failed\n"


def test_the_channels_are_told_even_if_the_watch_was_deleted(program, acting):
    program.run("delete", 1)
    (program.folder / "go").touch()
    eventually(lambda: acting() == ["backup: done", "backup: on_done failed"])


async def test_the_failure_its_mark_and_its_messages_are_written_together_and_once(database, monkeypatch):
    watch = await add(database)
    await end(database, watch, channels=["ops", None])
    await client.mark_seen(database, [watch.id])
    action, run = (await outbox.pending(database))[1], Transaction.run

    def failing(self, statement, *values):
        if statement.startswith("INSERT INTO outbox"):
            raise RuntimeError
        return run(self, statement, *values)

    with monkeypatch.context() as patched, pytest.raises(RuntimeError):
        patched.setattr(Transaction, "run", failing)
        await outbox.settle(database, action, Status.FAILED, "exit code 1")
    assert sql("SELECT status, unseen FROM outbox, watches") == [("pending", 0)] * 2
    await outbox.settle(database, action, Status.FAILED, "exit code 1")
    await outbox.abandon(database, [action.id])
    assert sql("SELECT channel, unseen FROM outbox, watches") == [("ops", 1), (None, 1), ("ops", 1)]
