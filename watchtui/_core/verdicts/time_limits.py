"""Pausing, resuming and extending a watch, with all its members."""

import math
from dataclasses import replace

from watchtui._core.verdicts import groups
from watchtui._core.verdicts.memory import restart_clocks
from watchtui._core.watch import Watch

LONGEST_PAUSE = 24 * 3600


def pause(watch: Watch, now: float, until: float) -> Watch:
    if not watch.active:
        return watch
    members = tuple(pause(member, now, until) for member in watch.members)
    paused_at = now if watch.paused_at is None else watch.paused_at
    return replace(watch, members=members, paused_at=paused_at, resume_at=until, version=watch.version + 1)


def resume(watch: Watch, now: float, limit: float | None = None) -> Watch:
    """Its deadline moves by the pause, though not past `limit`, which is its group's."""
    if not watch.active or watch.paused_at is None:
        return watch
    # A pause that ran out while there was no runner lasted only as long as it was meant to.
    ended = min(now, watch.resume_at or now)
    deadline = watch.deadline and min(watch.deadline + max(ended - watch.paused_at, 0), limit or math.inf)
    watch = replace(
        watch,
        members=tuple(resume(member, now, deadline) for member in watch.members),
        deadline=deadline,
        paused_at=None,
        resume_at=None,
        version=watch.version + 1,
        memory=replace(restart_clocks(watch.memory), polled_at=None),
    )
    if watch.is_job and not watch.queued and watch.job_started_at is None:
        watch = replace(watch, began_at=ended)  # it is due again from here
    overdue = now - ended > groups.JOB_START_SECONDS
    if watch.queued and watch.parent is None and watch.after is None:  # what it waited for has held meanwhile
        return groups.start(watch, now, late=overdue)
    return groups.advance(watch, now, late=overdue) if watch.tally else watch


def extend(watch: Watch, seconds: float) -> Watch:
    if not watch.active:
        return watch
    return replace(
        watch,
        members=tuple(extend(member, seconds) for member in watch.members),
        deadline=watch.deadline and watch.deadline + seconds,
        timeout=watch.timeout and watch.timeout + seconds,
        max_polls=watch.max_polls and watch.max_polls + math.ceil(round(seconds / watch.every, 6)),
    )
