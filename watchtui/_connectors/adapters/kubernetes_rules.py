"""Whether one Kubernetes object is rolled out, by kubectl's rules, or ready, by kstatus's.

kstatus calls an object "Current" when its controller has nothing more to do, which is also true of a failed Pod, and
when it knows no rule for it. Here an object is ready only on evidence.
"""

import time
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from watchtui._connectors.adapters.base import timestamp_of

Object = Mapping[str, Any]


class Readiness(NamedTuple):
    """A state and its reason in words.

    "overdue" is a failure that may be left over from the previous rollout, and "crashing" one that may yet recover.
    """

    state: Literal["ready", "waiting", "overdue", "crashing", "failed"]
    text: str


_READY = Readiness("ready", "ready")
_BEING_DELETED = Readiness("waiting", "being deleted")
_UNOBSERVED = Readiness("waiting", "waiting for the controller")
# Kinds of these API groups that have no rule and report nothing, such as ConfigMap and Role, are ready once they exist.
_BUILT_IN_GROUPS = {"", "apps", "batch", "autoscaling", "policy"} | {
    f"{name}.k8s.io"
    for name in (
        *("admissionregistration", "coordination", "discovery", "flowcontrol.apiserver", "networking", "node"),
        *("rbac.authorization", "resource", "scheduling", "storage"),
    )
}
_GOOD_PHASES = {"active", "available", "bound", "completed", "healthy", "ready", "running", "succeeded"}
_BAD_PHASES = {"degraded", "error", "failed", "paused", "pending", "progressing", "terminating", "unhealthy"}
_CRASH_LOOP_RESTARTS = 3
# With no readiness probe, a container in a crash loop is ready for as long as each start lasts.
_PROVEN_AFTER = 10


def field(node: object, path: str) -> Any:
    """None if it is not there. A custom resource's fields can have any shape."""
    for key in path.split("."):
        node = node.get(key) if isinstance(node, Mapping) else None
    return node


def rollout_of(kind: str, item: Object) -> Readiness:
    """For a "statefulset" or a "daemonset" that is updated by RollingUpdate."""
    if field(item, "metadata.deletionTimestamp"):
        return _BEING_DELETED
    return _stateful_set_rollout(item) if kind == "statefulset" else _daemon_set_rollout(item)


def readiness_of(item: Object, condition: str = "") -> Readiness:
    """`condition` is TYPE or TYPE=STATUS, and takes the place of the kind's own rule for success."""
    if field(item, "metadata.deletionTimestamp"):
        return _BEING_DELETED
    if _is_stale(field(item, "status"), item):
        return _UNOBSERVED
    usual = _by_kind(item)
    if not condition:
        return usual
    name, _, status = condition.partition("=")
    asked = _by_condition(item, name, status or "True")
    if asked.state == "ready":
        return asked
    if group_and_kind(item) == ("", "Pod") and field(item, "status.phase") == "Succeeded":
        return Readiness("failed", f"the Pod has ended without the condition {condition}")
    return usual if usual.state in ("failed", "overdue", "crashing") else asked


def _by_kind(item: Object) -> Readiness:
    if _true_condition(item, "Reconciling"):
        return Readiness("waiting", _explained("reconciling", _condition(item, "Reconciling")))
    if stalled := _true_condition(item, "Stalled"):
        return Readiness("failed", _explained("stalled", stalled))
    return _RULES.get(group_and_kind(item), _any_other_kind)(item)


def group_and_kind(item: Object) -> tuple[str, str]:
    return str(item.get("apiVersion", "")).rpartition("/")[0], str(item.get("kind"))


def _count(item: object, path: str, default: int = 0) -> int:
    """The API leaves a count of zero out."""
    return value if isinstance(value := field(item, path), int) else default


def _is_stale(report: object, item: Object) -> bool:
    """Whether a status or a condition says that it is about an earlier generation. Some write the number as text."""
    observed = str(field(report, "observedGeneration"))
    return observed.isdecimal() and len(observed) < 20 and int(observed) < _count(item, "metadata.generation")


