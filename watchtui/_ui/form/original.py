"""What the form starts from: nothing, a watch to copy, or a watch to edit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from watchtui._core.definitions.options import CONDITION_KEYS, EDITABLE_KEYS, POLICY_KEYS
from watchtui._core.definitions.stored import StoredDefinition
from watchtui._core.errors import Refusal
from watchtui._core.kinds import KINDS
from watchtui._core.watch import Watch


@dataclass(frozen=True, slots=True)
class Original:
    """The definition that fills the fields at first."""

    keys: Mapping[str, Any] = field(default_factory=dict)
    stored: StoredDefinition | None = None
    editing: Watch | None = None

    @property
    def kind(self) -> str | None:
        kinds = [kind for kind in KINDS if kind in self.keys]
        if self.keys.keys() & {"steps", "all"} or len(kinds) > 1:  # a server stands beside the targets
            kinds = [kind for kind in kinds if kind != "serve"]
        return next(iter(kinds), None)

    @property
    def title(self) -> str:
        if self.editing:
            return f"Edit watch {self.editing.id}: {self.editing.name}"
        return "Copy of a watch" if self.stored else "New watch"

    def may_change(self, key: str) -> bool:
        if not (watch := self.editing):
            return True
        if key in POLICY_KEYS:
            return key in EDITABLE_KEYS and watch.is_group and watch.kind != "steps"
        # Members with targets of their own have conditions of their own too.
        return key in EDITABLE_KEYS and bool(self.kind or key not in CONDITION_KEYS)


def original_of(stored: StoredDefinition | None, editing: Watch | None) -> Original:
    """Raises Refusal for a copy that the form can't show."""
    if not stored:
        return Original()
    defaults, keys = stored.add_context, dict(stored.keys)
    if stored.source and (not editing or "group" in keys):
        variables = {**stored.source.get("vars", {}), **defaults.variables}
        keys = {**stored.source, **({"vars": variables} if variables else {})}
    elif "group" in keys and not editing:
        raise Refusal("a group within a group has no definition of its own; copy the outermost one")
    elif not keys.keys() & {"timeout", "max_polls", "tool"} and "timeout" in defaults.preset:
        keys["timeout"] = defaults.preset["timeout"]  # a member has its group's
    return Original(keys, stored, editing)
