"""The rules of a group: which member begins next, and when the group ends. `advance` applies them.

Like `lifecycle.step`, they are pure. A watch that they end has no `message` yet, unless it is to send none.
"""

import math
import posixpath
from dataclasses import replace
from decimal import Decimal

from watchtui._core.poll_state import LinesPassed, Memory
from watchtui._core.reading import Cursor
from watchtui._core.verdicts.group_detail import group_detail, group_progress
from watchtui._core.watch import Reason, State, Tally, Watch

# A job that is not started within this many seconds of being due is not started at all.
JOB_START_SECONDS = 60
# In the first cursor of a step that goes on after earlier steps' lines: where each of those stopped reading.
EARLIER_ENDS = "earlier_ends"
_WORST_FIRST = (State.FAILED, State.ERRORED, State.TIMED_OUT, State.CANCELLED)


def advance(group: Watch, now: float, *, late: bool = False) -> Watch:
    """The group, given with all its members, once whatever is due has begun or ended.

    `late` says that whatever lets a member begin now happened long ago, so that no job may start.
    """
    if not group.active or group.queued:
        return group
    if group.kind == "steps":
        return _advance_steps(group, now, late)
    if group.paused_at is None:
        group = replace(group, members=tuple(start(member, now, group.deadline, late=late) for member in group.members))
    group = _recounted(group)
    return _end(group, now, holds=_has_enough(_tally(group))) if is_decided(group) else group


def start(watch: Watch, now: float, limit: float | None = None, *, late: bool = False) -> Watch:
    """Begin a queued watch, unless it is paused. `limit` is its group's deadline."""
    if not (watch.active and watch.queued):
        return watch
    if watch.paused_at is not None:
        return watch if limit is None else _resuming_by(watch, limit)
    own = None if watch.timeout is None else now + watch.timeout
    deadline = min((each for each in (own, limit) if each is not None), default=None)
    watch = replace(watch, queued=False, after=None, began_at=now, deadline=deadline, version=watch.version + 1)
    if late and watch.is_job:
        return not_run(watch, "the verdict before it came late, and a job is not started long after it was due", now)
    return advance(watch, now, late=late) if watch.tally else watch


def _resuming_by(watch: Watch, limit: float) -> Watch:
    """A member may have been paused before its group had a deadline, and must still have its last poll by then."""
    if watch.resume_at is None or watch.resume_at <= limit:
        return watch
    return replace(watch, resume_at=limit, members=tuple(_resuming_by(member, limit) for member in watch.members))


def not_run(watch: Watch, why: str, now: float) -> Watch:
    """End a watch, and all below it, that will never begin."""
    if not watch.active:
        return watch
    members = tuple(not_run(member, why, now) for member in watch.members)
    return replace(_ended(watch, State.ERRORED, Reason.NOT_RUN, why, now), members=members)


def cancel(watch: Watch, now: float, why: str = "cancelled") -> Watch:
    """End a watch, and all below it, with no message and no action."""
    if not watch.active:
        return watch
    members = tuple(cancel(member, now, why) for member in watch.members)
    return replace(_ended(watch, State.CANCELLED, None, why, now), members=members, message=f"{watch.name}: {why}")


def skip(member: Watch, now: float) -> Watch:
    """Take a member out of its group's count. One that has ended keeps its verdict."""
    return replace(cancel(member, now, "skipped"), skipped=True)


def with_member_changed(group: Watch, before: Watch, after: Watch) -> Watch:
    """The group's counts after one member changed. It needs no other member, so a fleet's size doesn't matter."""
    tally, old, new = _tally(group), _counts(before), _counts(after)
    known = (tally.held, tally.not_held, tally.skipped)
    held, not_held, skipped = (count + is_now - was for count, was, is_now in zip(known, old, new, strict=True))
    return _with_tally(group, tally._replace(held=held, not_held=not_held, skipped=skipped))


def is_decided(group: Watch) -> bool:
    """Whether members that run side by side have decided their group."""
    tally = _tally(group)
    still_out = tally.total - tally.held - tally.not_held - tally.skipped
    return _has_enough(tally) or not still_out or (tally.fail_fast and tally.held + still_out < needed(tally))


def needed(tally: Tally) -> int:
    counted = tally.total - tally.skipped
    return tally.need or (math.ceil(Decimal(tally.percent) * counted / 100) if tally.percent else counted)


