"""Verdicts that come while nobody is looking."""

import pytest

from tests.support.dashboard import ended, opened, waiting
from tests.support.stored import add, end
from tests.support.story import DENIED
from tests.support.waiting import soon
from watchtui._control import client
from watchtui._core.verdicts.outbox import Status
from watchtui._store import outbox, queries


async def unseen(database):
    return [watch.name async for watch in queries.watches(database) if watch.unseen]


async def test_a_verdict_is_toasted_with_its_caveat_and_counted_in_the_title(database):
    await waiting(database, "other")
    async with opened(database) as dashboard:
        assert dashboard.app.title == "watchtui: 1 active, 0 unseen"
        await waiting(database, "deploy", {"done": True}, message="Now live")
        await dashboard.toasted("deploy: Now live (already true on the first poll)")
        assert dashboard.app.title == "watchtui: 1 active, 1 unseen"


@pytest.mark.parametrize(("bell", "rings"), [(True, 2), (False, 0)])
async def test_a_burst_is_one_toast_and_one_bell(database, bell, rings):
    async with opened(database, bell=bell) as dashboard:
        rung = []
        dashboard.app.bell = lambda: rung.append(True)
        await waiting(database, "locked", DENIED)
        await dashboard.toasted("locked")
        for number in range(5):
            await ended(database, f"job {number}")
        await dashboard.toasted("6 verdicts: 5 done, 1 errored")
        assert len(dashboard.toasts()) == 1
        dashboard.clock.now += 60
        await ended(database, "later")
        await dashboard.toasted("Done\nlater")
        assert len(rung) == rings


async def test_old_verdicts_and_cancels_are_not_toasted(database):
    await ended(database, "old")
    story = await waiting(database, "deploy")
    async with opened(database) as dashboard:
        await client.cancel(database, [story.id])
        await dashboard.shows("cancelled", "deploy")
        assert dashboard.toasts() == []


async def test_a_cursor_at_rest_does_not_count_as_looking(database):
    story = await waiting(database, "deploy")
    async with opened(database) as dashboard:
        await story.poll({"done": True})
        await dashboard.shows("▸", "•", "deploy")
        await dashboard.shows("deploy: done ─")
        await dashboard.press("q")
    async with opened(database) as dashboard:
        await dashboard.shows("deploy: done ─")
        await dashboard.press("q")
    assert await unseen(database) == ["deploy"]


@pytest.mark.parametrize(
    ("keys", "left"),
    [(["j"], ["a", "c"]), (["G"], ["b", "c"]), (["enter"], ["a", "b"]), (["u"], ["a", "b"]), (["U"], [])],
)
async def test_moving_onto_a_verdict_or_opening_it_counts_as_looking(database, keys, left):
    for name in "abc":
        await ended(database, name)
    async with opened(database) as dashboard:
        await dashboard.press(*keys, "ctrl+q")
    assert await unseen(database) == left


async def test_a_digest_greets_with_bad_news_first_and_leaves_the_list_and_the_keys_free(database):
    await waiting(database, "locked", DENIED)
    await ended(database, "deploy", message="Now live")
    await waiting(database, "running")
    async with opened(database) as dashboard:
        top = await dashboard.shows("While you were away: 1 done, 1 errored")
        assert await dashboard.shows("errored", "locked: can't be read") == top + 1
        assert await dashboard.shows("deploy: Now live") == top + 2
        await dashboard.shows("▸", "running")
        await dashboard.press("j")
        await soon(lambda: dashboard.selected == "deploy")
        await dashboard.shows("1 unseen")
        await dashboard.press("u")
        await dashboard.hides("While you were away")


async def test_escape_hides_the_digest_but_marks_nothing_and_never_quits(database):
    await ended(database, "deploy")
    async with opened(database) as dashboard:
        await dashboard.shows("While you were away")
        await dashboard.press("escape", "escape")
        await dashboard.hides("While you were away")
        await dashboard.shows("1 unseen")
        assert dashboard.app.is_running


async def test_a_failed_action_is_toasted_and_unseen_until_it_is_looked_at(database):
    watch = await add(database, name="backup")
    await end(database, watch, channels=[None])
    await client.mark_seen(database, [watch.id])
    async with opened(database) as dashboard:
        await outbox.settle(database, (await outbox.pending(database))[0], Status.FAILED, "exit code 1")
        await dashboard.toasted("action failed\nbackup")
        assert await unseen(database) == ["backup"]
        await dashboard.press("U")

        async def all_seen():
            return not await unseen(database)

        await soon(all_seen)
