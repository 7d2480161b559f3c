"""What the engine reports to the rules: a poll's verdict, a baseline, and a job's start and end."""

import math
from enum import Enum, auto

from watchtui._core.membership import Role
from watchtui._core.phases import FOLLOWED, Phase
from watchtui._core.poll_state import Memory
from watchtui._core.text.durations import spell_duration
from watchtui._core.verdicts.groups import members
from watchtui._core.verdicts.groups.telling import tell
from watchtui._core.verdicts.groups.timers import JOB_START_SECONDS, is_overdue
from watchtui._core.verdicts.groups.unit_of_work import UnitOfWork
from watchtui._core.verdicts.lifecycle import abandon
from watchtui._core.watch import Note, Reason, State, Watch, copy_with

# The fields that a poll can change.
PROGRESS_FIELDS = ("polls", "error", "sees", "progress", "memory", "explanation", "last", "exit_code")
_VERDICT_FIELDS = (*PROGRESS_FIELDS, "state", "reason", "message", "detail", "cycles", "late", "already", "ended_at")
# After SIGHUP, SIGINT or SIGTERM, which is how a server that has done its duty is stopped.
_ASKED_TO_STOP = (129, 130, 143)


class JobState(Enum):
    """How a job stands at the moment of its watch's verdict."""

    RUNNING = auto()
    OVER = auto()
    NEVER_RAN = auto()


async def unchanged(work: UnitOfWork, loaded: Watch) -> Watch | None:
    """The watch as it is now, unless it was ended, edited or paused since it was loaded."""
    watch = await work.get(loaded.id)
    return watch if watch.active and watch.version == loaded.version else None


def with_progress(watch: Watch, polled: Watch) -> Watch:
    return copy_with(watch, **{name: getattr(polled, name) for name in PROGRESS_FIELDS})


async def keep_progress(work: UnitOfWork, polled: Watch) -> Watch | None:
    """Keep a poll that ended nothing. None if an order came first."""
    return (watch := await unchanged(work, polled)) and await work.put(with_progress(watch, polled))


async def conclude(work: UnitOfWork, ended: Watch, job: JobState = JobState.OVER) -> bool:
    """Keep the verdict of a poll. False, with nothing changed, if an order came first or an extension may save it."""
    if not (watch := await unchanged(work, ended)):
        return False
    extended = (watch.deadline, watch.max_polls) != (ended.deadline, ended.max_polls)
    if extended and ended.state not in (State.DONE, State.FAILED):
        return False
    watch = copy_with(watch, **{name: getattr(ended, name) for name in _VERDICT_FIELDS})
    await members.end(work, watch, _phase_after(watch, job))
    return True


def _phase_after(watch: Watch, job: JobState) -> Phase:
    if watch.phase is Phase.STARTING or job is JobState.NEVER_RAN:
        return Phase.NOT_STARTED
    if not watch.is_job or job is JobState.OVER:
        return Phase.ENDED
    if watch.kind == "serve":
        if watch.state is State.DONE:
            return Phase.KILLING if watch.kill and watch.parent is None else Phase.SERVING
        return Phase.OUTLIVED if watch.kill is False else Phase.KILLING
    has_undo = watch.links.undo is not None and watch.state is State.TIMED_OUT
    return Phase.KILLING if watch.state is not State.DONE and (watch.kill or has_undo) else Phase.OUTLIVED


async def keep_baseline(work: UnitOfWork, watch_id: int, memory: Memory) -> None:
    if (watch := await work.get(watch_id)).baseline_due is not None:
        await work.update(watch, memory=memory, baseline_due=None)


def too_late_to_start(watch: Watch, now: float) -> str | None:
    """Why a job that is due must not be started, if it must not."""
    if now < latest_start(watch):
        return None
    if not is_overdue(watch.due_at, now):
        return "its time ran out before the job could be started"
    waited, limit = spell_duration(now - (watch.due_at or now)), spell_duration(JOB_START_SECONDS)
    return f"the job was due {waited} ago, and none is started more than {limit} late"


def latest_start(watch: Watch) -> float:
    if watch.role is Role.CLEANUP:  # it runs however late
        return math.inf
    return min((watch.due_at or watch.started_at) + JOB_START_SECONDS, watch.deadline or math.inf)


