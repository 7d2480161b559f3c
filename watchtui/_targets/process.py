"""Processes by pid, pidfile or name. Each is told from a later one under the same pid by when it started.

The cursor has `found`, the start of each process that has not ended yet, by its pid; `helpers`, those of them that
another of them started; and of the others that have ended, the `status` that counts, and whether one was `missed`.
"""

import os
import re
import signal
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

from watchtui._core.kinds.process import KIND, ProcessSpec
from watchtui._core.reading import Cause, Cursor, Failure, Reading
from watchtui._system.paths import split_root
from watchtui._system.process_exits import ProcessExits, tells_exit_codes
from watchtui._system.process_info import ProcessInfo, look_at
from watchtui._system.serial_thread import SerialThread
from watchtui._targets.failures import Unreadable, in_words, shortage, unreadable
from watchtui._targets.plain_files import open_plain
from watchtui._targets.target import Context

_PID = r"[1-9][0-9]{0,8}"
_MAX_PIDFILE_CHARACTERS = 4096
_OUTCOME_UNKNOWN = (
    "outcome unknown: the process ended while watchtui was not following it, so its exit status was missed; "
    "until: gone() waits for any end"
)


def baseline(spec: ProcessSpec, folder: str, env: Mapping[str, str], names: frozenset[str] | None) -> Cursor | None:
    try:
        return _identify(spec, folder, env)
    except OSError:
        return {}  # left to the first poll, which can report the error


def _identify(spec: ProcessSpec, folder: str, env: Mapping[str, str]) -> Cursor:
    """Which processes are meant, or the `problem` that there are none."""
    if spec.program:
        return _identify_by_name(spec.program, folder, env)
    try:
        pids = [spec.pid] if spec.pid else _read_pidfile(os.path.join(*split_root(spec.pidfile or "", folder, env)))
    except (FileNotFoundError, NotADirectoryError):
        return {"existed": False, "problem": f"there was no file {spec.pidfile}"}
    except Unreadable:  # a folder, a pipe or a device
        pids = []
    if not pids:
        return {"existed": False, "problem": f"there was no pid on the first line of {spec.pidfile}"}
    if not (found := _look_at_all(pids)):
        stale = f"{spec.pidfile} was stale: " if spec.pidfile else ""
        return {"existed": False, "problem": f"{stale}there was no process {pids[0]}"}
    return {"existed": True, **_noted(found), "missed": len(found) < len(set(pids))}


def _read_pidfile(path: str) -> list[int]:
    """All its pids if it holds nothing else. Otherwise only the first line counts, as in PostgreSQL's."""
    with open(open_plain(path), encoding="utf-8-sig", errors="replace") as file:
        text = file.read(_MAX_PIDFILE_CHARACTERS).strip()
    found = re.fullmatch(rf"{_PID}(\s+{_PID})*", text) or re.match(rf"{_PID}[ \t]*$", text, re.MULTILINE)
    return [int(word) for word in found[0].split()] if found else []


def _identify_by_name(program: str, folder: str, env: Mapping[str, str]) -> Cursor:
    from watchtui._targets.process_names import ancestors

    starters = _starts(_look_at_all(ancestors()))
    if not (found := _named(program, folder, env, starters)):
        return {"existed": False, "problem": f'no running program or script was named "{program}"'}
    return {"existed": True, "starters": starters, **_noted(found)}


def _named(
    program: str, folder: str, env: Mapping[str, str], starters: Mapping[str, str | None]
) -> dict[int, ProcessInfo]:
    from watchtui._targets.process_names import pids_named

    name = os.path.realpath(os.path.join(*split_root(program, folder, env))) if "/" in program else program
    left_out = _still_there(starters)
    found = _look_at_all([pid for pid in pids_named(name) if pid not in left_out])
    return {pid: seen for pid, seen in found.items() if not seen.zombie}


def _look_at_all(pids: Collection[int]) -> dict[int, ProcessInfo]:
    return {pid: seen for pid in pids if (seen := look_at(pid))}


def _starts(processes: Mapping[int, ProcessInfo]) -> dict[str, str | None]:
    """As a cursor keeps them: JSON's keys are text."""
    return {str(pid): seen.started for pid, seen in processes.items()}


def _still_there(starts: Mapping[str, str | None]) -> dict[int, ProcessInfo]:
    """Zombies too."""
    looks = _look_at_all([int(pid) for pid in starts])
    return {pid: seen for pid, seen in looks.items() if seen.is_the_one(starts[str(pid)])}


def _noted(processes: Mapping[int, ProcessInfo]) -> Cursor:
    """A helper's status is the business of the process that started it, which may well end it by a signal."""
    several = processes.items() if len(processes) > 1 else ()
    helpers = sorted(pid for pid, seen in several if _descends_from(seen, processes))
    return {"found": _starts(processes), "helpers": helpers}


