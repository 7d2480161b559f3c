"""Which files hold a log's unread lines, oldest first, after it has been rotated or truncated."""

import os
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from watchtui._core.reading import Cursor
from watchtui._targets.failures import Unreadable
from watchtui._targets.log.disk import Disk, raise_shortage
from watchtui._targets.log.position import LogFile, Position

# What rotation puts after a name: app.log.1, app.log-20260105, app.log.2026-01-05_09.
_ROTATED = re.compile(r"[-._][0-9][-._0-9T]*")


@dataclass(frozen=True, slots=True)
class FollowedFile:
    """An open file of a log, and how far it has been read."""

    position: Position
    file: LogFile
    # It matches the log's glob, so it is followed however long it is quiet, and its writer has not left it.
    matched: bool = False


# A position, and its file if that is still open.
Known = tuple[Position, LogFile | None]


def cursor_of(positions: Sequence[Position], count: int) -> Cursor:
    return {"files": [asdict(position) for position in positions], "lines": count}


def positions_of(cursor: Cursor) -> tuple[Position, ...]:
    return tuple(Position(**fields) for fields in cursor["files"])


def unrotated_names(path: str) -> list[str]:
    """The paths of which this one may be a rotation."""
    return [path[:cut] for cut in range(path.rfind("/") + 2, len(path)) if _ROTATED.fullmatch(path, cut)]


def locate_files(disk: Disk, known: Sequence[Known], path: str, current: LogFile | None) -> tuple[FollowedFile, ...]:
    """The followed files as they are now, oldest first. The last is `current`, the file at `path`."""
    reopened = ((at, file or (current if current and current.inode == at.inode else None)) for at, file in known)
    found = [again for position, file in reopened if (again := find_again(disk, position, file, path))]
    earlier = [followed for followed in found if not current or followed.position.inode != current.inode]
    if current is None:
        return tuple(earlier)
    if same := [followed for followed in found if followed.position.inode == current.inode]:
        return (*earlier, same[-1])
    missed = _rotated_since(disk, known[-1][0], earlier, path) if known else []
    return (*earlier, *missed, from_the_start(current))


def from_the_start(file: LogFile) -> FollowedFile:
    return FollowedFile(file.stamp(Position(file.inode)), file)


def find_again(disk: Disk, position: Position, file: LogFile | None, path: str) -> FollowedFile | None:
    file = file or _moved(disk, position, path)
    if file and file.holds(position):
        return FollowedFile(position, file)
    return _copied(disk, position, path)


def _moved(disk: Disk, position: Position, path: str) -> LogFile | None:
    # With nothing read, no fingerprint can show that the inode hasn't passed to some other file, so the name must.
    stem = "" if position.seen and position.fingerprint is not None else os.path.basename(path).partition(".")[0]
    named = (name for name, status in disk.siblings(path, stem) if status.st_ino == position.inode)
    return next(filter(None, (_open(disk, name) for name in named)), None)


def _copied(disk: Disk, position: Position, path: str) -> FollowedFile | None:
    """The copy that `copytruncate` made. An older one may begin the same way, so it must be newer than our reading."""
    if position.seen and position.fingerprint is not None:
        for file in _rotations(disk, path, position.modified_ns):
            if file.holds(position):
                return FollowedFile(replace(position, inode=file.inode), file)
    return None


def _rotated_since(disk: Disk, position: Position, known: Sequence[FollowedFile], path: str) -> list[FollowedFile]:
    """Files that came and went between two polls."""
    since = max([position.modified_ns, *(each.file.status().st_mtime_ns for each in known[-1:])])
    inodes = {each.position.inode for each in known}
    return [
        from_the_start(file)
        for file in _rotations(disk, path, since + 1)
        # A copy of what has been read already must not be judged as news.
        if file.inode not in inodes and position.modified_ns and not (position.seen and file.holds(position))
    ]


def missed_rotations(disk: Disk, departed: Sequence[FollowedFile], path: str) -> list[FollowedFile]:
    """Files that came and went at `path`, if one of the `departed` files has become a rotation of it."""
    inodes = {file.inode for file in _rotations(disk, path, min(each.position.modified_ns for each in departed))}
    earlier = [each for each in departed if each.file.inode in inodes]
    return _rotated_since(disk, earlier[-1].position, earlier, path) if earlier else []


def _rotations(disk: Disk, path: str, since_ns: int) -> list[LogFile]:
    real = disk.real_path(path)
    dated = sorted(
        (status.st_mtime_ns, name)
        for name, status in disk.siblings(path, os.path.basename(real))
        if status.st_mtime_ns >= since_ns and _ROTATED.fullmatch(name.removeprefix(real))
    )
    return [file for _, name in dated if (file := _open(disk, name))]


def _open(disk: Disk, path: str) -> LogFile | None:
    try:
        return disk.open(path)
    except OSError as error:
        raise_shortage(error)
    except Unreadable:
        pass
    return None
