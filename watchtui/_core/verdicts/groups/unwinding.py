"""Ending a group: from its last step that ran back to its first, `undo` if the outcome is bad, and then `cleanup`.

A group unwinds once when it has reached its outcome. If that undoes nothing and a group around it doesn't hold, it
unwinds once more, in the phase UNDOING. So its `undo` steps stay queued until the outermost group ends.
"""

import math

from watchtui._core.membership import NoUndo, Role, Rollback, Unwinding
from watchtui._core.phases import GIVEN_UP, Phase
from watchtui._core.verdicts.groups import members, wording
from watchtui._core.verdicts.groups.earlier_runs import prepare_to_run
from watchtui._core.verdicts.groups.telling import tell
from watchtui._core.verdicts.groups.timers import GIVEN_UP_SECONDS
from watchtui._core.verdicts.groups.undo_record import guards_to_raise, is_settled, not_undone
from watchtui._core.verdicts.groups.unit_of_work import UnitOfWork, id_of, is_counted
from watchtui._core.verdicts.groups.values import values_for
from watchtui._core.watch import Reason, State, Watch, copy_with


async def begin_unwinding(work: UnitOfWork, tree: Watch, state: State, reason: Reason | None, *, undoing: bool) -> None:
    """`tree` is the group with all its members, and the state and the reason are its outcome."""
    assert tree.policy is not None
    guards = tuple(map(id_of, guards_to_raise(tree))) if undoing and tree.policy.unwinds else ()
    unwinding = Unwinding(tree.policy.size - 1 if tree.policy.unwinds else -1, undoing, state, reason, guards)
    await work.update(tree, phase=Phase.UNWINDING if tree.active else Phase.UNDOING, unwinding=unwinding, due_at=None)
    if undoing and tree.parent is None and tree.rollback_of is None and any(not_undone(tree)):
        cause = wording.detail(copy_with(tree, state=state, reason=reason))
        await tell(work, tree, "rolling back", f"rolling back: {cause}")


async def unwind(work: UnitOfWork, group: Watch) -> None:
    """Go on for as long as that needs no waiting."""
    assert group.policy is not None
    go_on = _next_of_steps if group.policy.in_order else _next_of_fleet
    while (unwinding := (group := await work.get(group.id)).unwinding) and unwinding.at >= 0:
        if not await go_on(work, group, unwinding):
            return
    if unwinding and not group.counts.under_way:
        await _finish(work, group, unwinding)


async def _next_of_steps(work: UnitOfWork, group: Watch, unwinding: Unwinding) -> bool:
    """Make one move. False if it must wait. Looking at a step a second time changes nothing."""
    if group.counts.under_way:
        return False
    if unwinding.guards and _may_undo(unwinding):
        if (guard := await work.get(unwinding.guards[0])).active:
            return await _run(work, group, guard)
        unwinding = unwinding if guard.state is State.DONE else _noting(unwinding, Rollback.FAILED)
        await work.update(group, unwinding=unwinding._replace(guards=unwinding.guards[1:]))
        return True
    if (step := await work.member(group, unwinding.at)).ran or step.ran_before:
        if _may_undo(unwinding) and (tree := await _to_undo(work, step)):
            return await _run(work, group, tree)
        if unwinding.undoing or (step.rollback is Rollback.FAILED and not step.skipped):
            unwinding = _noting(unwinding, step.rollback)
        if _may_undo(unwinding) and (undo := await work.linked(step, step.links.undo)):
            if undo.active:
                await prepare_to_run(work, step, undo)
                return await _run(work, group, undo)
            unwinding = _noting(unwinding, Rollback.DONE if is_settled(undo) else Rollback.FAILED)
        raised = (again := await work.linked(step, step.links.again)) and again.ran
        link = step.links.cleanup_again if raised else step.links.cleanup
        if (step.ran or raised) and (cleanup := await work.linked(step, link)):
            if cleanup.active:
                await work.update(group, unwinding=unwinding)
                await prepare_to_run(work, step, cleanup)
                return await _run(work, group, cleanup)
            if cleanup.state is not State.DONE and not (cleanup.skipped or cleanup.kept):
                unwinding = unwinding._replace(cleanup_failed=True)
    await work.update(group, unwinding=unwinding._replace(at=unwinding.at - 1))
    return True


async def _next_of_fleet(work: UnitOfWork, group: Watch, unwinding: Unwinding) -> bool:
    """Members that ran side by side don't depend on one another, so one that can't be undone stops no other."""
    assert group.policy is not None
    if not unwinding.undoing:
        await work.update(group, unwinding=unwinding._replace(at=-1))
        return True
    if group.counts.under_way >= (group.policy.parallel or max(group.policy.waves, default=math.inf)):
        return False
    if tree := await _to_undo(work, await work.member(group, unwinding.at)):
        return await _run(work, group, tree)
    await work.update(group, unwinding=unwinding._replace(at=unwinding.at - 1))
    return True


def _may_undo(unwinding: Unwinding) -> bool:
    """Once an `undo` has failed no earlier step is undone, since it may depend on that one."""
    return unwinding.undoing and unwinding.rollback is not Rollback.FAILED


def _noting(unwinding: Unwinding, rollback: Rollback | None) -> Unwinding:
    return unwinding if unwinding.rollback is Rollback.FAILED or not rollback else unwinding._replace(rollback=rollback)


async def _to_undo(work: UnitOfWork, member: Watch) -> Watch | None:
    """The member with all below it, if it is a group that has yet to be undone."""
    if not (member.policy and member.policy.unwinds) or member.rollback or member.phase is Phase.UNDOING:
        return None
    return tree if any(not_undone(tree := await work.tree(member))) else None


