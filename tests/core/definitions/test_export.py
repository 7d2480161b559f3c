import shlex
import subprocess
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.program import COMMAND
from watchtui._core.definitions.export import as_command_line, as_yaml
from watchtui._core.definitions.options import OPTIONS, nest
from watchtui._core.definitions.parse import define
from watchtui._core.parsing.fields import plain
from watchtui._core.parsing.yaml_loader import load_document
from watchtui._core.text.printable import printable

TRICKY = ["no", "1.10", "010", "null", "~", "a #b", "a#b", '"x" in y', "it's", "-f", "a: b", "$HOME!", "{hidden.1}"]
TEXTS = st.sampled_from(TRICKY) | st.text(st.characters(codec="utf-8", exclude_characters="\0")).filter(str.strip)
NAMES = st.sampled_from(["id", "no", "1", "a=b", "two words"])
DATA = st.recursive(
    TEXTS | st.integers() | st.booleans() | st.just(2.5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=2),
    max_leaves=4,
)
ARGV = st.lists(TEXTS, min_size=1, max_size=3)
HTTP = st.fixed_dictionaries(
    {"url": st.just("https://me:{hidden.1}@example.com/a?b=1&c=2#d")},
    optional={
        "method": st.just("POST"),
        "headers": st.dictionaries(st.sampled_from(["Accept", "X-Id"]), st.sampled_from(TRICKY)),
        "body": DATA,
        "ok_codes": st.sampled_from([[200, "3xx"], 404]),
        "verify": st.booleans(),
    },
)
TARGETS = st.one_of(
    st.fixed_dictionaries({"http": HTTP}),
    st.fixed_dictionaries({"file": TEXTS}),
    st.fixed_dictionaries({"log": st.fixed_dictionaries({"path": TEXTS, "from": st.just("end")})}),
    st.fixed_dictionaries({"command": TEXTS | ARGV | st.fixed_dictionaries({"run": ARGV, "ssh": st.just("box")})}),
    st.sampled_from([{"tcp": "[::1]:80"}, {"process": 7}]),
    st.fixed_dictionaries({"tool": st.just("ci.build"), "args": st.dictionaries(NAMES, DATA, max_size=2)}),
)
CONDITIONS = st.sampled_from(['"x" in text', 'a == "b #1: c"', r'matches(text, "\d+")', "done"])
REST = st.fixed_dictionaries(
    {"until": CONDITIONS, "timeout": st.sampled_from(["30m", 90, 3600.0])},
    optional={
        "name": TEXTS,
        "fail_when": CONDITIONS,
        "max_cycles": st.sampled_from([False, "off", 4]),
        "capture": st.just({"n": r"n=(\d+)"}),
        "message": TEXTS | st.lists(st.fixed_dictionaries({"when": CONDITIONS, "text": TEXTS}), min_size=1, max_size=2),
        "notify": st.sampled_from([[], ["ops", "me"], "off"]),
        "on_done": st.fixed_dictionaries({"run": ARGV}),
    },
)
DEFINITIONS = st.builds(lambda target, rest: target | rest, TARGETS, REST)


def meaning(keys):
    return replace(define(keys), keys={})


def read_back(line):
    words = shlex.split(line)
    if words[0] == "printf":
        return load_document(words[2])
    flags = words[3 if words[1] == "add" else 2 :]
    flat = {}
    for flag, value in zip(flags[::2], flags[1::2], strict=True):
        flat.setdefault(next(option.key for option in OPTIONS if option.flag == flag), []).append(value)
    return nest(flat)


@given(DEFINITIONS)
def test_yaml_reads_back_as_the_same_keys(keys):
    text = as_yaml(keys)
    assert printable(text) == text
    assert plain(load_document(text)) == keys


@given(DEFINITIONS)
def test_a_command_line_reads_back_as_the_same_definition(keys):
    line = as_command_line(keys)
    assert line.isprintable()
    assert meaning(read_back(line)) == meaning(keys)


def test_yaml_is_written_as_a_person_would():
    keys = {"timeout": "30m", "until": '"ü" in text', "command": "make\nmake test\n", "name": "1.10"}
    assert as_yaml(keys) == "name: '1.10'\ncommand: |\n  make\n  make test\nuntil: '\"ü\" in text'\ntimeout: 30m\n"


def test_flags_are_used_where_they_can_say_it():
    keys = {"http": {"url": "http://h/", "headers": {"Authorization": "{hidden.1}"}}, "until": "done", "max_polls": 5}
    expected = "watchtui wait --http http://h/ --header 'Authorization: {hidden.1}' --until done --max-polls 5"
    assert as_command_line(keys) == expected


def test_a_tool_may_leave_its_condition_to_the_preset():
    assert as_command_line({"tool": "ci.job", "args": {"id": "7"}}) == "watchtui wait --tool ci.job --arg id=7"


@pytest.mark.parametrize(
    ("more", "command"),
    [({"notify": ["ops"]}, "add --wait"), ({"on_fail": {"run": ["x"]}}, "add --wait"), ({"notify": "off"}, "wait")],
)
def test_a_watch_with_something_to_deliver_is_added(more, command):
    assert f"watchtui {command} -" in as_command_line({"tcp": "db:1", "timeout": 1, **more})


@pytest.mark.parametrize("command", ["/bin/echo '$HOME `x` \\n 100%'", ["echo", "$HOME `x` \\n 100%"]])
def test_a_shell_runs_the_line(program, command):
    line = as_command_line({"command": command, "until": r'text == "$HOME `x` \n 100%"', "max_polls": 1})
    script = f'watchtui() {{ {shlex.join(COMMAND)} "$@"; }}; {line}'
    done = subprocess.run(["sh", "-c", script], env=program.env, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("keys", "command"),
    [
        ({"exec": "make"}, "add --wait"),
        ({"file": "a", "after": 3}, "add --wait"),
        ({"steps": [{"file": "a"}, {"all": [{"exec": "make"}]}]}, "add --wait"),
        ({"all": [{"file": "a", "notify": ["ops"]}]}, "add --wait"),
        ({"steps": [{"file": "a"}]}, "wait"),
    ],
)
def test_what_wait_would_refuse_is_copied_as_an_add(keys, command):
    assert f"watchtui {command} -" in as_command_line({**keys, "timeout": 60})
