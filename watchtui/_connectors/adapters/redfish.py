"""Redfish's addresses, and the ways in which a task can report its result."""

from collections.abc import Mapping
from typing import Any

from watchtui._connectors.adapters.base import Adapter, FieldAdapter
from watchtui._connectors.urls import origin_of
from watchtui._core.errors import Refusal
from watchtui._core.text.values import spell

_TASK_FIELD_OF_JOB_FIELD = {"JobState": "TaskState", "JobStatus": "TaskStatus"}
# Dell's id for an import that could not be applied. Its task is Completed and OK all the same.
_IMPORT_FAILED = "SYS055"


class RedfishResource(Adapter):
    """Refuses an `id` that is the address of something else, or of something on another controller."""

    def check(self, typed: Mapping[str, object], args: Mapping[str, object], base_url: object) -> None:
        named, configured = origin_of(spell(typed.get("id", "")).strip()), origin_of(base_url)
        # Controllers number their tasks alike, so the configured one may well have one with this id.
        if named and configured and named != configured:
            raise Refusal(
                'the argument "id" is an address on another server than connectors.redfish.base_url; '
                "change that setting or, if both are the same controller, give only the path",
                argument="id",
            )
        if "/" in spell(args.get("id", "")):
            raise Refusal(
                'the argument "id" is the address of a task monitor or of some other resource, which does not tell '
                "the result; give the Id or @odata.id from the body of the controller's reply",
                argument="id",
            )


class RedfishTask(RedfishResource, FieldAdapter):
    """Gives a job's state under a task's names, and adds `TaskError`: the first message that reports a failure."""

    def further_fields(self, poll: Mapping[str, Any]) -> Mapping[str, object]:
        fields = {task: poll[job] for job, task in _TASK_FIELD_OF_JOB_FIELD.items() if job in poll and task not in poll}
        messages = poll.get("Messages")
        # Some controllers give a single message in place of the list.
        for message in messages if isinstance(messages, list) else [messages]:
            if isinstance(message, Mapping) and _reports_failure(message):
                return fields | {"TaskError": message.get("Message") or message.get("MessageId") or "Critical"}
        return fields


def _reports_failure(message: Mapping[str, Any]) -> bool:
    severities = (message.get("Severity"), message.get("MessageSeverity"))
    return "Critical" in severities or str(message.get("MessageId")).endswith(_IMPORT_FAILED)
