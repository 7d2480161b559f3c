"""A file, or the newest match of a glob."""

import asyncio
import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace

from watchtui._core.kinds.file import FileSpec
from watchtui._core.reading import MAX_READING_BYTES, Cause, Cursor, Failure, Reading
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._system import real_time
from watchtui._system.paths import split_root
from watchtui._system.serial_thread import SerialThread
from watchtui._targets.failures import OVER_THE_LIMIT, Unreadable, is_missing, of_path, unreadable
from watchtui._targets.file.readiness import OLD_SECONDS, QUIET_SECONDS, Writes, old_files, without_old
from watchtui._targets.file.scan import Scan, is_folder
from watchtui._targets.file_events import FileEvents
from watchtui._targets.plain_files import open_plain
from watchtui._targets.target import Context
from watchtui._targets.text import decode

_REWRITE_SECONDS = 10.0
# How often a poll looks again when the match that it chose is removed before it can be read.
_ATTEMPTS = 3

_SHELL_SYNTAX = lazy_regex(r"\$[A-Za-z_{(]|(?<!\[)\{[^{}]*(?:,|\.\.)[^{}]*\}")
_TAKEN_AS_TYPED = (
    "no shell reads the path, so $NAME and {a,b} are taken as typed; "
    "write the path itself, or [$] and [{] if those characters are meant"
)
_LAST_RUNS = "the file is left from before, so a new one is waited for; until: file.exists accepts this one"


