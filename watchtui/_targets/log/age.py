"""When a log file was begun: created, or emptied by a process that is still writing to it."""

import os
import struct
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from watchtui._system import real_time

# /proc counts in these, whatever the kernel's own tick is.
_TICKS_PER_SECOND = 100
# A file's times and a process's start are each read from a coarse clock.
_CLOCK_ERROR_SECONDS = 0.03
# Linux's values, since the flags may come from another host.
_WRITE_ONLY, _READ_WRITE, _APPEND = 0o1, 0o2, 0o2000
_AT_FDCWD, _STATX_BTIME = -100, 0x800
_STATX = struct.Struct("=I76xqI164x")


class OpenDescriptor(NamedTuple):
    """A process's hold on a file."""

    flags: int
    offset: int
    process_started_at: float

    @classmethod
    def parse(cls, fdinfo: str, stat: str, booted_at: float) -> "OpenDescriptor":
        """From the texts of /proc/PID/fdinfo/FD and /proc/PID/stat."""
        words = fdinfo.split()
        ticks = int(stat.rpartition(")")[2].split()[19])
        flags, offset = int(words[words.index("flags:") + 1], 8), int(words[words.index("pos:") + 1])
        return cls(flags, offset, booted_at + ticks / _TICKS_PER_SECOND)


def was_emptied_since(moment: float, descriptors: Sequence[OpenDescriptor], size: int, modified_at: float) -> bool:
    """`>` and `>>` leave the same times on a file, but only the second sets O_APPEND.

    Nothing records when a descriptor was opened, and children inherit it, so the oldest process that has one counts.
    """
    starts = [
        each.process_started_at
        for each in descriptors
        if not each.flags & _APPEND and (each.flags & _WRITE_ONLY or (each.flags & _READ_WRITE and each.offset >= size))
    ]
    return bool(starts) and moment - _CLOCK_ERROR_SECONDS <= min(starts) <= modified_at + _CLOCK_ERROR_SECONDS


def birth_time(path: str) -> float | None:
    """None where the system or the file system doesn't keep it."""
    if sys.platform != "linux":
        return getattr(os.stat(path), "st_birthtime", None)
    import ctypes

    result, statx = ctypes.create_string_buffer(_STATX.size), getattr(ctypes.CDLL(None), "statx", None)
    if statx is None or statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, result):
        return None
    known, seconds, nanoseconds = _STATX.unpack(result.raw)
    return seconds + nanoseconds / 1e9 if known & _STATX_BTIME else None


class OpenFiles:
    """What the processes that this user may look at had open when it was made."""

    def __init__(self) -> None:
        self._holders: dict[str, list[tuple[str, str]]] = {}
        for pid in filter(str.isdigit, _names_in("/proc")):
            for number in _names_in(f"/proc/{pid}/fd"):
                # The link is only read, as following it could hang on some other, dead, mount.
                with suppress(OSError):
                    self._holders.setdefault(os.readlink(f"/proc/{pid}/fd/{number}"), []).append((pid, number))

    def descriptors(self, path: str) -> Iterator[OpenDescriptor]:
        for pid, number in self._holders.get(os.path.realpath(path), ()):
            with suppress(OSError, ValueError, IndexError):  # it has been closed since
                fdinfo, stat = _text(f"/proc/{pid}/fdinfo/{number}"), _text(f"/proc/{pid}/stat")
                yield OpenDescriptor.parse(fdinfo, stat, real_time.time() - float(_text("/proc/uptime").split()[0]))


def _names_in(folder: str) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []


def _text(path: str) -> str:
    with open(path, errors="replace") as file:
        return file.read()
