"""GitHub, GitLab and Buildbot."""

from itertools import cycle, islice

import pytest

from tests.support.bench import outcome
from tests.support.web import Reply

RUN = "/repos/acme/app/actions/runs/30000000000"
PIPELINE = "/api/v4/projects/acme%2Fweb%2Fapp/pipelines/46"
BUILD = "/api/v2/builders/linux%20x64/builds/3"


@pytest.fixture(autouse=True)
def configured(bench, web):
    settings = {"base_url": web.base, "token": "token-123"}
    bench.configure(connectors={"github": settings, "gitlab": settings, "buildbot": {"base_url": web.base}})


@pytest.fixture
def github(bench, web):
    def watch(*replies, path=RUN, **args):
        web.script(path, *replies)
        return bench.watch("github.run", repo="acme/app", id=30000000000, **args)

    return watch


@pytest.fixture
def gitlab(bench, web):
    def watch(*replies, project="acme/web/app"):
        web.script(PIPELINE, *replies)
        return bench.watch("gitlab.pipeline", project=project, id=46)

    return watch


@pytest.fixture
def buildbot(bench, web):
    def watch(*replies):
        web.script(BUILD, *replies)
        return bench.watch("buildbot.build", builder="linux x64", number=3)

    return watch


def run(conclusion, status="completed"):
    return {"status": status, "conclusion": conclusion}


def builds(results, complete=True):
    return {"builds": [{"complete": complete, "results": results, "buildrequestid": 9, "state_string": "words"}]}


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (run("success"), "done"),
        *[
            (run(conclusion), "fail-condition")
            for conclusion in ("failure", "timed_out", "startup_failure", "cancelled", "stale", "skipped", "neutral")
        ],
        *[(run("success", status), "active") for status in ("queued", "requested", "pending", "in_progress")],
        (run("failure", "queued"), "active"),
        (run("new_kind"), "active"),
        (run(None), "active"),
        (Reply(status=404), "active"),
        (Reply(status=401), "unreadable"),
        (Reply({"message": "Resource not accessible"}, status=403), "unreadable"),
    ],
)
async def test_a_run_s_conclusion_counts_only_once_it_is_completed(github, reply, expected):
    assert outcome(await github(reply)) == expected


@pytest.mark.parametrize("reply", [run("action_required"), run(None, "waiting")])
async def test_a_run_that_needs_approval_waits_for_a_person(github, reply):
    assert "waiting for a person" in (await github(reply)).progress
    assert outcome(await github(reply, run(None, "queued"), run("success"))) == "done"


@pytest.mark.parametrize("status", [403, 429])
async def test_a_rate_limit_is_waited_out(github, status):
    limited = Reply(status=status, headers={"x-ratelimit-remaining": 0, "retry-after": 0})
    assert outcome(await github(limited, limited, run("success"))) == "done"


async def test_a_run_is_asked_for_with_its_token_and_etag(github, web):
    headers = {"ETag": '"a"', "X-RateLimit-Remaining": "4999"}
    watch = await github(Reply(run(None, "queued"), headers=headers), Reply(status=304), run("success"))
    first, second, _ = web.requests()
    assert outcome(watch) == "done"
    assert first.headers["Authorization"] == "Bearer token-123"
    assert first.headers["Accept"] == "application/vnd.github+json"
    assert second.headers["If-None-Match"] == '"a"'


async def test_an_attempt_can_be_pinned(github, web):
    web.script(RUN, run("success"))
    assert outcome(await github(run("failure"), path=f"{RUN}/attempts/1", attempt=1)) == "fail-condition"


async def test_going_back_to_the_queue_between_jobs_is_no_oscillation(github, gitlab):
    assert (await github(*islice(cycle([run(None, "queued"), run(None, "in_progress")]), 8))).active
    assert (await gitlab(*islice(cycle([{"status": "pending"}, {"status": "running"}]), 8))).active


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ("success", "done"),
        *[(status, "fail-condition") for status in ("failed", "canceled", "skipped")],
        *[(status, "active") for status in ("created", "waiting_for_resource", "canceling", "scheduled", "new", None)],
    ],
)
async def test_a_pipeline_ends_by_its_status(gitlab, status, expected):
    assert outcome(await gitlab({"status": status})) == expected


async def test_a_pipeline_says_when_it_is_manual_skipped_or_has_warnings(gitlab):
    assert "waiting for a person" in (await gitlab({"status": "manual"})).progress
    assert "did not run" in (await gitlab({"status": "skipped"})).message
    warned = await gitlab({"status": "success", "detailed_status": {"label": "passed with warnings"}})
    assert outcome(warned) == "done"
    assert "with warnings" in warned.message


async def test_a_project_that_is_already_encoded_is_not_encoded_twice(gitlab, web):
    assert outcome(await gitlab({"status": "success"}, project="acme%2Fweb%2Fapp")) == "done"
    assert web.requests()[0].headers["PRIVATE-TOKEN"] == "token-123"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (builds(0), "done"),
        (builds(1), "done"),
        *[(builds(results), "fail-condition") for results in (2, 3, 4, 6)],
        (builds(None, complete=False), "active"),
        (builds(None), "active"),
        (builds(7), "active"),
        ({"builds": []}, "active"),
        (Reply(status=404), "active"),
    ],
)
async def test_a_buildbot_result_is_a_number_of_which_zero_is_success(buildbot, reply, expected):
    assert outcome(await buildbot(reply)) == expected


async def test_a_build_that_is_retried_is_followed_to_the_new_build(buildbot, web):
    web.script("/api/v2/buildrequests/9/builds", builds(5), builds(None, complete=False), builds(2))
    watch = await buildbot(builds(5))
    assert (outcome(watch), watch.polls) == ("fail-condition", 3)


async def test_credentials_that_are_not_set_send_no_header(buildbot, web):
    await buildbot(builds(0))
    assert "Authorization" not in web.requests()[0].headers
