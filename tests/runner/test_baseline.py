"""A watch that uses `changed()` has its first poll before `add` returns."""

import pytest

from tests.support.stored import sql
from tests.support.waiting import eventually

CHANGED = {"file": "version", "until": "changed(text)", "every": 0.1, "timeout": 60}


@pytest.mark.parametrize("flags", [(), ("--no-start",)])
def test_a_change_right_after_add_is_seen(program, flags):
    (version := program.folder / "version").write_text("one")
    watch_id = program.add(*flags, **CHANGED)
    version.write_text("two")
    assert program.record("wait", "--id", watch_id)["state"] == "done"
    assert sql("SELECT poll FROM changes WHERE number = 1") == [(1,)]


def test_only_a_watch_that_needs_it_is_polled_and_a_failed_poll_is_no_refusal(program):
    program.add("--no-start", **CHANGED)
    program.add("--no-start", file="version", timeout=60)
    assert [(watch["state"], watch["polls"]) for watch in program.records("list")] == [("active", 1), ("active", 0)]


def test_a_first_poll_that_decides_keeps_its_message_and_action(program, web):
    (program.folder / "version").write_text("broken")
    program.config(channels={"ops": web.script("/hook", "ok").replace("http", "json")})
    failing = {"fail_when": 'text == "broken"', "notify": ["ops"], "on_fail": {"run": ["touch", "ran"]}}
    program.add("--no-start", **CHANGED, **failing)
    assert sql("SELECT state, unseen, seq FROM watches") == [("failed", 1, 1)]
    program.run("run", "--until-idle")
    assert (program.folder / "ran").exists() and len(web.requests("/hook")) == 1


def test_the_first_polls_of_a_batch_are_made_together(program):
    meet = "touch {}; until [ -e a ] && [ -e b ]; do sleep 0.05; done; echo met"
    both = [{"command": ["sh", "-c", meet.format(name)], "until": "changed(text)", "timeout": 60} for name in "ab"]
    added = program.records("add", "--no-start", "-f", program.definition(both))
    assert [watch["last"]["_raw"].strip() for watch in added] == ["met", "met"]


def test_a_first_poll_that_hangs_ends_at_the_deadline(program):
    program.add("--no-start", command=["sleep", "600"], until="changed(text)", timeout=1, poll_timeout=600)
    eventually(lambda: program.show(1)["state"] == "errored")
