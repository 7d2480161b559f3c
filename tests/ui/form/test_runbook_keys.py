"""The keys of runbooks, each from its field to the stored definition."""

import pytest

from tests.support.form import opened, stored
from watchtui._core.definitions.options import OPTION_FOR
from watchtui._core.kinds import KINDS
from watchtui._store import queries
from watchtui._ui.form.fields import FIELD_OPTIONS


async def added(form):
    await form.press("enter")
    await form.started()
    return (await form.watches())[-1]


def test_every_key_but_the_target_has_a_field():
    assert OPTION_FOR.keys() - {option.key for option in FIELD_OPTIONS} == {*KINDS, "args"} - {"serve"}


async def test_a_fleet_of_jobs_gets_its_pace_its_start_and_its_undoing():
    keys = {
        "host": "a,b,c",
        "parallel": "2",
        "waves": "[1, {approve: 'Well?'}, 2]",
        "max_failures": "1",
        "at": "02:00",
        "undo": "{exec: 'true back'}",
        "cleanup": "{exec: 'true tidy'}",
        "rollback": "manual",
        "kill": "true",
        "stall_after": "5m",
    }
    async with opened() as form:
        await form.type("job: true {host}\t")
        for key, text in keys.items():
            await form.fill(key, text)
        fleet = await added(form)
        job = next(each for each in fleet.walk() if each.target == "true a" and each.is_job)
        assert (await queries.definition(form.app.database, job.id)).keys["stall_after"] == "5m"
    policy = fleet.policy
    assert (policy.parallel, policy.waves, policy.max_failures, policy.manual_rollback) == (2, (1, 2), 1, True)
    assert fleet.due_at and job.kill
    assert {(each.role, each.target) for each in fleet.walk()} >= {("undo", "true back"), ("cleanup", "true tidy")}


async def test_a_server_stands_beside_a_target():
    async with opened() as form:
        await form.type("/")
        await form.fill("serve", "sleep 60")
        watch = await added(form)
    assert [(each.kind, each.role) for each in watch.members] == [("serve", "server"), ("file", "step")]


async def test_a_copy_keeps_its_server_beside_its_target():
    original = await stored({"serve": "sleep 60", "ping": "127.0.0.1", "timeout": "1m", "at": "02:00"})
    async with opened(copy_of=original) as form:
        assert (form.inputs.target.entry.text, form.text("serve")) == ("127.0.0.1", "sleep 60")
        assert [each.kind for each in (await added(form)).members] == ["serve", "ping"]


@pytest.mark.parametrize(("typed", "phase"), [("approve: Go on?", "asking"), ("sleep: 2h", "running")])
async def test_a_question_and_a_sleep_have_no_fields_about_polls(typed, phase):
    async with opened() as form:
        await form.type(typed, "\t")
        await form.shows("Reply: none before it starts")
        assert "Until" not in form.screen()
        assert (await added(form)).phase == phase
