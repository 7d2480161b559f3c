"""Judging what `kubectl get -o json` printed: one object, a list of them, or nothing."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from watchtui._connectors.adapters.base import Adapter, FieldAdapter
from watchtui._connectors.adapters.kubernetes_rules import Object, field, readiness_of, rollout_of
from watchtui._core.errors import Refusal
from watchtui._core.reading import Cause, Failure, Reading
from watchtui._core.text.values import dump_json, poll_of
from watchtui._targets.target import Context

_WORST_FIRST = ("failed", "overdue", "waiting", "ready")
_NOT_FOUND = re.compile(r'\(NotFound\): (\S+) "[^"]*" not found')
_NAMESPACE_KIND = re.compile(r"(?i)(ns|namespaces?)([./]|$)")
_UNUSED_NAME = "watchtui-namespace-check"
_UNCHECKED = 'the namespace could not be checked, since this account may list these objects but not "get" them'
_NEVER_SEEN = "no such object was ever seen, so it may be misspelt; to be sure, add the watch before deleting it"


class Rollout(FieldAdapter):
    """Adds `rollout`, a state and a text, to a StatefulSet or a DaemonSet. The manifest judges a Deployment."""

    def check(self, typed: Mapping[str, object], args: Mapping[str, object], base_url: object) -> None:
        if args.get("revision", "") != "" and not str(args.get("name")).startswith("deployment/"):
            problem = 'the argument "revision" is only for a Deployment: no other kind shows its revision\'s number'
            raise Refusal(problem, argument="revision")

    def further_fields(self, poll: Mapping[str, Any]) -> Mapping[str, object]:
        kind = str(self.args.get("name")).partition("/")[0]
        return {"rollout": rollout_of(kind, poll)._asdict()} if kind in ("statefulset", "daemonset") else {}


class _Selection(Adapter):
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


class ReadyObjects(_Selection):
    """Adds `readiness`: the `state` and `text` of the object that is furthest from ready, and `ready` of `total`."""

    async def adapt(self, reading: Reading, context: Context) -> Reading:
        poll = poll_of(reading.text or "")
        if not isinstance(poll, Mapping) or (objects := _objects(poll)) is None:
            return reading
        return _with_fields(reading, poll, readiness=self._readiness(objects))

    def _readiness(self, objects: list[Object]) -> Mapping[str, object]:
        if not objects:
            return {"state": "waiting", "text": "no object matches yet", "ready": 0, "total": 0}
        judged = [(readiness_of(each, str(self.args.get("condition", ""))), each) for each in objects]
        (state, text), worst = min(judged, key=lambda pair: _WORST_FIRST.index(pair[0].state))
        ready = sum(readiness.state == "ready" for readiness, _ in judged)
        if self.args.get("selector"):
            text = f"{ready} of {len(objects)} ready" + ("" if state == "ready" else f"; {_name(worst)}: {text}")
        readiness = {"state": state, "text": text, "ready": ready, "total": len(objects)}
        more_may_come = self.args.get("selector") and any(map(_is_of_stateful_set, objects))
        return readiness | {"more_may_come": True} if more_may_come else readiness


class DeletedObjects(_Selection):
    """Adds `remaining`, a count and a text. The count is 0 only if the API knows the kind and the namespace."""

    def __init__(self) -> None:
        self._seen = False

    async def adapt(self, reading: Reading, context: Context) -> Reading:
        # With --ignore-not-found, kubectl prints nothing if there is no object.
        poll = poll_of(reading.text or "") if (reading.text or "").strip() else {"kind": "List", "items": []}
        if not isinstance(poll, Mapping) or (objects := _objects(poll)) is None:
            return reading
        if not objects:
            return await self._confirmed(_with_fields(reading, poll, remaining=_remaining([])), context)
        if not self._seen:
            self._seen, reading = True, replace(reading, cursor={"seen": True})
        return _with_fields(reading, poll, remaining=_remaining(objects))

    async def _confirmed(self, empty: Reading, context: Context) -> Reading:
        """A misspelt namespace, or a proxy's 404, prints nothing too. Asked for one name, kubectl tells them apart."""
        from watchtui._targets.command import read_command

        name, kind = (str(self.args.get(key, "")) for key in ("name", "kind"))
        if not name:  # a name can be asked of only one kind
            kind = "pods" if (first := kind.partition(",")[0]) == "all" else first
        argv = ["kubectl", "get", *filter(None, (kind, name or _UNUSED_NAME)), "-o", "name"]
        argv += [f"--{key}={self.args[key]}" for key in ("namespace", "context") if self.args.get(key)]
        answer = await read_command(argv, {0}, context)
        if answer.failure is None:
            return _unreadable(empty, Failure(Cause.DOWN, "kubectl printed nothing, yet the object exists"))
        errors = str(answer.facts.get("stderr", ""))
        missing = _NOT_FOUND.findall(errors)
        # If objects were seen in it, the namespace was spelt right, and has been deleted with them.
        seen = self._seen or context.cursor
        if "namespaces" in missing and not _NAMESPACE_KIND.match(kind or name) and not seen:
            return _unreadable(empty, Failure(Cause.DENIED, answer.failure.text))
        if not seen:
            empty = replace(empty, warnings=(*empty.warnings, _NEVER_SEEN))
        if missing:
            return empty
        if not name and "(Forbidden)" in errors:
            return replace(empty, warnings=(*empty.warnings, _UNCHECKED))
        return _unreadable(empty, answer.failure)


def _unreadable(reading: Reading, failure: Failure) -> Reading:
    return replace(reading, text=None, summary=None, failure=failure)


def _objects(poll: Object) -> list[Object] | None:
    """None if the reply is not Kubernetes's."""
    items = poll.get("items") if str(poll.get("kind")).endswith("List") and "items" in poll else [poll]
    is_known = isinstance(items, list) and all(field(each, "kind") and field(each, "metadata") for each in items)
    return items if is_known else None


def _is_of_stateful_set(item: Object) -> bool:
    owners = field(item, "metadata.ownerReferences")
    return isinstance(owners, list) and any(field(owner, "kind") == "StatefulSet" for owner in owners)


def _name(item: Object) -> str:
    return f"{str(item['kind']).lower()}/{field(item, 'metadata.name')}"


def _remaining(objects: list[Object]) -> Mapping[str, object]:
    if not objects:
        return {"count": 0, "text": "none is left"}
    first = objects[0]
    finalizers = ", ".join(map(str, field(first, "metadata.finalizers") or []))
    if not field(first, "metadata.deletionTimestamp"):
        state = "is not being deleted yet"
    else:
        state = f"is waiting for its finalizers: {finalizers}" if finalizers else "is being deleted"
    return {"count": len(objects), "text": f"{len(objects)} left; {_name(first)} {state}"}


def _with_fields(reading: Reading, poll: Object, **fields: object) -> Reading:
    shown = {**_without_secrets(poll), **fields}
    if isinstance(poll.get("items"), list):
        shown["items"] = [_without_secrets(each) for each in poll["items"]]
    return replace(reading, text=dump_json(shown))


def _without_secrets(item: Any) -> Any:
    """A reading is stored and shown. `kubectl apply` keeps a second copy of a Secret's values in an annotation."""
    if field(item, "kind") != "Secret":
        return item
    metadata = {key: value for key, value in item["metadata"].items() if key != "annotations"}
    return {**item, "metadata": metadata, "data": dict.fromkeys(item.get("data") or {}, "***")}
