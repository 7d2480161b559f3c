"""The rules for StatefulSets, DaemonSets, readiness and deletion, on scripted replies."""

import pytest

from tests.support.bench import Exit, outcome
from watchtui._core.errors import Refusal

NO_POD = Exit('Error from server (NotFound): pods "app" not found')
NO_NAMESPACE = Exit('Error from server (NotFound): namespaces "app" not found')
ROLLING = {"replicas": 3, "updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"partition": 1}}}
ON_DELETE = {"replicas": 1, "updateStrategy": {"type": "OnDelete"}}
SELECTED = {"kind": "pods", "selector": "app=shop"}


@pytest.fixture
def kubectl(bench):
    def watch(tool, *replies, polls=2, **args):
        bench.fake("kubectl", *replies)
        return bench.watch(f"kubernetes.{tool}", polls, **args)

    return watch


def item(kind, spec=None, deleting=False, **status):
    group, _, kind = kind.rpartition("/")
    metadata = {"name": "app", "generation": 2} | ({"deletionTimestamp": "2026-01-01T00:00:00Z"} if deleting else {})
    head = {"apiVersion": f"{group}/v1".lstrip("/"), "kind": kind, "metadata": metadata, "spec": spec or {}}
    return head | ({"status": status} if status else {})


def having(kind, **conditions):
    return item(kind, conditions=[{"type": name, "status": str(status)} for name, status in conditions.items()])


def stateful(spec=ROLLING, observed=2, **status):
    return item("apps/StatefulSet", spec, observedGeneration=observed, **status)


def daemons(**status):
    return item("apps/DaemonSet", observedGeneration=2, desiredNumberScheduled=2, **status)


def listing(*items):
    return {"kind": "List", "items": list(items)}


def said(watch):
    return f"{outcome(watch)}: {watch.progress if watch.active else watch.message}"


@pytest.mark.parametrize(
    ("kind", "reply", "expected", "words"),
    [
        ("sts", stateful(readyReplicas=3, updatedReplicas=2), "done", "replicas: 3"),
        ("StatefulSet", stateful(readyReplicas=3, updatedReplicas=1), "active", "1 of 2 pods updated"),
        ("statefulsets.v1.apps", stateful(readyReplicas=2, updatedReplicas=3), "active", "2 of 3 pods ready"),
        ("sts", stateful(observed=1, readyReplicas=3, updatedReplicas=3), "active", "controller"),
        ("sts", stateful({}, readyReplicas=1, currentRevision="a", updateRevision="b"), "active", "0 of 1"),
        ("sts", stateful(ON_DELETE, readyReplicas=1), "unreadable", "OnDelete"),
        ("ds", daemons(updatedNumberScheduled=2, numberAvailable=2), "done", "nodes: 2"),
        ("daemonset.apps", daemons(updatedNumberScheduled=1, numberAvailable=2), "active", "1 of 2 pods updated"),
        ("ds", daemons(updatedNumberScheduled=2), "active", "0 of 2 pods available"),
        ("ds", {}, "active", "controller"),
    ],
)
async def test_a_set_is_rolled_out_by_kubectl_s_rules(kubectl, kind, reply, expected, words):
    watch = await kubectl("rollout", reply, name=f"{kind}/app")
    assert outcome(watch) == expected
    assert words in said(watch)


OVERDUE = item(
    "apps/Deployment", observedGeneration=2, conditions=[{"type": "Progressing", "reason": "ProgressDeadlineExceeded"}]
)
AVAILABLE = [{"type": "Available", "status": "True"}]
STALE = item("x.io/Widget", conditions=[{"type": "Ready", "status": "True", "observedGeneration": 1}])


@pytest.mark.parametrize(
    ("reply", "expected", "words"),
    [
        (item("ConfigMap"), "done", "ready"),
        (item("x.io/ConfigMap"), "active", "no status yet"),
        (item("ConfigMap", deleting=True), "active", "being deleted"),
        (having("x.io/Widget", Ready=True), "done", "ready"),
        (having("x.io/Widget", Ready=False), "active", "Ready is False"),
        (having("x.io/Widget", Ready=True, Reconciling=True), "active", "reconciling"),
        (having("x.io/Widget", Stalled=True), "fail-condition", "stalled"),
        (having("x.io/Widget", Synced=False), "active", "no condition Ready"),
        (item("x.io/Widget", observedGeneration=2), "done", "ready"),
        (item("x.io/Widget", observedGeneration=2, phase="Failed"), "active", "Failed"),
        (STALE, "active", "controller"),
        (item("Pod", phase="Failed"), "fail-condition", "the Pod failed"),
        (item("Pod", phase="Succeeded"), "done", "ready"),
        (item("batch/Job", active=1), "active", "not complete"),
        (having("batch/Job", Suspended=True), "active", "suspended"),
        (having("batch/Job", Failed=True), "fail-condition", "the Job failed"),
        (having("batch/Job", Complete=True), "done", "ready"),
        (item("Service", {"type": "LoadBalancer"}), "active", "no address"),
        (item("PersistentVolumeClaim", phase="Pending"), "active", "not bound"),
        (stateful(ON_DELETE), "active", "0 of 1 pods ready"),
        (stateful(replicas=4, readyReplicas=4, updatedReplicas=4), "active", "still to stop"),
        (item("networking.k8s.io/Ingress", loadBalancer={}), "active", "no address"),
        (item("networking.k8s.io/Ingress", loadBalancer={"ingress": [{"ip": "127.0.0.9"}]}), "done", "ready"),
        (item("storage.k8s.io/VolumeAttachment", attached=False), "active", "not attached"),
        (item("storage.k8s.io/VolumeAttachment", attached=True), "done", "ready"),
        (item("resource.k8s.io/ResourceClaim"), "active", "not allocated"),
        (item("Endpoints") | {"subsets": [{"notReadyAddresses": [{}]}]}, "active", "no endpoint"),
        (item("discovery.k8s.io/EndpointSlice") | {"endpoints": [{"conditions": {"ready": True}}]}, "done", "ready"),
        (having("autoscaling/HorizontalPodAutoscaler", AbleToScale=True, ScalingActive=False), "active", "Scaling"),
        (item("argoproj.io/Rollout", phase="Degraded", conditions=AVAILABLE), "fail-condition", "Degraded"),
        (item("argoproj.io/Rollout", phase="Paused", conditions=AVAILABLE), "active", "Paused"),
        (item("argoproj.io/Rollout", phase="Healthy", conditions=AVAILABLE), "done", "ready"),
        (item("argoproj.io/Workflow", phase="Running"), "active", "Running"),
        (item("x.io/Widget", phase="Degraded", conditions=AVAILABLE), "active", "Degraded"),
        (having("x.io/Widget", Available=True, Degraded=True), "active", "degraded"),
        (item("x.io/Widget", observedGeneration=2, state="Error"), "active", "Error"),
        (item("x.io/Widget", observedGeneration=2, ready=False), "active", "ready is false"),
        (item("x.io/Snapshot", readyToUse=True), "done", "ready"),
        (OVERDUE, "fail-condition", "progress deadline"),
    ],
)
async def test_an_object_is_ready_only_on_evidence(kubectl, reply, expected, words):
    watch = await kubectl("ready", reply, name="thing/app")
    assert outcome(watch) == expected
    assert words in said(watch)


async def test_a_selection_is_ready_when_all_of_it_is(kubectl):
    ready, pending = item("Pod", phase="Succeeded"), item("Pod", phase="Pending")
    assert said(await kubectl("ready", listing(), **SELECTED)) == "active: no object matches yet"
    watch = await kubectl("ready", listing(ready, pending), **SELECTED)
    assert said(watch) == "active: 1 of 2 ready; pod/app: Pending, not ready"
    assert outcome(await kubectl("ready", listing(ready, ready), **SELECTED)) == "done"


@pytest.mark.parametrize(
    ("reply", "condition", "expected"),
    [
        (having("x.io/Widget", Synced=True, Ready=False), "synced", "done"),
        (having("x.io/Widget", Degraded=False), "condition=Degraded=false", "done"),
        (having("x.io/Widget", Ready=True), "Synced", "active"),
        (having("batch/Job", Failed=True), "Complete", "fail-condition"),
    ],
)
async def test_a_given_condition_replaces_the_rule_for_success(kubectl, reply, condition, expected):
    assert outcome(await kubectl("ready", reply, name="thing/app", condition=condition)) == expected


@pytest.mark.parametrize(
    ("name", "replies", "expected"),
    [
        ("pod/app", ["", NO_POD], "done"),
        ("pod/app", [item("Pod", deleting=True)], "active"),
        ("pod/app", ["", NO_NAMESPACE], "unreadable"),
        ("pod/app", [item("Pod"), "", NO_NAMESPACE], "done"),
        ("ns/app", ["", NO_NAMESPACE], "done"),
        ("pod/app", ["", Exit("Error from server (NotFound): the server could not find the resource")], "active"),
        ("pod/app", [""], "active"),
        ("pod/app", ["{}"], "active"),
    ],
)
async def test_only_the_api_s_own_word_is_a_deletion(kubectl, name, replies, expected):
    assert outcome(await kubectl("deleted", *replies, name=name)) == expected


@pytest.mark.parametrize("args", [{"name": "pod/app"}, SELECTED])
@pytest.mark.parametrize(
    ("before", "added", "keys", "expected"),
    [
        ([], {"stored": True}, {}, "ambiguous"),
        ([], {"stored": True}, {"until": "ready()"}, "done"),
        ([], {"stored": True, "after_job": True}, {}, "done"),
        ([], {}, {}, "done"),
        ([item("Pod")], {"stored": True}, {}, "done"),
    ],
)
async def test_a_stored_watch_has_to_see_what_is_deleted(bench, args, before, added, keys, expected):
    bench.fake("kubectl", *before, "", NO_POD)
    watch = await bench.run({"tool": "kubernetes.deleted", "args": args, "timeout": 99, **keys}, **added)
    assert outcome(watch) == expected


@pytest.mark.parametrize(("deleting", "expected"), [(False, "done"), (True, "active")])
async def test_another_object_of_the_name_counts_only_while_it_is_being_deleted(kubectl, deleting, expected):
    successor = item("Pod", deleting=deleting)
    successor["metadata"]["uid"] = "another"
    assert outcome(await kubectl("deleted", item("Pod"), successor, name="pod/app")) == expected


@pytest.mark.parametrize(("rows", "expected"), [("pods po v1 true Pod", "done"), ("ws x.io/v1 true Widget", "active")])
async def test_an_unknown_kind_is_a_deletion_only_if_the_api_has_dropped_it(kubectl, rows, expected):
    unknown = Exit("Error from server (NotFound): the server could not find the requested resource")
    assert outcome(await kubectl("deleted", item("x.io/Widget"), unknown, rows, name="widget/app")) == expected


@pytest.mark.parametrize("tool", ["ready", "deleted"])
async def test_a_secret_s_values_are_not_kept_even_for_a_template(bench, tool):
    secret = item("Secret") | {"data": {"key": "aHVudGVyMg"}}
    secret["metadata"]["annotations"] = {"applied": "aHVudGVyMg"}
    bench.fake("kubectl", listing(secret))
    kept = repr(await bench.run({"tool": f"kubernetes.{tool}", "args": SELECTED, "max_polls": 1, "progress": "{poll}"}))
    assert "Secret" in kept
    assert "aHVudGVyMg" not in kept


@pytest.mark.parametrize(
    ("tool", "args", "problem"),
    [
        ("ready", {}, "or both"),
        ("deleted", {"kind": "pods", "selector": ""}, "or both"),
        ("deleted", {"name": "app"}, "give the kind once"),
        ("ready", {"name": "pod/app", "selector": "a=b"}, "not both"),
        ("rollout", {"name": "job/app"}, "must match"),
        ("rollout", {"name": "sts/app", "revision": 2}, "only for a Deployment"),
    ],
)
async def test_arguments_that_could_never_work_are_refused(kubectl, tool, args, problem):
    with pytest.raises(Refusal, match=problem):
        await kubectl(tool, {}, **args)
