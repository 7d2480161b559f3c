import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fuzz import promises, seeds
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.definitions.parse import define
from watchtui._core.errors import Refusal
from watchtui._core.kinds.command import CommandSpec
from watchtui._core.kinds.file import FileSpec
from watchtui._core.kinds.http import HttpSpec
from watchtui._core.kinds.log import LogSpec
from watchtui._core.kinds.process import ProcessSpec
from watchtui._core.kinds.tcp import TcpSpec
from watchtui._core.kinds.tool import ToolSpec
from watchtui._core.parsing.yaml_loader import load_document


def defined(source, **supplied):
    return define(load_document(source), AddContext(**supplied), default_timeout=60)


@pytest.mark.parametrize(
    ("source", "target", "name", "until", "every"),
    [
        ("http: https://me:pw@a/b/?c=d@e", HttpSpec("https://me:pw@a/b/?c=d@e"), "a/b", "ready()", 5),
        ("http: http://a:80?to=b@c", HttpSpec("http://a:80?to=b@c"), "a:80", "ready()", 5),
        ("tcp: db:5432", TcpSpec("db", 5432), "db:5432", "ready()", 1),
        ("tcp: '[::1]:80'", TcpSpec("::1", 80), "[::1]:80", "ready()", 1),
        ("file: out/*.tar", FileSpec("out/*.tar"), "out/*.tar", "ready()", 1),
        ("log: {path: a, from: End}\nmatch: x", LogSpec("a", "end"), "a", 'matches(text, "x")', 1),
        ("command: true", CommandSpec("true"), "true", "command.exit_code == 0", 5),
        ("command: [ls, 010, a b]", CommandSpec(("ls", "010", "a b")), "ls 010 'a b'", "command.exit_code == 0", 5),
        ("process: 42", ProcessSpec(42), "pid 42", "process.exit_code == 0", 1),
        ("tool: a.b\nargs: {id: 1.10}\nuntil: ok", ToolSpec("a.b", {"id": "1.10"}), "a.b 1.10", "ok", 60),
    ],
)
def test_each_kind_has_its_defaults(source, target, name, until, every):
    read = defined(source)
    assert (read.target, read.name, read.stages[0].until.source, read.every) == (target, name, until, every)
    assert (read.timeout, read.poll_timeout, read.max_errors, read.max_cycles) == (60, 30, None, 3)


def test_the_long_form_of_http():
    source = "http: {url: 'http://a', method: post, headers: {A: 1.10}, ok_codes: '3xx, 404', verify: No, cert: c}"
    assert defined(source).target == HttpSpec(
        "http://a", "POST", {"A": "1.10"}, None, {*range(300, 400), 404}, False, ("c",)
    )


def test_a_body_is_data_and_is_stored_as_such():
    read = defined("HTTP: {URL: 'http://a', Body: {dry_run: False, ids: [1, null], version: 1.10}}")
    assert read.target.body == {"dry_run": False, "ids": [1, None], "version": "1.10"}
    promises.reads_back(read)


def test_off_turns_a_limit_off():
    read = defined("file: a\nmax_errors: off\nmax_cycles: Off\nprogress: OFF")
    assert (read.max_errors, read.max_cycles, read.progress) == (math.inf, None, None)


def test_a_watch_needs_a_bound_and_the_default_is_only_for_one_with_none():
    assert defined("file: a\nmax_polls: 3").timeout is None
    with pytest.raises(Refusal, match="needs a bound"):
        define({"file": "a"})


def test_stages_keep_their_order():
    stages = defined("file: a\nstages: [{name: down, until: not reachable}, {until: ok, stable_for: 1m}]").stages
    assert [(each.name, each.until.source, each.stable_for) for each in stages] == [
        ("down", "not reachable", 0),
        (None, "ok", 60),
    ]


