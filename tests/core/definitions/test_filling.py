"""A variable's value stays one value, wherever it is put. Shell text is run by real shells."""

import json
import os
import re
import subprocess

import pytest

from tests.fuzz import promises, seeds
from watchtui._core.conditions import Scope
from watchtui._core.definitions.filling import Filler
from watchtui._core.definitions.parse import define
from watchtui._core.errors import Refusal
from watchtui._core.kinds.sql import placeholder

AWKWARD = [
    "plain",
    "two  words",
    'a"; touch taken; (x',
    "it's $(touch taken) `touch taken` $HOME",
    "C:\\dir\\",
    "\\\"\\'\\\\",
    "* ? [a-z] ~ #x a=b",
    "{v} {poll.x} {secret.s} {literal.backslash}",
    '" or true or "',
    "null",
    "é ü",
]


def filled(value, **keys):
    return Filler({"v": value}).keys(keys)


def holds(value, reply, **keys):
    definition = define(filled(value, http="http://h", timeout=1, **keys))
    return definition.stages[0].until.holds(Scope(reply, reachable=True), {}, 0)


@pytest.fixture
def printed(tmp_path):
    """What a command prints. Its `ssh` joins the words after the host for a shell, as the real one does."""
    (tmp_path / "ssh").write_text('#!/bin/sh\n[ "$1" = -p ] && shift 2\nshift\nexec sh -c "$*"\n')
    (tmp_path / "ssh").chmod(0o755)

    def run(argv):
        env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "E": "", "HOME": "/home"}
        done = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, encoding="utf-8", check=True)
        assert not (tmp_path / "taken").exists()
        return done.stdout

    return run


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize(
    "script",
    [
        "printf '<%s>' {v}",
        "printf '<%s>' '{v}'",
        'printf "<%s>" "{v}"',
        'printf "<%s>" "$E{v}${E}"',
        """printf '<%s>' "$(printf %s "{v}")" """,
        """printf '<%s>' "`printf %s {v}`" """,
        """x=`printf %s '{v}'`; printf '<%s>' "$x" """,
        "# it's a comment\n: \\' $((1<<2)) '<<E'; printf '<%s>' {v}",
        "cat <<'E' >/dev/null\nit's\nE\nprintf '<%s>' {v}",
        """sh -c 'printf "<%s>" {v}'""",
        """env A=1 bash -ec "printf '<%s>' '{v}'" """,
        """sh -c 'printf "<%s>" "$1"' name {v}""",
        """ssh -p 22 host "printf '<%s>' {v}" """,
        """ssh host 2>&1 printf "'<%s>'" {v}""",
        """ssh host printf %s {v} >out{v}; printf '<%s>' "$(cat out{v})" """,
    ],
)
def test_in_shell_text_a_value_is_one_word(printed, shell, script):
    for value in AWKWARD:
        assert printed([shell, "-c", filled(value, command=script)["command"]]) == f"<{value}>"


@pytest.mark.parametrize(
    "argv",
    [["printf", "<%s>", "{v}"], ["sh", "-c", "printf '<%s>' \"{v}\""], ["ssh", "host", "printf", "'<%s>'", "{v}"]],
)
def test_in_a_list_a_value_is_within_one_argument(printed, argv):
    for value in AWKWARD:
        assert printed(filled(value, command=argv)["command"]) == f"<{value}>"


def test_a_scripts_own_c_option_takes_a_value_as_it_is():
    assert filled("a b", command=["bash", "deploy.sh", "-c", "{v}"])["command"][-1] == "a b"


@pytest.mark.parametrize(
    ("value", "keys", "problem"),
    [
        ("x", {"command": "cat <<E\n{v}\nE"}, "here-document"),
        ("x", {"command": ["sh", "-c", "cat <<-'E'\n\t{v}\n\tE"]}, "here-document"),
        ("x", {"on_done": {"run": ["sh", "-c", "cat <<E\n{v}\nE"]}}, "here-document"),
        ("a[$(id)]", {"command": "echo $(( {v} + 1 ))"}, "not safe"),
        ("a b", {"command": "echo ${x:-{v}}"}, "not safe"),
        ("a b", {"command": "echo $'{v}'"}, "not safe"),
        ("-oProxyCommand=x", {"command": "ssh {v} true"}, "begin with"),
        ("-oProxyCommand=x", {"command": {"run": "true", "ssh": "{v}"}}, "begin with"),
        ("-x", {"tcp": "{v}:22"}, "begin with"),
        ("-x:22", {"tcp": "{v}"}, "begin with"),
        ("-x", {"http": "http://{v}/"}, "begin with"),
        ("-x", {"http": "http://me@{v}/"}, "begin with"),
    ],
)
def test_a_value_is_refused_where_it_cannot_be_kept_in_place(value, keys, problem):
    with pytest.raises(Refusal, match=problem):
        filled(value, **keys)


