"""Laying keys over a definition's own, as flags beside a file do, and `edit`."""

from collections.abc import Mapping

from watchtui._core.definitions.options import FAILURE_KEYS, SUCCESS_KEYS
from watchtui._core.kinds import KINDS
from watchtui._core.parsing.fields import Fields

# Under these keys, each name is replaced by itself.
_BY_NAME = ("args", "each")


def overridden(node: object, changes: Mapping[str, object]) -> dict[str, object]:
    """A key also replaces the other ways of saying the same: `until` replaces `match`, and a target any target."""
    kept = Fields(node).given()
    targets = KINDS.keys() - {"serve"}  # a server can stand beside a target
    replaced = {key for keys in (SUCCESS_KEYS, FAILURE_KEYS, targets) if changes.keys() & set(keys) for key in keys}
    if changes.keys() & targets and "tool" not in changes:
        replaced.add("args")
    merged = dict(changes)
    for key in changes.keys() & _BY_NAME:
        if isinstance(old := kept.get(key), Mapping) and isinstance(new := changes[key], Mapping):
            merged[key] = {**old, **new}
    return {key: value for key, value in kept.items() if key not in replaced and key not in merged} | merged
