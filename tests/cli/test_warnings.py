"""Warnings reach the user wherever they look, once, and say what to type instead."""

import json

import pytest

from tests.support.story import DOWN, MISSING, Story, lines
from watchtui._core.definitions.parse import define
from watchtui._core.definitions.warnings import definition_warnings, pasted_status_word
from watchtui._core.reading import Cause, Decoding, Reading


def defined(**keys):
    return define({"timeout": 60, **({} if keys.keys() & {"tcp", "command"} else {"log": "a.log"}), **keys})


@pytest.mark.parametrize(
    "pattern", ["[ERROR]", "[ready]", "[OK]", "[ ok ]", "^[Fatal] x", "[BUILD FAILED]", "a|[WARN]"]
)
def test_a_status_in_brackets_is_refused(pattern):
    assert "contains" in pasted_status_word(defined(match=pattern))[1]
    assert pasted_status_word(defined(until=f'matches(level, "{pattern}")'))
    assert pasted_status_word(defined(stages=[{"match": pattern}]))


@pytest.mark.parametrize(
    "pattern",
    ["[0-9]", "[Ee]rror", "[KMGT]B", r"\[ERROR\]", "[Oo][Kk]", "[abc]", "[aeiou]", "[a-z]+", r"\d[smhd]", "[yn]"],
)
def test_a_real_character_class_gets_no_warning(pattern):
    assert (pasted_status_word(definition := defined(match=pattern)), definition_warnings(definition)) == (None, ())


@pytest.mark.parametrize(
    ("keys", "key", "advice"),
    [
        ({"match": "[main] started"}, "match", "contains"),
        ({"match": "x", "fail_match": "[sshd]"}, "fail_match", "fail_contains"),
        ({"match": "x", "fail_match": "ERROR|FATAL|"}, "fail_match", "remove a |"),
        ({"tcp": "db:5432"}, "tcp", "postgres://"),
        ({"tcp": "db:3306"}, "tcp", "mysql://"),
        ({"tcp": "db:6379"}, "tcp", "redis://"),
        ({"tcp": "a:80", "until": "tcp.closed"}, "until", "gone()"),
        ({"tcp": "a:80", "until": "tcp.closed == true"}, "until", "gone()"),
        ({"tcp": "a:80", "stages": [{"until": "tcp.closed"}, {"until": "not tcp.closed"}]}, "until", "gone()"),
        ({"command": "! pgrep -u me -af job"}, "command", "process"),
        ({"command": "ps aux | grep job"}, "command", "the grep itself"),
        ({"tcp": "a:22", "match": "SSH", "poll_timeout": 1}, "poll_timeout", "longer"),
        ({"match": "x", "stable_for": "2m"}, "timeout", "longer timeout"),
    ],
)
def test_a_doubtful_definition_gets_one_warning_beside_its_key(keys, key, advice):
    [warning] = definition_warnings(defined(**keys))
    assert warning.key == key and advice in warning.text


@pytest.mark.parametrize(
    "keys",
    [
        {"tcp": "db:5432", "until": "gone()"},
        {"tcp": "a:80", "until": "not tcp.closed"},
        {"tcp": "a:80", "until": "reachable and tcp.closed"},
        {"tcp": "a:80", "until": "gone() or tcp.closed"},
        {"command": "pgrep -x job"},
    ],
)
def test_a_sound_use_of_the_same_target_gets_none(keys):
    assert definition_warnings(defined(**keys)) == ()


@pytest.mark.parametrize(
    ("keys", "reading", "advice"),
    [
        ({"match": "^ready"}, "starting\nready", "(?m)"),
        ({"match": "x", "capture": {"n": r"^n=(\d)$"}}, "a\nn=1\nb", "(?m)"),
        ({"match": "done (100%)"}, "all done (100%)", "as contains"),
        ({"match": "x", "fail_match": "a+b", "log": "a.log"}, lines("a+b"), "as fail_contains"),
        ({"contains": "x", "fail_contains": "ERROR|FATAL"}, "FATAL", "as fail_match"),
        ({"match": "ready", "command": "job"}, Reading("", {"exit_code": 0, "stderr": "ready"}), "2>&1"),
        ({"contains": "x"}, Reading("a", decoding=Decoding(guessed="utf-16-le")), "encoding"),
        ({"until": "gone()"}, MISSING, "misspelt"),
        ({"until": "not reachable"}, Reading.failed(Cause.DOWN, "HTTP 503", status=503), "gone()"),
    ],
)
def test_a_near_miss_is_explained_in_the_verdict(keys, reading, advice):
    story = Story(max_polls=1, **keys).poll(reading)
    [warning] = story.watch.explanation.warnings
    assert advice in warning and story.record["detail"].count(warning) == 1


def test_a_warning_goes_when_the_text_no_longer_gives_it_but_outlasts_an_error():
    story = Story(match="^ready").poll("a\nready", DOWN)
    assert len(story.watch.explanation.warnings) == 1
    assert story.poll("b").watch.explanation.warnings == ()


def test_a_failure_in_the_output_of_a_command_that_failed_names_ok_codes(program):
    flags = ["--command", "echo FATAL; exit 3", "--contains", "ok", "--fail-contains", "FATAL", "--max-polls", "1"]
    assert "add 3 to ok_codes" in program.run("wait", *flags).err


@pytest.mark.parametrize("command", [["wait"], ["check"], ["add", "--no-start"], ["add", "--wait"]])
def test_each_command_says_a_warning_once_on_stderr(program, command):
    result = program.run(*command, "--command", "echo m", "--match", "[main] x", "--every", "0.1", "--max-polls", "3")
    assert result.err.count("give contains") == 1


def test_a_line_that_holds_the_patterns_very_text_is_not_filtered_out(program, tmp_path):
    (log := tmp_path / "a.log").write_text("done (1)\n" + "other\n" * 100)
    assert "as contains" in program.run("wait", "--log", str(log), "--match", "done (1)", "--max-polls", "1").err


def test_a_new_watch_is_refused_for_a_pasted_status_but_a_stored_one_still_loads(program):
    result = program.run("wait", "--json", "--log", "a.log", "--match", "[ERROR]", "--timeout", "1")
    assert json.loads(result.out)["reason"] == "bad-definition"
    assert len(definition_warnings(defined(match="[ERROR]"))) == 1


def test_non_ascii_text_in_a_flag_is_found_in_an_ascii_locale(program, tmp_path):
    (log := tmp_path / "a.log").write_bytes("prêt\n".encode())
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert program.run("wait", "--log", str(log), "--contains", "prêt", "--max-polls", "1", env=ascii_locale).code == 0
