"""The matches of a path or glob, and what is inside them, with a record of what could not be seen."""

import errno
import fnmatch
import glob
import heapq
import os
import re
import stat
import threading
from collections.abc import Iterator

from watchtui._core.reading import Cause
from watchtui._targets.failures import Unreadable, is_missing

# rsync writes NAME as .NAME.XXXXXX, which no wildcard matches, and renames it at the end.
RSYNC_TEMPORARY = re.compile(r"\.(.+)\.[A-Za-z0-9]{6}", re.DOTALL)

Statuses = dict[str, os.stat_result]


class Scan:
    """One scan of the file system. Python's `glob` won't do: it takes an error for "no match", and can't be stopped."""

    def __init__(self, stop: threading.Event | None = None) -> None:
        self._stop = stop or threading.Event()
        # The paths that it had no permission to read.
        self.hidden: set[str] = set()
        # Files that will match once rsync has finished them.
        self.arriving: Statuses = {}

    def matches(self, root: str, pattern: str) -> Statuses:
        """A name such as `report[1].json` means that very file if there is one."""
        literal = os.path.join(root, pattern)
        try:
            return {literal: os.stat(literal)}
        except OSError as error:
            if not is_missing(error):
                raise
        if not glob.has_magic(pattern):
            return {}
        fixed = os.path.dirname(pattern)
        while glob.has_magic(fixed):
            fixed = os.path.dirname(fixed)
        top = os.path.join(root, fixed)
        try:
            os.scandir(top).close()  # with this folder shut, nothing can ever match, so that is an error
        except OSError as error:
            if not is_missing(error):
                raise
        found = self._expand(top, [part for part in pattern.removeprefix(fixed).split("/") if part])
        if not fixed:
            found.pop(top, None)  # `**` alone does not match the folder that it starts from
        return {path: each for path, each in found.items() if not pattern.endswith("/") or is_folder(each)}

    def inside(self, folder: str, status: os.stat_result) -> Iterator[tuple[str, os.stat_result]]:
        """Everything in a folder, at any depth."""
        waiting, visited = [folder], {_identity(status)}
        while waiting:
            for entry in sorted(self._entries(waiting.pop()), key=lambda entry: entry.name):
                if found := self._status(entry.path):
                    yield entry.path, found
                    if is_folder(found) and _identity(found) not in visited:
                        visited.add(_identity(found))
                        waiting.append(entry.path)

    def _expand(self, top: str, parts: list[str]) -> Statuses:
        found: Statuses = {}
        visited = set()
        # (links followed, path, parts matched). The fewest links come first, so a file goes by its real name.
        waiting = [(0, top, 0)]
        while waiting:
            links, path, matched = heapq.heappop(waiting)
            if not (status := self._status(path)):
                continue
            if is_folder(status):
                if (_identity(status), matched) in visited:
                    continue
                visited.add((_identity(status), matched))
            if matched == len(parts):
                found[path] = status
            elif is_folder(status):
                for step, is_link, used in self._steps(path, parts[matched], last=matched == len(parts) - 1):
                    heapq.heappush(waiting, (links + is_link, step, matched + used))
        return found

    def _steps(self, folder: str, part: str, *, last: bool) -> Iterator[tuple[str, bool, bool]]:
        """Where one part of a glob leads: the path, whether it is a link, and whether the part is used up."""
        if not glob.has_magic(part):
            path = os.path.join(folder, part)
            yield path, os.path.islink(path), True
            return
        if part == "**":
            yield folder, False, True
        fits = re.compile(fnmatch.translate(part)).match
        for entry in self._entries(folder):
            if entry.name.startswith(".") and not part.startswith("."):
                temporary = RSYNC_TEMPORARY.fullmatch(entry.name)
                if last and temporary and fits(temporary[1]) and (status := self._status(entry.path)):
                    self.arriving[entry.path] = status
            elif fits(entry.name):
                may_be_folder = entry.is_symlink() or entry.is_dir()
                if part == "**" and may_be_folder:
                    yield entry.path, entry.is_symlink(), False
                if last or (part != "**" and may_be_folder):
                    yield entry.path, entry.is_symlink(), True

    def _entries(self, folder: str) -> Iterator[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    self._end_if_stopped()
                    yield entry
        except OSError as error:
            self._pass_over(error, folder)

    def _status(self, path: str) -> os.stat_result | None:
        self._end_if_stopped()
        try:
            return os.stat(path)
        except OSError as error:
            self._pass_over(error, path)
            return None

    def _pass_over(self, error: OSError, path: str) -> None:
        if isinstance(error, PermissionError):
            self.hidden.add(path)
        elif not is_missing(error) and error.errno != errno.ELOOP:  # a link that leads to itself leads to nothing
            raise error

    def _end_if_stopped(self) -> None:
        if self._stop.is_set():
            raise Unreadable(Cause.LOCAL, "the scan was stopped")


def is_folder(status: os.stat_result) -> bool:
    return stat.S_ISDIR(status.st_mode)


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino
