"""Values from step to step, and the tokens of actions."""

import json

import pytest

from tests.support.runbook import CONFIG, Runbook, admitted, check, job
from watchtui._control.readers import Readers
from watchtui._core.errors import Refusal
from watchtui._home.environment import Environment
from watchtui._home.paths import Home
from watchtui._home.secrets import Secrets

SNAPSHOT = job("snap", capture={"id": r"id=(.+)"})
ID = "{steps.snap.captured.id}"


def definition_of(runbook, path):
    watch, secrets = runbook[path], Secrets(Environment("/", {}), lambda: CONFIG)
    return Readers(Home.find(), lambda: CONFIG).definition(watch, runbook.definitions[watch.id - 1], secrets)


def given(value, **keys):
    return definition_of(
        Runbook(steps=[SNAPSHOT, {"name": "use", **keys}]).holds("snap", captured={"id": value}), "use"
    )


def test_a_value_is_put_in_its_place_as_a_variable_is():
    value = "a b; $(rm x)"
    assert given(value, exec=["use", f"--id={ID}"]).target.run == ("use", f"--id={value}")
    assert given(value, exec=f"use {ID}").target.run == "use 'a b; $(rm x)'"
    assert given("8080", tcp=f"localhost:{ID}").target.port == 8080
    assert given("a.b", file="x", match=f"^{ID}$").keys["match"] == r"^a\.b$"


def test_neither_a_value_nor_a_variable_is_expanded_again():
    steps = [SNAPSHOT, {"name": "use", "exec": ["use", ID, "{tag}"]}]
    runbook = Runbook(steps=steps, vars={"tag": ID}).holds("snap", captured={"id": "{tag} {step_value_1}"})
    assert definition_of(runbook, "use").target.run == ("use", "{tag} {step_value_1}", ID)


def test_a_value_cannot_bring_in_a_secret():
    assert "{env.HOME}" not in given("{env.HOME}", http=f"http://localhost/{ID}").target.url


def test_a_field_of_the_last_reading_is_a_value_and_is_read_for_that():
    steps = [
        {"name": "queue up", "http": "http://localhost/"},
        {"name": "use", "exec": ["use", "{steps.queue up.poll.b.0}"]},
    ]
    runbook = Runbook(steps=steps)
    assert definition_of(runbook, "queue up").needs_content
    assert definition_of(runbook.holds("queue up", last=json.dumps({"b": [41]})), "use").target.run == ("use", "41")


def test_inside_a_fleet_the_nearest_step_is_the_hosts_own():
    fleet = {"name": "fleet", "each": {"h": "a,b"}, "steps": [SNAPSHOT, {"name": "use", "exec": ["use", "{h}", ID]}]}
    runbook = Runbook(steps=[SNAPSHOT, fleet]).holds("snap", captured={"id": "outer"})
    runbook.holds("fleet/a/snap", captured={"id": "1"}).holds("fleet/b/snap", captured={"id": "2"})
    assert [definition_of(runbook, f"fleet/{host}/use").target.run[1:] for host in "ab"] == [("a", "1"), ("b", "2")]


def test_an_undo_has_its_own_steps_capture():
    runbook = Runbook(steps=[SNAPSHOT | {"undo": {"name": "drop", "exec": ["drop", "{captured.id}"]}}])
    assert definition_of(runbook.fails("snap", captured={"id": "s-1"}), "drop").target.run == ("drop", "s-1")


@pytest.mark.parametrize(
    ("captured", "problem"),
    [
        ({}, "has no value"),
        ({"id": " "}, "is empty"),
        ({"id": "k-***"}, "holds a secret"),
        ({"id": "x" * 3999 + "…"}, "too long"),
    ],
    ids=["missing", "empty", "masked", "cut"],
)
def test_no_step_runs_with_a_gap(captured, problem):
    runbook = Runbook(steps=[SNAPSHOT, {"name": "use", "exec": ["use", ID]}]).holds("snap", captured=captured)
    assert (runbook.ending, runbook.started) == ("not-run", ["snap"])
    assert runbook.record["detail"].startswith(f"use: {ID} ") and problem in runbook.record["detail"]


def test_a_groups_message_and_action_have_its_steps_values():
    runbook = Runbook(steps=[SNAPSHOT], message=f"kept as {ID}", on_done={"run": ["tag", ID]})
    runbook.holds("snap", captured={"id": "s-1"})
    assert (runbook.record["message"], runbook.actions[0]["values"]) == ("kept as s-1", {ID[1:-1]: "s-1"})


def test_an_action_whose_token_has_no_value_is_marked_so_that_it_is_not_run():
    runbook = Runbook(steps=[SNAPSHOT], on_fail={"run": ["awk", "{print}", ID]}).fails("snap")
    assert runbook.actions[0]["gap"] == f"{ID} has no value"


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"steps": [SNAPSHOT, {"exec": "use {steps.snpa.captured.id}"}]}, 'did you mean "snap"'),
        ({"steps": [{"exec": f"use {ID}"}, SNAPSHOT]}, "no earlier step"),
        ({"all": [SNAPSHOT, {"exec": f"use {ID}"}]}, "no earlier step"),
        ({"exec": f"use {ID}"}, "no earlier step"),
        (
            {"steps": [{"each": {"h": "a,b"}, "steps": [SNAPSHOT, check("{h}")]}, {"exec": f"use {ID}"}]},
            "no earlier step",
        ),
        ({"steps": [SNAPSHOT, {"exec": "use {steps.snap.captured.di}"}]}, 'unknown capture "di"'),
        ({"steps": [SNAPSHOT, {"exec": "use {steps.snap.id}"}]}, "is no value"),
        ({"steps": [{"exec": "snap"}, {"exec": "use {captured.id}"}]}, "write {steps.NAME.captured.X}"),
        ({"steps": [SNAPSHOT, {"exec": "use {step.snap.captured.id}"}]}, "write {steps.snap.captured.X}"),
        ({"steps": [SNAPSHOT, {"exec": "use { steps.snap.captured.id }"}]}, "write {steps.snap.captured.X}"),
        ({"steps": [SNAPSHOT, {"exec": "use ${{ steps.snap.outputs.id }}"}]}, "write {steps.snap.captured.X}"),
        ({"steps": [{"name": "snap", "all": [job("a")]}, {"exec": f"use {ID}"}]}, "is a group"),
        ({"steps": [SNAPSHOT, {"sleep": ID}]}, "known only once"),
        ({"steps": [SNAPSHOT, {"each": {"h": ID}, "tcp": "{h}:1"}]}, "known only once"),
        ({"steps": [job("a", undo={"exec": "drop {captured.id}"})]}, 'unknown capture "id"'),
        (job("a", on_fail={"run": ["x", "{captured.id}"]}), "can never have a value"),
        (job("a", on_fail={"run": ["x", "{args.id}"]}), "can never have a value"),
        ({"steps": [SNAPSHOT], "on_done": {"run": ["x", "{captured.id}"]}}, r"write \{steps.NAME.captured.id\}"),
    ],
)
def test_a_token_that_can_never_have_a_value_is_refused(keys, problem):
    with pytest.raises(Refusal, match=problem):
        admitted({"timeout": 60, **keys})
