"""A file, or the newest match of a glob."""

import os
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from watchtui._core.kinds.file import FileSpec
from watchtui._core.reading import MAX_READING_BYTES, Cause, Cursor, Failure, Reading
from watchtui._system.paths import split_root
from watchtui._system.serial_thread import SerialThread
from watchtui._targets.failures import OVER_THE_LIMIT, Unreadable, is_missing, of_path, unreadable
from watchtui._targets.file.changes import Baseline, take_snapshot
from watchtui._targets.file.scan import Scan, is_folder
from watchtui._targets.file_events import FileEvents
from watchtui._targets.plain_files import open_plain, shell_syntax_warnings
from watchtui._targets.target import Context
from watchtui._targets.text import decode

_REWRITE_SECONDS = 10.0
# How often a poll looks again when the match that it chose is removed before it can be read.
_ATTEMPTS = 3


def baseline(spec: FileSpec, folder: str, env: Mapping[str, str], names: frozenset[str] | None) -> Cursor | None:
    return baseline_of(spec.path, folder, env) if names is None or "file.fresh" in names else None


def baseline_of(path: str, folder: str, env: Mapping[str, str]) -> Cursor | None:
    """The cursor for `file.fresh`, or None if the path can't be read now, so that the first good poll must do."""
    scan = Scan()
    try:
        return Baseline().after(take_snapshot(scan, scan.matches(*split_root(path, folder, env)))).cursor()
    except OSError:
        return None


class FileTarget:
    """Reports on the newest match, and on changes to any."""

    def __init__(self, spec: FileSpec, context: Context) -> None:
        self._typed = spec.path
        self._context = context
        self._thread = SerialThread(brief=True)
        self._events = FileEvents()
        self._stop = threading.Event()
        self._baseline = Baseline.at(context.cursor) if context.cursor else Baseline()
        # The modification time of the file last read, when (monotonic) it was first seen, and if it replaced another.
        self._modified: tuple[int, float, bool] | None = None

    async def read(self) -> Reading:
        self._stop = stop = threading.Event()
        try:
            reading = await self._thread.run(lambda: self._read_newest(stop))
        finally:
            stop.set()  # a thread can't be cancelled, and a scan of a large tree would go on for nobody
        if reading.cursor:
            self._baseline = Baseline.at(reading.cursor)
        return reading

    def subscribe(self, on_event: Callable[[], None]) -> None:
        self._events.subscribe(on_event)

    async def close(self) -> None:
        self._stop.set()
        self._events.close()

    def _read_newest(self, stop: threading.Event) -> Reading:
        self._events.renew(*split_root(self._typed, self._context.folder, self._context.env))
        for _ in range(_ATTEMPTS):
            reading = Reading()
            try:
                reading = self._find(Scan(stop))
                return self._with_text(reading) if self._context.needs_content and not reading.failure else reading
            except Unreadable as error:
                return replace(reading, failure=error.failure, summary=None)
            except OSError as error:
                if not is_missing(error):
                    return replace(reading, failure=of_path(error, self._typed), summary=None)
        return unreadable(Failure(Cause.LOCAL, f"{self._typed} was removed each time that it was about to be read"))

    def _find(self, scan: Scan) -> Reading:
        """The reading, without the file's content."""
        names = self._context.names
        matches = scan.matches(*split_root(self._typed, self._context.folder, self._context.env))
        facts: dict[str, object] = {} if scan.hidden else {"exists": False, "count": len(matches)}
        fingerprint, cursor, fresh = None, None, []
        if not names.isdisjoint(("file.quiet", "file.fresh")):
            now = take_snapshot(scan, matches)
            fingerprint = now.fingerprint if matches and not now.hidden else None
            if "file.fresh" in names:
                baseline = self._baseline.after(now)
                cursor = baseline.cursor() if baseline != self._baseline else None
                if (fresh := baseline.fresh(now)) or not now.hidden:
                    facts["fresh"] = bool(fresh)
        reading = Reading(facts=facts, fingerprint=fingerprint, cursor=cursor, warnings=_hidden_warnings(scan))
        if not matches and scan.hidden:
            # Not DENIED, which would end the watch: a match may yet appear in a folder that can be read.
            text = f"no match for {self._typed} where it can look; permission denied: {min(scan.hidden)}"
            return replace(reading, failure=Failure(Cause.LOCAL, text))
        if not matches:
            missing = of_path(FileNotFoundError(), self._typed)
            return replace(reading, failure=missing, warnings=shell_syntax_warnings(self._typed))
        # A copy may keep an old time. The other facts must be of the fresh file then, not of the last run's.
        path = max(fresh or matches, key=lambda match: (matches[match].st_mtime_ns, match))
        status = matches[path]
        age = round(max(0.0, time.time() - status.st_mtime), 3)
        facts |= {"exists": True, "size": status.st_size, "age": age, "modified": status.st_mtime, "path": path}
        summary = "folder exists" if is_folder(status) else "file exists"
        return replace(reading, facts=facts, summary=summary if len(matches) == 1 else f"{len(matches)} matches")

    def _with_text(self, reading: Reading) -> Reading:
        data, status = _content(str(reading.facts["path"]))
        text, decoding = decode(data, self._context.encoding)
        rewriting = self._just_modified(status) and (not text or text.isspace())
        return replace(reading, text=text, decoding=decoding, rewriting=rewriting)

    def _just_modified(self, status: os.stat_result) -> bool:
        """What the polls saw counts before the file's own time, since a file server's clock may be wrong."""
        if self._modified is None or self._modified[0] != status.st_mtime_ns:
            self._modified = (status.st_mtime_ns, time.monotonic(), self._modified is not None)
        _, first_seen, seen_to_change = self._modified
        recent = seen_to_change or time.time() - status.st_mtime < _REWRITE_SECONDS
        return recent and time.monotonic() - first_seen < _REWRITE_SECONDS


def _hidden_warnings(scan: Scan) -> tuple[str, ...]:
    if not scan.hidden:
        return ()
    return (f"{min(scan.hidden)} can't be read, so what is in it is unknown; give a path or glob that leaves it out",)


def _content(path: str) -> tuple[bytes, os.stat_result]:
    """The bytes, and the status after reading them, since the file may have been emptied after the scan."""
    with open(open_plain(path), "rb") as file:
        # The size alone won't do: the file may be growing, and those in /proc claim to be empty.
        if os.fstat(file.fileno()).st_size <= MAX_READING_BYTES:
            data = file.read(MAX_READING_BYTES + 1)
            if len(data) <= MAX_READING_BYTES:
                return data, os.fstat(file.fileno())
    raise Unreadable(Cause.DENIED, f"{path} is {OVER_THE_LIMIT}; watch it as a log, or use only its size and age")
