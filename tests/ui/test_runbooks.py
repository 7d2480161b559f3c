"""A release from the dashboard: its waves, its question, its failure, and the keys that go on from there."""

from pathlib import Path

import pytest

from tests.support.dashboard import opened, waiting
from tests.support.histories import Staged, clock_at, time_zone
from tests.support.night import (
    RELEASE_NOW,
    asking_release,
    deployed,
    failing_release,
    rollback_failed,
    rolled_back_release,
    rolling_release,
    unwind,
)
from tests.support.story import DENIED, START
from tests.support.waiting import soon
from watchtui._control import client
from watchtui._core.verdicts.groups import polling
from watchtui._core.watch import Reason, State
from watchtui._store import queries
from watchtui._store.stored_watches import unit_of_work


def small(database, now=RELEASE_NOW):
    return opened(database, (80, 24), now)


async def newest(database):
    return [watch async for watch in queries.watches(database)][-1]


@pytest.mark.parametrize(
    ("stage", "rollback"),
    [(failing_release, "rolling back"), (rolled_back_release, "rolled back"), (rollback_failed, "ROLLBACK FAILED")],
)
async def test_with_no_key_pressed_a_failure_shows_its_path_its_output_and_its_rollback_once(database, stage, rollback):
    await stage(database)
    async with small(database) as dashboard:
        await dashboard.shows("│ copying assets")
        facts = ["fleet › web03 › deploy", "exited 7", "no space left on /srv", rollback]
        assert [dashboard.screen().count(fact) for fact in facts] == [1, 1, 1, 1], dashboard.screen()


async def test_the_cursor_begins_on_a_failed_release_and_its_row_has_the_cause_once_the_cursor_leaves(database):
    await waiting(database, "other")
    await rolled_back_release(database)
    async with opened(database, (140, 30), RELEASE_NOW) as dashboard:
        await dashboard.shows("│ cp: no space left on /srv")
        await dashboard.press("k")
        row = await dashboard.shows("▹ release 4.2", "rolled back")
        assert "fleet › web03 › deploy: exited 7: cp: no space left" in dashboard.lines()[row + 1]


async def test_a_failure_that_comes_while_it_is_selected_is_not_spelled_out_again_by_its_toast(database):
    release = await failing_release(database)
    async with small(database) as dashboard:
        await unwind(release)
        await dashboard.toasted("Failed")
        await dashboard.shows("↶ rolled back")
        assert dashboard.screen().count("no space left") == 1


async def test_enter_goes_to_the_failure(database):
    await rollback_failed(database)
    async with small(database) as dashboard:
        await dashboard.shows("enter details")
        await dashboard.press("enter")
        await dashboard.shows("✗ fleet › web03 › deploy: exited 7")
        await dashboard.shows("unpacking 4.2")
        await dashboard.shows("ROLLBACK FAILED: undo migrate: exited 1")
        await dashboard.press("tab", "G")
        await dashboard.shows("8 not reached")


async def test_a_release_under_way_shows_its_waves_its_budget_who_is_in_flight_and_what_is_next(database):
    await rolling_release(database, fleet_keys={"max_failures": 2})
    async with small(database) as dashboard:
        await dashboard.shows("wave 2 of 4 · 2 more may fail · next: web05, web06")
        await dashboard.shows("in flight: web03, web04")
        await dashboard.shows("wave 2  ✓ web02  ◔ web03  ◔ web04")
        await dashboard.shows('healthy: version is "4.1": web04')
        await dashboard.shows("─ fleet › web03 › deploy")
        await dashboard.shows("last output 45s ago")


async def test_a_tolerated_failure_uses_up_the_budget_and_is_not_shown_as_the_releases_cause(database):
    release = await failing_release(database, fleet_keys={"max_failures": 1})
    await release.prints("fleet › web03 › undo deploy", at=START + 250, exit_code=0)
    async with opened(database, (120, 36), RELEASE_NOW) as dashboard:
        await dashboard.shows("wave 3 of 4 · no more may fail")
        await dashboard.shows("release 4.2: running")
        await dashboard.shows("✗ 1", "deploy: failed: exited 7", "web03")


async def test_a_scheduled_watch_shows_when_it_starts(database):
    with time_zone("UTC"):
        await Staged.add(database, "upgrade", tcp="db:5432", at="11:30")
        async with small(database, START) as dashboard:
            await dashboard.shows("queued", "upgrade", "starts Fri 11:30")
            await dashboard.shows("starts at 11:30, in 3h30m")


