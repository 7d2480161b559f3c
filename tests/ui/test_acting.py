"""Acting in place: pausing, skipping, notes, saving, the report, and running a group again."""

from pathlib import Path

import pytest
import yaml
from textual.events import Paste

from tests.support.dashboard import opened, waiting
from tests.support.histories import Staged
from tests.support.story import DENIED
from tests.support.waiting import soon
from watchtui._control import client, editing
from watchtui._core.verdicts.groups.policy import needed
from watchtui._store import queries

FLEET = {"each": {"host": "web{1..3}"}, "http": "http://{host}/"}


def pages(names):
    return [{"name": name, "http": f"http://{name}/"} for name in names]


async def standing(group):
    tree = await queries.watch(group.database, group.id)
    return " ".join(each.shown_phase or each.state for each in tree.walk())


@pytest.fixture(autouse=True)
def no_tmux(monkeypatch):
    monkeypatch.delenv("TMUX", raising=False)


async def newest(database):
    return [watch async for watch in queries.watches(database)][-1]


async def test_a_group_is_paused_and_resumed_with_its_members(database):
    group = await Staged.add(database, "top", **FLEET)
    async with opened(database) as dashboard:
        await dashboard.press("p", *"5m", "enter")
        await dashboard.shows("P resume")
        paused = await queries.watch(database, group.id)
        assert paused.resume_at - paused.paused_at == pytest.approx(300)
        await dashboard.press("l", "j", "P")
        await dashboard.toasted("Can't resume: it is paused with its group; resume top.")
        await dashboard.press("h", "P")
        await dashboard.toasted("Resumed top.")
    assert await standing(group) == "polling polling polling polling"


async def test_skipping_a_step_asks_and_then_begins_the_next(database):
    group = await Staged.add(database, "top", steps=pages("ab"))
    async with opened(database) as dashboard:
        await dashboard.press("l", "j", "X")
        await dashboard.shows("Skip a?")
        await dashboard.press("y")
        await dashboard.toasted("Skipped a.")
    assert await standing(group) == "polling cancelled polling"


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ("X", "Can't skip: it is a whole group"),
        ("jX", "Can't skip: it is not a member of a group; cancel it."),
        ("ljd", "Can't delete: it is a member of a group"),
        ("ljjr", "Can't poll now: it has not begun."),
        ("P", "Can't resume: it is not paused."),
        ("F", "Can't retry what didn't hold: it has not ended yet."),
        ("B", "Can't roll back: it has no undo steps."),
        ("a", "Can't approve: no question is open."),
        ("jl", "Can't show the members"),
    ],
)
async def test_a_key_that_does_not_apply_says_why(database, keys, reason):
    await Staged.add(database, "top", steps=pages("ab"))
    await waiting(database, "plain")
    async with opened(database) as dashboard:
        await dashboard.press(*keys)
        await dashboard.toasted(reason)


async def test_a_note_that_could_not_be_stored_is_offered_again_and_reaches_the_report(database):
    await waiting(database, "deploy")
    async with opened(database) as dashboard:
        await database.read("PRAGMA query_only = ON")
        await dashboard.press("N", *"[b]ok", "enter")
        await dashboard.toasted("readonly database")
        await database.read("PRAGMA query_only = OFF")
        await dashboard.press("N", "enter")
        await dashboard.toasted("Added a note to deploy.")
        await dashboard.press("C")
        await soon(lambda: "[b]ok" in dashboard.app.clipboard and "deploy" in dashboard.app.clipboard)


async def test_saving_asks_before_it_replaces_a_file(database):
    await Staged.add(database, "top", **FLEET)
    path = Path(database.home.saved, "up.yaml")
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    async with opened(database) as dashboard:
        await dashboard.press("W", *"../x", "enter")
        await dashboard.shows("letters")
        await dashboard.press("ctrl+u", *"up", "enter")
        await dashboard.shows("@up exists already")
        assert path.read_text() == "mine"
        await dashboard.press("enter")
        await dashboard.toasted("Saved as @up")
    assert FLEET.items() <= yaml.safe_load(path.read_text()).items()


