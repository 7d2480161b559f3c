"""The commands for runbooks, with real jobs. Their rules are tested in tests/core/groups."""

import getpass

import pytest

from tests.support.jobs import JOB, let_go, starts
from tests.support.outcomes import DONE, FAILED, verdict_of
from tests.support.waiting import eventually


def noted(words):
    return {"exec": f"echo {words} >> journal"}


def journal(program):
    path = program.folder / "journal"
    return path.read_text().splitlines() if path.exists() else []


STEPS = [
    {"name": "banner", **noted("on"), "cleanup": noted("off")},
    {"name": "migrate", **noted("migrate $STAGE"), "undo": noted("restore $STAGE")},
    {"name": "deploy", "exec": "test -e mended || { echo no space left; exit 7; }"},
]


def failed_release(program, **keys):
    definition = program.definition({"name": "release", "steps": STEPS, "timeout": 60, **keys})
    watch_id = program.record("add", "-f", definition, env={"STAGE": "live"})["id"]
    assert verdict_of(program, watch_id) == FAILED
    return watch_id


def test_a_retry_uses_the_watchs_own_folder_and_environment_and_only_the_newest_run(program, tmp_path_factory):
    first = failed_release(program)
    later = program.run("add", "--after", first, "--file", "mended", "--timeout", 60)
    assert later.code == 2
    (program.folder / "mended").touch()
    retry = program.records("retry", first, "--wait", cwd=tmp_path_factory.mktemp("else"), env={"STAGE": "test"})[-1]
    assert (retry["state"], retry["retry_of"]) == ("done", first)
    assert journal(program) == ["on", "migrate live", "restore live", "off", "on", "migrate live", "off"]
    assert f"watch {retry['id']} has gone on" in program.run("rollback", first).err


def test_a_manual_rollback_is_shown_first_and_run_once(program):
    watch_id = failed_release(program, rollback="manual")
    assert f"`watchtui rollback {watch_id}`" in program.show(watch_id)["message"]
    assert "restore $STAGE" in program.run("rollback", watch_id, "--dry-run").out
    assert (len(program.records("list")), journal(program)) == (1, ["on", "migrate live", "off"])
    rollback = program.records("rollback", watch_id, "--here", "--wait", env={"STAGE": "test"})[-1]
    assert journal(program)[3:] == ["on", "restore test", "off"]
    assert "nothing left to undo" in program.run("rollback", rollback["id"]).err


def test_nothing_comes_after_a_step_that_was_undone_until_a_retry_has_run_it_again(program):
    first = failed_release(program)
    later = ("add", "--after", program.show(first)["members"][1]["id"], "--file", "/", "--timeout", 60, "--wait")
    refused = program.run(*later)
    assert (refused.code, f"is rolled back, as part of watch {first}" in refused.err) == (2, True)
    (program.folder / "mended").touch()
    retry = program.records("retry", first, "--wait")[-1]
    assert program.run(*later, "--until", "file.exists").code == 0
    assert program.run("rollback", retry["id"], "--wait").code == 0
    assert program.run(*later).code == 2


def test_a_member_with_an_undo_is_one_row_of_the_timeline_and_is_skipped_by_either_id(program):
    fleet = {"each": {"h": "a,b,c"}, "parallel": 1, "exec": "test {h} = a", "undo": noted("undone"), "timeout": 60}
    record = program.record("add", "--no-start", "-f", program.definition(fleet))
    wrapper = record["members"][2]
    skipped = program.record("skip", wrapper["members"][0]["id"])
    assert (skipped["id"], skipped["skipped"]) == (wrapper["id"], True)
    assert verdict_of(program, record["id"]) == FAILED
    rows = program.run("show", record["id"]).out.partition("members:\n")[2].partition("\n\n")[0].splitlines()
    assert [row.split("  ")[-1].strip() for row in rows[:4]] == [
        *("exited 0; rolled back", "exited 0", "exited 1; rolled back", "exited 0")
    ]


def test_an_earlier_run_is_not_gone_on_from_once_its_rollback_has_been_deleted(program):
    first = failed_release(program, rollback="manual")
    rollback = program.records("rollback", first, "--wait")[-1]["id"]
    assert program.run("delete", rollback).code == 0
    for order in (("retry", first), ("rollback", first), ("add", "--after", first, "--file", "/", "-t", 9)):
        refused = program.run(*order)
        assert (refused.code, f"watch {rollback} has gone on from watch {first}, and" in refused.err) == (2, True)


def test_an_earlier_run_names_the_next_and_a_kept_step_has_its_output(program):
    first = failed_release(program, steps=[{"name": "backup", "exec": "echo saved"}, STEPS[2]])
    retry = program.records("retry", first, "--wait")[-1]
    assert f"retry in watch {retry['id']} (failed)" in program.run("show", first).out
    assert program.run("output", retry["members"][0]["id"]).out == "saved\n"
    program.run("delete", first)
    assert "no longer kept" in program.run("output", retry["members"][0]["id"]).err


