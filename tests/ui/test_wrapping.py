"""News that goes on to a second line."""

import pytest

from tests.support.dashboard import many_ended, opened, waiting
from tests.support.night import UP, Staged
from tests.support.story import DOWN
from tests.support.waiting import soon
from watchtui._core.reading import Cause, Reading
from watchtui._ui.main.wrapping import wrap

LONG = Reading.failed(Cause.DOWN, "the upstream closed the connection before it had answered")


@pytest.mark.parametrize(
    ("text", "first", "second"),
    [
        ("fits as it is", "fits as it is", ""),
        ("2/4 migrate · applying 0048", "2/4 migrate", "applying 0048"),
        ("web07: no route to host", "web07:", "no route to host"),
        ("a: one two three four five six seven", "a: one two three", "four five six seven"),
        ("in /srv/data/archive/shard-103", "in /srv/data/archive", "/shard-103"),
        ("日本語" * 5, "日本語日本語日本語日", "本語日本語"),
    ],
)
def test_news_is_broken_where_it_reads_best(text, first, second):
    lines = wrap(lambda _: ((text, ""),), 20, "·")
    assert ["".join(text for text, _ in line) for line in lines] == [first, second]


def test_each_piece_keeps_its_style():
    lines = wrap(lambda _: (("11/12", "bold"), (" web07: connection refused", "red")), 20, "·")
    assert lines == ((("11/12", "bold"), (" web07:", "red")), (("connection refused", "red"),))


@pytest.mark.parametrize("size", [(60, 20), (80, 24)])
async def test_a_narrow_row_has_the_step_the_whole_host_and_the_whole_cause(database, size):
    await waiting(database, "selected", DOWN)
    live = {"name": "live", "each": {"host": "10.20.0.{106..107}"}, "tcp": "{host}:22"}
    group = await Staged.add(database, name="release 4.2.0", steps=[live, {"tcp": "db:1"}])
    await group.poll("10.20.0.106", UP)
    await group.poll("10.20.0.107", DOWN)
    async with opened(database, size) as dashboard:
        await soon(
            lambda: all(word in " ".join(dashboard.lines()[3:5]) for word in ("live", "10.20.0.107:", "refused"))
        )


async def test_a_click_finds_its_watch_on_and_below_a_second_line(database):
    for name, reading in (("first", DOWN), ("long", LONG), ("last", DOWN)):
        await waiting(database, name, reading)
    async with opened(database, (80, 24)) as dashboard:
        await dashboard.shows("answered")
        for line, name in ((3, "last"), (2, "long"), (0, "first")):
            await dashboard.pilot.click("WatchTable", offset=(50, line))
            await dashboard.shows(f"{name}: why not yet")


async def test_a_screen_full_of_active_watches_keeps_to_one_line_a_row(database):
    for number in range(30):
        await waiting(database, f"watch {number}", LONG)
    async with opened(database, (80, 24)) as dashboard:
        await dashboard.shows("why not yet")
        assert all(" active " in line for line in dashboard.lines()[2:12])


async def test_a_second_line_pushes_out_old_verdicts_but_never_the_cursor(database):
    await many_ended(database, 30)
    await waiting(database, "long", LONG)
    async with opened(database, (80, 24)) as dashboard:
        await soon(lambda: "answered" in dashboard.lines()[3])
        for _ in range(15):
            await dashboard.press("j")
            await dashboard.shows("▸", f"{dashboard.selected} ")
