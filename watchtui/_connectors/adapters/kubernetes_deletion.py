"""Telling that Kubernetes objects have been deleted, from replies that mostly say nothing at all."""

import re
from collections.abc import Mapping
from dataclasses import replace

from watchtui._connectors.adapters.kubernetes import ObjectSelection, name_of, objects_in, with_summary
from watchtui._connectors.adapters.kubernetes_rules import Object, field, group_and_kind
from watchtui._core.reading import Cause, Cursor, Failure, Reading
from watchtui._core.text.values import digest, poll_of
from watchtui._targets.target import Context

_NOT_FOUND = re.compile(r'\(NotFound\): (\S+) "[^"]*" not found')
_NO_SUCH_KIND = re.compile(r"have a resource type|could not find the requested resource")
_NAMESPACE_KIND = re.compile(r"(?i)(ns|namespaces?)([./]|$)")
_UNUSED_NAME = "watchtui-namespace-check"
_NOTHING: Object = {"kind": "List", "items": []}
_NEVER_SEEN = (
    "no such object was ever seen, so it was gone already or is misspelt; "
    "add the watch before deleting it, or give until: ready() to take its absence"
)


class DeletedObjects(ObjectSelection):
    """Adds `remaining`, a count and a text, of the objects that the watch first saw.

    Another of the same name, as a StatefulSet makes at once, counts only if it is being deleted too.
    The count is 0 only on the API's word.
    """

    def __init__(self) -> None:
        self._first_seen: Cursor = {}

    async def adapt(self, reading: Reading, context: Context) -> Reading:
        # With --ignore-not-found, kubectl prints nothing if there is no object.
        poll = poll_of(reading.text or "") if (reading.text or "").strip() else _NOTHING
        if not isinstance(poll, Mapping) or (objects := objects_in(poll)) is None:
            return reading
        self._first_seen = self._first_seen or context.cursor or {}
        if not objects:
            return await self._confirmed(_with_remaining(reading, poll, []), context)
        if "uids" not in self._first_seen:
            kinds = sorted({"/".join(group_and_kind(each)) for each in objects})
            self._first_seen = {"uids": sorted(set(map(_uid, objects))), "kinds": kinds}
        uids = set(self._first_seen["uids"])
        # Each time, since the rules may ignore a poll.
        reading = replace(reading, cursor=self._first_seen)
        left = [each for each in objects if _uid(each) in uids or field(each, "metadata.deletionTimestamp")]
        return _with_remaining(reading, poll, left)

    async def adapt_failure(self, reading: Reading, context: Context) -> Reading:
        self._first_seen = self._first_seen or context.cursor or {}
        empty = _with_remaining(Reading(text="", cached=reading.cached), _NOTHING, [])
        if reading.failure and reading.failure.cause is Cause.MISSING:  # a list of its kind lacks it
            return empty if self._first_seen else await self._confirmed(empty, context)
        return empty if await self._went_with_its_kind(reading, context) else reading

    async def _confirmed(self, empty: Reading, context: Context) -> Reading:
        """A misspelt namespace, or a proxy's 404, prints nothing too. Asked for one name, kubectl tells them apart."""
        name, kind = (str(self.args.get(key, "")) for key in ("name", "kind"))
        if not name:  # a name can be asked of only one kind
            kind = "pods" if (first := kind.partition(",")[0]) == "all" else first
        answer = await self._kubectl(context, "get", *filter(None, (kind, name or _UNUSED_NAME)), "-o", "name")
        if answer.failure is None:
            return _unreadable(empty, Failure(Cause.DOWN, "kubectl printed nothing, yet it exists", answered=True))
        errors = str(answer.facts.get("stderr", ""))
        missing = _NOT_FOUND.findall(errors)
        # If objects were seen in it, the namespace was spelt right, and has been deleted with them.
        if "namespaces" in missing and not _NAMESPACE_KIND.match(kind or name) and not self._first_seen:
            return _unreadable(empty, Failure(Cause.DENIED, answer.failure.text))
        may_only_list = not name and "(Forbidden)" in errors
        if not (missing or may_only_list or await self._went_with_its_kind(answer, context)):
            return _unreadable(empty, answer.failure)
        is_doubtful = self.goal.must_see_object and not self.goal.is_typed and not self._first_seen
        return replace(empty, doubt=_NEVER_SEEN) if is_doubtful else empty

    async def _went_with_its_kind(self, failed: Reading, context: Context) -> bool:
        """Deleting a resource definition deletes its objects. A proxy's 404 reads the same, but lists no resources."""
        kinds = self._first_seen.get("kinds")
        if not kinds or not _NO_SUCH_KIND.search(str(failed.facts.get("stderr", ""))):
            return False
        listed = await self._kubectl(context, "api-resources", "--no-headers")
        # Each row ends in the API version, whether it is namespaced, and the kind.
        rows = [row for row in map(str.split, (listed.text or "").splitlines()) if len(row) > 3]
        return bool(rows) and {f"{row[-3].rpartition('/')[0]}/{row[-1]}" for row in rows}.isdisjoint(kinds)

    async def _kubectl(self, context: Context, *words: str) -> Reading:
        from watchtui._targets.command import read_command

        options = [f"--{key}={self.args[key]}" for key in ("namespace", "context") if self.args.get(key)]
        return await read_command(["kubectl", *words, *options], {0}, context)


def _uid(item: Object) -> str:
    return digest(field(item, "metadata.uid"))


def _unreadable(reading: Reading, failure: Failure) -> Reading:
    return replace(reading, text=None, searched=None, summary=None, failure=failure)


def _with_remaining(reading: Reading, poll: Object, objects: list[Object]) -> Reading:
    if not objects:
        return with_summary(reading, poll, remaining={"count": 0, "text": "none is left"})
    first = objects[0]
    finalizers = ", ".join(map(str, field(first, "metadata.finalizers") or []))
    if not field(first, "metadata.deletionTimestamp"):
        state = "is not being deleted yet"
    else:
        state = f"is waiting for its finalizers: {finalizers}" if finalizers else "is being deleted"
    text = f"{len(objects)} left; {name_of(first)} {state}"
    return with_summary(reading, poll, remaining={"count": len(objects), "text": text})
