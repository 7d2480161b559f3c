"""Beginning and ending one watch. What follows for its group is left to `advancing`."""

import math
from datetime import datetime

from watchtui._core.membership import NoUndo, Role
from watchtui._core.phases import Phase
from watchtui._core.poll_state import LinesPassed, Memory
from watchtui._core.reading import Cursor
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.templates import render
from watchtui._core.verdicts.groups import wording
from watchtui._core.verdicts.groups.telling import announce, tell
from watchtui._core.verdicts.groups.timers import is_overdue
from watchtui._core.verdicts.groups.unit_of_work import UnitOfWork, is_step
from watchtui._core.verdicts.groups.values import MissingValue, values_for
from watchtui._core.watch import STATE_FOR, Reason, State, Watch, copy_with

# In the first cursor of a step that goes on after earlier steps' lines: where each of those stopped reading.
EARLIER_ENDS = "earlier_ends"


async def take_turn(work: UnitOfWork, watch: Watch, *, late: bool = False, since: float | None = None) -> None:
    """Begin a watch whose turn has come, or have it wait for its `at` or for the end of its pause.

    `late` says that whatever lets it begin happened long ago, so that no job may start. Its timeout runs from `since`,
    if that is not now.
    """
    if watch.paused_at is not None:
        await work.update(watch, phase=Phase.SCHEDULED, after=None)
    elif watch.due_at is not None and watch.due_at > work.now:
        moment = datetime.fromtimestamp(watch.due_at).astimezone()
        await work.update(watch, phase=Phase.SCHEDULED, after=None, sees=f"starts at {moment:%Y-%m-%d %H:%M:%S %z}")
    else:
        await _begin(work, watch, since or work.now, late=late and watch.role is not Role.CLEANUP)


async def deadline_above(work: UnitOfWork, watch: Watch) -> float | None:
    """The deadline that its group sets it. An `undo` or a `cleanup` has none but its own."""
    while watch.parent is not None and is_step(watch, group := await work.get(watch.parent)):
        if (watch := group).deadline is not None:
            return group.deadline
    return None


async def _begin(work: UnitOfWork, watch: Watch, since: float, *, late: bool) -> None:
    now = work.now
    deadline = min(since + (watch.timeout or math.inf), await deadline_above(work, watch) or math.inf)
    watch = copy_with(
        watch,
        after=None,
        began_at=since,
        # A server is watched for as long as its targets are.
        deadline=None if deadline == math.inf or watch.role is Role.SERVER else deadline,
        due_at=None,
        sees="",
        version=watch.version + 1,
    )
    if watch.is_group:
        await work.put(copy_with(watch, phase=Phase.RUNNING, schedule=watch.schedule._replace(late=late)))
        return
    try:
        watch = copy_with(watch, values=await values_for(work, watch))
    except MissingValue as missing:
        await _not_started(work, watch, str(missing))
        return
    if watch.is_job and late:
        await _not_started(
            work, watch, "what it comes after ended long ago, and no job is started long after it was due"
        )
    elif watch.is_job:
        await work.put(copy_with(watch, phase=Phase.STARTING, due_at=now))
    elif watch.kind == "approve":
        question = render(watch.target, watch.values.get)
        await work.put(watch := copy_with(watch, phase=Phase.ASKING, sees=question))
        answer = f" (`watchtui approve {watch.id}`, or `watchtui reject {watch.id}`)" * work.watches.stored
        await tell(work, watch, "waits for approval", question + answer)
    elif watch.sleep:
        sees = f"sleeping for {spell_duration(watch.sleep)}"
        await work.put(copy_with(watch, phase=Phase.RUNNING, due_at=since + watch.sleep, sees=sees))
    else:
        await work.put(copy_with(await _following_log(work, watch), phase=Phase.RUNNING))


async def _not_started(work: UnitOfWork, watch: Watch, why: str) -> None:
    await end(work, with_verdict(watch, Reason.NOT_RUN, why, work.now), Phase.NOT_STARTED)


async def _following_log(work: UnitOfWork, step: Watch) -> Watch:
    """A step on the same log as an earlier one goes on after the line that passed that one."""
    earlier: Watch | None = step
    while earlier := earlier and await work.linked(earlier, earlier.links.follows_log):
        if earlier.state is State.DONE and (line := LinesPassed(*earlier.memory.lines_passed).latest):
            cursor = _before_passing_line(earlier.memory)
            memory = copy_with(step.memory, cursor=cursor, first_cursor=cursor, skip_lines=line)
            return copy_with(step, memory=memory, baseline_due=None)
    return step


