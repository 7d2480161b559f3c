"""What every kind of target is given, and what it must offer."""

from collections.abc import Callable, Mapping
from dataclasses import field
from typing import Protocol, runtime_checkable

from watchtui._core.immutable import immutable
from watchtui._core.reading import Cursor, Reading


class TargetSecrets(Protocol):
    """What a target needs of the secrets: filling in references, and masking values."""

    async def fill(self, text: str) -> str:
        """Fill in `{env.NAME}` and `{secret.NAME}`, and have their values masked from now on.

        Raises `watchtui._core.errors.MissingSecret`, which a target lets through.
        """

    def hide(self, value: str) -> None:
        """Have a value that was derived from a secret, such as a Basic header, masked from now on."""


@immutable(slots=True, eq=False, repr=False)
class Context:
    """What a reader is given besides its spec."""

    # The folder and environment that the watch was added with. The polling process's own must play no part.
    folder: str
    env: Mapping[str, str]
    secrets: TargetSecrets
    cursor: Cursor | None = None
    needs_content: bool = True
    # If given, only a line in which one of these regexes is found can matter, so a log may leave the others out.
    patterns: tuple[str, ...] | None = None
    # What the conditions name besides fields, such as "text" and "tcp.closed". A costly fact is found only if named.
    names: frozenset[str] = frozenset()
    # The HTTP statuses that the conditions name with `==` or `in`, and the texts and regexes that they search for.
    statuses: frozenset[object] = frozenset()
    sought: tuple[str, ...] = ()
    # The watch gives no condition of its own.
    has_default_until: bool = False
    # Such a watch reports that something has happened, where any other asks whether it is so.
    stored: bool = False
    after_job: bool = False
    # Why a success on an HTTP reply with these headers can't be trusted, if it can't.
    doubt_of_headers: Callable[[Mapping[str, str]], str | None] | None = None
    # The definition's `encoding`.
    encoding: str | None = None
    # Each poll must connect anew, since a kept connection would show only one backend of a balancer.
    reconnect: bool = False
    # That of whoever added the watch, for the programs that it runs. None if it was not kept.
    umask: int | None = None
    # The secrets that were typed into the definition, for masking what a stream leaves on disk.
    hidden: Mapping[str, str] = field(default_factory=dict, repr=False)


class Target(Protocol):
    """The interface of every kind's reader."""

    async def read(self) -> Reading:
        """Look once. The caller enforces the time limit, by cancelling, and may then read again."""

    async def close(self) -> None: ...


@runtime_checkable
class ExplainsTimeouts(Protocol):
    """A target that has more to say about a read that was cancelled at its time limit."""

    def timed_out(self, text: str) -> Reading:
        """`text` is the usual account, such as "no answer in 30s"."""


@runtime_checkable
class SendsEvents(Protocol):
    """A target that can tell when a new read may find something new. An event is a hint, and never evidence."""

    def subscribe(self, on_event: Callable[[], None]) -> None:
        """Call `on_event` on the event loop at each change, until `close`. It is called once, after the first read.

        It must neither block nor raise. It also sends an event whenever it has begun to listen, as a change may have
        come before that.
        """
