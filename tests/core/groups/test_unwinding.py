"""`undo` and `cleanup`."""

import pytest

from tests.support.runbook import Runbook, check, guard, hosts, job, undoable
from watchtui._core.errors import Refusal
from watchtui._core.phases import Phase
from watchtui._core.verdicts.groups import orders
from watchtui._core.verdicts.groups.polling import JobState
from watchtui._core.watch import Reason


def both(name):
    return undoable(name, cleanup=job(f"clean {name}"))


def fleet(names, **keys):
    return hosts(names, undo=job("undo"), **keys)


def test_it_unwinds_from_the_last_step_that_began_with_undo_before_cleanup():
    runbook = (
        Runbook(steps=[both("a"), undoable("b"), both("c"), both("d")], notify=["phone"]).holds("a", "b").fails("c")
    )
    assert (runbook.record["phase"], runbook.messages) == (
        "unwinding",
        ["release: rolling back: c: exited 1; 2 of 4 steps held, 1 not reached"],
    )
    assert runbook.runs_out().started[3:] == ["undo c", "clean c", "undo b", "undo a", "clean a"]
    assert (runbook.ending, runbook.record["rollback"]) == ("fail-condition", "done")
    assert runbook.messages[1] == "release: failed: c: exited 1; 2 of 4 steps held, 1 not reached; rolled back"


def test_after_a_success_only_cleanups_run_and_the_undos_end_as_not_needed():
    runbook = Runbook(steps=[both("a"), guard("b"), undoable("c")]).runs_out()
    assert (runbook.ending, runbook.record["rollback"], runbook.started[3:]) == ("done", None, ["clean b", "clean a"])
    assert [(each["role"], each["state"]) for each in runbook.record["members"][3:]] == [
        ("undo", "cancelled"),
        ("cleanup", "done"),
        ("undo", "cancelled"),
        ("cleanup", "done"),
    ]
    assert not any(each.active or each.went_badly for each in runbook.whole.walk())


def test_a_job_that_never_started_is_neither_undone_nor_cleaned_up():
    runbook = Runbook(steps=[both("a")]).ends("a", Reason.UNREADABLE, "no such program", job=JobState.NEVER_RAN)
    assert (runbook.ending, runbook.started) == ("unreadable", ["a"])


def test_a_list_of_steps_is_one_undo():
    runbook = Runbook(steps=[job("a", undo=[job("stop"), check("stopped"), job("restore")])]).fails("a").runs_out()
    assert (runbook.started, runbook.record["rollback"]) == (["a", "undo a/stop", "undo a/restore"], "done")


def test_a_watch_by_itself_unwinds_when_it_ends_and_keeps_its_own_words():
    runbook = Runbook(exec=["run"], undo=job("back"), notify=["phone"], on_fail={"run": ["page"]})
    runbook.fails("release", detail="exited 7: no space", exit_code=7)
    assert runbook.actions == []
    assert runbook.runs_out().record.items() >= {"exit_code": 7, "detail": "exited 7: no space; rolled back"}.items()
    assert len(runbook.actions) == 1


def test_a_group_undoes_its_members_latest_first_at_its_own_pace_and_then_itself():
    step = {"name": "fleet", "all": [undoable(name) for name in "abc"], "parallel": 2, "undo": job("undo fleet")}
    runbook = Runbook(steps=[undoable("migrate"), step, check("well")]).holds(
        "migrate", "fleet/a", "fleet/b", "fleet/c"
    )
    assert runbook.fails("well").running == ["fleet/b/undo b", "fleet/c/undo c"]
    undone = ["fleet/c/undo c", "fleet/b/undo b", "fleet/a/undo a", "undo fleet", "undo migrate"]
    assert sorted(runbook.runs_out().started[4:6]) == sorted(undone[:2]) and runbook.started[6:] == undone[2:]
    assert [each["rollback"] for each in runbook.record["members"][1]["members"]] == ["done"] * 3


def test_a_fleet_in_waves_is_undone_at_its_largest_wave():
    runbook = Runbook(**fleet("abcde", waves=[1, 2])).holds("a", "b", "c", "d").fails("e").holds("e/undo")
    assert runbook.running == ["c/undo", "d/undo"]


