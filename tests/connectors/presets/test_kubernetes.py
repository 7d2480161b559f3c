from datetime import UTC, datetime, timedelta

import pytest

from tests.support.bench import Exit, outcome
from watchtui._core.errors import Refusal

EXCEEDED = [{"type": "Available", "status": "True"}, {"type": "Progressing", "reason": "ProgressDeadlineExceeded"}]
FULL = {"replicas": 2, "updatedReplicas": 2, "availableReplicas": 2}
NOT_FOUND = Exit('Error from server (NotFound): jobs.batch "app" not found')


@pytest.fixture
def kubectl(bench):
    def watch(tool, *replies, polls=3, name="app", **args):
        bench.fake("kubectl", *replies)
        return bench.watch(f"kubernetes.{tool}", polls, name=name, **args)

    return watch


def deployment(observed=2, wanted=2, paused=None, **status):
    spec = {"replicas": wanted} | ({"paused": True} if paused else {})
    return {"metadata": {"generation": 2}, "spec": spec, "status": {"observedGeneration": observed, **status}}


def conditions(**states):
    return [{"type": kind, "status": state} for kind, state in states.items()]


def job(failed=0, **states):
    return {"status": {"failed": failed} | ({"conditions": conditions(**states)} if states else {})}


def pod(phase, ready="False", metadata=None, **status):
    return {"metadata": metadata or {}, "status": {"phase": phase, "conditions": conditions(Ready=ready), **status}}


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        ([deployment(**FULL)], "done"),
        ([deployment(wanted=0)], "done"),
        ([deployment()], "active"),
        ([deployment(observed=1, **FULL)], "active"),
        ([deployment(**FULL | {"updatedReplicas": 1, "replicas": 1})], "active"),
        ([deployment(**FULL | {"replicas": 3})], "active"),
        ([deployment(**FULL | {"availableReplicas": 1}, conditions=conditions(Available="True"))], "active"),
        ([deployment(conditions=EXCEEDED)], "fail-condition"),
        ([deployment(**FULL, conditions=EXCEEDED)], "fail-condition"),
        ([deployment(observed=1, conditions=EXCEEDED)], "active"),
        ([deployment(observed=1, conditions=EXCEEDED), deployment(conditions=EXCEEDED), deployment(**FULL)], "done"),
        ([deployment(conditions=EXCEEDED), deployment(), deployment(conditions=EXCEEDED)], "active"),
        ([{}], "active"),
    ],
)
async def test_a_rollout_is_judged_by_its_own_generation_and_counts(kubectl, replies, expected):
    assert outcome(await kubectl("rollout", *replies)) == expected


@pytest.mark.parametrize(
    ("current", "status", "expected", "said"),
    [
        ("10", FULL, "done", "rolled out"),
        ("10", {"conditions": EXCEEDED}, "fail-condition", "progress deadline"),
        ("9", FULL, "active", "waiting for revision 10"),
        ("9", {"conditions": EXCEEDED}, "active", "waiting for revision 10"),
        ("11", FULL, "fail-condition", "replaced revision 10"),
    ],
)
async def test_a_pinned_rollout_takes_no_verdict_from_another_revision(kubectl, current, status, expected, said):
    reply = deployment(**status)
    reply["metadata"]["annotations"] = {"deployment.kubernetes.io/revision": current}
    watch = await kubectl("rollout", reply, revision=10)
    assert outcome(watch) == expected
    assert said in (watch.progress if watch.active else watch.message)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (job(SuccessCriteriaMet="True", Complete="True"), "done"),
        (job(FailureTarget="True", Failed="True"), "fail-condition"),
        (job(Complete="False", Failed="False"), "active"),
        (job(SuccessCriteriaMet="True"), "active"),
        (job(FailureTarget="True"), "active"),
        (job(failed=2), "active"),
        (job(failed=2, Suspended="False", Complete="True"), "done"),
    ],
)
async def test_a_job_ends_only_by_its_final_condition(kubectl, reply, expected):
    assert outcome(await kubectl("job", reply)) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (pod("Running", "True"), "done"),
        (pod("Running"), "active"),
        (pod("Running", "True", {"deletionTimestamp": "2026-01-01T00:00:00Z"}), "active"),
        (pod("Unknown", "True"), "active"),
        (pod("Pending"), "active"),
        (pod("Failed"), "fail-condition"),
        (pod("Succeeded"), "fail-condition"),
    ],
)
async def test_a_pod_holds_only_when_it_is_ready_and_staying(kubectl, reply, expected):
    assert outcome(await kubectl("pod", reply)) == expected


