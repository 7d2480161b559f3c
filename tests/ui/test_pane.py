"""The pane: fleets, steps, tails, presets, pauses and notes, in whatever room there is."""

from dataclasses import replace

import pytest

from tests.support.dashboard import opened, waiting
from tests.support.histories import Staged, StoredStory, clock_at, fleet, fleet_keys, time_zone
from tests.support.story import DOWN, START, lines
from tests.support.waiting import soon
from watchtui._control import client
from watchtui._control.editing import add_note, edit
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.reading import Cause, Reading
from watchtui._core.watch import Watch
from watchtui._store import queries, tree_reader
from watchtui._ui.details.tails import TailReader
from watchtui._ui.glyphs import ASCII, UNICODE
from watchtui._ui.keymap import Keymap
from watchtui._ui.main.pane.causes import short_names
from watchtui._ui.main.pane.layout import pane_lines
from watchtui._ui.main.pane.scene import Scene, Subject

UP, NOT_UP = {"up": True}, {"up": False}
TIMES = "\N{MULTIPLICATION SIGN}"


@pytest.fixture(autouse=True)
def utc():
    with time_zone("UTC"):
        yield


async def subject_of(database, story):
    watch, tails = await queries.watch(database, story.id), TailReader(database, 100)
    subject = Subject.of(watch)
    return replace(subject, tail=await tails.read(subject.focus.watch), has_own_condition=tails.has_own_condition)


async def drawn(database, story, width=80, height=12):
    """The pane's lines under its title, less the empty ones."""
    scene = Scene(await subject_of(database, story), story.now, width, UNICODE, Keymap({}), False)
    return [line.plain[1:].rstrip() for line in pane_lines(scene, height)[1:] if line.plain]


def marked(dashboard):
    return [
        line.plain[span.start : span.end]
        for line in dashboard.app.main.pane.lines
        for span in line.spans
        if "reverse" in str(span.style)
    ]


async def release(database):
    steps = [
        {"name": "database", "http": "http://db/health", "until": "up"},
        {"name": "migrate", "exec": ["./migrate"]},
        {"name": "fleet", **fleet_keys("web{01..12}")},
        {"name": "smoke", "http": "http://shop/", "until": "up"},
    ]
    group = await Staged.add(database, "release", steps=steps)
    await group.poll("database", UP, at=START + 12)
    return group


async def rollout(database, **keys):
    preset = {
        "until": "updated >= 2 and available >= 2",
        "fail_when": "stuck or replaced",
        "progress": "{poll.updated} of 2 updated, {poll.available} available",
    }
    story = StoredStory(database, AddContext(preset), name="shop", tool="cluster.rollout", **keys)
    return await story.poll({"updated": 1, "available": 2, "stuck": False, "replaced": False})


async def test_a_fleet_has_a_cell_for_each_host_and_its_causes_counted_and_named(database):
    group = await fleet(database, "web{01..12}")
    for number in range(1, 13):
        await group.poll(f"web{number:02}", UP if number < 3 else NOT_UP if number == 7 else DOWN)
    async with opened(database, (80, 24)) as dashboard:
        await dashboard.shows(f"9 {TIMES} connection refused: web03, web04")
        await dashboard.shows(f"1 {TIMES} up is false: web07")
        await dashboard.shows("✓ web01  ✓ web02  ! web03", "◔ web07")
        await dashboard.shows("! web12")
        await group.poll("web03", NOT_UP)
        await dashboard.shows(f"2 {TIMES} up is false: web03, web07")


async def test_errors_that_differ_only_in_their_host_are_one_cause(database):
    group = await fleet(database, "a,b,c")
    for host in "ab":
        await group.poll(host, Reading.failed(Cause.DOWN, f"can't resolve {host}: no such name"))
    await group.poll("c", Reading.failed(Cause.DOWN, "no route to c"))
    assert await drawn(database, group, height=3) == [
        f"! 2 {TIMES} can't resolve *: no such name: a, b",
        f"! 1 {TIMES} no route to c",
    ]


async def test_in_one_line_a_fleet_names_who_failed_however_long_the_cause_and_counts_the_others(database):
    group = await fleet(database, "web{1..4}", fail_when="error")
    await group.poll("web1", DOWN)
    await group.poll("web3", {"error": "the disk is full " * 6})
    [line] = await drawn(database, group, width=60, height=2)
    assert line.startswith(f"✗ 1 {TIMES} failed: error is") and line.endswith("…: web3; 3 others")


async def test_a_large_fleet_keeps_a_cell_for_each_host_and_with_less_room_shows_the_trouble_first(database):
    group = await fleet(database, "h{001..500}")
    await group.poll("h499", DOWN)
    await group.poll("h001", UP)
    grid = "".join(line for line in await drawn(database, group, height=14) if set(line) <= set("✓◔!"))
    assert grid == "✓" + "◔" * 497 + "!◔"
    assert (await drawn(database, group, height=4))[-1] == "!" + "◔" * 73 + " +426"


