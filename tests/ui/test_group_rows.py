"""Groups in the list: their one row, their members, and the filter."""

import pytest

from tests.support.dashboard import opened, waiting
from tests.support.histories import clock_at
from tests.support.night import NIGHT_NOW, NO_ROUTE, UP, Staged, change_night, fleet
from tests.support.story import DENIED, DOWN, START
from tests.support.waiting import soon
from watchtui._control import client
from watchtui._core.reading import Cause, Reading
from watchtui._ui import feed
from watchtui._ui.main import table


async def test_at_80_by_24_the_rows_alone_say_who_is_late_which_step_runs_and_what_was_printed(database):
    await change_night(database)
    async with opened(database, (80, 24), NIGHT_NOW) as dashboard:
        await dashboard.shows("■■■■■■■■·", "▹ patch tuesday", "11/12 web07: connection refused")
        await dashboard.shows("▹ release 4.2.0", "step 2 of 4: migrate")
        await dashboard.shows("nightly backup", "copied 62% (248 of 400 GB)")
        await dashboard.shows("5 active")
        assert len(dashboard.listed()) == 6


async def test_a_groups_row_follows_its_members_to_the_verdict(database):
    group = await fleet(database, "a,b,c,d")
    async with opened(database, (120, 30)) as dashboard:
        await dashboard.shows("active", "·········· 0/4 a, b, c +1: waiting for the first poll")
        await group.poll("c", NO_ROUTE)
        await dashboard.shows("0/4 c: no route to host, and 3 more")
        await group.poll("a", UP)
        await group.poll("d", UP)
        await group.poll("b", DOWN, at=START + 3600)
        await dashboard.shows("■■■■■■××·· 2/4 b timed out", "c: no route to host")
        await group.poll("c", UP)
        await dashboard.shows("timed_out", "3/4 b timed out: connection refused")
        await dashboard.shows("0 active · 1 unseen")
        assert len(dashboard.toasts()) == 1


async def test_a_fleet_inside_steps_names_its_straggler_on_the_outermost_row(database):
    steps = [{"name": "fleet", "each": {"host": "web{1..3}"}, "tcp": "{host}:22"}, {"tcp": "db:1"}]
    group = await Staged.add(database, name="release", steps=steps)
    await group.poll("web1", UP)
    await group.poll("web3", UP)
    await group.poll("web2", DOWN)
    async with opened(database, (80, 24)) as dashboard:
        await dashboard.shows("▹ release", "fleet", "web2: connection refused")


async def test_steps_that_held_say_that_a_host_was_left_out(database):
    group = await Staged.add(database, name="release", steps=[{"each": {"host": "a,b"}, "tcp": "{host}:22"}])
    await group.poll("a", UP)
    with clock_at(database, START + 2):
        await client.skip(database, [group.ids["b"]])
    async with opened(database) as dashboard:
        await dashboard.shows("release", "1 of 1 steps held, 1 member skipped")


async def test_errors_that_differ_only_in_the_hosts_name_are_one_cause(database):
    group = await fleet(database, "web{1..3}")
    for host in ("web1", "web3"):
        await group.poll(host, Reading.failed(Cause.DOWN, f"{host} is unknown"))
    async with opened(database) as dashboard:
        await dashboard.shows("patch tuesday", "0/3 web1, web3: * is unknown, and 1 more")


async def test_a_long_host_name_gives_way_to_the_cause(database):
    group = await fleet(database, "web{1..2}.frontend.production.example.com")
    await group.poll("web1.frontend.production.example.com", UP)
    await group.poll("web2.frontend.production.example.com", DOWN)
    async with opened(database, (80, 24)) as dashboard:
        await dashboard.shows("patch tuesday", "1/2 web2.frontend", "…:")
        assert dashboard.lines()[3].strip() == "connection refused"


async def test_a_group_folds_open_with_trouble_first_and_shut_from_any_member(database):
    group = await Staged.add(database, name="top", each={"host": "a,b,c,d,e"}, http="http://{host}/")
    await waiting(database, "other")
    await group.poll("a", {})
    await group.poll("d", DOWN)
    await group.poll("e", DENIED)
    with clock_at(database, START):
        await client.skip(database, [group.ids["b"]])
    async with opened(database) as dashboard:
        await dashboard.press("right")
        assert dashboard.listed() == ["top", "e", "d", "c", "a", "b", "other"]
        await dashboard.shows("▿ top", "1/4")
        await dashboard.shows("skipped", "│ b")
        await dashboard.press("j", "j")
        await group.poll("d", {})
        await soon(lambda: dashboard.listed() == ["top", "e", "c", "a", "d", "b", "other"])
        assert dashboard.selected == "d"
        await dashboard.press("left")
        assert (dashboard.listed(), dashboard.selected) == (["top", "other"], "top")


