"""Whether one Kubernetes object is rolled out, by kubectl's rules, or ready, by kstatus's.

kstatus calls an object "Current" when its controller has nothing more to do, which is also true of a failed Pod, and
when it knows no rule for it. Here an object is ready only on evidence.
"""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

Object = Mapping[str, Any]


class Readiness(NamedTuple):
    """A state and its reason in words. "overdue" is a failure that may be left over from the previous rollout."""

    state: Literal["ready", "waiting", "overdue", "failed"]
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
    if _group_and_kind(item) == ("", "Pod") and field(item, "status.phase") == "Succeeded":
        return Readiness("failed", f"the Pod has ended without the condition {condition}")
    return usual if usual.state in ("failed", "overdue") else asked


def _by_kind(item: Object) -> Readiness:
    if _true_condition(item, "Reconciling"):
        return Readiness("waiting", _explained("reconciling", _condition(item, "Reconciling")))
    if stalled := _true_condition(item, "Stalled"):
        return Readiness("failed", _explained("stalled", stalled))
    return _RULES.get(_group_and_kind(item), _any_other_kind)(item)


def _group_and_kind(item: Object) -> tuple[str, str]:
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


def _pod(item: Object) -> Readiness:
    phase = field(item, "status.phase")
    if phase == "Failed":
        return Readiness("failed", _explained("the Pod failed", field(item, "status")))
    if phase == "Succeeded" or (phase == "Running" and _true_condition(item, "Ready")):
        return _READY
    # A crash loop, or a pod that can't be scheduled, is a failure to kstatus. Both can recover.
    containers = field(item, "status.containerStatuses") or []
    reasons = [field(each, "state.waiting.reason") for each in containers]
    reasons.append(_condition(item, "PodScheduled").get("reason"))
    return Readiness("waiting", str(next(filter(None, reasons), f"{phase or 'Pending'}, not ready")))


def _job(item: Object) -> Readiness:
    if failure := _true_condition(item, "Failed"):
        return Readiness("failed", _explained("the Job failed", failure))
    if _true_condition(item, "Complete"):
        return _READY
    if _true_condition(item, "Suspended"):
        return Readiness("waiting", "suspended: waiting for a person or a queue to resume it")
    return Readiness("waiting", "the Job is not complete")


def _service(item: Object) -> Readiness:
    if field(item, "spec.type") == "LoadBalancer" and not field(item, "status.loadBalancer.ingress"):
        return Readiness("waiting", "the load balancer has no address yet")
    return _READY


def _claim(item: Object) -> Readiness:
    phase = field(item, "status.phase")
    return _READY if phase == "Bound" else Readiness("waiting", f"{phase or 'Pending'}, not bound to a volume")


def _resource_definition(item: Object) -> Readiness:
    if (names := _condition(item, "NamesAccepted")).get("status") == "False":
        return Readiness("failed", _explained("its names were refused", names))
    return _by_condition(item, "Established")


def _any_other_kind(item: Object) -> Readiness:
    for name in ("Ready", "Available"):
        if _condition(item, name):
            return _by_condition(item, name)
    if phase := field(item, "status.phase"):
        return _READY if str(phase).lower() in _GOOD_PHASES else Readiness("waiting", f"its phase is {phase}")
    if _group_and_kind(item)[0] in _BUILT_IN_GROUPS:
        return _READY
    if not item.get("status"):
        return Readiness("waiting", "no status yet")
    # By kstatus's convention, a controller that has seen this generation and reports nothing abnormal has finished.
    if _is_observed(item) and all(each.get("type") in ("Reconciling", "Stalled") for each in _conditions(item)):
        return _READY
    return Readiness("waiting", 'no condition Ready; if this kind has another, give it as the argument "condition"')


_RULES: dict[tuple[str, str], Callable[[Object], Readiness]] = {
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
    ("batch", "Job"): _job,
    ("policy", "PodDisruptionBudget"): lambda item: _READY if _is_observed(item) else _UNOBSERVED,
}
