"""The rows, and getting about in them."""

import os

import pytest

from tests.support.dashboard import BUSY_NOW, busy_day, ended, many_ended, opened, waiting
from tests.support.story import DOWN, START, lines
from tests.support.waiting import soon
from watchtui._control import client
from watchtui._core.verdicts.outbox import Status
from watchtui._home.lock import RunnerLock
from watchtui._store import outbox
from watchtui._ui.main import table


async def test_an_empty_list_says_what_to_press(database):
    async with opened(database) as dashboard:
        await dashboard.shows("Press n to watch")
        await waiting(database, "deploy")
        await dashboard.shows("active", "deploy")
        await dashboard.hides("Press n")


async def test_a_watch_named_after_its_target_shows_that_once_and_whole(database):
    target = "ci.example.com/api/builders/nightly/builds/18"
    await waiting(database, target, http=f"https://{target}")
    async with opened(database, size=(120, 36)) as dashboard:
        await dashboard.shows("active", target, "done is false")


async def test_a_row_updates_in_place_with_its_progress_line(database):
    story = await waiting(database, "deploy", {"done": False, "n": 1}, max_polls=40, timeout=90, progress="at {poll.n}")
    async with opened(database) as dashboard:
        y = await dashboard.shows("active", "1/40", "1m", "at 1")
        await story.poll({"done": False, "n": 2})
        dashboard.clock.now += 45
        assert await dashboard.shows("active", "2/40", "45s", "at 2") == y
        await story.poll({"done": True})
        await dashboard.shows("done", "3/40")


@pytest.mark.parametrize("size", [(60, 20), (80, 24)])
async def test_a_narrow_list_counts_polls_only_once_they_bound_a_watch(database, size):
    await waiting(database, "backup", {"done": False})
    async with opened(database, size) as dashboard:
        await dashboard.shows("active", "backup")
        await dashboard.hides("POLLS")
        await waiting(database, "deploy", {"done": False}, max_polls=40)
        await dashboard.shows("active", "deploy", "1/40", "done is false")


STAGES = [{"name": "down", "until": "not reachable"}, {"name": "back up", "until": "reachable"}]
REVISION = 'metadata.annotations["deployment.kubernetes.io/revision"]'
QUOTED_PATH = "spec.template.metadata.name is invalid"


@pytest.mark.parametrize(
    ("keys", "readings", "news"),
    [
        ({"until": None, "stages": STAGES}, [{}, DOWN], "stage 2 of 2: back up · connection refused"),
        ({"progress": "at {poll.n}"}, [{"done": False, "n": 1}, DOWN], "  connection refused"),
        ({"stable_for": 30}, [{"done": True}], "true, and must stay so for 30s"),
        (
            {"until": f'{REVISION} == "4"'},
            [{"metadata": {"annotations": {"deployment.kubernetes.io/revision": "3"}}}],
            '  revision is "3"',
        ),
        ({"until": None, "log": "/app.log", "match": "ready"}, [lines(QUOTED_PATH)], QUOTED_PATH),
        ({"message": "Now live"}, [{"done": False}, {"done": True}], "  Now live"),
        ({"fail_when": "broken"}, [{"done": False, "broken": True}], "  broken is true"),
        ({"max_polls": 1}, [{"done": False}], "  done is false"),
    ],
)
async def test_now_is_the_stage_the_progress_or_the_cause_in_plain_words(database, keys, readings, news):
    await waiting(database, "job", *readings, **keys)
    async with opened(database, (80, 24)) as dashboard:
        await dashboard.shows("▸", "job", news)


async def test_long_names_that_begin_alike_can_be_told_apart(database):
    for host in ("web01", "web02"):
        await waiting(database, f"patch tuesday for the shop on {host}")
    async with opened(database, (60, 20)) as dashboard:
        await dashboard.shows("active", "patch", "…web01")
        await dashboard.shows("active", "patch", "…web02")


async def test_the_cursor_stays_on_its_watch_when_rows_move(database):
    first, second = await waiting(database, "first"), await waiting(database, "second")
    await waiting(database, "third")
    async with opened(database) as dashboard:
        await dashboard.press("j")
        await second.poll({"done": True})
        await client.delete(database, [first.id])
        await soon(lambda: dashboard.listed() == ["third", "second"])
        await dashboard.shows("▸", "done", "second")


async def test_the_cursor_takes_the_next_watch_when_its_own_is_deleted(database):
    stories = [await waiting(database, name) for name in "abc"]
    async with opened(database) as dashboard:
        await dashboard.press("j")
        await client.delete(database, [stories[1].id])
        await soon(lambda: dashboard.selected == "c")


