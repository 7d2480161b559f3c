"""`approve`, `sleep` and `at`."""

import time
from datetime import UTC, datetime

import pytest

from tests.support.runbook import Runbook, admitted, check, hosts, job, undoable
from tests.support.story import START
from watchtui._core.errors import Refusal
from watchtui._core.text.start_times import start_time

QUESTION = {"name": "ask", "approve": "Go on?"}


def moment(seconds):
    return datetime.fromtimestamp(START + seconds, UTC).isoformat()


def test_a_question_goes_to_the_nearest_channels_and_shows_in_every_group_around_it():
    inner = {"name": "inner", "notify": ["desk"], "steps": [QUESTION, job("b")]}
    runbook = Runbook(notify=["phone"], steps=[job("a"), inner]).holds("a")
    question = runbook["inner/ask"].id
    assert [(each.channel, each.payload["body"]) for each in runbook.store.deliveries] == [
        ("desk", f"release › inner › ask: Go on? (`watchtui approve {question}`, or `watchtui reject {question}`)")
    ]
    assert (runbook.record["phase"], runbook.record["members"][1]["phase"]) == ("approval", "approval")
    assert (runbook.answer(note="graphs are flat").record["phase"], runbook.running) == ("polling", ["inner/b"])
    assert runbook["inner/ask"].detail == "approved by ops: graphs are flat"


def test_a_rejection_fails_it_and_undoes_what_came_before():
    runbook = Runbook(steps=[undoable("a"), QUESTION, job("b")]).holds("a").answer(approved=False).runs_out()
    assert (runbook.record["state"], runbook.ending, runbook.started) == ("failed", "rejected", ["a", "undo a"])


def test_its_bound_never_approves_it():
    runbook = Runbook(steps=[QUESTION | {"timeout": 60}, job("b")]).passes(60)
    assert (runbook.ending, runbook.started) == ("deadline", [])


def test_an_answer_after_the_bound_is_refused_although_nobody_has_acted_on_the_bound():
    runbook = Runbook(steps=[QUESTION | {"timeout": 60}, job("b")])
    runbook.now += 61
    with pytest.raises(Refusal, match="has run out"):
        runbook.answer()


def test_only_a_question_that_is_open_can_be_answered():
    runbook = Runbook(steps=[job("a"), QUESTION])
    with pytest.raises(Refusal, match="has not been asked yet"):
        runbook.answer("ask")
    with pytest.raises(Refusal, match="no question open"):
        runbook.answer()


def test_a_group_with_two_questions_open_needs_the_id_of_one():
    runbook = Runbook(all=[QUESTION, {"name": "other", "approve": "Really?"}])
    with pytest.raises(Refusal, match=r"2 questions open.*Go on\?.*Really\?"):
        runbook.answer()
    assert runbook.answer("other").answer().ending == "done"


@pytest.mark.parametrize("path", ["inner/ask", "inner"])
def test_no_question_can_be_skipped_also_with_its_group(path):
    runbook = Runbook(steps=[job("a"), {"name": "inner", "steps": [QUESTION]}, job("b")])
    with pytest.raises(Refusal, match="only an answer gets past"):
        runbook.skip(path)


def test_a_host_can_be_skipped_with_its_own_question():
    runbook = Runbook(each={"h": "a,b"}, parallel=1, steps=[QUESTION, job("deploy {h}")]).skip("a")
    assert runbook.answer().runs_out().started == ["b/deploy b"]


def test_without_a_terminal_a_wait_refuses_a_question_also_between_waves():
    with pytest.raises(Refusal, match="no terminal to ask on"):
        admitted(hosts("ab", waves=[1, QUESTION], timeout=9), stored=False)


def test_a_sleep_is_its_own_bound_and_stands_still_in_a_pause():
    runbook = Runbook(sleep=100, timeout=None).passes(40).pause().passes(500).resume()
    assert (runbook.passes(59).ending, runbook.passes(1).ending) == ("active", "done")


def test_a_sleep_that_the_groups_deadline_cuts_short_does_not_hold():
    runbook = Runbook(steps=[check("a"), {"sleep": 50}], timeout=60).passes(20).holds("a")
    assert runbook.passes(60).ending == "deadline"


@pytest.mark.parametrize(
    ("keys", "problem"),
    [({"sleep": "3h"}, "longer than the timeout"), ({"approve": "Go?", "until": "reachable"}, "nothing is polled")],
)
def test_what_has_no_meaning_beside_them_is_refused(keys, problem):
    with pytest.raises(Refusal, match=problem):
        Runbook(**keys)


def test_the_outermost_timeout_runs_from_its_start_time():
    runbook = Runbook(at=moment(1000), timeout=60, steps=[job("a")])
    assert (runbook.passes(999).record["phase"], runbook.started) == ("queued", [])
    assert (runbook.passes(1).started, runbook.watch.deadline) == (["a"], START + 1060)


def test_a_job_that_is_over_a_minute_late_for_its_start_time_is_not_run():
    runbook = Runbook(at=moment(1000), steps=[job("a")]).passes(1061)
    assert (runbook.ending, runbook.started) == ("not-run", [])


def test_a_night_that_was_slept_through_does_not_begin_in_the_morning():
    runbook = Runbook(at=moment(1000), timeout="2h", steps=[check("healthy"), job("deploy")]).passes(30_000)
    assert (runbook.ending, runbook.started) == ("deadline", [])


