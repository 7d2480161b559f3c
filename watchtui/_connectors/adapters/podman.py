"""Podman's spelling of a container's state."""

from collections.abc import Mapping
from typing import Any

from watchtui._connectors.adapters.base import FieldAdapter


class PodmanHealth(FieldAdapter):
    """Gives Podman 3's `Healthcheck` under Docker's name, `Health`, as well."""

    def further_fields(self, poll: Mapping[str, Any]) -> Mapping[str, object]:
        return {"Health": poll["Healthcheck"]} if "Healthcheck" in poll and "Health" not in poll else {}
