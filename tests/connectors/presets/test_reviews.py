"""A pull request's checks on GitHub, and a merge request's pipeline on GitLab."""

from itertools import count

import pytest

from tests.support.bench import outcome
from tests.support.web import Reply
from watchtui._core.errors import Refusal

OLD, NEW = "a" * 40, "b" * 40
REPO = "/repos/acme/app"
PULL = f"{REPO}/pulls/12"
PROJECT = "/api/v4/projects/acme%2Fapp"


@pytest.fixture(autouse=True)
def configured(bench, web, monkeypatch):
    bench.configure(connectors={"github": {"base_url": web.base}, "gitlab": {"base_url": web.base}})
    # The adapter's clock moves by 30 s at each poll, as the bench's does.
    monkeypatch.setattr("watchtui._connectors.adapters.github.monotonic", lambda: 30 * len(web.requests(PULL)))
    web.script(PULL, {"head": {"sha": OLD}})


_ids = count(1)


def run(name, conclusion, status="completed", suite=1):
    return {"id": next(_ids), "name": name, "status": status, "conclusion": conclusion, "check_suite": {"id": suite}}


def workflow(suite, workflow_id, status="completed", conclusion="success"):
    return run("CI", conclusion, status) | {"check_suite_id": suite, "workflow_id": workflow_id, "event": "push"}


@pytest.fixture
def commit(web):
    def script(*polls, sha=OLD, statuses=(), workflows=None):
        replies = (each if isinstance(each, Reply) else {"check_runs": each} for each in polls)
        web.script(f"{REPO}/commits/{sha}/check-runs", *replies)
        listed = [{"context": f"ci/{state}", "state": state} for state in statuses]
        web.script(f"{REPO}/commits/{sha}/status", {"state": "pending", "sha": sha, "statuses": listed})
        if workflows:
            web.script(f"{REPO}/actions/runs", {"workflow_runs": workflows})

    return script


@pytest.fixture
def checks(bench):
    return lambda **args: bench.watch("github.checks", **{"repo": "acme/app", "pr": "#12", **args})


@pytest.mark.parametrize(
    ("runs", "statuses", "expected"),
    [
        ([run("a", "success"), run("b", "skipped"), run("c", "neutral")], [], "done"),
        ([], ["success"], "done"),
        ([], [], "active"),
        ([run("a", "skipped")], [], "active"),
        ([run("a", "success")], ["pending"], "active"),
        ([run("a", "success"), run("b", "success", "queued")], [], "active"),
        *[([run("a", "success"), run("b", each)], [], "active") for each in ("action_required", "new_kind", None)],
        *[([run("a", None, "queued"), run("b", each)], [], "fail-condition") for each in ("failure", "cancelled")],
        ([run("a", "success")], ["error"], "fail-condition"),
        ([run("a", "cancelled"), run("a", "success", suite=2)], [], "done"),
        ([run("a", "failure"), run("a", "success", suite=2)], [], "fail-condition"),
        (Reply(status=500), ["success"], "active"),
        (Reply("<html>"), ["success"], "active"),
        (Reply(status=403), ["success"], "unreadable"),
    ],
)
async def test_check_runs_and_statuses_are_judged_together(commit, checks, runs, statuses, expected):
    commit(runs, statuses=statuses)
    assert outcome(await checks()) == expected


async def test_a_check_that_registers_late_is_waited_for(commit, checks):
    first = run("lint", "success")
    commit([first], [first], [first, run("test", "failure")])
    assert "failed: test (failure)" in (await checks()).message


async def test_a_push_starts_the_settling_again(commit, checks, web):
    passed = [run("a", "success")]
    commit(passed)
    assert (await checks()).polls == 3
    commit(passed, sha=NEW)
    web.script(PULL, *[{"head": {"sha": sha}} for sha in (OLD, OLD, NEW)])
    watch = await checks()
    assert (outcome(watch), watch.polls) == ("done", 5)


@pytest.mark.parametrize(("field", "path"), [("check_runs", "check-runs"), ("statuses", "status")])
@pytest.mark.parametrize(("is_readable", "expected"), [(True, "fail-condition"), (False, "active")])
async def test_every_page_counts(commit, checks, web, field, path, is_readable, expected):
    commit([])
    passed = [run(f"job {n}", "success") | {"state": "success"} for n in range(100)]
    last = {field: [run("last", "failure") | {"state": "failure"}]} if is_readable else Reply(status=502)
    first = {"total_count": 101, field: passed}
    web.script(f"{REPO}/commits/{OLD}/{path}", lambda request: last if "page" in request.query else first)
    assert outcome(await checks()) == expected