def test_an_edit_has_the_values_that_its_step_was_added_with_and_refuses_others(program):
    source = {"name": "a", "exec": "echo id=7", "capture": {"id": r"id=(\d+)"}}
    check = {"command": "echo 7", "until": 'text != "{steps.a.captured.id}"'}
    group = program.record("add", "--no-start", "-f", program.definition({"steps": [source, check], "timeout": 60}))
    refused = program.run("edit", group["id"], "--message", "snapshot {steps.a.captured.id}")
    assert (refused.code, "an edit can use only the values" in refused.err) == (2, True)
    assert program.run("edit", group["members"][1]["id"], "--until", 'text == "{steps.a.captured.id}"').code == 0
    assert verdict_of(program, group["id"]) == DONE


@pytest.mark.parametrize("fleet", [{"file": "a"}, {"each": {"h": "a,b"}, "file": "{h}"}])
def test_the_condition_of_a_watch_with_a_cleanup_can_be_edited(program, fleet):
    watch_id = program.add(**fleet, cleanup=noted("tidy"), timeout=60)
    assert program.run("edit", watch_id, "--until", "not file.exists").code == 0
    assert (verdict_of(program, watch_id), set(journal(program))) == (DONE, {"tidy"})


def test_the_receipt_of_a_failed_rollback_says_so_once(program):
    watch_id = failed_release(program, steps=[{"exec": "false", "undo": {"exec": "false"}}])
    assert program.run("show", watch_id).out.count("ROLLBACK FAILED") == 1


def test_a_sleep_by_itself_holds(program):
    assert [program.run(*command, "--sleep", "0.2s").code for command in (["wait"], ["add", "--wait"])] == [0, 0]


def test_a_retry_after_on_fail_needs_consent(program):
    watch_id = failed_release(program, on_fail={"run": ["true"]})
    refused = program.run("retry", watch_id)
    assert (refused.code, "on_fail" in refused.err, "--yes" in refused.err) == (2, True, True)
    assert program.run("retry", watch_id, "--yes", "--skip", "deploy", "--wait").code == 0


def test_the_timeline_says_who_approved_and_what_was_undone(program):
    watch_id = program.add(steps=[STEPS[1], {"approve": "Go on?"}, {"approve": "Really?"}], timeout=60)
    eventually(lambda: "1 TO APPROVE" in program.run("status").out)
    assert program.run("approve", watch_id, "--note", "looks fine").code == 0
    assert program.run("reject", watch_id).code == 0
    assert verdict_of(program, watch_id) == (1, "failed", "rejected")
    shown = program.run("show", watch_id).out
    assert [
        words for words in (f"approved by {getpass.getuser()}", "looks fine", "rolled back") if words not in shown
    ] == []


def test_a_dry_run_prints_the_waves_and_runs_and_stores_nothing(program):
    keys = {"each": {"h": "web{1..5}"}, "waves": [1, {"approve": "Well?"}, 2], "timeout": 60}
    definition = program.definition(keys | noted("new {h}") | {"undo": noted("old {h}")})
    plan = program.run("add", "-f", definition, "--dry-run").out
    parts = ["wave 1: 1 member", "echo new web1", "ask Well?", "wave 3: 2 members", "echo old web5", "echo old web1"]
    assert sorted(parts, key=plan.index) == parts
    assert (program.records("list"), journal(program)) == ([], [])


def test_cancel_now_runs_no_cleanup_and_delete_waits_for_one(program):
    steps = [{**noted("on"), "cleanup": {"exec": JOB}}, {"sleep": 60}]
    watch_id = program.add(steps=steps, timeout=120)
    eventually(lambda: program.show(watch_id)["members"][0]["state"] == "done")
    assert program.run("delete", watch_id).code == 2
    assert program.run("cancel", watch_id).code == 0
    starts(program)
    assert program.show(watch_id)["phase"] == "unwinding"
    let_go(program)
    assert verdict_of(program, watch_id)[0] == 4

    watch_id = program.add(steps=steps, timeout=120)
    eventually(lambda: program.show(watch_id)["members"][0]["state"] == "done")
    record = program.record("cancel", "--now", watch_id)
    assert (record["state"], "not cleaned up" in record["message"], len(starts(program))) == ("cancelled", True, 1)


def test_output_of_a_job_with_an_undo_is_the_jobs_own(program):
    watch_id = program.add(exec="echo forward", undo={"exec": "echo back"}, cleanup={"exec": "echo tidy"}, timeout=60)
    assert verdict_of(program, watch_id) == DONE
    assert program.run("output", watch_id).out == "forward\n"
