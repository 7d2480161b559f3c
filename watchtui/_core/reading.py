"""What one poll of a target found."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from enum import Enum, auto
from typing import Any, NamedTuple

from watchtui._core.immutable import immutable

MAX_READING_BYTES = 32 * 1024 * 1024
TAIL_LINES = 20
# These differ on every poll, so they don't count as a change in the target.
VOLATILE_FACTS = ("age", "elapsed", "cert_days", "headers", "quiet", "ttl", "ms")

# What a reader keeps between polls, such as a log's position. It is stored as JSON with the watch, so it must hold
# none of the target's content.
Cursor = Mapping[str, Any]


class Cause(Enum):
    """Why a target could not be read, as far as that matters to a verdict."""

    DOWN = auto()  # no connection, a time-out, a status or exit code that isn't ok
    MISSING = auto()  # 404, 410, no such file
    ENDED = auto()  # it is gone and can never come back, as stdin after its end
    DENIED = auto()  # 401, 403, a bad certificate, command not found: waiting won't help
    THROTTLED = auto()  # a rate limit
    HELD_BACK = auto()  # nothing was sent, because of a rate limit that another poll met
    UNRESOLVED = auto()  # the name lookup failed
    LOCAL = auto()  # this machine ran out of something, such as file descriptors or memory
    UNKNOWABLE = auto()  # the job is over, and its result is recorded nowhere
    UNPREPARED = auto()  # the poll could not be made at all: a missing secret, CA file, folder or connector


class Failure(NamedTuple):
    """Why a poll could not read its target: the class of the error, and its message."""

    cause: Cause
    text: str
    # The connection was refused, so no server had any work with the poll.
    refused: bool = False
    # The server is plainly there, since it refused the login, the handshake or the query. `reachable` is then unknown.
    answered: bool = False

    @property
    def proves_presence(self) -> bool:
        return self.answered or self.cause is Cause.THROTTLED


class Decoding(NamedTuple):
    """What is doubtful about the way that a target's bytes became text."""

    # Some bytes were not valid in the encoding, and became U+FFFD.
    replaced: bool = False
    # The name of a UTF-16 or UTF-32 encoding that was chosen without a byte-order mark.
    guessed: str | None = None
    # Lines hold zero bytes, as UTF-16 does, yet were read as UTF-8.
    unmarked: bool = False


class RunState(Enum):
    """How far a job has come."""

    RUNNING = auto()
    ENDING = auto()  # it has ended, and these are lines from before that
    EXITED = auto()
    LOST = auto()  # it has gone, and nobody recorded how
    NEVER_STARTED = auto()  # it was marked as started, and then not spawned


class CommandState(NamedTuple):
    """What the reading of a job or a stream says besides its lines."""

    state: RunState
    pid: int | None = None
    # Some of the output was dropped before it was read.
    dropped: bool = False
    ended_at: float = 0
    # The rest are a stream's. These are the first lines that it has printed.
    first_batch: bool = False
    # Its command has ended, or these lines come from a new start of it.
    restarts: bool = False
    # Its command has only just started, or has failed.
    unproven: bool = False
    # Its command has ended, and the next poll will start it again.
    has_ended: bool = False
    # When the command last printed, or else when it started. None if the reader can't tell.
    printed_at: float | None = None
    # A number that changes whenever a job's processes use the CPU or do I/O.
    work_done: int | None = None


@immutable(slots=True)
class Reading:
    """The result of one poll, before any condition is tried on it."""

    # None if the target is unreadable, or its content was not needed.
    text: str | None = None
    # The facts of the target's kind, without the prefix: {"status": 200} is `http.status`. One left out is unknown.
    facts: Mapping[str, object] = field(default_factory=dict)
    failure: Failure | None = None
    # Where `text` is JSON that watchtui wrote, as for rows: its values, one to a line. Searches and captures see this
    # in its place, and fields still come from `text`. It is needed only if "text" is among the definition's names.
    searched: str | None = None
    # If set, the text may hold secrets: only the fields that the watch reads are kept, and these further dotted paths.
    keep: tuple[str, ...] | None = None
    # The target was not asked, since nothing is known to have changed since it last was. No verdict may rest on it.
    cached: bool = False
    # The seconds to wait before the next poll, from the target's Retry-After.
    retry_after: float | None = None
    # The server counts requests against a rate limit.
    has_quota: bool = False
    # A log gives these in place of `text`: (how many lines have been read with this one, the line), each judged by
    # itself. When nothing is new it gives its last line again, under the same number. So is each redraw of a line.
    lines: Sequence[tuple[int, str]] | None = None
    # A last line that has no line break yet. It is only tried for failure, before a success.
    unfinished_line: tuple[int, str] | None = None
    # The number of the latest line that was too long to hold whole, and is given in overlapping pieces.
    long_line: int | None = None
    # When the output of a log, stream or job last grew, which may be before the watch began. None if it is not known.
    printed_at: float | None = None
    # More is waiting: read again at once, as part of the same poll.
    more: bool = False
    # Set when the cursor has moved.
    cursor: Cursor | None = None
    # What was seen, in the words of this kind of target: "HTTP 200", "port open", "exited 0".
    summary: str | None = None
    # The target says that it is not there, as a refused port or an ended process does. Cause.MISSING says so too.
    absent: bool = False
    # Hints at why the watch may not be true yet, with what to type instead. A success is never shown with one.
    warnings: tuple[str, ...] = ()
    # Why `ready()` is false although the target could be read, and what to type to accept that.
    not_ready: str | None = None
    # Why a success on this reading can't be trusted, and what to type instead. It makes that success `ambiguous`.
    doubt: str | None = None
    # In a log, lines up to this number are left from before the watch. One that would decide is `ambiguous`.
    old_lines: int = 0
    decoding: Decoding = Decoding()
    # The end of a failed command's stdout and stderr.
    output: str | None = None
    # The file is blank and was modified a moment ago, as while `>` rewrites it.
    rewriting: bool = False
    # A digest that changes with any write to any match of a file's path. `file.quiet` counts from its last change.
    fingerprint: str | None = None
    # How many bytes of a log are still to be read.
    unread_bytes: int = 0
    command: CommandState | None = None
    # The value of `quiet()`. `step` works it out, and readers leave it alone.
    quiet: float | None = None

    @classmethod
    def failed(cls, cause: Cause, text: str, **facts: object) -> "Reading":
        return cls(facts=facts, failure=Failure(cause, text))
