"""What an error of the operating system says about a target."""

import errno
import os
import socket

from watchtui._core.reading import MAX_READING_BYTES, Cause, Failure, Reading

OVER_THE_LIMIT = f"over the limit of {MAX_READING_BYTES // 2**20} MB"

_SHORTAGES = {
    errno.EMFILE,
    errno.ENFILE,
    errno.ENOMEM,
    errno.ENOBUFS,
    errno.ENOSPC,
    errno.EAGAIN,  # no process can be started
    errno.EADDRNOTAVAIL,  # no port is free to connect from
    errno.EAFNOSUPPORT,
}


class Unreadable(Exception):
    """Ends a poll from deep inside a target."""

    def __init__(self, cause: Cause, text: str, refused: bool = False, answered: bool = False) -> None:
        super().__init__(text)
        self.failure = Failure(cause, text, refused, answered)


def in_words(error: OSError) -> str:
    """The error as a short phrase, such as "connection refused"."""
    # asyncio puts words of its own in `strerror`.
    text = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror or str(error)
    return text[:1].lower() + text[1:]


def shortage(error: OSError) -> Failure | None:
    """The failure, if the error is this machine's own and so says nothing of the target."""
    return Failure(Cause.LOCAL, f"{in_words(error)} on this machine") if error.errno in _SHORTAGES else None


def of_connection(error: OSError, host: str) -> Failure:
    if isinstance(error, socket.gaierror):
        cause = Cause.LOCAL if error.errno == socket.EAI_MEMORY else Cause.UNRESOLVED
        return Failure(cause, f"can't look up {host}: {in_words(error)}")
    if isinstance(error, PermissionError):
        return Failure(Cause.DENIED, f"this machine forbids connecting to {host}")
    return shortage(error) or Failure(Cause.DOWN, in_words(error), isinstance(error, ConnectionRefusedError))


def of_unix_socket(error: OSError, path: str) -> Failure:
    """A socket that is not there is like a port that refuses: its server is down."""
    if is_missing(error):
        return Failure(Cause.DOWN, f"no such socket: {path}")
    if error.errno == errno.EAGAIN:
        return Failure(Cause.DOWN, f"the server has too many connections waiting: {path}", answered=True)
    if error.errno in (None, errno.ENAMETOOLONG):  # Python checks the length itself, and gives no number
        return Failure(Cause.UNPREPARED, f"the path is too long for a socket; use a shorter link to it: {path}")
    if error.errno in (errno.ENOTSOCK, errno.EPROTOTYPE):
        return Failure(Cause.DENIED, f"not a stream socket: {path}")
    if isinstance(error, ConnectionError):
        return Failure(Cause.DOWN, f"{in_words(error)}: {path}")
    return of_path(error, path)


def is_missing(error: OSError) -> bool:
    return isinstance(error, FileNotFoundError | NotADirectoryError)


def of_path(error: OSError, path: str) -> Failure:
    if is_missing(error):
        return Failure(Cause.MISSING, f"no such file: {path}")
    if error.errno in (errno.EACCES, errno.EPERM, errno.ELOOP, errno.ENAMETOOLONG):
        return Failure(Cause.DENIED, f"{in_words(error)}: {path}")
    # What is left is a failing disk or mount, behind which the file may well be in order.
    return shortage(error) or Failure(Cause.LOCAL, f"{in_words(error)}: {path}")


def unreadable(failure: Failure, **facts: object) -> Reading:
    return Reading(facts=facts, failure=failure)
