"""Changing watches from the list."""

import pytest

from tests.support.dashboard import ended, many_ended, opened, waiting
from tests.support.story import START
from tests.support.waiting import soon
from watchtui._store import queries


async def states(database):
    return {watch.name: watch.state async for watch in queries.watches(database)}


@pytest.mark.parametrize("key", ["x", "d"])
@pytest.mark.parametrize("answer", [["enter"], ["escape"], ["n"], ["tab", "enter"], ["space", "escape"]])
async def test_cancel_and_delete_ask_first_and_the_default_is_no(database, key, answer):
    await waiting(database, "deploy")
    async with opened(database) as dashboard:
        await dashboard.press(key)
        await dashboard.shows("deploy?")
        await dashboard.press(*answer)
        await dashboard.hides("deploy?")
        await dashboard.press("q")
    assert await states(database) == {"deploy": "active"}


async def test_y_confirms_a_cancel_and_a_delete(database):
    await waiting(database, "deploy")
    async with opened(database) as dashboard:
        await dashboard.press("x", "y")
        await dashboard.shows("cancelled", "deploy")
        await dashboard.press("d", "y")
        await dashboard.shows("No watches yet")
    assert await states(database) == {}


async def test_a_cancel_typed_just_before_quitting_is_not_lost(database):
    await waiting(database, "deploy")
    async with opened(database) as dashboard:
        await dashboard.burst("xyq")
        await soon(lambda: dashboard.app._exit)
    assert await states(database) == {"deploy": "cancelled"}


async def test_a_watch_that_ends_while_the_question_is_open_keeps_its_verdict(database):
    story = await waiting(database, "deploy")
    await waiting(database, "other")
    async with opened(database) as dashboard:
        await dashboard.press("x")
        await story.poll({"done": True})
        await soon(lambda: dashboard.listed() == ["other", "deploy"])
        await dashboard.press("y")
        await dashboard.toasted("Ended before it could be cancelled: deploy (done)")
    assert await states(database) == {"deploy": "done", "other": "active"}


async def test_marked_watches_are_cancelled_together(database):
    for name in "abc":
        await waiting(database, name)
    async with opened(database) as dashboard:
        await dashboard.press("space", "j", "space")
        await dashboard.shows("2 marked")
        await dashboard.press("x")
        await dashboard.shows("Cancel 2 watches?")
        await dashboard.press("y")
        await dashboard.hides("marked")
    assert await states(database) == {"a": "cancelled", "b": "active", "c": "cancelled"}


async def test_marking_all_takes_only_what_the_filter_lists(database):
    for name in ("web 1", "db", "web 2"):
        await waiting(database, name)
    async with opened(database) as dashboard:
        await dashboard.press("/", *"web", "enter", "ctrl+a", "d")
        await dashboard.shows("2 active watches will be cancelled")
        await dashboard.press("y", "q")
    assert await states(database) == {"db": "active"}


async def test_clearing_spares_active_watches_and_unseen_verdicts(database):
    await many_ended(database, 450)
    await waiting(database, "running")
    await ended(database, "news")
    async with opened(database) as dashboard:
        await dashboard.press("D")
        await dashboard.shows("Clear 450 ended watches?")
        await dashboard.press("y", "q")
    assert await states(database) == {"running": "active", "news": "done"}


async def test_extending_asks_how_long_and_explains_a_bad_answer(database):
    story = await waiting(database, "deploy", timeout="10m")
    async with opened(database) as dashboard:
        await dashboard.press("+", *"1:30", "enter")
        await dashboard.shows("could be hours or minutes")
        await dashboard.press("ctrl+u", *"1h", "enter")
        await dashboard.shows("active", "1h10m")
    assert (await queries.watch(database, story.id)).deadline == START + 4200


async def test_r_asks_the_runner_for_a_poll(database):
    story = await waiting(database, "deploy")
    async with opened(database) as dashboard:
        await dashboard.press("r")
        await dashboard.toasted("Polling deploy now")
    assert await database.read("SELECT poll_requests FROM watches WHERE id = ?", story.id) == [(1,)]


async def test_running_again_asks_and_then_selects_the_new_watch(database):
    await ended(database, "deploy", seen=True)
    async with opened(database) as dashboard:
        await dashboard.press("R", "y")
        await dashboard.shows("▸", "2", "active", "deploy")


async def test_the_form_opens_empty_or_as_a_copy_and_typing_ahead_goes_into_it(database):
    await waiting(database, "deploy", http="http://127.0.0.1:1/first")
    async with opened(database) as dashboard:
        await dashboard.burst("ndyxyq")
        await dashboard.shows("Target", "dyxyq")
    async with opened(database) as dashboard:
        await dashboard.press("e")
        await dashboard.shows("Target", "127.0.0.1:1/first")
    assert await states(database) == {"deploy": "active"}


@pytest.mark.parametrize(("key", "text"), [("c", "deploy"), ("Y", "until: done"), ("w", "watchtui wait --")])
async def test_a_watch_is_copied_out(database, monkeypatch, key, text):
    monkeypatch.delenv("TMUX", raising=False)
    await waiting(database, "deploy")
    async with opened(database) as dashboard:
        await dashboard.press(key)
        await soon(lambda: text in dashboard.app.clipboard)


@pytest.mark.parametrize("keys", [["x", "y"], ["d", "y"], ["r"], ["+", "enter"], ["R", "y"]])
async def test_a_database_that_cannot_be_written_gives_a_toast(database, keys):
    await waiting(database, "deploy")
    await database.read("PRAGMA query_only = ON")
    async with opened(database) as dashboard:
        await dashboard.press(*keys)
        await dashboard.toasted("readonly database")
        await dashboard.shows("active", "deploy")


async def test_a_disabled_key_says_why(database):
    async with opened(database) as dashboard:
        await dashboard.press("d")
        await dashboard.toasted("Can't delete: there is no watch in the list.")
        await ended(database, "deploy")
        await dashboard.shows("▸", "deploy")
        await dashboard.press("x")
        await dashboard.toasted("Can't cancel: it has already ended.")
        assert not any("Can't delete" in toast for toast in dashboard.toasts())