def _is_observed(item: Object) -> bool:
    return _count(item, "status.observedGeneration") >= _count(item, "metadata.generation", 1)


def _conditions(item: Object) -> list[Object]:
    listed = field(item, "status.conditions")
    return [each for each in listed if isinstance(each, Mapping)] if isinstance(listed, list) else []


def _condition(item: Object, name: str) -> Object:
    return next((each for each in _conditions(item) if str(each.get("type")).lower() == name.lower()), {})


def _true_condition(item: Object, name: str) -> Object:
    found = _condition(item, name)
    return found if found.get("status") == "True" and not _is_stale(found, item) else {}


def _explained(text: str, report: object) -> str:
    reason = field(report, "message") or field(report, "reason")
    return f"{text}: {reason}" if reason else text


def _by_condition(item: Object, name: str, status: str = "True") -> Readiness:
    if not (found := _condition(item, name)):
        return Readiness("waiting", f"no condition {name} yet")
    if _is_stale(found, item):
        return _UNOBSERVED
    if str(found.get("status")).lower() == status.lower():
        return _READY
    return Readiness("waiting", _explained(f"{name} is {found.get('status')}", found))


def _too_few(item: Object, wanted: int, **counts: str) -> Readiness | None:
    """The first of the status's counts that is below `wanted`. Each is given as word=field."""
    for word, name in counts.items():
        if (count := _count(item, f"status.{name}")) < wanted:
            return Readiness("waiting", f"{count} of {wanted} pods {word}")
    return None


def _too_many(item: Object) -> Readiness | None:
    extra = _count(item, "status.replicas") - _replicas(item)
    return Readiness("waiting", f"old pods still to stop: {extra}") if extra > 0 else None


def _replicas(item: Object) -> int:
    return _count(item, "spec.replicas", 1)


def _stateful_set_rollout(item: Object) -> Readiness:
    if not _is_observed(item):
        return _UNOBSERVED
    if unready := _too_few(item, _replicas(item), ready="readyReplicas"):
        return unready
    if field(item, "spec.updateStrategy.type") == "OnDelete":
        return _READY
    if field(item, "spec.updateStrategy.rollingUpdate") is not None:
        to_update = _replicas(item) - _count(item, "spec.updateStrategy.rollingUpdate.partition")
        return _too_few(item, to_update, updated="updatedReplicas") or _READY
    if field(item, "status.updateRevision") != field(item, "status.currentRevision"):
        return Readiness("waiting", f"{_count(item, 'status.updatedReplicas')} of {_replicas(item)} pods updated")
    return _READY


def _daemon_set_rollout(item: Object) -> Readiness:
    if not _is_observed(item):
        return _UNOBSERVED
    wanted = _count(item, "status.desiredNumberScheduled")
    return _too_few(item, wanted, updated="updatedNumberScheduled", available="numberAvailable") or _READY


def _stateful_set(item: Object) -> Readiness:
    return _too_many(item) or _stateful_set_rollout(item)


def _daemon_set(item: Object) -> Readiness:
    wanted = _count(item, "status.desiredNumberScheduled")
    return _too_few(item, wanted, scheduled="currentNumberScheduled", ready="numberReady") or _daemon_set_rollout(item)


def _replica_set(item: Object) -> Readiness:
    if not _is_observed(item):
        return _UNOBSERVED
    if failure := _true_condition(item, "ReplicaFailure"):
        return Readiness("waiting", _explained("a pod could not be created or deleted", failure))
    short = _too_few(item, _replicas(item), ready="readyReplicas", available="availableReplicas")
    return short or _too_many(item) or _READY


def _deployment(item: Object) -> Readiness:
    if not _is_observed(item):
        return _UNOBSERVED
    paused, reason = field(item, "spec.paused"), _condition(item, "Progressing").get("reason")
    if reason == "ProgressDeadlineExceeded" and not paused:
        return Readiness("overdue", "the rollout passed its progress deadline")
    counts = {"updated": "updatedReplicas", "ready": "readyReplicas", "available": "availableReplicas"}
    if unfinished := _too_few(item, _replicas(item), **counts) or _too_many(item):
        return Readiness("waiting", "waiting for a person to resume the rollout") if paused else unfinished
    if reason not in (None, "NewReplicaSetAvailable") and not paused:
        return _UNOBSERVED
    return _by_condition(item, "Available")


