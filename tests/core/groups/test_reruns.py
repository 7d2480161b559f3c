"""What a retry keeps, what a rollback runs, and the dry run of each."""

import pytest

from tests.support.runbook import Runbook, check, guard, hosts, job, undoable
from watchtui._core.errors import Refusal
from watchtui._core.verdicts.groups import reruns
from watchtui._core.verdicts.groups.polling import JobState
from watchtui._core.watch import copy_with

QUESTION = {"name": "ask", "approve": "Go on?"}
SNAPSHOT = job("snap", capture={"id": r"id=(\S+)"})


def test_what_held_stays_with_its_values_and_approvals():
    use = {"name": "use", "exec": ["use", "{steps.snap.captured.id}"]}
    runbook = Runbook(steps=[SNAPSHOT, QUESTION, use]).holds("snap", captured={"id": "s-1"}).answer().fails("use")
    assert (runbook.retry().started, runbook["use"].values) == (["use"], {"steps.snap.captured.id": "s-1"})
    assert runbook.holds("use").record.items() >= {"state": "done", "retry_of": 1}.items()


def test_a_step_that_was_cleaned_up_runs_again_but_not_those_after_it():
    runbook = Runbook(steps=[guard("banner"), job("a"), job("b")]).runs_out("b")
    assert runbook.retry().runs_out().started == ["banner", "b", "clean banner"]


def test_all_after_a_step_that_was_undone_runs_again_checks_and_questions_too():
    runbook = Runbook(steps=[job("a"), undoable("b"), check("well"), QUESTION, job("c")])
    runbook.holds("a", "b", "well").answer().runs_out("c").retry()
    assert (runbook.holds("b").running, runbook.holds("well").record["phase"]) == (["well"], "approval")


def test_a_step_whose_value_an_undo_used_runs_again_and_its_old_value_is_forgotten():
    migrate = job("migrate", undo={"name": "restore", "exec": ["restore", "{steps.snap.captured.id}"]})
    runbook = Runbook(steps=[SNAPSHOT, job("other"), migrate]).holds("snap", captured={"id": "s-1"}).runs_out("migrate")
    runbook.retry().holds("snap").fails("migrate")
    assert (runbook.started, runbook.record["rollback"]) == (["snap", "migrate"], "failed")
    assert "{steps.snap.captured.id} has no value" in runbook.record["message"]


def test_a_host_that_held_and_was_not_undone_stays_whole_and_is_undone_if_the_retry_fails():
    runbook = Runbook(each={"h": "a,b"}, parallel=1, steps=[guard("drain"), undoable("deploy"), check("{h} well")])
    runbook.holds("a/drain", "a/deploy", "a/a well", "a/clean drain").cancel(kill=True).job_ends("b/drain").runs_out()
    assert runbook.retry().runs_out("b/b well").started == [
        *("b/drain", "b/deploy", "b/undo deploy", "b/clean drain"),
        *("a/drain again", "a/undo deploy", "a/clean up drain again"),
    ]


def test_after_a_full_rollback_every_host_is_drained_and_deployed_and_the_canary_asked_about_again():
    waves = [1, QUESTION, 1]
    runbook = Runbook(each={"h": "a,b"}, waves=waves, steps=[guard("drain"), undoable("deploy"), check("{h} well")])
    runbook.runs_out().answer().runs_out("b/b well").retry().runs_out()
    assert (runbook.started, runbook.record["phase"]) == (["a/drain", "a/deploy", "a/clean drain"], "approval")
    assert runbook.answer().runs_out().ending == "done"


def test_a_step_that_an_earlier_run_left_half_done_is_undone_although_the_retry_does_not_reach_it():
    inner = {"name": "inner", "steps": [undoable("deploy")]}
    runbook = Runbook(steps=[guard("banner"), inner]).holds("banner").cancel(kill=True).job_ends("inner/deploy")
    runbook.runs_out().retry().runs_out("banner")
    assert (runbook.started, runbook.record["rollback"]) == (
        ["banner", "banner again", "inner/undo deploy", "clean up banner again"],
        "done",
    )


