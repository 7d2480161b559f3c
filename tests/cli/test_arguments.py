"""Reading a command line, with click and without it."""

import sys

import pytest
from hypothesis import event, given
from hypothesis import strategies as st

from watchtui._cli.arguments.declaration import JSON_FLAG, Flag, WaitingCommand
from watchtui._cli.arguments.for_click import as_click_command

OWN_FLAGS = (Flag("ids", ("--id",), "", "ID", int), Flag("quiet", ("-q", "--quiet"), ""), JSON_FLAG)
COMMAND = WaitingCommand("wait", OWN_FLAGS, lambda **_: 0)
CLICK_COMMAND = as_click_command(COMMAND)
COMMON = [
    "--http",
    "--tcp",
    "--file",
    "-f",
    "-t",
    "--timeout=5",
    "--contains=",
    "--json",
    "-q",
    "--",
    "db:1",
    "a b",
    "",
]
RARE = ["-", "-t5", "-t=5", "-qq", "--json=1", "--kill", "--kill=no", "--id", "7", "--nothing", "--help"]


def comparable(parameters):
    """With the flags that were given in their order."""
    following = parameters.pop("following")
    typed = [key for key, value in parameters.items() if value and isinstance(value, tuple) and key != "words"]
    return parameters, typed, following and following.arguments


@given(st.lists(st.sampled_from(COMMON * 4 + RARE), max_size=7))
def test_a_line_that_is_read_without_click_is_read_as_click_would(words):
    stdout = sys.stdout
    try:
        if plainly := COMMAND.read_plainly(words):
            event("read plainly")
            assert comparable(plainly) == comparable(CLICK_COMMAND.make_context("wait", list(words)).params)
    finally:
        sys.stdout = stdout


def test_a_common_line_needs_no_click():
    read = COMMAND.read_plainly(["db:5432", "-t", "30", "--until=reachable", "-q"])
    assert (read["words"], read["timeout"], read["until"], read["quiet"]) == (
        ("db:5432",),
        ("30",),
        ("reachable",),
        True,
    )


@pytest.mark.parametrize("line", ["--fail-fast {0} {1}", "{0} {1} --fail-fast", "{0} --fail-fast yes {1}"])
def test_a_boolean_flag_may_stand_alone_and_takes_no_target_for_its_value(program, web, line):
    words = line.format(web.script("/a", "up"), web.script("/b", "up")).split()
    record = program.record("wait", "-t", "60", *words)
    assert record["state"] == "done" and len(record["members"]) == 2
