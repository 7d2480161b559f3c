"""Running a stored watch again: the whole of it, or only the members that didn't hold.

The new watch is made from each member's stored keys, not from the definition as it was written. So it has the same
members, with their edits, whatever has become of a file of hosts.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from watchtui._control import jobs, watches
from watchtui._control.admitted import Admitted, Batch
from watchtui._control.admitter import Admitter
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.definitions.expanded import Expanded
from watchtui._core.errors import Refusal
from watchtui._core.secrets.masking import TypedSecrets
from watchtui._core.verdicts.groups import needed
from watchtui._core.watch import State, Watch
from watchtui._home.config import Config
from watchtui._store import queries
from watchtui._store.database import Database
from watchtui._store.job_runs import ids_of_jobs
from watchtui._store.rows import StoredDefinition
from watchtui._system.threads import in_thread

_FROM_GROUP = ("timeout", "every", "poll_timeout", "origin")
_PARTIAL_SUFFIX = " (retry)"


class Repeat(NamedTuple):
    """What is to be run again."""

    # With only the members that are to be run.
    watch: Watch
    # By the id of each of them.
    definitions: Mapping[int | None, StoredDefinition]
    only_not_held: bool

    @property
    def jobs(self) -> list[Watch]:
        return [each for each in self.watch.walk() if each.is_job]


async def plan(database: Database, watch_id: int, *, only_not_held: bool = False) -> Repeat:
    """Raises Refusal if there is nothing to run, or if one of its jobs has yet to end."""
    watch = await queries.watch(database, watch_id)
    if only_not_held:
        if watch.active or not watch.members:
            raise Refusal(f"{watch.name} is not a group that has ended")
        if not (watch := _without_held(watch)).members:
            raise Refusal(f"every member of {watch.name} held or was skipped")
    definitions = {each.id: await queries.definition(database, each.id or 0) for each in watch.walk()}
    repeat = Repeat(watch, definitions, only_not_held)
    if repeat.jobs:
        await _require_jobs_ended(database, repeat)
    return repeat


async def run_again(database: Database, config: Config, watch_id: int, *, only_not_held: bool = False) -> int:
    """The id of the new watch. No runner is started. Raises WatchtuiError."""
    repeat = await plan(database, watch_id, only_not_held=only_not_held)
    [watch] = await watches.add(database, await in_thread(lambda: _admitted(database, config, repeat)), start=False)
    assert watch.id is not None
    return watch.id


def _without_held(group: Watch) -> Watch:
    """A skipped member stays out too: somebody has decided that the rest can do without it."""
    left = (member for member in group.members if member.state is not State.DONE and not member.skipped)
    members = (_without_held(member) for member in left)
    return replace(group, members=tuple(member for member in members if member.members or not member.tally))


async def _require_jobs_ended(database: Database, repeat: Repeat) -> None:
    """Any watch of the same command in the same folder counts, since it may be an earlier repeat of this one."""

    def command(stored: StoredDefinition) -> str:
        return json.dumps([stored.folder, stored.keys.get("exec")])

    commands = {command(repeat.definitions[job.id]) for job in repeat.jobs}
    for job_id in await ids_of_jobs(database, {job.target for job in repeat.jobs}):
        with suppress(queries.UnknownWatch):  # it was deleted meanwhile
            if command(await queries.definition(database, job_id)) not in commands:
                continue
            job = await queries.watch(database, job_id)
            if running := jobs.running_jobs(database.home, [job]):
                raise Refusal(f"the job of {job.name} (watch {job.id}) is still running, as pid {running[0].pid}")
            if job.active and (job_id in repeat.definitions or not job.queued):
                raise Refusal(f"the job of {job.name} (watch {job.id}) has yet to end")


def _admitted(database: Database, config: Config, repeat: Repeat) -> Batch:
    stored = repeat.definitions[repeat.watch.id]
    environment = watches.environment_for_copy(database, stored)
    hidden = TypedSecrets(environment.hidden, environment.env)
    hidden.notice([each.keys for each in repeat.definitions.values()])
    admitter = _RepeatAdmitter(database.home, config, environment, hidden, origin="dashboard")
    with admitter.masking_refusals():
        admitted = admitter.admit_repeat(repeat)
    return Batch((admitted,), replace(environment, hidden=hidden.values), config)


class _RepeatAdmitter(Admitter):
    """Puts stored keys through the checks of a new watch, with today's config and presets."""

    def admit_repeat(self, repeat: Repeat) -> Admitted:
        stored = repeat.definitions[repeat.watch.id]
        kept = stored.add_context
        # What a connector supplied when it registered the original, and can't be looked up afresh.
        given = AddContext(
            warnings=kept.warnings if "http" in stored.keys else (),
            fixed=kept.fixed,
            quiet=kept.quiet,
            link=kept.link,
            outside=kept.outside,
            withheld=kept.withheld,
        )
        return replace(self._tree(self._expanded(repeat.watch, repeat), given, outermost=True), source=stored.source)

    def _expanded(self, watch: Watch, repeat: Repeat) -> Expanded:
        stored = repeat.definitions[watch.id]
        keys, preset = _keys(watch, repeat), stored.add_context.preset
        revealed: Any = self.hidden.reveal(keys)
        return Expanded(
            keys=revealed,
            concealed={key: value for key, value in keys.items() if value != revealed[key]},
            variables=stored.add_context.variables,
            defaults={key: preset[key] for key in _FROM_GROUP if key in preset and watch.parent},
            members=tuple(self._expanded(member, repeat) for member in watch.members),
        )


def _keys(watch: Watch, repeat: Repeat) -> dict[str, Any]:
    keys = dict(repeat.definitions[watch.id].keys)
    if watch.after is None:  # what it waited for has held, and may have been cleared since
        keys.pop("after", None)
    if repeat.only_not_held and watch.tally:
        # Those that held still count. If they were enough, the question is about all the others.
        if keys.pop("need", None) is not None and (lacking := needed(watch.tally) - watch.tally.held) > 0:
            keys["need"] = lacking
        if watch is repeat.watch:
            keys["name"] = watch.name.removesuffix(_PARTIAL_SUFFIX) + _PARTIAL_SUFFIX
    return keys