@pytest.mark.parametrize("text", seeds.VARIABLES)
def test_the_fuzzers_promises_hold_for_its_seeds(text):
    promises.variables(text)


def test_other_braces_stay():
    assert filled("1", command="awk '{print}' ${v} {w} {v}")["command"] == "awk '{print}' ${v} {w} 1"


def test_an_address_and_a_path_take_a_value_as_typed():
    assert filled("-a/b", http="http://h/{v}?q={v}", file="{v}") == {"http": "http://h/-a/b?q=-a/b", "file": "-a/b"}


@pytest.mark.parametrize("value", AWKWARD)
def test_in_a_condition_or_a_regex_a_value_means_only_itself(value):
    reply, other = json.dumps({"x": value, "y": f"<{value}>"}), json.dumps({"x": "other", "y": "<other>"})
    for until in ("x == {v}", 'x == "{v}"', "y == '<{v}>'", "x in [{v}]", 'matches(y, "^<{v}>$")', "matches(x, {v})"):
        assert (holds(value, reply, until=until), holds(value, other, until=until)) == (True, False), until
    for search in ({"match": "^<{v}>$"}, {"contains": "<{v}>"}, {"stages": [{"match": "<{v}+>"}]}):
        assert (holds(value, f"<{value}>", **search), holds(value, "<other>", **search)) == (True, False), search


@pytest.mark.parametrize(
    ("value", "until", "reply", "result"),
    [
        ("3", "n >= {v}", {"n": 10}, True),
        ("3", "{v} < n", {"n": 2}, False),
        ("3", "n == {v}", {"n": 3}, True),
        ("4.10", "n == {v}", {"n": "4.1"}, False),
        ("4.10", "version(n) > version({v})", {"n": "4.9"}, False),
        ("1", "n[{v}] == 5", {"n": [4, 5]}, True),
        ("a b", "n[{v}] == 5", {"n": {"a b": 5}}, True),
        ("true", "n == {v}", {"n": True}, True),
        ("4.2", 'matches(n, "{v}")', {"n": "452"}, False),
    ],
)
def test_a_bare_value_is_a_number_only_where_one_is_needed(value, until, reply, result):
    assert holds(value, json.dumps(reply), until=until) is result


def test_a_value_cannot_add_a_clause():
    with pytest.raises(Refusal, match="can't be ordered"):
        holds("1 or true", "{}", until="n > {v}")


@pytest.mark.parametrize("value", AWKWARD[:7])
def test_in_a_json_body_a_value_is_escaped(value):
    body = filled(value, http={"url": "http://h", "body": '{"a": "<{v}>", "b": {v}}'})["http"]["body"]
    assert json.loads(body) == {"a": f"<{value}>", "b": value}


def test_in_a_redis_command_a_value_is_within_one_argument():
    keys = filled("a b'", redis={"url": "redis://h", "query": "LLEN q:{v}"}, until="value == 0", timeout=1)
    assert define(keys).target.query == ("LLEN", "q:a b'")


@pytest.mark.parametrize(
    ("kind", "query", "bound", "parameters"),
    [
        ("postgres", "SELECT {v}, '%{v}''s', '{w}' -- it's {v}", "SELECT ?, ?, '{w}' -- it's {v}", ("x'", "%x''s")),
        ("postgres", "SELECT interval '{v} days'", "SELECT CAST(? AS interval)", ("x' days",)),
        ("mysql", "SELECT \"{v}\", 'a\\'{v}' # {v}", "SELECT ?, ? # {v}", ("x'", "a'x'")),
    ],
)
def test_in_sql_a_value_is_a_bound_parameter(kind, query, bound, parameters):
    keys = filled("x'", **{kind: {"url": f"{kind}://h/db", "query": query}}, until="value", timeout=1)
    target = define(keys).target
    assert (re.sub(placeholder(0).replace("0", r"\d"), "?", target.query), target.parameters) == (bound, parameters)


@pytest.mark.parametrize("query", ['SELECT * FROM "{v}"', "SELECT * FROM jobs_{v}", "SELECT $$ {v} $$"])
def test_in_sql_a_value_cannot_be_a_name(query):
    with pytest.raises(Refusal, match="bound as a value"):
        define(filled("x", postgres={"url": "postgres://h/db", "query": query}, until="value", timeout=1))
