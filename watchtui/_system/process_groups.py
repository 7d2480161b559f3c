"""A job's process group, told from a later one that has been given the same number."""

import os
import signal
import time
from contextlib import suppress
from typing import NamedTuple

_KILL_SECONDS = 2.0


class ProcessGroup(NamedTuple):
    """A process group inside its supervisor's session. A stranger would need both numbers, and both start times."""

    # Of the first process, and so of the group.
    pid: int
    session: int
    # These three come from /proc, and are None on a system without it.
    boot: str | None = None
    started: int | None = None
    session_started: int | None = None

    @classmethod
    def own(cls) -> "ProcessGroup":
        """The group that this process leads."""
        pid, session = os.getpid(), os.getsid(0)
        return cls(pid, session, _boot_id(), _start_ticks(pid), _start_ticks(session))

    def is_alive(self) -> bool:
        """Whether any process of this very group still runs."""
        try:
            os.killpg(self.pid, 0)
        except ProcessLookupError:
            return False
        except PermissionError:  # as under sudo
            pass
        leaders = ((self.pid, self.started), (self.session, self.session_started))
        if self.boot != _boot_id() or any(_start_ticks(pid) not in (None, ticks) for pid, ticks in leaders):
            return False
        import psutil

        return self._has_member(self.pid) or any(map(self._has_member, psutil.pids()))

    def end(self, grace: float) -> bool:
        """SIGTERM, and SIGKILL for what is left after `grace` seconds. Returns whether the group has gone."""
        # A stopped process takes no notice of SIGTERM until it is continued.
        for numbers, seconds in (((signal.SIGTERM, signal.SIGCONT), grace), ((signal.SIGKILL,), _KILL_SECONDS)):
            if not self.is_alive():
                return True
            with suppress(ProcessLookupError, PermissionError):
                for number in numbers:
                    os.killpg(self.pid, number)
            give_up = time.monotonic() + seconds
            while self.is_alive() and time.monotonic() < give_up:
                time.sleep(0.02)
        return not self.is_alive()

    def _has_member(self, pid: int) -> bool:
        import psutil

        try:
            belongs = (os.getpgid(pid), os.getsid(pid)) == (self.pid, self.session)
            # In a container, nobody may ever reap a zombie.
            return belongs and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except (ProcessLookupError, PermissionError, psutil.Error):
            return False


def _boot_id() -> str | None:
    with suppress(FileNotFoundError), open("/proc/sys/kernel/random/boot_id", encoding="ascii") as file:
        return file.read().strip()
    return None


def _start_ticks(pid: int) -> int | None:
    """Counted from the boot, so it doesn't move when the clock is set."""
    with suppress(FileNotFoundError, ProcessLookupError, PermissionError), open(f"/proc/{pid}/stat", "rb") as file:
        return int(file.read().rpartition(b")")[2].split()[19])
    return None
