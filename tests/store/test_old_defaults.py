"""The keys that an upgrade writes, in the cases that `test_upgrades.py` doesn't run."""

import pytest

from watchtui._core.definitions.add_context import AddContext
from watchtui._core.definitions.parse import define
from watchtui._store.upgrades.old_defaults import KINDS, OldWatch, compares_respelled_text, with_old_defaults

PRESET = {"until": 'state == "success"', "fail_when": 'state == "failure"'}


def upgraded(keys, preset=None, *, started=False):
    kind = next(kind for kind in KINDS if kind in keys)
    keys, preset = with_old_defaults({"timeout": 9, **keys}, preset or {}, OldWatch(kind, "old name", 0.25, started))
    return define(keys, AddContext(preset=preset))


@pytest.mark.parametrize(
    ("keys", "written"),
    [
        ({"tcp": "db:5432"}, {"until": "reachable"}),
        ({"http": "http://app/", "contains": "up"}, {}),
        ({"log": "a", "match": "^x"}, {"log": {"path": "a", "from": "start"}}),
        ({"log": {"Path": "a", "From": "end"}, "match": "x"}, {"log": {"path": "a", "from": "end"}}),
        ({"command": "test -e a"}, {}),
        (
            {"command": {"run": "a | b", "ssh": "db"}},
            {"command": {"run": "set +e; a | b", "ssh": "db"}, "name": "old name"},
        ),
        ({"exec": ["make"], "max_polls": 4}, {"every": 0.25, "stall_after": "off"}),
        ({"exec": "a", "name": "mine", "fail_contains": "x"}, {"exec": "set +e; a", "stall_after": "off"}),
        ({"tls": "app:443"}, {}),
        ({"tls": "app:443", "until": "tls.valid and tls.cert_days > 9"}, {}),
        ({"file": "a", "match": r"\$[^,]", "fail_match": "^x"}, {}),
        ({"file": "a", "until": "captured.n", "capture": {"n": "^x"}}, {"capture": {"n": "^x(?=)"}}),
        (
            {"file": "a", "until": """matches(a["b,"], '^x') or "$" in ["a", "$"]"""},
            {"until": """matches(a["b,"], '^x(?=)') or "$" in ["a", "$"]"""},
        ),
    ],
)
def test_only_what_has_changed_its_meaning_is_written(keys, written):
    assert upgraded(keys).keys == {"timeout": 9, **keys, **written}


@pytest.mark.parametrize(
    ("condition", "kind"),
    [
        ({"until": '"exec.log" in text'}, "serve"),
        ({"stages": [{"until": "exec.running"}, {"contains": "up"}]}, "serve"),
        ({"stages": [{"contains": "up"}, {"until": "exec.exit_code == 0"}]}, "exec"),
        ({}, "exec"),
    ],
)
def test_a_job_that_held_on_its_line_becomes_a_server(condition, kind):
    definition = upgraded({"exec": "./run", **condition}, started=True)
    assert (definition.kind, definition.target.run, definition.kill) == (kind, "./run", False)


def test_a_waiter_is_taken_at_its_word_and_a_failure_test_of_the_users_still_replaces_the_presets():
    plain, own = (upgraded({"tool": "aws.wait", **keys}, PRESET) for keys in ({}, {"fail_when": "broken"}))
    assert plain.stages[0].until.source == own.stages[0].until.source == 'waiter == "success"'
    assert plain.preset_fail_when.source == PRESET["fail_when"]
    assert (own.fail_when.source, own.preset_fail_when) == ("broken", None)


@pytest.mark.parametrize(("given", "revision"), [({}, "any"), ({"revision": ""}, "any"), ({"revision": "v2"}, "v2")])
def test_an_application_with_no_revision_takes_any(given, revision):
    definition = upgraded({"tool": "argocd.app", "args": {"name": "shop", **given}}, PRESET)
    assert definition.target.args == {"name": "shop", "revision": revision}


def test_a_preset_that_counts_on_a_pause_between_polls_keeps_it():
    preset = {**PRESET, "fail_when": "broken and unchanged([a,\n b]) > 0"}
    assert upgraded({"tool": "docker.health"}, preset).keys["every"] == 0.25
    assert "every" not in upgraded({"tool": "docker.health"}, PRESET).keys


def test_a_presets_failure_still_counts_while_a_removal_is_awaited():
    assert upgraded({"tool": "docker.health", "until": "gone()"}, PRESET).fail_when.source == PRESET["fail_when"]


@pytest.mark.parametrize(
    ("target", "until", "respelled"),
    [
        ({"dns": "app"}, "changed([len(lower(a)), text])", True),
        ({"dns": "app"}, 'changed(answers) and "changed(text)" in text', False),
        ({"dns": "app"}, "unchanged(text) > 9 and changed(row.text)", False),
        ({"tool": "aws.wait"}, "changed(captured.id)", True),
        ({"tool": "docker.health"}, "changed(poll)", True),
        ({"tool": "docker.health"}, "changed(poll.Pid) or changed(text)", False),
        ({"file": "a"}, "changed(text)", False),
    ],
)
def test_a_first_value_is_given_up_only_if_its_spelling_may_have_changed(target, until, respelled):
    assert compares_respelled_text({**target, "until": until}, next(iter(target)), coloured=False) is respelled


def test_the_anchors_of_a_connectors_own_preset_are_kept_too():
    assert upgraded({"tool": "lab.job"}, {"match": "^done"}).add_context.preset == {"match": "^done(?=)"}