@pytest.mark.parametrize(
    ("workflows", "expected"),
    [
        ([workflow(1, 7), workflow(2, 7)], "done"),
        ([workflow(1, 7), workflow(2, 8)], "fail-condition"),
        ([workflow(1, 7), workflow(2, 7), workflow(3, 8, "queued", None)], "active"),
        ([workflow(1, 7), workflow(2, 7), workflow(3, 8, conclusion="startup_failure")], "fail-condition"),
        ([workflow(1, 7), workflow(2, 7), workflow(3, 8, conclusion="failure")], "fail-condition"),
        ([workflow(1, 7), workflow(2, 7), workflow(3, 8, conclusion="skipped")], "done"),
        ([workflow(1, 7) | {"head_branch": "main"}, workflow(2, 7) | {"head_branch": "v1"}], "fail-condition"),
    ],
)
async def test_the_latest_run_of_each_workflow_counts_even_without_check_runs(commit, checks, workflows, expected):
    commit([run("a", "failure"), run("a", "success", suite=2)], workflows=workflows)
    assert outcome(await checks()) == expected


@pytest.mark.parametrize(
    ("reply", "expected"), [(Reply(status=502), "done"), ("<html>", "done"), (Reply(status=403), "fail-condition")]
)
async def test_an_outage_of_the_list_of_workflows_is_an_unreadable_poll(commit, checks, web, reply, expected):
    commit([run("a", "failure"), run("a", "success", suite=2)])
    web.script(f"{REPO}/actions/runs", reply, {"workflow_runs": [workflow(1, 7), workflow(2, 7)]})
    assert outcome(await checks()) == expected


async def test_a_pull_request_with_conflicts_waits_unless_its_checks_are_named(commit, checks, web):
    commit([run("lint", "success")])
    web.script(PULL, {"head": {"sha": OLD}, "mergeable_state": "dirty"})
    assert "it has conflicts" in (await checks()).progress
    assert outcome(await checks(require="lint")) == "done"


@pytest.mark.parametrize("names", ["lint, test (linux, 3.12)", '["test (linux, 3.12)"]', ["test (linux, 3.12)"]])
async def test_a_required_check_must_be_there(commit, checks, names):
    commit([run("lint", "success")])
    assert "not there yet: test (linux, 3.12);" in (await checks(require=names)).progress
    commit([run("lint", "success"), run("test (linux, 3.12)", "success")])
    assert outcome(await checks(require=names)) == "done"


async def test_a_commit_is_watched_without_a_pull_request(commit, checks):
    commit([run("a", "success")], sha=NEW)
    watch = await checks(pr="", sha=NEW, settle=0)
    assert (outcome(watch), watch.polls) == ("done", 1)


@pytest.mark.parametrize(
    ("args", "words"), [({"pr": ""}, "either"), ({"sha": OLD}, "either"), ({"settle": "soon"}, "not a duration")]
)
async def test_arguments_that_can_not_work_are_refused(checks, args, words):
    with pytest.raises(Refusal, match=words):
        await checks(**args)


def merge_request(status, sha=NEW, ref="feature"):
    return {"sha": NEW, "state": "opened", "head_pipeline": status and {"sha": sha, "status": status, "ref": ref}}


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (merge_request("success"), "done"),
        *[(merge_request(status), "fail-condition") for status in ("failed", "canceled", "skipped")],
        *[(merge_request(status), "active") for status in ("running", "manual", None)],
        *[(merge_request(status, OLD), "active") for status in ("success", "failed")],
    ],
)
async def test_only_the_pipeline_of_a_merge_request_s_latest_commit_counts(bench, web, reply, expected):
    web.script(f"{PROJECT}/merge_requests/12", reply)
    assert outcome(await bench.watch("gitlab.merge_request", project="acme/app", iid="!12")) == expected


@pytest.mark.parametrize(("merged", "expected"), [(NEW, "done"), (OLD, "active")])
async def test_a_merged_results_pipeline_counts_if_it_merged_the_latest_commit(bench, web, merged, expected):
    web.script(f"{PROJECT}/merge_requests/12", merge_request("success", "c0ffee", "refs/merge-requests/12/merge"))
    web.script(f"{PROJECT}/repository/commits/c0ffee", {"parent_ids": ["d" * 40, merged]})
    assert outcome(await bench.watch("gitlab.merge_request", project="acme/app", iid=12)) == expected
