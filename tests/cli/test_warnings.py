"""Hints reach the user wherever they look, once, and say what to type instead."""

import json

import pytest

from tests.support.story import DOWN, Story
from watchtui._core.reading import Decoding, Reading


@pytest.mark.parametrize(
    ("keys", "reading", "advice"),
    [
        ({"match": "done (100%)"}, "all done (100%)", "as contains"),
        ({"contains": "x", "fail_contains": "ERROR|FATAL"}, "FATAL", "as fail_match"),
        ({"match": "ready", "command": "job"}, Reading("", {"exit_code": 0, "stderr": "ready"}), "2>&1"),
        ({"contains": "x"}, Reading("a", decoding=Decoding(guessed="utf-16-le")), "encoding"),
    ],
)
def test_a_near_miss_is_explained_in_a_time_out(keys, reading, advice):
    story = Story(max_polls=1, **keys).poll(reading)
    [hint] = story.watch.explanation.warnings
    assert advice in hint and story.record["detail"].count(hint) == 1


def test_a_hint_goes_when_the_text_no_longer_gives_it_but_outlasts_an_error():
    story = Story(match="done (1)").poll("done (1)", DOWN)
    assert len(story.watch.explanation.warnings) == 1
    assert story.poll("b").watch.explanation.warnings == ()


def test_a_failure_in_the_output_of_a_command_that_failed_names_ok_codes(program):
    flags = ["--command", "echo FATAL; exit 3", "--contains", "ok", "--fail-contains", "FATAL", "--max-polls", "1"]
    assert "add 3 to ok_codes" in program.run("wait", *flags).out


@pytest.mark.parametrize("command", [["wait"], ["check"], ["add", "--wait"]])
def test_each_command_says_a_hint_once_on_stderr(program, command):
    flags = ["--command", "echo 'done (1)'", "--match", "done (1)", "--every", "0.1", "--max-polls", "3"]
    assert program.run(*command, *flags).err.count("give it as contains") == 1


def test_a_line_that_holds_the_patterns_very_text_is_not_filtered_out(program, tmp_path):
    (log := tmp_path / "a.log").write_text("done (1)\n" + "other\n" * 100)
    assert "as contains" in program.run("wait", "--log", str(log), "--match", "done (1)", "--max-polls", "1").out


def test_a_new_watch_is_refused_for_a_pasted_status(program):
    result = program.run("wait", "--json", "--log", "a.log", "--match", "[ERROR]", "--timeout", "1")
    assert json.loads(result.out)["reason"] == "bad-definition"


def test_non_ascii_text_in_a_flag_is_found_in_an_ascii_locale(program, tmp_path):
    (log := tmp_path / "a.log").write_bytes("prêt\n".encode())
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert program.run("wait", "--log", str(log), "--contains", "prêt", "--max-polls", "1", env=ascii_locale).code == 0
