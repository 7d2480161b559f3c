"""Being told when a process exits, where the system has `pidfd_open`."""

import asyncio
import os
from collections.abc import Callable, Collection

# For one watch, since each takes a descriptor.
_MOST_PROCESSES = 8


class ProcessExits:
    """Calls `on_exit` once for each of the followed processes that exits."""

    def __init__(self, on_exit: Callable[[], None]) -> None:
        self._on_exit = on_exit
        self._loop = asyncio.get_running_loop()
        self._descriptors: dict[int, int] = {}

    def follow(self, pids: Collection[int]) -> None:
        """In place of those that it followed before."""
        wanted = set(sorted(pids)[:_MOST_PROCESSES]) if hasattr(os, "pidfd_open") else set()
        for pid in self._descriptors.keys() - wanted:
            self._loop.remove_reader(descriptor := self._descriptors.pop(pid))
            os.close(descriptor)
        for pid in wanted - self._descriptors.keys():
            try:
                self._descriptors[pid] = descriptor = os.pidfd_open(pid)
            except ProcessLookupError:
                self._on_exit()
            except OSError:  # an old kernel, a sandbox, or no descriptor left
                continue
            else:
                self._loop.add_reader(descriptor, self._exited, descriptor)

    def _exited(self, descriptor: int) -> None:
        self._loop.remove_reader(descriptor)  # it stays readable
        self._on_exit()
