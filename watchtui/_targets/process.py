"""Processes by pid, pidfile or name. Each is told from a later one under the same pid by when it started."""

import os
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from watchtui._core.kinds.process import KIND, ProcessSpec
from watchtui._core.reading import Cause, Cursor, Failure, Reading
from watchtui._system.paths import split_root
from watchtui._system.pids import pid_exists
from watchtui._system.process_exits import ProcessExits
from watchtui._system.serial_thread import SerialThread
from watchtui._targets.failures import Unreadable, in_words, shortage, unreadable
from watchtui._targets.plain_files import open_plain
from watchtui._targets.target import Context


@dataclass(frozen=True, slots=True)
class _ProcessInfo:
    """The process that has a pid at this moment."""

    # None if the process is hidden from this user.
    started: str | None
    zombie: bool = False
    stopped: bool = False


def baseline(spec: ProcessSpec, folder: str, env: Mapping[str, str], names: frozenset[str] | None) -> Cursor | None:
    try:
        return _identify(spec, folder, env)
    except OSError:
        return {}  # left to the first poll, which can report the error


def _identify(spec: ProcessSpec, folder: str, env: Mapping[str, str]) -> Cursor:
    """Which processes are meant, or the `problem` that there are none."""
    if spec.program:
        return _identify_by_name(spec.program, folder, env)
    if spec.pid:
        return _identity(_look(spec.pid))
    try:
        pid = _read_pidfile(os.path.join(*split_root(spec.pidfile or "", folder, env)))
    except (FileNotFoundError, NotADirectoryError):
        return {"existed": False, "problem": f"there was no file {spec.pidfile}"}
    except Unreadable:  # a folder, a pipe or a device
        pid = None
    if pid is None:
        return {"existed": False, "problem": f"there was no pid on the first line of {spec.pidfile}"}
    if (seen := _look(pid)) is None:
        return {"existed": False, "problem": f"{spec.pidfile} was stale: there was no process {pid}"}
    return {**_identity(seen), "pid": pid}


def _identity(seen: _ProcessInfo | None) -> Cursor:
    return {"existed": seen is not None, "started": seen and seen.started}


def _read_pidfile(path: str) -> int | None:
    """Only the first line counts, as in PostgreSQL's postmaster.pid."""
    with open(open_plain(path), encoding="utf-8-sig", errors="replace") as file:
        found = re.match(r"\s*([1-9][0-9]{0,8})[ \t]*$", file.read(256), re.MULTILINE)
    return int(found[1]) if found else None


def _identify_by_name(program: str, folder: str, env: Mapping[str, str]) -> Cursor:
    from watchtui._targets.process_names import ancestors

    starters = _starts({pid: seen for pid in ancestors() if (seen := _look(pid))})
    if not (found := _named(program, folder, env, starters)):
        return {"existed": False, "problem": f'no running program or script was named "{program}"'}
    return {"existed": True, "starters": starters, "found": _starts(found)}


def _starts(processes: Mapping[int, _ProcessInfo]) -> dict[str, str | None]:
    """As a cursor keeps them: JSON's keys are text."""
    return {str(pid): seen.started for pid, seen in processes.items()}


def _still_running(starts: Mapping[str, str | None]) -> dict[int, _ProcessInfo]:
    looks = ((int(pid), _look(int(pid)), started) for pid, started in starts.items())
    return {
        pid: seen for pid, seen, started in looks if seen and not (seen.zombie or _are_different(seen.started, started))
    }


def _named(
    program: str, folder: str, env: Mapping[str, str], starters: Mapping[str, str | None]
) -> dict[int, _ProcessInfo]:
    from watchtui._targets.process_names import pids_named

    name = os.path.realpath(os.path.join(*split_root(program, folder, env))) if "/" in program else program
    left_out = _still_running(starters)
    return _still_running({str(pid): None for pid in pids_named(name) if pid not in left_out})


class ProcessTarget:
    """Says whether the processes found when the watch was added still run, or for a name, any later ones."""

    def __init__(self, spec: ProcessSpec, context: Context) -> None:
        self._spec = spec
        self._context = context
        self._known = context.cursor
        self._thread = SerialThread()
        self._running: Mapping[int, _ProcessInfo] = {}
        self._exits: ProcessExits | None = None

    async def read(self) -> Reading:
        try:
            # Looking at one pid is quick. A pidfile's disk may hang, and a name takes a pass over all processes.
            reading = self._read() if self._spec.pid else await self._thread.run(self._read)
        except OSError as error:
            return unreadable(
                shortage(error) or Failure(Cause.DENIED, f"{KIND.describe(self._spec)}: {in_words(error)}")
            )
        self._known = reading.cursor or self._known
        if self._exits:
            self._exits.follow(self._running)
        return reading

    def subscribe(self, on_event: Callable[[], None]) -> None:
        self._exits = ProcessExits(on_event)
        self._exits.follow(self._running)

    async def close(self) -> None:
        if self._exits:
            self._exits.follow(())

    def _read(self) -> Reading:
        spec, folder, env = self._spec, self._context.folder, self._context.env
        known = self._known or _identify(spec, folder, env)
        if not known["existed"]:
            problem = known.get("problem", f"there was no process {spec.pid}")
            reading = Reading.failed(Cause.DENIED, f"{problem} when the watch was added")
        elif spec.program:
            # One that was found still counts after it has changed its title, or replaced itself by another program.
            self._running = _still_running(known["found"]) | _named(spec.program, folder, env, known["starters"])
            known, reading = {**known, "found": _starts(self._running)}, _report(self._running)
        else:
            self._running = _still_running({str(spec.pid or known["pid"]): known["started"]})
            reading = _report(self._running)
        return reading if known == self._known else replace(reading, cursor=known)


def _report(running: Mapping[int, _ProcessInfo]) -> Reading:
    facts = {"running": bool(running), "count": len(running)}
    if not running:
        return Reading(text="", facts=facts, summary="ended; its exit status is not known", absent=True)
    warnings = tuple(
        f"process {pid} is stopped, as by Ctrl-Z, and makes no progress; `kill -CONT {pid}` resumes it"
        for pid, seen in running.items()
        if seen.stopped
    )
    summary = "running" if len(running) == 1 else f"{len(running)} running"
    return Reading(text="", facts=facts, summary=summary, warnings=warnings)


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