def test_from_runs_again_from_a_step_that_held_and_skip_lets_one_off():
    runbook = Runbook(steps=[job("a"), job("b"), {"name": "fleet", **hosts("xyz")}]).runs_out("fleet/y")
    assert runbook.retry(start_from="b", skip=["y"]).runs_out().started == ["b", "fleet/x", "fleet/z"]
    assert (runbook.ending, runbook.record["detail"]) == ("done", "3 of 3 steps held; skipped: y")


def test_what_was_skipped_stays_so():
    runbook = Runbook(steps=[undoable("a"), job("b"), job("c")]).skip("b").runs_out("c")
    assert runbook.retry().runs_out().started == ["a", "c"]


def test_those_that_held_still_count_towards_need():
    runbook = Runbook(each={"h": "a,b,c"}, tcp="{h}:1", need=2).holds("a").fails("b", "c")
    assert runbook.retry().holds("c").ending == "done"


@pytest.mark.parametrize(
    ("how", "problem"),
    [({"skip": ["ask"]}, "only an answer gets past"), ({"start_from": "deplyo"}, 'did you mean "deploy"')],
)
def test_a_retry_gets_past_no_question_and_names_no_unknown_step(how, problem):
    with pytest.raises(Refusal, match=problem):
        Runbook(steps=[QUESTION, job("deploy")]).answer(approved=False).retry(**how)


def test_a_watch_that_held_is_retried_only_from_a_step():
    runbook = Runbook(steps=[job("a"), job("b")]).runs_out()
    with pytest.raises(Refusal, match="--from"):
        runbook.retry()
    assert runbook.retry(start_from="b").started == ["b"]


@pytest.mark.parametrize(("failing", "kept"), [("changed", True), ("deploy", False)])
def test_a_baseline_stays_for_as_long_as_the_job_before_which_it_was_taken(failing, kept):
    runbook = Runbook(steps=[job("deploy"), {"name": "changed", "log": {"path": "x", "from": "end"}, "contains": "up"}])
    memory = copy_with(runbook["changed"].memory, cursor={"at": 1}, first_cursor={"at": 1})
    changed = runbook["changed"]
    runbook.order(lambda work: work.update(changed, memory=memory, baseline_due=None))
    step = runbook.runs_out(failing).retry()["changed"]
    assert (step.memory.cursor, step.baseline_due) == (({"at": 1}, None) if kept else (None, runbook["deploy"].id))


def baseline_after_retry(steps, failing, **how):
    """The name of the step before which the log's baseline is taken anew, or None if it is kept."""
    runbook = Runbook(steps=[*steps, {"name": "up", "log": "app.log", "contains": "Started"}, job("smoke")])
    up = runbook["up"]
    memory = copy_with(up.memory, cursor={"at": 1}, first_cursor={"at": 1})
    runbook.order(lambda work: work.update(up, memory=memory, baseline_due=None))
    due = runbook.runs_out(failing).retry(**how)["up"].baseline_due
    assert runbook["up"].memory.cursor == (None if due else {"at": 1})
    return next((each.name for each in runbook.whole.walk() if each.id == due), None)


@pytest.mark.parametrize(
    ("steps", "failing", "how", "taken_before"),
    [
        ([job("backup"), undoable("deploy")], "smoke", {}, "deploy"),
        ([job("backup"), job("deploy")], "deploy", {}, "deploy"),
        ([job("backup"), job("deploy")], "up", {}, None),
        ([job("backup"), undoable("deploy")], "smoke", {"skip": ["deploy"]}, "up"),
        ([job("backup"), {"name": "inner", "steps": [job("a"), undoable("b")]}], "smoke", {}, "b"),
        ([{"name": "both", "all": [job("prepare"), undoable("build")]}], "smoke", {}, "both"),
        ([{"name": "both", "all": [job("a"), job("b")]}], "both/b", {}, None),
    ],
)
def test_a_check_counts_nothing_from_an_attempt_that_is_undone_or_run_again(steps, failing, how, taken_before):
    assert baseline_after_retry(steps, failing, **how) == taken_before


def test_a_dry_run_keeps_the_lines_of_a_script_and_takes_a_command_that_yaml_reads_as_no_text():
    runbook = Runbook(steps=[{"name": "a", "exec": "echo a\necho b\n"}, {"name": "b", "exec": True}])
    plan = runbook.plan(reruns.for_fresh_run(runbook.whole, runbook.now))
    assert [line.strip() for line in plan[1:]] == ["1. a: run echo a", "| echo b", "2. b: run true"]


