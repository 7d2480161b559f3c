"""A stored watch's definition, as it is written out: to a saved file, or to the clipboard."""

from typing import Any

from watchtui._core.definitions.sources import to_save
from watchtui._core.definitions.stored import StoredDefinition
from watchtui._core.errors import Refusal
from watchtui._core.text.templates import references
from watchtui._core.watch import Watch
from watchtui._store import queries
from watchtui._store.database import Database


async def definition_to_save(database: Database, watch_id: int) -> dict[str, Any]:
    """With its variables open again, and no secret. Raises Refusal."""
    watch, stored = await queries.watch(database, watch_id, members=False), await queries.definition(database, watch_id)
    defaults = stored.add_context
    if stored.source:
        return to_save(stored.source, defaults.variables)
    if references([stored.keys.get("args", {}).get(name) for name in defaults.outside]):
        raise Refusal(f"an argument of watch {watch_id} came from outside, and in a file it would read a secret")
    return to_save(_standing_alone(watch, stored, "save"), {})


async def definition_to_copy(database: Database, watch_id: int) -> dict[str, Any]:
    """With the values that its variables had, so that it can be run as it is. Raises Refusal."""
    watch, stored = await queries.watch(database, watch_id, members=False), await queries.definition(database, watch_id)
    if not (stored.source and watch.is_group):
        return _standing_alone(watch, stored, "copy")
    variables = {**stored.source.get("vars", {}), **stored.add_context.variables}
    return {**stored.source, **({"vars": variables} if variables else {})}


def _standing_alone(watch: Watch, stored: StoredDefinition, verb: str) -> dict[str, Any]:
    if "group" in stored.keys:
        raise Refusal(f"watch {watch.id} is a part of group {watch.root}; {verb} that")
    preset = stored.add_context.preset
    from_group = {key: preset[key] for key in ("timeout", "every", "poll_timeout") if key in preset}
    return {**(from_group if watch.parent else {}), **stored.keys}
