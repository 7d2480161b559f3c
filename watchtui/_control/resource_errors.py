"""Recognising that this machine is short of descriptors, memory or threads. Such errors are retried."""

import errno
import os
from contextlib import ExitStack

from watchtui._targets.failures import shortage

_SPARE_DESCRIPTORS = 12


def resource_error_behind(error: BaseException | None) -> str | None:
    """Describe the shortage that caused the error, if one did. It may be anywhere in the exception chain."""
    while error:
        if isinstance(error, OSError) and (failure := shortage(error)):
            return failure.text
        if isinstance(error, ImportError) and os.strerror(errno.EMFILE) in str(error):
            return "too many open files on this machine"
        if isinstance(error, MemoryError):
            return "out of memory on this machine"
        if isinstance(error, RuntimeError) and "can't start new thread" in str(error):
            return "too many threads on this machine"
        error = error.__context__
    return None


def check_spare_descriptors() -> None:
    """Raises OSError unless there are enough to start a program or make a request."""
    with ExitStack() as opened:
        for _ in range(_SPARE_DESCRIPTORS):
            opened.callback(os.close, os.open(os.devnull, os.O_RDONLY))
