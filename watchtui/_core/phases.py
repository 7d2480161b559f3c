"""A watch's place in its life, and the moves between those places. `UnitOfWork.put` allows no others."""

from enum import StrEnum


class Phase(StrEnum):
    """Where a watch is in its life. A pause is apart from this: it stops the clock in any active phase."""

    # Active.
    QUEUED = "queued"  # its turn has not come
    SCHEDULED = "scheduled"  # its turn has come, and it waits for its `at`, or for a pause to end
    STARTING = "starting"  # a job that is due, and is not marked as started yet
    RUNNING = "running"  # it is polled or sleeps, or its members are under way
    ASKING = "asking"  # a question that waits for a person
    UNWINDING = "unwinding"  # a group that knows its outcome, and runs `undo` and `cleanup` steps
    # It has its verdict, and something of it still goes on.
    OUTLIVED = "outlived"  # its job still runs, or in a group a member's does
    KILLING = "killing"  # its job is being ended
    SERVING = "serving"  # a server that held, and is left running
    UNDOING = "undoing"  # a group whose own group is undoing it
    # It has its verdict, and nothing of it goes on.
    ENDED = "ended"
    NOT_STARTED = "not-started"  # it began, and came to nothing: its job never started, or it lacked a value
    UNREACHED = "unreached"  # it never began


_BEGINNINGS = {Phase.STARTING, Phase.RUNNING, Phase.ASKING, Phase.NOT_STARTED, Phase.UNREACHED}

TRANSITIONS = {
    Phase.QUEUED: {
        Phase.SCHEDULED,
        Phase.ENDED,  # a step of an `undo` that held in an earlier run
        *_BEGINNINGS,
    },
    Phase.SCHEDULED: _BEGINNINGS,
    Phase.STARTING: {Phase.RUNNING, Phase.NOT_STARTED},
    Phase.RUNNING: {
        Phase.STARTING,  # the mark is taken back, as the job was never told to start
        Phase.UNWINDING,
        Phase.OUTLIVED,
        Phase.KILLING,
        Phase.SERVING,
        Phase.ENDED,
        Phase.NOT_STARTED,
    },
    Phase.ASKING: {Phase.ENDED},
    Phase.UNWINDING: {Phase.OUTLIVED, Phase.ENDED},
    Phase.OUTLIVED: {Phase.KILLING, Phase.ENDED, Phase.NOT_STARTED, Phase.UNREACHED},
    Phase.KILLING: {Phase.OUTLIVED, Phase.ENDED, Phase.NOT_STARTED},
    Phase.SERVING: {Phase.KILLING, Phase.ENDED},
    Phase.UNDOING: {Phase.OUTLIVED, Phase.ENDED, Phase.UNREACHED},
    Phase.ENDED: {Phase.UNDOING, Phase.OUTLIVED},  # of a group only
    Phase.NOT_STARTED: set(),
    Phase.UNREACHED: {Phase.UNDOING},  # of a group that an earlier run had begun
}

NOT_BEGUN = frozenset({Phase.QUEUED, Phase.SCHEDULED, Phase.UNREACHED})
# Nothing may begin beside a watch in these phases.
GIVEN_UP = frozenset({Phase.OUTLIVED, Phase.KILLING})
# A job in these phases has its verdict, and is followed to its end.
FOLLOWED = frozenset({*GIVEN_UP, Phase.SERVING})


class ShownPhase(StrEnum):
    """What an active watch is doing, as records and screens say it."""

    POLLING = "polling"
    QUEUED = "queued"
    PAUSED = "paused"
    APPROVAL = "approval"
    UNWINDING = "unwinding"


def shown_phase(phase: Phase, *, paused: bool, questions: int) -> ShownPhase:
    """`questions` is the number that are open among a group's members."""
    if paused:
        return ShownPhase.PAUSED
    if phase is Phase.ASKING or questions:
        return ShownPhase.APPROVAL
    if phase in NOT_BEGUN:
        return ShownPhase.QUEUED
    return ShownPhase.UNWINDING if phase is Phase.UNWINDING else ShownPhase.POLLING
