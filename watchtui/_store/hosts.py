"""One host at a time. The processes that use a database share memory, so two hosts on one NFS folder would ruin it.

Whoever has the database open holds a shared lock on a file that says which running kernel that is. Another kernel may
write itself in only when nobody holds the lock, so neither a reboot nor a new host name locks anyone out.
"""

import fcntl
import os
import time

from watchtui._home.paths import Home, private
from watchtui._store.format import UnusableStore

_BOOT_ID = "/proc/sys/kernel/random/boot_id"
_ID_BYTES, _NAME_BYTES = 40, 88


class ThisHost:
    """Claims the database for this host, as a context manager. Raises UnusableStore if another host has it."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._descriptor: int | None = None

    def __enter__(self) -> None:
        try:
            self._descriptor = private(self._home.host_lock, os.O_RDWR | os.O_CREAT)
            other = _register_host(self._descriptor)
        except OSError:  # a folder that can't be written or locked is SQLite's to report
            return self.__exit__()
        if other is not None:
            self.__exit__()
            raise UnusableStore(
                f"{self._home.database} is in use on another host ({other}), and sharing it would damage it; "
                "set WATCHTUI_HOME to a folder on this host's own disk"
            )
        return None

    def __exit__(self, *_: object) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None


def _register_host(descriptor: int) -> str | None:
    """Returns the name of the other host, if there is one."""
    kernel, written = _kernel(), b""
    for _ in range(100):
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
            if (written := os.pread(descriptor, _ID_BYTES + _NAME_BYTES, 0)).startswith(kernel):
                return None
            fcntl.flock(descriptor, fcntl.LOCK_UN)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.pwrite(descriptor, kernel + os.fsencode(os.uname().nodename)[:_NAME_BYTES].ljust(_NAME_BYTES), 0)
        except BlockingIOError:
            time.sleep(0.01)  # it may be a neighbour that is doing the same
    return written[_ID_BYTES:].decode(errors="replace").strip()


def _kernel() -> bytes:
    """The boot id. Only Linux has one, so all other hosts count as the same host."""
    try:
        with open(_BOOT_ID, "rb") as file:
            return file.read().strip().ljust(_ID_BYTES)
    except FileNotFoundError:
        return b"unknown".ljust(_ID_BYTES)
