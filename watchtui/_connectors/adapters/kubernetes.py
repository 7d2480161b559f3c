"""Judging what `kubectl get -o json` printed: one object, a list of them, or nothing."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from watchtui._connectors.adapters.base import Adapter, FieldAdapter, Goal, timestamp_of, with_fields
from watchtui._connectors.adapters.kubernetes_rules import (
    Object,
    Readiness,
    field,
    pod_trouble,
    readiness_of,
    rollout_of,
)
from watchtui._core.errors import Refusal
from watchtui._core.reading import Reading
from watchtui._core.text.values import poll_of
from watchtui._targets.target import Context

_WORST_FIRST = ("failed", "overdue", "waiting", "ready")
_WAIT_IT_OUT = "to wait it out, give until: ready()"


class Rollout(FieldAdapter):
    """Adds `rollout`, a state and a text, to a StatefulSet or a DaemonSet. The manifest judges a Deployment."""

    def check(self, typed: Mapping[str, object], args: Mapping[str, object], base_url: object) -> None:
        if args.get("revision", "") != "" and not str(args.get("name")).startswith("deployment/"):
            problem = 'the argument "revision" is only for a Deployment: no other kind shows its revision\'s number'
            raise Refusal(problem, argument="revision")

    def further_fields(self, poll: Mapping[str, Any]) -> Mapping[str, object]:
        kind = str(self.args.get("name")).partition("/")[0]
        return {"rollout": rollout_of(kind, poll)._asdict()} if kind in ("statefulset", "daemonset") else {}


class EndedJob(FieldAdapter):
    """Adds `leftOver` to a Job that ended long before the watch. Applying it again starts no new run."""

    def further_fields(self, poll: Mapping[str, Any]) -> Mapping[str, object]:
        for each in field(poll, "status.conditions") or ():
            has_ended = field(each, "type") in ("Complete", "Failed") and field(each, "status") == "True"
            if has_ended and (reason := self.goal.left_over(timestamp_of(field(each, "lastTransitionTime")))):
                return {"leftOver": {"text": reason}}
        return {}


class PodTrouble(FieldAdapter):
    """Adds `trouble`, a state and a text, if any of a Pod's containers is waiting or has only just been restarted."""

    def further_fields(self, poll: Mapping[str, Any]) -> Mapping[str, object]:
        trouble = pod_trouble(poll)
        return {"trouble": _settled(trouble, self.goal)._asdict()} if trouble else {}


def _settled(readiness: Readiness, goal: Goal) -> Readiness:
    """A crash loop can recover, so it is a failure only by default."""
    if readiness.state != "crashing":
        return readiness
    if goal.is_typed:
        return Readiness("waiting", readiness.text)
    return Readiness("failed", f"{readiness.text}; {_WAIT_IT_OUT}")


class ObjectSelection(Adapter):
    """Refuses arguments that give neither one object nor a kind and a selector."""

    def check(self, typed: Mapping[str, object], args: Mapping[str, object], base_url: object) -> None:
        name, kind, selector = (str(args.get(key, "")).strip() for key in ("name", "kind", "selector"))
        if name and selector:
            raise Refusal('give the argument "name" or "selector", not both', argument="selector")
        if name and ("/" in name) == bool(kind):
            problem = 'give the kind once: in the argument "name", such as deployment/shop, or as the argument "kind"'
            raise Refusal(problem, argument="name")
        if not name and not (kind and selector):
            problem = 'give the argument "name", such as deployment/shop, or both "kind" and "selector"'
            raise Refusal(problem, argument="selector" if kind else "kind" if selector else "name")


class ReadyObjects(ObjectSelection):
    """Adds `readiness`: the `state` and `text` of the object that is furthest from ready, and `ready` of `total`."""

    async def adapt(self, reading: Reading, context: Context) -> Reading:
        poll = poll_of(reading.text or "")
        if not isinstance(poll, Mapping) or (objects := objects_in(poll)) is None:
            return reading
        return with_summary(reading, poll, readiness=self._readiness(objects))

    def _readiness(self, objects: list[Object]) -> Mapping[str, object]:
        if not objects:
            return {"state": "waiting", "text": "no object matches yet", "ready": 0, "total": 0}
        condition = str(self.args.get("condition", ""))
        judged = [(_settled(readiness_of(each, condition), self.goal), each) for each in objects]
        (state, text), worst = min(judged, key=lambda pair: _WORST_FIRST.index(pair[0].state))
        ready = sum(readiness.state == "ready" for readiness, _ in judged)
        if self.args.get("selector"):
            text = f"{ready} of {len(objects)} ready" + ("" if state == "ready" else f"; {name_of(worst)}: {text}")
        readiness = {"state": state, "text": text, "ready": ready, "total": len(objects)}
        more_may_come = self.args.get("selector") and any(map(_is_of_stateful_set, objects))
        return readiness | {"more_may_come": True} if more_may_come else readiness


def objects_in(poll: Object) -> list[Object] | None:
    """None if the reply is not Kubernetes's."""
    items = poll.get("items") if str(poll.get("kind")).endswith("List") and "items" in poll else [poll]
    is_known = isinstance(items, list) and all(field(each, "kind") and field(each, "metadata") for each in items)
    return items if is_known else None


def _is_of_stateful_set(item: Object) -> bool:
    owners = field(item, "metadata.ownerReferences")
    return isinstance(owners, list) and any(field(owner, "kind") == "StatefulSet" for owner in owners)


def name_of(item: Object) -> str:
    return f"{str(item['kind']).lower()}/{field(item, 'metadata.name')}"


def with_summary(reading: Reading, poll: Object, **fields: object) -> Reading:
    hidden = {}
    if field(poll, "kind") == "Secret":
        hidden = _without_secrets(poll)
    elif isinstance(items := poll.get("items"), list) and any(field(each, "kind") == "Secret" for each in items):
        hidden = {"items": [_without_secrets(each) for each in items]}
    adapted = with_fields(reading, poll, {**hidden, **fields})
    return replace(adapted, searched=None) if hidden else adapted


def _without_secrets(item: Any) -> Any:
    """Not even a template may show them. `kubectl apply` keeps a second copy of a Secret's values in an annotation."""
    if field(item, "kind") != "Secret":
        return item
    metadata = {key: value for key, value in item["metadata"].items() if key != "annotations"}
    return {**item, "metadata": metadata, "data": dict.fromkeys(item.get("data") or {}, "***")}
