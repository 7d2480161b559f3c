"""What a watch needs of the engine: a task, or to be woken at a moment although nothing has happened to it."""

from enum import StrEnum
from typing import NamedTuple

from watchtui._core.phases import FOLLOWED, GIVEN_UP, Phase
from watchtui._core.watch import Watch

# A job that is not started within this many seconds of being due is not started at all.
JOB_START_SECONDS = 60
# How long an action, an unwinding, or a group with no deadline waits for a job that was given up.
GIVEN_UP_SECONDS = 3600
LONGEST_PAUSE = 24 * 3600


def wake_at(watch: Watch) -> float | None:
    """When `clocks.wake` is due for it. A watch that is polled has its poller keep its deadline."""
    if watch.resume_at is not None:
        return watch.resume_at
    moments: tuple[float | None, ...] = ()
    if watch.phase in (Phase.SCHEDULED, Phase.UNWINDING, Phase.UNDOING, *GIVEN_UP):
        moments = (watch.due_at,)
    elif watch.phase is Phase.ASKING or (watch.phase is Phase.RUNNING and (watch.is_group or watch.sleep)):
        moments = (watch.due_at, None if watch.schedule.expired else watch.deadline)
    return min((moment for moment in moments if moment is not None), default=None)


def is_overdue(moment: float | None, now: float) -> bool:
    """So much time has passed since then that no job may start because of it."""
    return moment is not None and now - moment > JOB_START_SECONDS


class Work(StrEnum):
    """What the engine's task for a watch does."""

    POLL = "poll"  # a job is started first
    FOLLOW = "follow"
    KILL = "kill"


class PollControl(NamedTuple):
    """All that the engine must heed of what others do to a watch. A task serves one `work` and `version`."""

    work: Work
    version: int
    deadline: float | None
    max_polls: int | None
    # How often a user has asked for a poll.
    poll_requests: int = 0


def control_of(watch: Watch) -> PollControl | None:
    """None if the engine needs no task for it."""
    if watch.is_job and watch.phase in FOLLOWED:
        return PollControl(Work.KILL if watch.phase is Phase.KILLING else Work.FOLLOW, watch.version, None, None)
    if (
        watch.phase not in (Phase.STARTING, Phase.RUNNING)
        or watch.is_group
        or watch.sleep
        or watch.paused_at is not None
    ):
        return None
    return PollControl(Work.POLL, watch.version, watch.deadline, watch.max_polls)
