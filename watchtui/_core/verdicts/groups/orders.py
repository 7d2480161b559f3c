"""The orders that end something: cancel, skip, and the answer to a question."""

from collections.abc import Collection
from itertools import islice

from watchtui._core.errors import Refusal
from watchtui._core.membership import NoUndo, Role, Rollback
from watchtui._core.phases import Phase
from watchtui._core.verdicts.groups import members
from watchtui._core.verdicts.groups.clocks import lift_pause
from watchtui._core.verdicts.groups.undo_record import not_undone
from watchtui._core.verdicts.groups.unit_of_work import UnitOfWork, id_of, is_counted, is_step
from watchtui._core.verdicts.groups.wording import PATH_SEPARATOR, below
from watchtui._core.watch import Note, Reason, Watch, copy_with


class JobIsRunning(Refusal):
    """An order would give up a running job, and doesn't say whether to end it."""

    def __init__(self, job: Watch, advice: str = "add --kill to end the job, or --keep to leave it running") -> None:
        super().__init__(f"the job of watch {job.id} ({job.name}) is running", flag_advice=advice)


async def cancel(
    work: UnitOfWork, watch_id: int, *, kill: bool = False, keep: Collection[int] | bool = False, now: bool = False
) -> None:
    """`cleanup` steps run, unless it is `now`. With `kill`, jobs are ended, also those of a watch that has ended.

    Without `kill`, a running job is refused unless `keep` is true or has its id.
    """
    watch = await work.get(watch_id)
    # A `cleanup` is left to do its work.
    spared = None if now or watch.role is Role.CLEANUP else Role.CLEANUP
    jobs = [each for each in await work.subtree(watch) if each.job_runs and not (each.active and each.role is spared)]
    if watch.active and not kill and keep is not True:
        for job in (job for job in jobs if job.id not in (keep or ())):
            raise JobIsRunning(job)
    if watch.active:
        await lift_pause(work, watch)
        if watch.phase is not Phase.UNWINDING:
            await work.update(watch, no_undo=NoUndo.CANCELLED)
        await _stop_undoing(work, watch, kill=kill, cleanup_too=now)
        await members.cancel(work, watch, "cancelled", kill=kill)
    if kill:
        await _kill(work, jobs)


async def _stop_undoing(work: UnitOfWork, watch: Watch, *, kill: bool, cleanup_too: bool) -> None:
    for each in await work.subtree(watch):
        if (unwinding := each.unwinding) and unwinding.undoing:
            failed = Rollback.FAILED if any(not_undone(await work.tree(each))) else unwinding.rollback
            await work.update(each, unwinding=unwinding._replace(undoing=False, rollback=failed))
            work.unsettled[id_of(each)] = None
        if each.id == watch.id or not (each := await work.get(each.id)).active:
            continue
        if not is_step(each, await work.get(each.parent)):
            under_way = each.phase is not Phase.QUEUED
            if (each.role is Role.UNDO and under_way) or (each.role is Role.CLEANUP and cleanup_too):
                await work.update(each, no_undo=NoUndo.CANCELLED if under_way else None)
                await members.cancel(work, each, "cancelled", kill=kill)
                work.unsettled[each.parent or 0] = None


async def _kill(work: UnitOfWork, jobs: list[Watch]) -> None:
    for job in jobs:
        if (await work.get(job.id)).phase in (Phase.OUTLIVED, Phase.SERVING):
            await work.update(job, phase=Phase.KILLING)


