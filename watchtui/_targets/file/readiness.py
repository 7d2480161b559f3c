"""Telling a finished file from one that is still being written, and from the last run's."""

import os
import stat
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from watchtui._core.reading import Cursor
from watchtui._system import real_time
from watchtui._system.file_writers import has_writer
from watchtui._targets.file.scan import RSYNC_TEMPORARY, Statuses

QUIET_SECONDS = 0.5
_QUIET_SECONDS_UNSEEN = 10.0
# A file that last changed longer than this before the watch began is the last run's.
OLD_SECONDS = 60.0
# Such a file stays open, or goes on changing, for as long as its program runs.
_READY_AT_ONCE = (".pid", ".lock", ".log")

_ACCEPT_IT = "until: file.exists accepts it as it is"


# By path: the inode, size and ctime that it had at the last look, and when (monotonic) it got them.
_Seen = dict[str, tuple[tuple[int, int, int], float]]


class Unfinished(NamedTuple):
    """Why a file is not ready."""

    why: str
    # When it will be, in seconds from now, unless it changes again. None if time alone won't do it.
    seconds: float | None = None


def old_files(matches: Statuses) -> Cursor:
    """The part of a cursor that says which matches are the last run's."""
    began = real_time.time() - OLD_SECONDS
    old = (_mark(path, each) for path, each in matches.items() if stat.S_ISREG(each.st_mode) and each.st_ctime < began)
    return {"old": sorted(old)}


def without_old(matches: Statuses, cursor: Cursor) -> list[str]:
    old = set(cursor["old"])
    return [path for path, status in matches.items() if _mark(path, status) not in old]


def _mark(path: str, status: os.stat_result) -> int:
    return zlib.crc32(b"%s\0%d %d" % (os.fsencode(path), status.st_ino, status.st_ctime_ns))


class Writes:
    """Follows the changes to one target's files from poll to poll. Its methods block."""

    def __init__(self) -> None:
        self._seen: _Seen = {}
        self._looked_at = float("-inf")

    def unfinished(self, path: str, status: os.stat_result, arriving: Statuses) -> Unfinished | None:
        """`arriving` are rsync's temporary files for a glob."""
        if not stat.S_ISREG(status.st_mode) or path.endswith(_READY_AT_ONCE):
            return None
        before, self._seen = self._seen, {}
        try:
            if found := self._of_one(path, status, before, "the file"):
                return found
            for other, its_status in (*arriving.items(), *_successors(path)):
                name = f"{os.path.basename(other)}, which is to take its place,"
                if stat.S_ISREG(its_status.st_mode) and (found := self._of_one(other, its_status, before, name)):
                    return found
            return None
        finally:
            self._looked_at = real_time.monotonic()

    def _of_one(self, path: str, status: os.stat_result, before: _Seen, name: str) -> Unfinished | None:
        now, version = real_time.monotonic(), _version(status)
        known, changed_at = before.get(path, (None, 0.0))
        if known != version:
            # A file server's clock may be wrong, so the file's own time counts only within what the polls allow.
            changed_at = now - max(real_time.time() - status.st_ctime, 0)
            changed_at = max(changed_at, self._looked_at) if known else changed_at
        self._seen[path] = (version, changed_at)
        if (quiet := now - changed_at) < QUIET_SECONDS:
            return Unfinished(f"{name} has only just been changed; {_ACCEPT_IT}", QUIET_SECONDS - quiet)
        writer = has_writer(path, status)
        if writer:
            return Unfinished(f"{name} is still open for writing; {_ACCEPT_IT}")
        if writer is None and quiet < _QUIET_SECONDS_UNSEEN:
            why = f"{name} was changed in the last 10s, and whether it is still open can't be seen"
            return Unfinished(f"{why}; {_ACCEPT_IT}", _QUIET_SECONDS_UNSEEN - quiet)
        if _version(os.stat(path)) != version:  # its writer made a last write, and closed it, during this look
            return Unfinished(f"{name} has only just been changed; {_ACCEPT_IT}", QUIET_SECONDS)
        return None


def _version(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_ctime_ns


def _successors(path: str) -> Iterator[tuple[str, os.stat_result]]:
    """The files in which rsync, or a browser, gathers what it will rename to this path."""
    folder, name = os.path.split(path)
    with suppress(PermissionError):
        for other in os.listdir(folder):
            rsync = other.startswith(f".{name}.") and RSYNC_TEMPORARY.fullmatch(other)
            if (rsync and rsync[1] == name) or other == f"{name}.part":
                yield os.path.join(folder, other), os.stat(os.path.join(folder, other))
