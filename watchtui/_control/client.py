"""The one client of stored watches. The command line, the dashboard, assistants and Python all come through here."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from watchtui._control import jobs
from watchtui._control.admitted import Batch
from watchtui._control.left_over_jobs import refuse_repeats_in
from watchtui._control.new_watches import prepared
from watchtui._control.readers import Readers
from watchtui._control.waiting import endings as events
from watchtui._control.waiting import verdicts as wait
from watchtui._control.waiting import wake_runner
from watchtui._core.definitions.stored import StoredDefinition
from watchtui._core.errors import Refusal, UnknownWatch, WatchtuiError
from watchtui._core.phases import FOLLOWED, GIVEN_UP
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.printable import cut, one_line
from watchtui._core.verdicts.groups import clocks, members, orders, polling
from watchtui._core.verdicts.groups.timers import LONGEST_PAUSE
from watchtui._core.verdicts.groups.undo_record import not_cleaned_up
from watchtui._core.verdicts.groups.unit_of_work import UnitOfWork, id_of
from watchtui._core.watch import Watch
from watchtui._home.environment import Environment, load_environment
from watchtui._store import adding, housekeeping, outbox, queries, vacuum
from watchtui._store.database import Database, outdated_runner_replaced
from watchtui._store.format import StoreError
from watchtui._store.jobs import folder_of
from watchtui._store.stored_watches import unit_of_work
from watchtui._system.supervisor.folder import JobFolder
from watchtui._system.users import user_name

__all__ = ["events", "wait", "wake_runner"]

_LONGEST_NOTE = 4000

Order = Callable[[UnitOfWork, int], Awaitable[object]]
# Ends a job, and says whether it has gone. The simulation gives its own.
EndJob = Callable[[JobFolder], Awaitable[bool]]


class GivenUp(NamedTuple):
    """The result of a cancel, a skip or a deletion. Each job is in one of the lists."""

    watches: list[Watch]
    killed: list[jobs.RunningJob]
    left_running: list[jobs.RunningJob]


async def add(
    database: Database, batch: Batch, *, start: bool = True, again: bool = False, readers: Readers | None = None
) -> list[Watch]:
    """Without `start` no runner is started, except in place of an outdated one.

    Without `again`, a job is refused if the same one still runs from an earlier watch.
    """
    if not again:
        await refuse_repeats_in(database, batch)
    if any(each.definition.needs_first_look for top in batch.watches for each in top.walk()):
        polled = (
            each for top in batch.watches for each in top.walk() if not (each.members or each.placement.role.unwinds)
        )
        await adding.check_room(database, batch.config.max_active, sum(1 for _ in polled))  # before any target is asked
    new = await prepared(batch, readers or Readers(database.home, lambda: batch.config, database.now), first_polls=True)
    async with outdated_runner_replaced(database.home):
        ids = await adding.add(database, new, batch.environment, batch.config.max_active)
        added = await queries.several(database, ids)
    if start:
        await wake_runner(database)
    return added


async def cancel(
    database: Database,
    watch_ids: Sequence[int],
    *,
    kill: bool = False,
    keep: bool = False,
    now: bool = False,
    end_job: EndJob | None = None,
) -> GivenUp:
    """A running job needs `kill` or `keep`. `kill` also reaches the jobs of a watch that has ended. See `orders`."""
    over = await _jobs_that_are_over(database, watch_ids)
    return await _give_up(
        database, watch_ids, partial(orders.cancel, kill=kill, keep=keep or over, now=now), end_job, kill=kill
    )


async def skip(
    database: Database, watch_ids: Sequence[int], *, kill: bool = False, end_job: EndJob | None = None
) -> GivenUp:
    """With `kill`, their jobs are ended, and the next step waits for that."""
    over = await _jobs_that_are_over(database, watch_ids)
    result = await _give_up(database, watch_ids, partial(orders.skip, kill=kill, ended_jobs=over), end_job, kill=kill)

    async def skipped(watch: Watch) -> Watch:
        """A watch that a group only wraps is skipped together with that group."""
        return (
            await skipped(await queries.watch(database, watch.parent)) if watch.parent and not watch.skipped else watch
        )

    return result._replace(watches=[await skipped(watch) for watch in result.watches])


async def delete(
    database: Database,
    watch_ids: Sequence[int],
    *,
    kill: bool = False,
    keep: bool = False,
    end_job: EndJob | None = None,
) -> GivenUp:
    """An active watch is thereby cancelled, and an ended one's messages still go out."""
    over = await _jobs_that_are_over(database, watch_ids)

    async def check(work: UnitOfWork, watch_id: int, *, keep: bool) -> Watch:
        if (watch := await work.get(watch_id)).root not in (None, *watch_ids):
            raise Refusal(f"watch {watch_id} is a member of watch {watch.root}; cancel or skip it, or delete that")
        tree = await work.tree(watch)
        if watch.active and (any(each.unwinding for each in tree.walk()) or any(not_cleaned_up(tree))):
            advice = f"`watchtui cancel {watch_id}` runs them, and with --now leaves them out"
            raise Refusal(f"watch {watch_id} has undo or cleanup steps still to run", flag_advice=advice)
        for job in (each for each in tree.walk() if each.job_runs and not keep and each.id not in over):
            raise orders.JobIsRunning(job)
        return tree

    async def end_jobs(work: UnitOfWork, watch_id: int) -> None:
        await check(work, watch_id, keep=True)
        await orders.cancel(work, watch_id, kill=True, now=True)

    killed = (await _give_up(database, watch_ids, end_jobs, end_job, kill=True)).killed if kill else []
    async with unit_of_work(database) as (work, watches):
        trees = [await check(work, watch_id, keep=keep) for watch_id in dict.fromkeys(watch_ids)]
        gone = {id_of(each): each for tree in trees for each in tree.walk()}
        for watch in gone.values():
            if watch.phase in GIVEN_UP:
                why = "not run: its watch was deleted while the job still ran"
                await outbox.fail_actions_of(watches.transaction, id_of(watch), why, work.now)
            for waiting in (each for each in await watches.waiting_for(id_of(watch)) if each.id not in gone):
                why = f"it was to come after watch {watch.id}, which was deleted"
                await members.never_begin(work, work.known(waiting), why)
        left = jobs.running_jobs(database.home, trees)
        await housekeeping.remove(watches.transaction, [id_of(tree) for tree in trees if tree.parent is None])
    await vacuum.release_free_pages(database)
    await _clear_up(
        database, may_need_runner=watches.made_work or any(each.phase in GIVEN_UP for each in gone.values())
    )
    return GivenUp([], killed, left)


