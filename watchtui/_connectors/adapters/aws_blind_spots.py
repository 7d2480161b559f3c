"""What botocore's waiters overlook in the replies that they call a success."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from watchtui._connectors.adapters.base import Goal, timestamp_of
from watchtui._core.text.values import digest

_Item = Mapping[str, Any]

_ROLLBACK = re.compile(r"(?i)roll(ing|ed) back")
# Of a container that ECS ended with SIGKILL or SIGTERM, as it ends the sidecars of a task that has finished.
_SIGNALLED = (137, 143)


class BlindSpot(NamedTuple):
    """A state that takes the place of the waiter's own, and its reason in words."""

    state: Literal["waiting", "failure"]
    text: str


def overlooked(waiter: str, params: _Item, reply: _Item, goal: Goal, replaced: Collection[str]) -> BlindSpot | None:
    """`waiter` is spelled as in "ecs.servicesstable". `replaced` are the `replaced_deployments` of earlier polls."""
    findings = list(_left_out(waiter, params, reply))
    if waiter == "ecs.servicesstable":
        findings += [found for each in reply.get("services", ()) if (found := _deployment(each, goal, replaced))]
    if waiter == "ecs.tasksstopped":
        findings += filter(None, map(_task, reply.get("tasks", ())))
    return min(findings, key=lambda finding: finding.state != "failure", default=None)


def replaced_deployments(reply: _Item) -> set[str]:
    """Digests of the ECS deployments that another is taking the place of. If one leads again, that is a rollback."""
    deployments = (each for service in reply.get("services", ()) for each in service.get("deployments", ()))
    return {digest(each["id"]) for each in deployments if each.get("id") and each.get("status") == "ACTIVE"}


def _left_out(waiter: str, params: _Item, reply: _Item) -> Iterator[BlindSpot]:
    """A rule for "all" is true of those in the reply, which need not be all that were asked about."""
    if waiter in ("ec2.instancestatusok", "ec2.systemstatusok"):
        listed = {each.get("InstanceId") for each in reply.get("InstanceStatuses", ())}
        for instance in params.get("InstanceIds", ()):
            if instance not in listed:
                yield BlindSpot("waiting", f"{instance} is not running, so it has no status")
    if waiter.startswith("ecs."):
        for failure in reply.get("failures", ()):
            yield BlindSpot("waiting", f"{failure.get('arn')} is {failure.get('reason')}")


def _deployment(service: _Item, goal: Goal, replaced: Collection[str]) -> BlindSpot | None:
    """A service that has gone back to its previous deployment is stable too."""
    name, deployments = service.get("serviceName", "the service"), service.get("deployments", ())
    primary: _Item = next((each for each in deployments if each.get("status") == "PRIMARY"), {})
    is_rollback = _ROLLBACK.search(primary.get("rolloutStateReason", "")) or digest(primary.get("id")) in replaced
    for each in deployments:
        if each.get("rolloutState") == "FAILED" and (is_rollback or not _is_newer(primary, each)):
            return BlindSpot("failure", f"the deployment of {name} failed: {each.get('rolloutStateReason', 'FAILED')}")
    for event in service.get("events", ()):
        message, moment = event.get("message", ""), timestamp_of(event.get("createdAt")) or 0
        if goal.is_recent(moment) and _ROLLBACK.search(message) and primary.get("id", "\0") in message:
            return BlindSpot("failure", f"the deployment of {name} failed: {message}")
    if is_rollback:
        return BlindSpot("failure", f"{name} went back to its previous deployment")
    if primary.get("rolloutState") == "IN_PROGRESS":
        return BlindSpot("waiting", f"the deployment of {name} is in progress")
    return None


def _is_newer(deployment: _Item, other: _Item) -> bool:
    ours, theirs = (timestamp_of(each.get("createdAt")) for each in (deployment, other))
    return bool(ours and theirs and ours > theirs)


def _task(task: _Item) -> BlindSpot | None:
    """A task that has failed is stopped too. One that somebody stopped has done what was asked of it."""
    name = str(task.get("taskArn")).rpartition("/")[2]
    if task.get("lastStatus") != "STOPPED" or task.get("stopCode") in ("UserInitiated", "ServiceSchedulerInitiated"):
        return None
    if task.get("stopCode") not in (None, "EssentialContainerExited"):
        return BlindSpot(
            "failure", f"task {name} did not run to its end: {task.get('stoppedReason', task['stopCode'])}"
        )
    containers = task.get("containers", ())
    one_finished = any(each.get("exitCode") == 0 for each in containers)
    for each in containers:
        code, reason = each.get("exitCode"), each.get("reason", "")
        if code and not (one_finished and code in _SIGNALLED and "OutOfMemory" not in reason):
            return BlindSpot("failure", f"task {name}: {each.get('name')} exited {code}" + (reason and f": {reason}"))
    return None
