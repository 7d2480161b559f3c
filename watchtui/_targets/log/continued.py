"""The log of a step that goes on after the line that passed an earlier step.

Only that line's number is known, so the log is read again from before it, and the lines up to it are passed over. That
works only while those lines are still there. If they were truncated or rotated out of reach, the new file's first lines
would be passed over in their place, so reading then begins where the earlier step stopped.
"""

from collections.abc import Sequence
from dataclasses import replace

from watchtui._core.kinds.log import LogSpec
from watchtui._core.reading import Cursor, Reading
from watchtui._core.verdicts.groups.members import EARLIER_ENDS
from watchtui._targets.failures import Unreadable, is_missing, of_path, unreadable
from watchtui._targets.log.disk import Disk
from watchtui._targets.log.matches import locate_matches, open_matches
from watchtui._targets.log.position import Position
from watchtui._targets.log.remote import RemoteLogTarget
from watchtui._targets.log.rotation import locate_files
from watchtui._targets.log.target import LogReadState, LogTarget
from watchtui._targets.target import Context


class ContinuedLog(LogTarget):
    """A log whose first look works out where to begin."""

    def __init__(self, spec: LogSpec, context: Context, disk: Disk | None = None) -> None:
        super().__init__(spec, context, disk)
        self._progress = None

    def _look(self, progress: LogReadState | None) -> tuple[Reading, LogReadState | None]:
        try:
            progress = progress or _beginning(self._disk, self._context.cursor or {})
        except (OSError, Unreadable) as error:
            return unreadable(error.failure if isinstance(error, Unreadable) else of_path(error, self._typed)), None
        return super()._look(progress)


class ContinuedRemoteLog(RemoteLogTarget, ContinuedLog):
    """The same, on another host."""


def open_continued(spec: LogSpec, context: Context) -> LogTarget:
    return ContinuedRemoteLog(spec, spec.ssh, context) if spec.ssh else ContinuedLog(spec, context)


def _beginning(disk: Disk, cursor: Cursor) -> LogReadState:
    """The earliest of the cursor's places from which the lines still have the numbers that they had."""
    path = disk.refresh()
    *earlier, place = map(LogReadState.at, [cursor, *cursor[EARLIER_ENDS]])
    for before in reversed(earlier):
        starts = _found_again(disk, path, [each for each in before.stored if each.end])
        if starts is None or (ends := _found_again(disk, path, place.stored)) is None:
            break
        known = {each.inode: each for each in starts}
        # A file that was new to that reading has no position before it, and may have been renamed since.
        read = [known.pop(end.inode, Position(end.inode, modified_ns=end.modified_ns)) for end in ends]
        stored = (*known.values(), *read)
        if _found_again(disk, path, stored) is None:
            break
        place = replace(before, stored=stored)
    return place


def _found_again(disk: Disk, path: str, positions: Sequence[Position]) -> list[Position] | None:
    """Each position in the file that now has what was read up to it. None if one has gone."""
    known = [(position, None) for position in positions]
    if (matches := disk.matches()) is not None:
        files = locate_matches(disk, known, path, open_matches(disk, matches))
    else:
        try:
            current = disk.open(path)
        except OSError as error:
            if not is_missing(error):
                raise
            current = None
        files = locate_files(disk, known, path, current)
    found = {each.position for each in files}
    # The copy that `copytruncate` makes has another inode.
    copies = {replace(position, inode=0): position for position in found}
    again = [now for each in positions if (now := each if each in found else copies.get(replace(each, inode=0)))]
    return again if len(again) == len(positions) else None
