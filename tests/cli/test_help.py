"""`--help` of the commands that take a definition."""

import re

import pytest

from watchtui._core.definitions.options import GROUP_OPTIONS, OPTIONS


def headings_of_flags(text):
    parts = re.findall(r"^(\w.*):\n((?:  .*\n)+)", text, re.MULTILINE)
    return [
        (flag, heading) for heading, rows in parts for flag in re.findall(r"^  (?:-\w, )?(-[\w-]+)", rows, re.MULTILINE)
    ]


@pytest.mark.parametrize("command", ["wait", "add", "check"])
def test_every_flag_stands_once_under_its_heading(program, command):
    found = headings_of_flags(program.run(command, "--help").out)
    headings = dict(found)
    assert len(found) == len(headings)
    assert {option.flag for option in (*OPTIONS, *GROUP_OPTIONS)} <= headings.keys()
    assert [headings[flag] for flag in ("--json", "--http", "--until", "--timeout", "--each", "--header")] == [
        "Options",
        "What to watch",
        "When it holds or fails",
        "Time and limits",
        "Fleets, steps and variables",
        "Options of some targets",
    ]


def test_exec_offers_no_other_target(program):
    flags = dict(headings_of_flags(program.run("exec", "-h").out))
    assert "--notify" in flags and "--http" not in flags and "--header" not in flags


def test_a_wait_does_not_import_the_help(program):
    result = program.run("wait", "--file", ".", "--timeout", "1m", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert result.code == 0 and "_cli.arguments.definitions" in result.err and "flag_help" not in result.err
