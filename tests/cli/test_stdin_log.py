"""Standard input as a log."""

import pytest

WATCH = ("--log", "-", "--contains", "ready", "--timeout", "2m")


@pytest.mark.parametrize("text", ["booting\nready", "working\n" * 3_000_000 + "ready\n"], ids=["unfinished", "long"])
def test_the_last_line_is_judged_before_the_end_is(program, text):
    assert program.run("wait", *WATCH, stdin=text).code == 0


@pytest.mark.parametrize("text", ["", "booting\n"])
def test_a_watch_whose_stdin_ends_first_has_disappeared(program, text):
    assert program.run("wait", "--json", *WATCH, stdin=text).record["reason"] == "disappeared"


def test_a_watch_of_stdin_is_not_stored(program):
    result = program.run("add", *WATCH)
    assert result.code == 2
    assert "watchtui wait" in result.err
