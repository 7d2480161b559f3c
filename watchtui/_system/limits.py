"""This process's resource limits."""

import resource
from contextlib import suppress

_ENOUGH_FILES = 65536


def allow_many_connections() -> None:
    """Each HTTP watch keeps a connection, and the usual soft limit is 1,024 or even 256 descriptors."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _ENOUGH_FILES if hard == resource.RLIM_INFINITY else min(hard, _ENOUGH_FILES)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