def test_a_guard_that_was_cleaned_up_is_put_up_again_before_its_host_is_undone():
    runbook = Runbook(each={"h": "a,b"}, parallel=1, steps=[guard("drain"), undoable("deploy"), check("{h} is well")])
    assert runbook.runs_out("b/b is well").started == [
        *("a/drain", "a/deploy", "a/clean drain"),
        *("b/drain", "b/deploy", "b/undo deploy", "b/clean drain"),
        *("a/drain again", "a/undo deploy", "a/clean up drain again"),
    ]
    assert [len(host["members"]) for host in runbook.record["members"]] == [7, 5]


def test_if_a_guard_cannot_be_put_up_again_nothing_behind_it_is_undone():
    host = {"name": "a", "steps": [guard("drain"), undoable("deploy")]}
    runbook = Runbook(steps=[host, check("well")]).runs_out("well", "a/drain again")
    assert (runbook.started[3:], runbook.record["rollback"]) == (["a/drain again", "a/clean up drain again"], "failed")


def test_after_a_failed_undo_no_earlier_step_is_undone_but_other_hosts_are_and_every_cleanup_runs():
    steps = [guard("banner"), undoable("migrate"), {"name": "fleet", **fleet("abc", parallel=1)}]
    runbook = Runbook(steps=steps).runs_out("fleet/c", "fleet/b/undo")
    assert runbook.started[5:] == ["fleet/c/undo", "fleet/b/undo", "fleet/a/undo", "clean banner"]
    assert runbook.record["rollback"] == "failed"
    assert runbook.record["message"].startswith(
        "ROLLBACK FAILED: fleet › b › undo: exited 1; not undone: fleet › b, migrate. "
        "release: failed: fleet › c: exited 1"
    )


@pytest.mark.parametrize("order", ["skip", "cancel"])
@pytest.mark.parametrize("ahead", [True, False])
def test_an_undo_that_is_skipped_or_cancelled_has_failed(order, ahead):
    runbook = Runbook(steps=[undoable("a"), job("b", undo=check("undo b"))]).holds("a")
    if not ahead:
        runbook.fails("b")
    getattr(runbook, order)("undo b")
    if ahead:
        runbook.fails("b")
    assert (runbook.record["rollback"], runbook.started) == ("failed", ["a", "b"])
    assert runbook.record["message"].startswith("ROLLBACK FAILED: undo b: ")


def test_a_failed_cleanup_fails_what_would_have_held_and_starts_no_undoing_at_any_depth():
    fleet = {"name": "fleet", "each": {"h": "a,b"}, "parallel": 1, "steps": [guard("drain {h}"), undoable("deploy")]}
    runbook = Runbook(steps=[undoable("migrate"), fleet]).runs_out("fleet/a/clean drain a")
    assert (runbook.ending, runbook.record["rollback"]) == ("fail-condition", None)
    assert runbook.started == ["migrate", "fleet/a/drain a", "fleet/a/deploy", "fleet/a/clean drain a"]
    assert runbook.record["detail"].startswith("fleet › a › clean drain a: exited 1; ")
    assert runbook.record["detail"].count("exited 1") == 1


def test_a_failed_cleanup_does_not_stop_the_undoing_that_a_failure_has_set_off():
    runbook = Runbook(steps=[undoable("a"), guard("b")]).runs_out("b", "clean b")
    assert (runbook.started[-1], runbook.record["rollback"]) == ("undo a", "done")
    assert "clean b: exited 1" in runbook.record["message"]


def test_a_tolerated_member_undoes_itself_at_once_and_the_group_holds():
    runbook = Runbook(**fleet("abc", parallel=1, max_failures=1)).runs_out("b")
    assert (runbook.started, runbook.ending, runbook.record["rollback"]) == (["a", "b", "b/undo", "c"], "done", None)


def test_a_tolerated_member_that_cannot_be_undone_fails_the_group():
    runbook = Runbook(**fleet("abc", parallel=1, max_failures=1)).runs_out("b", "b/undo")
    assert (runbook.started, runbook.ending) == (["a", "b", "b/undo", "a/undo"], "fail-condition")
    assert runbook.record["rollback"] == "failed"


def test_nothing_is_undone_twice():
    runbook = Runbook(steps=[{"name": "fleet", **fleet("ab", max_failures=1)}, check("well")])
    assert [name for name in runbook.runs_out("fleet/b", "well").started if "undo" in name] == [
        "fleet/b/undo",
        "fleet/a/undo",
    ]