@pytest.mark.parametrize(
    ("keys", "number"),
    [(["j", "down"], 198), (["G"], 1), (["G", "k", "up"], 3), (["G", "g", "k"], 200), (["pagedown"] * 20, 1)],
)
async def test_the_keys_move_the_cursor_and_keep_it_in_view(database, keys, number):
    await many_ended(database, 200)
    async with opened(database) as dashboard:
        await dashboard.press(*keys)
        await dashboard.shows("▸", f"old {number} ")


async def test_only_the_visible_rows_are_laid_out(database, monkeypatch):
    await many_ended(database, 5000)
    laid_out, line_for = set(), table.line_for
    monkeypatch.setattr(table, "line_for", lambda row, *rest: laid_out.add(row.watch.id) or line_for(row, *rest))
    async with opened(database) as dashboard:
        await dashboard.press("j", "G")
        await dashboard.shows("▸", "old 1 ")
    assert len(laid_out) < 100


async def test_the_filter_narrows_the_list_as_it_is_typed_and_escape_drops_it(database):
    await busy_day(database)
    async with opened(database, now=BUSY_NOW) as dashboard:
        await dashboard.press("/", *"DB act")
        await dashboard.shows("1 of 9 listed")
        await dashboard.press("enter")
        assert dashboard.listed() == ["db up"]
        await dashboard.press("escape")
        await soon(lambda: len(dashboard.listed()) == 9)
        assert dashboard.selected == "db up"


async def test_keys_typed_into_the_filter_do_nothing_else(database):
    await waiting(database, "deploy")
    async with opened(database) as dashboard:
        await dashboard.burst("/dyxyq")
        await dashboard.shows('No watch matches "dyxyq"')
        await dashboard.press("escape")
        await dashboard.shows("▸", "active", "deploy")


async def test_sorting_goes_by_key_or_by_a_click_on_the_heading(database):
    for name in ("b", "C", "a"):
        await waiting(database, name)
    async with opened(database) as dashboard:
        await dashboard.press("s")
        assert dashboard.listed() == ["a", "b", "C"]
        await dashboard.press("S")
        assert dashboard.listed() == ["C", "b", "a"]
        y = await dashboard.shows("NAME↓")
        await dashboard.pilot.click(offset=(dashboard.lines()[y].index("ID"), y))
        assert (dashboard.listed(), dashboard.selected) == (["b", "C", "a"], "b")


async def test_the_mouse_selects_a_row_and_works_the_footer(database):
    await waiting(database, "first")
    await waiting(database, "second")
    async with opened(database) as dashboard:
        await dashboard.pilot.click(offset=(20, await dashboard.shows("active", "second")))
        await dashboard.shows("▸", "second")
        await dashboard.pilot.click(offset=(dashboard.lines()[-1].index("cancel"), 29))
        await dashboard.shows("Cancel second?")


async def test_a_failed_delivery_shows_on_its_row(database):
    await ended(database, "deploy", notify=["ops"])
    async with opened(database) as dashboard:
        [message] = await outbox.pending(database)
        await outbox.settle(database, message, Status.PENDING, "connection refused", START + 2)
        await dashboard.shows("deploy", "delivery failed")


async def test_the_header_names_another_runner_and_its_trouble_while_that_lasts(database):
    lock = RunnerLock(database.home)
    async with opened(database) as dashboard:
        await dashboard.shows("runner: none")
        await soon(lock.acquire)
        lock.note("the disk is full")
        await dashboard.shows(f"runner: pid {os.getpid()}")
        await dashboard.shows("! the disk is full")
        lock.release()
        await dashboard.hides("the disk is full")


async def test_outside_text_stays_text(database):
    hostile = "[/var/log] [red]x $y \x1b]2;taken\x07\x1b[2J\nend"
    story = await waiting(
        database, "[/b] a", {"done": False, "note": hostile}, progress="{poll.note}", message="{poll.note}"
    )
    async with opened(database) as dashboard:
        await dashboard.shows("active", "[/b] a", "[/var/log] [red]x $y end")
        await story.poll({"done": True, "note": hostile})
        await dashboard.shows("█ [/b] a: [/var/log] [red]x $y")
        await dashboard.press("d")
        await dashboard.shows("Delete [/b] a?")
        assert "\x1b" not in dashboard.screen()
        assert "taken" not in dashboard.screen()


async def test_long_paths_keep_both_ends(database):
    await waiting(database, "/srv/exports/2026/quarterly/a-rather-long-folder/report.csv")
    async with opened(database, (80, 24)) as dashboard:
        await dashboard.shows("active", "/srv/", "…", "port.csv")
