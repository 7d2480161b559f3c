"""The install that this process runs from. Libraries load lazily, so a process can't be relied on once it is gone."""

import os
import sys
from typing import NamedTuple

import watchtui

# Raise this whenever a stored watch may hold something that the runners so far would refuse or misread.
_GENERATION = 4

OUTDATED = "its install was removed or replaced; the next `watchtui add`, `run` or dashboard takes over"


class Install(NamedTuple):
    """An install as it was when a process started from it."""

    # The generation and the version's numbers. A runner gives way to an install of a higher rank.
    rank: list[int]
    # Files that any reinstall writes anew, each with its stamp.
    stamps: dict[str, str]
    # The stamp of `/`. In another container, the same paths are other files.
    root: str

    @classmethod
    def now(cls) -> "Install":
        paths = (watchtui.__file__, sys.executable, os.path.join(sys.prefix, "pyvenv.cfg"))
        version = [int(part) for part in watchtui.__version__.split(".") if part.isdigit()]
        root = os.stat("/")
        return cls([_GENERATION, *version], {path: _stamp(path) for path in paths}, f"{root.st_dev}:{root.st_ino}")

    def changed(self) -> bool:
        return any(_stamp(path) != stamp for path, stamp in self.stamps.items())


def _stamp(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{status.st_ino}:{status.st_mtime_ns}"


THIS_INSTALL = Install.now()
