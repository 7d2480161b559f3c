"""`parallel`, `waves` and `max_failures`, and groups that are decided before all their members are."""

import pytest

from tests.support.runbook import Runbook, check, hosts, job
from watchtui._core.errors import Refusal
from watchtui._core.phases import TRANSITIONS, Phase
from watchtui._core.watch import Reason


def waves_of(runbook):
    waves = []
    while runbook.watch.active:
        if runbook.record["phase"] == "approval":
            waves.append("?")
            runbook.answer()
        else:
            waves.append("".join(running := runbook.running))
            runbook.holds(*running)
    return waves


@pytest.mark.parametrize(
    ("parallel", "at_once"), [(2, "ab"), ("59%", "ab"), ("1%", "a"), (9, "abcde"), ("100%", "abcde")]
)
def test_parallel_is_a_number_or_a_percentage_rounded_down_to_at_least_one(parallel, at_once):
    assert "".join(Runbook(**hosts("abcde", parallel=parallel)).running) == at_once


def test_the_next_member_takes_whichever_place_comes_free():
    runbook = Runbook(**hosts("abcd", parallel=2))
    assert runbook.holds("b").running == ["a", "c"]


@pytest.mark.parametrize(
    ("waves", "expected"),
    [
        ([1, 2], ["a", "bc", "de", "f"]),
        ("1,50%", ["a", "bcd", "ef"]),
        (4, ["abcd", "ef"]),
        ([1, {"approve": "Well?"}, 3], ["a", "?", "bcd", "ef"]),
        ([1, 2, {"approve": "Well?"}], ["a", "bc", "?", "de", "?", "f"]),
        ([6, {"approve": "Well?"}], ["abcdef"]),
    ],
    ids=str,
)
def test_the_last_size_repeats_with_the_steps_after_it(waves, expected):
    runbook = Runbook(**hosts("abcdef", waves=waves))
    assert waves_of(runbook) == expected
    assert runbook.record["detail"] == "6 of 6 held"


def test_a_wave_waits_for_the_whole_of_the_one_before_and_keeps_to_parallel():
    runbook = Runbook(**hosts("abcde", waves=[3], parallel=2))
    assert runbook.holds("a", "b").running == ["c"]
    assert runbook.holds("c").running == ["d", "e"]


def test_a_step_between_waves_is_outside_the_count_and_no_budget_excuses_it():
    runbook = Runbook(**hosts("abc", waves=[1, check("error rate"), 2], max_failures=2))
    runbook.holds("a").fails("error rate", detail="rate is 9")
    assert [each["role"] for each in runbook.record["members"]] == ["step", "between", "step", "step"]
    assert (runbook.ending, runbook.started) == ("fail-condition", ["a"])
    assert runbook.record["detail"].startswith("error rate: rate is 9; 1 of 3 held")


def test_once_it_cannot_hold_no_member_begins_and_none_is_cut_short():
    runbook = Runbook(each={"h": "a,b,c,d"}, parallel=2, tcp="{h}:22").fails("a")
    assert (runbook.ending, runbook.running) == ("active", ["b"])
    assert [each["reason"] for each in runbook.holds("b").record["members"]] == [
        "fail-condition",
        None,
        "not-run",
        "not-run",
    ]
    assert runbook.record["detail"] == "a: exited 1; 1 of 4 held, 2 not reached"


@pytest.mark.parametrize("reason", [Reason.FAIL_CONDITION, Reason.DEADLINE, Reason.UNREADABLE])
def test_a_failure_of_any_sort_counts_against_the_budget(reason):
    runbook = Runbook(**hosts("abcd", parallel=1, max_failures="25%")).holds("a").ends("b", reason, "no")
    assert runbook.running == ["c"]
    assert (runbook.ends("c", reason, "no").ending, runbook.started) == (reason, ["a", "b", "c"])


def test_within_its_budget_every_member_is_run_and_the_verdict_names_those_that_failed():
    runbook = Runbook(**hosts("abc", max_failures=1)).holds("a", "b")
    assert runbook.ending == "active"
    assert (runbook.fails("c").ending, runbook.record["detail"]) == ("done", "2 of 3 held, 2 needed; c: exited 1")


def test_a_first_wave_in_which_none_held_ends_it_whatever_the_budget():
    runbook = Runbook(**hosts("abcd", waves=[1, 3], max_failures=3)).fails("a")
    assert (runbook.ending, runbook.started) == ("fail-condition", ["a"])


def test_a_wave_that_was_all_skipped_is_not_the_first():
    runbook = Runbook(each={"h": "a,b,c"}, tcp="{h}:22", waves=[1], max_failures=1).skip("a")
    assert runbook.running == ["b"]
    assert runbook.fails("b").ending == "fail-condition"


def test_a_budget_does_not_excuse_members_for_which_no_time_was_left():
    runbook = Runbook(**hosts("abc", parallel=1, max_failures=1, timeout=60)).holds("a").passes(60).holds("b")
    assert (runbook.ending, runbook.started) == ("deadline", ["a", "b"])


def test_nor_does_it_excuse_a_member_that_is_paused_until_the_deadline():
    runbook = Runbook(**hosts("abc", parallel=1, max_failures=1, timeout=60)).pause("c").holds("a", "b").passes(60)
    assert (runbook.ending, runbook.started) == ("deadline", ["a", "b"])


def test_a_cancel_that_stopped_a_fleet_sets_off_no_undo_although_the_member_is_then_skipped():
    runbook = Runbook(**hosts("abc", parallel=2, undo=job("undo"))).cancel("b", kill=True).job_ends("b").skip("b")
    assert (runbook.runs_out().ending, runbook.started) == ("not-run", ["a", "b"])