def test_a_preset_gives_what_the_watch_does_not():
    preset = {"until": "done", "fail_when": "broken", "every": 10}
    read = defined("tool: a.b\nfail_when: late", preset=preset)
    assert (read.stages[0].until.source, read.fail_when.source, read.every) == ("done", "late", 10)
    read = defined("tool: a.b\nuntil: started", preset=preset)
    assert (read.fail_when, read.preset_fail_when.source) == (None, "broken")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("name: a", "line 1: a watch needs a target"),
        ("tcp: a:1\nfile: a", "line 2: file: a watch has one target"),
        ("log: a", "until: this log has no default condition"),
        ("file: a\nfail_when: broken", "until: is needed beside a failure condition"),
        ("file: a\nfail_match: broken", "until: is needed beside a failure condition"),
        ("file: a\nuntil: a\nmatch: b", "line 3: match: give until or match, not both"),
        ("file: a\nuntil: a\nfail_when: a\nfail_match: b", "line 4: fail_match: give fail_when or fail_match"),
        ("file: a\nuntil: a\nstages: [{until: a}]", "line 2: until: can't stand beside stages"),
        ("file: a\nstages: []", "line 2: stages: needs at least one"),
        ("file: a\nevery: 99ms", "line 2: every: must be at least 0.1s"),
        ("file: a\nuntil: captured.v\ncapture: {w: a}", 'line 2: until: unknown capture "v"'),
        ("file: a\ncapture: {v: '('}", "line 2: capture.v: bad regex"),
        ("file: a\nmatch: ''", "line 2: match: an empty regex"),
        ('file: a\nmatch: "\\bready\\b"', "line 2: match: in double quotes, YAML turns"),
        ("file: a\nmatch: “ready”", "line 2: match: curly quotes"),
        ("file: ‘a b’", "line 1: file: curly quotes"),
        ("file: a\nmessage: {poll.a}", "line 2: message: expected text; quote"),
        ("file: a\nargs: {a: 1}", "line 2: args: goes only with tool"),
        ("file: a\non_done: {run: rm -r x}", "line 2: on_done.run: expected a list"),
        ("http: example.com", "line 1: http: a URL must start with http://"),
        ("http: http://me:a/b@c", "in a password, write / ? #"),
        ("http:\n  url: http://a\n  header: {A: b}", 'line 3: http: unknown key "header"; did you mean "headers"?'),
        ('http: {url: "http://a", headers: {A: "b\\nC: d"}}', "line break"),
        ("tcp: a:65536", "not between 1 and 65535"),
        ("command: {run: a, ssh: -oProxyCommand=b}", "command.ssh: give a host"),
    ],
)
def test_a_refusal_says_what_is_wrong_and_where(source, message):
    with pytest.raises(Refusal) as refusal:
        defined(source)
    assert message in str(refusal.value)


@pytest.mark.parametrize("source", seeds.DEFINITIONS, ids=range(len(seeds.DEFINITIONS)))
def test_the_fuzzers_seeds_read_back(source):
    promises.definitions(source.encode())


SCALARS = st.sampled_from(
    ["1.10", "010", "no", "True", "true", "null", "'null'", "7", "-0", "2.5", "1e3", "é", "''", "http://a:hunter22@b"]
)
TARGETS = [
    "file: %s",
    "command: [echo, %s]",
    "http: {url: 'http://me:hunter22@a', headers: {Authorization: %s}}",
    "http: {url: 'http://me:7@a', body: {a: [%s]}}",
    "http: {url: 'http://me:true@a', body: %s}",
    "tool: a.b\nargs: {a: %s}",
]
KEYS = ["name: %s", "max_polls: %s", "every: %s", "progress: %s", "notify: [%s]", "on_done: {run: [a, %s]}"]


@given(st.sampled_from(TARGETS), st.lists(st.sampled_from(KEYS), unique=True, max_size=2), st.data())
def test_what_is_stored_reads_back_as_the_same_definition(target, keys, data):
    promises.definitions("\n".join(line % data.draw(SCALARS) for line in [target, "match: %s", *keys]).encode())
