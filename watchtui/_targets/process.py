"""A process, told from a later one under the same pid by when it started."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass

from watchtui._core.kinds.process import ProcessSpec
from watchtui._core.reading import Cause, Cursor, Failure, Reading
from watchtui._system.pids import pid_exists
from watchtui._targets.failures import in_words, shortage, unreadable
from watchtui._targets.target import Context


@dataclass(frozen=True, slots=True)
class _ProcessInfo:
    """The process that has a pid at this moment."""

    # None if the process is hidden from this user.
    started: str | None
    zombie: bool = False
    stopped: bool = False


def baseline(spec: ProcessSpec, folder: str, env: Mapping[str, str], names: frozenset[str] | None) -> Cursor | None:
    return identify(spec.pid)


def identify(pid: int) -> Cursor:
    try:
        seen = _look(pid)
    except OSError:
        return {}  # left to the first poll, which can report the error
    return _identity(seen)


def _identity(seen: _ProcessInfo | None) -> Cursor:
    return {"existed": seen is not None, "started": seen and seen.started}


class ProcessTarget:
    """Says whether the process that had the pid when the watch was added still runs."""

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
            failure = Failure(Cause.DENIED, f"there was no process {self._pid} when the watch was added")
            return Reading(failure=failure, cursor=learnt)
        if seen is None or seen.zombie or _are_different(seen.started, known["started"]):
            summary = "ended; its exit status is not known"
            return Reading(text="", facts={"running": False}, cursor=learnt, summary=summary, absent=True)
        stopped = (
            f"process {self._pid} is stopped, as by Ctrl-Z, and makes no progress; `kill -CONT {self._pid}` resumes it"
        )
        warnings = (stopped,) if seen.stopped else ()
        return Reading(text="", facts={"running": True}, cursor=learnt, summary="running", warnings=warnings)

    async def close(self) -> None:
        """Nothing is held between polls."""


def _are_different(started: str | None, known: str | None) -> bool:
    """A process can become hidden while it runs, as when it changes its user, and that is no sign that it ended."""
    return started is not None and known is not None and started != known


def _look(pid: int) -> _ProcessInfo | None:
    if not pid_exists(pid):
        return None
    seen = _look_in_proc(pid) if sys.platform == "linux" else _ask_psutil(pid)
    return seen or (_ProcessInfo(started=None) if pid_exists(pid) else None)


def _look_in_proc(pid: int) -> _ProcessInfo | None:
    """The start is counted in ticks since the boot. psutil gives it as a date, which moves when the clock is set."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat, open("/proc/sys/kernel/random/boot_id") as boot:
            fields = stat.read().rpartition(b")")[2].split()  # the name before it may hold anything
            boot_id = boot.read().strip()
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return None
    state, threads, ticks = fields[0], int(fields[17]), int(fields[19])
    # A process shows as a zombie as soon as its first thread has ended, even while others work on.
    return _ProcessInfo(f"{boot_id}+{ticks}", zombie=state in b"ZX" and threads <= 1, stopped=state == b"T")


def _ask_psutil(pid: int) -> _ProcessInfo | None:
    import psutil

    try:
        process = psutil.Process(pid)
        # On macOS `create_time()` moves when the clock is set. The kernel's own figure doesn't, and psutil tells
        # processes apart by it, but has no public name for it.
        _, started = process._ident  # type: ignore[attr-defined]
        status = process.status()
        return _ProcessInfo(
            None if started is None else str(started),
            zombie=status == psutil.STATUS_ZOMBIE,
            stopped=status == psutil.STATUS_STOPPED,
        )
    except psutil.ZombieProcess:
        return _ProcessInfo(started=None, zombie=True)
    except psutil.Error:
        return None