def _has_enough(tally: Tally) -> bool:
    return tally.held >= max(needed(tally), 1)


def _advance_steps(group: Watch, now: float, overdue: bool) -> Watch:
    steps, out_of_time, late = list(group.members), False, overdue
    for index, step in enumerate(steps):
        if step.active and step.queued and group.paused_at is None:
            if out_of_time := group.deadline is not None and now >= group.deadline:
                break
            step = steps[index] = start(_following_logs(step, steps[:index]), now, group.deadline, late=late)
        if not step.skipped and step.state is not State.DONE:
            break
        # Skipping a step that had begun is somebody's word that the next may begin now.
        late = overdue or (late and step.queued if step.skipped else step.late)
    group = _recounted(replace(group, members=tuple(steps), tally=_tally(group)._replace(step=index)))
    if out_of_time:
        return _end(group, now, holds=False, out_of_time=True)
    return group if steps[index].active else _end(group, now, holds=_has_enough(_tally(group)))


def _following_logs(step: Watch, earlier: list[Watch]) -> Watch:
    """A step on the same log as an earlier one goes on after the line that passed that one."""
    if step.members:
        return replace(step, members=tuple(_following_logs(member, earlier) for member in step.members))
    if step.memory.follows_log:
        for other in reversed([each for earlier_step in earlier for each in earlier_step.walk()]):
            line = LinesPassed(*other.memory.lines_passed).latest
            if (other.kind, log_name(other), other.state) == (step.kind, log_name(step), State.DONE) and line:
                cursor = _before_passing_line(other.memory)
                memory = replace(step.memory, cursor=cursor, first_cursor=cursor, skip_lines=line)
                return replace(step, memory=memory, baseline_by=None)
    return step


def log_name(watch: Watch) -> str:
    """`./app.log` and `app.log` are one log."""
    return posixpath.normpath(watch.target)


def _before_passing_line(memory: Memory) -> Cursor | None:
    """With where that step stopped, by which the reader can tell whether the log has been rotated since."""
    if not (memory.cursor and "files" in memory.cursor):
        return memory.passed_cursor
    before = memory.passed_cursor or {"files": [], "lines": 0}
    return {**before, EARLIER_ENDS: [*before.get(EARLIER_ENDS, ()), memory.cursor]}


def _end(group: Watch, now: float, *, holds: bool, out_of_time: bool = False) -> Watch:
    ended = [member for member in group.members if not member.active and not member.skipped]
    deciding = [member for member in ended if (member.state is State.DONE) == holds]
    if holds:
        state, reason = State.DONE, None
    elif out_of_time:
        state, reason = State.TIMED_OUT, Reason.DEADLINE
    elif deciding:
        worst = min(deciding, key=lambda member: _WORST_FIRST.index(member.state))
        state, reason = worst.state, worst.reason
    else:
        state, reason = State.CANCELLED, None
    why = "its group's time ran out" if out_of_time else "an earlier step didn't hold"
    members = tuple(
        not_run(member, why, now) if group.kind == "steps" else cancel(member, now, "cancelled, as its group had ended")
        for member in group.members
    )
    return replace(
        _ended(group, state, reason, group_detail(group, needed(_tally(group)), out_of_time=out_of_time), now),
        members=members,
        polls=sum(member.polls for member in members),
        late=any(member.late for member in deciding),
        already=holds and all(member.already for member in deciding),
    )


def _ended(watch: Watch, state: State, reason: Reason | None, detail: str, now: float) -> Watch:
    return replace(watch, state=state, reason=reason, detail=detail, progress=None, ended_at=now, resume_at=None)


def _counts(member: Watch) -> tuple[bool, bool, bool]:
    """Its part in `held`, `not_held` and `skipped`."""
    counts = not (member.skipped or member.active)
    return counts and member.state is State.DONE, counts and member.state is not State.DONE, member.skipped


def _recounted(group: Watch) -> Watch:
    held, not_held, skipped = map(sum, zip(*map(_counts, group.members), strict=True))
    return _with_tally(group, _tally(group)._replace(held=held, not_held=not_held, skipped=skipped))


def _with_tally(group: Watch, tally: Tally) -> Watch:
    progress = group_progress(group, tally)
    return replace(group, tally=tally, progress=progress, sees=progress)


def _tally(group: Watch) -> Tally:
    assert group.tally is not None
    return group.tally