def _descends_from(process: ProcessInfo | None, pids: Collection[int]) -> bool:
    while process and process.parent:
        if process.parent in pids:
            return True
        process = look_at(process.parent)
    return False


class ProcessTarget:
    """Follows the processes that were found when the watch was added, and for a name any later ones, to their end."""

    def __init__(self, spec: ProcessSpec, context: Context) -> None:
        self._spec = spec
        self._context = context
        self._known = context.cursor
        self._thread = SerialThread()
        self._exits = ProcessExits()

    async def read(self) -> Reading:
        try:
            return await self._read()
        except OSError as error:
            return unreadable(
                shortage(error) or Failure(Cause.DENIED, f"{KIND.describe(self._spec)}: {in_words(error)}")
            )

    def subscribe(self, on_event: Callable[[], None]) -> None:
        self._exits.on_exit = on_event
        on_event()

    async def close(self) -> None:
        self._exits.follow(())

    async def _read(self) -> Reading:
        # Looking at a pid is quick. A pidfile's disk may hang, and a name takes a pass over all processes.
        spec, folder, env = self._spec, self._context.folder, self._context.env
        before = self._known or await self._thread.run(lambda: _identify(spec, folder, env))
        if not before["existed"]:
            problem = before.get("problem", f"there was no process {spec.pid}")
            failure = Failure(Cause.DENIED, f"{problem} when the watch was added")
            known, reading = dict(before), Reading(failure=failure)
        else:
            # A release noted one pid, and its start.
            known = {"found": {str(spec.pid or before.get("pid")): before.get("started")}, **before}
            # One that was found still counts after it has changed its title, or replaced itself by another program.
            left = self._note_ends(known)
            if program := spec.program:
                left = await self._thread.run(lambda: _named(program, folder, env, known["starters"])) | left
                if left and not known["found"]:  # a new run, after all of the last had ended
                    known |= {"status": None, "missed": False}
            known |= _noted(left)
            self._exits.follow(sorted(left, key=lambda pid: pid in known["helpers"]))
            reading = self._report(left, known)
        changed, self._known = known != self._known, known
        return replace(reading, cursor=known) if changed else reading

    def _note_ends(self, known: dict[str, Any]) -> dict[int, ProcessInfo]:
        """Returns those that still run, and the zombies whose status will be known once their parent collects it."""
        pids, helpers = [int(pid) for pid in known["found"]], known.get("helpers", ())
        # A pidfd is of the right process only if that is still there after it was opened.
        followed = {pid for pid in pids if pid in self._exits}
        self._exits.follow(sorted(pids, key=lambda pid: pid in helpers))
        there = _still_there(known["found"])
        self._exits.follow([pid for pid in pids if pid in self._exits and (pid in there or pid in followed)])
        for pid in pids:
            seen = there.get(pid)
            if seen and not seen.zombie:
                continue
            if pid not in helpers:
                status = self._exits.wait_status(pid)
                status = seen.wait_status if seen and status is None else status
                if status is None and seen and pid in self._exits and tells_exit_codes():
                    continue
                known["missed"] = known.get("missed") or status is None
                known["status"] = known.get("status") or status  # the first that is bad
            there.pop(pid, None)
        return there

    def _report(self, left: Mapping[int, ProcessInfo], known: Cursor) -> Reading:
        running = {pid: seen for pid, seen in left.items() if not seen.zombie}
        facts = {"running": bool(running), "count": len(running)}
        if running:
            return Reading(text="", facts=facts, summary=_running_in_words(running))
        wants_status = "process.exit_code" in self._context.names
        if left and wants_status:
            # Still `running`, or `gone()` would hold before a `fail_when` on the exit code could be tried.
            summary = "ended; its exit status will be known once its parent collects it"
            return Reading(text="", facts={"running": True, "count": len(left)}, summary=summary)
        status = known.get("status")
        if status or (status == 0 and not left and not known.get("missed")):
            code, summary = _exit(status)
            return Reading(text="", facts={**facts, "exit_code": code}, summary=summary, absent=True)
        if wants_status:
            # With no facts, so that no `until` can hold while a `fail_when` on the exit code is unknown.
            return Reading.failed(Cause.ENDED, _OUTCOME_UNKNOWN)
        return Reading(text="", facts=facts, summary="ended; its exit status is not known", absent=True)


def _running_in_words(running: Mapping[int, ProcessInfo]) -> str:
    if pid := next((pid for pid, seen in running.items() if seen.stopped), None):
        return f"process {pid} is stopped, as by Ctrl-Z; `kill -CONT {pid}` resumes it"
    return "running" if len(running) == 1 else f"{len(running)} running"


def _exit(wait_status: int) -> tuple[int, str]:
    """The exit code as a shell gives it, and in words."""
    if (code := os.waitstatus_to_exitcode(wait_status)) >= 0:
        return code, f"exited {code}"
    name = next((each.name for each in signal.Signals if each == -code), f"signal {-code}")
    return 128 - code, f"killed by {name}"