def pod_trouble(item: Object) -> Readiness | None:
    """The worst that any of its containers reports, init containers too."""
    lists = (field(item, f"status.{name}") for name in ("initContainerStatuses", "containerStatuses"))
    containers = [each for listed in lists if isinstance(listed, list) for each in listed]
    troubles = filter(None, map(_container_trouble, containers))
    return min(troubles, key=lambda each: (each.state != "crashing", "PodInitializing" in each.text), default=None)


def _container_trouble(container: object) -> Readiness | None:
    name, restarts = field(container, "name") or "a container", _count(container, "restartCount")
    reason, code = field(container, "state.waiting.reason"), field(container, "state.terminated.exitCode")
    if reason == "CrashLoopBackOff" or (code and restarts):
        end = field(container, "state.terminated") or field(container, "lastState.terminated")
        how = f"; it exited {field(end, 'exitCode')} ({field(end, 'reason') or 'Error'})" if end else ""
        text = f"{name} is in a crash loop (CrashLoopBackOff), restarts: {restarts}{how}"
        return Readiness("crashing" if restarts >= _CRASH_LOOP_RESTARTS else "waiting", text)
    started = timestamp_of(field(container, "state.running.startedAt"))
    if restarts and started and abs(time.time() - started) < _PROVEN_AFTER:
        return Readiness("waiting", f"{name} has only just been restarted, and must stay up for {_PROVEN_AFTER}s")
    return Readiness("waiting", f"{name}: {reason}") if reason else None


def _pod(item: Object) -> Readiness:
    phase = field(item, "status.phase")
    if phase == "Failed":
        return Readiness("failed", _explained("the Pod failed", field(item, "status")))
    if phase == "Succeeded":
        return _READY
    if trouble := pod_trouble(item):
        return trouble
    if phase == "Running" and _true_condition(item, "Ready"):
        return _READY
    # A pod that can't be scheduled is a failure to kstatus, but it can recover.
    return Readiness(
        "waiting", str(_condition(item, "PodScheduled").get("reason") or f"{phase or 'Pending'}, not ready")
    )


def _job(item: Object) -> Readiness:
    if failure := _true_condition(item, "Failed"):
        return Readiness("failed", _explained("the Job failed", failure))
    if _true_condition(item, "Complete"):
        return _READY
    if _true_condition(item, "Suspended"):
        return Readiness("waiting", "suspended: waiting for a person or a queue to resume it")
    return Readiness("waiting", "the Job is not complete")


def _needing(path: str, lack: str) -> Callable[[Object], Readiness]:
    return lambda item: _READY if field(item, path) else Readiness("waiting", lack)


_with_address = _needing("status.loadBalancer.ingress", "the load balancer has no address yet")


def _service(item: Object) -> Readiness:
    return _with_address(item) if field(item, "spec.type") == "LoadBalancer" else _READY


def _attachment(item: Object) -> Readiness:
    if field(item, "status.attached"):
        return _READY
    return Readiness("waiting", _explained("not attached", field(item, "status.attachError")))


def _endpoints(item: Object) -> Readiness:
    """An Endpoints object, or a slice, in which an endpoint that doesn't say is ready."""
    ready = [field(each, "addresses") for each in item.get("subsets") or ()]
    ready += [field(each, "conditions.ready") is not False for each in item.get("endpoints") or ()]
    return _READY if any(ready) else Readiness("waiting", "no endpoint is ready")


def _autoscaler(item: Object) -> Readiness:
    able = _by_condition(item, "AbleToScale")
    is_off = _condition(item, "ScalingActive").get("reason") == "ScalingDisabled"  # its target is scaled to 0
    return able if able.state != "ready" or is_off else _by_condition(item, "ScalingActive")