def test_a_check_in_an_undo_has_its_baseline_taken_before_the_job_ahead_of_it_in_a_rollback_too():
    undo = [job("restart"), {"name": "ready", "log": "app.log", "contains": "ready"}]
    runbook = Runbook(steps=[job("a", undo=undo)]).runs_out().roll_back()
    assert runbook["undo a/ready"].baseline_due == runbook["undo a/restart"].id


def test_an_undo_is_not_paused_apart_from_the_rollback_that_is_paused():
    runbook = Runbook(steps=[{"name": "inner", "steps": [undoable("a")]}]).runs_out().roll_back().pause()
    with pytest.raises(Refusal, match=f"resume watch {runbook.id}"):
        runbook.pause("inner/undo a")


def test_a_rollback_of_a_release_that_held_puts_its_guards_up_again_and_runs_none_of_its_actions():
    steps = [guard("banner"), undoable("migrate"), {"name": "fleet", **hosts("ab", parallel=1, undo=job("undo"))}]
    runbook = Runbook(steps=steps, notify=["phone"], message="4.2 is live", on_done={"run": ["tag"]}).runs_out()
    assert runbook.roll_back().runs_out().started == [
        *("banner again", "fleet/b/undo", "fleet/a/undo", "undo migrate", "clean up banner again")
    ]
    assert runbook.record.items() >= {"state": "done", "rollback": "done", "rollback_of": 1}.items()
    assert (len(runbook.actions), runbook.messages[1].partition(": ran")[0]) == (1, "rollback of release: done")
    with pytest.raises(Refusal, match="nothing left to undo"):
        runbook.roll_back()


def test_a_second_rollback_runs_only_the_undos_that_have_not_held():
    runbook = Runbook(steps=[undoable("a"), undoable("b"), undoable("c")]).runs_out("c", "undo b")
    assert (runbook.roll_back().runs_out("undo a").started, runbook.ending) == (["undo b", "undo a"], "fail-condition")
    assert (runbook.roll_back().runs_out().started, runbook.ending) == (["undo a"], "done")


def test_a_rollback_goes_on_inside_an_undo_of_several_steps():
    runbook = Runbook(steps=[job("a", undo=[job("stop"), job("restore")])]).runs_out("a", "undo a/restore")
    assert runbook.roll_back().runs_out().started == ["undo a/restore"]


def test_a_rollback_can_leave_an_undo_out():
    runbook = Runbook(steps=[undoable("a"), undoable("b")]).runs_out("b", "undo b")
    assert (runbook.roll_back(skip=["b"]).runs_out().started, runbook.ending) == (["undo a"], "done")
    assert runbook.record["detail"] == "ran undo a; skipped: undo b"


def test_a_dry_run_shows_what_unwinds_an_undo():
    runbook = Runbook(steps=[job("a", undo={"exec": "back", "cleanup": {"exec": "tidy"}})])
    plan = runbook.plan(reruns.for_fresh_run(runbook.whole, runbook.now))
    assert [line.partition("  (")[0].split(" › ")[-1].strip(" -") for line in plan[-2:]] == [
        *("undo a: run back", "clean up back: run tidy")
    ]


def test_a_retry_after_a_rollback_does_again_what_that_undid():
    runbook = Runbook(steps=[job("a"), undoable("b"), check("well")], message="live").runs_out().roll_back().runs_out()
    assert (runbook.retry().holds("b").running, runbook.holds("well").record["message"]) == (["well"], "live")
    assert runbook.record["name"] == "release"