@pytest.mark.parametrize(
    "ending",
    [
        lambda runbook: runbook.cancel(kill=True).job_ends("inner/c", 143),
        lambda runbook: runbook.cancel("inner/c", kill=True).job_ends("inner/c", 143),
        lambda runbook: runbook.ends("inner/c", Reason.DISAPPEARED, "outcome unknown"),
        lambda runbook: runbook.passes(9000).ends("inner/c", Reason.DEADLINE, "not finished", late=True),
    ],
    ids=["cancel", "cancel of a member", "outcome unknown", "late"],
)
def test_where_nobody_knows_that_undoing_is_wanted_only_cleanups_run(ending):
    runbook = Runbook(steps=[guard("a"), undoable("b"), {"name": "inner", "steps": [undoable("c")]}]).holds("a", "b")
    assert (ending(runbook).runs_out().started[3:], runbook.record["rollback"]) == (["clean a"], None)
    assert runbook.record["message"].endswith("not undone: inner › c, b (`watchtui rollback 1` does that)")


def test_a_cancel_lifts_a_pause_so_that_cleanups_run_and_now_leaves_them_out():
    assert Runbook(steps=[guard("a"), check("b")]).holds("a").pause().cancel().running == ["clean a"]
    runbook = Runbook(steps=[guard("a"), check("b")]).holds("a").cancel(now=True)
    assert (runbook.ending, runbook.record["detail"]) == ("cancelled", "cancelled; not cleaned up: a")


def test_a_cancel_sends_no_message_unless_its_cleanup_fails():
    def cancelled():
        return Runbook(steps=[guard("a"), check("b")], notify=["phone"]).holds("a").cancel()

    assert cancelled().holds("clean a").messages == []
    assert "clean a: exited 1" in cancelled().fails("clean a").messages[0]


def test_a_cancel_that_leaves_something_to_undo_says_so_to_the_channels():
    runbook = Runbook(steps=[undoable("a"), check("b")], notify=["phone"]).holds("a").cancel()
    assert runbook.messages == ["release: cancelled; not undone: a (`watchtui rollback 1` does that)"]


def test_a_group_that_holds_without_a_cancelled_member_says_that_this_was_not_undone():
    runbook = Runbook(all=[undoable("a"), undoable("b")], max_failures=1).cancel("b", kill=True).job_ends("b")
    assert runbook.holds("a").ending == "done"
    assert runbook.record["message"].endswith("; not undone: b (`watchtui rollback 1` undoes all members)")


def test_a_cancel_stops_a_rollback_but_not_a_cleanup():
    runbook = Runbook(steps=[guard("a"), undoable("b"), undoable("c")]).holds("a", "b").fails("c")
    with pytest.raises(Refusal, match="--kill"):
        runbook.cancel()
    assert runbook.cancel(kill=True).job_ends("undo c", 143).running == ["clean a"]
    assert runbook.cancel().running == ["clean a"]
    assert (runbook.runs_out().ending, runbook.record["rollback"]) == ("fail-condition", "failed")


def test_a_cleanup_runs_however_late_with_its_whole_time():
    runbook = Runbook(steps=[check("a", cleanup=job("clean"))], starts_jobs=False).cancel().passes(90_000)
    runbook.starts_jobs = True
    assert (runbook.pause().resume().running, runbook["clean"].deadline) == (["clean"], runbook.now + 3600)


def test_manual_rollback_leaves_every_undo_to_the_user():
    runbook = Runbook(steps=[guard("a"), {"name": "fleet", **fleet("bc")}], rollback="manual").runs_out("fleet/b")
    assert (runbook.started[3:], runbook.record["rollback"]) == (["clean a"], None)


def test_unwinding_has_its_own_bound_which_extend_does_not_reach():
    steps = [job("a", undo=job("undo a", timeout=90)), undoable("b"), check("c")]
    runbook = Runbook(steps=steps, timeout=60).holds("a", "b").extend(60).passes(120).ends("c", Reason.DEADLINE, "no")
    assert runbook["undo b"].deadline == runbook.now + 3600
    assert runbook.holds("undo b")["undo a"].deadline == runbook.now + 90
    assert runbook.holds("undo a").ending == "deadline"


