"""Small screens, few colours and no symbols."""

import pytest
from rich.segment import Segment
from rich.style import Style
from textual.color import Color

from tests.support.dashboard import BUSY_NOW, busy_day, ended, opened
from watchtui._ui.terminal.filters import filters_for


@pytest.mark.parametrize("size", [(40, 10), (100, 30)])
@pytest.mark.parametrize("key", ["j", "?", "x", "+", ":", "t", "/", "n", "enter"])
async def test_with_the_ascii_setting_no_screen_draws_anything_else(database, size, key):
    await busy_day(database)
    async with opened(database, size, BUSY_NOW, ascii=True) as dashboard:
        await ended(database, "a name so long that it has to be cut short wherever it is shown")
        await dashboard.toasted("a name so long")
        await dashboard.press(key)
        await dashboard.pilot.pause()
        assert dashboard.screen().isascii(), dashboard.screen()


async def test_the_ascii_setting_leaves_the_users_own_letters(database):
    await ended(database, "déploiement 東京")
    async with opened(database, ascii=True) as dashboard:
        await dashboard.shows(">", "déploiement 東京")


async def test_at_40_by_10_the_state_the_name_and_the_reason_all_show(database):
    await busy_day(database)
    async with opened(database, (40, 10), BUSY_NOW) as dashboard:
        await dashboard.shows("▸", "active", "deploy 4.2", "23m")
        await dashboard.shows('✗ version == "4.2.0"')


async def test_at_40_by_10_a_long_toast_leaves_the_list_in_view(database):
    await busy_day(database)
    async with opened(database, (40, 10), BUSY_NOW) as dashboard:
        await ended(database, "talker", message="word " * 60)
        await dashboard.shows("word word")
        await dashboard.shows("active", "backup", "8m")


async def test_it_follows_the_terminal_to_any_size_and_back(database):
    await busy_day(database)
    async with opened(database, now=BUSY_NOW) as dashboard:
        await dashboard.press("G")
        for size in [(40, 10), (12, 4), (1, 1), (200, 60), (60, 12)]:
            await dashboard.pilot.resize_terminal(*size)
        await dashboard.shows("▸", "done", "certif")
        assert await dashboard.shows("q quit") == 11


def restyled(style, **terminal):
    [restyle] = filters_for(ascii=False, **terminal)
    return restyle.apply([Segment("x", Style.parse(style))], Color.parse("#2e3440"))[0].style


@pytest.mark.parametrize(("soft", "number"), [("#bf616a", 9), ("#a3be8c", 10), ("#ebcb8b", 11), ("#4c566a", 7)])
def test_in_sixteen_colours_soft_hues_stay_apart_and_faint_text_stays_visible(soft, number):
    style = restyled(f"{soft} on #2e3440", no_color=False, colours="standard")
    assert (style.color.number, style.bgcolor.number) == (number, 0)


def test_without_colour_a_highlight_is_reversed():
    plain, highlight = (
        restyled(f"#ffffff on {paper}", no_color=True, colours="256") for paper in ("#2e3440", "#5e81ac")
    )
    assert (plain.color.is_default, highlight.bgcolor.is_default) == (True, True)
    assert (bool(plain.reverse), highlight.reverse) == (False, True)
