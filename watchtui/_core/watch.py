"""A watch's state. It holds no secret, so all of it may be stored and shown."""

from collections.abc import Iterator
from dataclasses import field
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from watchtui._core.immutable import immutable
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


class Phase(StrEnum):
    """What an active watch is doing."""

    POLLING = "polling"
    QUEUED = "queued"
    PAUSED = "paused"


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


class Tally(NamedTuple):
    """A group's rule, and how its direct members stand."""

    total: int
    # How many must hold: a number, or a percentage as text such as "66.6". With neither, all of them.
    need: int | None = None
    percent: str | None = None
    fail_fast: bool = False
    # Skipped members are in neither of the first two.
    held: int = 0
    not_held: int = 0
    skipped: int = 0
    # In `steps`, the index of the current one.
    step: int = 0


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
    # Its kind of target, or "steps", "all" or "each". Empty if it was stored in format 1.
    kind: str = ""
    # The ids of its group, and of the outermost group.
    parent: int | None = None
    root: int | None = None
    # Set for a group only.
    tally: Tally | None = None
    skipped: bool = False
    # It has not begun. This stays set if it ends without ever beginning.
    queued: bool = False
    # The watch that must hold first. It is cleared once that has held.
    after: int | None = None
    # Its own time limit, from which `deadline` is worked out when it begins.
    timeout: float | None = None
    began_at: float | None = None
    # The step just before whose start its baseline is to be taken. It is cleared once that is done.
    baseline_by: int | None = None
    # When its job was marked as started. From then on, it is never started again.
    job_started_at: float | None = None
    paused_at: float | None = None
    resume_at: float | None = None
    # Grows when it begins, or is edited, paused or resumed. A poll made under an older one is thrown away.
    version: int = 0
    notes: tuple[Note, ...] = ()
    # Not a column: they are filled in by whoever loads a whole group.
    members: tuple["Watch", ...] = ()

    @property
    def started_at(self) -> float:
        return self.created_at if self.began_at is None else self.began_at

    @property
    def phase(self) -> Phase | None:
        if not self.active:
            return None
        return Phase.PAUSED if self.paused_at is not None else Phase.QUEUED if self.queued else Phase.POLLING

    @property
    def is_job(self) -> bool:
        return self.kind in ("exec", "serve")

    def walk(self) -> Iterator["Watch"]:
        """This watch and all below it, each group before its members."""
        yield self
        for member in self.members:
            yield from member.walk()

    @property
    def active(self) -> bool:
        return self.state is State.ACTIVE

    @property
    def verdict(self) -> str | None:
        return None if self.active else ENDINGS[self.state].verdict
