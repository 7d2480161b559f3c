"""What the readers of `exec` and `stream` share: a poll gives the new lines first, and then how the command stands."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from watchtui._core.reading import Reading
from watchtui._system.serial_thread import SerialThread
from watchtui._system.supervisor.folder import ENDED, SEGMENTS, JobFolder, RunStatus
from watchtui._targets.file_events import FileEvents
from watchtui._targets.log.encodings import decoding_of
from watchtui._targets.log.line_filter import Line
from watchtui._targets.supervised.launch import Supervisors
from watchtui._targets.supervised.output_reader import OutputEnd, OutputPart, OutputPlace, OutputReader
from watchtui._targets.target import Context


class Supervision(NamedTuple):
    """Where a stored watch's command keeps its files, and the way to its supervisor."""

    folder: JobFolder
    supervisors: Supervisors


@dataclass(frozen=True, slots=True)
class Look:
    """One read's part of the output."""

    # As it was when the poll began, so all that an ended command printed is within the goal.
    status: RunStatus
    goal: OutputEnd | None
    place: OutputPlace
    lines: list[Line]
    # The poll goes on. The exit status is given only once this is false.
    more: bool
    unfinished_line: Line | None = None
    unread_bytes: int = 0

    def reading(self, latest: list[Line]) -> Reading:
        """With nothing new, the `latest` line is given again, as a log does."""
        return Reading(
            lines=self.lines or ([] if self.more else latest),
            more=self.more,
            cursor=self.place.cursor(),
            decoding=decoding_of(self.place.doubts),
            long_line=self.place.long_line,
            unfinished_line=self.unfinished_line,
            printed_at=self.goal.printed_at if self.goal else None,
            unread_bytes=self.unread_bytes,
        )


class SupervisedOutput:
    """Follows one folder's output from poll to poll."""

    def __init__(self, supervision: Supervision, context: Context) -> None:
        self._supervision = supervision
        self._reader = OutputReader(supervision.folder, context.patterns, context.encoding)
        self._thread = SerialThread()
        self.events = FileEvents()
        self.place = OutputPlace.at(context.cursor)
        self.latest: list[Line] = []
        self._unfinished: Look | None = None

    async def look(self) -> Look:
        # If this read is cancelled, the next is a new poll.
        unfinished, self._unfinished, place = self._unfinished, None, self.place
        look, self.latest = await self._thread.run(lambda: self._look(unfinished, place))
        self.place, self._unfinished = look.place, look if look.more else None
        return look

    def rewind(self, place: OutputPlace) -> None:
        """Have the next look begin a new poll at an earlier place."""
        self.place, self.latest, self._unfinished = place, [], None

    def forget_latest(self) -> None:
        """The run that printed it has ended, so it says nothing of the present."""
        self.place, self.latest = replace(self.place, position=replace(self.place.position, latest=None)), []

    def _look(self, unfinished: Look | None, place: OutputPlace) -> tuple[Look, list[Line]]:
        if unfinished:
            status, goal = unfinished.status, unfinished.goal
        else:
            self.events.renew(self._supervision.folder.path, ENDED, SEGMENTS)
            status = self._supervision.supervisors.status(self._supervision.folder)
            goal = self._reader.goal(final=not status.supervised)
        lines, after, more, last = self._reader.next_part(place, goal) if goal else OutputPart([], place, more=False)
        has_ended = not (status.running or status.supervised)
        look = Look(status, goal, after, lines, more or (bool(lines) and has_ended), last)
        if more:
            look = replace(look, unread_bytes=self._reader.unread_bytes(after))
        latest = lines[-1:] or (self.latest if place.run == after.run else [])
        return look, latest or self._reader.latest_line(after, goal)
