"""Where the reading of a log begins, and which of its lines are left from before the watch."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from watchtui._core.reading import Cursor
from watchtui._system import real_time
from watchtui._targets.failures import Unreadable, is_missing
from watchtui._targets.log.age import was_emptied_since
from watchtui._targets.log.disk import Disk
from watchtui._targets.log.matches import log_paths
from watchtui._targets.log.position import Position, Status
from watchtui._targets.log.rotation import cursor_of, positions_of

# Without `from`, a log that was begun this shortly before the watch belongs to the run that is being watched.
_RECENT_SECONDS = 60
# Keys that only a baseline's cursor has: when it was taken, and that the log could not be read then.
_NOTED_AT, _UNSEEN = "noted_at", "unseen"


def note_log(disk: Disk, begin: str | None) -> Cursor:
    """The baseline of a log as it is now. Raises OSError or Unreadable if even its size can't be told."""
    return {**cursor_of(_first_positions(disk, skips=begin == "end"), 0), _NOTED_AT: real_time.time()}


def unseen_log() -> Cursor:
    """The baseline of a log that can't be read now. The first poll that can read it works out what it can."""
    return {**cursor_of((), 0), _NOTED_AT: real_time.time(), _UNSEEN: True}


def is_settled(cursor: Cursor | None, begin: str | None, *, after_job: bool) -> bool:
    """Whether reading can begin at this cursor as it is."""
    if not cursor:
        return begin == "start"
    return _UNSEEN not in cursor and not (after_job and _NOTED_AT in cursor)


def settle(disk: Disk, cursor: Cursor | None, begin: str | None, *, after_job: bool) -> Sequence[Position]:
    """Where to begin, for a cursor that is not settled."""
    if not cursor:
        return _first_positions(disk, skips=begin == "end")
    if _UNSEEN in cursor:
        return _first_positions(disk, skips=begin == "end" or after_job, added_at=cursor[_NOTED_AT])
    files = {status.st_ino: (name, status) for name, status in _files(disk)}
    return [
        Position(each.inode, modified_ns=each.modified_ns)
        if each.inode in files and _was_rewritten(disk, *files[each.inode], each, cursor[_NOTED_AT])
        else replace(each, offset=each.seen, stale=False)
        for each in positions_of(cursor)
    ]


def _first_positions(disk: Disk, *, skips: bool, added_at: float | None = None) -> list[Position]:
    """`skips` means that only new lines are wanted. `added_at` is given if the watch was added some time ago."""
    since = (added_at or real_time.time()) - (0 if skips else _RECENT_SECONDS)
    positions = []
    for name, status in _files(disk):
        if skips and (added_at is None or status.st_mtime < added_at):
            position = Position(status.st_ino, offset=status.st_size)
        else:
            stale = status.st_size > 0 and not was_begun_since(disk, name, status, since)
            position = Position(status.st_ino, noted=status.st_size, stale=stale)
        with suppress(OSError, Unreadable):  # the first poll will say what is wrong
            position = disk.open(name).stamp(position)
        positions.append(position)
    return positions


def is_stale(disk: Disk, name: str, status: Status) -> bool:
    return not was_begun_since(disk, name, status, real_time.time() - _RECENT_SECONDS)


def was_begun_since(disk: Disk, name: str, status: Status, moment: float) -> bool:
    """Whether the file was created or emptied since then, and written to afterwards, as a restored copy is not."""
    if status.st_mtime < moment:
        return False
    if (born := disk.birth_time(name)) is not None and moment <= born <= status.st_mtime:
        return True
    return was_emptied_since(moment, disk.open_descriptors(name), status.st_size, status.st_mtime)


def _was_rewritten(disk: Disk, name: str, status: Status, before: Position, noted_at: float) -> bool:
    """Signs of a rewrite that hold even if the file begins with the bytes that it had, as a fingerprint can't show."""
    if not before.seen or before.fingerprint is None or status.st_mtime_ns == before.modified_ns:
        return False
    # `touch` also changes the time and not the size, but it sets the time of access too.
    written_in_place = status.st_size == before.seen and status.st_atime < status.st_mtime
    return (written_in_place and status.st_mtime >= noted_at) or was_begun_since(disk, name, status, noted_at)


def _files(disk: Disk) -> list[tuple[str, Status]]:
    path, files = disk.refresh(), []
    for name in [path] if (matches := disk.matches()) is None else log_paths(matches):
        try:
            files.append((name, disk.status(name)))
        except OSError as error:
            if not is_missing(error):
                raise
    return files
