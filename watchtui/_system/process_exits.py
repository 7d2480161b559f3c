"""Learning when and how a process that is not our child ends, where the system has `pidfd_open`."""

import asyncio
import fcntl
import functools
import os
import re
import struct
from collections.abc import Callable, Collection
from contextlib import suppress

# For one watch, since each takes a descriptor.
_MOST_PROCESSES = 256

# From linux/pidfd.h. Of `struct pidfd_info`, only the mask at its start and the wait status at its end matter here.
_PIDFD_GET_INFO = 0xC040FF0B
_PIDFD_INFO_EXIT = 8
_PIDFD_INFO = struct.Struct("=Q52xi")
_FIRST_LINUX_WITH_EXIT_INFO = [6, 15]


@functools.cache
def tells_exit_codes() -> bool:
    """Whether the kernel keeps a process's status for whoever holds a pidfd, and no sandbox forbids asking."""
    release = [int(number) for number in re.findall(r"[0-9]+", os.uname().release)[:2]]
    if not hasattr(os, "pidfd_open") or release < _FIRST_LINUX_WITH_EXIT_INFO:
        return False
    try:
        with open(os.pidfd_open(os.getpid()), "rb", buffering=0) as own:
            _wait_status(own.fileno())
    except OSError:
        return False
    return True


class ProcessExits:
    """Holds a pidfd for each followed process. The kernel keeps a status only if one was open before the end."""

    def __init__(self) -> None:
        # Called once for each followed process that exits.
        self.on_exit: Callable[[], None] | None = None
        self._descriptors: dict[int, int] = {}

    def __contains__(self, pid: int) -> bool:
        return pid in self._descriptors

    def follow(self, pids: Collection[int]) -> None:
        """In place of those that it followed before."""
        loop = asyncio.get_running_loop()
        for pid in self._descriptors.keys() - set(pids):
            loop.remove_reader(descriptor := self._descriptors.pop(pid))
            os.close(descriptor)
        for pid in pids if hasattr(os, "pidfd_open") else ():
            if pid not in self._descriptors and len(self._descriptors) < _MOST_PROCESSES:
                with suppress(OSError, OverflowError):  # it has gone, an old kernel, a sandbox, or no descriptor left
                    self._descriptors[pid] = descriptor = os.pidfd_open(pid)
                    loop.add_reader(descriptor, self._exited, descriptor)

    def wait_status(self, pid: int) -> int | None:
        """As `os.wait` gives it. It is known once the process's parent has collected it."""
        with suppress(KeyError, OSError):
            return _wait_status(self._descriptors[pid])
        return None

    def _exited(self, descriptor: int) -> None:
        asyncio.get_running_loop().remove_reader(descriptor)  # it stays readable
        if self.on_exit:
            self.on_exit()


def _wait_status(pidfd: int) -> int | None:
    mask, status = _PIDFD_INFO.unpack(fcntl.ioctl(pidfd, _PIDFD_GET_INFO, _PIDFD_INFO.pack(_PIDFD_INFO_EXIT, 0)))
    return int(status) if mask & _PIDFD_INFO_EXIT else None
