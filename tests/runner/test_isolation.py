"""A damaged row, or a bug that one watch meets, takes nothing else down."""

import errno
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.stored import add, end, private_files, sql
from watchtui._control import probe
from watchtui._core.verdicts.outbox import Status
from watchtui._core.watch import State
from watchtui._engine import poller
from watchtui._store import queries
from watchtui._store.summaries import summaries


@pytest.fixture
def channel(web, watchtui_home):
    web.script("/ops", "")
    (watchtui_home / "config.yaml").write_text(f"channels: {{ops: 'json://{web.address}/ops'}}\nnotify: [ops]")
    return lambda: sorted(request.json()["title"] for request in web.requests("/ops"))


@pytest.fixture
async def pair(database, channel):
    """Two watches that are done on their third poll at the earliest."""
    return [await add(database, name=name, file="/", stable_for=0.25) for name in ("victim", "healthy")]


async def states(database):
    return [watch.state async for watch in queries.watches(database)]


@pytest.mark.parametrize(
    ("damage", "told"),
    [
        ("UPDATE watches SET memory = '{' WHERE id = 1", True),
        ("UPDATE watches SET memory = CAST(x'ff' AS TEXT) WHERE id = 1", True),
        ("UPDATE watches SET explanation = '[]' WHERE id = 1", True),
        ("""UPDATE watches SET memory = '{"stage": 7}' WHERE id = 1""", True),
        ("UPDATE definitions SET keys = json_set(keys, '$.until', '1 +') WHERE watch_id = 1", True),
        ("UPDATE definitions SET environment = 'lost' WHERE watch_id = 1", True),
        ("UPDATE definitions SET defaults = 'null' WHERE watch_id = 1", False),
        ("DELETE FROM definitions WHERE watch_id = 1", False),
        ("UPDATE watches SET state = 'actyve' WHERE id = 1", False),
    ],
)
async def test_a_damaged_watch_is_blocked_and_the_others_go_on(
    database, pair, channel, run_until_idle, program, damage, told
):
    sql(damage)
    assert len(program.records("list")) == len(await summaries(database)) == 2
    await run_until_idle()
    assert await states(database) == [State.ERRORED, State.DONE]
    assert channel() == ["healthy: done", *["victim: errored"] * told]
    assert [program.run(command, 1).code for command in ("show", "delete")] == [0, 0]


@pytest.mark.parametrize("kind", ["ops", None])
async def test_a_damaged_delivery_fails_alone(database, pair, channel, run_until_idle, program, kind):
    await end(database, pair[0], channels=[kind])
    sql("UPDATE outbox SET payload = 'garbage'")
    await run_until_idle()
    assert channel() == ["healthy: done"]
    assert sql("SELECT status FROM outbox WHERE watch_id = 1") == [(Status.FAILED,)]
    assert "damaged" in program.run("show", 1).out


def raises(watch):
    raise ZeroDivisionError


@pytest.mark.parametrize(
    "bug",
    [raises, lambda watch: replace(watch, sees="\ud800"), lambda watch: replace(watch, last=object())],
    ids=["raises", "text that can't be stored", "a value that can't be stored"],
)
async def test_a_bug_ends_the_watch_that_meets_it_and_no_other(
    database, pair, channel, run_until_idle, monkeypatch, bug
):
    def step(definition, watch, *more, step=poller.step):
        return (bug if watch.name == "victim" else lambda same: same)(step(definition, watch, *more))

    monkeypatch.setattr(poller, "step", step)
    await run_until_idle()
    assert channel() == ["healthy: done", "victim: errored"]
    assert "internal error" in (await queries.watch(database, 1)).detail
    assert "Traceback" in Path(database.home.log).read_text()


async def test_the_action_of_a_watch_that_met_a_bug_has_its_tokens_filled(database, run_until_idle, monkeypatch):
    await add(database, name="victim", on_fail={"run": ["touch", "{label}-{reason}"]})
    monkeypatch.setattr(poller, "step", lambda definition, watch, *_: raises(watch))
    await run_until_idle()
    assert Path(database.home.state, "victim-unreadable").exists()


@pytest.mark.parametrize("place", [(poller, "step"), (probe, "open_target")], ids=["judging", "opening"])
@pytest.mark.parametrize(
    "shortage", [OSError(errno.EMFILE, "Too many open files"), MemoryError(), RuntimeError("can't start new thread")]
)
async def test_a_shortage_is_waited_out_rather_than_taken_for_a_bug(
    database, run_until_idle, monkeypatch, place, shortage
):
    await add(database, file="/")
    real = getattr(*place)

    def once(*_):
        monkeypatch.setattr(*place, real)
        raise shortage

    monkeypatch.setattr(*place, once)
    await run_until_idle()
    assert await states(database) == [State.DONE]


async def test_a_stray_folder_among_the_private_files_holds_up_no_message(database, pair, channel, run_until_idle):
    stray = Path(database.home.environment, "stray")
    stray.mkdir()
    await run_until_idle()
    assert channel() == ["healthy: done", "victim: done"]
    assert private_files() == [stray]
