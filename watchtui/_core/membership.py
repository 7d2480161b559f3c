"""What a group knows of its members, and a member of its group."""

import math
from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple


class Role(StrEnum):
    """What a member is to its group. The steps inside an `undo` or a `cleanup` have that role too."""

    STEP = "step"
    # These two are outside the count, and the group doesn't hold unless they do.
    BETWEEN = "between"  # it stands between two waves
    SERVER = "server"  # the `serve` that stands beside the targets
    UNDO = "undo"
    CLEANUP = "cleanup"

    @property
    def unwinds(self) -> bool:
        return self in (Role.UNDO, Role.CLEANUP)


class Rollback(StrEnum):
    """How the undoing of a group ended."""

    DONE = "done"
    FAILED = "failed"


class NoUndo(StrEnum):
    """Why a bad verdict sets off no `undo`, in its own group or in any around that."""

    CANCELLED = "it was cancelled"
    UNKNOWN = "a job's outcome is unknown"
    LATE = "the verdict came late"
    CLEANUP = "only a cleanup failed"


class GroupPolicy(NamedTuple):
    """How many members run at once, how many must hold, and how many may fail. `steps` is one at a time, and none."""

    # The members that count. `size` adds a server and the steps between waves; `undo` and `cleanup` steps follow those.
    total: int
    size: int
    in_order: bool = False
    parallel: int | None = None
    # The number of members in each wave.
    waves: tuple[int, ...] = ()
    # A number, or a percentage as text such as "66.6". With neither, all must hold but for `max_failures`.
    need: int | None = None
    percent: str | None = None
    max_failures: int = 0
    fail_fast: bool = False
    manual_rollback: bool = False
    # It has an `undo` or a `cleanup`, at any depth.
    unwinds: bool = False
    # It was made only to hold one watch with its server, `undo` or `cleanup`, and speaks for that watch.
    wraps: bool = False

    @property
    def at_once(self) -> float:
        return 1 if self.in_order else self.parallel or math.inf

    @property
    def is_paced(self) -> bool:
        """Its members don't all begin together, so those that are left don't begin once it can't hold."""
        return bool(self.in_order or self.parallel or self.waves)


class GroupCounts(NamedTuple):
    """How a group's direct members stand. `UnitOfWork.put` keeps the numbers, so no rule needs to count."""

    # Of the members that count. A skipped one is in neither of the first two.
    held: int = 0
    not_held: int = 0
    skipped: int = 0
    # Members of any role whose turn has come and that have yet to end, or that are being undone.
    under_way: int = 0
    # Members that have ended while a job of theirs still runs.
    outlived: int = 0
    # Members that keep it from holding, whatever the count: a step between waves, a server, or a failed rollback.
    vetoes: int = 0
    # Open questions, at any depth.
    questions: int = 0
    # Members that count and are still under way, as to undo themselves, but can no longer hold.
    failing: int = 0


class Schedule(NamedTuple):
    """How far a group has come in beginning its members."""

    # The position of the next member to begin, and the wave of the latest that did.
    next: int = 0
    wave: int = 0
    # The position of the latest member that began. In `steps`, that is the current one.
    current: int = 0
    # The verdict that lets the next member begin came late, so no job may start.
    late: bool = False
    # No further member begins.
    closed: bool = False
    # Its deadline has been acted on.
    expired: bool = False
    # It was cancelled, in these words.
    cancelled: str | None = None


class Unwinding(NamedTuple):
    """How far a group has come in running its `undo` and `cleanup` steps."""

    # The position of the step that is being unwound. It counts down.
    at: int
    # `undo` steps run, and not only `cleanup` steps.
    undoing: bool
    # The outcome that the group had reached, as the values of a State and a Reason.
    state: str
    reason: str | None = None
    # The ids of the guards that are still to be run again, before anything is undone.
    guards: tuple[int, ...] = ()
    rollback: Rollback | None = None
    cleanup_failed: bool = False


class ValueUse(NamedTuple):
    """A token that stands for a value of an earlier step, such as `{steps.backup.captured.id}`."""

    token: str
    source: int
    # "captured.id" or "poll.a.b"
    path: str
    # False in a message or an action, where the step can run without it.
    required: bool = True


class EarlierRuns(NamedTuple):
    """What a member of a retry or a rollback is handed by the runs before it."""

    # It is an `undo`, or a step of one, that has begun. No retry has yet run again what comes after its step.
    undo_began: bool = False
    # Whatever its verdict says: it is a group that was undone, wholly or in part, or has a server that has ended.
    no_longer_holds: bool = False
    # The other two are for an `undo` or a `cleanup` that is due for what its step did in an earlier run.
    # It is a step of an `undo` that failed half-way, and has held.
    held: bool = False
    # By their tokens, the values of that time which a retry has replaced since. None for one that was missing.
    values: Mapping[str, str | None] = {}


class Links(NamedTuple):
    """The other watches of its tree that a member refers to.

    Each is given as the difference of the ids, so that a link stays right wherever the tree is stored or copied.
    """

    undo: int | None = None
    cleanup: int | None = None
    # A guard's copy, and its cleanup's, for when it must be put up again.
    again: int | None = None
    cleanup_again: int | None = None
    # The nearest earlier step on the same log, if this one goes on after the line that passed that.
    follows_log: int | None = None
    # The step just before whose start its baseline is taken. Without one, that is done when the watch is added.
    baseline_before_step: int | None = None
    values: tuple[ValueUse, ...] = ()

    @property
    def partners(self) -> tuple[int | None, ...]:
        """The members of its group that unwind it."""
        return self.undo, self.cleanup, self.again, self.cleanup_again
