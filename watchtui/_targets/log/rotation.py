"""Which files hold a log's unread lines, oldest first, after it has been rotated or truncated."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from watchtui._core.reading import Cursor
from watchtui._targets.failures import Unreadable, is_missing, shortage
from watchtui._targets.log.position import LogFile, Position

# What rotation puts after a name: app.log.1, app.log-20260105, app.log.2026-01-05_09.
_ROTATED = re.compile(r"[-._][0-9][-._0-9T]*")


@dataclass(frozen=True, slots=True)
class FollowedFile:
    """An open file of a log, and how far it has been read."""

    position: Position
    file: LogFile


def cursor_of(positions: Sequence[Position], count: int) -> Cursor:
    return {"files": [asdict(position) for position in positions], "lines": count}


def positions_of(cursor: Cursor) -> tuple[Position, ...]:
    return tuple(Position(**fields) for fields in cursor["files"])


def end_of(path: str) -> Cursor | None:
    """A cursor at the log's present end, or None if even its size can't be told."""
    try:
        status = os.stat(path)
    except OSError as error:
        return cursor_of((), 0) if is_missing(error) else None
    position = Position(status.st_ino, offset=status.st_size)
    with suppress(OSError, Unreadable):  # the first poll will say what is wrong
        position = LogFile(path).stamp(position)
    return cursor_of([position], 0)


def locate_files(
    files: Sequence[FollowedFile | Position], path: str, current: LogFile | None
) -> tuple[FollowedFile, ...]:
    """The followed files as they are now, oldest first. The last is `current`, the file at `path`."""
    known = [(each.position, each.file) if isinstance(each, FollowedFile) else (each, None) for each in files]
    found = [again for position, file in known if (again := _find_again(position, file, path, current))]
    earlier = [followed for followed in found if not current or followed.position.inode != current.inode]
    if current is None:
        return tuple(earlier)
    if same := [followed for followed in found if followed.position.inode == current.inode]:
        return (*earlier, same[-1])
    missed = _rotated_since(known[-1][0], earlier, path) if known else []
    return (*earlier, *missed, _from_the_start(current))


def _from_the_start(file: LogFile) -> FollowedFile:
    return FollowedFile(file.stamp(Position(file.inode)), file)


def _find_again(position: Position, file: LogFile | None, path: str, current: LogFile | None) -> FollowedFile | None:
    file = file or (current if current and current.inode == position.inode else _moved(position, path))
    if file and file.holds(position):
        return FollowedFile(position, file)
    return _copied(position, path)


def _moved(position: Position, path: str) -> LogFile | None:
    # With nothing read, no fingerprint can show that the inode hasn't passed to some other file, so the name must.
    stem = "" if position.end and position.fingerprint is not None else os.path.basename(path).partition(".")[0]
    named = (name for name, status in _siblings(path, stem) if status.st_ino == position.inode)
    return next(filter(None, map(_open, named)), None)


def _copied(position: Position, path: str) -> FollowedFile | None:
    """The copy that `copytruncate` made. An older one may begin the same way, so it must be newer than our reading."""
    if position.end and position.fingerprint is not None:
        for file in _rotations(path, position.modified_ns):
            if file.holds(position):
                return FollowedFile(replace(position, inode=file.inode), file)
    return None


def _rotated_since(position: Position, known: Sequence[FollowedFile], path: str) -> list[FollowedFile]:
    """Files that came and went between two polls."""
    since = max([position.modified_ns, *(each.file.status().st_mtime_ns for each in known[-1:])])
    inodes = {each.position.inode for each in known}
    return [
        _from_the_start(file)
        for file in _rotations(path, since + 1)
        # A copy of what has been read already must not be judged as news.
        if file.inode not in inodes and position.modified_ns and not (position.end and file.holds(position))
    ]


def _rotations(path: str, since_ns: int) -> list[LogFile]:
    real = os.path.realpath(path)
    dated = sorted(
        (status.st_mtime_ns, name)
        for name, status in _siblings(path, os.path.basename(real))
        if status.st_mtime_ns >= since_ns and _ROTATED.fullmatch(name.removeprefix(real))
    )
    return [file for _, name in dated if (file := _open(name))]


def _siblings(path: str, prefix: str) -> list[tuple[str, os.stat_result]]:
    folder = os.path.dirname(os.path.realpath(path))
    found = []
    try:
        names = [os.path.join(folder, name) for name in os.listdir(folder) if name.startswith(prefix)]
    except OSError as error:
        _raise_shortage(error)
        return []
    for name in names:
        try:
            found.append((name, os.lstat(name)))
        except OSError as error:
            _raise_shortage(error)
    return found


def _open(path: str) -> LogFile | None:
    try:
        return LogFile(path)
    except OSError as error:
        _raise_shortage(error)
    except Unreadable:
        pass
    return None


def _raise_shortage(error: OSError) -> None:
    """Being out of descriptors must fail the poll: taken for "the old file is gone", it would lose that file's rest."""
    if shortage(error):
        raise error
