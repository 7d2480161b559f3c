"""What the API returns and raises."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple


class LeftServer(NamedTuple):
    """A server that held and was left running, and the file that has its output."""

    pid: int
    output: str


@dataclass(frozen=True, kw_only=True, repr=False)
class Result:
    """How a watch stands, with the fields of the record that `--json` prints. Secrets are masked, except in `value`."""

    # None for a watch that is not stored.
    id: int | None
    name: str
    state: Literal["active", "done", "failed", "timed_out", "errored", "cancelled"]
    verdict: Literal["predicate-holds", "non-converged", "blocked"] | None
    # Why it didn't hold, such as "deadline", "fail-condition" or "ambiguous".
    reason: str | None
    # The verdict in words, and its cause alone.
    message: str | None
    detail: str | None
    polls: int
    max_polls: int | None
    # The last reading: its JSON, or {"_raw": text}. A stored watch keeps 64 KB of it.
    last: Any
    # Why the last poll could not read the target.
    error: str | None
    # A job's or a process's.
    exit_code: int | None
    cycles: int | None
    late: bool
    # It held at the first poll.
    already: bool
    seq: int | None
    progress: str | None
    origin: str | None
    # The last lines of a job, a log or a failed command.
    output: str | None
    phase: str | None
    parent: int | None
    # A group's.
    members: list["Result"] | None
    role: str
    rollback: Literal["done", "failed"] | None
    retry_of: int | None
    rollback_of: int | None
    job_running: bool
    stalled: bool
    skipped: bool
    notes: list[dict[str, str]]
    # In UTC, as ISO 8601.
    created_at: str
    began_at: str | None
    deadline: str | None
    ended_at: str | None
    # The rest are not in the record. What `call` last returned; for a group, what its only `call` did.
    value: Any = None
    # The servers that `wait(serve=...)` has left running.
    servers: list[LeftServer] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"<Result {self.state}: {self.message or self.name}>"


class BadDefinition(ValueError):
    """The definition or the order was refused, and nothing was done. The text says why, and what to give instead."""


class NotHeld(Exception):
    """The watch has ended without holding. The text is the verdict's, and `result` has the rest.

    Whichever kind is raised at the bound is also a `TimeoutError`.
    """

    def __init__(self, text: str, result: Result) -> None:
        Exception.__init__(self, text)
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return error_for, (self.result, isinstance(self, TimeoutError), str(self)), self.__dict__


class Failed(NotHeld):
    """A failure condition was true, a job or its `on_done` failed, or the target kept flipping between states."""


class TimedOut(NotHeld, TimeoutError):
    """The target could be read, but the condition was not true within `timeout` or `max_polls`."""


class Blocked(NotHeld):
    """There is no answer: the target could not be read, or has disappeared, or the condition is ambiguous."""


class Cancelled(NotHeld):
    """Somebody cancelled or deleted the stored watch."""


# So that a traceback names them as their users do.
for _public in (Result, BadDefinition, NotHeld, Failed, TimedOut, Blocked, Cancelled):
    _public.__module__ = "watchtui"

_ERRORS: dict[str, type[NotHeld]] = {"errored": Blocked, "timed_out": TimedOut, "cancelled": Cancelled}
_AT_THE_BOUND: dict[type[NotHeld], type[NotHeld]] = {
    error: type(error.__name__, (error, TimeoutError), {"__module__": "watchtui"}) for error in (Failed, Blocked)
}


def error_for(result: Result, at_bound: bool, text: str) -> NotHeld:
    error = _ERRORS.get(result.state, Failed)
    return (_AT_THE_BOUND.get(error, error) if at_bound else error)(text, result)
