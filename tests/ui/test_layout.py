"""How the list, the pane, the chips and the toasts share the screen."""

import pytest

from tests.support.dashboard import ended, many_ended, opened, waiting
from tests.support.night import NIGHT_NOW, change_night
from tests.support.story import DOWN
from tests.support.waiting import soon


def regions(dashboard):
    return dashboard.app.main.table.region, dashboard.app.main.pane.region


async def test_the_pane_takes_the_room_that_the_list_leaves(database):
    await waiting(database, "first")
    async with opened(database, (120, 36)) as dashboard:
        await soon(lambda: [each.height for each in regions(dashboard)] == [1, 32])
        await waiting(database, "second")
        await soon(lambda: [each.height for each in regions(dashboard)] == [2, 31])
        assert await dashboard.shows("active", "first") == 2


@pytest.mark.parametrize(("size", "heights"), [((80, 24), [13, 8]), ((40, 10), [4, 3]), ((80, 8), [5, 0])])
async def test_a_long_list_leaves_the_pane_two_fifths(database, size, heights):
    await many_ended(database, 100)
    async with opened(database, size) as dashboard:
        await soon(lambda: [each.height for each in regions(dashboard)] == heights)


async def test_on_a_wide_terminal_the_pane_stands_beside_the_list(database):
    await waiting(database, "deploy")
    async with opened(database, (120, 36)) as dashboard:
        await dashboard.pilot.resize_terminal(200, 50)
        await soon(lambda: regions(dashboard) == ((0, 2, 119, 47), (120, 1, 80, 48)))
        await dashboard.pilot.resize_terminal(120, 36)
        await soon(lambda: regions(dashboard) == ((0, 2, 120, 1), (0, 3, 120, 32)))


async def test_only_a_watch_whose_row_is_out_of_sight_has_a_chip_and_the_list_stays_put(database):
    await many_ended(database, 100)
    story = await waiting(database, "deploy", {"done": False, "n": 1}, progress="at {poll.n}")
    async with opened(database) as dashboard:
        await dashboard.shows("active", "deploy", "at 1")
        assert "◔" not in dashboard.screen()
        before = dashboard.app.main.table.region
        await dashboard.press("G")
        y = await dashboard.shows("◔ deploy · at 1")
        assert dashboard.app.main.table.region == before
        await story.poll({"done": False, "n": 2})
        assert await dashboard.shows("◔ deploy · at 2") == y
        await story.poll({"done": True, "n": 3})
        await dashboard.hides("◔")


async def test_progress_off_hides_the_chip(database):
    await waiting(database, "quiet", progress="off")
    await waiting(database, "loud", DOWN)
    async with opened(database) as dashboard:
        await dashboard.press("/", *"nothing")
        await waiting(database, "nothing much")
        await dashboard.shows("◔ loud", "connection refused")
        assert "◔ quiet" not in dashboard.screen()


async def test_chips_that_do_not_fit_are_counted(database):
    for number in range(18):
        await waiting(database, f"job {number}")
    async with opened(database, (80, 24)) as dashboard:
        await dashboard.shows("◔ job 13", "◔ job 14", "+3")


async def test_a_toast_takes_room_of_its_own_so_a_jobs_last_line_stays_in_view(database):
    night = await change_night(database)
    async with opened(database, (80, 24), NIGHT_NOW) as dashboard:
        await dashboard.press("j", "j")
        await night["backup"].prints("nightly backup", "x" * 60 + " the very end", at=NIGHT_NOW)
        await ended(database, "deploy", message="Now live")
        toast = await dashboard.shows("deploy: Now live")
        await soon(lambda: dashboard.app.main.pane.region.bottom == toast - 1)
        assert await dashboard.shows("the very end") < toast < await dashboard.shows("q quit")


async def test_toasts_that_were_replaced_or_have_gone_give_their_room_back(database):
    await waiting(database, "deploy")
    async with opened(database, (80, 24)) as dashboard:
        pane = dashboard.app.main.pane
        for number in range(3):
            dashboard.app.toast(f"toast {number}")
            await dashboard.shows(f"toast {number}")
        await soon(lambda: pane.region.bottom == 22)
        await dashboard.pilot.click("Toast")
        await dashboard.hides("toast 2")
        await soon(lambda: pane.region.bottom == 23)


async def test_no_toast_is_drawn_over_the_form(database):
    async with opened(database, (80, 24)) as dashboard:
        await dashboard.press("n")
        await ended(database, "deploy", message="Now live")
        await soon(lambda: dashboard.app.screen.query("Toast"))
        await dashboard.pilot.pause()
        assert "Now live" not in dashboard.screen()
        await dashboard.press("escape")
        await dashboard.shows("•", "done", "deploy", "Now live")
