"""Starting a watch from the dashboard: a new one, or a copy of a stored one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from watchtui._control import watches
from watchtui._control.admission import Batch, Request, admit
from watchtui._core.supplement import Supplement
from watchtui._home.surroundings import Surroundings
from watchtui._store import queries
from watchtui._store.rows import StoredDefinition
from watchtui._system.threads import in_thread

if TYPE_CHECKING:
    from watchtui._ui.app import Dashboard


async def run_again(app: "Dashboard", watch_id: int) -> int:
    """The id of a new watch with the same definition. Raises WatchtuiError."""
    stored = await queries.definition(app.database, watch_id)
    return await start(app, stored.keys, stored)


async def start(app: "Dashboard", keys: Mapping[str, object], copy_of: StoredDefinition | None) -> int:
    """Raises WatchtuiError."""
    # The dashboard polls the watch itself, and hands it to a detached runner when it quits.
    [watch] = await watches.add(app.database, await admitted(app, keys, copy_of), start=False)
    assert watch.id is not None
    return watch.id


async def admitted(app: "Dashboard", keys: Mapping[str, object], copy_of: StoredDefinition | None) -> Batch:
    """Raises Refusal."""

    def work() -> Batch:
        surroundings = watches.surroundings_for_copy(app.database, copy_of) if copy_of else Surroundings.here()
        return admit([Request(keys, _inherited(keys, copy_of))], app.home, app.config, surroundings, origin="dashboard")

    return await in_thread(work)


def _inherited(keys: Mapping[str, object], copy_of: StoredDefinition | None) -> Supplement:
    """What a connector supplied when it registered the original. Presets and defaults are looked up afresh."""
    if copy_of is None:
        return Supplement()
    return replace(copy_of.supplement, preset={}, facts=None, args={})
