"""The screen that Enter opens."""

from contextlib import asynccontextmanager

import pytest
from pytest_textual_snapshot import SVGImageExtension

from tests.support.dashboard import ended, opened, waiting
from tests.support.histories import Staged, StoredStory, clock_at, fleet, fleet_keys, time_zone
from tests.support.story import DOWN, START, lines
from tests.support.waiting import soon
from watchtui._control import client
from watchtui._control.editing import add_note, edit
from watchtui._control.receipts import receipt_for
from watchtui._core.verdicts.outbox import Status
from watchtui._home.paths import Home
from watchtui._store import outbox, queries
from watchtui._store.database import open_database
from watchtui._ui.details import screen
from watchtui._ui.details.screen import DetailsScreen


@pytest.fixture
async def database(monkeypatch):
    monkeypatch.delenv("TMUX", raising=False)
    with time_zone("UTC"):
        async with open_database(Home.find()) as database:
            yield database


@asynccontextmanager
async def details(database, story, **options):
    async with opened(database, now=story.now, **options) as dashboard:
        await dashboard.app.push_screen(DetailsScreen(dashboard.app, story.id))
        await dashboard.shows("esc back")
        yield dashboard


async def upgrade(database):
    def device(firmware, status):
        return {"model": "edge-400", "firmware": firmware, "status": status, "ports": {"up": 24, "down": 0}}

    return await waiting(
        database,
        "router upgrade",
        *[device("7.9", "downloading")] * 3,
        *[device("7.9", "flashing")] * 4,
        *[DOWN] * 5,
        device("7.10", "ready"),
        until='version(firmware) >= version("7.10")',
        every=10,
        notify=["ops", "mail"],
        on_done={"run": ["smoke-test", "{poll.firmware}"]},
    )


async def counting(database, up_to):
    return await waiting(database, "counter", *({"n": n} for n in range(1, up_to + 1)), until="n > 999")


async def test_enter_opens_the_details_and_escape_goes_back(database):
    await upgrade(database)
    async with opened(database) as dashboard:
        await dashboard.press("enter")
        await dashboard.shows("4 changes; up to 100 are kept")
        await dashboard.press("escape")
        await dashboard.shows("n new")


async def test_a_reading_is_compared_with_the_last_one_that_could_be_read(database):
    async with details(database, await upgrade(database)) as dashboard:
        await dashboard.shows("poll 4 → poll 13")
        assert await dashboard.shows('-   "firmware": "7.9"') < await dashboard.shows('+   "firmware": "7.10"')
        await dashboard.press("j")
        await dashboard.shows("poll 8: unreadable")
        await dashboard.press("j")
        await dashboard.shows('+   "status": "flashing"')
        await dashboard.press("G")
        await dashboard.shows("poll 1: the first reading")


async def test_tabs_and_changes_can_be_clicked(database):
    async with details(database, await upgrade(database)) as dashboard:
        await dashboard.pilot.click(offset=(30, await dashboard.shows('status: "downloading" → "flashing"')))
        await dashboard.shows("poll 1 → poll 4")
        y = await dashboard.shows("Changes", "Definition")
        await dashboard.pilot.click(offset=(dashboard.lines()[y].index("Definition"), y))
        await dashboard.shows("until: version(firmware)")


async def test_past_the_bound_it_says_what_was_dropped(database):
    async with details(database, await counting(database, 130)) as dashboard:
        await dashboard.shows("130 changes; the first and the last 99 are kept")
        await dashboard.press("G", "k")
        await dashboard.shows("poll 1 → poll 32; changes between them were dropped")


async def test_the_cursor_follows_the_newest_change_but_stays_on_an_older_one(database):
    story = await counting(database, 3)
    async with details(database, story) as dashboard:
        await story.poll({"n": 4})
        await dashboard.shows("▸", "n is 4")
        await dashboard.press("j")
        await story.poll({"n": 5}, {"n": 6})
        await dashboard.shows("n is 6")
        await dashboard.shows("▸", "n is 3")
        await dashboard.shows("poll 2 → poll 3")


async def test_a_poll_that_brings_nothing_new_neither_rereads_the_changes_nor_diffs_again(database, monkeypatch):
    story = await counting(database, 3)
    async with details(database, story) as dashboard:
        monkeypatch.setattr(queries, "changes", None)
        monkeypatch.setattr(screen, "page", None)
        await story.poll({"n": 3})
        await dashboard.shows("active", "poll 4")


async def test_a_long_reading_scrolls_and_long_lines_are_folded_not_cut(database):
    story = await waiting(database, "big", {"items": list(range(30)), "note": "word " * 40 + "finis"})
    async with details(database, story, size=(80, 24)) as dashboard:
        await dashboard.press("tab")
        assert "finis" not in dashboard.screen()
        await dashboard.press("space", "space", "space")
        await dashboard.shows("finis")


