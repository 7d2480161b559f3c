"""Going on from an ended watch: a retry, a rollback, or running it afresh.

The new watch is made from each member's stored keys, not from the definition as it was written. So it has the same
members, with their edits, whatever has become of a file of hosts.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from watchtui._control import admission_checks as checks
from watchtui._control.admitted import load_definition
from watchtui._control.jobs import running_jobs, with_job_ends
from watchtui._control.left_over_jobs import refuse_repeats
from watchtui._control.waiting import wake_runner
from watchtui._core.definitions.stored import DAMAGED, StoredDefinition
from watchtui._core.errors import Refusal, UnknownWatch
from watchtui._core.membership import NoUndo
from watchtui._core.parsing.fields import Fields
from watchtui._core.phases import Phase
from watchtui._core.secrets.masking import TypedSecrets
from watchtui._core.text.templates import tokens
from watchtui._core.verdicts.groups import reruns
from watchtui._core.verdicts.groups.unit_of_work import id_of
from watchtui._core.verdicts.outbox import Status
from watchtui._core.watch import Watch, with_members
from watchtui._home.config import Config
from watchtui._home.environment import Environment, load_environment
from watchtui._store import adding, queries
from watchtui._store.database import Database, outdated_runner_replaced
from watchtui._store.housekeeping import ENVIRONMENT_DAYS
from watchtui._store.rows import watch_from


class NeedsConsent(Refusal):
    """A retry may repeat something that was done, or keep something that was undone. `yes` lets it."""


class EnvironmentGone(Refusal):
    """The watch's own folder and environment are no longer kept. `here` uses this process's."""


class Rerun(NamedTuple):
    """A new watch that is ready to be stored. It still has the ids of the one that it is made from."""

    watch: Watch
    definitions: Mapping[int | None, StoredDefinition]
    # None if the files that its definitions name are still there.
    environment: Environment | None

    @property
    def jobs(self) -> list[Watch]:
        """Those that it would run if all goes well."""
        rolls_back = self.watch.rollback_of is not None
        return [each for each in self.watch.walk() if each.is_job and each.active and each.role.unwinds == rolls_back]


async def plan_retry(
    database: Database,
    config: Config,
    watch_id: int,
    *,
    start_from: str | None = None,
    skip: Sequence[str] = (),
    yes: bool = False,
    here: bool = False,
) -> Rerun:
    """It stores nothing. Raises Refusal."""
    old = await _newest_ended(database, watch_id, "retry")
    new = reruns.for_retry(old, database.now(), start_from=start_from, skip=skip)
    if not (yes or start_from):
        await _require_known_outcomes(database, old)
    return await _checked(database, config, new, here=here)


async def plan_rollback(
    database: Database, config: Config, watch_id: int, *, skip: Sequence[str] = (), here: bool = False
) -> Rerun:
    """It stores nothing. Raises Refusal."""
    old = await _newest_ended(database, watch_id, "roll back")
    return await _checked(database, config, reruns.for_rollback(old, database.now(), skip=skip), here=here)


async def plan_fresh_run(database: Database, config: Config, watch_id: int, *, here: bool = False) -> Rerun:
    """Of any watch, also one that is active or is a member. It stores nothing. Raises Refusal."""
    old = await _whole(database, watch_id)
    _require_jobs_ended(database, old)
    for job in (each for each in old.walk() if each.is_job and each.active and not each.role.unwinds):
        raise Refusal(f"the job of {job.name} (watch {job.id}) has yet to end")
    return await _checked(database, config, reruns.for_fresh_run(old, database.now()), here=here)


async def start(database: Database, config: Config, rerun: Rerun, *, start_runner: bool = True) -> Watch:
    """Store what was planned. Raises WatchtuiError."""
    new = rerun.watch, [rerun.definitions[each.id] for each in rerun.watch.walk()], None
    async with outdated_runner_replaced(database.home):
        [watch_id] = await adding.add(database, [new], rerun.environment, config.max_active)
        added = await queries.watch(database, watch_id)
    if start_runner:
        await wake_runner(database)
    return added


async def _whole(database: Database, watch_id: int) -> Watch:
    await queries.watch(database, watch_id, members=False)  # which also refuses an id that SQLite can't hold
    if not (rows := await database.read(queries.SELECT_TREE, watch_id)):
        raise UnknownWatch(watch_id)
    return with_members([watch_from(row) for row in rows])[0]


async def _newest_ended(database: Database, watch_id: int, verb: str) -> Watch:
    old = await _whole(database, watch_id)
    if old.root is not None:
        raise Refusal(f"watch {watch_id} is a part of watch {old.root}; {verb} that")
    if (newest := await queries.newest_run(database, watch_id)) != watch_id:
        raise Refusal(f"watch {newest} has gone on from watch {watch_id}, and only the newest run will do; {verb} that")
    if old.active:
        raise Refusal(f"watch {watch_id} has not ended; wait for it, or cancel it")
    _require_jobs_ended(database, old)
    return with_job_ends(database.home, old)


def _require_jobs_ended(database: Database, old: Watch) -> None:
    for job in running_jobs(database.home, [old]):
        if job.watch.phase is not Phase.SERVING:
            advice = f"wait for it, or end it with `watchtui cancel --kill {job.watch.id}`"
            raise Refusal(f"{job} is still running", flag_advice=advice)


async def _require_known_outcomes(database: Database, old: Watch) -> None:
    advice = "check, and then give --yes, or --from STEP to say where to go on"
    for job in (each for each in old.walk() if each.is_job and each.no_undo is NoUndo.UNKNOWN and not each.skipped):
        raise NeedsConsent(
            f"the outcome of {job.name} (watch {job.id}) is unknown, so it may have done its work", flag_advice=advice
        )
    for action in await queries.actions_of_runs(database, id_of(old)):
        if (
            action.payload.get("key") == "on_fail"
            and action.status is not Status.SKIPPED
            and not action.payload.get("gap")
        ):
            problem = f"on_fail of watch {action.watch_id} has run or is about to, and may have undone steps that held"
            raise NeedsConsent(problem, flag_advice=advice)


async def _checked(database: Database, config: Config, new: Watch, *, here: bool) -> Rerun:
    """Today's config may forbid what was allowed then."""
    definitions = await queries.definitions(database, id_of(new))
    if any(each.id not in definitions for each in new.walk()):
        raise UnknownWatch(id_of(new))  # it has just been deleted
    active = [definitions[each.id] for each in new.walk() if each.active]
    kept = dict(_environments(database, {each.environment for each in active}))
    environment = None
    if here or any(each.environment not in kept for each in active):
        environment = _stand_in(new, definitions[new.id], kept, here=here)
        definitions = {key: replace(each, folder=environment.folder) for key, each in definitions.items()}
    revealed = []
    for stored in active:
        hidden = (environment or kept[stored.environment]).hidden
        if not stored.keys:
            raise Refusal(f"watch {new.id} can't be run again: {DAMAGED}")
        if any(token.startswith("hidden.") and token not in hidden for token in tokens(stored.keys)):
            raise Refusal(f"a secret that was typed into watch {new.id} is no longer kept; add the watch again")
        definition = load_definition(stored.keys, stored.add_context, TypedSecrets(hidden))
        checks.check_read_only(definition, Fields(stored.keys), config)
        checks.check_channels(definition, Fields(stored.keys), config)
        revealed.append(definition.keys)
    await refuse_repeats(database, revealed, definitions[new.id].folder, or_else="")
    return Rerun(new, definitions, environment)


def _environments(database: Database, names: set[str]) -> Iterator[tuple[str, Environment]]:
    for name in names:
        try:
            yield name, load_environment(database.home, name)
        except (FileNotFoundError, IsADirectoryError, ValueError):
            continue


def _stand_in(new: Watch, stored: StoredDefinition, kept: Mapping[str, Environment], *, here: bool) -> Environment:
    """This process's variables. A watch without jobs does no harm with those, in its own folder."""
    hidden = {token: value for each in kept.values() for token, value in each.hidden.items()}
    if here:
        return replace(Environment.here(), hidden=hidden)
    if any(each.is_job and each.active for each in new.walk()):
        problem = (
            f"the folder and environment of watch {new.id} are no longer kept; "
            f"they are for {ENVIRONMENT_DAYS} days, if it didn't hold or has an undo"
        )
        raise EnvironmentGone(problem, flag_advice="add --here to use this folder and environment")
    return replace(Environment.here(), folder=stored.folder, hidden=hidden)
