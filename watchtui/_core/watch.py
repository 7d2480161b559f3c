"""A watch's state. It holds no secret, so all of it may be stored and shown."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from watchtui._core.immutable import immutable
from watchtui._core.membership import (
    EarlierRuns,
    GroupCounts,
    GroupPolicy,
    Links,
    NoUndo,
    Role,
    Rollback,
    Schedule,
    Unwinding,
)
from watchtui._core.phases import FOLLOWED, NOT_BEGUN, Phase, ShownPhase, shown_phase
from watchtui._core.poll_state import Explanation, Memory

if TYPE_CHECKING:
    from dataclasses import replace

    copy_with = replace
else:

    def copy_with(value, /, **changes):
        """`dataclasses.replace` for the classes here, without the pass through `__init__` that slows every poll."""
        copy = object.__new__(type(value))
        copy.__dict__.update(value.__dict__, **changes)
        return copy


class State(StrEnum):
    """Whether a watch is active, or how it ended."""

    ACTIVE = "active"
    DONE = "done"
    FAILED = "failed"
    TIMED_OUT = "timed_out"
    ERRORED = "errored"
    CANCELLED = "cancelled"
    REFUSED = "refused"


STORED_STATES = [state.value for state in State if state is not State.REFUSED]


class Reason(StrEnum):
    """Why a watch ended without success."""

    FAIL_CONDITION = "fail-condition"
    OSCILLATION = "oscillation"
    DEADLINE = "deadline"
    MAX_POLLS = "max-polls"
    UNREADABLE = "unreadable"
    DISAPPEARED = "disappeared"
    AMBIGUOUS = "ambiguous"
    NOT_RUN = "not-run"
    REJECTED = "rejected"
    BAD_DEFINITION = "bad-definition"


class Ending(NamedTuple):
    """What a final state means to a script: its verdict, its exit code and the reasons that lead to it."""

    verdict: str | None
    exit_code: int
    reasons: tuple[Reason | None, ...] = ()


ENDINGS = {
    State.DONE: Ending("predicate-holds", 0, (None,)),
    State.FAILED: Ending("non-converged", 1, (Reason.FAIL_CONDITION, Reason.OSCILLATION, Reason.REJECTED)),
    State.TIMED_OUT: Ending("non-converged", 124, (Reason.DEADLINE, Reason.MAX_POLLS)),
    State.ERRORED: Ending("blocked", 3, (Reason.UNREADABLE, Reason.DISAPPEARED, Reason.AMBIGUOUS, Reason.NOT_RUN)),
    State.CANCELLED: Ending(None, 4),
    State.REFUSED: Ending("blocked", 2, (Reason.BAD_DEFINITION,)),
}
STATE_FOR = {reason: state for state, ending in ENDINGS.items() for reason in ending.reasons}


class Note(NamedTuple):
    """A remark on a watch, by a user or about an edit."""

    at: float
    text: str


JOB_KINDS = ("exec", "serve")
_NO_LINKS, _NO_COUNTS, _NO_SCHEDULE, _FIRST_RUN = Links(), GroupCounts(), Schedule(), EarlierRuns()


@immutable()
class Watch:
    """The state of one watch, without its definition. `step` makes a new one at each poll."""

    name: str
    # The target in a few words.
    target: str
    created_at: float
    deadline: float | None
    max_polls: int | None
    every: float
    origin: str | None = None
    id: int | None = None
    state: State = State.ACTIVE
    polls: int = 0
    # The text of the last readable poll.
    last: str | None = None
    error: str | None = None
    # What it sees now, in a few words.
    sees: str = ""
    progress: str | None = None
    # Whether the dashboard shows a chip for it; `progress: off` hides that.
    chip: bool = True
    memory: Memory = field(default_factory=Memory)
    explanation: Explanation = field(default_factory=Explanation)
    reason: Reason | None = None
    message: str | None = None
    detail: str | None = None
    cycles: int | None = None
    # Of its job or its process, once that has ended.
    exit_code: int | None = None
    # The last poll was made after the deadline had passed with no runner.
    late: bool = False
    # It succeeded on its very first poll.
    already: bool = False
    ended_at: float | None = None
    seq: int | None = None
    unseen: bool = False
    # Its kind of target, or "steps", "all" or "each".
    kind: str = ""
    phase: Phase = Phase.RUNNING
    # Its own time limit, from which `deadline` is worked out when it begins.
    timeout: float | None = None
    began_at: float | None = None
    # What it waits for in its phase: its `at`, the end of its sleep, or the end of its wait for a job that was given
    # up. For a job that is starting, when it was due.
    due_at: float | None = None
    # How long a `sleep` lasts.
    sleep: float | None = None
    # The watch that must hold first. It is cleared once that has held.
    after: int | None = None
    paused_at: float | None = None
    resume_at: float | None = None
    # Grows when it begins, or is edited, paused or resumed. A poll made under an older one is thrown away.
    version: int = 0
    # Its job is ended at a bad verdict, and its server with the outermost group. If this was not given, only a server
    # that doesn't hold is.
    kill: bool | None = None
    notes: tuple[Note, ...] = ()

    # The ids of its group, and of the outermost group.
    parent: int | None = None
    root: int | None = None
    # Its place among its group's members, and its wave there.
    position: int = 0
    wave: int = 0
    role: Role = Role.STEP
    links: Links = _NO_LINKS
    # The values of earlier steps that it uses, by their tokens. They are fixed when it begins.
    values: Mapping[str, str] = field(default_factory=dict)
    # The id of the step that must not start before this watch's baseline is taken. It is cleared once that is done.
    baseline_due: int | None = None
    skipped: bool = False
    # It is a guard's copy, which nobody is shown unless it begins.
    spare: bool = False
    # Its verdict is that of an earlier run, which this retry or rollback goes on from.
    kept: bool = False
    # It runs again in this retry, and what it did in an earlier run has not been undone.
    ran_before: bool = False
    earlier_runs: EarlierRuns = _FIRST_RUN
    no_undo: NoUndo | None = None
    # For the outermost watch, the run that it goes on from.
    retry_of: int | None = None
    rollback_of: int | None = None

    # The rest are a group's.
    policy: GroupPolicy | None = None
    counts: GroupCounts = _NO_COUNTS
    schedule: Schedule = _NO_SCHEDULE
    unwinding: Unwinding | None = None
    rollback: Rollback | None = None
    # Not a column: they are filled in by whoever loads a whole group.
    members: tuple["Watch", ...] = ()

    @property
    def active(self) -> bool:
        return self.state is State.ACTIVE

    @property
    def verdict(self) -> str | None:
        return None if self.active else ENDINGS[self.state].verdict

    @property
    def begun(self) -> bool:
        """A retry may undo a group that it never began, for what an earlier run did there."""
        is_only_undone = self.began_at is None and self.policy is not None and self.policy.unwinds
        return self.phase not in NOT_BEGUN and not is_only_undone

    @property
    def ran(self) -> bool:
        """It began; and if it is a job, that was started or may have been."""
        return self.begun and self.phase not in (Phase.STARTING, Phase.NOT_STARTED)

    @property
    def went_badly(self) -> bool:
        return went_badly(self.state, self.phase, skipped=self.skipped, is_member=self.parent is not None)

    @property
    def started_at(self) -> float:
        return self.created_at if self.began_at is None else self.began_at

    @property
    def shown_phase(self) -> ShownPhase | None:
        paused = self.paused_at is not None
        return shown_phase(self.phase, paused=paused, questions=self.counts.questions) if self.active else None

    @property
    def is_shown(self) -> bool:
        return self.begun or not self.spare

    @property
    def is_group(self) -> bool:
        return self.policy is not None

    @property
    def is_job(self) -> bool:
        return self.kind in JOB_KINDS

    @property
    def job_runs(self) -> bool:
        """It is a job that was started, and whose end is not on record."""
        return self.is_job and (self.phase is Phase.RUNNING or self.phase in FOLLOWED)

    @property
    def steps(self) -> tuple["Watch", ...]:
        """Its members, less its `undo` and `cleanup` steps."""
        return self.members[: self.policy.size] if self.policy else ()

    @property
    def wrapped(self) -> "Watch | None":
        """The watch that this group was made to hold, with its `undo` or `cleanup`. To the user they are one."""
        return self.members[0] if self.members and self.policy and self.policy.wraps and self.policy.in_order else None

    def walk(self) -> Iterator["Watch"]:
        """This watch and all below it, each group before its members."""
        yield self
        for member in self.members:
            yield from member.walk()

    def walk_steps(self) -> Iterator["Watch"]:
        """As `walk`, less the `undo` and `cleanup` steps below it."""
        yield self
        for step in self.steps:
            yield from step.walk_steps()


def went_badly(state: State, phase: Phase, *, skipped: bool, is_member: bool) -> bool:
    """A member that was merely not reached did not."""
    unreached = is_member and phase is Phase.UNREACHED
    return state in (State.FAILED, State.ERRORED, State.TIMED_OUT) and not (skipped or unreached)


def with_members(watches: Sequence[Watch]) -> list[Watch]:
    """Put each watch under its group, given in the order of their ids. Returns those whose group is not among them."""
    below: dict[int | None, list[Watch]] = {}
    for watch in reversed(watches):
        members = below.pop(watch.id, None)
        below.setdefault(watch.parent, []).append(copy_with(watch, members=tuple(members[::-1])) if members else watch)
    return sorted((watch for rest in below.values() for watch in rest), key=lambda watch: watch.id or 0)
