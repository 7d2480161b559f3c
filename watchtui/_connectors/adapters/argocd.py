"""Telling whether an Argo CD application's last operation was for its present revision."""

import re
from collections.abc import Mapping
from typing import Any

from watchtui._connectors.adapters.base import FieldAdapter
from watchtui._core.text.templates import follow

_COMMIT = re.compile(r"[0-9a-f]{40,64}")
_NO_REVISION = (
    "no revision is given, so until Argo CD notices a new commit the previous one's state counts; "
    "to wait for one commit, give --arg revision=SHA"
)


class SupersededOperation(FieldAdapter):
    """Adds `operationSuperseded` if the last operation was for another revision than the application now wants.

    A revert makes an application Synced with no new operation, so the reverted commit's failure stays in the reply.
    """

    def warnings(self, args: Mapping[str, object]) -> tuple[str, ...]:
        return () if args.get("revision") else (_NO_REVISION,)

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
