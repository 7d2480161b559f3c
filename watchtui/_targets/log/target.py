"""The `log` kind of target."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from watchtui._core.kinds.log import LogSpec
from watchtui._core.reading import Cause, Cursor, Failure, Reading
from watchtui._system import real_time
from watchtui._system.paths import split_root
from watchtui._system.serial_thread import SerialThread
from watchtui._targets.failures import Unreadable, is_missing, of_path, unreadable
from watchtui._targets.file_events import FileEvents
from watchtui._targets.log.beginning import is_settled, settle
from watchtui._targets.log.disk import Disk, LocalDisk
from watchtui._targets.log.encodings import decoding_of
from watchtui._targets.log.line_filter import Line, LineFilter
from watchtui._targets.log.lines import LineReader, Part
from watchtui._targets.log.matches import locate_matches, open_matches
from watchtui._targets.log.position import Position
from watchtui._targets.log.rotation import FollowedFile, Known, cursor_of, locate_files, positions_of
from watchtui._targets.plain_files import other_host_warnings, shell_syntax_warnings
from watchtui._targets.target import Context

_STILL_SECONDS = 2.0
# A file that was rotated away is followed until it has been quiet for this long: nginx writes on until it is told.
_ROTATED_QUIET_SECONDS = 60.0
# No file server's clock is taken to be further behind ours than this.
_SKEW_SECONDS = 60.0


@dataclass(frozen=True, slots=True)
class LogReadState:
    """All that a read changes. It is replaced whole when a reading is returned, so a cancelled read loses nothing."""

    files: tuple[FollowedFile, ...] = ()
    # In place of `files`, until the files of a stored cursor have been found again.
    stored: tuple[Position, ...] = ()
    count: int = 0
    latest: Line | None = None
    # By inode, the sizes at which the poll under way ends, however fast the files grow.
    goals: dict[int, int] = field(default_factory=dict)
    # By inode, the size of each file whose last line has no newline, and since when (monotonic) it has been so.
    unfinished: dict[int, tuple[int, float]] = field(default_factory=dict)
    # By inode, each file's size at the last look, and when one of them last changed.
    sizes: dict[int, int] = field(default_factory=dict)
    printed_at: float | None = None
    # When the log was last looked at, on the wall clock.
    looked: float = math.inf
    # What was doubtful about the bytes read so far. It is kept, because it may explain a time-out much later.
    doubts: frozenset[str] = frozenset()

    # The number of the latest line that was given in pieces.
    long_line: int | None = None
    # The latest lines are left from before the watch.
    old: bool = False
    # The text of a last line that has not stood still yet.
    unfinished_line: Line | None = None

    @classmethod
    def at(cls, cursor: Cursor) -> "LogReadState":
        return cls(
            stored=positions_of(cursor),
            count=cursor["lines"],
            doubts=frozenset(cursor.get("doubts", ())),
            long_line=cursor.get("long_line"),
            old=cursor.get("old", False),
        )

    @property
    def positions(self) -> Sequence[Position]:
        return self.stored or [followed.position for followed in self.files]

    def cursor(self) -> Cursor:
        cursor = cursor_of(self.positions, self.count)
        rare = {"doubts": sorted(self.doubts), "long_line": self.long_line, "old": self.old}
        return {**cursor, **{key: value for key, value in rare.items() if value}}


class LogTarget:
    """Gives a log's new lines at each poll, across rotations."""

    def __init__(self, spec: LogSpec, context: Context, disk: Disk | None = None) -> None:
        self._typed, self._begin = spec.path, spec.begin
        self._disk = disk or LocalDisk(spec.path, context.folder, context.env)
        self._missing_warnings = shell_syntax_warnings(spec.path) + (() if spec.ssh else other_host_warnings(spec.path))
        self._context = context
        self._thread = SerialThread()
        self._events = FileEvents()
        self._cursor = context.cursor
        # None until it is known where to begin.
        self._progress: LogReadState | None = None
        if is_settled(context.cursor, spec.begin, after_job=context.after_job):
            self._progress = LogReadState.at(context.cursor) if context.cursor else LogReadState()

    async def read(self) -> Reading:
        before = self._progress
        if before and before.goals:
            self._progress = replace(before, goals={})  # if this read is cancelled, the next is a new poll
        reading, self._progress = await self._thread.run(lambda: self._look(before))
        if self._progress is None:
            return reading
        cursor = self._progress.cursor()
        moved, self._cursor = cursor != self._cursor, cursor
        return replace(reading, cursor=cursor) if moved else reading

    def subscribe(self, on_event: Callable[[], None]) -> None:
        if isinstance(self._disk, LocalDisk):
            self._events.subscribe(on_event)

    async def close(self) -> None:
        self._progress = None
        self._events.close()

    @functools.cached_property
    def _line_filter(self) -> LineFilter | None:
        return None if self._context.patterns is None else LineFilter(self._context.patterns)

    def _look(self, progress: LogReadState | None) -> tuple[Reading, LogReadState | None]:
        if not (progress and progress.goals):
            self._events.renew(*split_root(self._typed, self._context.folder, self._context.env))
        try:
            context, has_moved = self._context, False
            if progress is None:
                start = tuple(settle(self._disk, context.cursor, self._begin, after_job=context.after_job))
                progress, has_moved = (
                    LogReadState(stored=start),
                    bool(context.cursor) or any(each.end for each in start),
                )
            files, absence = self._locate(progress, self._disk.refresh())
            has_moved |= sum(each.position.end for each in files) < sum(each.end for each in progress.positions)
            progress = replace(progress, files=files, stored=())
            if has_moved:
                # A new beginning is recorded by itself, since a later step on this log counts its lines from there.
                progress = _with_sizes_noted(replace(progress, looked=real_time.time()))
                progress = replace(progress, goals=progress.sizes)
                return self._reading(progress, [], absence), progress
            progress, lines = self._advance(progress, exists=absence is None)
            if not progress.latest:
                progress = replace(progress, latest=_recall_latest(progress, self._context.encoding))
            return self._reading(progress, lines, absence), progress
        except (OSError, Unreadable) as error:
            failure = error.failure if isinstance(error, Unreadable) else of_path(error, self._typed)
            return unreadable(failure), progress and replace(progress, goals={})

    def _locate(self, progress: LogReadState, path: str) -> tuple[tuple[FollowedFile, ...], Failure | None]:
        """The files to read, and the failure if the log is missing."""
        disk = self._disk
        known: list[Known] = [(position, None) for position in progress.stored]
        known += [(each.position, each.file if disk.keeps_files_open else None) for each in progress.files]
        if (matches := disk.matches()) is not None:
            opened = open_matches(disk, matches)
            absence = None if opened else Failure(Cause.MISSING, f"no such file: {self._typed}")
            return locate_matches(disk, known, path, opened), absence
        try:
            current = disk.open(path)
        except OSError as error:
            if not is_missing(error):
                raise
            return locate_files(disk, known, path, None), of_path(error, self._typed)
        return locate_files(disk, known, path, current), None

    def _reading(self, progress: LogReadState, lines: list[Line], absence: Failure | None) -> Reading:
        facts = {"exists": absence is None, "lines": progress.count}
        if absence and not lines and not progress.goals:
            return replace(unreadable(absence, **facts), warnings=self._missing_warnings)
        again = [progress.latest] if progress.latest and not progress.goals else []
        return Reading(
            facts=facts,
            lines=lines or again,
            more=bool(progress.goals),
            summary=None if absence else "log exists",
            decoding=decoding_of(progress.doubts),
            unread_bytes=_unread_bytes(progress),
            old_lines=progress.count if progress.old else 0,
            long_line=progress.long_line,
            unfinished_line=progress.unfinished_line,
            printed_at=progress.printed_at,
        )

    def _advance(
        self, progress: LogReadState, *, exists: bool, complete: bool = False
    ) -> tuple[LogReadState, list[Line]]:
        """Read a part of the oldest file that has something new. `complete` means that nothing more can be written."""
        progress = _with_sizes_noted(replace(progress, unfinished_line=None))
        goals, looked = progress.sizes | progress.goals, real_time.time()
        for index, followed in enumerate(progress.files):
            goal = goals[followed.position.inode]
            if followed.position.end >= goal:
                continue
            later = any(each.position.end < goals[each.position.inode] for each in progress.files[index + 1 :])
            if followed.position.stale:
                part, progress = self._old_part(progress, followed, goal)
            else:
                superseded = complete or (later and not followed.matched)
                part, progress = self._part(progress, followed, goal, superseded=superseded)
            if part.position == followed.position:
                continue
            stamped = followed.file.stamp(part.position)
            if not followed.file.holds(followed.position):
                # It was truncated as we read, so the part may be a mixture.
                return replace(progress, goals=goals, unfinished_line=None), []
            files = [_forgetting_latest(each) if part.lines else each for each in progress.files]
            files[index] = replace(followed, position=stamped)
            # With the path missing, one more read is due: the one that says so.
            more = part.more or later or (not exists and bool(part.lines))
            if part.lines:
                long_line = part.long_line or progress.long_line
                progress = replace(progress, latest=part.lines[-1], long_line=long_line, old=followed.position.stale)
            progress = replace(progress, files=tuple(files), count=part.count, looked=looked)
            return replace(progress, goals=goals if more else {}), part.lines
        files = [each for each in progress.files if each.matched or each is progress.files[-1] or _may_grow(each)]
        return replace(progress, files=tuple(files), goals={}, looked=looked), []

    def _old_part(self, progress: LogReadState, followed: FollowedFile, goal: int) -> tuple[Part, LogReadState]:
        """Lines from before the watch. No part has both those and newer ones."""
        end = followed.position.noted
        reader = LineReader(followed.file, self._line_filter, self._context.encoding, end)
        part = reader.whole_lines(followed.position, progress.count, end)
        if not part.more:
            part = reader.with_unfinished_line(part, still=True)
            part = replace(part, position=replace(part.position, stale=False), more=goal > end)
        return part, replace(progress, doubts=progress.doubts | reader.doubts)

    def _part(
        self, progress: LogReadState, followed: FollowedFile, goal: int, *, superseded: bool
    ) -> tuple[Part, LogReadState]:
        """`superseded` means that the writer has gone on to a newer file, so it won't finish a line in this one."""
        inode = followed.position.inode
        reader = LineReader(followed.file, self._line_filter, self._context.encoding)
        part = reader.whole_lines(followed.position, progress.count, goal)
        if not part.more and part.position.end < goal:
            since = _unchanged_since(progress, followed)
            part = reader.with_unfinished_line(
                part, still=superseded or real_time.monotonic() - since[1] >= _STILL_SECONDS
            )
            progress = replace(progress, unfinished=progress.unfinished | {inode: since})
        elif inode in progress.unfinished:
            others = {other: since for other, since in progress.unfinished.items() if other != inode}
            progress = replace(progress, unfinished=others)
        unfinished_line = part.unfinished or progress.unfinished_line
        return part, replace(progress, doubts=progress.doubts | reader.doubts, unfinished_line=unfinished_line)


