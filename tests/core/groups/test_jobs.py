"""Jobs that outlive their verdict, servers, jobs that are late, and when baselines are due."""

from functools import partial

import pytest

from tests.support.runbook import Runbook, check, hosts, job
from watchtui._core.errors import Refusal
from watchtui._core.phases import Phase
from watchtui._core.verdicts.groups import polling
from watchtui._core.verdicts.groups.polling import JobState
from watchtui._core.watch import Reason

SERVER = {"name": "web", "serve": ["serve"], "contains": "Listening"}


def test_the_message_goes_at_once_and_says_that_the_job_still_runs():
    runbook = Runbook(steps=[{"name": "inner", "steps": [job("a")]}], notify=["phone"]).times_out("inner/a")
    assert runbook.messages[0].endswith("the job of inner › a is left running, and `watchtui cancel --kill 1` ends it")
    assert (runbook.record["job_running"], runbook.job_ends("inner/a").record["job_running"]) == (True, False)


def test_no_next_step_begins_beside_a_job_whose_watch_has_held():
    runbook = Runbook(steps=[job("a", until="exec.running"), job("b")]).holds("a", job=JobState.RUNNING)
    assert (runbook.running, runbook.job_ends("a").running) == ([], ["b"])


@pytest.mark.parametrize(
    ("verdict", "code", "told"),
    [("times_out", 0, True), ("cancel", 0, False), ("cancel", 9, True), ("kill", 143, False)],
)
def test_the_end_of_a_job_that_was_given_up_is_news_if_the_verdict_or_the_exit_code_is_bad(verdict, code, told):
    runbook = Runbook(exec=["run"], notify=["phone"])
    runbook.times_out("release") if verdict == "times_out" else runbook.cancel(keep=True, kill=verdict == "kill")
    runbook.order(lambda work: work.update(runbook.watch, unseen=False))
    before = len(runbook.messages)
    assert runbook.job_ends("release", code).record["exit_code"] == code
    assert (runbook.watch.unseen, len(runbook.messages) - before) == (told, told)


@pytest.mark.parametrize(("keys", "phase"), [({}, Phase.OUTLIVED), ({"kill": True}, Phase.KILLING)])
def test_kill_beside_steps_ends_their_jobs_at_a_bad_verdict(keys, phase):
    assert Runbook(steps=[check("a"), job("b")], **keys).holds("a").times_out("b")["b"].phase is phase


def test_a_skipped_job_is_ended_before_the_next_step_begins():
    runbook = Runbook(steps=[job("a"), job("b")])
    with pytest.raises(Refusal, match="--kill"):
        runbook.skip("a")
    assert (runbook.skip("a", kill=True).running, runbook.job_ends("a", 143).running) == ([], ["b"])


@pytest.mark.parametrize(("keys", "phase"), [({}, Phase.SERVING), ({"kill": True}, Phase.KILLING)])
def test_a_server_that_held_holds_nothing_up_and_with_kill_ends_with_its_outermost_group(keys, phase):
    runbook = Runbook(steps=[{"name": "up", "steps": [SERVER | keys]}, job("test")]).holds(
        "up/web", job=JobState.RUNNING
    )
    assert (runbook["up/web"].phase, runbook.holds("test")["up/web"].phase) == (Phase.SERVING, phase)


def test_a_server_that_does_not_hold_is_ended():
    assert Runbook(**SERVER).times_out("web").watch.phase is Phase.KILLING


@pytest.mark.parametrize(("code", "told"), [(143, False), (1, True)])
def test_a_server_that_is_stopped_later_is_no_news_but_one_that_crashes_is(code, told):
    runbook = Runbook(**SERVER, notify=["phone"]).holds("web", job=JobState.RUNNING).job_ends("web", code)
    assert len(runbook.messages) == 1 + told


def served(**keys):
    return Runbook(name="site", serve=["npm"], all=[check("a"), check("b")], **keys)


def test_one_server_serves_all_its_targets_which_begin_once_it_has_started():
    assert served(starts_jobs=False).running == []
    runbook = served().holds("a", "b")
    assert (runbook.record["detail"], runbook["npm"].phase) == ("2 of 2 held", Phase.SERVING)


