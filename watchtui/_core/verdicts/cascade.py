"""Carrying a change of one watch to its groups, and to the watches that come `after` it.

`wait` and the store each supply a `Watches`, so that both follow the same rules. The store runs it in one transaction.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from watchtui._core.verdicts import groups
from watchtui._core.verdicts.messages import headline
from watchtui._core.watch import State, Watch

# A watch as it was, and as it is now.
Change = tuple[Watch, Watch]


class Watches(Protocol):
    """Where watches are kept."""

    async def get(self, watch_id: int) -> Watch:
        """Without its members."""

    async def tree(self, watch_id: int) -> Watch:
        """With all its members."""

    async def waiting_for(self, watch_id: int) -> Sequence[Watch]:
        """The active watches whose `after` is this one, with their members."""

    async def put(self, changes: Sequence[Change]) -> None:
        """Keep each watch, but not its members. One that has just ended with no message is to be given one."""


async def apply(watches: Watches, before: Watch, after: Watch, now: float, *, stored: bool = False) -> None:
    """Keep a changed watch with its members, unless it is `stored` already, and all that follows from the change."""
    pending = deque([(before, after)])
    while pending:
        before, after = pending.popleft()
        changes = [(old, new) for old, new in zip(before.walk(), after.walk(), strict=True) if old is not new]
        if changes and not stored:
            await watches.put(changes)
        stored = False
        for ended in (new for old, new in changes if old.active and not new.active):
            pending += [(each, _released(each, ended, now)) for each in await watches.waiting_for(ended.id or 0)]
        if after.parent is not None and (change := await _of_group(watches, after.parent, before, after, now)):
            pending.appendleft(change)


async def _of_group(watches: Watches, group_id: int, before: Watch, after: Watch, now: float) -> Change | None:
    may_begin = after.active and after.queued and before.paused_at != after.paused_at
    if (before.active, before.skipped) == (after.active, after.skipped) and not may_begin:
        return None
    group = await watches.get(group_id)
    if group.kind != "steps" and not may_begin:
        counted = groups.with_member_changed(group, before, after)
        if not groups.is_decided(counted):
            return group, counted
    group = await watches.tree(group_id)
    pause_long_over = may_begin and now - (before.resume_at or now) > groups.JOB_START_SECONDS
    return group, groups.advance(group, now, late=pause_long_over or (before.active and _is_overdue(after, now)))


def _is_overdue(watch: Watch, now: float) -> bool:
    """Its verdict could not be stored for a long time."""
    return now - (watch.ended_at or now) > groups.JOB_START_SECONDS


def _released(waiting: Watch, ended: Watch, now: float) -> Watch:
    if ended.state is State.DONE:
        return groups.start(replace(waiting, after=None), now, late=ended.late or _is_overdue(ended, now))
    return groups.not_run(waiting, f"it was to come after watch {ended.id} ({ended.name}: {headline(ended)})", now)