async def _run(work: UnitOfWork, group: Watch, member: Watch) -> bool:
    """Begin an `undo`, a `cleanup` or a guard, or begin to undo a member. Nothing is unwound beside a given-up job."""
    if group.counts.outlived:
        return await _wait_for_jobs(work, group)
    words = wording.progress(group, member) if member.active else f"rolling back: {member.name}"
    await work.update(group, due_at=None, progress=words if group.active else None, sees=words)
    if member.active:
        await members.take_turn(work, await work.get(member.id))
    else:
        await begin_unwinding(work, member, member.state, member.reason, undoing=True)
    return True


async def _wait_for_jobs(work: UnitOfWork, group: Watch) -> bool:
    """True once the wait is over, and the unwinding has failed."""
    assert group.unwinding is not None
    if group.due_at is None:
        jobs = [each for each in await work.subtree(group) if each.is_job and each.phase in GIVEN_UP]
        due_at = min((job.ended_at or work.now for job in jobs), default=work.now) + GIVEN_UP_SECONDS
        words = "waiting for a job to end before anything is undone or cleaned up"
        group = await work.update(group, due_at=due_at, progress=words if group.active else None, sees=words)
        if due_at > work.now and (job := next((job for job in jobs if job.phase is Phase.OUTLIVED), None)):
            advice = f"; `watchtui cancel --kill {job.id}` ends it" * work.watches.stored
            words = f"the job still runs, so nothing is undone or cleaned up yet{advice}"
            await tell(work, job, "waits for a job", words)
    if work.now < (group.due_at or 0):
        return False
    assert group.unwinding is not None
    unwinding = _noting(group.unwinding, Rollback.FAILED) if group.unwinding.undoing else group.unwinding
    await work.update(group, unwinding=unwinding._replace(at=-1, cleanup_failed=True), due_at=None)
    return True


async def _finish(work: UnitOfWork, group: Watch, unwinding: Unwinding) -> None:
    tree = await work.tree(group)
    assert tree.policy is not None
    for member in () if tree.policy.in_order else tree.steps:
        if unwinding.undoing or (member.rollback is Rollback.FAILED and not member.skipped):
            unwinding = _noting(unwinding, member.rollback)
    if group.active and group.parent is None:
        await _close_tree(work, tree)
        tree = await work.tree(group)
    phase = phase_at_rest(tree)
    rollback = unwinding.rollback and Rollback(unwinding.rollback)
    if not group.active:
        await work.update(group, phase=phase, unwinding=None, rollback=rollback, due_at=None, sees="")
        return
    tree = copy_with(tree, unwinding=None, rollback=rollback, ended_at=work.now, values=await values_for(work, group))
    ended = _with_outcome(tree, unwinding)
    # Whoever cancels knows of it, but not that the cleaning up failed, or what is left to undo.
    is_news = wording.failed_unwinding(ended, Role.CLEANUP) or (group.parent is None and any(not_undone(ended)))
    silent = bool(group.schedule.cancelled) and not is_news
    await members.end(work, ended, phase, silent=silent)


def phase_at_rest(group: Watch) -> Phase:
    """Of a group that has its verdict, and is not being undone."""
    return Phase.OUTLIVED if group.counts.outlived else Phase.ENDED if group.begun else Phase.UNREACHED


async def _close_tree(work: UnitOfWork, root: Watch) -> None:
    """The outermost group ends: so do the `undo` and `cleanup` steps that weren't needed, and servers with `kill`."""
    for each in root.walk():
        if each.phase is Phase.SERVING and each.kill:
            await work.update(each, phase=Phase.KILLING)
        elif each.phase is Phase.QUEUED and (each := await work.get(each.id)).active:
            await members.never_begin(work, each, "not needed", cancelled=True)


def _with_outcome(tree: Watch, unwinding: Unwinding) -> Watch:
    """An `undo` that holds never makes a bad outcome good. A `cleanup` that doesn't makes a good one bad."""
    state, reason = State(unwinding.state), Reason(unwinding.reason) if unwinding.reason else None
    if tree.rollback_of is not None:
        cleanups = wording.failed_unwinding(tree, Role.CLEANUP)
        if state is State.DONE and (tree.rollback is Rollback.FAILED or cleanups):
            state, reason = State.FAILED, Reason.FAIL_CONDITION
        return copy_with(tree, state=state, reason=reason, detail=wording.rollback_detail(tree))
    if state is State.DONE and unwinding.cleanup_failed:
        state, reason = State.FAILED, Reason.FAIL_CONDITION
        tree = copy_with(tree, no_undo=NoUndo.CLEANUP)
    tree = copy_with(tree, state=state, reason=reason, polls=sum(each.polls for each in tree.members))
    return _speaking_for_member(copy_with(tree, detail=tree.schedule.cancelled or wording.detail(tree)))


def _speaking_for_member(tree: Watch) -> Watch:
    """A group has the exit code and the output of its cause, and one that only wraps a watch has all that it read."""
    assert tree.policy is not None
    if tree.policy.wraps:
        inner = next(each for each in tree.steps if is_counted(each, tree))
        memory = copy_with(tree.memory, captured=inner.memory.captured)
        tree = copy_with(tree, last=inner.last, error=inner.error, memory=memory, cycles=inner.cycles)
        tree = _with_output_of(tree, inner)
        if inner.message and inner.state is tree.state and not inner.message.startswith(f"{inner.name}: "):
            tree = copy_with(tree, message=inner.message)
    cause = None if tree.state is State.DONE else next(wording.causes(tree), None)
    return _with_output_of(tree, cause.watch) if cause else tree


def _with_output_of(group: Watch, member: Watch) -> Watch:
    explanation = copy_with(group.explanation, output=member.explanation.output, tail=member.explanation.tail)
    return copy_with(group, exit_code=member.exit_code, explanation=explanation)
