"""A supervised command's output as numbered lines, a bounded part at a time."""

import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from watchtui._core.reading import Cursor
from watchtui._system.supervisor.folder import JobFolder, Segment, segment_name
from watchtui._targets.log.line_filter import Line, LineFilter
from watchtui._targets.log.lines import LineReader
from watchtui._targets.log.position import LocalFile, Position

# A last line with no newline is judged once it has stood still for this long.
_STILL_SECONDS = 2.0
_TOP = Position(inode=0)


@dataclass(frozen=True, slots=True)
class Place:
    """How far the output has been read. It is stored as the watch's cursor."""

    segment: Segment | None = None
    position: Position = _TOP
    count: int = 0
    # Some output was removed before it was read.
    dropped: bool = False
    doubts: tuple[str, ...] = ()

    @classmethod
    def at(cls, cursor: Cursor | None) -> "Place":
        if not cursor or not cursor.get("segment"):
            return cls()
        position = Position(**cursor["position"])
        return cls(Segment(*cursor["segment"]), position, cursor["count"], cursor["dropped"], tuple(cursor["doubts"]))

    @property
    def run(self) -> int:
        return self.segment.run if self.segment else 0

    def cursor(self) -> Cursor:
        return asdict(self)


@dataclass(frozen=True, slots=True)
class Goal:
    """Where the output ended when a poll began. The poll ends there, however fast more comes."""

    segment: Segment
    size: int
    # The command had ended, so its last line is complete even without a newline.
    final: bool


class OutputReader:
    """Reads the segments in a job's folder. It keeps no state, so a cancelled read loses nothing."""

    def __init__(self, folder: JobFolder, patterns: tuple[str, ...] | None, encoding: str | None) -> None:
        self._folder = folder
        self._line_filter = None if patterns is None else LineFilter(patterns)
        self._encoding = encoding

    def goal(self, *, final: bool) -> Goal | None:
        """None if nothing has been printed."""
        for segment in self._folder.segments()[-1:]:
            with suppress(FileNotFoundError):
                return Goal(segment, os.path.getsize(self._path(segment)), final)
            return self.goal(final=final)
        return None

    def next_part(self, place: Place, goal: Goal) -> tuple[list[Line], Place, bool]:
        """The lines, the place after them, and whether it is still short of the goal. They all come from one run."""
        if place.segment is None or (file := self._open(place.segment)) is None:
            return [], *self._next_segment(place, goal, unread=place.segment is not None)
        status, is_last = file.status(), place.segment >= goal.segment
        size = goal.size if place.segment == goal.segment else status.st_size
        reader = LineReader(file, self._line_filter, self._encoding)
        part = reader.whole_lines(place.position, place.count, size)
        if not part.more and part.position.end < size:
            still = not is_last or goal.final or time.time() - status.st_mtime >= _STILL_SECONDS
            last = reader.unfinished_line(part.position, part.count, still=still)
            part = replace(last, lines=part.lines + last.lines)
        if part.position == place.position and not is_last:
            return [], *self._next_segment(place, goal, unread=False)
        doubts = tuple(sorted({*place.doubts, *reader.doubts}))
        after = replace(place, position=part.position, count=part.count, doubts=doubts)
        return part.lines, after, part.more or not is_last

    def latest_line(self, place: Place) -> list[Line]:
        """Read again, since the cursor stores only its offset."""
        file = place.segment and self._open(place.segment)
        text = LineReader(file, None, self._encoding).latest_line(place.position) if file else None
        return [] if text is None else [(place.count, text)]

    def unread_bytes(self, place: Place) -> int:
        sizes = [0]
        for segment in self._folder.segments():
            if place.segment is None or segment >= place.segment:
                with suppress(FileNotFoundError):
                    sizes.append(os.path.getsize(self._path(segment)))
        return max(sum(sizes) - place.position.end, 0)

    def _next_segment(self, place: Place, goal: Goal, *, unread: bool) -> tuple[Place, bool]:
        """`unread` says that the present segment was removed before its end was seen."""
        number = place.segment.number if place.segment else -1
        if (segment := next((each for each in self._folder.segments() if each.number > number), None)) is None:
            return replace(place, dropped=True), False
        dropped = place.dropped or unread or segment.number != number + 1
        return replace(place, segment=segment, position=_TOP, dropped=dropped), segment <= goal.segment

    def _open(self, segment: Segment) -> LocalFile | None:
        with suppress(FileNotFoundError):
            return LocalFile(self._path(segment))
        return None

    def _path(self, segment: Segment) -> str:
        return self._folder.file(segment_name(segment))
