"""Editing an active watch in the form."""

from contextlib import asynccontextmanager

from tests.support.form import opened, stored
from tests.support.waiting import soon
from watchtui._control import client
from watchtui._home.paths import Home
from watchtui._store import queries
from watchtui._store.database import open_database


@asynccontextmanager
async def editing(keys, watch_id=1):
    await stored({**keys, "timeout": "1h"})
    async with open_database(Home.find()) as database:
        watch, definition = await queries.watch(database, watch_id), await queries.definition(database, watch_id)
    async with opened(copy_of=definition, editing=watch) as form:
        yield form


async def test_the_target_is_fixed_and_read_and_the_condition_is_saved(web):
    keys = {"http": web.script("/job", {"ready": 1}), "until": "ready >= 3", "name": "shop"}
    async with editing(keys) as form:
        assert "Timeout" not in await form.shows("Edit watch 1: shop", "false now: ready is 1", "enter save")
        await form.press("ctrl+t")
        await form.shows("An edit keeps the target")
        await form.type("0", "\n")
        assert (await form.started()).keys == keys | {"until": "ready >= 30", "timeout": "1h"}
        [watch] = await form.watches()
        assert [note.text for note in watch.notes] == ["edited until: ready >= 30 (was ready >= 3)"]


async def test_an_emptied_field_removes_its_key_and_the_cursor_starts_on_the_condition():
    async with editing({"log": "app.log", "contains": "up", "fail_contains": "down"}) as form:
        form.inputs.fields["fail_contains"].entry.text = ""
        await form.type("!", "\n")
        assert (await form.started()).keys == {"log": "app.log", "contains": "up!", "timeout": "1h"}


async def test_an_edit_that_changes_nothing_stores_nothing():
    async with editing({"exec": ["echo", "a b"], "stages": [{"match": "a"}], "max_errors": 3}) as form:
        await form.press("enter")
        assert await soon(lambda: form.app.results) == [None]
        assert not (await form.watches())[0].notes


async def test_a_mistake_or_a_verdict_meanwhile_leaves_the_form_open():
    async with editing({"file": "a.json"}) as form:
        await form.type("done ==", "\n")
        await form.shows("Not saved: see Until")
        await client.cancel(form.app.database, [1])
        await form.type(" 1", "\n")
        await form.shows("Not saved: watch 1")


async def test_a_fleets_condition_is_edited_with_its_variable_open():
    async with editing({"each": {"n": "1,2"}, "file": "{n}.json", "until": "part == {n}"}) as form:
        await form.shows("2 members", "Reply of 1", "Need")
        await form.type(" and done", "\n")
        assert (await form.started()).source["until"] == "part == {n} and done"
        assert (await queries.definition(form.app.database, 3)).keys["until"] == 'part == "2" and done'


async def test_steps_offer_only_the_groups_own_keys():
    async with editing({"steps": [{"file": "a"}, {"file": "b"}], "name": "release"}) as form:
        screen = await form.shows("edit that member")
        assert not any(label in screen for label in ("Until", "Need", "Steps"))
        await form.fill("name", " 2")
        await form.press("enter")
        assert (await form.started()).keys["name"] == "release 2"


async def test_a_member_is_edited_by_itself():
    async with editing({"each": {"n": "1,2"}, "file": "{n}.json"}, watch_id=3) as form:
        await form.type("done", "\n")
        assert (await form.started()).keys["until"] == "done"
        assert "until" not in (await queries.definition(form.app.database, 2)).keys
