"""Fleets, steps and saved definitions."""

from pathlib import Path

import pytest

from tests.support.form import opened, stored
from tests.support.waiting import soon
from watchtui._core.errors import Refusal
from watchtui._home.config import Config
from watchtui._home.paths import Home
from watchtui._store import queries
from watchtui._ui.form.original import original_of

RELEASE = """
name: release {version}
vars: {version: null, folder: out, token: null}
timeout: 2h
steps:
  - {name: built, file: "{folder}/app-{version}.tar"}
  - {name: publish, exec: [echo, "{token}"]}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, text):
    (saved := Path(Home.find().saved)).mkdir(parents=True, exist_ok=True)
    (saved / f"{name}.yaml").write_text(text)


async def members(form):
    await form.started()
    return (await queries.watch(form.app.database, form.app.results[0])).members


async def test_a_fleet_is_counted_and_only_its_first_member_is_read(web):
    web.script("/web01", {"host": "old"})
    async with opened() as form:
        await form.type(f"{web.base}/{{host}}", "\t", "web{01..12}", "\t", 'host == "{host}"')
        await form.shows("12 members: web01, web02, …, web12", "Reply of web01", 'false now: host is "old"', "Need")
        assert {request.path for request in web.requests()} == {"/web01"}
        await form.fill("need", "90%")
        await form.press("enter")
        assert [member.name for member in await members(form)] == [f"web{n:02}" for n in range(1, 13)]
        assert (await form.started()).keys["need"] == "90%"


async def test_values_come_from_a_file_and_two_variables_give_every_combination(tmp_path):
    (tmp_path / "sites.txt").write_bytes(b"# ours\r\nams\r\nfra\r\n")
    async with opened() as form:
        await form.type("{site}/{part}.tar", "\t", "@sites.txt", "\t", "a,b,c")
        await form.shows("2 values: ams, fra", "3 values, 6 members in all")
        await form.press("enter")
        assert len(await members(form)) == 6


async def test_a_variable_in_the_ssh_host_is_asked_for_too():
    async with opened() as form:
        await form.type("$ uptime")
        await form.fill("ssh", "{host}")
        await form.shows("web1,web2 or")
        await form.fill("host", "a,b")
        await form.press("enter")
        assert [member.target for member in await members(form)] == ["a: uptime", "b: uptime"]


@pytest.mark.parametrize(
    ("values", "words"), [("a{1-3}", "is not a range"), ("a{1..9}", "limit of 5"), ("@no", "no can't")]
)
async def test_a_mistake_in_the_values_is_shown_under_them(values, words):
    async with opened(config=Config(max_active=5)) as form:
        await form.type("{part}.tar", "\t", values)
        await soon(lambda: words in form.below("{part}"))
        await form.press("enter")
        await form.shows("Not started: see {part}")


async def test_braces_without_values_stay_as_text_once_that_has_been_said():
    async with opened() as form:
        await form.type("$ awk '{print}' x", "\n")
        await form.shows("{print} has no values")
        await form.press("enter")
        assert (await form.started()).keys == {"command": "awk '{print}' x", "timeout": "30m"}


async def test_steps_need_no_target_and_a_refusal_names_the_member():
    async with opened() as form:
        await form.fill("steps", "[{file: a}, {file: b, every: soon}]")
        await form.press("enter")
        await form.shows("Not started: see Steps", "member 2: every")
        form.inputs.fields["steps"].entry.text = "[{file: a}, {file: b}]"
        await form.press("enter")
        assert [member.target for member in await members(form)] == ["a", "b"]


@pytest.mark.parametrize(
    "keys",
    [
        {"each": {"part": ["a,b", "c"]}, "file": "{part}.tar", "need": 1, "fail_fast": True, "timeout": 5},
        {"each": {"n": "1,2"}, "file": "x", "until": "size > {n}", "timeout": 5},
        {"vars": {"v": "1"}, "steps": [{"file": "{v}"}, {"each": {"n": "1,2"}, "file": "{n}"}], "timeout": 5},
    ],
    ids=["fleet", "fleet by condition", "steps"],
)
async def test_an_untouched_copy_of_a_group_is_the_same_definition(keys):
    async with opened(copy_of=await stored(keys)) as form:
        await form.press("enter")
        assert (await form.started()).source == keys


async def test_a_copy_has_the_values_that_were_given_to_the_original():
    original = await stored({"vars": {"v": None}, "file": "app-{v}", "timeout": 5}, variables={"v": "4.2"})
    async with opened(copy_of=original) as form:
        await form.shows("v=4.2")
        await form.press("enter")
        assert (await form.started()).keys["file"] == "app-4.2"


async def test_a_members_copy_has_its_groups_timeout_and_an_inner_group_has_none(database):
    await stored({"all": [{"each": {"n": "1,2"}, "file": "{n}"}], "timeout": "9m"})
    _, inner, member, _ = (await queries.watch(database, 1)).walk()
    assert original_of(await queries.definition(database, member.id), None).keys["timeout"] == "9m"
    with pytest.raises(Refusal, match="copy the outermost"):
        original_of(await queries.definition(database, inner.id), None)


async def test_a_saved_definition_completes_and_asks_for_its_variables():
    save("release", RELEASE)
    async with opened() as form:
        await form.type("@re")
        await form.shows("Saved definitions", "→ @release")
        await form.press("right")
        assert "Until" not in await form.shows("required", "built", "exec echo")
        await form.press("enter")
        await form.shows("Not started: see version", "has no value")
        await form.type("\t", "4.2", "\t\t", "sesame-sesame")
        assert "sesame" not in await form.shows("••••••")
        await form.press("enter")
        assert "sesame" not in await form.shows("Start release 4.2?", "publish: run echo")
        await form.press("y")
        assert [member.target for member in await members(form)] == ["out/app-4.2.tar", "echo ***"]
        assert (await form.started()).keys == {"name": "release 4.2", "timeout": "2h", "group": "steps"}


async def test_a_timeout_is_laid_over_each_watch_of_a_saved_file():
    save("two", "- {file: a, timeout: 2h}\n- {vars: {n: 1}, file: 'b{n}', timeout: 2h}")
    async with opened() as form:
        await form.type("@two", "\t", "7", "\t", "5m", "\n")
        assert (await form.started()).keys == {"file": "a", "timeout": "5m"}
        assert {watch.target for watch in await form.watches()} == {"a", "b7"}


@pytest.mark.parametrize(
    ("typed", "words"), [("@broke", 'did you mean "broken"'), ("@broken", "broken.yaml"), ("@odd", "untl")]
)
async def test_a_saved_definition_that_cannot_be_used_says_why(typed, words):
    save("broken", "file: [")
    save("odd", "{file: a, untl: b}")
    async with opened((160, 24)) as form:
        await form.type(typed, "\n")
        await form.shows("Not started: see Target", words)
        assert await form.watches() == []
