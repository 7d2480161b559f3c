"""Whether a silent job is still at work, as Linux's /proc tells."""

import os
import sys
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache

from watchtui._system import real_time
from watchtui._system.process_groups import ProcessGroup, process_stat


def work_done(group: ProcessGroup) -> int | None:
    """The CPU ticks and bytes of I/O of the job's processes, and of the children that they have waited for."""
    if sys.platform != "linux":
        return None
    total = 0
    for pid in _pids_by_session(int(real_time.monotonic())).get(group.session, ()):
        if (fields := process_stat(pid)) and int(fields[2]) != group.session:  # which is the supervisor's group
            total += sum(map(int, fields[11:15]))
            with suppress(OSError), open(f"/proc/{pid}/io", "rb") as file:
                total += sum(int(line.split()[1]) for line in file if line.startswith((b"rchar", b"wchar")))
    return total


@lru_cache(maxsize=1)
def _pids_by_session(_second: int) -> dict[int, list[int]]:
    """One look at all processes serves every job for a second."""
    sessions = defaultdict(list)
    for pid in map(int, filter(str.isdecimal, os.listdir("/proc"))):
        with suppress(OSError):
            sessions[os.getsid(pid)].append(pid)
    return sessions
