"""Argo CD, Redfish and Prometheus."""

import pytest

from tests.support.bench import outcome
from tests.support.web import Reply
from watchtui._core.errors import Refusal

NEW, OLD = "1234567" + "a" * 33, "b" * 40
FINISHED = "2026-03-09T10:00:09Z"


@pytest.fixture(autouse=True)
def configured(bench, web):
    bench.configure(connectors={name: {"base_url": web.base} for name in ("argocd", "redfish", "prometheus")})


@pytest.fixture
def argocd(bench, web):
    def watch(*replies, polls=4, **args):
        web.script("/api/v1/applications/shop", *replies)
        return bench.watch("argocd.app", polls, name="shop", **{"revision": "any", **args})

    return watch


@pytest.fixture
def redfish(bench, web):
    def watch(*replies):
        web.script("/redfish/v1/TaskService/Tasks/JID_1", *replies)
        return bench.watch("redfish.task", id="/redfish/v1/TaskService/Tasks/JID_1")

    return watch


def app(sync="Synced", health="Healthy", phase="Succeeded", at=NEW, synced=NEW, reconciled="2026-03-09T10:00:10Z"):
    status = {"sync": {"status": sync, "revision": at}, "health": {"status": health}, "reconciledAt": reconciled}
    if phase:
        status["operationState"] = {"phase": phase, "finishedAt": FINISHED, "syncResult": {"revision": synced}}
    return {"spec": {}, "status": status}


@pytest.mark.parametrize("revision", ["any", NEW, NEW[:7]])
@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (app(), "done"),
        (app(phase=None), "done"),
        (app(phase="Failed"), "fail-condition"),
        (app("OutOfSync", phase="Error"), "fail-condition"),
        (app(health="Degraded"), "fail-condition"),
        (app(phase="Running"), "active"),
        (app("OutOfSync"), "active"),
        (app("OutOfSync", "Degraded"), "active"),
        (app("Unknown"), "active"),
        *[(app(health=health), "active") for health in ("Progressing", "Missing", "Unknown")],
        (app() | {"operation": {"sync": {}}}, "active"),
        (app(phase="Failed") | {"operation": {"sync": {}}}, "active"),
        (app(reconciled="2026-03-09T09:59:59Z"), "active"),
        (app(reconciled=None), "active"),
        (Reply(status=403), "unreadable"),
    ],
)
async def test_an_application_holds_when_its_sync_has_settled_healthy(argocd, revision, reply, expected):
    assert outcome(await argocd(reply, revision=revision)) == expected


@pytest.mark.parametrize(
    "reply",
    [
        app(at=OLD, synced=OLD),
        app(synced=OLD),
        app("OutOfSync", phase="Failed", synced=OLD),
        app(phase="Failed", at=OLD, synced="c" * 40),
        app(health="Degraded", at=OLD),
    ],
)
async def test_what_became_of_another_revision_is_no_verdict(argocd, reply):
    assert (await argocd(reply, revision=NEW)).active


async def test_a_watch_without_a_revision_is_refused(argocd):
    with pytest.raises(Refusal, match="revision=any takes the latest sync"):
        await argocd(app(), revision="")


def failed_early(asked, **more):
    reply = app(phase="Error", synced="", **more)
    reply["status"]["operationState"]["operation"] = {"sync": {"revision": asked}}
    return reply


@pytest.mark.parametrize("revision", ["any", NEW, NEW[:7]])
@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (app(phase="Failed", synced=OLD), "done"),
        (failed_early(OLD), "done"),
        (app("OutOfSync", phase="Failed", synced=OLD), "active"),
        (app(health="Progressing", phase="Failed", synced=OLD), "active"),
        (app(phase="Failed", synced=OLD, reconciled="2026-03-09T09:59:59Z"), "active"),
        (app(health="Degraded", phase="Failed", synced=OLD), "fail-condition"),
    ],
)
async def test_the_failed_sync_of_a_reverted_commit_is_ignored(argocd, revision, reply, expected):
    assert outcome(await argocd(reply, revision=revision)) == expected


@pytest.mark.parametrize(("asked", "revision"), [(NEW, "any"), (NEW, NEW), ("main", " Any")])
async def test_a_sync_that_ended_before_it_had_a_result_still_fails(argocd, asked, revision):
    assert outcome(await argocd(failed_early(asked, sync="OutOfSync"), revision=revision)) == "fail-condition"


async def test_the_reverted_commit_itself_has_failed(argocd):
    assert outcome(await argocd(app(phase="Failed", synced=OLD), revision=OLD)) == "fail-condition"