async def test_a_poll_that_changes_no_members_standing_is_not_decoded(database):
    group = await fleet(database, "a,b")
    await group.poll("a", DOWN)
    reader = tree_reader.TreeReader(database, group.id)
    before = await reader.read()
    await group.poll("a", DOWN, at=START + 5)
    assert await reader.read() is before
    await group.poll("b", UP, at=START + 6)
    after = await reader.read()
    assert (after.counts.held, after.members[0]) == (1, before.members[0])


@pytest.mark.parametrize(
    ("names", "short"),
    [
        ("web1.eu.example.com web2.eu.example.com", "web1 web2"),
        ("https://a.example.com/health https://b.example.com/health", "a b"),
        ("192.168.100.11 192.168.100.12", "192.168.100.11 192.168.100.12"),
        ("only.example.com", "only.example.com"),
    ],
)
def test_long_names_lose_what_all_of_them_have(names, short):
    assert short_names([Watch(name, "", 0, None, None, 1) for name in names.split()]) == short.split()


async def test_steps_are_a_checklist_with_the_running_jobs_live_tail_under_it(database):
    group = await release(database)
    await group.writes("migrate", "table 1 of 9\n")
    async with opened(database, (80, 24), now=START + 200) as dashboard:
        first = await dashboard.shows("1. ✓ database", "12s")
        assert await dashboard.shows("2. ◔ migrate", "3m", "running") == first + 1
        assert await dashboard.shows("│ table 1 of 9") > await dashboard.shows("4. . smoke")
        await group.writes("migrate", "table 2 of 9\n")
        await dashboard.shows("│ table 2 of 9")


async def test_with_two_lines_steps_show_the_current_one_and_what_it_last_printed(database):
    group = await release(database)
    await group.writes("migrate", "one\ntwo\n\n")
    step, printed = await drawn(database, group, height=3)
    assert (step.split()[:3], printed) == (["2.", "◔", "migrate"], "│ two")


async def test_the_current_steps_fleet_is_shown_under_the_checklist(database):
    group = await release(database)
    with clock_at(database, START + 20):
        await client.skip(database, [group.ids["migrate"]])
    for number in range(1, 13):
        await group.poll(f"web{number:02}", DOWN if number == 7 else UP, at=START + 30)
    async with opened(database, (80, 24), now=START + 40) as dashboard:
        await dashboard.shows("2. – migrate", "skipped")
        await dashboard.shows("3. ◔ fleet", "20s", "11 of 12 held")
        await dashboard.shows(f"1 {TIMES} connection refused: web07")
        await dashboard.shows("✓ web06  ! web07")


async def test_steps_that_failed_show_the_cause_and_what_was_not_run(database):
    steps = [{"name": name, "http": f"http://{name}/", "until": "up", "fail_when": "broken"} for name in "abc"]
    group = await Staged.add(database, "release", steps=steps)
    await group.poll("a", UP, at=START + 5)
    await group.poll("b", {"broken": True}, at=START + 65)
    shown = [" ".join(line.split()) for line in await drawn(database, group)]
    assert {"1. ✓ a 5s", "✗ b: broken is true", "2. ✗ b 1m failed", "3. . c not run"} <= set(shown)


async def test_a_logs_tail_fills_the_room_and_its_matches_are_marked(database):
    keys = {"log": "app.log", "until": None, "match": r"worker \d+ ready", "count": 3, "fail_match": "FATAL"}
    story = await waiting(database, "boot", lines(*(f"line {n}" for n in range(12)), "a: worker 1 ready"), **keys)
    async with opened(database, (80, 24)) as dashboard:
        await dashboard.shows("│ line 0")
        await dashboard.shows("✓ a: worker 1 ready")
        await dashboard.shows("◔ waits for a line matching", r"worker \d+ ready", "1 so far")
        assert marked(dashboard) == ["worker 1 ready"]
        await story.poll(lines("b: FATAL: no memory", first=14))
        await dashboard.shows("✗ b: FATAL: no memory")
        assert marked(dashboard) == ["worker 1 ready", "FATAL"]


async def test_the_marks_follow_an_edit(database):
    job = await Staged.add(database, "build", exec=["make"], contains="linked")
    await job.writes("build", "compiled\nlinked\n")
    async with opened(database) as dashboard:
        await soon(lambda: marked(dashboard) == ["linked"])
        await edit(database, job.id, {"contains": "compiled"}, start=False)
        await soon(lambda: marked(dashboard) == ["compiled"])


async def test_output_stays_text(database):
    job = await Staged.add(database, "build", exec=["make"])
    await job.writes("build", "[/var/log] [b]x \x1b[2J\x07end\n")
    async with opened(database) as dashboard:
        await dashboard.shows("│ [/var/log] [b]x", "end")
        assert "\x1b" not in dashboard.screen() and "\x07" not in dashboard.screen()