async def test_each_key_of_a_burst_scrolls(database):
    story = await waiting(database, "big", "\n".join(f"line {number}." for number in range(1, 200)))
    async with details(database, story, size=(80, 24)) as dashboard:
        await dashboard.press("tab")
        top = await dashboard.shows("line 1.")
        height = sum(line.strip().startswith("line ") for line in dashboard.lines())
        await dashboard.burst("   ")
        assert await dashboard.shows(f"line {1 + 3 * (height - 1)}.") == top


async def test_a_scroll_that_is_typed_ahead_of_its_tab_is_kept(database):
    story = await waiting(database, "big", message="\n".join(f"line {number}." for number in range(1, 200)))
    async with details(database, story, size=(80, 24)) as dashboard:
        await dashboard.burst("hhG")
        await dashboard.shows("line 199.")
        await dashboard.pilot.pause()
        assert "line 199." in dashboard.screen()


@pytest.mark.parametrize("line", [" " * 200, "-" * 200, "漢" * 200, "+ " * 100, "\t" * 50 + "x"], ids=range(5))
async def test_any_long_line_can_be_folded(database, line):
    story = await waiting(database, "odd", f"top\n{line}\nbottom")
    async with details(database, story, size=(40, 40)) as dashboard:
        await dashboard.shows("bottom")


async def test_a_locked_database_does_not_keep_the_screen_from_opening(database):
    await counting(database, 2)
    async with opened(database) as dashboard:
        async with database.transaction():
            await dashboard.press("enter")
            await dashboard.shows("Watch 1 is being read.")
        await dashboard.shows("poll 1 → poll 2")


async def test_a_logs_tail_is_followed(database):
    story = await waiting(
        database, "boot", lines(*(f"step {n}" for n in range(1, 30))), log="a.log", until="text == 'x'"
    )
    async with details(database, story, size=(60, 12)) as dashboard:
        await dashboard.press("tab")
        await dashboard.shows("29  step 29")
        await story.poll(lines("nearly there", first=30))
        await dashboard.shows("30  nearly there")


async def test_what_becomes_of_messages_and_actions_is_shown_as_it_happens(database):
    story = await upgrade(database)
    async with details(database, story) as dashboard:
        await dashboard.press("tab", "tab")
        await dashboard.shows("on_done: run smoke-test 7.10")
        ops, mail, action = await queries.deliveries(database, story.id)
        await outbox.settle(database, ops, Status.DONE, "sent")
        await outbox.settle(database, mail, Status.PENDING, "connection refused", story.now + 2)
        await outbox.settle(database, action, Status.FAILED, "exit code 2")
        await dashboard.shows("✓ message to ops")
        await dashboard.shows("trying again in 2s: connection refused")
        await dashboard.shows("failed: exit code 2")


async def test_no_tab_shows_a_typed_secret_or_reads_outside_text_as_markup(database):
    hostile = "[/var/log] [b]x \x1b[2J"
    story = await waiting(
        database, hostile, {"a": 1}, {"a": hostile}, hostile, http="http://me:hunter2pass@app.example/"
    )
    async with details(database, story) as dashboard:
        for _ in range(5):
            await dashboard.shows("[/var/log] [b]x")
            assert not any(text in dashboard.screen() for text in ("hunter2pass", "{hidden", "\x1b"))
            await dashboard.press("tab")


async def test_c_copies_what_show_prints(database):
    story = await upgrade(database)
    async with details(database, story) as dashboard:
        await dashboard.press("c")
        await dashboard.toasted("OSC 52")
        assert dashboard.app.clipboard == await receipt_for(database, story.id, story.now)


async def test_rebound_keys_hold_here_too(database):
    async with details(database, await upgrade(database), keys={"copy_receipt": ("l",), "down": ("J",)}) as dashboard:
        await dashboard.shows("l copy receipt")
        await dashboard.press("c", "j", "J")
        await dashboard.shows("poll 8: unreadable")
        assert dashboard.app.clipboard == ""
        await dashboard.press("l")
        await soon(lambda: dashboard.app.clipboard)
        await dashboard.shows("poll 8: unreadable")


async def seen(database, story):
    return not (await queries.watch(database, story.id)).unseen


async def test_opening_a_verdict_marks_it_seen(database):
    story = await ended(database, "build")
    async with details(database, story):
        await soon(lambda: seen(database, story))


async def test_a_verdict_that_arrives_on_an_unattended_screen_stays_unseen_until_it_is_left(database):
    story = await waiting(database, "build")
    async with details(database, story) as dashboard:
        await story.poll({"done": True})
        await dashboard.shows("build  done", "took")
        assert not await seen(database, story)
        await dashboard.press("escape")
        await soon(lambda: seen(database, story))


async def test_a_watch_that_is_deleted_meanwhile_can_still_be_read_and_copied(database):
    story = await upgrade(database)
    async with details(database, story) as dashboard:
        await client.delete(database, [story.id])
        await dashboard.shows("router upgrade  deleted")
        await dashboard.press("j", "c")
        await soon(lambda: "router upgrade" in dashboard.app.clipboard)


