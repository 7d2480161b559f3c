"""A container's state, from Docker or Podman."""

from collections.abc import Mapping
from typing import Any

from watchtui._connectors.adapters.base import FieldAdapter, timestamp_of


class ContainerState(FieldAdapter):
    """Gives Podman 3's `Healthcheck` as `Health` too, and says which parts of the state are not the watch's concern.

    `LeftOver` says that the container's end is an earlier run's, and `HealthIgnored` that the watch's own condition
    is about something else than its health.
    """

    def further_fields(self, poll: Mapping[str, Any]) -> Mapping[str, object]:
        fields: dict[str, object] = {}
        if "Healthcheck" in poll and "Health" not in poll:
            fields["Health"] = poll["Healthcheck"]
        has_ended = poll.get("Status") in ("exited", "stopped")
        if has_ended and (reason := self.goal.left_over(timestamp_of(poll.get("FinishedAt")))):
            fields["LeftOver"] = {"text": reason}
        if not self.goal.uses_preset and "health" not in self.goal.until.lower():
            fields["HealthIgnored"] = True
        return fields
