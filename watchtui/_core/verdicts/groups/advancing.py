"""Working out all that follows from a change: which members begin, which groups end, and what comes `after`."""

from watchtui._core.membership import GroupPolicy, NoUndo, Role
from watchtui._core.phases import GIVEN_UP, Phase
from watchtui._core.verdicts.groups import members, wording
from watchtui._core.verdicts.groups.policy import can_hold, has_enough, is_decided, will_fail
from watchtui._core.verdicts.groups.timers import GIVEN_UP_SECONDS, is_overdue
from watchtui._core.verdicts.groups.undo_record import not_undone
from watchtui._core.verdicts.groups.unit_of_work import UnitOfWork, id_of, is_counted, share_of
from watchtui._core.verdicts.groups.unwinding import begin_unwinding, phase_at_rest, unwind
from watchtui._core.verdicts.messages import headline
from watchtui._core.watch import Reason, State, Watch, copy_with

_WORST_FIRST = (State.FAILED, State.ERRORED, State.TIMED_OUT, State.CANCELLED)
_NOT_WAITED_FOR = "cancelled, as its group had ended"


async def commit(work: UnitOfWork) -> None:
    """Settle whatever the changes so far have set off, and save it all."""
    while work.unsettled:
        watch = await work.get(work.unsettled.popitem()[0])
        if watch.unwinding:
            await unwind(work, watch)
        elif watch.policy and watch.phase is Phase.RUNNING:
            await _advance(work, watch, watch.policy)
        elif watch.policy and watch.phase in (Phase.ENDED, Phase.OUTLIVED):
            watch = await work.update(watch, phase=phase_at_rest(watch))
        if not watch.active:
            for waiting in await work.watches.waiting_for(id_of(watch)):
                await release(work, work.known(waiting), watch)
    await work.save()


async def release(work: UnitOfWork, waiting: Watch, earlier: Watch) -> None:
    """Begin a watch that comes `after` one that has ended, or end it."""
    if waiting.phase is not Phase.QUEUED:
        return
    if earlier.state is not State.DONE:
        why = f"it was to come after watch {earlier.id} ({earlier.name}: {headline(earlier)})"
        await members.never_begin(work, waiting, why)
    elif rolled_back := await rolled_back_with(work, earlier):
        await members.never_begin(work, waiting, f"it was to come after watch {earlier.id}, and {rolled_back}")
    elif earlier.phase in GIVEN_UP and work.now >= (earlier.ended_at or 0) + GIVEN_UP_SECONDS:
        await members.never_begin(work, waiting, f"the job of watch {earlier.id} still runs, an hour after its verdict")
    elif earlier.phase in GIVEN_UP:
        await work.update(earlier, due_at=(earlier.ended_at or 0) + GIVEN_UP_SECONDS)
        await work.update(waiting, sees=f"waiting for the job of watch {earlier.id} to end")
    else:
        await members.take_turn(work, waiting, late=earlier.late)


async def rolled_back_with(work: UnitOfWork, watch: Watch) -> str | None:
    """Why its verdict no longer says how things stand, if it or a group around it has begun to undo."""
    for each in (watch, *await work.groups_above(watch)):
        if each.rollback_of is not None:
            return f"that watch has been rolled back, by watch {each.id}"
        if each.rollback or (each.unwinding and each.unwinding.undoing and any(not_undone(await work.tree(each)))):
            return f"that watch is rolled back, as part of watch {each.id}"
    return None


async def _advance(work: UnitOfWork, group: Watch, policy: GroupPolicy) -> None:
    out_of_time = group.deadline is not None and work.now >= group.deadline and group.paused_at is None
    if not group.schedule.closed and not out_of_time:
        group = await _begin_members(work, group, policy)
    if not group.schedule.closed and await _is_decided(work, group, policy):
        group = await _close(work, group, policy)
    if group.counts.under_way:
        current = await work.member(group, group.schedule.current) if policy.in_order else None
        words = wording.progress(group, current)
        if (words, None) != (group.progress, group.due_at):
            await work.update(group, progress=words, sees=words, due_at=None)
    elif out_of_time:
        await _conclude(work, group, policy, "its group's time ran out", Reason.DEADLINE)
    elif group.schedule.closed or group.schedule.next >= policy.size:
        why = "an earlier step didn't hold" if policy.in_order else "its group could no longer hold"
        await _conclude(work, group, policy, why, Reason.NOT_RUN)
    elif group.due_at is not None and work.now >= group.due_at:
        await _conclude(work, group, policy, "a job before it still runs, an hour after its verdict", Reason.NOT_RUN)
    else:  # a job that was given up has the next member's place
        words = "waiting for a job to end before the next member begins"
        due_at = group.due_at or (None if group.deadline else work.now + GIVEN_UP_SECONDS)
        await work.update(group, progress=words, sees=words, due_at=due_at)


async def _is_decided(work: UnitOfWork, group: Watch, policy: GroupPolicy) -> bool:
    """Steps go on up to one that was cancelled ahead of its turn."""
    if not policy.in_order:
        return is_decided(policy, group.counts)
    latest = await work.member(group, group.schedule.next - 1) if group.schedule.next else None
    return latest is not None and not (latest.active or latest.skipped or latest.state is State.DONE)