async def test_a_failed_job_s_message_gives_the_controller_s_reason(kubectl):
    failed = {"status": {"conditions": [{"type": "Failed", "status": "True", "message": "backoff limit"}]}}
    assert (await kubectl("job", failed)).message == "kubernetes.job app: the Job failed: backoff limit"


def crashing(restarts, among="containerStatuses"):
    looping = {"name": "app", "restartCount": restarts, "state": {"waiting": {"reason": "CrashLoopBackOff"}}}
    sidecar = {"name": "proxy", "state": {"running": {}}}
    return pod("Running", **{among: [sidecar, looping]}) | {"kind": "Pod", "metadata": {"name": "app"}}


@pytest.mark.parametrize("among", ["containerStatuses", "initContainerStatuses"])
@pytest.mark.parametrize(("tool", "name"), [("pod", "app"), ("ready", "pod/app")])
async def test_a_crash_loop_of_any_container_is_shown_and_fails_at_its_third_restart(kubectl, tool, name, among):
    assert "app is in a crash loop" in (await kubectl(tool, crashing(2, among), name=name)).progress
    watch = await kubectl(tool, crashing(2, among), crashing(3, among), name=name)
    assert (outcome(watch), watch.polls, "until: ready()" in watch.message) == ("fail-condition", 2, True)


async def test_a_crash_loop_is_waited_out_under_a_condition_of_the_user_s(bench):
    bench.fake("kubectl", crashing(5), crashing(6), pod("Running", "True"))
    watch = await bench.run({"tool": "kubernetes.pod", "args": {"name": "app"}, "until": "ready()", "timeout": 99})
    assert (outcome(watch), watch.polls) == ("done", 3)


@pytest.mark.parametrize(("seconds_up", "expected"), [(-5, "active"), (600, "done")])
async def test_a_pod_is_not_ready_in_the_moment_between_two_crashes(kubectl, seconds_up, expected):
    started = (datetime.now(UTC) - timedelta(seconds=seconds_up)).isoformat()
    restarted = [{"restartCount": 7, "state": {"running": {"startedAt": started}}}]
    assert outcome(await kubectl("pod", pod("Running", "True", containerStatuses=restarted), polls=1)) == expected


@pytest.mark.parametrize(("tool", "reply"), [("rollout", deployment(paused=True)), ("job", job(Suspended="True"))])
async def test_what_is_paused_waits_for_a_person(kubectl, tool, reply):
    assert "waiting for a person" in (await kubectl(tool, reply)).progress


async def test_a_job_that_was_deleted_has_disappeared_rather_than_ended(bench):
    bench.fake("kubectl", NOT_FOUND, job(), NOT_FOUND)
    watch = await bench.run({"tool": "kubernetes.job", "args": {"name": "app"}, "timeout": 99, "max_errors": 2})
    assert (outcome(watch), watch.polls) == ("disappeared", 4)


async def test_a_refused_login_blocks_at_once(kubectl):
    watch = await kubectl("pod", Exit('Error from server (Forbidden): pods "app" is forbidden'))
    assert (outcome(watch), watch.polls) == ("unreadable", 1)


async def test_options_are_passed_only_when_they_are_given(kubectl, bench):
    await kubectl("job", job(), name="job/app")
    assert bench.argv("kubectl") == ["get", "job", "app", "-o", "json"]
    await kubectl("job", job(), namespace="ci", context="a b")
    assert bench.argv("kubectl") == ["get", "job", "app", "-n", "ci", "--context", "a b", "-o", "json"]


@pytest.mark.parametrize("argument", ["name", "namespace", "context"])
async def test_no_argument_can_be_taken_for_an_option(kubectl, argument):
    with pytest.raises(Refusal, match=f'"{argument}" must match'):
        await kubectl("pod", {}, **{argument: "--all-namespaces"})


@pytest.mark.parametrize("name", ["app", "deploy/app", "deployments.apps/app"])
async def test_a_name_without_another_kind_is_a_deployment_s(kubectl, bench, name):
    watch = await kubectl("rollout", deployment(**FULL), name=name)
    assert bench.argv("kubectl") == ["get", "deployment/app", "-o", "json"]
    assert watch.message == f"kubernetes.rollout {name}: rolled out, replicas: 2"