def test_a_dry_run_has_the_commands_the_waves_the_questions_and_the_undoing_in_order():
    fleet = {"name": "fleet", "each": {"h": "a,b,c"}, "waves": [1, QUESTION, 2], "max_failures": "34%"}
    runbook = Runbook(steps=[guard("banner"), fleet | {"exec": "deploy {h} 'v 2'", "undo": {"exec": ["back", "{h}"]}}])
    assert [line.partition("  (")[0] for line in runbook.plan(reruns.for_fresh_run(runbook.whole, runbook.now))] == [
        "release: 2 steps",
        "  1. banner: run run banner",
        "  2. fleet: 3 members in 2 waves, 1 may fail",
        "     wave 1: 1 member",
        "       - a: run deploy a 'v 2'",
        "     then ask: ask Go on?",
        "     wave 2: 2 members",
        "       - b: run deploy b 'v 2'",
        "       - c: run deploy c 'v 2'",
        "",
        "Then, for the steps that began (each undo only if it doesn't hold):",
        "  - fleet › c › undo c: run back c",
        "  - fleet › b › undo b: run back b",
        "  - fleet › a › undo a: run back a",
        "  - clean banner: run run 'clean banner'",
    ]


def test_the_dry_run_of_a_rollback_is_what_it_then_runs():
    runbook = Runbook(
        each={"h": "a,b"}, parallel=1, steps=[guard("drain"), undoable("deploy"), check("{h}")]
    ).runs_out()
    plan = runbook.plan(reruns.for_rollback(runbook.whole, runbook.now))
    assert [line.split(":")[0][4:].replace(" › ", "/") for line in plan[1:]] == runbook.roll_back().runs_out().started


def test_a_step_runs_again_though_the_undone_step_before_it_is_skipped():
    runbook = Runbook(steps=[undoable("a"), job("a works"), job("b")]).runs_out("b")
    assert runbook.retry(skip=["a"]).runs_out("b").started == ["a works", "b"]
    assert (runbook.retry().runs_out().started, runbook.ending) == (["b"], "done")


def test_skipping_the_only_step_of_an_inner_group_lets_the_group_off():
    runbook = Runbook(steps=[job("a"), {"name": "inner", "steps": [job("b")]}, job("c")]).runs_out("a")
    assert (runbook.retry(skip=["b"]).runs_out().started, runbook.ending) == (["a", "c"], "done")


def test_a_retry_after_a_rollback_has_the_bound_of_the_first_run():
    runbook = Runbook(steps=[undoable("a"), job("b")], rollback="manual", timeout=600).runs_out("b")
    assert runbook.roll_back().whole.deadline is None
    assert runbook.runs_out().retry().whole.deadline == runbook.now + 600


def test_the_dry_run_of_a_rollback_shows_the_values_that_it_would_use():
    step = job("snap", capture={"id": "(.*)"}, undo={"exec": ["restore", "{captured.id}"]})
    runbook = Runbook(steps=[step]).holds("snap", captured={"id": "s17"})
    assert "{captured.id} is s17" in runbook.plan(reruns.for_rollback(runbook.whole, runbook.now))[1]


@pytest.mark.parametrize("failing", ["first", "drain"])
def test_a_retry_that_fails_early_puts_the_guard_up_before_it_undoes_what_an_earlier_run_did(failing):
    runbook = Runbook(steps=[job("first"), guard("drain"), undoable("deploy"), check("well")])
    runbook.holds("first", "drain", "deploy").cancel().runs_out().retry(start_from="first")
    assert runbook.runs_out(failing).started[-3:] == ["drain again", "undo deploy", "clean up drain again"]


@pytest.mark.parametrize(("kill", "started"), [(True, ["web", "test"]), (False, ["test"])])
def test_a_retry_starts_a_server_again_if_it_was_ended(kill, started):
    server = {"name": "web", "serve": "./web", "contains": "Listening", "kill": kill}
    runbook = Runbook(steps=[server, job("test")]).holds("web", job=JobState.RUNNING).fails("test")
    assert (runbook.job_ends("web", 143) if kill else runbook).retry().runs_out().started == started


def test_a_question_that_would_be_asked_again_cannot_be_skipped():
    runbook = Runbook(steps=[undoable("a"), {"name": "go", "approve": "Go?"}, job("b")]).runs_out("b")
    with pytest.raises(Refusal, match="only an answer gets past"):
        runbook.retry(skip=["go"])


def test_a_retry_runs_a_step_again_whose_undo_failed_and_was_then_left_out():
    runbook = Runbook(**hosts("ab", parallel=1, undo=job("undo"))).runs_out().roll_back().runs_out("b/undo")
    assert runbook.roll_back(skip=["b"]).runs_out().retry().runs_out().started == ["a", "b"]
