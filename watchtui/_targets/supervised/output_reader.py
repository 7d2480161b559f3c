"""A supervised command's output as numbered lines, a bounded part at a time."""

import os
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import accumulate
from typing import NamedTuple

from watchtui._core.reading import Cursor
from watchtui._system import real_time
from watchtui._system.supervisor.folder import JobFolder, Segment, segment_name
from watchtui._targets.log.line_filter import Line, LineFilter
from watchtui._targets.log.lines import LineReader
from watchtui._targets.log.position import LocalFile, LogFile, Position, Status

# A last line with no newline is judged once it has stood still for this long.
_STILL_SECONDS = 2.0
_TOP = Position(inode=0)
# From anywhere in the first of so many segments, they reach further than the longest line that is judged whole.
_MOST_JOINED = 5


@dataclass(frozen=True, slots=True)
class OutputPlace:
    """How far the output has been read. It is stored as the watch's cursor."""

    segment: Segment | None = None
    position: Position = _TOP
    count: int = 0
    # Some output was removed before it was read.
    dropped: bool = False
    doubts: tuple[str, ...] = ()
    # The number of the latest line that was given in pieces.
    long_line: int | None = None

    @classmethod
    def at(cls, cursor: Cursor | None) -> "OutputPlace":
        if not cursor or not cursor.get("segment"):
            return cls()
        segment, position, doubts = Segment(*cursor["segment"]), Position(**cursor["position"]), tuple(cursor["doubts"])
        return cls(segment, position, cursor["count"], cursor["dropped"], doubts, cursor.get("long_line"))

    @property
    def run(self) -> int:
        return self.segment.run if self.segment else 0

    def cursor(self) -> Cursor:
        return asdict(self)


@dataclass(frozen=True, slots=True)
class OutputEnd:
    """Where the output ended when a poll began. The poll ends there, however fast more comes."""

    segment: Segment
    size: int
    # The command had ended, so its last line is complete even without a newline.
    final: bool
    printed_at: float


class OutputPart(NamedTuple):
    """Lines that all come from one run of the command, and the place after them."""

    lines: list[Line]
    place: OutputPlace
    # It is still short of the goal.
    more: bool
    # A last line that has no newline, and has not stood still yet.
    unfinished: Line | None = None


class JoinedSegments(LogFile):
    """Segments read as one file, since a long line goes on from one to the next."""

    inode = 0

    def __init__(self, files: list[LocalFile]) -> None:
        self._files = files
        # All but the last are complete.
        self.starts = [0, *accumulate(file.status().st_size for file in files[:-1])]

    def status(self) -> Status:
        """Of the last segment."""
        return self._files[-1].status()

    def read(self, offset: int, size: int) -> bytes:
        data = b""
        for file, start in zip(self._files, self.starts, strict=True):
            if len(data) < size and start <= offset + len(data):
                data += file.read(offset + len(data) - start, size - len(data))
        return data


class OutputReader:
    """Reads the segments in a job's folder. It keeps no state, so a cancelled read loses nothing."""

    def __init__(self, folder: JobFolder, patterns: tuple[str, ...] | None, encoding: str | None) -> None:
        self._folder = folder
        self._line_filter = None if patterns is None else LineFilter(patterns)
        self._encoding = encoding

    def goal(self, *, final: bool) -> OutputEnd | None:
        """None if nothing has been printed."""
        for segment in self._folder.segments()[-1:]:
            with suppress(FileNotFoundError):
                status = os.stat(self._path(segment))
                return OutputEnd(segment, status.st_size, final, status.st_mtime)
            return self.goal(final=final)
        return None

    def next_part(self, place: OutputPlace, goal: OutputEnd) -> OutputPart:
        if place.segment is None or not (files := self._open_joined(place.segment, goal.segment)):
            return self._next_segment(place, goal, unread=place.segment is not None)
        joined, last = JoinedSegments(files), place.segment._replace(number=place.segment.number + len(files) - 1)
        status, is_last = joined.status(), last >= goal.segment
        size = joined.starts[-1] + (goal.size if last == goal.segment else status.st_size)
        reader = LineReader(joined, self._line_filter, self._encoding)
        part = reader.whole_lines(place.position, place.count, size)
        if not part.more and part.position.end < size:
            if is_last:
                still = goal.final or real_time.time() - status.st_mtime >= _STILL_SECONDS
            else:
                still = len(files) < _MOST_JOINED
            part = reader.with_unfinished_line(part, still=still)
        if part.position == place.position and not is_last:
            return self._next_segment(replace(place, segment=last), goal, unread=False)
        passed = sum(start <= part.position.offset for start in joined.starts[1:])
        after = replace(
            place,
            segment=place.segment._replace(number=place.segment.number + passed),
            position=_moved_back(part.position, joined.starts[passed]),
            count=part.count,
            doubts=tuple(sorted({*place.doubts, *reader.doubts})),
            long_line=part.long_line or place.long_line,
        )
        return OutputPart(part.lines, after, part.more or not is_last, part.unfinished)

    def latest_line(self, place: OutputPlace, goal: OutputEnd | None) -> list[Line]:
        """Read again, since the cursor stores only its offset."""
        files = self._open_joined(place.segment, goal.segment) if place.segment and goal else []
        text = LineReader(JoinedSegments(files), None, self._encoding).latest_line(place.position) if files else None
        return [] if text is None else [(place.count, text)]

    def unread_bytes(self, place: OutputPlace) -> int:
        sizes = [0]
        for segment in self._folder.segments():
            if place.segment is None or segment >= place.segment:
                with suppress(FileNotFoundError):
                    sizes.append(os.path.getsize(self._path(segment)))
        return max(sum(sizes) - place.position.end, 0)

    def _next_segment(self, place: OutputPlace, goal: OutputEnd, *, unread: bool) -> OutputPart:
        """`unread` says that the present segment was removed before its end was seen."""
        number = place.segment.number if place.segment else -1
        if (segment := next((each for each in self._folder.segments() if each.number > number), None)) is None:
            return OutputPart([], replace(place, dropped=True), more=False)
        dropped = place.dropped or unread or segment.number != number + 1
        return OutputPart([], replace(place, segment=segment, position=_TOP, dropped=dropped), segment <= goal.segment)

    def _open_joined(self, segment: Segment, last: Segment) -> list[LocalFile]:
        """The segment, and those after it for as long as one ends inside a line. Empty if it has been removed."""
        files: list[LocalFile] = []
        while len(files) < _MOST_JOINED and (file := self._open(segment)):
            files.append(file)
            if segment >= last or file.read(max(file.status().st_size - 1, 0), 1) == b"\n":
                break
            segment = segment._replace(number=segment.number + 1)
        return files

    def _open(self, segment: Segment) -> LocalFile | None:
        with suppress(FileNotFoundError):
            return LocalFile(self._path(segment))
        return None

    def _path(self, segment: Segment) -> str:
        return self._folder.file(segment_name(segment))


def _moved_back(position: Position, distance: int) -> Position:
    latest = None if position.latest is None or position.latest < distance else position.latest - distance
    return replace(position, offset=position.offset - distance, latest=latest)
