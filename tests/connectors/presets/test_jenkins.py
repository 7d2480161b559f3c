import base64
from urllib.parse import parse_qsl

import pytest

from tests.support.bench import outcome
from tests.support.outcomes import DONE, verdict_of
from tests.support.web import Reply
from watchtui._core.errors import Refusal

BUILD = "/job/app/18/api/json"
ITEM = "/queue/item/77/api/json"


@pytest.fixture(autouse=True)
def configured(bench, web):
    bench.configure(connectors={"jenkins": {"base_url": web.url("/"), "user": "me", "token": "api-token-1"}})


def ended(result, **more):
    return {"number": 18, "building": False, "result": result, **more}


def build(bench, job_path="job/app", build_number=18):
    return bench.watch("jenkins.get_build", job_path=job_path, build_number=build_number)


def queued(bench):
    return bench.watch("jenkins.queued_build", job_path="app", queue_id=77)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (ended("SUCCESS"), "done"),
        (ended("SUCCESS", inProgress=False), "done"),
        *[(ended(result), "fail-condition") for result in ("FAILURE", "ABORTED", "UNSTABLE", "NOT_BUILT")],
        (ended("SUCCESS", building=True), "active"),
        (ended("FAILURE", building=True), "active"),
        (ended("SUCCESS", inProgress=True), "active"),
        (ended(None), "active"),
        (ended("NEW_KIND"), "active"),
        ({"result": "SUCCESS"}, "active"),
        ("", "active"),
        ("<html>SUCCESS</html>", "active"),
        (Reply(status=404), "active"),
        (Reply(status=403), "unreadable"),
    ],
)
async def test_only_a_build_that_has_ended_has_a_verdict(bench, web, reply, expected):
    web.script(BUILD, reply)
    assert outcome(await build(bench)) == expected


async def test_the_credentials_go_with_the_very_first_request(bench, web):
    web.script(BUILD, ended("SUCCESS"))
    await build(bench)
    [request] = web.requests()
    assert request.headers["Authorization"] == "Basic " + base64.b64encode(b"me:api-token-1").decode()


async def test_a_pipeline_that_asks_for_input_says_so_and_stays_active(bench, web):
    web.script(BUILD, ended(None, building=True))
    web.script("/job/app/18/wfapi/describe", {"status": "PAUSED_PENDING_INPUT"})
    watch = await build(bench)
    assert watch.active
    assert "waiting for a person" in watch.progress


async def test_a_server_without_the_stage_view_plugin_is_still_read(bench, web):
    web.script(BUILD, ended(None, building=True))
    watch = await build(bench)
    assert (watch.progress, watch.error) == ("building", None)


@pytest.mark.parametrize(
    ("typed", "path"),
    [
        ("app", "/job/app"),
        ("team/app", "/job/team/job/app"),
        ("/job/team/job/app/", "/job/team/job/app"),
        ("view/all/job/app", "/job/app"),
        ("my app", "/job/my%20app"),
        ("job/app/job/feature%252Fx", "/job/app/job/feature%252Fx"),
    ],
)
async def test_a_job_is_found_as_people_type_it(bench, web, typed, path):
    web.script(f"{path}/18/api/json", ended("SUCCESS"))
    assert outcome(await build(bench, typed, "#18")) == "done"


@pytest.mark.parametrize(
    ("job", "number"), [("app", "lastBuild"), ("job/../x", 1), ("a?b", 1), ("job/a/b", 1), ("a/" * 9999, 1)]
)
async def test_a_moving_build_or_a_path_that_leaves_the_job_is_refused(bench, job, number):
    with pytest.raises(Refusal, match="must"):
        await build(bench, job, number)


async def test_a_queue_item_hands_over_to_its_build_on_the_configured_host(bench, web):
    started = {"id": 77, "executable": {"number": 18, "url": "http://elsewhere.invalid/job/app/18/"}}
    web.script(ITEM, {"id": 77, "why": "quiet period"}, started)
    web.script(BUILD, ended("SUCCESS", building=True), ended("FAILURE"))
    watch = await queued(bench)
    assert (outcome(watch), watch.polls) == ("fail-condition", 3)


async def test_a_queued_item_says_why_it_waits(bench, web):
    web.script(ITEM, {"id": 77, "why": "no executor"})
    assert (await queued(bench)).progress == "queued: no executor"


async def test_an_item_that_is_cancelled_in_the_queue_fails(bench, web):
    web.script(ITEM, {"id": 77, "cancelled": True, "executable": None})
    watch = await queued(bench)
    assert outcome(watch) == "fail-condition"
    assert "in the queue" in watch.message


@pytest.mark.parametrize("listed_under", ["builds", "allBuilds"])
async def test_a_forgotten_item_is_found_by_its_queue_id(bench, web, listed_under):
    builds = [{"number": 19, "queueId": 78}, {"number": 18, "queueId": 77}]
    web.script("/job/app/api/json", {"builds": builds[:1], listed_under: builds})
    web.script("/job/app/19/api/json", ended("FAILURE"))
    web.script(BUILD, ended("SUCCESS", queueId=77))
    assert outcome(await queued(bench)) == "done"


async def test_no_other_build_stands_in_for_a_forgotten_item(bench, web):
    web.script("/job/app/api/json", {"builds": [ended("SUCCESS", queueId=76)], "allBuilds": []})
    web.script(BUILD, ended("SUCCESS", queueId=76))
    watch = await queued(bench)
    assert watch.active
    assert "not found" in watch.error


@pytest.mark.parametrize(
    ("params", "status", "paths", "form"),
    [
        ({}, 201, ["build"], {}),
        ({}, 400, ["build", "buildWithParameters"], {}),
        (
            {"params": '{"BRANCH": "a&b=c", "DRY": true}'},
            0,
            ["buildWithParameters"],
            {"BRANCH": "a&b=c", "DRY": "true"},
        ),
    ],
)
async def test_a_trigger_starts_one_build_and_watches_it(bench, web, program, params, status, paths, form):
    location = {"Location": "http://elsewhere.invalid/queue/item/77/"}
    web.script("/job/app/build", Reply(status=status, headers=location))
    web.script("/job/app/buildWithParameters", Reply(status=303, headers=location))
    web.script(ITEM, {"id": 77, "executable": {"number": 18}})
    web.script(BUILD, ended("SUCCESS"))
    called = await bench.call("jenkins.trigger_build", job_path="app", **params)
    assert (called.result, called.watch_error) == ({"queue_id": "77"}, None)
    assert verdict_of(program, called.watch_id) == DONE
    posts = [request for request in web.requests() if request.method == "POST"]
    assert [request.path for request in posts] == [f"/job/app/{path}" for path in paths]
    assert dict(parse_qsl(posts[-1].body.decode())) == form


async def test_a_trigger_that_names_no_queue_item_starts_no_watch(bench, web):
    web.script("/job/app/build", Reply(status=201, headers={"Location": web.url("/job/app/")}))
    called = await bench.call("jenkins.trigger_build", job_path="app")
    assert (called.ok, called.watch_id) == (True, None)
    assert "{result.queue_id}" in called.watch_error