async def test_a_question_is_toasted_rung_counted_and_stays_in_view_until_it_is_answered(database):
    await waiting(database, "other")
    async with small(database) as dashboard:
        rung = []
        dashboard.app.bell = lambda: rung.append(True)
        release = await asking_release(database)
        await dashboard.toasted("Waits for approval\nrelease 4.2 › fleet: Is the canary well?")
        await dashboard.shows("1 TO APPROVE")
        assert (rung, dashboard.app.title) == ([True], "watchtui: 1 TO APPROVE, 2 active, 0 unseen")
        await dashboard.press("escape", "/", *"other", "enter")
        await dashboard.shows("? release 4.2 › fleet: Is the canary well?", "a approve", "A reject")
        await dashboard.press("enter")
        await dashboard.shows("Is the canary well?", "esc to answer")
        await client.answer(database, release.id, approved=True)
        await dashboard.hides("Is the canary well?")
        assert "APPROVE" not in dashboard.app.title


async def test_approving_shows_what_has_held_and_what_will_follow_and_needs_a_yes(database):
    release = await asking_release(database)
    question = release.ids["Is the canary well?"]
    async with small(database) as dashboard:
        await dashboard.press("a")
        rows = ["What has held", "banner, migrate", "fleet: web01", "What will follow", "wave 2: web02, web03, web04"]
        found = [await dashboard.shows("│", row) for row in rows]
        assert found == sorted(found)
        await dashboard.press("enter")
        assert (await queries.watch(database, question)).active
        await dashboard.press("a", "y")
        await dashboard.shows("wave 2 of 4")
    assert (await queries.watch(database, question)).state is State.DONE


async def test_rejecting_says_what_will_be_undone(database):
    release = await asking_release(database)
    async with small(database) as dashboard:
        await dashboard.press("A")
        await dashboard.shows("undone: fleet › web01 › deploy; migrate")
        await dashboard.shows("cleaned up: banner")
        await dashboard.press("y")
        await dashboard.shows("↶ rolling back: fleet › web01 › undo deploy")
    assert (await queries.watch(database, release.ids["Is the canary well?"])).reason is Reason.REJECTED


async def test_of_two_questions_the_keys_answer_the_selected_one(database):
    first, second = [await Staged.add(database, name, approve=f"Is {name} well?") for name in ("one", "two")]
    async with small(database) as dashboard:
        await dashboard.press("j")
        await dashboard.shows("? two: Is two well? (and 1 more)")
        await dashboard.press("a", "y")
        await dashboard.shows("? one: Is one well?")
    assert [(await queries.watch(database, each.id)).state for each in (first, second)] == [State.ACTIVE, State.DONE]


async def test_rollback_and_retry_show_their_dry_runs_and_go_on_from_the_newest_run(database):
    release = await rolled_back_release(database, rollback="manual")
    async with small(database) as dashboard:
        await dashboard.shows("! not undone: fleet › web04, web03, web02, web01 › deploy; migrate")
        await dashboard.press("B")
        await dashboard.shows("fleet › web04 › undo deploy: run ./deploy web04 --previous")
        assert (await newest(database)).id == release.id
        await dashboard.press("y")
        await dashboard.shows("↶ rolling back")
        rollback = await unwind(Staged(database, await newest(database)), RELEASE_NOW)
        await dashboard.shows("↶ rolled back")
        await dashboard.shows("wave 2  ↶ web02  ✗ web03  ↶ web04")
        await dashboard.shows("failed", f"see watch {rollback.id}")
        await dashboard.press("G")
        await dashboard.shows(f"watch {rollback.id} went on from here: a rollback, done")
        await dashboard.press("F")
        await dashboard.shows(f"goes on from the newest run: watch {rollback.id}")
        await dashboard.shows("2. migrate: run ./migrate 4.2")
        await dashboard.press("y")
        await dashboard.shows("1 active")
    assert (await newest(database)).retry_of == rollback.id


async def test_a_plain_watch_is_retried_and_a_lost_environment_is_named_before_the_yes(database):
    job = await Staged.add(database, "backup", exec="./backup")
    await job.prints("backup", "disk full", exit_code=1)
    for file in Path(database.home.environment).iterdir():
        file.unlink()
    async with small(database) as dashboard:
        await dashboard.press("F")
        await dashboard.shows("It will run in the dashboard's folder")
        await dashboard.press("y")
        await dashboard.shows("1 active")
    assert (await newest(database)).retry_of == job.id