def test_a_server_that_exits_first_fails_the_watch_at_once_unless_it_has_become_a_daemon():
    runbook = served().fails("npm", detail="exited 1: port is taken", exit_code=1)
    assert (
        runbook.record.items() >= {"state": "failed", "detail": "npm: exited 1: port is taken", "exit_code": 1}.items()
    )
    assert served().holds("npm").holds("a", "b").ending == "done"


def test_a_server_whose_targets_do_not_hold_is_ended():
    runbook = served().holds("a").ends("b", Reason.DEADLINE, "refused")
    assert (runbook.ending, runbook["npm"].phase) == ("deadline", Phase.KILLING)


def start(runbook, path):
    return runbook.order(partial(polling.mark_started, loaded=runbook[path]))


def test_a_job_is_not_started_over_a_minute_after_it_was_due():
    runbook = Runbook(steps=[job("a")], starts_jobs=False).passes(61)
    assert (start(runbook, "a"), runbook.ending) == (None, "not-run")


def test_a_job_that_the_engine_itself_keeps_waiting_is_not_late_and_says_what_it_waits_for():
    runbook = Runbook(steps=[job("a")], starts_jobs=False)
    for _ in range(10):
        runbook.passes(20).order(partial(polling.hold_start, loaded=runbook["a"], what="other jobs to be started"))
    assert runbook["a"].sees == "waiting for other jobs to be started"
    assert start(runbook, "a")


def test_no_job_starts_after_a_late_verdict_also_from_inside_another_group():
    runbook = Runbook(steps=[{"name": "inner", "all": [check("a")]}, job("b")]).holds("inner/a", late=True)
    assert (runbook.ending, runbook.started) == ("not-run", [])


def log(name, path="app.log", **target):
    return {"name": name, "log": {"path": path, **target}, "contains": "up"}


@pytest.mark.parametrize(
    ("steps", "before", "follows"),
    [
        ([job("stop"), job("start"), log("it")], "stop", None),
        ([job("stop"), job("start"), log("it", **{"from": "end"})], "start", None),
        ([job("a"), log("first"), job("stop"), job("start"), log("it")], "stop", None),
        ([job("a"), log("first"), check("b"), log("it", "/x/../app.log")], None, "first"),
        ([job("a"), job("b"), {"name": "it", "file": "out"}], "b", None),
        ([check("a"), check("b"), {"name": "it", "file": "out"}], None, None),
        ([check("a"), check("b"), {"sleep": 5}, {"name": "it", "file": "out", "until": "file.fresh"}], "b", None),
    ],
)
def test_a_baseline_is_due_before_the_step_whose_doings_must_not_be_missed(steps, before, follows):
    runbook = Runbook(steps=steps, starts_jobs=False)
    it = runbook["it"]
    assert it.baseline_due == (before and runbook[before].id)
    assert it.links.follows_log == (follows and runbook[follows].id - it.id)


def test_the_baseline_of_a_paced_member_is_taken_when_it_begins():
    runbook = Runbook(each={"h": "a,b"}, parallel=1, file="{h}", until="file.fresh")
    assert [runbook[host].baseline_due for host in "ab"] == [runbook[host].id for host in "ab"]


def test_a_baseline_passes_from_a_skipped_job_to_the_step_after_it():
    runbook = Runbook(steps=[check("a"), job("b"), check("c"), {"name": "it", "file": "x", "until": "file.fresh"}])
    assert runbook.skip("b")["it"].baseline_due == runbook["c"].id


def test_a_verdict_leads_with_its_cause_and_names_hosts_with_the_same_cause_together():
    fleet = {"name": "fleet", "each": {"h": "a,b,c"}, "steps": [job("deploy"), check("{h} well")]}
    runbook = Runbook(steps=[fleet, {"name": "later", **hosts("xy")}, job("z")])
    runbook.fails("fleet/a/deploy", "fleet/c/deploy", detail="exited 7: no space").runs_out()
    assert runbook.record["detail"] == "fleet › a, c › deploy: exited 7: no space; 0 of 3 steps held, 2 not reached"
