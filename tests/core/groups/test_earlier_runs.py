"""An undo is right for what its step last did, however many retries and rollbacks lie between the two."""

import pytest

from tests.support.runbook import Runbook, guard, job, undoable
from watchtui._core.verdicts.groups import reruns
from watchtui._core.verdicts.groups.polling import JobState

SNAPSHOT, ID = job("snap", capture={"id": r"id=(\S+)"}), "steps.snap.captured.id"
RESTORE = {"name": "restore", "exec": ["restore", f"{{{ID}}}"]}
STOP, START = "undo a/stop", "undo a/start"


def half_undone(*undo):
    return Runbook(steps=[guard("banner"), job("a", undo=[*(undo or [job("stop")]), job("start")])])


def undone(runbook):
    return [name for name in runbook.started if name.startswith("undo")]


@pytest.mark.parametrize("retries", [1, 2])
def test_a_retry_that_does_not_reach_a_step_goes_on_with_its_undo_where_that_stopped(retries):
    runbook = half_undone().runs_out("a", START)
    for _ in range(retries):
        assert undone(runbook.retry().runs_out("banner", START)) == [START]
    assert (undone(runbook.roll_back().runs_out()), runbook.ending) == ([START], "done")


def test_so_does_a_rollback_after_a_retry_that_was_cancelled():
    runbook = half_undone().runs_out("a", START).retry().cancel(kill=True).job_ends("banner").runs_out()
    assert undone(runbook.roll_back().runs_out()) == [START]


def test_once_the_step_has_run_again_its_whole_undo_is_due():
    runbook = half_undone().runs_out("a", START)
    assert undone(runbook.retry().runs_out("a", START)) == [STOP, START]
    runbook.retry().holds("banner").cancel(kill=True).job_ends("a").runs_out()
    assert undone(runbook.roll_back().runs_out()) == [STOP, START]


def test_a_step_of_an_undo_keeps_the_value_of_one_that_is_passed_over():
    runbook = Runbook(steps=[guard("banner"), job("a", undo=[SNAPSHOT, RESTORE])]).holds("banner").fails("a")
    runbook.holds("undo a/snap", captured={"id": "s-1"}).runs_out("undo a/restore").retry().runs_out("banner")
    assert (undone(runbook), runbook["undo a/restore"].values) == (["undo a/restore"], {ID: "s-1"})


def test_a_guard_inside_an_undo_is_put_up_again_and_what_held_behind_it_is_not_repeated():
    runbook = half_undone(guard("drain"), job("stop")).runs_out("a", START)
    assert undone(runbook.roll_back().runs_out()) == ["undo a/drain", START, "undo a/clean drain"]


@pytest.mark.parametrize(("skip", "started"), [("undo a/start", ["undo a/last"]), ("last", [START])])
def test_a_rollback_can_leave_out_one_step_of_an_undo(skip, started):
    runbook = Runbook(steps=[job("a", undo=[job("stop"), job("start"), job("last")])]).runs_out("a", START)
    assert (runbook.roll_back(skip=[skip]).runs_out().started, runbook.ending) == (started, "done")


def failed_restore(**captured):
    runbook = Runbook(steps=[SNAPSHOT, guard("banner"), job("migrate", undo=RESTORE)])
    return runbook.holds("snap", captured=captured).runs_out("migrate", "restore")


@pytest.mark.parametrize(("failing", "restored"), [("banner", "before"), ("migrate", "after")])
def test_an_undo_gets_the_snapshot_from_before_its_step_last_ran(failing, restored):
    runbook = failed_restore(id="before").retry().holds("snap", captured={"id": "after"}).runs_out(failing)
    assert (runbook["restore"].values, runbook.record["rollback"]) == ({ID: restored}, "done")


def test_it_does_so_too_if_the_retry_takes_no_snapshot_and_a_rollback_follows():
    runbook = failed_restore(id="before").retry().runs_out("snap", "restore")
    assert f"{{{ID}}} is before" in "".join(runbook.plan(reruns.for_rollback(runbook.whole, runbook.now)))
    assert runbook.roll_back().runs_out()["restore"].values == {ID: "before"}


def test_a_value_that_was_missing_then_is_not_made_up_for_by_a_later_one():
    runbook = failed_restore().retry(start_from="snap").holds("snap", captured={"id": "after"}).runs_out("banner")
    assert ("restore" in runbook.started, runbook.record["rollback"]) == (False, "failed")
    assert f"{{{ID}}} had no value when the step ran" in runbook.record["message"]