async def test_a_saved_runbook_starts_from_the_palette_after_its_variables_and_its_dry_run(database):
    Path(database.home.saved).mkdir(parents=True)
    Path(database.home.saved, "release.yaml").write_text(
        "name: release {version}\nvars: {version: null}\ntimeout: 1h\nsteps: [{exec: [./deploy, '{version}']}]\n"
    )
    async with small(database) as dashboard:
        await dashboard.press(":", *"release")
        await dashboard.shows("Start @release")
        await dashboard.press("enter")
        await dashboard.shows("version", "required")
        await dashboard.press(*"4.2", "enter")
        await dashboard.shows("run ./deploy 4.2")
        await dashboard.press("n")
        await dashboard.hides("Start release 4.2?")
        assert await queries.ids(database) == set()
        await dashboard.press("enter")
        await dashboard.shows("Start release 4.2?")
        await dashboard.press("y")
        await dashboard.shows("▸", "release 4.2")


async def test_undo_steps_come_last_and_those_not_needed_are_no_trouble(database):
    steps = [
        {"name": "migrate", "exec": "./migrate", "undo": {"exec": "./restore"}},
        {"name": "up", "http": "http://a/"},
    ]
    release = await Staged.add(database, "release", steps=steps)
    async with opened(database) as dashboard:
        await dashboard.press("l")
        await dashboard.shows("undo migrate", "only if needed")
        assert dashboard.listed() == ["release", "migrate", "up", "undo migrate"]
        await release.prints("migrate", exit_code=0)
        await release.poll("up", {})
        await dashboard.shows("undo migrate", "not needed")
        await dashboard.shows("release: done")
        assert "cancelled" not in dashboard.screen()


async def test_a_watch_with_a_cleanup_reads_as_that_watch(database):
    await Staged.add(database, "backup", exec="./backup", cleanup={"exec": "./unlock"})
    group = Staged(database, await newest(database))
    await group.prints("backup", "copied 3 of 9")
    async with small(database) as dashboard:
        await dashboard.shows("active", "backup", "copied 3 of 9")
        await dashboard.shows("backup: running", "./backup")
        await dashboard.shows("│ copied 3 of 9")
        assert "held" not in dashboard.screen() and "step" not in dashboard.screen()


async def test_a_stalled_job_is_marked_and_toasted(database):
    job = await Staged.add(database, "backup", exec="./backup", stall_after="5m")
    await job.prints("backup", "copying")
    async with small(database, START + 400) as dashboard:
        await job.prints("backup", at=START + 400)
        await dashboard.shows("backup", "! 53m", "stalled · ")
        await dashboard.shows("stalled: no output for 6m")
        await dashboard.toasted("Stalled\nbackup")


async def test_a_job_that_outlives_its_verdict_is_shown_and_its_end_is_noticed(database):
    job = await Staged.add(database, "backup", exec="./backup", timeout="1m")
    await job.prints("backup", "copying", at=START + 60)
    await client.mark_seen(database, [job.id])
    async with small(database) as dashboard:
        await dashboard.shows("0 active · 1 job left running")
        await dashboard.shows("timed_out", "job still runs")
        await dashboard.shows("the job still runs · x kills it")
        with clock_at(database, RELEASE_NOW):
            async with unit_of_work(database) as (work, _):
                await polling.job_ended(work, job.id, 3, ran=True, killed=False)
        await dashboard.toasted("A job has ended after its verdict\nbackup")
        await dashboard.shows("the job exited 3")
        await dashboard.hides("still runs")


async def test_a_wave_too_large_for_its_line_is_counted(database):
    release = await asking_release(database, hosts="web01,h{001..199}")
    await deployed_after_approval(release)
    async with opened(database, (80, 36), RELEASE_NOW) as dashboard:
        await dashboard.shows("wave 2  ✓ h001  ◔ h002  ◔ h003")
        await dashboard.shows("wave 3  . 100  of 100 members")


async def deployed_after_approval(release):
    with clock_at(release.database, START + 200):
        await client.answer(release.database, release.id, approved=True)
    await deployed(release, "h001", START + 210)


async def test_a_cleanup_that_fails_is_the_cause(database):
    steps = [{"name": "drain", "http": "http://a/", "cleanup": {"name": "undrain", "http": "http://b/"}}]
    release = await Staged.add(database, "release", steps=steps)
    await release.poll("drain", {})
    await release.poll("undrain", DENIED)
    async with small(database) as dashboard:
        await dashboard.shows("✗ undrain: can't be read: HTTP 401")
        await soon(lambda: dashboard.screen().count("HTTP 401") == 1)