async def test_a_commit_that_changed_no_manifest_holds_after_a_minute(argocd):
    watch = await argocd(app(synced=OLD), polls=9, revision=NEW)
    assert (outcome(watch), watch.polls) == ("done", 7)


async def test_a_chart_s_version_is_not_matched_by_a_part_of_it(argocd):
    assert (await argocd(app(at="1.20.300", synced="1.20.300"), revision="1.20.30")).active


async def test_any_of_several_sources_may_have_the_revision(argocd):
    reply = app(at="", synced="")
    reply["status"]["sync"]["revisions"] = reply["status"]["operationState"]["syncResult"]["revisions"] = ["1.2", NEW]
    assert outcome(await argocd(reply, revision=NEW)) == "done"


async def test_being_degraded_before_the_sync_is_no_failure(argocd):
    assert outcome(await argocd(app(health="Degraded"), app(health="Progressing"), app())) == "done"


@pytest.mark.parametrize(
    "before", [app(health="Degraded", at=OLD, synced=OLD), app(health="Degraded", phase="Running") | {"operation": {}}]
)
async def test_being_degraded_before_the_sync_does_not_count_towards_twice(argocd, before):
    assert outcome(await argocd(before, app(health="Degraded"), app(), revision=NEW)) == "done"


@pytest.mark.parametrize("reply", [app(health="Suspended"), app("OutOfSync")])
async def test_an_application_says_when_it_waits_for_a_person(argocd, reply):
    assert "waiting for a person" in (await argocd(reply)).progress


async def test_the_project_is_sent_only_when_it_is_given(argocd, web):
    await argocd(app())
    await argocd(app(), project="retail")
    assert [request.query for request in web.requests()] == [{}, {"project": "retail"}]


def task(state, status="OK", **more):
    return {"TaskState": state, "TaskStatus": status, **more}


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (task("Completed"), "done"),
        (Reply(task("Completed"), status=202), "done"),
        *[(task(state), "fail-condition") for state in ("Exception", "Killed", "Cancelled", "Failed")],
        (task("Completed", "Critical"), "fail-condition"),
        (task("Completed", None), "done"),
        ({"TaskState": "Completed"}, "done"),
        (task("Completed", "Unheard-of"), "active"),
        (task("Completed", Messages=[{"MessageId": "IDRAC.2.4.SYS053", "Severity": "OK"}]), "done"),
        (task("Completed", Messages=[{}, {"MessageId": "IDRAC.2.4.SYS055"}]), "fail-condition"),
        (task("Completed", Messages=[{"Severity": "Critical"}]), "fail-condition"),
        (task("Completed", Messages=[{"MessageSeverity": "Critical"}]), "fail-condition"),
        (task("Completed", Messages={"Severity": "Critical"}), "fail-condition"),
        (task("Running", Messages=[{"Severity": "Critical"}]), "active"),
        (task("Running", PercentComplete=100), "active"),
        *[(task(state), "active") for state in ("New", "Suspended", "Interrupted", "Cancelling", "Service")],
        (Reply(status=202), "active"),
        (Reply(status=204), "active"),
        (Reply(status=404), "active"),
    ],
)
async def test_a_task_holds_only_when_completed_and_ok(redfish, reply, expected):
    assert outcome(await redfish(reply)) == expected


async def test_a_task_says_when_it_has_a_warning_or_waits_for_a_reboot(redfish):
    warned = await redfish(task("Completed", "Warning"))
    assert outcome(warned) == "fail-condition"
    assert "with a warning" in warned.message
    scheduled = task("Starting", Messages=[{"Message": "Task successfully scheduled."}])
    assert "waiting for a person" in (await redfish(scheduled)).progress


async def test_a_failed_import_is_reported_in_the_controller_s_words(redfish):
    watch = await redfish(task("Completed", Messages=[{"MessageId": "SYS055", "Message": "Import did not apply."}]))
    assert "Import did not apply." in watch.message


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        ({"JobState": "Completed", "JobStatus": "OK"}, "done"),
        ({"JobState": "Completed"}, "done"),
        ({"JobState": "Completed", "JobStatus": "Critical"}, "fail-condition"),
        ({"JobState": "Completed", "Messages": [{"MessageId": "SYS055"}]}, "fail-condition"),
        *[({"JobState": state}, "fail-condition") for state in ("Exception", "Failed", "CompletedWithErrors")],
        ({"JobState": "Running"}, "active"),
    ],
)
async def test_a_task_that_dell_has_deleted_gets_its_job_s_result(redfish, web, job, expected):
    web.script("/redfish/v1/JobService/Jobs/JID_1", job)
    assert outcome(await redfish(task("Running"), Reply(status=404))) == expected