def test_a_step_that_stays_keeps_the_snapshot_that_a_later_step_takes_again():
    runbook = Runbook(steps=[SNAPSHOT, job("a", undo=RESTORE | {"name": "restore a"}), job("b", undo=RESTORE)])
    runbook.holds("snap", captured={"id": "s-1"}).runs_out("b", "restore").retry()
    runbook.holds("snap", captured={"id": "s-2"}).runs_out("b")
    assert [runbook[name].values[ID] for name in ("restore", "restore a")] == ["s-2", "s-1"]


def test_a_guard_that_is_put_up_again_gives_its_new_value_to_guards_and_not_to_an_undo():
    drain = {"name": "drain", "exec": ["drain", f"{{{ID}}}"], "cleanup": job("undrain")}
    runbook = Runbook(steps=[SNAPSHOT | {"cleanup": job("drop")}, drain, job("migrate", undo=RESTORE)])
    runbook.holds("snap", captured={"id": "s-1"}).runs_out().roll_back()
    runbook.holds("snap again", captured={"id": "s-2"}).runs_out()
    assert [runbook[name].values[ID] for name in ("drain again", "restore")] == ["s-2", "s-1"]


def test_a_server_that_ended_before_a_rollback_is_started_by_the_retry_after_that():
    server = {"name": "web", "serve": "./web", "contains": "Listening", "kill": True}
    runbook = Runbook(steps=[server, undoable("a")]).holds("web", job=JobState.RUNNING).holds("a").job_ends("web", 143)
    assert runbook.roll_back().runs_out().retry().runs_out().started == ["web", "a"]


@pytest.mark.parametrize("failing", ["snap", "use"], ids=["it failed", "it was undone"])
def test_a_step_that_a_retry_lets_off_gives_no_value_if_that_is_not_sound(failing):
    runbook = Runbook(steps=[SNAPSHOT | {"undo": job("drop")}, RESTORE | {"name": "use"}])
    (runbook.fails if failing == "snap" else runbook.holds)("snap", captured={"id": "partial"})
    assert (runbook.runs_out("use").retry(skip=["snap"]).started, runbook.ending) == ([], "not-run")


def test_its_own_undo_still_gets_that_value():
    runbook = Runbook(steps=[SNAPSHOT | {"undo": RESTORE}, job("b")], rollback="manual")
    runbook.fails("snap", captured={"id": "partial"}).retry(skip=["snap"]).runs_out("b").roll_back()
    assert runbook["restore"].values == {ID: "partial"}


def test_a_snapshot_that_held_can_be_let_off_so_that_it_is_used_again():
    runbook = failed_restore(id="before").retry(skip=["snap"]).runs_out("migrate")
    assert ("snap" in runbook.started, runbook["restore"].values) == (False, {ID: "before"})


@pytest.mark.parametrize(("max_failures", "checks_again"), [(1, True), (0, False)])
def test_what_follows_a_fleet_that_runs_again_does_so_too_if_that_could_hold_with_a_member_undone(
    max_failures, checks_again
):
    fleet = {
        "name": "fleet",
        "all": [undoable("a"), undoable("b")],
        "max_failures": max_failures,
        "cleanup": job("tidy"),
    }
    runbook = Runbook(steps=[fleet, job("well"), job("last")], rollback="manual").runs_out("last")
    assert ("well" in runbook.retry().runs_out().started) == checks_again


def test_a_group_that_a_retry_undoes_without_beginning_it_is_not_cleaned_up_again_nor_named_as_a_cause():
    undo = [job("stop"), job("start")]
    inner = {"name": "a", "steps": [undoable("deploy")], "undo": undo, "cleanup": job("tidy")}
    runbook = Runbook(steps=[guard("banner"), inner]).runs_out("a/deploy", "a/undo deploy").retry().runs_out("banner")
    assert [name for name in runbook.started if "banner" not in name] == ["a/undo deploy", STOP, START]
    assert runbook.record["detail"] == "banner: exited 1; 0 of 2 steps held, 1 not reached; rolled back"


def test_a_step_stays_if_its_list_of_undos_was_cancelled_before_any_job_of_it_started():
    runbook = Runbook(steps=[job("a", undo=[job("stop"), job("start")]), job("b")]).holds("a")
    runbook.starts_jobs = False
    runbook.fails("b").cancel().starts_jobs = True
    assert runbook.retry().started == ["b"]
