"""From a definition with members or variables to what is stored of it."""

import json
from dataclasses import asdict

import pytest

from watchtui._control.admission import Request, admit, admit_edit, load_definition
from watchtui._core.errors import Refusal
from watchtui._core.secrets.masking import TypedSecrets
from watchtui._home.config import Config
from watchtui._home.environment import Environment
from watchtui._home.paths import Home

FILE = {"file": "a"}
FLEET = {"each": {"h": "a,b"}, "file": "{h}"}
CHANNELS = {"phone": "json://127.0.0.1:1/"}


@pytest.fixture
def batch(tmp_path):
    def batch(keys, variables=None, config=None, hidden=None, **options):
        request = Request({"timeout": 60, **keys}, variables=variables or {})
        place = Environment(str(tmp_path), {}, hidden or {})
        return admit([request], Home(str(tmp_path), str(tmp_path)), config or Config(), place, origin="test", **options)

    return batch


def nested(depth):
    return {"all": [nested(depth - 1)]} if depth else FILE


@pytest.mark.parametrize(
    ("keys", "refusal"),
    [
        ({"steps": [FILE, {"all": [FILE, {**FILE, "until": "a = 1"}]}]}, r"steps\[1\].all\[1\].until: column 3"),
        ({"steps": [{"each": {"p": "80,x"}, "tcp": "h:{p}"}]}, r"steps\[0\].tcp: .*\(with p=x\)"),
        ({"stpes": [FILE]}, 'did you mean "steps"'),
        ({"steps": []}, "steps: takes a list"),
        ({"all": ["a"]}, r"all\[0\]: expected keys"),
        ({"all": [{"group": "all"}]}, 'unknown key "group"'),
        ({"steps": [FILE], "all": [FILE]}, "all: can't stand beside steps"),
        ({"steps": [FILE], "until": "a"}, "until: can't stand beside steps"),
        ({"steps": [FILE], "every": "0.01"}, "^every: must be at least"),
        ({"steps": [FILE], "need": 1}, "need: goes with all or each"),
        ({"steps": [{**FILE, "after": 1}]}, r"steps\[0\].after: goes only on the outermost"),
        ({"steps": [FILE], "timeout": None}, r"steps\[0\].timeout: a watch needs a bound"),
        ({**FILE, "need": 1}, "need: goes only with a group"),
        ({**FLEET, "need": 3}, "need: 3 can't hold of 2 members"),
        ({**FLEET, "file": "a"}, "each.h: is not used"),
        ({**FLEET, "each": {}}, "each: name a variable"),
        ({**FLEET, "each": {"h": "@nowhere"}}, "each.h: nowhere can't be read"),
        ({**FLEET, "on_done": {"run": ["x", "{h}"]}}, "on_done: is the whole group's"),
        ({"each": {"h": "c"}, "all": [FLEET]}, r"all\[0\].each.h: already has a value"),
        ({**FILE, "vars": {"v": 1}}, "vars.v: is not used"),
        ({"vars": {"v": 1}, "command": "echo ${v}"}, "vars.v: is not used"),
        ({"file": "{v}", "vars": {"v": None}}, "vars.v: has no value"),
        ({"file": "{v}", "vars": {"v": " "}}, "vars.v: the value is empty"),
        ({"file": "{v}", "vars": {"v": "a\nb"}}, "vars.v: the value has a control character"),
        ({"file": "{label}", "vars": {"label": 1}}, "vars.label: .* already has a meaning"),
        ({"file": "{a-b}", "vars": {"a-b": 1}}, "only letters"),
        ({"name": "{v}", "file": "{token}", "vars": {"v": "{hidden.1}", "token": "abcdefg"}}, "was not kept"),
        (nested(4), "at most 3 deep"),
        ({"each": {"h": "{1..9999999999}"}, "file": "{h}"}, "each.h: .*max_active"),
        ({"each": {"a": "{1..999}", "b": "{1..999}"}, "file": "{a}{b}"}, "each.b: .*max_active"),
        ({"each": {"a": "{1..999}"}, "all": [{"each": {"b": "{1..999}"}, "file": "{a}{b}"}]}, "max_active"),
        ({"stream": "tail -f x"}, "until: "),
    ],
)
def test_a_mistake_is_refused_with_its_place(batch, keys, refusal):
    with pytest.raises(Refusal, match=refusal):
        batch(keys)


@pytest.mark.parametrize(
    ("keys", "options", "refusal"),
    [
        ({"steps": [FILE, {"approve": "Go on?"}]}, {"stored": False}, r"steps\[1\].approve: .*terminal"),
        ({**FILE, "after": 1}, {"stored": False}, "after: `wait` stores nothing"),
        ({"all": [FILE] * 3}, {"stored": False, "config": Config(max_active=2)}, "max_active"),
        ({"each": {"p": "a"}, "log": "-", "match": "{p}"}, {}, "only `watchtui wait` can read stdin"),
        ({"all": [{"exec": "true"}]}, {"config": Config(read_only=True)}, r"all\[0\].exec: read_only"),
        *((keys, {"assistant": True}, "not for assistants") for keys in (FLEET, {"exec": "true"}, {"stream": "true"})),
        ({**FILE, "after": 1}, {"assistant": True}, "after: is not for assistants"),
    ],
)
def test_the_rules_of_who_asks_reach_every_member(batch, keys, options, refusal):
    with pytest.raises(Refusal, match=refusal):
        batch(keys, **options)