async def test_a_job_that_merely_has_the_task_s_number_is_not_asked(bench, web):
    web.script("/redfish/v1/TaskService/Tasks/1", Reply(status=404))
    web.script("/redfish/v1/JobService/Jobs/1", {"JobState": "Completed"})
    assert (await bench.watch("redfish.task", 2, id=1)).active


@pytest.mark.parametrize(
    ("typed", "id"),
    [
        ("{base}/redfish/v1/TaskService/Tasks/7", "7"),
        (" {base}/redfish/v1/TaskService/Tasks/7/\r", "7"),
        ("/redfish/v1/TaskService/Tasks/7/Monitor", "7"),
        ("/redfish/v1/TaskService/TaskMonitors/JID_7", "JID_7"),
        ("{base}/redfish/v1/Managers/iDRAC.Embedded.1/Jobs/JID_7", "JID_7"),
    ],
)
async def test_a_location_that_names_the_task_is_taken_as_its_id(bench, web, typed, id):
    web.script(f"/redfish/v1/TaskService/Tasks/{id}", task("Completed"))
    assert outcome(await bench.watch("redfish.task", id=typed.format(base=web.base))) == "done"


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ("/redfish/v1/TaskService/TaskMonitors/7", "task monitor"),
        ("{base}/taskmon/7", "task monitor"),
        ("https://other.invalid/redfish/v1/TaskService/Tasks/7", "another server"),
    ],
)
def test_a_location_that_may_mean_another_task_is_refused(bench, web, typed, problem):
    with pytest.raises(Refusal, match=problem):
        bench.admit({"tool": "redfish.task", "args": {"id": typed.format(base=web.base)}, "timeout": 9})


async def test_firmware_may_be_named_by_its_url(bench, web):
    web.script(path := "/redfish/v1/UpdateService/FirmwareInventory/BMC", {"Version": "2.10"})
    assert outcome(await bench.watch("redfish.firmware", id=web.base + path, version="2.10")) == "done"


async def test_firmware_is_compared_as_text_across_a_long_reboot(bench, web):
    replies = [{"Version": "2.1"}, *[Reply(drop=True)] * 25, Reply(status=401), {"Version": "2.10"}]
    web.script("/redfish/v1/UpdateService/FirmwareInventory/BMC", *replies)
    watch = await bench.watch("redfish.firmware", 40, id="BMC", version="2.10")
    assert (outcome(watch), watch.last) == ("done", '{"Version": "2.10"}')


async def test_a_version_that_is_only_a_reference_is_refused(bench):
    with pytest.raises(Refusal, match="give the value itself"):
        await bench.watch("redfish.firmware", id="BMC", version="{env.WANTED}")


async def test_a_private_certificate_is_trusted_only_when_the_settings_say_so(bench, secure_web):
    secure_web.script("/redfish/v1/TaskService/Tasks/1", task("Completed"))
    for verify, expected in ((True, "unreadable"), (False, "done")):
        bench.configure(connectors={"redfish": {"base_url": secure_web.base, "verify_tls": verify}})
        assert outcome(await bench.watch("redfish.task", id=1)) == expected


def answer(kind, result, **more):
    return {"status": "success", "data": {"resultType": kind, "result": result}, **more}


def vector(*values, **more):
    return answer("vector", [{"metric": {}, "value": [1.5, value]} for value in values], **more)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (vector("1", "-0.5", "+Inf"), "done"),
        (answer("scalar", [1.5, "2"]), "done"),
        (answer("matrix", [{"values": [[1, "1"], [2, "3"]]}]), "done"),
        *[(vector("1", value), "active") for value in ("0", "-0", "NaN")],
        (vector(), "active"),
        (vector("1", warnings=["PromQL info: this may be no counter"]), "done"),
        (vector("1", warnings=["PromQL info: this may be no counter", "a store did not answer"]), "active"),
        (vector("1", warnings=["a store did not answer"]), "active"),
        (answer("scalar", [1.5, "NaN"]), "active"),
        (answer("string", [1.5, "text"]), "active"),
        (answer("matrix", [{"values": [[1, "1"], [2, "0"]]}]), "active"),
        (answer("vector", [{"histogram": [1, {}]}]), "active"),
        (Reply(status=503), "active"),
        (Reply(status=400), "unreadable"),
    ],
)
async def test_a_query_holds_when_it_has_samples_and_none_is_zero_or_nan(bench, web, reply, expected):
    web.script("/api/v1/query", reply)
    query = 'up{job="a&b"} + 1 == bool 2'
    assert outcome(await bench.watch("prometheus.query", query=query)) == expected
    assert web.requests()[0].query == {"query": query}