async def skip(work: UnitOfWork, watch_id: int, *, kill: bool = False, ended_jobs: Collection[int] = ()) -> None:
    """Take a member out of its group's count. One that has ended keeps its verdict.

    A running job needs `kill`, and the next member waits until it has ended. `ended_jobs` are known to run no more.
    """
    watch = await work.get(watch_id)
    if watch.parent is None:
        raise Refusal(f"watch {watch.id} is in no group, so there is no count to take it out of; cancel it")
    group = await work.get(watch.parent)
    if group.policy and group.policy.wraps and group.parent is not None and is_counted(watch, group):
        await skip(work, id_of(group), kill=kill, ended_jobs=ended_jobs)  # to the user, the two are one
        return
    if is_step(watch, group) and (not group.active or group.unwinding):
        raise Refusal(f"watch {watch.id} is in group {watch.parent}, which has ended; a verdict stays as it is")
    if not (is_step(watch, group) or watch.active):
        raise Refusal(f"watch {watch.id} has ended; a verdict stays as it is")
    inside = await work.subtree(watch)
    require_no_question(watch, group, inside)
    jobs = [each for each in inside if each.job_runs and each.phase is not Phase.SERVING]
    for job in (job for job in jobs if not kill and job.id not in ended_jobs):
        raise JobIsRunning(job, "add --kill to end the job")
    await _pass_baselines_on(work, watch)
    if watch.begun:  # skipping a step that had begun says that the next may begin now, however late that is
        for above in await work.groups_above(watch):
            await work.update(above, schedule=above.schedule._replace(late=False))
    await lift_pause(work, watch)
    await members.cancel(work, watch, "skipped", kill=kill)
    await work.update(watch, skipped=True)
    await _kill(work, jobs if kill else [])


def require_no_question(member: Watch, group: Watch, inside: Collection[Watch]) -> None:
    """No question can be skipped. A host of a fleet can, with all that its own questions guard."""
    if group.kind == "each" and member.is_group and member.role is not Role.BETWEEN:
        return
    for question in inside:
        if (
            question.kind == "approve"
            and question.verdict != "predicate-holds"
            and question.role.unwinds == member.role.unwinds
        ):
            raise Refusal(f'"{question.name}" is a question, which only an answer gets past; approve or reject it')


async def _pass_baselines_on(work: UnitOfWork, skipped: Watch) -> None:
    """The baselines that were to be taken before a skipped step are taken before the step after it."""
    following, step = None, skipped
    for group in await work.groups_above(skipped):
        if group.policy and group.policy.in_order and step.position + 1 < group.policy.size:
            following = await work.member(group, step.position + 1)
            break
        step = group
    left_out = [id_of(each) for each in (await work.tree(skipped)).walk_steps()]  # its `undo` and `cleanup` still run
    for waiting in await work.watches.waiting_for_baseline(left_out):
        await work.update(work.known(waiting), baseline_due=(following or waiting).id)


async def answer(work: UnitOfWork, watch_id: int, *, approved: bool, who: str, note: str = "") -> Watch:
    """Answer a question, which may be given as a group that has only that one open. Returns the question."""
    watch = await work.get(watch_id)
    asking = [each for each in await work.subtree(watch) if each.phase is Phase.ASKING]
    if len(asking) > 1:
        found = (each for each in below(await work.tree(watch)) if each.watch.phase is Phase.ASKING)
        listed = "; ".join(
            ": ".join(filter(None, [str(question.id), PATH_SEPARATOR.join(path[:-1]), question.sees]))
            for path, question in islice(found, 5)
        )
        raise Refusal(f"watch {watch.id} has {len(asking)} questions open, so give the id of one ({listed})")
    if not asking:
        if watch.kind != "approve":
            raise Refusal(f"watch {watch.id} has no question open")
        state = f"has ended ({watch.state})" if not watch.active else "has not been asked yet"
        raise Refusal(f"the question of watch {watch.id} {state}, so it can't be answered")
    question = asking[0]
    if question.paused_at is None and work.now >= (question.deadline or float("inf")):
        raise Refusal(f"the time for the question of watch {question.id} has run out")
    words = f"{'approved' if approved else 'rejected'} by {who}" + f": {note}" * bool(note)
    ended = members.with_verdict(question, None if approved else Reason.REJECTED, words, work.now)
    await members.end(work, copy_with(ended, notes=(*ended.notes, Note(work.now, words))), Phase.ENDED)
    return await work.get(question.id)
