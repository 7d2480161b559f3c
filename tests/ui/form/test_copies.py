"""Editing a copy of a watch."""

from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest

from tests.support.form import opened, stored
from tests.support.histories import without_runner
from watchtui._control import client, reruns
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.errors import WatchtuiError
from watchtui._home.config import Config
from watchtui._home.environment import load_environment
from watchtui._home.paths import Home
from watchtui._store import queries
from watchtui._store.database import open_database

CASES = [{"when": "late", "text": "at last"}, {"text": "done"}]
UNUSUAL = {
    "command": {"run": ["printf", "%s", "a b"], "ok_codes": [0, 3]},
    "name": "two\nlines \x1b[2J",
    "stages": [{"name": "one", "until": "a"}, {"match": "b\\d"}],
    "max_polls": 5,
    "message": CASES,
    "progress": False,
    "notify": [],
    "on_fail": {"run": ["touch", "x"]},
}
BUILD = {"tool": "jenkins.get_build", "args": {"job_path": "app", "build_number": 18}, "timeout": 60}


@asynccontextmanager
async def dashboard(config=None):
    async with open_database(Home.find()) as database:
        yield SimpleNamespace(home=database.home, database=without_runner(database), config=config or Config())


async def run_again(database, config, watch_id):
    return (await reruns.start(database, config, await reruns.plan_fresh_run(database, config, watch_id))).id


@pytest.fixture
def jenkins(web):
    return Config(connectors={"jenkins": {"base_url": web.base}})


@pytest.mark.parametrize(
    "keys", [UNUSUAL, {"file": "4242", "timeout": 5}, {"command": "$ odd\necho\n", "timeout": 5}, BUILD]
)
async def test_an_untouched_copy_is_the_same_definition(keys, jenkins):
    original = await stored(keys, config=jenkins)
    async with opened(copy_of=original, config=jenkins) as form:
        assert "\x1b" not in form.screen()
        await form.press("enter")
        copy = await form.started()
        assert (copy.keys, copy.folder) == (keys, "/")


async def test_a_copy_shows_what_is_set_and_an_edit_changes_nothing_else():
    async with opened((100, 40), copy_of=await stored(UNUSUAL)) as form:
        await form.shows("printf %s 'a b'", "touch", "the original's cases are kept")
        await form.fill("ssh", "box")
        await form.fill("max_polls", "0")
        await form.press("enter")
        edited = {"command": UNUSUAL["command"] | {"ssh": "box"}, "max_polls": "50"}
        assert (await form.started()).keys == UNUSUAL | edited


async def test_a_json_body_stays_json_when_the_url_is_edited(web):
    http = {"url": web.url("/a"), "method": "POST", "body": {"n": 1}}
    async with opened(copy_of=await stored({"http": http, "timeout": 5})) as form:
        await form.type("b\n")
        assert (await form.started()).keys["http"] == http | {"url": web.url("/ab")}


async def test_a_copy_uses_the_originals_secret_without_showing_it(web):
    http = {"url": web.script("/a", {"echo": "sesame-sesame"}), "headers": {"X-Token": "sesame-sesame"}}
    async with opened(copy_of=await stored({"http": http, "timeout": 5})) as form:
        await form.type("\t")
        assert "sesame" not in await form.shows("X-Token: {hidden.1}", 'echo  "***"')
        assert web.requests()[0].headers["X-Token"] == "sesame-sesame"


async def test_an_edited_argument_is_the_users_own(jenkins):
    add_context = AddContext(fixed={"args": {}, "result": {"id": 3}}, outside=("job_path", "build_number"))
    async with opened(copy_of=await stored(BUILD, add_context, jenkins), config=jenkins) as form:
        await form.fill("build_number", "0")
        await form.press("enter")
        copy = (await form.started()).add_context
        assert (copy.outside, copy.fixed["result"], copy.fixed["args"]["build_number"]) == (
            ("job_path",),
            {"id": 3},
            180,
        )


async def test_a_watch_runs_again_as_it_was_added(jenkins):
    add_context = AddContext(fixed={"result": {"id": 3}}, quiet=("on_fail",), link=2)
    original = await stored(BUILD, add_context, jenkins)
    async with dashboard(jenkins) as app:
        assert await run_again(app.database, jenkins, 1) == 2
        again = await queries.definition(app.database, 2)
    kept = again.add_context
    assert (again.keys, kept.fixed["result"], kept.quiet) == (BUILD, {"id": 3}, ("on_fail",))
    assert load_environment(Home.find(), again.environment) == load_environment(Home.find(), original.environment)


async def test_a_secret_that_was_not_kept_is_asked_for_again(web):
    original = await stored({"http": {"url": web.url(), "headers": {"X-Token": "sesame-sesame"}}, "timeout": 5})
    async with dashboard() as app:
        await client.cancel(app.database, [1])
        with pytest.raises(WatchtuiError, match="no longer kept"):
            await run_again(app.database, app.config, 1)
    async with opened(copy_of=original) as form:
        await form.press("enter")
        await form.shows("Not started: see Headers", "was not kept")