async def answer(database: Database, watch_id: int, *, approved: bool, note: str = "") -> Watch:
    """Approve or reject a question, given by its id or by that of a group with only that one open."""
    mask = Mask()
    with suppress(OSError, ValueError):
        mask = Mask(load_environment(database.home, (await queries.definition(database, watch_id)).environment).secrets)
    async with unit_of_work(database) as (work, _):
        words = cut(mask.text(one_line(note).strip()), _LONGEST_NOTE)
        question = await orders.answer(work, watch_id, approved=approved, who=user_name(), note=words)
    await wake_runner(database)
    return question


async def pause(database: Database, watch_ids: Sequence[int], seconds: float | None = None) -> list[Watch]:
    await _order(database, watch_ids, partial(clocks.pause, seconds=seconds or LONGEST_PAUSE))
    return await queries.several(database, watch_ids)


async def resume(database: Database, watch_ids: Sequence[int]) -> list[Watch]:
    await _order(database, watch_ids, clocks.resume)
    await wake_runner(database)
    return await queries.several(database, watch_ids)


async def extend(database: Database, watch_id: int, seconds: float) -> Watch:
    await _order(database, [watch_id], partial(clocks.extend, seconds=seconds))
    await wake_runner(database)
    return await queries.watch(database, watch_id)


