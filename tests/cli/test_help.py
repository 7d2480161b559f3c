"""`--help` of the commands that take a definition."""

import re
from pathlib import Path

import pytest

from watchtui._cli import commands
from watchtui._core.definitions.options import GROUP_OPTIONS, OPTIONS


def headings_of_flags(text):
    parts = re.findall(r"^(\w.*):\n((?:  .*\n)+)", text, re.MULTILINE)
    return [
        (flag, heading) for heading, rows in parts for flag in re.findall(r"^  (?:-\w, )?(-[\w-]+)", rows, re.MULTILINE)
    ]


@pytest.mark.parametrize("command", ["wait", "add", "check"])
def test_every_flag_stands_once_under_its_heading(program, command):
    found = headings_of_flags(program.run(command, "--help-all").out)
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
    flags = dict(headings_of_flags(program.run("exec", "--help-all").out))
    assert "--notify" in flags and "--http" not in flags and "--header" not in flags


def test_a_wait_does_not_import_the_help(program):
    result = program.run("wait", "--file", ".", "--timeout", "1m", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert result.code == 0 and "_cli.arguments.definitions" in result.err and "flag_help" not in result.err


@pytest.mark.parametrize("command", ["wait", "add", "exec", "check"])
def test_the_short_help_fits_a_screen_and_names_the_long_one(program, command):
    text = program.run(command, "--help", env={"COLUMNS": "80"}).out
    assert sum(max(len(line) - 1, 0) // 80 + 1 for line in text.splitlines()) <= 60
    assert "--timeout" in text and "--contains" in text and f"`watchtui {command} --help-all`" in text


def test_the_commands_stand_under_headings(program):
    sections = dict(re.findall(r"^(\w.*):\n((?:  .*\n)+)", program.run("--help").out, re.MULTILINE))
    listed = [name for rows in sections.values() for name in re.findall(r"^  ([a-z]+)  ", rows, re.MULTILINE)]
    files = {path.stem for path in Path(commands.__file__).parent.glob("[a-z]*.py")}
    assert sorted(listed) == sorted(files | {"demo", "mcp"}) and "  cancel" in sections["Change a watch"]