def test_a_job_with_an_undo_is_ended_at_its_time_out_and_only_then_undone():
    runbook = Runbook(steps=[undoable("a")]).times_out("a")
    assert (runbook["a"].phase, runbook.running) == (Phase.KILLING, [])
    assert runbook.job_ends("a", 143).running == ["undo a"]


def test_any_other_job_is_waited_for_and_the_channels_are_told():
    runbook = Runbook(steps=[undoable("a"), job("b")], notify=["phone"]).holds("a").times_out("b")
    assert runbook.running == [] and "`watchtui cancel --kill 3` ends it" in runbook.messages[1]
    assert runbook.job_ends("b").running == ["undo a"]


def test_after_an_hour_of_that_the_unwinding_has_failed_at_every_depth():
    runbook = Runbook(steps=[both("a"), {"name": "inner", "steps": [undoable("b"), job("c")]}]).holds("a", "inner/b")
    assert runbook.times_out("inner/c").passes(3599).ending == "active"
    assert (runbook.passes(1).record["rollback"], runbook.started) == ("failed", ["a", "inner/b", "inner/c"])
    assert "not undone: inner › b, a" in runbook.record["message"] and "not cleaned up: a" in runbook.record["message"]


def test_they_count_against_neither_the_depth_nor_max_active():
    deep = {"steps": [{"steps": [{"steps": [undoable("a")]}]}]}
    assert Runbook(steps=[{"steps": [{"steps": [job("x", undo=deep)]}]}]).ending == "active"
    assert Runbook(each={"h": "{1..1000}"}, tcp="h{h}:1", undo=job("u"), cleanup=job("c")).ending == "active"


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"steps": [job("a"), job("b", undo={"exce": "x"})]}, r'steps\[1\].undo: unknown key "exce"'),
        ({"steps": [job("a", cleanup=[job("b"), {"log": "x"}])]}, r"steps\[0\].cleanup.*1.*no default condition"),
        (job("a", undo="./restore"), "takes a definition"),
        ({"steps": [job("a", rollback="manual", undo=job("b"))]}, "only on the outermost"),
        ({"steps": [job("a")], "rollback": job("b")}, "goes under that step's undo"),
    ],
)
def test_a_mistake_in_one_is_refused_before_anything_starts(keys, problem):
    with pytest.raises(Refusal, match=problem):
        Runbook(**keys)


def test_skipping_a_member_that_has_a_cleanup_undoes_nothing():
    fleet = {"name": "both", "all": [check("a", cleanup=job("tidy")), check("b")], "undo": job("undo both")}
    runbook = Runbook(steps=[fleet, job("next")])
    inner = next(each for each in runbook.whole.walk() if each.name == "a" and not each.is_group)
    runbook.order(lambda work: orders.skip(work, inner.id))
    assert (runbook.runs_out().started[-1], runbook.ending, runbook.record["rollback"]) == ("next", "done", None)


def test_a_step_whose_members_were_all_skipped_cancels_the_release_and_undoes_nothing():
    runbook = Runbook(steps=[undoable("a"), {"name": "inner", "steps": [check("b")]}, job("c")]).holds("a")
    assert (runbook.skip("inner/b").record["state"], runbook.started) == ("cancelled", ["a"])


def test_a_group_whose_members_have_undos_is_no_guard_and_is_not_run_again_by_a_rollback():
    fleet = {"name": "both", "all": [undoable("a")], "cleanup": job("tidy")}
    runbook = Runbook(steps=[fleet, undoable("b")]).runs_out()
    assert runbook.roll_back().runs_out().started == ["undo b", "both/a/undo a"]


def test_a_cancel_undoes_nothing_though_a_verdict_inside_the_cancelled_step_was_late():
    inner = {"name": "outer", "steps": [{"name": "both", "all": [check("a"), check("b")]}, check("c")]}
    runbook = Runbook(steps=[undoable("first"), inner, job("last")]).holds("first")
    runbook.ends("outer/both/a", Reason.DEADLINE, "no", late=True).cancel("outer/both")
    assert (runbook.started, runbook.record["state"]) == (["first"], "cancelled")


def test_skipping_a_member_leaves_the_baselines_in_its_cleanup_where_they_were():
    cleanup = [job("restart"), {"name": "ready", "log": "app.log", "contains": "ready"}]
    runbook = Runbook(all=[check("a", cleanup=cleanup), check("b")]).skip("a")
    assert runbook["a/clean up a/ready"].baseline_due == runbook["a/clean up a/restart"].id
