"""The file system that a log is on, as far as following the log needs it."""

import os
from collections.abc import Mapping
from typing import Protocol

from watchtui._core.reading import Cause
from watchtui._system.paths import locate, split_root
from watchtui._targets.failures import Unreadable, shortage
from watchtui._targets.log import age
from watchtui._targets.log.position import LocalFile, LogFile, Status


class Disk(Protocol):
    """This machine's files, or another host's. Any call may block, and may raise OSError or Unreadable."""

    # An open file can still be read after it is renamed or deleted.
    keeps_files_open: bool

    def refresh(self) -> str:
        """Begin a new look, and return the log's path."""

    def matches(self) -> Mapping[str, Status] | None:
        """What the path matches as a glob. None if it is no glob, or there is a file of that very name."""

    def status(self, path: str) -> Status: ...

    def open(self, path: str) -> LogFile: ...

    def real_path(self, path: str) -> str: ...

    def siblings(self, path: str, prefix: str) -> list[tuple[str, Status]]:
        """The files in the same folder whose names begin with `prefix`."""

    def birth_time(self, path: str) -> float | None:
        """By our clock. None if it is not known."""

    def open_descriptors(self, path: str) -> list[age.OpenDescriptor]: ...


def is_glob(typed: str) -> bool:
    return any(character in typed for character in "*?[")


class LocalDisk:
    """This machine's files."""

    keeps_files_open = True

    def __init__(self, typed: str, folder: str, env: Mapping[str, str]) -> None:
        self._typed, self._folder, self._env = typed, folder, env
        # Listed once for all the matches of a glob.
        self._open_files: age.OpenFiles | None = None

    def refresh(self) -> str:
        self._open_files = None
        return locate(self._typed, self._folder, self._env)

    def matches(self) -> Mapping[str, Status] | None:
        if not is_glob(self._typed) or os.path.exists(self.refresh()):
            return None
        from watchtui._targets.file.scan import Scan

        scan = Scan()
        found = scan.matches(*split_root(self._typed, self._folder, self._env))
        if scan.hidden and not found:
            raise Unreadable(Cause.DENIED, f"permission denied: {min(scan.hidden)}")
        return found

    def status(self, path: str) -> Status:
        return os.stat(path)

    def open(self, path: str) -> LogFile:
        return LocalFile(path)

    def real_path(self, path: str) -> str:
        return os.path.realpath(path)

    def siblings(self, path: str, prefix: str) -> list[tuple[str, Status]]:
        folder = os.path.dirname(os.path.realpath(path))
        found: list[tuple[str, Status]] = []
        try:
            names = [os.path.join(folder, name) for name in os.listdir(folder) if name.startswith(prefix)]
        except OSError as error:
            raise_shortage(error)
            return []
        for name in names:
            try:
                found.append((name, os.lstat(name)))
            except OSError as error:
                raise_shortage(error)
        return found

    def birth_time(self, path: str) -> float | None:
        return age.birth_time(path)

    def open_descriptors(self, path: str) -> list[age.OpenDescriptor]:
        self._open_files = self._open_files or age.OpenFiles()
        return list(self._open_files.descriptors(path))


def raise_shortage(error: OSError) -> None:
    """Being out of descriptors must fail the poll: taken for "the old file is gone", it would lose that file's rest."""
    if shortage(error):
        raise error
