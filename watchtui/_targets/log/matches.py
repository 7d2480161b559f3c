"""Which files hold the unread lines of a log that is given as a glob."""

import stat
from collections.abc import Mapping, Sequence
from dataclasses import replace

from watchtui._core.reading import Cause
from watchtui._targets.failures import Unreadable, is_missing
from watchtui._targets.log.disk import Disk
from watchtui._targets.log.position import LogFile, Position, Status
from watchtui._targets.log.rotation import (
    FollowedFile,
    Known,
    find_again,
    from_the_start,
    missed_rotations,
    unrotated_names,
)

MAX_MATCHES = 1000
# Rotation compresses files whose lines have been read already, and `app.log*` matches those too.
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".lz4", ".zip")


def log_paths(matches: Mapping[str, Status]) -> list[str]:
    """The matches that are logs, oldest first, with one name for each file."""
    logs = sorted(
        (status.st_mtime_ns, path, status.st_ino)
        for path, status in matches.items()
        if stat.S_ISREG(status.st_mode) and not path.endswith(_COMPRESSED)
    )
    if len(logs) > MAX_MATCHES:
        raise Unreadable(Cause.DENIED, f"{len(logs)} files match, over the limit of {MAX_MATCHES}; narrow the glob")
    return list({inode: path for _, path, inode in logs}.values())


def open_matches(disk: Disk, matches: Mapping[str, Status]) -> dict[str, LogFile]:
    opened = {}
    for path in log_paths(matches):
        try:
            opened[path] = disk.open(path)
        except OSError as error:
            if not is_missing(error):  # one may be renamed or deleted since the scan
                raise
    return opened


def locate_matches(
    disk: Disk, known: Sequence[Known], glob: str, opened: Mapping[str, LogFile]
) -> tuple[FollowedFile, ...]:
    """The followed files as they are now, in the order in which they were first seen, and then the new matches."""
    paths = {file.inode: path for path, file in opened.items()}
    # A file that has left the glob is sought in each folder that has a match.
    neighbours = list({path.rpartition("/")[0]: path for path in (glob, *opened)}.values())
    inodes = {position.inode for position, _ in known}
    new = {path: file for path, file in opened.items() if file.inode not in inodes}
    found: dict[int, FollowedFile] = {}
    for position, file in known:
        if path := paths.get(position.inode):
            again = find_again(disk, position, opened[path], path) or _copy_among(new, position, path)
        else:
            again = next(filter(None, (find_again(disk, position, file, near) for near in neighbours)), None)
        if again:
            found.setdefault(again.file.inode, again)
    departed = [each for inode, each in found.items() if inode not in paths]
    for path, file in opened.items():
        if file.inode not in found and not _awaits_truncation(path, opened):
            for missed in missed_rotations(disk, departed, path) if departed else ():
                found.setdefault(missed.file.inode, missed)
            found[file.inode] = from_the_start(file)
    return tuple(replace(each, matched=inode in paths) for inode, each in found.items())


def _copy_among(new: Mapping[str, LogFile], position: Position, truncated: str) -> FollowedFile | None:
    """The new match that holds what was read of a file before that was truncated."""
    for file in new.values() if position.seen else ():
        if file.holds(position):
            return FollowedFile(replace(position, inode=file.inode), file)
    for path, file in new.items():
        # Lines that were read between the copying and the truncation are not in the copy.
        status = file.status()
        read_past = status.st_size < position.end and status.st_mtime_ns <= position.modified_ns
        if read_past and truncated in unrotated_names(path):
            return FollowedFile(file.stamp(Position(file.inode, offset=status.st_size)), file)
    return None


def _awaits_truncation(path: str, opened: Mapping[str, LogFile]) -> bool:
    """Whether this is a rotated copy, perhaps half written, of a match that still has all of its lines."""
    copy = opened[path]
    originals = [opened[name] for name in unrotated_names(path) if name in opened]
    return any(each.holds(copy.stamp(Position(copy.inode, offset=copy.status().st_size))) for each in originals)