async def test_steps_stay_in_their_order_and_a_group_among_them_folds_by_itself(database):
    await change_night(database)
    async with opened(database, now=NIGHT_NOW) as dashboard:
        await dashboard.press("l", "j", "j", "j", "l")
        assert dashboard.listed()[:9] == [
            *("release 4.2.0", "database", "migrate", "web"),
            *("app1", "app2", "app3", "app4", "smoke test"),
        ]
        await dashboard.shows("queued", "│ │ app1", "not begun yet")
        await dashboard.press("h")
        assert dashboard.listed()[3:5] == ["web", "smoke test"]


async def test_a_click_on_the_sign_folds_a_group(database):
    await fleet(database, "a,b")
    async with opened(database) as dashboard:
        y = await dashboard.shows("▹ patch")
        await dashboard.pilot.click(offset=(dashboard.lines()[y].index("▹"), y))
        await soon(lambda: dashboard.listed() == ["patch tuesday", "a", "b"])


@pytest.mark.parametrize("typed", ["web07", "TUESDAY web07"])
async def test_the_filter_finds_a_member_and_the_cursor_stays_on_it(database, typed):
    await change_night(database)
    async with opened(database, now=NIGHT_NOW) as dashboard:
        await dashboard.press("/", *typed, "enter")
        assert (dashboard.listed(), dashboard.selected) == (["patch tuesday", "web07"], "web07")
        assert [watch.name for watch in dashboard.app.feed.board.found()] == ["web07"]
        await dashboard.press("escape")
        await soon(lambda: "certificate" in dashboard.listed())
        assert dashboard.selected == "web07"


async def test_a_member_that_comes_to_match_the_filter_brings_its_group_into_the_list(database):
    group = await fleet(database, "a,b")
    async with opened(database) as dashboard:
        await dashboard.press("/", *"done", "enter")
        await dashboard.shows("No watch matches")
        await group.poll("b", UP)
        await soon(lambda: dashboard.listed() == ["patch tuesday", "b"])


async def test_queued_and_paused_watches_say_so_and_a_paused_clock_stands_still(database):
    first = await Staged.add(database, name="first", tcp="a:1", timeout="10m")
    await Staged.add(database, name="second", tcp="b:1", after=first.id)
    with clock_at(database, START + 60):
        await client.pause(database, [first.id], 3600)
    async with opened(database, now=START + 900) as dashboard:
        await dashboard.shows("paused", "first", " 9m", "resumes")
        await dashboard.shows("queued", "second", "waiting for watch 1: first")


async def test_steps_that_failed_name_the_step_and_not_those_that_were_never_reached(database):
    steps = [{"name": "migrate", "exec": ["./migrate"]}, {"name": "check", "tcp": "db:1"}]
    group = await Staged.add(database, name="release", steps=steps)
    await group.prints("migrate", "no such table", exit_code=3)
    async with opened(database, (120, 30)) as dashboard:
        await dashboard.shows("✗ migrate: exited 3")
        await dashboard.press("l")
        await dashboard.shows("not run", "│ check", "an earlier step didn't hold")


async def test_deleting_an_open_group_takes_its_rows_with_it(database):
    group = await fleet(database, "a,b")
    await waiting(database, "other")
    async with opened(database) as dashboard:
        await dashboard.press("l", "j")
        await client.delete(database, [group.id])
        await soon(lambda: dashboard.listed() == ["other"])
        assert dashboard.selected == "other"


async def test_with_500_members_a_key_costs_only_the_rows_in_view(database, monkeypatch):
    group = await fleet(database, "web{001..500}")
    await group.poll("web321", DOWN)
    worded, news_of = [], table.news_of
    monkeypatch.setattr(table, "news_of", lambda watch, *rest: worded.append(watch.id) or news_of(watch, *rest))
    async with opened(database) as dashboard:
        await dashboard.press("l", "j")
        await dashboard.shows("▸", "│ web321", "connection refused")
        await dashboard.press("G")
        await dashboard.shows("▸", "│ web500")
        assert len(set(worded)) < 60
        worded.clear()
        await dashboard.press("k", "k")
        assert worded == []


async def test_a_members_verdict_is_shown_without_waiting_for_the_tick(database, monkeypatch):
    monkeypatch.setattr(feed, "_TICK_SECONDS", 3600)
    group = await fleet(database, "a,b,c")
    async with opened(database) as dashboard:
        for held, host in enumerate("ab", 1):
            await group.poll(host, UP)
            dashboard.app.feed.wake_for_runner()
            await dashboard.shows("patch tuesday", f"{held}/3")