def test_a_wait_takes_members_that_run_a_job_or_an_action(batch):
    [top] = batch({"steps": [{"exec": "true"}, {**FILE, "on_done": {"run": ["x"]}}]}, stored=False).watches
    assert [each.definition.kind for each in top.members] == ["exec", "file"]


@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ({"each": {"h": "web{01..12}"}, "tcp": "{h}:22"}, "web01 … web12"),
        ({"all": [{"tcp": "db:1"}, {"command": "x {token}"}], "vars": {"token": "a b c"}}, "db:1, x ***"),
    ],
)
def test_a_group_without_a_name_is_named_after_its_members(batch, keys, name):
    [top] = batch(keys).watches
    assert top.definition.name == top.keys["name"] == name


def test_groups_nest_three_deep(batch):
    assert len(list(batch(nested(3)).watches[0].walk())) == 4


def test_members_take_the_groups_pace_and_bound_but_not_its_channels(batch):
    keys = {"every": 7, "steps": [FILE, {**FILE, "every": 2, "timeout": 5, "notify": "phone"}, FLEET]}
    [top] = batch(keys, config=Config(channels=CHANNELS, notify=("phone",))).watches
    singles = [each.definition for each in top.walk() if not each.members]
    assert top.definition.notify == ("phone",) and not top.members[2].definition.notify
    expected = [(7, 60, None), (2, 5, ("phone",)), (7, 60, None), (7, 60, None)]
    assert [(each.every, each.timeout, each.notify) for each in singles] == expected


def test_several_names_give_every_combination_of_steps(batch):
    keys = {"each": {"h": "{dc}{1..2}", "p": [80, 443]}, "need": 3, "steps": [{"tcp": "{h}:{p}"}]}
    [top] = batch(keys, {"dc": "eu"}).watches
    assert [member.definition.name for member in top.members] == ["eu1 80", "eu1 443", "eu2 80", "eu2 443"]
    assert top.members[3].members[0].keys == {"tcp": "eu2:443"} and top.definition.target.given["need"].number == 3


def test_a_given_value_replaces_a_default_at_any_depth(batch):
    [top] = batch({"all": [{"vars": {"v": "a", "w": "b"}, "file": "{v}{w}"}]}, {"v": "{w}"}).watches
    assert top.members[0].definition.target.path == "{w}b"


def test_a_jobs_failure_condition_alone_keeps_the_default(batch):
    [job] = batch({"exec": ["echo", "{v}"], "fail_contains": "ERROR"}, {"v": "a b"}).watches
    assert job.definition.target.run == ("echo", "a b") and "exec.exit_code" in job.definition.stages[0].until.names


@pytest.mark.parametrize("secret", ["p w", "1234", "a'b\"c.d\\"])
def test_what_is_stored_has_no_secret_and_loads_as_the_same_definition(batch, secret):
    keys = {
        "each": {"token": [secret]},
        "vars": {"password": secret},
        "command": "x {token}",
        "until": "a == {password}",
    }
    admitted = batch(keys)
    hidden = TypedSecrets(admitted.environment.hidden)
    for each in admitted.watches[0].walk():
        stored = json.dumps([each.keys, asdict(each.add_context), each.source])
        assert json.dumps(secret)[1:-1] not in stored and "c.d" not in stored
        again = load_definition(each.keys, each.add_context, hidden)
        assert (again.name, again.target, again.stages) == (
            each.definition.name,
            each.definition.target,
            each.definition.stages,
        )


def test_a_stored_source_is_admitted_again_with_its_values_and_secrets(batch):
    first = batch({"each": {"h": "a,b"}, "command": "x {h} {token}"}, {"token": "it's secret"})
    [top] = first.watches
    [again] = batch(top.source, top.add_context.variables, hidden=first.environment.hidden).watches
    assert [each.definition.target for each in again.members] == [each.definition.target for each in top.members]


def test_an_edit_has_the_members_variables_and_leaves_its_filled_keys_alone(batch, tmp_path):
    first = batch({**FLEET, "file": "{h}{token}", "match": "old"}, {"token": "{h}x"})
    member, home = first.watches[0].members[1], Home(str(tmp_path), str(tmp_path))
    changes = {"until": 'a == "{h}{token}"'}
    edited, _ = admit_edit(member.keys, member.add_context, changes, home, Config(), first.environment)
    assert (edited.definition.target.path, edited.definition.stages[0].until.source) == ("b{h}x", 'a == "b{h}x"')
    assert "{h}x" not in json.dumps(edited.keys) and "match" not in edited.keys
