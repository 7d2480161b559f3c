"""Starting a watch from the dashboard: a new one, or a copy of a stored one."""

from collections.abc import Mapping
from dataclasses import replace

from watchtui._connectors.links import check_page
from watchtui._control import watches
from watchtui._control.admission import Batch, Request, admit
from watchtui._core.definitions.connector_defaults import ConnectorDefaults
from watchtui._core.definitions.options import SUCCESS_KEYS
from watchtui._core.kinds import KINDS
from watchtui._core.parsing.fields import mapping, under
from watchtui._home.environment import Environment
from watchtui._store import queries
from watchtui._store.rows import StoredDefinition
from watchtui._system.threads import in_thread
from watchtui._ui.services import FormServices


async def run_again(services: FormServices, watch_id: int) -> int:
    """The id of a new watch with the same definition. Raises WatchtuiError."""
    stored = await queries.definition(services.database, watch_id)
    return await start(services, stored.keys, stored)


async def start(
    services: FormServices, keys: Mapping[str, object], copy_of: StoredDefinition | None, bare_url: str | None = None
) -> int:
    """Raises WatchtuiError."""
    # The dashboard polls the watch itself, and hands it to a detached runner when it quits.
    [watch] = await watches.add(services.database, await admitted(services, keys, copy_of, bare_url), start=False)
    assert watch.id is not None
    return watch.id


async def admitted(
    services: FormServices, keys: Mapping[str, object], copy_of: StoredDefinition | None, bare_url: str | None = None
) -> Batch:
    """Raises Refusal."""

    def work() -> Batch:
        environment = watches.environment_for_copy(services.database, copy_of) if copy_of else Environment.here()
        connector_defaults = _inherited(keys, copy_of)
        if bare_url:
            with under("http"):
                connector_defaults = replace(
                    connector_defaults, warnings=check_page(bare_url, keys, services.home, services.config)
                )
        return admit(
            [Request(keys, connector_defaults)], services.home, services.config, environment, origin="dashboard"
        )

    return await in_thread(work)


def _inherited(keys: Mapping[str, object], copy_of: StoredDefinition | None) -> ConnectorDefaults:
    """What a connector supplied when it registered the original. Presets and defaults are looked up afresh."""
    if copy_of is None:
        return ConnectorDefaults()
    kept, before, args = copy_of.connector_defaults, copy_of.keys.get("args", {}), mapping(keys.get("args", {}))
    edited = {name for name in before.keys() | args.keys() if before.get(name) != args.get(name)}
    fixed = dict(kept.fixed)
    if "args" in fixed:
        fixed["args"] = {name: value for name, value in fixed["args"].items() if name not in edited}
    same_wait = all(keys.get(key) == copy_of.keys.get(key) for key in (*KINDS, *SUCCESS_KEYS))
    return ConnectorDefaults(
        warnings=kept.warnings if same_wait and "http" in keys else (),
        fixed=fixed,
        quiet=kept.quiet,
        link=kept.link,
        # What an assistant or a reply gave is still not the user's own word, and so can't name a secret.
        outside=tuple(name for name in kept.outside if name not in edited),
        withheld=kept.withheld if keys.get("tool") == copy_of.keys.get("tool") else (),
    )
