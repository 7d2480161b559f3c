"""A process, told from a later one under the same pid by when it started."""

import sys
from dataclasses import dataclass

from watchtui._core.reading import Cause, Cursor, Failure, Reading
from watchtui._core.specs import ProcessSpec
from watchtui._system.pids import pid_exists
from watchtui._targets.failures import in_words, shortage, unreadable
from watchtui._targets.target import Context


@dataclass(frozen=True, slots=True)
class _Sighting:
    # None if the process is hidden from this user.
    started: str | None
    zombie: bool = False


def identify(pid: int) -> Cursor:
    try:
        seen = _look(pid)
    except OSError:
        return {}  # left to the first poll, which can report the trouble
    return _identity(seen)


def _identity(seen: _Sighting | None) -> Cursor:
    return {"existed": seen is not None, "started": seen and seen.started}


class ProcessTarget:
    def __init__(self, spec: ProcessSpec, context: Context) -> None:
        self._pid = spec.pid
        self._known = context.cursor

    async def read(self) -> Reading:
        try:
            seen = _look(self._pid)
        except OSError as error:
            return unreadable(shortage(error) or Failure(Cause.DENIED, f"process {self._pid}: {in_words(error)}"))
        learnt = None if self._known else _identity(seen)
        self._known = known = self._known or _identity(seen)
        if not known["existed"]:
            return Reading.failed(Cause.DENIED, f"there was no process {self._pid} when the watch was added")
        running = seen is not None and not seen.zombie and seen.started == known["started"]
        return Reading(text="", facts={"running": running}, cursor=learnt)

    async def close(self) -> None:
        """Nothing is held between polls."""


def _look(pid: int) -> _Sighting | None:
    if not pid_exists(pid):
        return None
    seen = _look_in_proc(pid) if sys.platform == "linux" else _ask_psutil(pid)
    return seen or (_Sighting(started=None) if pid_exists(pid) else None)


def _look_in_proc(pid: int) -> _Sighting | None:
    """The start is counted in ticks since the boot. psutil gives it as a date, which moves when the clock is set."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat, open("/proc/sys/kernel/random/boot_id") as boot:
            fields = stat.read().rpartition(b")")[2].split()  # the name before it may hold anything
            boot_id = boot.read().strip()
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return None
    state, threads, ticks = fields[0], int(fields[17]), int(fields[19])
    # A process shows as a zombie as soon as its first thread has ended, even while others work on.
    return _Sighting(f"{boot_id}+{ticks}", zombie=state in b"ZX" and threads <= 1)


def _ask_psutil(pid: int) -> _Sighting | None:
    import psutil

    try:
        process = psutil.Process(pid)
        return _Sighting(str(process.create_time()), zombie=process.status() == psutil.STATUS_ZOMBIE)
    except psutil.ZombieProcess:
        return _Sighting(started=None, zombie=True)
    except psutil.Error:
        return None
