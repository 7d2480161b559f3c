"""Starting a watch from the form: a new one, a saved one, or a copy of a stored one."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple

from watchtui._connectors.links import check_page
from watchtui._control import client, jobs
from watchtui._control.admission import Batch, Request, admit
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.definitions.options import SUCCESS_KEYS
from watchtui._core.definitions.overrides import overridden
from watchtui._core.definitions.sources import declared_variables
from watchtui._core.definitions.stored import StoredDefinition
from watchtui._core.errors import Refusal, UnknownWatch
from watchtui._core.kinds import KINDS, describe
from watchtui._core.parsing.fields import mapping, under
from watchtui._core.secrets.masking import TypedSecrets
from watchtui._core.text.templates import tokens
from watchtui._home.environment import Environment
from watchtui._store import queries
from watchtui._system.threads import in_thread
from watchtui._ui.form.saved import Saved
from watchtui._ui.services import FormServices


class Draft(NamedTuple):
    """What the form says, before it is admitted."""

    # The definition, or what is to be laid over the `saved` one.
    keys: Mapping[str, object]
    variables: Mapping[str, str] = MappingProxyType({})
    saved: Saved | None = None
    # The target, if it is new and was only guessed to be an `http` one.
    bare_url: str | None = None
    # Values among the keys that are secret, though nothing in their place says so.
    secrets: tuple[str, ...] = ()


async def start(services: FormServices, batch: Batch) -> int:
    """The id of the first watch. Raises WatchtuiError."""
    # The dashboard polls the watch itself, and hands it to a detached runner when it quits.
    watch, *_ = await client.add(services.database, batch, start=False)
    assert watch.id is not None
    return watch.id


async def admitted(services: FormServices, draft: Draft, copy_of: StoredDefinition | None) -> Batch:
    """Raises Refusal."""

    def work() -> Batch:
        environment = _with_secrets(environment_for(services, copy_of), draft)
        return admit(
            _requests(services, draft, copy_of), services.home, services.config, environment, origin="dashboard"
        )

    return await in_thread(work)


def environment_for(services: FormServices, copy_of: StoredDefinition | None) -> Environment:
    return client.environment_for_copy(services.database, copy_of) if copy_of else Environment.here()


async def jobs_run_before(services: FormServices, batch: Batch) -> list[str]:
    """The names of the stored jobs that this batch would run again. Raises Refusal if one of them has yet to end."""
    new = [each for top in batch.watches for each in top.walk() if each.definition.kind == "exec"]
    targets = {each.mask(batch.environment.hidden).text(describe(each.definition.target)) for each in new}
    names = []
    for job_id in await queries.ids_of_jobs(services.database, targets) if new else ():
        with suppress(UnknownWatch):  # it was deleted meanwhile
            if (await queries.definition(services.database, job_id)).folder != batch.environment.folder:
                continue
            job = await queries.watch(services.database, job_id)
            if (job.active and job.begun) or jobs.running_jobs(services.home, [job]):
                raise Refusal(f"the job of {job.name} (watch {job.id}) has yet to end")
            names.append(job.name)
    return list(dict.fromkeys(names))


def _requests(services: FormServices, draft: Draft, copy_of: StoredDefinition | None) -> list[Request]:
    if draft.saved:
        return [
            Request(
                overridden(node, draft.keys),
                variables={
                    name: draft.variables[name] for name, _ in declared_variables(node) if name in draft.variables
                },
            )
            for node in draft.saved.definitions
        ]
    add_context = _inherited(draft.keys, copy_of)
    if draft.bare_url:
        with under("http"):
            looks_like_ci = bool(check_page(draft.bare_url, draft.keys, services.home, services.config))
        add_context = replace(add_context, bare_url=looks_like_ci)
    return [Request(draft.keys, add_context, draft.variables)]


def _with_secrets(environment: Environment, draft: Draft) -> Environment:
    # A copy's token whose secret is lost must be refused, and not come to stand for a pasted one.
    if any(token.startswith("hidden.") and token not in environment.hidden for token in tokens(draft.keys)):
        return environment
    hidden = TypedSecrets(environment.hidden)
    for secret in draft.secrets:
        hidden.token_for(secret)
    return replace(environment, hidden=hidden.values)


def _inherited(keys: Mapping[str, object], copy_of: StoredDefinition | None) -> AddContext:
    """What a connector supplied when it registered the original. Presets and defaults are looked up afresh."""
    if copy_of is None:
        return AddContext()
    kept, before, args = copy_of.add_context, copy_of.keys.get("args", {}), mapping(keys.get("args", {}))
    edited = {name for name in before.keys() | args.keys() if before.get(name) != args.get(name)}
    fixed = dict(kept.fixed)
    if "args" in fixed:
        fixed["args"] = {name: value for name, value in fixed["args"].items() if name not in edited}
    same_wait = all(keys.get(key) == copy_of.keys.get(key) for key in (*KINDS, *SUCCESS_KEYS))
    return AddContext(
        bare_url=kept.bare_url and same_wait and "http" in keys,
        fixed=fixed,
        quiet=kept.quiet,
        link=kept.link,
        # What an assistant or a reply gave is still not the user's own word, and so can't name a secret.
        outside=tuple(name for name in kept.outside if name not in edited),
        withheld=kept.withheld if keys.get("tool") == copy_of.keys.get("tool") else (),
    )
