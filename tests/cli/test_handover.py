"""Editing, pausing, notes, the report, channels and a group's progress, through the real command."""

import time

import pytest

from tests.support.waiting import eventually, free_port
from watchtui._home.config_editing import with_channel
from watchtui._home.paths import Home

FLEET = {"each": {"host": ["a", "b"]}, "file": "{host}", "every": 0.1, "timeout": 600}


def test_an_edit_judges_a_log_again_from_where_the_watch_began(program):
    log = program.folder / "log"
    log.write_text("ready in the last run\n")
    watch = program.add(log={"path": "log", "from": "end"}, contains="raedy", every=0.1, timeout=600)
    with log.open("a") as file:
        file.write("ready now\nlater\n")
    before = eventually(lambda: "later" in ((record := program.show(watch))["output"] or "") and record)
    assert program.run("edit", watch, "--match", "ready").code == 0
    ended = program.record("wait", "--id", watch)
    assert "ready now" in ended["detail"] and ended["deadline"] == before["deadline"]
    assert ended["notes"][0]["text"] == "edited match: ready (was contains: raedy)"


def test_an_edit_reaches_a_fleets_members_and_hides_a_typed_secret(program):
    for host in "ab":
        (program.folder / host).write_text(f"I am {host}")
    watch = program.add("--no-start", **FLEET, contains="typo")
    assert "extend" in program.run("edit", watch, "--timeout", "1h").err
    edit = program.run("edit", watch, "--contains", "am {host}", "--message", "see https://me:hunter2x@wiki/")
    ended = program.run("wait", "--id", watch)
    assert (edit.code, ended.code) == (0, 0)
    assert sorted(line[:7] for line in ended.out.splitlines()[:2]) == ["a: done", "b: done"]
    assert "hunter2x" not in edit.out + ended.out
    assert not any(b"hunter2x" in path.read_bytes() for path in program.home.glob("watchtui.db*"))


def test_members_endings_stay_out_of_json(program):
    (program.folder / "a").touch()
    result = program.wait(**FLEET, max_polls=2)
    assert result.record["state"] == "timed_out" and "a: done" in result.err and "b: timed out" in result.err


def test_the_report_has_bad_news_first_and_outside_text_as_text(program):
    program.add("--wait", name="good", command="true", timeout=600)
    bad = program.add(name="[bad](x)", file="never", max_polls=1)
    assert program.run("pause", program.add(**FLEET)).code == 0
    eventually(lambda: program.run("status").out == "1 active, 1 paused, 1 unseen, 1 FAILED\n")
    program.run("note", bad, "<b>asked</b>\n# them")
    report = program.run("report", "--markdown").out
    assert report.index(r"\[bad\](x)") < report.index("paused until") < report.index("good")
    assert r"\<b\>asked\</b\> \# them" in report and program.record("status")["failed"] == 1


def test_a_channel_is_saved_only_if_its_message_was_sent(program, web):
    config = program.config("keep: 1d  # mine\n")
    assert program.run("channel", "add", "ops", f"json://127.0.0.1:{free_port()}/").code == 1
    url = web.script("/hook", "ok").replace("http", "json")
    assert program.run("channel", "add", "ops", url).code == 0 and len(web.requests("/hook")) == 1
    assert config.read_text() == f'keep: 1d  # mine\nchannels:\n  ops: "{url}"\n'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", 'channels:\n  new: "u"\n'),
        ("\ufeffchannels:\r\n    a: b # c\r\nbell: no", '\ufeffchannels:\r\n    a: b # c\r\n    new: "u"\r\nbell: no'),
        ("channels: {}  # later\n", 'channels:  # later\n  new: "u"\n'),
        ("channels:\nbell: no\n", 'channels:\n  new: "u"\nbell: no\n'),
        ("channels: {a: b}\n", 'channels: {"new": "u", a: b}\n'),
        ('{"bell": false}', '{"channels": {"new": "u"}, "bell": false}'),
    ],
)
def test_the_rest_of_the_config_stays_as_typed(tmp_path, before, after):
    (tmp_path / "config.yaml").write_bytes(before.encode())
    assert with_channel(Home(str(tmp_path), str(tmp_path)), "new", "u").decode() == after


def test_the_report_counts_in_words_and_takes_a_time_of_day(program):
    program.run("wait", "--id", program.add(**FLEET, max_polls=1))
    report = program.run("report", "--since", time.strftime("%H:%M", time.localtime(time.time() - 3600))).out
    assert "\n1 needs attention\n" in report and ", a: timed out: " in report and "timed_out" not in report


def test_an_edit_of_need_can_end_a_group(program):
    (program.folder / "a").touch()
    watch = program.add(**FLEET, origin="night")
    program.run("wait", "--id", program.show(watch)["members"][0]["id"])
    assert "3 can't hold of 2 members" in program.run("edit", watch, "--need", 3).err
    assert program.record("edit", watch, "--need", "50%")["state"] == "done"
    assert program.record("list", "--origin", "night")["id"] == watch and not program.records("list", "--origin", "day")


def test_an_edit_says_that_a_later_step_has_no_baseline(program):
    watch = program.add("--no-start", steps=[{"file": "a"}, {"file": "b"}], timeout=600)
    assert "no earlier value" in program.run("edit", watch + 2, "--until", "file.fresh").err
