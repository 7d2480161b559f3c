"""An open log file, and a place in it that can be recognised again."""

import os
import weakref
import zlib
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

from watchtui._targets.log.encodings import LogEncoding
from watchtui._targets.plain_files import open_plain

SAMPLE_BYTES = 1024


@dataclass(frozen=True, slots=True)
class Position:
    """How far one file has been read. It is stored in the watch's cursor, so its fields must keep their meaning."""

    inode: int
    # Where the first line that has not been read to its end begins.
    offset: int = 0
    # How many bytes of that line were judged although it had no newline yet.
    judged: int = 0
    # `offset` is inside a line over the limit, whose earlier pieces have been judged.
    cut: bool = False
    # Of what was read, to tell whether this is still the same content. None if the file could not be opened.
    fingerprint: int | None = None
    # The file's modification time when it was read this far.
    modified_ns: int = 0
    # Where the log's latest line begins, if that is in this file.
    latest: int | None = None
    # `offset` is inside a progress bar, whose earlier redraws have been judged.
    continued: bool = False
    # The file's size at the watch's baseline, and whether the lines up to there are left from an earlier run.
    noted: int = 0
    stale: bool = False

    @property
    def numbered(self) -> bool:
        """Whether the line at `offset` has been counted. It keeps its number when it is judged again."""
        return bool(self.judged) or self.continued or self.cut

    @property
    def end(self) -> int:
        return self.offset + self.judged

    @property
    def seen(self) -> int:
        """How much of the file the fingerprint stands for."""
        return max(self.end, self.noted)


class FileStatus(NamedTuple):
    """What is needed of `os.stat_result`, for a file that is not on this machine's disks."""

    st_ino: int
    st_size: int
    st_mode: int
    # By the file's own clock. The other times are by ours.
    st_mtime_ns: int
    st_mtime: float
    st_ctime: float
    st_atime: float


Status = os.stat_result | FileStatus


class LogFile(ABC):
    """One file of a log, wherever its bytes come from."""

    inode: int

    @abstractmethod
    def status(self) -> Status: ...

    @abstractmethod
    def read(self, offset: int, size: int) -> bytes: ...

    def encoding(self, given: str | None) -> LogEncoding:
        return LogEncoding.of(self.read(0, 4), given)

    def stamp(self, position: Position) -> Position:
        return replace(position, fingerprint=self._fingerprint(position.seen), modified_ns=self.status().st_mtime_ns)

    def holds(self, position: Position) -> bool:
        """Whether what was read up to `position` is what this file has there."""
        seen = position.seen
        return self.status().st_size >= seen and position.fingerprint in (None, self._fingerprint(seen))

    def _fingerprint(self, end: int) -> int:
        size = min(end, SAMPLE_BYTES)
        return zlib.crc32(self.read(0, size) + self.read(end - size, size))


class LocalFile(LogFile):
    """An open log file. While open, it can be read even if moved or deleted, and its inode can't be reused."""

    def __init__(self, path: str) -> None:
        self._descriptor = open_plain(path)
        # A read that was given up on may still be using it in its thread, so the last one to let go closes it.
        weakref.finalize(self, os.close, self._descriptor)
        self.inode = self.status().st_ino

    def status(self) -> Status:
        return os.fstat(self._descriptor)

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self._descriptor, size, offset)
