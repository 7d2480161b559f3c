"""How the form looks. After a change that is meant, run pytest with --snapshot-update and look at the pictures."""

import json

import pytest

from tests.support.form import Form, Host

JOB = {"state": "rolling", "spec": {"replicas": 3}, "status": {"ready": 1}, "pods": [{"name": "a", "phase": "Pending"}]}


async def empty(form):
    await form.shows("A target can be")


async def workbench(form):
    await form.type("$ cat job.json", "\t")
    await form.press("ctrl+r")
    await form.shows("rolling")
    await form.type("status.ready >= spec.replicas", "\t", 'stat == "failed"')
    await form.shows("false now: status.ready is 1, spec.replicas is 3", "stat is not in the reading")


async def refused(form):
    await form.type("report.pdf", "\t")
    await form.shows("false now")
    await form.fill("max_polls", "many")
    await form.press("enter")
    await form.shows("Not started", "whole number")


async def tool(form):
    await form.type("jenkins.get_build", "\t")
    await form.shows("needs the")


@pytest.mark.parametrize("size", [(80, 24), (120, 36)], ids=["80x24", "120x36"])
@pytest.mark.parametrize("scene", [empty, workbench, refused, tool])
def test_the_form(snap_compare, tmp_path, monkeypatch, scene, size):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NO_COLOR", raising=False)
    (tmp_path / "job.json").write_text(json.dumps(JOB))

    async def play(pilot):
        await pilot.pause()
        await scene(Form(pilot))

    assert snap_compare(Host(), terminal_size=size, run_before=play)