def environment_for_copy(database: Database, stored: StoredDefinition) -> Environment:
    """The original's environment if its file is still kept, or else its folder with this process's variables."""
    try:
        return load_environment(database.home, stored.environment)
    except (OSError, ValueError):
        return replace(Environment.here(), folder=stored.folder)


async def poll_now(database: Database, watch_ids: Collection[int]) -> None:
    await housekeeping.request_poll(database, watch_ids)


async def mark_seen(database: Database, watch_ids: Collection[int], *, failures_too: bool = False) -> None:
    """A watch whose action failed stays unseen, unless the caller has shown that too.

    A verdict can still be read from a database that can't be written, so a failure here is ignored.
    """
    with suppress(StoreError):
        await housekeeping.mark_seen(database, watch_ids, failures_too=failures_too)


async def _order(database: Database, watch_ids: Sequence[int], order: Order) -> bool:
    """One transaction for all of them. Returns whether it has made work for a runner."""
    async with unit_of_work(database) as (work, watches):
        for watch_id in dict.fromkeys(watch_ids):
            await order(work, watch_id)
    return watches.made_work


async def _jobs_that_are_over(database: Database, watch_ids: Sequence[int]) -> set[int]:
    """Those whose end is not on record yet, as when there is no runner."""
    started = (each for top in await queries.several(database, watch_ids) for each in top.walk() if each.job_runs)
    return {id_of(job) for job in started if folder_of(database.home, job).status().is_over}


async def _give_up(
    database: Database, watch_ids: Sequence[int], order: Order, end_job: EndJob | None, *, kill: bool
) -> GivenUp:
    """The order comes first, so a job's death is never judged. This process then does the killing, runner or none."""
    before = (
        jobs.running_jobs(database.home, await queries.several(database, watch_ids), leftovers=True) if kill else []
    )
    made_work = await _order(database, watch_ids, order)
    ended = [each for top in await queries.several(database, watch_ids) for each in top.walk() if not each.active]
    # One may have started just before the order, and one may be ended by the runner before it is looked for here.
    found = [*before, *jobs.running_jobs(database.home, ended, leftovers=True)] if kill else []
    doomed = {job.watch.id: job for job in found if job.watch.id in {each.id for each in ended}}
    survivors = await _end_jobs(database, list(doomed.values()), end_job)
    await _record_ends(database, [each for each in ended if each.is_job and each.phase in FOLLOWED])
    await _clear_up(database, may_need_runner=made_work)
    for job in survivors:
        raise WatchtuiError(
            f"{job} could not be killed; it may belong to another user, or its host may be out of reach"
        )
    watches = await queries.several(database, watch_ids)
    left = [job for job in jobs.running_jobs(database.home, watches) if not job.watch.active]
    return GivenUp(watches, list(doomed.values()), left)


async def _end_jobs(
    database: Database, doomed: Sequence[jobs.RunningJob], end_job: EndJob | None
) -> list[jobs.RunningJob]:
    """Returns those that could not be ended."""
    if not doomed:
        return []
    from watchtui._targets.supervised import job_control

    end_job = end_job or job_control.end_job
    gone = await asyncio.gather(*(end_job(folder_of(database.home, job.watch)) for job in doomed))
    return [job for job, has_gone in zip(doomed, gone, strict=True) if not has_gone]


async def _record_ends(database: Database, followed: Sequence[Watch]) -> None:
    statuses = {id_of(job): folder_of(database.home, job).status() for job in followed}
    over = {key: status for key, status in statuses.items() if status.is_over and status.may_have_run}

    async def record(work: UnitOfWork, watch_id: int) -> None:
        status = over[watch_id]
        with suppress(UnknownWatch):
            await polling.job_ended(work, watch_id, status.exit and status.exit.code, ran=True, killed=status.killed)

    if over:
        await _order(database, list(over), record)


async def _clear_up(database: Database, *, may_need_runner: bool) -> None:
    with suppress(StoreError):  # the change itself is made, and the next runner does this too
        await housekeeping.remove_unused_environments(database)
        if may_need_runner and (await queries.counts(database)).work:
            await wake_runner(database)
        await jobs.clear_up(database)
