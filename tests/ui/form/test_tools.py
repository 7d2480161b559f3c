"""Tools and links in the form."""

import pytest

from tests.support.form import opened
from tests.support.waiting import soon
from watchtui._home.config import Config

MANIFEST = """
id: lab
tools:
  status:
    description: How a device is doing.
    protocol: http
    parameters:
      host: {required: true, description: The device's name}
      slot: {type: integer, default: 1}
      token: {type: secret}
    request: {method: GET, url: "BASE/{args.host}", headers: {X-Key: "{args.token}"}}
    watch: {until: healthy, fail_when: broken, every: 7s}
  poke:
    protocol: http
    request: {method: POST, url: "BASE/poke"}
  wipe:
    protocol: http
    destructive: true
    request: {method: POST, url: "BASE/wipe"}
"""


@pytest.fixture(autouse=True)
def lab(watchtui_home, web):
    (watchtui_home / "connectors").mkdir()
    (watchtui_home / "connectors" / "lab.yaml").write_text(MANIFEST.replace("BASE", web.base))


async def test_tools_are_listed_and_complete():
    async with opened() as form:
        await form.type("lab")
        screen = await form.shows("lab.status  How a device is doing.", "lab.poke")
        assert "lab.wipe" not in screen
        await form.press("right")
        await form.shows("required: The device's name", "slot", "preset: healthy", "preset: 7s", "fail_when: broken")


async def test_tab_leads_to_until_and_then_to_the_parameters(web):
    web.script("/sw1", {"healthy": False, "echo": "sesame-sesame"})
    async with opened((80, 30)) as form:
        await form.type("lab.status", "\t")
        await form.shows('needs the argument "host"')
        assert form.app.focused is form.inputs.fields["until"].entry
        await form.type("\t", "sw1", "\t\t", "sesame-sesame", "\t")
        screen = await form.shows("false now: healthy is false", 'echo  "***"')
        assert "sesame" not in screen
        await form.press("enter")
        assert (await form.started()).keys["args"] == {"host": "sw1", "token": "{hidden.1}"}


@pytest.mark.parametrize(("typed", "label", "words"), [("", "host", "needs the"), ("a\tx", "slot", "whole number")])
async def test_a_bad_argument_is_shown_beside_its_parameter(typed, label, words):
    async with opened() as form:
        await form.type("lab.status")
        await form.shows("slot")
        await form.type("\t\t", typed, "\n")
        await form.shows(f"Not started: see {label}")
        assert words in form.below(label)


async def test_the_presets_failure_is_pointed_out(web):
    web.script("/sw1", {"healthy": False, "broken": True})
    async with opened() as form:
        await form.type("lab.status")
        await form.shows("slot")
        await form.type("\t\t", "sw1", "\t")
        await form.shows("the preset's failure condition is true")


async def test_a_tool_that_is_not_safe_runs_only_on_its_key(web):
    async with opened() as form:
        await form.type("lab.poke", "\t")
        await form.shows("This tool may change something")
        assert web.requests() == []
        await form.press("ctrl+r")
        await soon(lambda: web.requests("/poke"))


async def test_a_destructive_tool_is_never_run(web):
    async with opened() as form:
        await form.type("lab.wipe")
        await form.press("ctrl+r")
        await form.shows("is destructive")
        await form.press("enter")
        await form.shows("Not started: see Target")
        assert web.requests() == []


async def test_a_link_becomes_its_preset(web):
    web.script("/job/app/18/api/json", {"building": True, "result": None, "_class": "FreeStyleBuild"})
    async with opened(config=Config(connectors={"jenkins": {"base_url": web.base}})) as form:
        await form.type(web.url("/job/app/18/console"), "\t")
        await form.shows("watched with jenkins.get_build", "false now: building is true")
        await form.press("enter")
        keys = (await form.started()).keys
        assert (keys["tool"], keys["args"]) == ("jenkins.get_build", {"job_path": "job/app", "build_number": "18"})


async def test_a_link_can_be_watched_as_a_plain_url(web):
    async with opened() as form:
        await form.type(url := web.url("/job/app/18/"))
        await form.press("ctrl+t", "enter")
        assert (await form.started()).keys == {"http": url, "timeout": "30m"}


async def test_a_page_that_names_no_build_needs_a_condition(web):
    async with opened() as form:
        await form.type(web.script("/job/app/", "<h1>app</h1>"), "\n")
        await form.shows("Not started: see Target")
        assert "not the link of one build" in form.below("Target")
        assert await form.watches() == []
        await form.type("\t", "reachable", "\n")
        assert (await form.started()).keys["until"] == "reachable"