async def _begin_members(work: UnitOfWork, group: Watch, policy: GroupPolicy) -> Watch:
    """Begin those that have a place. It reads no other member, so its cost is the same at any size."""
    while (schedule := group.schedule).next < policy.size and not await _is_decided(work, group, policy):
        counts = group.counts
        busy = counts.under_way + counts.outlived
        if busy >= policy.at_once or (policy.is_paced and counts.failing and will_fail(policy, counts)):
            break
        if (member := await work.member(group, schedule.next)).active:
            if member.wave != schedule.wave and busy:
                break
            if member.wave != schedule.wave and policy.waves and counts.not_held and not counts.held:
                return await _close(work, group, policy)  # nobody held in the first wave
            schedule = schedule._replace(wave=member.wave, current=member.position)
            await members.take_turn(work, member, late=schedule.late)
        group = await work.update(group, schedule=schedule._replace(next=schedule.next + 1))
    return group


async def _close(work: UnitOfWork, group: Watch, policy: GroupPolicy) -> Watch:
    """No further member begins. One that has begun a job goes on to its end, and so does any in a paced group."""
    await work.update(group, schedule=group.schedule._replace(closed=True))
    cuts_short = policy.fail_fast or not policy.is_paced
    for member in (await work.tree(group)).steps if group.counts.under_way or not policy.is_paced else ():
        if not member.active or member.role is Role.SERVER or share_of(member, group).failing:
            continue
        if policy.is_paced and not member.begun:
            await members.never_begin(work, member, "its group could no longer hold")
        elif cuts_short and not any(each.is_job and each.ran for each in member.walk()):
            await members.cancel(work, member, _NOT_WAITED_FOR)
    return await work.get(group.id)


async def _conclude(work: UnitOfWork, group: Watch, policy: GroupPolicy, why: str, otherwise: Reason) -> None:
    """No member is under way, and none will be. `otherwise` is the reason if those that are left are the only one."""
    holds = has_enough(policy, group.counts) and not group.schedule.cancelled
    for member in (await work.tree(group)).steps:
        if member.phase is Phase.QUEUED:
            await members.never_begin(work, member, why)
        if wording.was_not_reached(await work.get(member.id)):  # `max_failures` is for members that were run
            holds &= bool(policy.need or policy.percent)
    if (server := await work.member(group, 0)).role is Role.SERVER and server.active:
        await _leave_server(work, server, holds=holds)
    tree = await work.tree(group)
    deciding = [each for each in tree.steps if _decides(each, tree, holds=holds)]
    unreached = any(map(wording.was_not_reached, tree.steps))
    state, reason = (State.DONE, None) if holds else _bad_outcome(tree, deciding, otherwise if unreached else None)
    late = any(each.late for each in deciding)
    late |= not (holds or deciding) and otherwise is Reason.DEADLINE and is_overdue(group.deadline, work.now)
    no_undo = None if holds else group.no_undo or (NoUndo.LATE if late else _why_no_undo(tree, policy, deciding))
    if state is State.CANCELLED and not group.schedule.cancelled:
        no_undo = NoUndo.CANCELLED  # by its members, and however late, so that its own group undoes nothing
    already = holds and all(each.already for each in deciding)
    group = await work.update(group, late=late, already=already, no_undo=no_undo)
    undoing = state not in (State.DONE, State.CANCELLED) and not (no_undo or policy.manual_rollback)
    await begin_unwinding(work, copy_with(group, members=tree.members), state, reason, undoing=undoing)


async def _leave_server(work: UnitOfWork, server: Watch, *, holds: bool) -> None:
    if holds and server.job_runs:
        await members.end(work, members.with_verdict(server, None, "left running", work.now), Phase.SERVING)
    else:
        await members.cancel(work, server, "its targets didn't hold", kill=server.kill is not False)


def _decides(member: Watch, group: Watch, *, holds: bool) -> bool:
    if holds:
        return member.state is State.DONE and is_counted(member, group) and not member.skipped
    return member.went_badly or (member.no_undo is NoUndo.CANCELLED and not member.skipped)


def _bad_outcome(group: Watch, deciding: list[Watch], unreached: Reason | None) -> tuple[State, Reason | None]:
    """That of its worst member, and of the first of equals."""
    if group.schedule.cancelled or not (deciding or unreached or group.counts.not_held):
        return State.CANCELLED, None
    if deciding:
        worst = min(deciding, key=lambda member: _WORST_FIRST.index(member.state))
        return worst.state, worst.reason
    if unreached:
        return State.TIMED_OUT if unreached is Reason.DEADLINE else State.ERRORED, unreached
    return State.CANCELLED, None


def _why_no_undo(group: Watch, policy: GroupPolicy, deciding: list[Watch]) -> NoUndo | None:
    # A member that kept the rest from beginning is still the cause if it was skipped afterwards.
    causes = deciding or [each for each in group.steps if each.skipped and group.schedule.closed]
    reasons = [each.no_undo for each in causes]
    if withheld := next((each for each in reasons if each and each is not NoUndo.CLEANUP), None):
        return withheld
    # Would it have held, as far as it came, if every cleanup had?
    failures = [each for each in deciding if each.no_undo is None]
    counted = sum(is_counted(each, group) for each in failures)
    without_cleanups = group.counts._replace(not_held=counted, vetoes=len(failures) - counted)
    return NoUndo.CLEANUP if NoUndo.CLEANUP in reasons and can_hold(policy, without_cleanups) else None