def test_a_members_own_timeout_runs_from_when_it_begins():
    runbook = Runbook(all=[check("a"), check("b", timeout=30)], parallel=1).passes(100).holds("a")
    assert runbook["b"].deadline == runbook.now + 30


def test_a_member_whose_job_still_runs_keeps_its_place_and_holds_up_the_next_wave():
    runbook = Runbook(**hosts("abcd", waves=[3], parallel=2, max_failures=1)).times_out("a")
    assert runbook.running == ["b"]
    assert runbook.holds("b").holds("c").running == []
    assert runbook.job_ends("a").running == ["d"]


def test_with_no_deadline_a_group_waits_an_hour_for_a_job_that_has_the_only_place():
    runbook = Runbook(all=[job("a", timeout=5), job("b", timeout=5)], parallel=1, max_failures=1, timeout=None)
    assert runbook.times_out("a").passes(3599).ending == "active"
    assert (runbook.passes(1).ending, runbook.started) == ("deadline", ["a"])


@pytest.mark.parametrize(("rule", "decide"), [({"fail_fast": True}, "fails"), ({"need": 1}, "holds")], ids=str)
def test_a_decided_group_waits_for_members_that_have_begun_a_job_and_lets_no_other_begin_one(rule, decide):
    members = [
        check("first"),
        {"name": "begun", "steps": [job("deploy"), job("verify")]},
        {"name": "not yet", "steps": [check("drain"), job("deploy")]},
    ]
    runbook = Runbook(all=members, on_fail={"run": ["roll-back"]}, **rule)
    getattr(runbook, decide)("first")
    assert (runbook.ending, runbook.running, runbook.actions) == ("active", ["begun/deploy"], [])
    assert runbook.runs_out().started == ["begun/deploy", "begun/verify"]
    assert [each["state"] for each in runbook.record["members"][1:]] == ["done", "cancelled"]


def test_a_group_ends_although_every_member_of_a_later_step_was_ended_before_its_turn():
    runbook = Runbook(steps=[job("first"), {"name": "both", "all": [check("a"), check("b")]}], timeout=10)
    runbook.cancel("both/b").skip("both/a").pause("both", 1).passes(1)
    assert runbook.holds("first").ending == "cancelled"


def test_a_group_ends_at_its_deadline_whatever_its_members_wait_for():
    runbook = Runbook(all=[{"name": "inner", "steps": [check("a"), check("b")]}], timeout=60).pause("inner/b")
    assert (runbook.holds("inner/a").passes(59).ending, runbook.passes(1).ending) == ("active", "deadline")


def test_steps_go_on_up_to_one_that_was_cancelled_ahead_of_its_turn():
    runbook = Runbook(steps=[job("a"), job("b"), job("c"), job("d")]).cancel("c").runs_out()
    assert (runbook.ending, runbook.started) == ("cancelled", ["a", "b"])


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        (hosts("ab", need=1, parallel=1), "would leave members out"),
        (hosts("ab", need=1, waves=[1]), "would leave members out"),
        (hosts("ab", need=1, max_failures=1), "would leave members out"),
        (hosts("ab", max_failures=2), "fewer than the 2 members"),
        (hosts("ab", max_failures="100%"), "fewer than the 2 members"),
        (hosts("ab", parallel=0), "not between 1"),
        (hosts("ab", waves=[{"approve": "Go?"}, 1]), "begins with the size"),
        (hosts("ab", waves=[1, {"aprove": "Go?"}]), 'did you mean "approve"'),
        (hosts("ab", waves=[2, {"aprove": "Go?"}]), 'did you mean "approve"'),
        (hosts("ab", waves=[1, {"approve": "Is {h} well?"}]), "has no one value"),
        ({"steps": [job("a")], "parallel": 2}, "one at a time"),
        (job("a", waves=[1]), "goes only with a group"),
        (hosts("ab", serial=2), "give waves"),
        (hosts("ab", batch=2), "give waves"),
        (job("a", retries=3), "there is none"),
        (job("a", rescue=job("b")), "undo"),
        *(
            ({"steps": [job("a", **{key: job("b")})]}, "cleanup runs however")
            for key in ("finally", "always", "on_cancel")
        ),
    ],
)
def test_a_mistake_is_refused_with_what_to_write(keys, problem):
    with pytest.raises(Refusal, match=problem):
        Runbook(**keys)


def test_every_phase_has_its_row_and_can_be_reached():
    assert set(TRANSITIONS) == set(Phase) == {Phase.QUEUED}.union(*TRANSITIONS.values())


def test_no_member_begins_while_one_that_has_spent_the_budget_undoes_itself():
    runbook = Runbook(**hosts("abcde", parallel=2, undo=job("undo"))).fails("a").holds("b")
    assert runbook.running == ["a/undo"]
    assert runbook.runs_out().started == ["a", "b", "a/undo", "b/undo"]


def test_a_member_that_waited_out_a_pause_does_not_begin_beside_one_that_has_spent_the_budget():
    runbook = Runbook(all=[job("a", undo=job("undo")), job("b"), job("c")], parallel=2)
    assert runbook.pause("c", seconds=10).holds("b").fails("a").passes(10).runs_out().started == ["a", "b", "a/undo"]


def test_under_fail_fast_no_member_begins_a_job_while_the_failed_one_undoes_itself():
    runbook = Runbook(each={"h": "a,b"}, fail_fast=True, steps=[check("{h} idle"), job("deploy", undo=job("undo"))])
    runbook.holds("a/a idle").fails("a/deploy")
    assert (runbook.runs_out().started, runbook.ending) == (["a/deploy", "a/undo"], "fail-condition")