def test_a_step_waits_for_both_its_turn_and_its_time():
    runbook = Runbook(steps=[job("a"), job("b", at=moment(100)), job("c", at=moment(200))]).holds("a")
    assert (runbook.passes(99).running, runbook.passes(1).running) == ([], ["b"])
    assert runbook.passes(500).holds("b").running == ["c"]


def test_a_time_past_the_groups_bound_is_refused():
    with pytest.raises(Refusal, match=r"steps\[1\].at: comes after its group's timeout"):
        Runbook(steps=[job("a"), job("b", at=moment(3 * 3600))])


@pytest.fixture
def in_berlin(monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def utc(text):
    return datetime.fromisoformat(text + "Z").timestamp()


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("02:00", "2027-01-15T01:00"),
        ("2:00", "2027-01-15T01:00"),
        ("23:30:15", "2027-01-14T22:30:15"),
        ("11:30 pm", "2027-01-14T22:30"),
        ("12:00am", "2027-01-14T23:00"),
        ("02:00 America/Chicago", "2027-01-15T08:00"),
        ("2:00 pm America/Chicago", "2027-01-15T20:00"),
        ("02:00 UTC", "2027-01-15T02:00"),
        ("2027-07-01 02:00", "2027-07-01T00:00"),
        ("2027-07-01T02:00:00-05:00", "2027-07-01T07:00"),
        ("2027-10-31 02:30+01", "2027-10-31T01:30"),
    ],
)
def test_a_time_is_the_next_one_in_its_zone_or_the_local_one(in_berlin, typed, expected):
    assert start_time(typed, utc("2027-01-14T20:00")) == utc(expected)


@pytest.mark.parametrize(
    ("typed", "now", "problem"),
    [
        ("2027-01-14 20:59", "2027-01-14T20:00", "in the past"),
        ("02:30", "2027-03-27T20:00", "is skipped"),
        ("02:30", "2027-10-30T20:00", "comes twice"),
        ("25:00", "2027-01-14T20:00", "no date or time"),
        ("2027-02-30 02:00", "2027-01-14T20:00", "no date or time"),
        ("2027-02-01", "2027-01-14T20:00", "write 02:00"),
        ("02/03/2027 02:00", "2027-01-14T20:00", "write 02:00"),
        ("02:00 Europe/Berlim", "2027-01-14T20:00", "unknown time zone"),
    ],
)
def test_a_time_that_is_past_or_has_no_one_meaning_is_refused(in_berlin, typed, now, problem):
    with pytest.raises(Refusal, match=problem):
        start_time(typed, utc(now))


def test_a_group_whose_members_were_all_taken_out_while_it_was_paused_still_ends():
    runbook = Runbook(steps=[job("first"), {"name": "both", "all": [check("a"), check("b")]}], timeout=10)
    runbook.cancel("both/b").skip("both/a").pause("both", seconds=1).passes(6).holds("first")
    assert runbook.passes(5).record["state"] == "cancelled"


def test_a_cancel_inside_a_member_that_waits_for_its_time_sets_off_no_undo():
    later = {"name": "later", "at": moment(100), "steps": [job("b"), job("c")]}
    runbook = Runbook(steps=[undoable("a"), later]).holds("a").cancel("later/b").passes(100)
    assert (runbook.ending, runbook.started) == ("cancelled", ["a"])


def test_a_step_that_waits_for_its_time_runs_although_a_later_one_was_cancelled():
    runbook = Runbook(steps=[job("a", at=moment(100)), job("b")]).cancel("b").passes(100).runs_out()
    assert (runbook.ending, runbook.started) == ("cancelled", ["a"])


@pytest.mark.parametrize("retries", [1, 2])
def test_a_retry_waits_for_a_time_that_is_still_to_come(retries):
    runbook = Runbook(steps=[job("prepare"), job("cut over", at=moment(1000))])
    for _ in range(retries):
        runbook.fails("prepare").retry()
    assert runbook.holds("prepare").started == ["prepare"]
    assert runbook.passes(1000).started == ["prepare", "cut over"]


@pytest.mark.parametrize(("waited", "started"), [(999, []), (5000, ["a"])])
def test_so_does_the_retry_of_a_watch_that_was_cancelled_before_its_time(waited, started):
    assert Runbook(at=moment(1000), steps=[job("a")]).cancel().passes(waited).retry().started == started


@pytest.mark.parametrize(
    "keys",
    [
        {"at": moment(200), "steps": [job("a", at=moment(100))]},
        {"at": moment(200), "all": [{"steps": [job("a", at=moment(100))]}]},
        {"steps": [job("a", at=moment(200)), job("b", at=moment(100))]},
    ],
)
def test_a_time_that_will_have_passed_before_its_step_can_begin_is_refused(keys):
    with pytest.raises(Refusal, match="at: comes before the time of its group or of an earlier step"):
        Runbook(**keys)


def test_open_questions_are_listed_with_their_hosts():
    with pytest.raises(Refusal, match=r"3: a: Go on\?; 6: b: Go on\?"):
        Runbook(each={"h": "a,b"}, steps=[QUESTION, job("{h}")]).answer()