@pytest.mark.parametrize("deleted", [False, True])
async def test_every_key_is_harmless_with_nothing_to_show(database, deleted):
    story = await StoredStory(database).poll()
    if deleted:
        await client.delete(database, [story.id])
    async with details(database, story) as dashboard:
        await dashboard.shows("Watch 1 has been deleted." if deleted else "Not polled yet.")
        await dashboard.press(*["j", "G", "space", "tab"] * 5, "c", "escape")
        await dashboard.shows("n new")


async def test_the_smallest_terminal_shows_the_state_a_change_and_its_diff(database):
    async with details(database, await upgrade(database), size=(40, 10), ascii=True) as dashboard:
        await dashboard.shows("router upgrade  done")
        await dashboard.shows('> 08:02:00  firmware is "7.10"')
        await dashboard.shows('+   "firmware": "7.10"')


async def test_on_a_short_terminal_opening_it_clears_the_toasts_away(database):
    await upgrade(database)
    async with opened(database, size=(40, 10)) as dashboard:
        dashboard.app.toast("in the way", "error")
        await dashboard.toasted("in the way")
        await dashboard.press("enter")
        await dashboard.shows("esc back")
        assert dashboard.toasts() == []


async def test_a_group_opens_on_its_members_with_the_trouble_first_and_follows_them(database):
    group = await Staged.add(database, "release", steps=[{"name": "fleet", **fleet_keys("a,b,c")}, {"tcp": "db:1"}])
    await group.poll("a", {"up": True}, at=START + 7)
    await group.poll("c", DOWN, at=START + 8)
    async with details(database, group) as dashboard:
        rows = [("◔ fleet", "1 of 3 held"), ("5", "! c", "connection refused"), ("◔ b",), ("✓ a", "7s"), ("not begun",)]
        found = [await dashboard.shows(*words) for words in rows]
        assert found == list(range(found[0], found[0] + 5))
        await group.poll("b", {"up": False}, at=START + 9)
        await dashboard.shows("◔ b", "up is false")


async def test_a_groups_definition_has_its_members_and_no_tab_shows_their_secret(database):
    group = await Staged.add(database, "patch", each={"host": "a,b"}, http="http://me:hunter2pass@{host}/")
    async with details(database, group) as dashboard:
        await dashboard.press("tab", "tab")
        await dashboard.shows("host: a,b")
        await dashboard.shows("http://me:***@{host}/")
        for _ in range(4):
            await dashboard.press("tab")
            assert "hunter2pass" not in dashboard.screen() and "{hidden" not in dashboard.screen()


async def test_a_member_has_details_of_its_own_that_follow_it(database):
    group = await fleet(database, "a,b")
    group.id = group.ids["b"]
    async with details(database, group) as dashboard:
        await dashboard.shows("b  active", "in group 1")
        await group.poll("b", DOWN)
        await dashboard.shows("connection refused")


async def test_a_job_opens_on_its_output_which_is_followed_unless_the_reader_has_scrolled_back(database):
    job = await Staged.add(database, "build", exec=["make"], fail_match="error")
    await job.writes("build", "".join(f"line {number}.\n" for number in range(600)))
    async with details(database, job, size=(80, 24)) as dashboard:
        await dashboard.shows("the last 500 lines; `watchtui output 1`")
        await job.writes("build", "an error\n")
        await dashboard.shows("✗ an error")
        await dashboard.press("g")
        await job.writes("build", "the end\n")
        await dashboard.app.screen._reload()
        await dashboard.shows("line 101.")
        await dashboard.press("G")
        await dashboard.shows("the end")


async def test_notes_have_a_tab_once_there_is_one_and_an_edit_shows_in_the_definition(database):
    story = await Staged.add(database, "db", tcp="db:5432", every=5)
    async with details(database, story) as dashboard:
        await dashboard.press("h", "h")
        await dashboard.shows("every: 5")
        assert "Notes" not in dashboard.screen()
        await add_note(database, story.id, "Sam knows")
        await edit(database, story.id, {"every": "9s"}, start=False)
        await dashboard.shows("every: 9s")
        await dashboard.press("h", "h")
        await dashboard.shows("Sam knows")


async def test_a_pause_is_in_the_heading(database):
    story = await waiting(database, "backup")
    with clock_at(database, story.now):
        await client.pause(database, [story.id], 1800)
    async with details(database, story) as dashboard:
        await dashboard.shows("backup  paused")
        await dashboard.shows("paused until Fri 15 Jan 08:30")


class Svg(SVGImageExtension):
    file_extension = "svg"


@pytest.mark.parametrize("size", [(80, 24), (120, 36)], ids=["80x24", "120x36"])
async def test_it_looks_as_it_did(database, snapshot, monkeypatch, size):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("COLORTERM", "truecolor")
    async with details(database, await upgrade(database), size=size) as dashboard:
        await dashboard.shows("poll 4 → poll 13")
        await dashboard.pilot.pause()
        assert dashboard.app.export_screenshot(title="watchtui") == snapshot.use_extension(Svg)
