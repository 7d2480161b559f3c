"""A job's process group, told from a later one that has been given the same number."""

import os
import signal
import sys
import time
from contextlib import suppress
from typing import NamedTuple

from watchtui._system import real_time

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
        return cls.led_by(os.getpid())

    @classmethod
    def led_by(cls, pid: int) -> "ProcessGroup":
        """A group in this process's session."""
        session = os.getsid(0)
        return cls(pid, session, _boot_id(), _start_ticks(pid), _start_ticks(session))

    def is_alive(self) -> bool:
        """Whether any process of this very job still runs."""
        if not self._exists(self.session) and not self._exists(self.pid):
            return False
        leaders = ((self.pid, self.started), (self.session, self.session_started))
        if self.boot != _boot_id() or any(_start_ticks(pid) not in (None, ticks) for pid, ticks in leaders):
            return False
        if self._group_of(self.pid) == self.pid:
            return True
        groups = self._groups()
        # Without its own group or its supervisor, the session's number alone could be a stranger's.
        return self.pid in groups or bool(groups and self.boot and _start_ticks(self.session))

    def end(self, grace: float) -> bool:
        """SIGTERM, and SIGKILL for what is left after `grace` seconds. Returns whether all of the job has gone."""
        if not self.is_alive():
            return True
        # A stopped process takes no notice of SIGTERM until it is continued.
        for numbers, seconds in (((signal.SIGTERM, signal.SIGCONT), grace), ((signal.SIGKILL,), _KILL_SECONDS)):
            give_up, told = real_time.monotonic() + seconds, set[int]()
            while groups := self._groups():
                for group in groups - told:
                    with suppress(ProcessLookupError, PermissionError):
                        for number in numbers:
                            os.killpg(group, number)
                told |= groups
                if real_time.monotonic() >= give_up:
                    break
                time.sleep(0.01)
        return not self._groups()

    def members(self) -> dict[int, int]:
        """The group of each live process of the job, by pid. Programs such as `timeout` make groups of their own."""
        return {pid: group for pid in _pids() if (group := self._group_of(pid))}

    def _groups(self) -> set[int]:
        return set(self.members().values())

    def _group_of(self, pid: int) -> int | None:
        """None unless it is a live process of the job. The group that has the session's number is the supervisor's."""
        with suppress(ProcessLookupError, PermissionError):
            # In a container, nobody may ever reap a zombie.
            if os.getsid(pid) == self.session and (group := os.getpgid(pid)) != self.session and not _is_zombie(pid):
                return group
        return None

    @staticmethod
    def _exists(group: int) -> bool:
        try:
            os.killpg(group, 0)
        except ProcessLookupError:
            return False
        except PermissionError:  # as under sudo
            pass
        return True


def _pids() -> list[int]:
    if sys.platform == "linux":
        return [int(name) for name in os.listdir("/proc") if name.isdecimal()]
    import psutil

    return psutil.pids()


def _is_zombie(pid: int) -> bool:
    if sys.platform == "linux":
        return process_stat(pid)[:1] in ([], [b"Z"])
    import psutil

    with suppress(psutil.Error):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def _boot_id() -> str | None:
    with suppress(FileNotFoundError), open("/proc/sys/kernel/random/boot_id", encoding="ascii") as file:
        return file.read().strip()
    return None


def _start_ticks(pid: int) -> int | None:
    """Counted from the boot, so it doesn't move when the clock is set."""
    return int(fields[19]) if (fields := process_stat(pid)) else None


def process_stat(pid: int) -> list[bytes]:
    """The fields of /proc/PID/stat from the state on, which is the third in proc(5). Empty if it can't be read."""
    with suppress(FileNotFoundError, ProcessLookupError, PermissionError), open(f"/proc/{pid}/stat", "rb") as file:
        return file.read().rpartition(b")")[2].split()
    return []