async def test_a_presets_sentence_comes_first_and_its_clauses_are_a_key_away(database):
    await rollout(database)
    async with opened(database, (80, 24)) as dashboard:
        title = await dashboard.shows("shop: why not yet", "v shows clauses")
        assert dashboard.lines()[title + 1].strip() == "1 of 2 updated, 2 available"
        assert "updated >= 2" not in dashboard.screen()
        await dashboard.press("v")
        await dashboard.shows("✗ updated >= 2", "updated = 1")
        await dashboard.shows("  would fail on stuck", "stuck = false")
        await dashboard.press("v")
        await dashboard.hides("updated >= 2")


async def test_the_users_own_condition_on_a_preset_is_not_hidden(database):
    story = await rollout(database, until="available >= 3")
    assert (await drawn(database, story))[:2] == ["1 of 2 updated, 2 available", "✗ available >= 3  available = 2"]


async def test_the_key_for_clauses_says_why_a_fleet_has_none(database):
    await fleet(database, "a,b")
    async with opened(database) as dashboard:
        await dashboard.shows("◔ a  ◔ b")
        await dashboard.press("v")
        await dashboard.toasted("select one of its members")


async def test_failure_rules_that_are_not_firing_have_no_tick_and_give_way(database):
    reading = {"a": 0, "b": 0, "armed": 1, "x": 0, "y": 0}
    story = await waiting(database, "job", reading, until="a and b", fail_when="armed and x and y")
    assert [line[:3] for line in await drawn(database, story, height=3)] == ["✗ a", "✗ b"]
    roomy = "\n".join(await drawn(database, story))
    assert "✓" not in roomy and "! part of a failure rule: armed" in roomy and "would fail on x or y" in roomy


async def test_the_stage_is_kept_when_room_is_short_and_the_others_are_named(database):
    stages = [{"name": name, "until": name} for name in ("down", "back", "serving")]
    story = await waiting(database, "reboot", {"down": True, "back": False}, until=None, stages=stages)
    assert await drawn(database, story, height=2) == ["stage 2 of 3: back  passed: down · then: serving"]


async def test_a_queued_watch_says_what_it_waits_for(database):
    first = await waiting(database, "backup")
    await Staged.add(database, "upgrade", tcp="db:5432", after=first.id, timeout="5m")
    async with opened(database) as dashboard:
        await dashboard.press("j")
        title = await dashboard.shows("upgrade: queued")
        assert dashboard.lines()[title + 1].strip() == "waiting for watch 1: backup"
        await dashboard.shows("it has 5m once it begins")


async def test_a_paused_watch_says_until_when_and_its_time_stands_still(database):
    story = await waiting(database, "backup", timeout="1h")
    with clock_at(database, START):
        await client.pause(database, [story.id], 1800)
    async with opened(database, now=START + 600) as dashboard:
        await dashboard.shows("backup: paused")
        await dashboard.shows("paused until 08:30 (20m more)", "P resumes it")
        await dashboard.shows("1h left", "every 1s")


async def test_notes_come_after_the_news_and_a_group_shows_its_members_notes(database):
    group = await fleet(database, "a,b")
    await add_note(database, group.ids["b"], "Sam is at the rack")
    async with opened(database) as dashboard:
        assert await dashboard.shows("note on b", "Sam is at the rack") > await dashboard.shows("◔ a  ◔ b")


async def test_every_kind_fills_exactly_the_room_it_is_given_at_any_size(database):
    steps, ended = await release(database), await fleet(database, "漢字{1..9}.example.com", name="ended")
    await steps.writes("migrate", "漢" * 300 + "\n")
    await add_note(database, steps.id, "word " * 90)
    with clock_at(database, START + 5):
        await client.cancel(database, [ended.id])
    queued = await Staged.add(database, "later", after=steps.id, steps=[{"tcp": "a:1"}, fleet_keys("a,b")])
    for story in (steps, ended, queued, await rollout(database), await waiting(database, "down", DOWN)):
        subject = await subject_of(database, story)
        for width in (1, 7, 20, 41, 200):
            for height in (0, 1, 2, 5, 50):
                scene = Scene(subject, START + 9, width, ASCII if width % 2 else UNICODE, Keymap({}), height == 5)
                assert len(pane_lines(scene, height)) == height


async def test_a_wrapped_verdict_loses_no_word(database):
    words = [f"word{number}" for number in range(20)]
    story = await waiting(database, "job", {"done": False}, {"done": True}, message=" ".join(words))
    assert " ".join(await drawn(database, story, width=60)).split()[:20] == words


async def test_a_progress_bar_shows_its_latest_state(database):
    job = await Staged.add(database, "copy", exec=["rsync"])
    await job.writes("copy", "".join(f"copied {number} of 900\r" for number in range(800)))
    assert (await drawn(database, job))[0] == "│ copied 799 of 900"