def baseline(spec: FileSpec, folder: str, env: Mapping[str, str], names: frozenset[str] | None) -> Cursor | None:
    """What `file.fresh` and the default condition compare with. None leaves it to the first good poll."""
    names = frozenset(("file.fresh", "ready")) if names is None else names
    if names.isdisjoint(("file.fresh", "ready")):
        return None
    scan = Scan()
    try:
        matches = scan.matches(*split_root(spec.path, folder, env))
        if "file.fresh" not in names:
            return old_files(matches)
        from watchtui._targets.file.changes import Baseline, take_snapshot

        return {**old_files(matches), **Baseline().after(take_snapshot(scan, matches)).cursor()}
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
        self._cursor = context.cursor or {}
        self._writes = Writes()
        self._on_event: Callable[[], None] | None = None
        self._alarm: asyncio.TimerHandle | None = None
        # The seconds after which the file of the latest look will be ready, unless it changes again.
        self._ready_in: float | None = None
        # The reading that a poll is waiting to confirm.
        self._unconfirmed: Reading | None = None
        # The modification time of the file last read, when (monotonic) it was first seen, and if it replaced another.
        self._modified: tuple[int, float, bool] | None = None

    async def read(self) -> Reading:
        self._unconfirmed = None
        reading = await self._look()
        if self._ready_in and self._ready_in <= QUIET_SECONDS and not self._on_event:
            # No event will bring another poll, and the next regular one may be far off or may never come.
            self._unconfirmed = reading
            await asyncio.sleep(self._ready_in)
            again = await self._look()
            reading = replace(again, cursor=again.cursor or reading.cursor)
        self._set_alarm()
        return reading

    def timed_out(self, text: str) -> Reading:
        return self._unconfirmed or Reading.failed(Cause.LOCAL, text)

    def subscribe(self, on_event: Callable[[], None]) -> None:
        self._on_event = on_event
        self._events.subscribe(on_event)
        self._set_alarm()

    async def close(self) -> None:
        self._stop.set()
        self._events.close()
        self._on_event = None
        self._set_alarm()

    def _set_alarm(self) -> None:
        if self._alarm:
            self._alarm.cancel()
        if self._on_event and self._ready_in:
            self._alarm = asyncio.get_running_loop().call_later(self._ready_in, self._on_event)

    async def _look(self) -> Reading:
        self._stop = stop = threading.Event()
        self._ready_in = None
        try:
            reading = await self._thread.run(lambda: self._read_newest(stop))
        finally:
            stop.set()  # a thread can't be cancelled, and a scan of a large tree would go on for nobody
        self._cursor = reading.cursor or self._cursor
        return reading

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
        context, cursor = self._context, dict(self._cursor)
        matches = scan.matches(*split_root(self._typed, context.folder, context.env))
        facts: dict[str, object] = {} if scan.hidden else {"exists": False, "count": len(matches)}
        fingerprint, new = None, []
        if not context.names.isdisjoint(("file.quiet", "file.fresh")):
            from watchtui._targets.file.changes import Baseline, take_snapshot

            now = take_snapshot(scan, matches)
            fingerprint = now.fingerprint if matches and not now.hidden else None
            if "file.fresh" in context.names:
                baseline = Baseline.at(cursor).after(now)
                cursor |= baseline.cursor()
                if (new := baseline.fresh(now)) or not now.hidden:
                    facts["fresh"] = bool(new)
        if needs_new := context.has_default_until and (context.stored or context.after_job):
            # After a time with no match, whatever comes has appeared, even the very same file.
            cursor |= old_files(matches) if "old" not in cursor or not (matches or scan.hidden) else {}
            new = without_old(matches, cursor)
        if matches and _SHELL_SYNTAX.search(self._typed):
            cursor["seen"] = True
        reading = Reading(
            facts=facts,
            fingerprint=fingerprint,
            cursor=cursor if cursor != self._cursor else None,
            warnings=_hidden_hints(scan),
        )
        if not matches:
            return self._missing(reading, scan)
        # A copy may keep an old time. The other facts must be of the new file then, not of the last run's.
        path = max(new or matches, key=lambda match: (matches[match].st_mtime_ns, match))
        status = matches[path]
        age = round(max(0.0, real_time.time() - status.st_mtime), 3)
        facts |= {"exists": True, "size": status.st_size, "age": age, "modified": status.st_mtime, "path": path}
        summary = "folder exists" if is_folder(status) else "file exists"
        summary = summary if len(matches) == 1 else f"{len(matches)} matches"
        not_ready = None
        if needs_new and not new:
            not_ready = _LAST_RUNS
        elif "ready" in context.names and (unfinished := self._writes.unfinished(path, status, scan.arriving)):
            not_ready, self._ready_in = unfinished
        elif "ready" in context.names and (unchanged := real_time.time() - status.st_ctime) > OLD_SECONDS:
            summary += f", last changed {spell_duration(unchanged)} ago"
        return replace(reading, facts=facts, summary=summary, not_ready=not_ready)

    def _missing(self, reading: Reading, scan: Scan) -> Reading:
        if scan.hidden:
            # Not DENIED, which would end the watch: a match may yet appear in a folder that can be read.
            text = f"no match for {self._typed} where it can look; permission denied: {min(scan.hidden)}"
            return replace(reading, failure=Failure(Cause.LOCAL, text))
        reading = replace(reading, failure=of_path(FileNotFoundError(), self._typed))
        if "seen" in self._cursor or not _SHELL_SYNTAX.search(self._typed):
            return reading
        return replace(reading, doubt=_TAKEN_AS_TYPED, warnings=(_TAKEN_AS_TYPED,))

    def _with_text(self, reading: Reading) -> Reading:
        data, status = _content(str(reading.facts["path"]))
        text, decoding = decode(data, self._context.encoding)
        rewriting = self._just_modified(status) and (not text or text.isspace())
        return replace(reading, text=text, decoding=decoding, rewriting=rewriting)

    def _just_modified(self, status: os.stat_result) -> bool:
        """What the polls saw counts before the file's own time, since a file server's clock may be wrong."""
        if self._modified is None or self._modified[0] != status.st_mtime_ns:
            self._modified = (status.st_mtime_ns, real_time.monotonic(), self._modified is not None)
        _, first_seen, seen_to_change = self._modified
        recent = seen_to_change or real_time.time() - status.st_mtime < _REWRITE_SECONDS
        return recent and real_time.monotonic() - first_seen < _REWRITE_SECONDS


def _hidden_hints(scan: Scan) -> tuple[str, ...]:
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
