"""How the form looks. After a change that is meant, run pytest with --snapshot-update and look at the pictures."""

import json

import pytest

from tests.support.form import Form, Host
from watchtui._home.config import Config
from watchtui._home.paths import Home
from watchtui._home.saved import write_saved
from watchtui._ui.themes import install_themes

JOB = {"state": "rolling", "spec": {"replicas": 3}, "status": {"ready": 1}, "pods": [{"name": "a", "phase": "Pending"}]}
RELEASE = """
name: release {version}
vars: {version: null, port: 8080}
timeout: 2h
steps:
  - {name: migrate, exec: [./migrate, "{version}"]}
  - {name: fleet, each: {host: "web{01..12}"}, http: "http://{host}:{port}/version"}
"""


async def empty(form):
    await form.shows("A target can be")


async def workbench(form):
    await form.type("$ cat job.json", "\t")
    await form.press("ctrl+r")
    await form.shows("rolling")
    await form.type("status.ready >= spec.replicas", "\t", 'stat == "failed"')
    await form.shows("false now: status.ready is 1,", "spec.replicas is 3", "stat is not in the reading")


async def refused(form):
    await form.type("report.pdf", "\t")
    await form.shows("false now")
    await form.fill("max_polls", "many")
    await form.press("enter")
    await form.shows("Not started", "whole number")


async def tool(form):
    await form.type("jenkins.get_build", "\t")
    await form.shows("needs the")


async def fleet(form):
    await form.type("$ cat {host}.json", "\t", "web{01..12}", "\t", 'state == "live"')
    await form.press("ctrl+r")
    await form.shows("12 members", "Reply of web01", "false now")


async def saved(form):
    await form.type("@release", "\t", "4.2.0")
    await form.shows("4.2.0", "migrate")


async def curl(form):
    await form.paste("curl https://shop.example.com/api -H 'accept: */*' -H 'x-session: open-sesame' --json '{}'")
    await form.shows("{pasted.1}", "sent at every poll")


USUAL, EXTREME = [(80, 24), (120, 36)], [(60, 20), (200, 50)]
SCENES = [
    *((scene, size) for scene in (empty, workbench, fleet) for size in (*USUAL, *EXTREME)),
    *((scene, size) for scene in (refused, tool) for size in USUAL),
    *((scene, (80, 24)) for scene in (saved, curl)),
]


@pytest.mark.parametrize(("scene", "size"), SCENES, ids=[f"{scene.__name__}-{w}x{h}" for scene, (w, h) in SCENES])
def test_the_form(matches, scene, size):
    assert matches(scene, size)


@pytest.mark.parametrize("scene", [workbench, refused, fleet, curl], ids=lambda scene: scene.__name__)
def test_the_form_in_a_light_theme(matches, scene):
    assert matches(scene, (80, 24), "paper")


@pytest.fixture
def matches(snap_compare, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NO_COLOR", raising=False)
    for name in ("job.json", "web01.json"):
        (tmp_path / name).write_text(json.dumps(JOB))
    write_saved(Home.find(), "release", RELEASE, replace=False)

    def compare(scene, size, theme=None):
        async def play(pilot):
            if theme:
                install_themes(pilot.app, Home.find(), Config(theme=theme))
            await pilot.pause()
            await scene(Form(pilot))

        return snap_compare(Host(), terminal_size=size, run_before=play)

    return compare