def _before_passing_line(memory: Memory) -> Cursor | None:
    """With where that step stopped, by which the reader can tell whether the log has been rotated since."""
    if not (memory.cursor and "files" in memory.cursor):
        return memory.passed_cursor
    before = memory.passed_cursor or {"files": [], "lines": 0}
    return {**before, EARLIER_ENDS: [*before.get(EARLIER_ENDS, ()), memory.cursor]}


def with_verdict(watch: Watch, reason: Reason | None, detail: str, now: float) -> Watch:
    return copy_with(watch, state=STATE_FOR[reason], reason=reason, detail=detail, ended_at=now)


async def end(work: UnitOfWork, watch: Watch, phase: Phase, *, silent: bool = False) -> None:
    """Keep a watch that has just got its verdict. A group is given with its members.

    A `silent` one sends no message, runs no action, and is not marked as unseen.
    """
    if not (silent or watch.is_group or phase in (Phase.NOT_STARTED, Phase.UNREACHED)):
        # A verdict that could not be stored for a long time is as late as one that was not seen.
        late = watch.late or is_overdue(watch.ended_at, work.now)
        for group in (group for group in await work.groups_above(watch) if group.schedule.late != late):
            await work.update(group, schedule=group.schedule._replace(late=late))
    no_undo = watch.no_undo or _why_no_undo(watch)
    due_at = watch.due_at if phase is Phase.UNREACHED else None  # a retry waits for that `at` too
    watch = copy_with(watch, phase=phase, progress=None, resume_at=None, paused_at=None, due_at=due_at, no_undo=no_undo)
    aftermath = wording.aftermath(watch, stored=work.watches.stored)
    await announce(work, copy_with(watch, members=()), aftermath, silent=silent)


def _why_no_undo(watch: Watch) -> NoUndo | None:
    if watch.state is State.DONE or watch.is_group:
        return None
    return (
        NoUndo.UNKNOWN if watch.is_job and watch.reason is Reason.DISAPPEARED else NoUndo.LATE if watch.late else None
    )


async def never_begin(work: UnitOfWork, watch: Watch, why: str, *, cancelled: bool = False) -> None:
    """End a watch that has not begun, and all below it: as `not-run`, or else as `cancelled`, with no message."""
    watch = await work.get(watch.id)
    for member in (await work.tree(watch)).members if watch.is_group else ():
        if is_step(member, watch):
            await never_begin(work, member, why, cancelled=cancelled)
        elif not watch.ran_before:
            await never_begin(work, member, "not needed", cancelled=True)
    if not (watch := await work.get(watch.id)).active:
        return
    if cancelled:
        await end(
            work, copy_with(watch, state=State.CANCELLED, detail=why, ended_at=work.now), Phase.UNREACHED, silent=True
        )
    else:
        await end(work, with_verdict(watch, Reason.NOT_RUN, why, work.now), Phase.UNREACHED)
    for each in await work.subtree(watch) if watch.parent is None else ():
        if each.active:  # the `undo` of a step that an earlier run had begun
            await never_begin(work, each, "not needed", cancelled=True)


async def cancel(work: UnitOfWork, watch: Watch, why: str, *, kill: bool = False) -> None:
    """End a watch with no message and no action. A group ends once it has run its `cleanup` steps."""
    if not (watch := await work.get(watch.id)).active or watch.phase is Phase.UNWINDING:
        return
    if not watch.begun:
        await never_begin(work, watch, why, cancelled=True)
    elif watch.policy:
        await work.update(watch, schedule=watch.schedule._replace(closed=True, cancelled=why))
        work.unsettled[watch.id or 0] = None
        for position in range(watch.policy.size):
            await cancel(work, await work.member(watch, position), why, kill=kill)
    else:
        ended = copy_with(watch, state=State.CANCELLED, detail=why, ended_at=work.now)
        left = Phase.KILLING if kill else Phase.OUTLIVED
        await end(work, ended, left if watch.job_runs else Phase.ENDED if watch.ran else Phase.NOT_STARTED, silent=True)
