"""Telling whether an Argo CD application's last operation was for its present revision."""

import re
from collections.abc import Mapping
from typing import Any

from watchtui._connectors.adapters.base import FieldAdapter
from watchtui._core.errors import Refusal
from watchtui._core.text.templates import follow

_COMMIT = re.compile(r"[0-9a-f]{40,64}")
_NO_REVISION = (
    'give the argument "revision", as in --arg revision=SHA, or the previous commit\'s success would count; '
    "revision=any takes the latest sync"
)


class SupersededOperation(FieldAdapter):
    """Adds `operationSuperseded` if the last operation was for another revision than the application now wants.

    A revert makes an application Synced with no new operation, so the reverted commit's failure stays in the reply.
    """

    def check(self, typed: Mapping[str, object], args: Mapping[str, object], base_url: object) -> None:
        """Not `required` in the manifest, which would also stop a call that only looks at the application."""
        if not args.get("revision"):
            raise Refusal(_NO_REVISION, argument="revision")

    def further_fields(self, poll: Mapping[str, Any]) -> Mapping[str, object]:
        wanted = _revisions(poll, "status.sync")
        synced = _revisions(poll, "status.operationState.syncResult")
        if not synced:
            # It ended before it had a result. What it was asked for may be a branch, which can't be compared.
            asked = _revisions(poll, "status.operationState.operation.sync")
            synced = asked if any(map(_COMMIT.fullmatch, asked)) else []
        return {"operationSuperseded": True} if wanted and synced and wanted != synced else {}


def _revisions(poll: Mapping[str, Any], path: str) -> list[str]:
    """One for each source of the application."""
    try:
        node = follow(poll, path)
    except LookupError:
        return []
    revisions = (node.get("revisions") or [node.get("revision")]) if isinstance(node, Mapping) else None
    return [str(each) for each in revisions if each] if isinstance(revisions, list) else []