async def test_a_group_is_copied_as_it_was_written(database):
    await Staged.add(database, "top", **FLEET)
    async with opened(database) as dashboard:
        await dashboard.press("Y")
        await soon(lambda: dashboard.app.clipboard)
        assert FLEET.items() <= yaml.safe_load(dashboard.app.clipboard).items()


async def test_an_edit_changes_the_watch_itself(database):
    group = await Staged.add(database, "top", file="flag")
    async with opened(database) as dashboard:
        await dashboard.press("E")
        await soon(lambda: dashboard.app.screen is not dashboard.app.main)
        await dashboard.press("ctrl+u", *"file.size > 3", "enter")
        await soon(lambda: dashboard.app.screen is dashboard.app.main)
    assert (await newest(database)).id == group.id
    assert (await queries.definition(database, group.id)).keys["until"] == "file.size > 3"


async def test_a_fleet_runs_again_with_its_own_hosts_and_edits(database, tmp_path):
    (hosts := tmp_path / "hosts").write_text("a\nb\n")
    group = await Staged.add(database, "top", each={"host": f"@{hosts}"}, file="{host}.up", every="7s")
    await editing.edit(database, group.ids["b"], {"every": "9s"}, start=False)
    await client.cancel(database, [group.id])
    hosts.unlink()
    async with opened(database) as dashboard:
        await dashboard.press("R", "y")
        await dashboard.shows("1 active")
    assert [(each.name, each.every) for each in (await newest(database)).members] == [("a", 7), ("b", 9)]


async def test_a_retry_leaves_out_a_job_that_held_and_members_that_held_or_were_skipped(database):
    steps = [{"name": "migrate", "exec": ["true"]}, {"name": "fleet", **FLEET}, *pages(["shop"])]
    group = await Staged.add(database, "top", steps=steps)
    await group.prints("migrate", exit_code=0)
    await group.poll("web1", {})
    await client.skip(database, [group.ids["web2"]])
    await group.poll("web3", DENIED)
    async with opened(database) as dashboard:
        await dashboard.shows("F retry")
        await dashboard.press("R")
        await dashboard.shows("1. migrate: run true")
        await dashboard.press("n", "F")
        await dashboard.shows("1. migrate: has held, and stays so")
        await dashboard.shows("web2: is skipped")
        await dashboard.press("y")
        await dashboard.shows("1 active")
    assert [each.name for each in (await newest(database)).walk() if each.active] == ["top", "fleet", "web3", "shop"]


@pytest.mark.parametrize("need", [3, "75%"])
async def test_a_retry_needs_only_as_many_as_were_lacking(database, need):
    group = await Staged.add(database, "top", all=pages("abcd"), need=need)
    for name in "abcd":
        await group.poll(name, {} if name == "a" else DENIED)
    async with opened(database) as dashboard:
        await dashboard.press("F", "y", "q")
    retry = await newest(database)
    assert (retry.counts.held, needed(retry.policy, retry.counts)) == (1, 3)


async def test_a_member_runs_again_by_itself_with_its_secret_still_hidden(database):
    group = await Staged.add(
        database, "top", each={"host": "a,b"}, vars={"token": "s3cr3tvalue"}, file="{host}.{token}"
    )
    async with opened(database) as dashboard:
        await dashboard.press("l", "j", "R")
        await dashboard.shows("won't count for its group")
        await dashboard.press("y", "q")
    again = await newest(database)
    stored, original = [await queries.definition(database, each) for each in (again.id, group.ids["a"])]
    assert (again.name, again.timeout, stored.keys) == ("a", 3600, original.keys)
    assert "s3cr3tvalue" not in repr([again, stored])


async def test_all_the_lines_of_a_paste_go_into_a_note(database):
    story = await waiting(database, "deploy")
    async with opened(database) as dashboard:
        await dashboard.press("N")
        dashboard.app.post_message(Paste("one\ntwo"))
        await dashboard.shows("one two")
        await dashboard.press("enter", "q")
    assert [note.text for note in (await queries.watch(database, story.id)).notes] == ["one two"]
