"""What the system says of the process that has a pid at this moment."""

import os
import sys
from typing import NamedTuple

from watchtui._system.pids import pid_exists


class ProcessInfo(NamedTuple):
    """One look at a process."""

    # It tells the process from a later one under the same pid. None if the process is hidden from this user.
    started: str | None
    parent: int = 0
    zombie: bool = False
    stopped: bool = False
    # A zombie's status, as `os.wait` gives it, if this user may see it.
    wait_status: int | None = None

    def is_the_one(self, started: str | None) -> bool:
        """A process can become hidden while it runs, as when it changes its user, and that is no sign that it ended."""
        return self.started is None or started is None or self.started == started


def look_at(pid: int) -> ProcessInfo | None:
    if not pid_exists(pid):
        return None
    seen = _look_in_proc(pid) if sys.platform == "linux" else _ask_psutil(pid)
    return seen or (ProcessInfo(started=None) if pid_exists(pid) else None)


def _look_in_proc(pid: int) -> ProcessInfo | None:
    """The start is counted in ticks since the boot. psutil gives it as a date, which moves when the clock is set."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat, open("/proc/sys/kernel/random/boot_id") as boot:
            fields = stat.read().rpartition(b")")[2].split()  # the name before it may hold anything
            boot_id = boot.read().strip()
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return None
    state, parent, threads, ticks = fields[0], int(fields[1]), int(fields[17]), int(fields[19])
    # A process shows as a zombie as soon as its first thread has ended, even while others work on.
    zombie = state in b"ZX" and threads <= 1
    status = int(fields[49]) if zombie and _may_inspect_zombie(pid) else None
    return ProcessInfo(f"{boot_id}+{ticks}", parent, zombie, stopped=state == b"T", wait_status=status)


def _may_inspect_zombie(pid: int) -> bool:
    """Linux shows a status of 0 to a user who may not. The same permission guards this link, which a zombie lacks."""
    try:
        os.readlink(f"/proc/{pid}/cwd")
    except OSError as error:
        return isinstance(error, FileNotFoundError) and pid_exists(pid)
    return True


def _ask_psutil(pid: int) -> ProcessInfo | None:
    import psutil

    try:
        process = psutil.Process(pid)
        # On macOS `create_time()` moves when the clock is set. The kernel's own figure doesn't, and psutil tells
        # processes apart by it, but has no public name for it.
        _, started = process._ident  # type: ignore[attr-defined]
        status = process.status()
        return ProcessInfo(
            None if started is None else str(started),
            process.ppid(),
            zombie=status == psutil.STATUS_ZOMBIE,
            stopped=status == psutil.STATUS_STOPPED,
        )
    except psutil.ZombieProcess:
        return ProcessInfo(started=None, zombie=True)
    except psutil.Error:
        return None
