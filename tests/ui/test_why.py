"""What the pane says of a plain watch's condition."""

from tests.support.dashboard import opened, waiting
from tests.support.story import DOWN, START


async def test_each_clause_has_its_result_its_value_and_how_long_that_has_stood(database):
    keys = {"until": 'up and version == "4.2" and extra', "fail_when": "broken", "timeout": "30m"}
    await waiting(database, "deploy", {"up": True, "version": "4.1", "broken": False}, **keys)
    async with opened(database, now=START + 370) as dashboard:
        await dashboard.shows("deploy: why not yet")
        await dashboard.shows("✓ up", "up = true")
        await dashboard.shows('✗ version == "4.2"', 'version = "4.1", unchanged for 6m')
        await dashboard.shows("  would fail on broken")
        await dashboard.shows("hint: extra is not in the reading")
        await dashboard.shows("? extra", "extra = unknown, for 6m")
        await dashboard.shows("23m left")


async def test_it_follows_the_cursor_and_the_watch(database):
    await waiting(database, "first")
    story = await waiting(database, "second")
    async with opened(database) as dashboard:
        await dashboard.press("j")
        await dashboard.shows("second: why not yet")
        await story.poll(DOWN, DOWN, DOWN)
        await dashboard.shows("3 errors in a row: connection refused")
        await story.poll({"done": True})
        await dashboard.shows("ended", "5 polls")


async def test_it_names_the_stage_and_how_long_it_has_held(database):
    stages = [{"name": "down", "until": "not up"}, {"name": "back", "until": "up", "stable_for": "1m"}]
    await waiting(database, "reboot", {"up": False}, {"up": True}, until=None, stages=stages)
    async with opened(database, now=START + 21) as dashboard:
        await dashboard.shows("stage 2 of 2: back", "true for 20s of 1m")


async def test_the_clause_in_the_way_is_the_one_shown_when_few_fit(database):
    await waiting(database, "job", dict.fromkeys("abcefghi", 1) | {"d": 0}, until=" and ".join("abcefghid"))
    async with opened(database, (40, 10)) as dashboard:
        await dashboard.shows("✗ d", "d = 0")
        await dashboard.shows("more clauses")


async def test_a_moving_number_has_a_sparkline_and_an_estimate(database):
    await waiting(database, "copy", *({"n": n} for n in (0, 5, 10)), until="n >= 100", every=10)
    async with opened(database, now=START + 20) as dashboard:
        await dashboard.shows("▁▅█ n 10 → 100", "estimate: 3m more")
        assert "!" not in dashboard.screen()


async def test_a_stall_is_pointed_out(database):
    await waiting(database, "copy", *({"n": min(n, 3)} for n in range(16)), until="n >= 100", every=10)
    async with opened(database, now=START + 150) as dashboard:
        await dashboard.shows("! stalled for 2m")


async def test_a_watch_that_will_time_out_is_pointed_out_even_when_not_selected(database):
    await waiting(database, "other")
    await waiting(database, "copy", *({"n": n} for n in (0, 5, 10)), until="n >= 100", every=10, timeout="150s")
    async with opened(database, now=START + 20) as dashboard:
        await dashboard.toasted("copy will time out")
        await dashboard.shows("active", "copy", "! 2m")
        await dashboard.press("escape", "j")
        await dashboard.shows("estimate: 3m more, past the deadline; + extends")
