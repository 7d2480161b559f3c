"""What time does to a watch that is not polled, and the orders that move its time: pause, resume and extend."""

import math

from watchtui._core.errors import Refusal
from watchtui._core.phases import GIVEN_UP, Phase
from watchtui._core.text.durations import spell_duration
from watchtui._core.verdicts.groups import members
from watchtui._core.verdicts.groups.policy import will_fail
from watchtui._core.verdicts.groups.timers import is_overdue, wake_at
from watchtui._core.verdicts.groups.unit_of_work import UnitOfWork, id_of
from watchtui._core.verdicts.memory import restart_clocks
from watchtui._core.watch import Reason, Watch, copy_with

# A later one could not be printed as a date.
_LAST_DEADLINE = 2.22e11


async def wake(work: UnitOfWork, watch_id: int) -> None:
    """Act on the moment that `timers.wake_at` gave. Nothing happens if that has moved meanwhile."""
    watch = await work.get(watch_id)
    if (due := wake_at(watch)) is None or due > work.now:
        return
    if watch.resume_at is not None:
        await lift_pause(work, watch)
    elif watch.phase is Phase.SCHEDULED:
        await _begin_scheduled(work, watch, due)
    elif watch.phase in GIVEN_UP:  # what comes `after` it has waited long enough for its job
        await work.update(watch, due_at=None)
        work.unsettled[watch_id] = None
    elif watch.is_group:
        await _wake_group(work, watch)
    elif watch.sleep and due == watch.due_at:
        slept = members.with_verdict(watch, None, f"slept for {spell_duration(watch.sleep)}", work.now)
        await members.end(work, copy_with(slept, late=is_overdue(watch.deadline, work.now)), Phase.ENDED)
    else:
        waited = spell_duration(due - watch.started_at)
        words = f"its time ran out after {waited}" if watch.sleep else f"no answer in {waited}"
        ended = members.with_verdict(watch, Reason.DEADLINE, words, work.now)
        await members.end(work, copy_with(ended, late=is_overdue(due, work.now)), Phase.ENDED)


async def _begin_scheduled(work: UnitOfWork, watch: Watch, due: float) -> None:
    if work.now >= (await members.deadline_above(work, watch) or math.inf):
        await members.never_begin(work, watch, "its group's time ran out")
    elif watch.parent is not None and _has_stopped_beginning(await work.get(watch.parent)):
        await members.never_begin(work, watch, "its group could no longer hold")
    else:
        await members.take_turn(work, watch, late=is_overdue(due, work.now), since=None if watch.role.unwinds else due)


def _has_stopped_beginning(group: Watch) -> bool:
    """A paced fleet that can't hold. Steps go on up to one that was cancelled ahead of its turn."""
    policy = group.policy
    return policy is not None and policy.is_paced and not policy.in_order and will_fail(policy, group.counts)


async def _wake_group(work: UnitOfWork, group: Watch) -> None:
    """At its deadline a group waits only for last polls, whatever else its members were waiting for."""
    work.unsettled[id_of(group)] = None
    if group.phase is not Phase.RUNNING or work.now < (group.deadline or math.inf):
        return
    await work.update(group, schedule=group.schedule._replace(expired=True))
    for member in (await work.tree(group)).steps:
        if member.phase is Phase.SCHEDULED:
            await members.never_begin(work, member, "its group's time ran out")
        elif member.begun:
            await lift_pause(work, member)


async def pause(work: UnitOfWork, watch_id: int, seconds: float) -> None:
    watch = await _for_order(work, watch_id, "paused")
    # A member must have its last poll when its group's time is up.
    until = min(work.now + seconds, await members.deadline_above(work, watch) or math.inf)
    for each in await work.subtree(watch):
        if each.active:
            paused_at = work.now if each.paused_at is None else each.paused_at
            await work.update(each, paused_at=paused_at, resume_at=until, version=each.version + 1)


async def resume(work: UnitOfWork, watch_id: int) -> None:
    """A group that is not paused itself has its paused members resumed."""
    await lift_pause(work, await _for_order(work, watch_id, "resumed"))


async def lift_pause(work: UnitOfWork, watch: Watch) -> None:
    """Of the watch and all below it. Deadlines move by the pause, though not past their group's."""
    for each in await work.subtree(watch):
        if (each := await work.get(each.id)).paused_at is not None:
            await _resume_one(work, each, each.paused_at)


async def _resume_one(work: UnitOfWork, watch: Watch, paused_at: float) -> None:
    # A pause that ran out while there was no runner lasted only as long as it was meant to.
    ended = min(work.now, watch.resume_at or work.now)
    lasted, due_at = max(ended - paused_at, 0), watch.due_at
    if watch.phase is Phase.STARTING:
        due_at = ended
    elif watch.phase is Phase.SCHEDULED:
        due_at = max(due_at or ended, ended)
    elif watch.sleep and watch.begun and due_at:
        due_at += lasted
    watch = await work.update(
        watch,
        deadline=watch.deadline and min(watch.deadline + lasted, await members.deadline_above(work, watch) or math.inf),
        due_at=due_at,
        paused_at=None,
        resume_at=None,
        version=watch.version + 1,
        schedule=watch.schedule._replace(expired=False),
        memory=copy_with(restart_clocks(watch.memory), polled_at=None),
    )
    if watch.is_group:
        work.unsettled[id_of(watch)] = None


async def extend(work: UnitOfWork, watch_id: int, seconds: float) -> None:
    """It doesn't reach the watch's `undo` and `cleanup` steps, which have time limits of their own."""
    watch = await work.get(watch_id)
    _require_active(watch, "extended")
    if (watch.deadline or watch.timeout or 0) + seconds > _LAST_DEADLINE:
        raise Refusal(f"that would put the deadline of watch {watch_id} past the year 9000")
    if watch.deadline and watch.deadline + seconds > (await members.deadline_above(work, watch) or math.inf):
        raise Refusal(f"that would take watch {watch_id} past its group's deadline; extend watch {watch.root}")
    for each in await work.subtree(watch):
        if each.active and each.role.unwinds == watch.role.unwinds:
            await work.update(
                each,
                deadline=each.deadline and each.deadline + seconds,
                timeout=each.timeout and each.timeout + seconds,
                max_polls=each.max_polls and each.max_polls + math.ceil(round(seconds / each.every, 6)),
                schedule=each.schedule._replace(expired=False),
            )


async def _for_order(work: UnitOfWork, watch_id: int, verb: str) -> Watch:
    _require_active(watch := await work.get(watch_id), verb)
    for group in (group for group in reversed(await work.groups_above(watch)) if group.paused_at is not None):
        raise Refusal(f"watch {watch.id} is paused with its group; resume watch {group.id}")
    return watch


def _require_active(watch: Watch, verb: str) -> None:
    if not watch.active:
        raise Refusal(f"watch {watch.id} has ended ({watch.state}), so it can't be {verb}")