def _with_sizes_noted(progress: LogReadState) -> LogReadState:
    """A file that has grown has printed. Its own time says when, unless that is not between this look and the last."""
    statuses = {each.position.inode: each.file.status() for each in progress.files}
    known = {each.position.inode: each.position.seen for each in progress.files} | progress.sizes
    sizes, printed_at = {inode: status.st_size for inode, status in statuses.items()}, progress.printed_at
    if times := [status.st_mtime for inode, status in statuses.items() if status.st_size != known[inode]]:
        earliest = progress.looked if progress.looked < math.inf else 0
        printed_at = min(max(*times, earliest), real_time.time())
    return replace(progress, sizes=sizes, printed_at=printed_at)


def _unread_bytes(progress: LogReadState) -> int:
    if progress.goals:
        return sum(max(0, each.file.status().st_size - each.position.end) for each in progress.files)
    # The poll has reached its goal, so all that it left is a last line that has not stood still yet.
    return sum(
        max(0, min(waiting[0], each.file.status().st_size) - each.position.end)
        for each in progress.files
        if (waiting := progress.unfinished.get(each.position.inode))
    )


def _unchanged_since(progress: LogReadState, followed: FollowedFile) -> tuple[int, float]:
    status = followed.file.status()
    if (before := progress.unfinished.get(status.st_ino)) and before[0] == status.st_size:
        return before
    # The file's own time spares a slow watch a whole pause, but counts only where a wrong clock can't explain it.
    age = real_time.time() - status.st_mtime
    credible = status.st_mtime > progress.looked or age > _SKEW_SECONDS
    return status.st_size, real_time.monotonic() - (max(age, 0) if credible else 0)


def _recall_latest(progress: LogReadState, encoding: str | None) -> Line | None:
    """Read the latest line again after a restart, since the cursor stores only its offset."""
    for followed in progress.files:
        if (text := LineReader(followed.file, None, encoding).latest_line(followed.position)) is not None:
            return progress.count, text
    return None


def _forgetting_latest(followed: FollowedFile) -> FollowedFile:
    return replace(followed, position=replace(followed.position, latest=None))


def _may_grow(followed: FollowedFile) -> bool:
    # The change time, which a rename sets: a log that was quiet for hours is still open in its writer.
    return real_time.time() - followed.file.status().st_ctime < _ROTATED_QUIET_SECONDS