async def hold_start(work: UnitOfWork, loaded: Watch, what: str) -> Watch | None:
    """A job that waits for the engine itself is not late. The engine says so for as long as it makes the job wait."""
    if (watch := await _still_starting(work, loaded)) is None:
        return None
    return await work.update(watch, due_at=work.now, sees=f"waiting for {what}")


async def mark_started(work: UnitOfWork, loaded: Watch) -> Watch | None:
    """From here on the job may have started. None if it must not be started."""
    if (watch := await _still_starting(work, loaded)) is None:
        return None
    if watch.role is Role.CLEANUP and watch.deadline and watch.timeout:  # however late, it has its whole time
        deadline = max(watch.deadline, work.now + watch.timeout)
        watch = copy_with(watch, deadline=deadline, began_at=work.now, due_at=work.now)
    return await _with_start_deadline(work, await work.put(copy_with(watch, phase=Phase.RUNNING, sees="")))


async def _with_start_deadline(work: UnitOfWork, watch: Watch) -> Watch:
    """A server has no deadline of its own, but must start before its group's. The copy is not to be stored."""
    return copy_with(watch, deadline=await members.deadline_above(work, watch)) if watch.role is Role.SERVER else watch


async def take_mark_back(work: UnitOfWork, marked: Watch) -> None:
    """Only if it is certain that the job has not started, and that no supervisor is about to start it."""
    if (watch := await work.get(marked.id)).phase is Phase.RUNNING:
        await work.update(watch, phase=Phase.STARTING, version=watch.version + 1)


async def _still_starting(work: UnitOfWork, loaded: Watch) -> Watch | None:
    if not (watch := await unchanged(work, loaded)) or watch.phase is not Phase.STARTING:
        return None
    if why := too_late_to_start(await _with_start_deadline(work, watch), work.now):
        await members.end(work, members.with_verdict(watch, Reason.NOT_RUN, why, work.now), Phase.NOT_STARTED)
        return None
    return watch


async def job_ended(work: UnitOfWork, watch_id: int, exit_code: int | None, *, ran: bool, killed: bool) -> None:
    """Record the end of a job that outlived its verdict. `killed` says that somebody ended it on purpose."""
    if (watch := await work.get(watch_id)).phase not in FOLLOWED:
        return
    if not ran and watch.phase is not Phase.SERVING:
        await work.update(watch, phase=Phase.NOT_STARTED)
        return
    killed |= watch.phase is Phase.KILLING or (watch.phase is Phase.SERVING and exit_code in _ASKED_TO_STOP)
    ending = "was killed" if killed else "has gone, outcome unknown" if exit_code is None else f"exited {exit_code}"
    words = f"the job {ending}" + (
        "" if killed else f", {spell_duration(work.now - (watch.ended_at or 0))} after the verdict"
    )
    await work.update(watch, phase=Phase.ENDED, exit_code=exit_code, notes=(*watch.notes, Note(work.now, words)))
    if not killed and (exit_code != 0 or watch.state not in (State.DONE, State.CANCELLED)):
        outermost = await work.get(watch.root or watch.id)
        await work.update(outermost, unseen=not outermost.active)
        await tell(work, watch, "its job has ended", words)


async def job_survived(work: UnitOfWork, watch_id: int) -> None:
    """A job could not be killed, so it is followed to its end like any other."""
    if (watch := await work.get(watch_id)).phase is Phase.KILLING:
        words = "the job could not be killed; it may belong to another user, or be waiting for a disk"
        await work.update(watch, phase=Phase.OUTLIVED, notes=(*watch.notes, Note(work.now, words)))
        await tell(work, watch, "its job still runs", words)


async def stalled(work: UnitOfWork, polled: Watch) -> None:
    """Keep the poll that found a watch quiet for its `stall_after`, together with the one message about that."""
    if watch := await keep_progress(work, polled):
        quiet = spell_duration(work.now - (polled.memory.active_at or watch.started_at))
        await tell(work, watch, "stalled", f"no sign of life for {quiet}; the watch goes on")


async def block(work: UnitOfWork, watch_id: int, problem: str) -> None:
    """End a watch whose baseline met a bug, whether or not it has begun."""
    if (watch := await work.get(watch_id)).active:
        phase = Phase.ENDED if watch.ran else Phase.NOT_STARTED
        await members.end(work, abandon(watch, problem, work.now), Phase.OUTLIVED if watch.job_runs else phase)