def _argo_rollout(item: Object) -> Readiness:
    """It stays Available all along, on the pods of the previous version."""
    phase = field(item, "status.phase")
    if phase == "Degraded":
        return Readiness("overdue", _explained("the rollout is Degraded", field(item, "status")))
    if phase == "Healthy":
        return _READY
    return Readiness("waiting", _explained(f"its phase is {phase}", field(item, "status")) if phase else "no phase yet")


def _argo_run(item: Object) -> Readiness:
    phase = field(item, "status.phase")
    if phase in ("Failed", "Error"):
        return Readiness("failed", _explained(f"it ended as {phase}", field(item, "status")))
    return (
        _READY if phase in ("Succeeded", "Successful") else Readiness("waiting", f"its phase is {phase or 'Pending'}")
    )


def _claim(item: Object) -> Readiness:
    phase = field(item, "status.phase")
    return _READY if phase == "Bound" else Readiness("waiting", f"{phase or 'Pending'}, not bound to a volume")


def _resource_definition(item: Object) -> Readiness:
    if (names := _condition(item, "NamesAccepted")).get("status") == "False":
        return Readiness("failed", _explained("its names were refused", names))
    return _by_condition(item, "Established")


def _objection(item: Object) -> Readiness | None:
    """What any part of a status says against the object, whatever the others say."""
    status = field(item, "status")
    if degraded := _true_condition(item, "Degraded"):
        return Readiness("waiting", _explained("degraded", degraded))
    for name in ("phase", "state"):
        if str(value := field(status, name)).lower() in _BAD_PHASES:
            return Readiness("waiting", _explained(f"its {name} is {value}", status))
    unready = (name for name in ("ready", "readyToUse") if field(status, name) is False)
    return next((Readiness("waiting", f"status.{name} is false") for name in unready), None)


def _any_other_kind(item: Object) -> Readiness:
    if objection := _objection(item):
        return objection
    for name in ("Ready", "Available"):
        if _condition(item, name):
            return _by_condition(item, name)
    if field(item, "status.ready") is True or field(item, "status.readyToUse") is True:
        return _READY
    if phase := field(item, "status.phase"):
        return _READY if str(phase).lower() in _GOOD_PHASES else Readiness("waiting", f"its phase is {phase}")
    if group_and_kind(item)[0] in _BUILT_IN_GROUPS:
        return _READY
    if not item.get("status"):
        return Readiness("waiting", "no status yet")
    # By kstatus's convention, a controller that has seen this generation and reports nothing abnormal has finished.
    if _is_observed(item) and all(each.get("type") in ("Reconciling", "Stalled") for each in _conditions(item)):
        return _READY
    return Readiness("waiting", 'no condition Ready; if this kind has another, give it as the argument "condition"')


_RULES: dict[tuple[str, str], Callable[[Object], Readiness]] = {
    ("", "Endpoints"): _endpoints,
    ("", "Node"): lambda item: _by_condition(item, "Ready"),
    ("", "PersistentVolumeClaim"): _claim,
    ("", "Pod"): _pod,
    ("", "ReplicationController"): _replica_set,
    ("", "Service"): _service,
    ("apiextensions.k8s.io", "CustomResourceDefinition"): _resource_definition,
    ("apps", "DaemonSet"): _daemon_set,
    ("apps", "Deployment"): _deployment,
    ("apps", "ReplicaSet"): _replica_set,
    ("apps", "StatefulSet"): _stateful_set,
    ("argoproj.io", "AnalysisRun"): _argo_run,
    ("argoproj.io", "Experiment"): _argo_run,
    ("argoproj.io", "Rollout"): _argo_rollout,
    ("argoproj.io", "Workflow"): _argo_run,
    ("autoscaling", "HorizontalPodAutoscaler"): _autoscaler,
    ("batch", "Job"): _job,
    ("discovery.k8s.io", "EndpointSlice"): _endpoints,
    ("networking.k8s.io", "Ingress"): _with_address,
    ("policy", "PodDisruptionBudget"): lambda item: _READY if _is_observed(item) else _UNOBSERVED,
    ("resource.k8s.io", "ResourceClaim"): _needing("status.allocation", "not allocated yet"),
    ("storage.k8s.io", "VolumeAttachment"): _attachment,
}
